"""A cluster's life, from CreateCluster to its deletion. It runs in one thread."""

import base64
import contextlib
import json
import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator

from eksready_sandbox.addons.manager import AddonManager
from eksready_sandbox.controllers import admission, authenticator, autoscaler, cloud, fargate, instances, nodegroups
from eksready_sandbox.controllers.aws_auth import AwsAuth
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.controllers.drain import Drainer
from eksready_sandbox.controllers.kubelet import Kubelets
from eksready_sandbox.controllers.listeners import Listeners
from eksready_sandbox.controllers.rbac import AccessPolicies
from eksready_sandbox.eks.state import Cluster
from eksready_sandbox.environment import REGION
from eksready_sandbox.karpenter.controller import Karpenter
from eksready_sandbox.kube.client import KubeError
from eksready_sandbox.kube.control_plane import ControlPlane
from eksready_sandbox.load_balancers.controller import LoadBalancerController
from eksready_sandbox.world import World

_IDLE_ROUND, _SHORTEST_ROUND = 0.4, 0.05
_CONTROLLER_TIMEOUT = 300


def run_cluster(world: World, cluster: Cluster, plane: ControlPlane) -> None:
    """Start the cluster, reconcile it until it is deleted, then remove it."""
    stopped = threading.Event()
    steps: list[Callable[[], None]] = []
    try:
        steps = _start(Context(world, cluster, plane.connect(), stopped), plane)
    except Exception as error:
        logging.exception("Cluster %s did not start", cluster.name)
        with cluster.lock:
            if cluster.status == "CREATING":
                cluster.report("FAILED", {"code": "InternalFailure", "message": str(error)})
    while cluster.status != "DELETING":
        cluster.changed.clear()
        for step in steps:
            if not plane.restarting.locked():
                with cluster.lock, _surviving_errors(plane):
                    step()
        time.sleep(_SHORTEST_ROUND)
        cluster.changed.wait(_IDLE_ROUND)
    stopped.set()
    world.write_kubeconfig()
    plane.remove()


@contextlib.contextmanager
def _surviving_errors(plane: ControlPlane) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Losing a race for an object is routine. Whatever the error, the next round starts afresh.
        if not (isinstance(error, KubeError) and error.code in (404, 409)) and not plane.restarting.locked():
            logging.exception("A controller failed")


def _start(context: Context, plane: ControlPlane) -> list[Callable[[], None]]:
    world, cluster = context.world, context.cluster
    authority = base64.b64encode((plane.folder / "ca.crt").read_bytes()).decode()
    plane.webhooks["authenticate"] = lambda review: authenticator.review(context, review)
    admission.register(context, plane, authority)
    listeners = Listeners(context)
    plane.pods.probe, plane.pods.secrets = listeners.probe, listeners.secrets
    policies, addons = AccessPolicies(context), AddonManager(context)
    karpenter, balancers = Karpenter(context), LoadBalancerController(context)
    plane.pods.mutate = balancers.mutate
    _wait_for_controllers(context)
    with _surviving_errors(plane):
        karpenter.reconcile()
    if cluster.preinstall:
        addons.preinstall()

    kubeconfig = plane.folder / "kubeconfig"
    name = cluster.name if cluster.region == REGION else f"{cluster.name}.{cluster.region}"
    config = plane.kubeconfig(name)
    # Also under the name that `aws eks update-kubeconfig` gives it.
    config["contexts"].append(config["contexts"][0] | {"name": cluster.document["arn"]})
    kubeconfig.write_text(json.dumps(config))
    cluster.kubeconfig, cluster.plane = kubeconfig, plane
    world.write_kubeconfig()
    with cluster.lock:
        cluster.document.update(
            endpoint=plane.url,
            certificateAuthority={"data": authority},
            # The AWS provider would replace an OIDC provider whose URL has a port. No .invalid name resolves.
            identity={"oidc": {"issuer": f"https://oidc.eks.{cluster.region}.invalid/id/{uuid.uuid4().hex.upper()}"}},
        )
        if cluster.status == "CREATING":
            cluster.report("ACTIVE")

    drainer = Drainer(context)

    def read_groups() -> None:
        context.groups = world.fleet.groups(cluster.region)

    def manage_groups() -> None:
        read_groups()  # Again, because CreateNodegroup may have come between two steps.
        nodegroups.reconcile(context, drainer)

    return [
        policies.reconcile,
        read_groups,
        AwsAuth(context).reconcile,
        lambda: instances.join(context),
        cloud.CloudController(context).reconcile,
        lambda: fargate.reconcile(context),
        Kubelets(context).reconcile,
        listeners.reconcile,
        manage_groups,
        addons.reconcile,
        karpenter.reconcile,
        balancers.reconcile,
        lambda: autoscaler.reconcile(context),
    ]


def _wait_for_controllers(context: Context) -> None:
    # No pod can be created until the controller manager has made this.
    deadline = time.monotonic() + _CONTROLLER_TIMEOUT
    while not context.kube.find("/api/v1/namespaces/default/serviceaccounts/default"):
        if time.monotonic() > deadline:
            raise TimeoutError("kube-controller-manager did not start")
        time.sleep(0.1)
