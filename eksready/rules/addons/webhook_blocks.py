from collections.abc import Iterator
from dataclasses import replace

from eksready.analysis import commands, health, installations, release_health
from eksready.analysis.webhooks import Refusal, refusal_in, refusing_services
from eksready.catalogue import traits_of
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, NotChecked, Severity
from eksready.model.fixes import Instruction, ShellCommand
from eksready.model.installations import Installation, InstallationStatus
from eksready.model.releases import Release
from eksready.model.unknown import Unknown, known_items
from eksready.model.webhooks import Webhook
from eksready.rules import addon_commands, fixes, health_codes
from eksready.rules.rule import Concern, Result, Rule

NAME = "webhook-blocks"


def check(cluster: Cluster) -> Iterator[Result]:
    webhooks = known_items(cluster.seen.webhooks)
    named = set()
    for addon in installations.with_known_pods(cluster):
        if addon.status is None or not addon.applied or addon.status.phase == "DELETING":
            continue
        said = [f"EKS: {issue}" for issue in addon.status.issues]
        said += [f"{each}: {each.refusal}" for each in health.unhealthy_workloads(addon.status) if each.refusal]
        for refusal, text in {found: text for text in said if (found := refusal_in(text))}.items():
            named.add(refusal.webhook)
            webhook = next((each for each in webhooks if each.name == refusal.webhook), None)
            finding = _refused(cluster, addon, addon.status, refusal, text, webhook)
            yield replace(finding, cause=_cause(cluster, webhook) if webhook else f"webhook {refusal.webhook}")
    for release in cluster.releases:
        for each in refusing_services(cluster, release)[:1]:
            if refusing := _refuses_services(cluster, release, each):
                named.add(each.name)
                yield replace(refusing, cause=_cause(cluster, each))
    if isinstance(cluster.seen.webhooks, Unknown):
        yield NotChecked(NAME, cluster.address, cluster.seen.webhooks.reason)
    silent: dict[str, list[Webhook]] = {}
    for each in webhooks:
        if each.fails_closed and each.service and not each.ready and each.name not in named:
            silent.setdefault(each.service, []).append(each)
    yield from (_unserved(cluster, each) for each in silent.values())


def _cause(cluster: Cluster, webhook: Webhook) -> str:
    """The software whose pods should answer it and do not, or else its Service."""
    for each in installations.with_known_pods(cluster) if not webhook.ready else ():
        sick = health.unhealthy_workloads(each.status)
        is_owner = isinstance(each, Release) and each.id == webhook.release
        if any(is_owner or webhook.service == f"{x.pod.namespace}/{x.name}" for x in sick):
            return each.address
    return f"webhook {webhook.service or webhook.name}"


def _refused(
    cluster: Cluster,
    addon: Installation,
    status: InstallationStatus,
    refusal: Refusal,
    text: str,
    webhook: Webhook | None,
) -> Finding:
    evidence = (text, *([_describe(webhook)] if webhook else []))
    again = ", then update the add-on or create it again" if status.phase.endswith("_FAILED") else ""
    if refusal.denied:
        message = f"The webhook {refusal.webhook} denies the objects of {addon.name}."
        advice = f"exempt the add-on's namespace from that webhook's policy{again}"
        fix = fixes.with_command(cluster, advice, _show(cluster, webhook), more=". See which requests it gets")
        return Finding(NAME, health_codes.severity_of(status), addon.address, message, evidence, fix)
    abandoned = webhook is not None and bool(webhook.service) and webhook.endpoints == 0
    severity = Severity.ERROR if abandoned or status.phase.endswith("_FAILED") else Severity.WARNING
    message = f"The webhook {refusal.webhook} did not answer, so the objects of {addon.name} were refused."
    if webhook and webhook.service and not webhook.ready:
        fix = _revive(cluster, webhook, again)
    else:
        fix = fixes.with_command(cluster, f"make sure that it answers now{again}", _show(cluster, webhook))
    return Finding(NAME, severity, addon.address, message, evidence, fix, converging=severity != Severity.ERROR)


def _refuses_services(cluster: Cluster, release: Release, webhook: Webhook) -> Finding | None:
    """Helm's own error is among a release's secrets, so this goes by what the webhook would do."""
    owner = next((each for each in cluster.releases if each.id == webhook.release), None)
    sick = health.unhealthy_workloads(owner.status) if owner and owner.status else ()
    evidence = (_describe(webhook), *(line for each in sick for line in health.describe(each)))
    if release.applied:
        # Helm fails at once when an object is refused, so one that it is waiting for has got past the webhook.
        if release.status is None or release.status.phase != "failed":
            return None
        message = (
            f"The webhook {webhook.name} refuses every new Service, so Helm cannot create those of {release.name}."
        )
        is_sure = not health.unhealthy_workloads(release.status)
        return Finding(
            NAME,
            Severity.ERROR if is_sure else Severity.WARNING,
            release.address,
            message,
            evidence,
            _revive(cluster, webhook),
        )
    pods = [(each, pod) for each in sick for pod in release_health.pods_that_count(each)]
    is_coming = bool(pods or webhook.endpoints) and not any(release_health.stays_down(cluster, *x) for x in pods)
    # An upgrade that adds no Service gets past.
    is_new = release.status is None or not release.status.deployed_revision
    is_needed = is_new and (traits_of(release).has_service or (owner is not None and owner.name in release.spec.after))
    if is_coming:
        message = f"{release.name} is waiting for the webhook {webhook.name}, which sees every new Service."
        return Finding(NAME, Severity.NOTE, release.address, message, evidence, converging=is_new)
    outcome = f"so Helm could not install {release.name}" if is_needed else f"which {release.name} may have"
    message = f"The webhook {webhook.name} refuses every new Service, {outcome}."
    return Finding(
        NAME,
        Severity.ERROR if is_needed else Severity.WARNING,
        release.address,
        message,
        evidence,
        _revive(cluster, webhook),
    )


def _unserved(cluster: Cluster, webhooks: list[Webhook]) -> Result:
    first = webhooks[0]
    subject = f"webhook {first.name}"
    if isinstance(first.endpoints, Unknown):
        return NotChecked(NAME, subject, first.endpoints.reason)
    message = f"Nothing serves {', '.join(x.name for x in webhooks)}, so every request that is sent there is refused."
    fix = _revive(cluster, first)
    return Finding(NAME, Severity.WARNING, subject, message, (_describe(first),), fix, cause=_cause(cluster, first))


def _describe(webhook: Webhook) -> str:
    if not webhook.service or isinstance(webhook.endpoints, Unknown):
        return f"it is declared in {webhook.configuration}"
    ready = f"{webhook.ready} of {webhook.endpoints} endpoints ready" if webhook.endpoints else "no endpoints"
    return f"{webhook.configuration} sends it to Service {webhook.service}, which has {ready}"


def _revive(cluster: Cluster, webhook: Webhook, then: str = "") -> str | Instruction:
    """The deletion is not among the lines to paste, since it has to be chosen."""
    advice = f"get the pods behind {webhook.service} ready, or delete {webhook.configuration} if its software is gone"
    namespace, _, service = webhook.service.partition("/")
    delete = commands.kubectl(cluster, "delete", *_object(webhook))
    return fixes.with_command(
        cluster,
        advice + then,
        commands.kubectl(cluster, "describe", "service", service, namespace=namespace),
        commands.kubectl(cluster, "get", "deployments,pods", "--show-labels", namespace=namespace),
        more=f". After `{delete}`, none of its webhooks checks or changes a request, so any policy that they enforce "
        "is off. See first what should be serving it",
    )


def _show(cluster: Cluster, webhook: Webhook | None) -> ShellCommand:
    if webhook is None:
        return addon_commands.admission_policies(cluster)
    return commands.kubectl(cluster, "describe", *_object(webhook))


def _object(webhook: Webhook) -> tuple[str, str]:
    kind, _, name = webhook.configuration.partition(" ")
    return kind.lower(), name


RULE = Rule(
    NAME,
    "An admission webhook refuses an add-on's objects, or has nothing behind it.",
    "The rule takes the webhook's name from EKS's health issue, or from Kubernetes's failure to create a pod, and "
    "shows whether the webhook's Service has ready endpoints. A webhook that fails closed and has no ready endpoint "
    "gives a warning even before it has refused anything.\n\n"
    "Some webhooks, such as the load balancer controller's, are asked about every new Service. If nothing answers "
    "such a webhook, it is reported for each Helm release that has failed or is about to be installed. eksready never "
    "deletes a webhook.",
    check,
    caused_by=("port-closed",),
    concern=Concern.POD_CREATION,
)
