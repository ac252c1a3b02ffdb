"""The parts of EKS that run beside a control plane: kubelets, the cloud controller, Fargate and the webhooks."""
