from collections.abc import Iterator

from eksready.analysis import releases
from eksready.catalogue import traits_of
from eksready.catalogue.entries.charts import LOAD_BALANCER_CONTROLLER
from eksready.catalogue.system_software import Service
from eksready.model.changes import creates, follows, is_guarded
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import Fix
from eksready.model.installations import Installation
from eksready.model.releases import Release
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "webhook-race"
_SETTINGS = "serviceMutatorWebhookConfig"


def check(cluster: Cluster) -> Iterator[Result]:
    for controller in cluster.releases:
        if controller.name == LOAD_BALANCER_CONTROLLER and creates(controller.change) and _sees_services(controller):
            for other in cluster.installations:
                if other is not controller and creates(other.change) and _creates_a_service(cluster, other):
                    yield from _race(controller, other)


def _sees_services(controller: Release) -> bool:
    """Whether its webhook is known to be asked about every new Service, and to refuse it if no pod answers."""
    narrowed = ((_SETTINGS, "objectSelector", "matchExpressions"), (_SETTINGS, "objectSelector", "matchLabels"))
    return (
        releases.value(controller, ("enableServiceMutatorWebhook",)) in (None, True)
        and releases.value(controller, (_SETTINGS, "failurePolicy")) in (None, "Fail")
        and releases.sets_any(controller, (*narrowed, (_SETTINGS, "namespaceSelectors"))) is False
        and not releases.is_before(controller, "1.5.1")
    )


def _creates_a_service(cluster: Cluster, other: Installation) -> bool:
    if other.name == Service.DNS and not isinstance(other, Release):
        return cluster.spec.bootstraps_addons is False  # Otherwise its Service is there already.
    traits = traits_of(other)
    return traits.has_service or any(each.ports for each in traits.workloads)


def _race(controller: Release, other: Installation) -> Iterator[Result]:
    # Helm sends a release's objects before its wait, and EKS an add-on's, so whichever is first is safe.
    if follows(controller.change, other.address):
        return
    fix: Fix
    if follows(other.change, controller.address):
        if controller.spec.waits is not False or is_guarded(controller.change):
            return
        cause = f"it follows {controller.address}, which has wait = false, and so is done before its pods are ready"
        fix = fixes.setting("have Helm wait for the controller's pods", controller.address, wait=True)
    elif any(each.change and each.change.hidden_edges for each in (controller, other)):
        reason = f"it should follow {controller.address}, and may do so only through a local"
        yield NotChecked(NAME, other.address, reason)
        return
    else:
        cause = f"neither it nor {controller.address} waits for the other"
        # The controller looks AWS's names up, and an order alone does nothing unless Helm waits.
        is_first = other.name == Service.DNS or controller.spec.waits is False
        first, then = (other, controller) if is_first else (controller, other)
        fix = fixes.order([first.address], [then.address])
    yield Finding(
        NAME,
        Severity.WARNING,
        other.address,
        f"The load balancer controller's webhook may refuse the Service of {other.name}.",
        (cause, "until the controller has a ready pod, its webhook mservice.elbv2.k8s.aws fails every new Service"),
        fix,
    )


RULE = Rule(
    NAME,
    "An add-on or a release creates a Service while the load balancer controller is starting.",
    "The controller's chart registers a webhook for every new Service before its pods are ready. Anything that "
    'creates a Service in that time fails with "no endpoints available for service '
    'aws-load-balancer-webhook-service".\n\n'
    "To avoid that, create the other add-on or release first, or create it after the controller and have Helm wait "
    "for the controller's pods. Setting `enableServiceMutatorWebhook: false` also avoids it, but each Service then "
    "has to ask for the controller by its load balancer class.",
    check,
    concern=Concern.CHANGE,
    question="order",
)
