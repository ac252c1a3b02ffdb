"""What a plan shows of the way from a node or a pod to its credentials, beside the roles."""

from dataclasses import replace
from functools import cached_property

from eksready.model.changes import PlannedAction
from eksready.model.compute import NodeGroup
from eksready.model.iam import GAP
from eksready.model.identities import Identities, Metadata, Provider
from eksready.model.node_access import AWS_AUTH, Access, AccessEntry, MappedRole, mapped_roles
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.values import mapping
from eksready.sources.terraform import stand_ins
from eksready.sources.terraform.compute import Compute, template_choice
from eksready.sources.terraform.disk_keys import DiskKeys
from eksready.sources.terraform.membership import ACCESS_ENTRY, ASSOCIATION, CLUSTER, NODE_GROUP, Members
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.roles import Roles
from eksready.sources.terraform.tracing import Tracer

_PROVIDER = "aws_iam_openid_connect_provider"
_PROVIDERS = (_PROVIDER, f"data.{_PROVIDER}", "awscc_iam_oidc_provider")
_SCHEME = "https://"


class Trust:
    """Reads OIDC providers, access entries, aws-auth, and a template's metadata service and disk keys."""

    def __init__(self, tracer: Tracer, roles: Roles, compute: Compute) -> None:
        self._tracer, self._roles, self._compute = tracer, roles, compute
        self._resources, self._policies = tracer.resources, roles.policies
        self._keys = DiskKeys(tracer, roles.policies)

    def with_launch_settings(self, group: NodeGroup, resource: Resource) -> NodeGroup:
        """Adds its disks' keys and its metadata service."""
        template = self._compute.template_of(resource)
        if template is None:
            is_bare = resource.type == NODE_GROUP and not resource["launch_template"].is_set
            return replace(group, spec=replace(group.spec, has_template=not is_bare))
        if not _uses_latest(resource, template):
            return group
        options = template["metadata_options"]
        hops, tokens = options["http_put_response_hop_limit"].number(0), options["http_tokens"].text()
        metadata = Metadata(
            template.address,
            hops if hops != 0 else Unknown(f"{template.address} sets no hop limit"),
            tokens == "required" if known_or(tokens, "") else Unknown(f"{template.address} sets no http_tokens"),
        )
        return replace(group, spec=replace(group.spec, metadata=metadata, disk_keys=self._keys.of(template)))

    def identities(self, members: Members, *, uses_irsa: bool) -> Identities:
        foreseen, cluster = self._policies.foreseen, members.cluster
        pairs = ((foreseen(x, "namespace"), foreseen(x, "service_account")) for x in members.staying(ASSOCIATION))
        found = Identities(associated=frozenset((str(namespace), str(account)) for namespace, account in pairs))
        if cluster is None or not uses_irsa:
            return found
        issuer = _issuer(cluster)
        if not issuer:
            return found
        is_lost = issuer in self._deleted_providers
        # Whoever only looks a cluster up leaves its provider to the code that made it.
        providers = None if cluster.is_data and not is_lost else self._providers
        return replace(found, issuer=issuer, providers=providers, providers_are_all=is_lost)

    @cached_property
    def _providers(self) -> tuple[Provider, ...]:
        return tuple(
            Provider(
                each.address,
                self._issuer_of(each),
                each["client_id_list"].strings(),
                is_new=each.action is not PlannedAction.KEEP,
            )
            for each in self._resources.staying(*_PROVIDERS)
        )

    def _issuer_of(self, provider: Resource) -> str:
        url = str(self._policies.foreseen(provider, "url") or GAP).removeprefix(_SCHEME)
        origin = self._tracer.origin(provider, "url", CLUSTER) if url == GAP else None
        return (_issuer(origin.only) or url) if origin and origin.only and not origin.hidden else url

    @cached_property
    def _deleted_providers(self) -> set[str]:
        staying = set(self._resources.staying(_PROVIDER))
        return {x.former("url").removeprefix(_SCHEME) for x in self._resources.all(_PROVIDER) if x not in staying}

    def access(self, members: Members) -> Access | None:
        """Only a new cluster has no entries but the plan's."""
        if members.cluster is None or not members.cluster.is_new or members.cluster.is_data:
            return None
        mode = known_or(members.cluster["access_config"]["authentication_mode"].text(), "") or "API_AND_CONFIG_MAP"
        access = Access(tuple(map(self._entry, members.staying(ACCESS_ENTRY))), mode=mode)
        return replace(access, mappings=self._mappings) if access.reads_aws_auth else access

    def _entry(self, entry: Resource) -> AccessEntry:
        kind = entry["type"].text()
        role = self._roles.resource_of(entry, "principal_arn", entry["principal_arn"])
        return AccessEntry(
            entry["principal_arn"].text(), "STANDARD" if kind == "" else kind, role.address if role else ""
        )

    @cached_property
    def _mappings(self) -> Maybe[tuple[MappedRole, ...]]:
        """Which cluster a ConfigMap is for is rarely traceable, so each counts for every cluster."""
        kinds = [each for each in self._resources.types() if each.startswith(("kubernetes_", "kubectl_"))]
        maps = self._resources.staying(*(each for each in kinds if each.startswith("kubernetes_config_map")))
        named = [each for each in maps if each["metadata"]["name"].raw == AWS_AUTH]
        text = mapping(self._policies.foreseen(named[0], "data")).get("mapRoles") if len(named) == 1 else None
        if isinstance(text, str) and not named[0]["data"].is_sensitive:
            return mapped_roles(text)
        return Unknown(f"the {AWS_AUTH} ConfigMap may admit the role") if kinds else ()


def _issuer(cluster: Resource) -> str:
    """Empty if it is not known."""
    if cluster.is_new and not cluster.is_data:
        return stand_ins.issuer(cluster)
    return known_or(cluster["identity"]["oidc"]["issuer"].text(), "").removeprefix(_SCHEME)


def _uses_latest(group: Resource, template: Resource) -> bool:
    """A plan shows no other version of a template."""
    version = template_choice(group)["version"]
    is_latest = version.is_unknown or str(version.raw) in ("$Latest", str(template["latest_version"].raw))
    return template.is_new or is_latest
