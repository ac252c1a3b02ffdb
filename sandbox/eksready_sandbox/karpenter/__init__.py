"""A stand-in for Karpenter, and for EKS Auto Mode, which is built on it."""
