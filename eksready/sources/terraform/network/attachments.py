"""Where the interfaces of a control plane, a node group or a Fargate profile are."""

import re

from eksready.model.node_path import PROXY_SETTING
from eksready.model.topology import ApiEndpoint, Attachment, Named
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.sources.terraform import user_data
from eksready.sources.terraform.network import fields
from eksready.sources.terraform.network.holders import Nested
from eksready.sources.terraform.network.kinds import CLUSTER_ELSEWHERE, GROUP, SUBNET, VPC, cluster_group_of
from eksready.sources.terraform.network.links import Links
from eksready.sources.terraform.resources import Resource

_RANGES = "public_access_cidrs"
_IMAGES = ("data.aws_ssm_parameter", "data.aws_ami")
_OF_AWS = re.compile(r"/aws/service/(eks/optimized-ami|bottlerocket)/|amazon-eks-|bottlerocket-aws-k8s-")


class Attachments:
    def __init__(self, links: Links) -> None:
        self._links = links

    def endpoint(self, cluster: Resource) -> ApiEndpoint | None:
        links, blocks = self._links, known_or(self._links.blocks(cluster, "vpc_config"), [])
        if not blocks or (cluster.is_data and cluster.is_new):
            return None
        config = blocks[0]
        more = links.many(config, "security_group_ids", GROUP)
        groups = Named((cluster_group_of(cluster), *more.sure), more.maybe, more.unseen)
        ranges = () if self._leaves_ranges_out(config) else fields.ranges(config, _RANGES)
        return ApiEndpoint(
            Attachment(links.many(config, "subnet_ids", SUBNET), groups),
            fields.flag(config, "endpoint_private_access"),
            fields.flag(config, "endpoint_public_access", default=True),
            tuple(ranges) or ApiEndpoint.public_ranges,
        )

    def _leaves_ranges_out(self, config: Nested) -> bool:
        code = self._links.tracer.configuration
        if not config[_RANGES].is_unknown:
            return False
        if code.source and not (written := code.source.value(config.resource, config.name)).is_unknown:
            return written[_RANGES].is_null
        shown = code.block(config.resource).argument(config.name)
        return bool(shown and shown.blocks and _RANGES not in shown.blocks[0])

    def of_profile(self, profile: Resource, cluster: Resource | None) -> Attachment:
        return Attachment(self._links.many(profile, "subnet_ids", SUBNET), _cluster_group(cluster), False)

    def of_group(self, group: Resource, template: Maybe[Resource] | None, cluster: Resource | None) -> Attachment:
        is_managed = group.type == "aws_eks_node_group"
        subnets = self._links.many(group, "subnet_ids" if is_managed else "vpc_zone_identifier", SUBNET)
        if not subnets.keys and not subnets.unseen:
            subnets = Named(unseen=f"{group.address} names no subnets")
        if template is None and is_managed:
            return Attachment(subnets, _cluster_group(cluster))
        if not isinstance(template, Resource):
            why = Unknown(
                f"{group.address}: {template.reason if template is not None else 'it has no launch template'}"
            )
            return Attachment(subnets, Named(unseen=why.reason), why, why, why)
        groups, public_address = self._interface(template)
        if not groups.keys and not groups.unseen:
            groups = _cluster_group(cluster) if is_managed else self._default_group(subnets)
        return Attachment(subnets, groups, public_address, self._uses_proxy(template), self._is_own_image(template))

    def _interface(self, template: Resource) -> tuple[Named, Maybe[bool] | None]:
        """The groups of the primary one, and whether it has a public address."""
        links, interfaces = self._links, self._links.blocks(template, "network_interfaces")
        if isinstance(interfaces, Unknown):
            return Named(unseen=interfaces.reason), interfaces
        first = [
            x for x in interfaces if fields.number(x, "device_index") == fields.number(x, "network_card_index") == 0
        ]
        groups = links.many(template, "vpc_security_group_ids", GROUP)
        if template["security_group_names"].is_set or (first and first[0]["network_interface_id"].is_set):
            groups = Named(unseen=f"{template.address} does not name its security groups by ID")
        if not first:
            is_unclear = interfaces and not groups.keys
            return Named(unseen=f"{template.address} has no primary interface") if is_unclear else groups, None
        own = links.many(first[0], "security_groups", GROUP)
        # The provider has it as text, so that it can be left out.
        value = first[0]["associate_public_ip_address"]
        is_public = {"true": True, "false": False}.get(str(value.raw).lower())
        is_unknown = value.is_unknown or value.is_sensitive
        return own if own.keys or own.unseen else groups, fields.flag(first[0], value.name) if is_unknown else is_public

    def _default_group(self, subnets: Named) -> Named:
        subnet = self._links.parts(SUBNET).get(next(iter(subnets.sure or subnets.maybe), ""))
        if subnet is None or subnets.unseen or subnet.type == "aws_default_subnet":
            return Named(unseen="its nodes get their VPC's default security group")
        return self._links.defaults(self._links.one(subnet, "vpc_id", VPC), GROUP)

    def _uses_proxy(self, template: Resource) -> Maybe[bool]:
        script = user_data.written(template, self._links.tracer.configuration)
        if isinstance(script, Unknown):
            return Unknown(f"the user data of {template.address} was not read")
        return bool(PROXY_SETTING.search(script))

    def _is_own_image(self, template: Resource) -> bool:
        image = template["image_id"]
        if not image.is_set or (str(image.raw).startswith("resolve:ssm:") and _OF_AWS.search(image.raw)):
            return False
        origin = self._links.tracer.origin(template, "image_id", *_IMAGES)
        is_read = [_OF_AWS.match(each.identifier("name")) and _gives(each, image.raw) for each in origin.resources]
        return not any(is_read)


def _gives(lookup: Resource, image: object) -> bool:
    return image is None or "${" in str(image) or image in (lookup["value"].raw, lookup["id"].raw)


def _cluster_group(cluster: Resource | None) -> Named:
    if cluster is None or (cluster.is_data and cluster.is_new):
        return Named(unseen=CLUSTER_ELSEWHERE)
    return Named((cluster_group_of(cluster),))
