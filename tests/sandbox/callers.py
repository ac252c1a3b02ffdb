"""Calls AWS and the API server as a role, and not as the sandbox's administrator."""

import base64
import ssl

import boto3
import urllib3
from botocore.config import Config


def token(sts, cluster_name):
    """As `aws eks get-token` makes it."""

    def sign_name(request, **_):
        request.headers["x-k8s-aws-id"] = cluster_name

    sts.meta.events.register("before-sign.sts.GetCallerIdentity", sign_name)
    url = sts.generate_presigned_url("get_caller_identity", ExpiresIn=60, HttpMethod="GET")
    return "k8s-aws-v1." + base64.urlsafe_b64encode(url.encode()).decode().rstrip("=")


def status(cluster, bearer, path="/api/v1/nodes"):
    described = cluster.describe()
    context = ssl.create_default_context(cadata=base64.b64decode(described["certificateAuthority"]["data"]).decode())
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    with urllib3.PoolManager(ssl_context=context, retries=False) as pool:
        return pool.request("GET", described["endpoint"] + path, headers={"Authorization": f"Bearer {bearer}"}).status


def client_for(box, service, role):
    keys = box.client("sts").assume_role(RoleArn=role, RoleSessionName="test")["Credentials"]
    session = boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"], "us-east-1")
    return session.client(service, endpoint_url=box.endpoint, config=Config(proxies={}, retries={"max_attempts": 0}))
