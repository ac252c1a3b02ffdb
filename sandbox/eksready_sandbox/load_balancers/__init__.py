"""A stand-in for the AWS Load Balancer Controller."""
