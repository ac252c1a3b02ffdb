"""A Helm release: its resource, and the values that let its pods run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from typing import Any

from eksready.analysis import remedies
from eksready.analysis.workloads import scheduling_values
from eksready.catalogue import CATALOGUE, traits_of
from eksready.catalogue.charts import installed_by_chart
from eksready.model.cluster import Cluster
from eksready.model.configuration import lookup
from eksready.model.guard_input import GuardedRelease
from eksready.model.iam import Grant
from eksready.model.installations import Identity
from eksready.model.releases import Release, ReleaseSpec
from eksready.model.timeouts import Timeouts, release_deadlines_of
from eksready.model.unknown import Maybe, Unknown
from eksready_cdktf import arguments, conditions, helm_values, terraform
from eksready_cdktf.binding import Construct, TerraformResource
from eksready_cdktf.charts import Chart
from eksready_cdktf.helm_provider import HelmProvider
from eksready_cdktf.stack_bound import StackBound

_LABEL = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?"
_BUILT_IN_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")
# What an override can add that changes the release's objects.
_OTHER_INPUTS = ("set", "set_list", "set_sensitive", "postrender")
_REVISIONS_KEPT = 10  # As Helm's own command does. The provider would keep a Secret for every upgrade, for ever.


class HelmRelease(StackBound):
    """A Helm release. Made by ``add_helm_release``.

    ``resource`` is the ``helm_release``. ``name`` is Helm's name for it, in ``namespace``.
    """

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        identity: tuple[str, str],
        chart: Chart,
        values: Sequence[helm_values.Document],
        after: frozenset[str],
        waits_for: Sequence[terraform.Dependable],
        timeouts: Sequence[Timeouts | None],
        create_namespace: bool,
        wait: bool,
        adopt: bool,
        login: Mapping[str, str],
        provider: HelmProvider,
    ) -> None:
        super().__init__(scope, f"release-{id}")
        self.name, self.namespace = identity
        self._id, self._chart, self._values, self._provider = id, chart, values, provider
        self._after, self._waits_for, self._waits, self._adopts = after, waits_for, wait, adopt
        # The rules know software by its name, so a release must not pass for what it merely is called.
        is_taken = self.name in CATALOGUE or installed_by_chart(self.name)
        self._software = installed_by_chart(chart.name) or ("/".join(reversed(identity)) if is_taken else self.name)

        # What a controller's construct sets, at any time before ``_complete``.
        self._defaults: Mapping[str, Any] = {}
        """Values beneath the user's."""
        self._needs: list[terraform.Dependable] = []
        """The cluster's own resources that it waits for, such as its role's policies and another release."""
        self._crds: HelmRelease | None = None
        """The release of its CRDs, which is among ``_needs``."""
        self._identity: Maybe[Identity] = Unknown("its role is not known")
        self._grants: tuple[Grant, ...] | None = None
        self._supplies_nodes = False
        """It is part of what launches nodes, so what may need those comes after it."""

        self.resource = TerraformResource(self, "this", terraform_resource_type="helm_release")
        self._deadlines = release_deadlines_of(*timeouts, traits_of(Release(self._software, "")).timeouts)
        settings = {
            "provider": f"helm.{provider.alias}",
            "name": self.name,
            "namespace": self.namespace,
            **chart.arguments(self),
            **login,
            "create_namespace": create_namespace and self.namespace not in _BUILT_IN_NAMESPACES,
            "wait": wait,
            "timeout": round(self._deadlines.create.total_seconds()),
            "max_history": _REVISIONS_KEPT,
            # An install that times out is in no state, and without this no later deploy could use its name.
            "upgrade_install": True,
            # Helm would keep the old values when the last one leaves the code.
            "reset_values": True,
        }
        for key, value in settings.items():
            self.resource.add_override(key, value)
        terraform.add_dependencies(self.resource, waits_for)
        self._written: list[str] | None = None
        self._completed = self._model()

    @cached_property
    def ready(self) -> TerraformResource:
        """For ``depends_on``: it is deployed, and the guard has seen its workloads ready."""
        node = terraform.data_node(self, "ready")
        terraform.add_dependencies(node, [self.resource])
        return node

    @property
    def _admits_services(self) -> bool:
        """It has a webhook that sees every new Service."""
        return self._software == "aws-load-balancer-controller"

    @property
    def _is_karpenter(self) -> bool:
        return self._software == "karpenter"

    def _stay_in_first_namespace(self) -> None:
        """A release that moves is uninstalled, which one that owns CRDs must not be."""
        first = terraform.data_node(self, "first-namespace")
        first.add_override("input", self.namespace)
        conditions.ignore(first, "input")
        self.namespace = first.get_string_attribute("input")
        self.resource.add_override("namespace", self.namespace)
        is_built_in = f"contains({terraform.operand(_BUILT_IN_NAMESPACES)}, {terraform.address(first)}.input)"
        self.resource.add_override("create_namespace", f"${{!{is_built_in}}}")

    def _model(self, derived: Mapping[str, Any] | None = None) -> Release:
        """As the user asked for it, and with ``derived`` on top."""
        version = self._chart.version
        spec = ReleaseSpec(
            release=self.name,
            namespace=self.namespace,
            chart=self._chart.name,
            version=Unknown("its version is known only to Terraform") if terraform.has_tokens(version) else version,
            identity=self._identity,
            grants=self._grants,
            waits=self._waits,
            in_folder=self._chart.path is not None,
            timeout=self._deadlines.create,
        )
        release = Release(self._software, terraform.address(self.resource), spec)
        values = helm_values.merged([self._defaults, *self._values, derived or {}])
        if not isinstance(values, Unknown) and _hides_placement(release, values):
            values = Unknown("the values that place its pods are known only to Terraform")
        return replace(release, spec=replace(spec, configuration=values))

    def _complete(self, cluster: Cluster) -> Release:
        """Writes what its pods need in this cluster, and returns the release as it will be."""
        asked = self._model()
        if (terraform.body(self.resource).get("values") or None) != self._written:
            unseen = Unknown("its values were set on the resource directly")
            self._completed = replace(asked, spec=replace(asked.spec, configuration=unseen))
        else:
            derived = remedies.for_code(cluster, asked)
            self._written = helm_values.written(self, [self._defaults, *self._values, derived]) or None
            self.resource.add_override("values", self._written)
            self._completed = self._model(derived)
        if self._provider._is_version_2:
            # It taints an install that times out, and the next deploy would uninstall that. So post waits in its place.
            self.resource.add_override("wait", False)
            self._deadlines = replace(self._deadlines, repair=self._deadlines.create - timedelta(seconds=2))
        else:
            # Otherwise the provider copies the values into ``metadata``, which a plan prints, sensitive or not.
            self.resource.add_override("set_wo_revision", 1)
        return self._completed

    def _errors(self) -> list[str]:
        shown = helm_values.sensitive_variables(self, self._values) if self._provider._is_version_2 else []
        return [
            f"Helm release {self._id}: version 2 of the Helm provider would print the sensitive variable {name} in "
            "plans. Move to version 3, or give it with resource.add_override('set_sensitive', ...)."
            for name in shown
        ]

    def _named(self) -> GuardedRelease:
        """With nothing but its names, for a step that keeps its input in the state."""
        spec = ReleaseSpec(release=self.name, namespace=self.namespace, configuration=Unknown("they are not needed"))
        return GuardedRelease(Release(self._software, self._completed.address, spec), self._deadlines)

    def _guarded(self) -> GuardedRelease:
        """The guard is told only the values that place pods, since the rest may hold secrets."""
        release, values = self._completed, self._completed.spec.configuration
        shown = values if isinstance(values, Unknown) else scheduling_values(release, values)
        return GuardedRelease(replace(release, spec=replace(release.spec, configuration=shown)), self._deadlines)

    def _fingerprint(self) -> list[object]:
        """Changes whenever the release does, which makes the guard run again."""
        written = terraform.body(self.resource)
        usual = [written.get(key) for key in ("name", "namespace", "chart", "repository", "version", "values")]
        return [*usual, *([key, written[key]] for key in _OTHER_INPUTS if written.get(key))]


def _hides_placement(release: Release, values: Mapping[str, Any]) -> bool:
    above = [lookup(values, each.prefix) for each in traits_of(release).workloads if each.prefix]
    whole = [each for each in above if not isinstance(each, Mapping) or terraform.is_map_token(each)]
    return terraform.has_tokens([scheduling_values(release, values), *whole])


def checked_identity(owner: str, name: str, namespace: str) -> tuple[str, str]:
    if terraform.has_tokens([name, namespace]):
        raise ValueError(f"{owner}: synth has to know its name and its namespace. Write plain text.")
    spelling = "lower-case letters, digits and -, with a letter or digit at each end"
    arguments.matching(f"{owner}: Helm's name", name, rf"(?=.{{1,53}}\Z){_LABEL}(\.{_LABEL})*", f"up to 53 {spelling}")
    arguments.matching(f"{owner}: namespace", namespace, rf"(?=.{{1,63}}\Z){_LABEL}", f"up to 63 {spelling}")
    return name, namespace


def checked_login(owner: str, username: str | None, password: str | None) -> dict[str, str]:
    if username is None and password is None:
        return {}
    if not (isinstance(username, str) and isinstance(password, str)):
        raise ValueError(f"{owner}: give both repository_username and repository_password, as text or tokens.")
    return dict(terraform.literal({"repository_username": username, "repository_password": password}))
