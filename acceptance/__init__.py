"""The main failures and their cures, in the AWS account of whoever runs `make test-aws`. See docs/sandbox.md."""
