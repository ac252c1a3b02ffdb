"""Narrow clients for AWS and Kubernetes, which turn the libraries' failures into ours."""
