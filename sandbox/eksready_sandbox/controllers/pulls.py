"""Whether a node can pull an image, and what containerd says when it cannot."""

import re

from eksready_sandbox.controllers import paths
from eksready_sandbox.controllers.context import Context, Host

_ECR = re.compile(r"(?P<host>(?P<owner>\d{12})\.dkr\.ecr\.(?P<region>[\w-]+)\.amazonaws\.com)/(?P<repository>[^:@]+)")


def pull_failure(context: Context, host: Host, image: str) -> str | None:
    """An image comes from ECR, with its layers in S3, or from the internet."""
    cause = _ecr_failure(context, host, ecr) if (ecr := _ECR.match(image)) else _public_failure(context, host, image)
    return cause and f'failed to pull and unpack image "{image}": {cause}'


def _public_failure(context: Context, host: Host, image: str) -> str | None:
    first, slash, _ = image.partition("/")
    registry = first if slash and ("." in first or ":" in first) else "registry-1.docker.io"
    return None if paths.reaches_internet(context, host) else _timeout(registry)


def _ecr_failure(context: Context, host: Host, image: re.Match[str]) -> str | None:
    region = image["region"]
    repository = f"arn:aws:ecr:{region}:{image['owner']}:repository/{image['repository']}"
    is_local = region == context.cluster.region  # A VPC endpoint serves only its own region.

    def reaches(service: str) -> bool:
        return paths.reaches_service(context, host, service) if is_local else paths.reaches_internet(context, host)

    def passes(service: str, role: str | None, action: str, resource: str) -> bool:
        return not is_local or paths.endpoint_allows(context, host, service, role, action, resource)

    def may(service: str, action: str, resource: str) -> bool:
        return paths.role_allows(context, host, action, resource) and passes(service, host.role, action, resource)

    if not reaches("ecr.dkr"):
        return _timeout(image["host"])
    # The kubelet goes on without a token, so the registry's answer does not say why there was none.
    if not reaches("ecr.api") or not may("ecr.api", "ecr:GetAuthorizationToken", "*"):
        return (
            "failed to resolve reference: pull access denied, repository does not exist or may require authorization: "
            "authorization failed: no basic auth credentials"
        )
    if not all(may("ecr.dkr", each, repository) for each in ("ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer")):
        return f"unexpected status from HEAD request to https://{image['host']}/v2/: 403 Forbidden"
    bucket, lead = f"prod-{region}-starport-layer-bucket", "failed to copy: httpReadSeeker: failed open:"
    if not reaches("s3"):
        return f'{lead} failed to do request: Get "https://{bucket}.s3.{region}.amazonaws.com/": {paths.TIMEOUT}'
    if not passes("s3", None, "s3:GetObject", f"arn:aws:s3:::{bucket}/layer"):
        return f"{lead} unexpected status code https://{bucket}.s3.{region}.amazonaws.com/: 403 Forbidden"
    return None


def _timeout(registry: str) -> str:
    return f'failed to resolve reference: failed to do request: Head "https://{registry}/v2/": {paths.TIMEOUT}'
