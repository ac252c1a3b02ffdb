"""The configuration without which EKS takes no such add-on."""

_WORKSPACE = "https://aps-workspaces.us-east-1.amazonaws.com/workspaces/ws-12345678-1234-1234-1234-123456789012"
REQUIRED = {
    "amazon-sagemaker-hyperpod-inference": {
        "executionRoleArn": "arn:aws:iam::123456789012:role/SageMakerHyperPodInferenceMain",
        "tlsCertificateS3Bucket": "hyperpod-tls-main",
    },
    "amazon-sagemaker-hyperpod-observability": {"ampWorkspace": {"prometheusEndpoint": _WORKSPACE}},
}
