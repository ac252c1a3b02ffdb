"""Takes each add-on through its statuses."""

import contextlib
import copy
import time
from dataclasses import dataclass, field

from eksready_sandbox.addons import apply
from eksready_sandbox.addons.catalogue import CATALOGUE
from eksready_sandbox.addons.health import TOO_FEW, Ailment, diagnose
from eksready_sandbox.addons.manifests import Manifest, Release, render
from eksready_sandbox.addons.versions import parse_configuration
from eksready_sandbox.controllers.context import Context
from eksready_sandbox.eks.state import Addon
from eksready_sandbox.json_types import Json, dig, without_none
from eksready_sandbox.kube.client import KubeError, path_of
from eksready_sandbox.kube.objects import taints_of
from eksready_sandbox.settings import ADDON_FAULTS, LATE_TAINT

_USER = "eks:addon-manager"
_CORE = ("vpc-cni", "kube-proxy", "coredns")
_WORKLOAD_KINDS = ("Deployment", "DaemonSet")
# How long ill health lasts before it is reported: with a visible cause, and without one.
_STUCK_GRACE, _ROLLOUT_GRACE = 1.5, 20


@dataclass
class _Progress:
    """The objects last applied for one add-on, and the clocks that its health and the undoing of edits go by."""

    manifests: list[Manifest] = field(default_factory=list)
    templates: dict[str, Json] = field(default_factory=dict)
    """Each workload's pod template as the last creation or update left it."""
    generations: dict[str, int] = field(default_factory=dict)
    creating: bool = True
    healthy_since: float | None = None
    sick_since: float | None = None
    edited_since: float | None = None


class _PrerequisiteError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class AddonManager:
    """One cluster's add-on manager."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._progress: dict[str, _Progress] = {}
        self._late_taints: set[str] = set()
        self._kube = context.kube.acting_as(_USER)
        group = "rbac.authorization.k8s.io"
        binding = {
            "apiVersion": f"{group}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": "eks:addon-cluster-admin"},
            "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"apiGroup": group, "kind": "User", "name": _USER}],
        }
        context.kube.apply(binding, apply.MANAGER)

    def preinstall(self) -> None:
        """Install the core workloads as a cluster with `bootstrapSelfManagedAddons` has them: not as add-ons."""
        context = self._context
        for name in _CORE:
            version = context.world.addon_versions.default_version(name, context.cluster.version)
            release = Release(
                name,
                version or "unversioned",
                prefers_ec2=context.settings.coredns_prefers_ec2,
                region=context.cluster.region,
            )
            for manifest in render(release):
                context.kube.apply(manifest.body, apply.BOOTSTRAP_MANAGER)

    def reconcile(self) -> None:
        for name, addon in list(self._context.cluster.addons.items()):
            progress = self._progress.setdefault(name, _Progress())
            if addon.status == "DELETING":
                self._delete(name, addon, progress)
            elif addon.needs_apply:
                self._install(name, addon, progress)
            elif addon.status in ("CREATE_FAILED", "UPDATE_FAILED"):
                continue
            elif (fault := self._fault(name)) and not addon.update:
                addon.report("DEGRADED", {"code": fault, "message": ADDON_FAULTS[fault]})
            else:
                self._revert_edits(progress)
                self._follow(addon, progress)

    def _delete(self, name: str, addon: Addon, progress: _Progress) -> None:
        cluster = self._context.cluster
        if not addon.preserve:
            for manifest in reversed(progress.manifests):
                self._context.kube.delete(path_of(manifest.body))
            for association in cluster.associations_of(addon).values():
                del cluster.associations[association["associationId"]]
        if addon.update:
            addon.update.finish({"errorCode": "Unknown", "errorMessage": "The add-on was deleted."})
        del cluster.addons[name], self._progress[name]

    def _install(self, name: str, addon: Addon, progress: _Progress) -> None:
        settings = self._context.settings
        if addon.update is None:
            self._taint_nodes(name)
            if addon.elapsed < settings.create_delay:
                return
        try:
            self._check_prerequisites(name)
            self._apply(self._release(name, addon), addon, progress)
        except apply.ConflictError as error:
            _fail(addon, "ConfigurationConflict", str(error))
        except _PrerequisiteError as error:
            _fail(addon, error.code, str(error))
        except KubeError as error:
            if error.code in (409, 429, 503, 504):
                raise  # Passing trouble: the next round tries again.
            is_rbac = error.code == 403 and f'User "{_USER}" cannot' in str(error)
            _fail(addon, "AccessDenied" if is_rbac else "AdmissionRequestDenied", str(error))
        addon.needs_apply = False
        progress.creating = addon.status == "CREATING"
        progress.sick_since = progress.edited_since = None
        if not addon.update_is_empty:
            progress.healthy_since = None

    def _release(self, name: str, addon: Addon) -> Release:
        document = addon.document
        return Release(
            name,
            document["addonVersion"],
            document["namespaceConfig"]["namespace"],
            parse_configuration(document.get("configurationValues", "")),
            document.get("serviceAccountRoleArn"),
            self._context.cluster.roles_of(addon),
            prefers_ec2=self._context.settings.coredns_prefers_ec2,
            region=self._context.cluster.region,
        )

    def _apply(self, release: Release, addon: Addon, progress: _Progress) -> None:
        kube, settings = self._kube, self._context.settings
        if not self._context.namespaces.get(release.namespace):
            kube.apply(
                {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": release.namespace}}, apply.MANAGER
            )
        is_update = bool(progress.manifests)
        progress.manifests = apply.resolve(
            kube, render(release), addon.resolve_conflicts, settings, is_update=is_update
        )
        progress.templates = {path: _template(live) for path, live in self._apply_manifests(progress).items()}

    def _apply_manifests(self, progress: _Progress) -> dict[str, Json]:
        workloads = {}
        for manifest in progress.manifests:
            live = apply.apply(self._kube, manifest, self._context.settings)
            if live["kind"] in _WORKLOAD_KINDS:
                self._context.workloads[live["kind"]].put(live)
                workloads[path_of(live)] = live
        progress.generations = {path: live["metadata"]["generation"] for path, live in workloads.items()}
        return workloads

    def _fault(self, name: str) -> str | None:
        addon, _, code = (self._context.settings.addon_fault or "").partition(":")
        return code if addon == name else None

    def _check_prerequisites(self, name: str) -> None:
        if fault := self._fault(name):
            raise _PrerequisiteError(fault, ADDON_FAULTS[fault])
        is_sold = self._context.world.addon_versions.listing(name).get("owner") == "aws-marketplace"
        if is_sold and name not in self._context.settings.subscriptions:
            raise _PrerequisiteError("AddonSubscriptionNeeded", "You are currently not subscribed to this add-on.")
        if name not in CATALOGUE or not CATALOGUE[name].needs_cert_manager:
            return
        deployments = self._context.workloads["Deployment"].all()
        webhooks = [each for each in deployments if each["metadata"]["name"].endswith("cert-manager-webhook")]
        if not webhooks:
            raise _PrerequisiteError("K8sResourceNotFound", "cert-manager is not installed on this cluster.")
        if not any(dig(webhook, "status", "availableReplicas") for webhook in webhooks):
            raise _PrerequisiteError(
                "AdmissionRequestDenied",
                'Internal error occurred: failed calling webhook "webhook.cert-manager.io": '
                'no endpoints available for service "cert-manager-webhook"',
            )

    def _taint_nodes(self, name: str) -> None:
        wanted = self._context.settings.taint_on_addon_create or ""
        match = LATE_TAINT.fullmatch(wanted)
        if match is None or name not in match["addons"].split(",") or wanted in self._late_taints:
            return
        taint = without_none({key: match[key] for key in ("key", "value", "effect")})
        for node in self._context.nodes.all():
            others = [t for t in taints_of(node) if (t["key"], t["effect"]) != (taint["key"], taint["effect"])]
            self._context.edit_node(node, taints=[*others, taint])
        self._late_taints.add(wanted)

    def _live(self, progress: _Progress) -> dict[str, Json | None]:
        bodies = [manifest.body for manifest in progress.manifests if manifest.body["kind"] in _WORKLOAD_KINDS]
        mirrors = self._context.workloads
        return {path_of(b): mirrors[b["kind"]].get(b["metadata"]["name"], b["metadata"]["namespace"]) for b in bodies}

    def _revert_edits(self, progress: _Progress) -> None:
        delay = self._context.settings.reverts_edits_after
        if delay is None:
            return
        generations = {path: dig(live, "metadata", "generation") for path, live in self._live(progress).items()}
        if generations == progress.generations:
            progress.edited_since = None
            return
        progress.edited_since = progress.edited_since or time.monotonic()
        if time.monotonic() - progress.edited_since >= delay:
            with contextlib.suppress(KubeError):  # RBAC or a webhook may refuse. The next try comes after the delay.
                self._apply_manifests(progress)
            progress.edited_since = None

    def _follow(self, addon: Addon, progress: _Progress) -> None:
        settings, now, live = self._context.settings, time.monotonic(), self._live(progress)
        ailment = diagnose(list(live.values()), self._context.pods.all())
        patched = any(each and _template(each) != progress.templates.get(path) for path, each in live.items())
        if ailment:
            progress.healthy_since, progress.sick_since = None, progress.sick_since or now
            if now - progress.sick_since >= (_STUCK_GRACE if ailment.stuck else _ROLLOUT_GRACE):
                self._report_ailment(addon, progress, ailment)
        elif patched and settings.ignores_patched_health and addon.status in ("CREATING", "DEGRADED"):
            # A quick patch can beat the grace period. EKS goes on judging the pods that it asked for.
            progress.healthy_since = None
            if not addon.document["health"]["issues"]:
                self._report_ailment(addon, progress, Ailment(TOO_FEW, stuck=True))
        else:
            progress.sick_since, progress.healthy_since = None, progress.healthy_since or now
            hurried = addon.update and addon.update_is_empty and settings.empty_update_shortens_lag
            if hurried or now - progress.healthy_since >= settings.health_lag:
                if addon.update:
                    addon.update.finish()
                addon.update, progress.creating = None, False
                addon.report("ACTIVE")
        self._enforce_limits(addon, progress, ailment)

    def _report_ailment(self, addon: Addon, progress: _Progress, ailment: Ailment) -> None:
        if addon.update or (progress.creating and self._context.settings.stays_creating):
            return
        addon.report("DEGRADED", ailment.issue)

    def _enforce_limits(self, addon: Addon, progress: _Progress, ailment: Ailment | None) -> None:
        settings = self._context.settings
        issue = (ailment or Ailment(TOO_FEW, stuck=True)).issue
        if addon.update and settings.update_limit is not None and addon.elapsed >= settings.update_limit:
            # Not rolled back: the add-on recovers if its pods do.
            addon.update.finish({"errorCode": issue["code"], "errorMessage": issue["message"]})
            addon.update = None
            addon.report("DEGRADED", issue)
        elif progress.creating and settings.create_limit is not None and addon.elapsed >= settings.create_limit:
            addon.report("CREATE_FAILED", issue)


def _fail(addon: Addon, code: str, message: str) -> None:
    addon.report("UPDATE_FAILED" if addon.update else "CREATE_FAILED", {"code": code, "message": message})
    if addon.update:
        addon.update.finish({"errorCode": code, "errorMessage": message})
        addon.update = None


def _template(workload: Json) -> Json:
    """A pod template without the mark of `kubectl rollout restart`, which is no edit."""
    template: Json = copy.deepcopy(workload["spec"]["template"])
    template["metadata"].setdefault("annotations", {}).pop("kubectl.kubernetes.io/restartedAt", None)
    return template
