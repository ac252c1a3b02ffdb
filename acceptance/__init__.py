"""The founding scenarios, in the AWS account of whoever runs `make test-aws`. See docs/sandbox.md."""
