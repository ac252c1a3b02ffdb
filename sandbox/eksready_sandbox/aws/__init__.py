"""The AWS account around EKS: moto, and what the sandbox reads from it and adds to it."""
