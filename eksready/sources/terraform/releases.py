"""Helm releases as a plan describes them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from typing import Any

from eksready.catalogue import CATALOGUE, CHARTS, StoredData, chart_of, charts
from eksready.model.changes import Change, PlannedAction
from eksready.model.configuration import LATE, lookup
from eksready.model.iam import IRSA_ANNOTATION, Grant
from eksready.model.installations import Identity
from eksready.model.references import module_path
from eksready.model.releases import DEFAULT_TIMEOUT, Matter, Release, ReleaseSpec
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.values import Values, mapping
from eksready.sources.terraform import grants, release_values, software
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.roles import Roles
from eksready.sources.terraform.tracing import Tracer

_ACCOUNTS = ("kubernetes_service_account", "kubernetes_service_account_v1")
_NAMESPACES = ("kubernetes_namespace", "kubernetes_namespace_v1")
_OWN_KEYS = re.compile(r"AWS_(ACCESS_KEY_ID|ROLE_ARN|SHARED_CREDENTIALS_FILE|PROFILE)|iam\.amazonaws\.com/role")
_PLACES_PODS = frozenset({"taint", "labels", "launch_template", "selector"})
_COMPUTE = ("aws_eks_node_group", "aws_eks_fargate_profile", "aws_autoscaling_group")
_NETWORK = re.compile(r"aws_(route(?!53)|nat_|internet_|vpc_(endpoint|security)|security_group|network_acl)")
_IDENTITY = ("aws_eks_pod_identity_association", "aws_iam_openid_connect_provider", *_ACCOUNTS)
_RIGHTS = ("aws_iam_role", "aws_iam_role_policy", "aws_iam_role_policy_attachment", "aws_iam_policy")


def _own_name(spec: ReleaseSpec) -> str:
    """Helm's name for it, unless that would pass it off as well-known software."""
    is_taken = spec.release in CHARTS or spec.release in CATALOGUE or charts.installed_by_chart(spec.release)
    return spec.chart if is_taken else spec.release


class PlannedReleases:
    def __init__(self, tracer: Tracer, roles: Roles) -> None:
        self._tracer, self._roles, self._code = tracer, roles, tracer.configuration

    def read(
        self,
        resource: Resource,
        change: Change,
        associations: Sequence[tuple[Resource, Change]] = (),
        *,
        all_values: bool = False,
    ) -> Release:
        """YAML is slow, so the values of a chart that no rule knows are read only with ``all_values``."""
        spec = self._spec(resource)
        name = charts.installed_by_chart(spec.chart) or software.of_release(resource) or _own_name(spec)
        name = "" if resource in self._namesakes else name
        release = self._with_values(resource, Release(name or resource.address, resource.address, spec), all_values)
        release = replace(release, change=change)
        if change.action in (PlannedAction.REPLACE, PlannedAction.DELETE):
            old = resource.as_it_was()
            before = self._with_values(old, replace(release, spec=self._spec(old)), False)
            release = replace(release, previous=before.spec)
        if (chart := chart_of(release)) and chart.service_account and change.action is not PlannedAction.DELETE:
            identity, given = self._identity(resource, release, associations)
            release = replace(release, spec=replace(release.spec, identity=identity, grants=given))
        return replace(release, untouched=self._untouched(release)) if change.action is PlannedAction.KEEP else release

    @cached_property
    def _namesakes(self) -> frozenset[Resource]:
        return frozenset(software.namesakes(self._tracer.resources))

    def _namespace(self, resource: Resource) -> Maybe[str]:
        """The ID of a namespace that is yet to be made will be its name."""
        namespace = resource["namespace"]
        if namespace.is_unknown and not namespace.is_sensitive:
            origin = self._tracer.origin(resource, "namespace", *_NAMESPACES)
            if origin.only and not origin.hidden and (name := known_or(origin.only["metadata"]["name"].text(), "")):
                return name
        return namespace.text()

    def _spec(self, resource: Resource) -> ReleaseSpec:
        chart, version = resource.identifier("chart"), resource["version"].text()
        waits, atomic = resource["wait"].flag(default=True), resource["atomic"].flag()
        seconds = resource["timeout"].number(int(DEFAULT_TIMEOUT.total_seconds()))
        is_exact = isinstance(version, str) and re.fullmatch(r"v?\d+\.\d+\.\d+\S*", version)
        described = self._file_of_chart(resource, "Chart.yaml") or {}
        return ReleaseSpec(
            release=known_or(resource["name"].text(), ""),
            namespace=known_or(self._namespace(resource), "") or "default",
            chart=str(described.get("name") or charts.name_of(chart)),
            version=version if is_exact else ReleaseSpec.version,
            waits=True if atomic is True else waits,
            atomic=atomic,
            timeout=seconds if isinstance(seconds, Unknown) else timedelta(seconds=min(max(seconds, 0), 10**9)),
            runs_hooks=resource["disable_webhooks"].raw is not True,
            in_folder=bool(described) or software.is_in_folder(resource),
            set_keys=release_values.set_keys(resource, self._code),
            doubt="postrender may change its objects" if resource["postrender"].is_set else "",
        )

    def _with_values(self, resource: Resource, release: Release, all_values: bool) -> Release:
        spec, chart = release.spec, chart_of(release)
        values: Maybe[Mapping[str, Any]] = Unknown(f"the chart of {release.name} is not in the catalogue")
        if chart and chart.workloads and spec.chart == chart.name:
            defaults = self._file_of_chart(resource, "values.yaml") if spec.in_folder else {}
            values = release_values.merged(resource, self._code, defaults or {})
            if isinstance(known_or(values, {}).get(chart.name), Mapping):
                values = Unknown(f"its chart is a wrapper around that of {chart.name}, and is not read")
            elif "bitnami" in resource.identifier("repository") + resource.identifier("chart"):
                values = Unknown(f"its chart is Bitnami's, whose values are not those of {chart.name}'s own")
            elif resource["reuse_values"].raw is True and resource.action in (PlannedAction.UPDATE, PlannedAction.KEEP):
                values = Unknown("with reuse_values it keeps earlier values, which the plan does not show")
            elif isinstance(self._namespace(resource), Unknown):
                values = Unknown("its namespace is known only after apply")
            if defaults is None:
                spec = replace(spec, doubt="its chart is a folder that was not read, and may have other defaults")
            elif spec.in_folder and "tolerations" not in defaults:
                spec = replace(spec, doubt=f"its chart is a folder whose values.yaml is unlike that of {chart.name}")
        elif all_values or (chart and (chart.other_ports or chart.stored_data is StoredData.NODE_POOLS)):
            values = release_values.merged(resource, self._code, {})
            if chart and chart.workloads:
                spec = replace(spec, doubt=f"its chart may not be that of {chart.name}")
        elif chart and chart.workloads:
            values = Unknown(f"its chart may not be that of {chart.name}, and is not read")
        return replace(release, spec=replace(spec, configuration=values))

    def _file_of_chart(self, resource: Resource, file: str) -> Mapping[str, Any] | None:
        """For a chart that is kept with the code, and that its owner may have edited."""
        source = self._code.source
        name = "/".join(filter(None, (resource.identifier("repository"), resource.identifier("chart"), file)))
        text = source.evaluator.modules.text_of(name, module_path(resource.scope)) if source else None
        return None if text is None else known_or(release_values.document_in(text), None)

    def _identity(
        self, resource: Resource, release: Release, associations: Sequence[tuple[Resource, Change]]
    ) -> tuple[Maybe[Identity], tuple[Grant, ...] | None]:
        values, chart = release.spec.configuration, chart_of(release)
        assert chart
        if isinstance(values, Unknown):
            return values, None  # That they are not known is said once, for its placement.
        names = (("nameOverride",), ("fullnameOverride",), (*chart.account_path, "name"), chart.account_path)
        if not release.spec.release or any(lookup(values, each) == LATE for each in names):
            return Unknown("the name of its service account is known only after apply"), ()
        found = grants.associated(associations, chart.namespace, chart.service_account, self._roles, chart.name)
        if found.own:
            return Identity.POD_IDENTITY, found.own
        if lookup(values, (*chart.account_path, "create")) is False:
            annotated = self._of_account(chart.namespace, chart.service_account)
        else:
            annotated = self._of_values(resource, release, (*chart.account_path, "annotations"))
        if isinstance(annotated, Grant):
            return Identity.IRSA, (annotated,)
        if any(lookup(values, each) for each in chart.key_paths) or _OWN_KEYS.search(str(values)):
            return Unknown("its values may give it credentials of their own"), ()
        unsure = found.unsure if annotated is None else annotated
        if unsure is None and found.near:
            return Identity.POD_IDENTITY, found.near
        return Identity.NONE if unsure is None else unsure, ()

    def _of_values(self, resource: Resource, release: Release, path: tuple[str, ...]) -> Maybe[Grant] | None:
        annotations = lookup(known_or(release.spec.configuration, {}), path)
        if annotations == LATE:
            return Unknown("the annotations of its service account are known only after apply")
        arn = mapping(annotations).get(IRSA_ANNOTATION)
        if not arn or not isinstance(arn, str):
            return None
        argument = release.spec.set_keys.get((*path, IRSA_ANNOTATION), "values")
        value = Values(None if arn == LATE else arn)
        return grants.given(self._roles.of(resource, argument, value), value)

    def _of_account(self, namespace: str, name: str) -> Maybe[Grant] | None:
        """For a service account that the chart does not make."""
        for each in self._tracer.resources.staying(*_ACCOUNTS):
            metadata = each["metadata"]
            if (metadata["namespace"].raw or "default", metadata["name"].raw) == (namespace, name):
                arn = metadata["annotations"][IRSA_ANNOTATION]
                return grants.given(self._roles.of(each, "metadata", arn), arn) if arn.is_set else None
        return Unknown(f"its service account {name} is made elsewhere, and may have a role")

    def _untouched(self, release: Release) -> frozenset[Matter]:
        """For a release that stays as it is, what the plan takes nothing away from."""
        roles = {each.role.name for each in release.spec.grants or () if not isinstance(each.role, Unknown)}
        homes = {each.scope for each in self._tracer.resources.all(_RIGHTS[0]) if each.address in roles}
        touched = {
            Matter.COMPUTE: self._moves_pods,
            Matter.NETWORK: self._moves_pods or self._changes_network,
            Matter.IDENTITY: bool(self._altered(*_IDENTITY)) or any(x.scope in homes for x in self._altered(*_RIGHTS)),
        }
        return frozenset(matter for matter, is_touched in touched.items() if not is_touched)

    @cached_property
    def _moves_pods(self) -> bool:
        altered = self._altered(*_COMPUTE)
        return any(x.action is not PlannedAction.UPDATE or x.change().changed & _PLACES_PODS for x in altered)

    @cached_property
    def _changes_network(self) -> bool:
        return bool(self._altered(*filter(_NETWORK.match, self._tracer.resources.types())))

    def _altered(self, *kinds: str) -> list[Resource]:
        """Those that the plan deletes, replaces or changes in more than their tags."""
        found = (each for kind in kinds for each in self._tracer.resources.all(kind))
        return [
            each
            for each in found
            if each.action in (PlannedAction.DELETE, PlannedAction.REPLACE)
            or (each.action is PlannedAction.UPDATE and each.change().changed - {"tags", "tags_all"})
        ]
