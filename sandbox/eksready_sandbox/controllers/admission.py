"""The mutating webhook that EKS runs on new pods. It is why a pod never gains Fargate or an identity afterwards."""

import base64
import json

from eksready_sandbox.addons.manifests import ROLE_ANNOTATION
from eksready_sandbox.controllers import fargate
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.controllers.credentials import IRSA_VARIABLE, POD_IDENTITY_VARIABLE, REGION_VARIABLES
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.kube.control_plane import ControlPlane
from eksready_sandbox.kube.objects import labels_of, variables_of

# Only ever text in a pod's spec: no container runs to read it.
_POD_IDENTITY = {
    POD_IDENTITY_VARIABLE: "http://169.254.170.23/v1/credentials",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": (
        "/var/run/secrets/pods.eks.amazonaws.com/serviceaccount/eks-pod-identity-token"
    ),
}
_IRSA = {"AWS_WEB_IDENTITY_TOKEN_FILE": "/var/run/secrets/eks.amazonaws.com/serviceaccount/token"}


def register(context: Context, plane: ControlPlane, authority: str) -> None:
    """Have the API server call the webhook."""
    plane.webhooks["mutate"] = lambda review: _review(context, review)
    webhook = {
        "name": "iam-for-pods.amazonaws.com",
        "clientConfig": {"url": plane.webhook_url("mutate"), "caBundle": authority},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "failurePolicy": "Ignore",
        "timeoutSeconds": 30,
    }
    configuration = {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": "pod-identity-webhook"},
        "webhooks": [webhook],
    }
    context.kube.apply(configuration, "eks")


def _review(context: Context, review: Json) -> Json:
    pod, namespace = review["request"]["object"], review["request"]["namespace"]
    changes: dict[str, object] = {}
    if profile := fargate.matching_profile(context.cluster, pod, namespace):
        changes["/spec/schedulerName"] = fargate.SCHEDULER
        changes["/metadata/labels"] = labels_of(pod) | {fargate.PROFILE_LABEL: profile}
    if variables := _identity_variables(context, namespace, pod["spec"].get("serviceAccountName", "default")):
        for index, container in enumerate(pod["spec"].get("containers") or []):
            env = container.get("env", [])
            own = variables_of(container)
            region = dict.fromkeys(
                REGION_VARIABLES if own.keys().isdisjoint(REGION_VARIABLES) else (), context.cluster.region
            )
            added = [{"name": k, "value": v} for k, v in (region | variables).items() if k not in own]
            changes[f"/spec/containers/{index}/env"] = env + added
    response = {"uid": review["request"]["uid"], "allowed": True}
    if changes:
        patch = json.dumps([{"op": "add", "path": path, "value": value} for path, value in changes.items()])
        response |= {"patchType": "JSONPatch", "patch": base64.b64encode(patch.encode()).decode()}
    return {"apiVersion": review["apiVersion"], "kind": "AdmissionReview", "response": response}


def _identity_variables(context: Context, namespace: str, service_account: str) -> dict[str, str]:
    if context.cluster.association_for(namespace, service_account):
        return _POD_IDENTITY
    account = context.kube.find(f"/api/v1/namespaces/{namespace}/serviceaccounts/{service_account}")
    role = dig(account, "metadata", "annotations", ROLE_ANNOTATION)
    return {IRSA_VARIABLE: role, **_IRSA} if role else {}
