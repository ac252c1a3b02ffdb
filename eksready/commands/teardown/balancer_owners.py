"""The Services, Ingresses and Gateways for which a controller has made a load balancer, and bindings to others."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

from eksready.clients.kubernetes import Kubernetes, KubernetesError
from eksready.commands.teardown import controllers
from eksready.commands.teardown.objects import custom, deletion, finalizers_of, if_allowed
from eksready.commands.teardown.removal import Found, Kept, Removal, Unchecked
from eksready.commands.teardown.target import Target
from eksready.model.manifests import Json

# The beginnings of the finalizers of the AWS Load Balancer Controller.
_INSTALLED = ("service.k8s.aws/", "ingress.k8s.aws/", "gateway.k8s.aws/alb", "gateway.k8s.aws/nlb")
# Those of the cloud controller and of Auto Mode, which EKS runs.
_BUILT_IN = ("service.kubernetes.io/load-balancer-cleanup", "service.eks.amazonaws.com/", "ingress.eks.amazonaws.com/")
_OF_A_STACK = ("service.k8s.aws/stack", "ingress.k8s.aws/stack", "gateway.k8s.aws")
_ROUTES = ("HTTPRoute", "GRPCRoute", "TCPRoute", "UDPRoute", "TLSRoute")


def find(target: Target) -> Iterator[Found]:
    kubernetes = target.connection.kubernetes
    fault = cache(lambda: controllers.LOAD_BALANCER.fault(kubernetes))

    def owner(kind: str, item: Json) -> Removal:
        found = deletion(kubernetes, kind, item, "its controller then deletes its load balancer")
        stays = "its load balancer stays while its controller is down"
        return controllers.stalled(found, fault(), stays) if _is_held(item, _INSTALLED) else found

    try:
        gateways = [each for each in custom(kubernetes, "Gateway") if _is_held(each, _INSTALLED)]
    except KubernetesError as error:
        yield _refused("Gateway", error)
    else:
        yield from _routes(kubernetes, gateways)
        yield from (owner("Gateway", each) for each in gateways)
    for kind in ("Ingress", "Service"):
        for item in kubernetes.read(kind, dict):
            if _is_held(item, _INSTALLED + _BUILT_IN) or item.get("spec", {}).get("type") == "LoadBalancer":
                yield owner(kind, item)
    yield from _bindings(kubernetes, fault)


def _bindings(kubernetes: Kubernetes, fault: Callable[[], str]) -> Iterator[Found]:
    """Users' own. The controller deletes those that it made, which have its labels, with their Service or Ingress."""
    bindings = if_allowed(kubernetes, "TargetGroupBinding")
    if isinstance(bindings, Kept):
        yield bindings
        return
    for each in bindings:
        if not any(key.startswith(_OF_A_STACK) for key in each["metadata"].get("labels") or ()):
            why = "its controller then deregisters its targets and revokes the rules that let them be reached"
            found = deletion(kubernetes, "TargetGroupBinding", each, why)
            yield controllers.stalled(found, fault(), "its targets and rules stay while its controller is down")


def _is_held(item: Json, beginnings: tuple[str, ...]) -> bool:
    return any(each.removeprefix("group.").startswith(beginnings) for each in finalizers_of(item))


def _routes(kubernetes: Kubernetes, gateways: Sequence[Json]) -> Iterator[Found]:
    """Before version 3, the controller does not release a Gateway to which a route is attached."""
    names = {(each["metadata"]["namespace"], each["metadata"]["name"]) for each in gateways}
    for kind in _ROUTES if names else ():
        try:
            routes = custom(kubernetes, kind)
        except KubernetesError as error:
            yield _refused(kind, error)
            continue
        yield from (deletion(kubernetes, kind, x, "it would hold its Gateway") for x in routes if names & _parents(x))


def _parents(route: Json) -> set[tuple[str, str]]:
    return {
        (each.get("namespace") or route["metadata"]["namespace"], each["name"])
        for each in route.get("spec", {}).get("parentRefs") or ()
        if each.get("kind", "Gateway") == "Gateway"
    }


def _refused(kind: str, error: KubernetesError) -> Unchecked:
    """Kubernetes refuses a kind whether or not it is installed, so that is no reason to leave the rest undone."""
    if error.status != 403:
        raise error
    return Unchecked(f"{kind}s", str(error))
