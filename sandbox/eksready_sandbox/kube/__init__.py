"""A real Kubernetes control plane, and a small client for it."""
