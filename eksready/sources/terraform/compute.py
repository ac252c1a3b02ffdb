"""Node groups, Auto Scaling groups and Fargate profiles as a plan describes them."""

import math
from collections import defaultdict
from functools import cached_property

from eksready.model.changes import Change, PlannedAction
from eksready.model.cluster import CLUSTER_TAG
from eksready.model.compute import (
    NAME_LABEL,
    NOT_READ,
    TEMPLATE_TAG,
    FargateProfile,
    FargateProfileSpec,
    FargateSelector,
    NodeGroup,
    NodeGroupSpec,
    Roll,
    declared_labels,
    declared_taints,
    mixed_capacity_type,
)
from eksready.model.node_path import LaunchTemplate, UserData
from eksready.model.references import ModuleInstance
from eksready.model.scheduling import EFFECTS, Taint
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.values import Values
from eksready.sources.terraform import user_data
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.roles import Roles
from eksready.sources.terraform.tracing import Tracer

_TEMPLATE = "aws_launch_template"
_INSTANCE_PROFILE = "aws_iam_instance_profile"
_DEFAULT_TYPES = ("t3.medium",)


class Compute:
    """Reads a plan's node groups and Auto Scaling groups, with their launch templates."""

    def __init__(self, tracer: Tracer, roles: Roles) -> None:
        self._tracer, self._roles, self._resources = tracer, roles, tracer.resources
        self._value = tracer.configuration.value

    def managed_group(self, resource: Resource, change: Change) -> NodeGroup:
        template = self.template_of(resource)
        unread = NOT_READ if resource["launch_template"].is_set else ""
        script = user_data.written(template, self._tracer.configuration) if template else unread
        name, version = resource["node_group_name"].text(), resource["version"].text()
        role_arn = resource["node_role_arn"].text()
        return NodeGroup(
            name=known_or(name, "")
            or known_or(resource["labels"][NAME_LABEL].text(), "")
            or known_or(resource["node_group_name_prefix"].text(), "").rstrip("-")
            or resource.address,
            address=resource.address,
            spec=NodeGroupSpec(
                labels=self._value(resource, "labels").labels(),
                user_data=script if isinstance(script, Unknown) else UserData.of(script),
                capacity_type=self._capacity_type(resource),
                taints=_taints(self._value(resource, "taint")),
                instance_types=self._instance_types(resource, template),
                ami_type=resource["ami_type"].text(),
                desired_size=resource["scaling_config"]["desired_size"].number(1),
                max_size=resource["scaling_config"]["max_size"].number(1),
                version=NOT_READ if version == "" else version,
                subnet_ids=resource["subnet_ids"].strings(),
                role_arn=NOT_READ if role_arn == "" else role_arn,
                role=self._roles.of(resource, "node_role_arn", resource["node_role_arn"]),
                forces_updates=resource["force_update_version"].raw is True,
            ),
            template=_launch_template(template),
            change=change,
            name_known=known_or(name, "") != "",
            roll=_roll(resource, template),
            previous_types=_previous_types(resource, template),
        )

    def scaling_group(self, resource: Resource, change: Change) -> NodeGroup:
        template, desired = self.template_of(resource), resource["desired_capacity"]
        omitted = not isinstance(desired.raw, int) and self._tracer.declares(resource, desired.name) is False
        name, tags = known_or(resource["name"].text(), ""), _template_tags(self._value(resource, "tag"))
        labels = tags if isinstance(tags, Unknown) else declared_labels(tags)
        script = user_data.written(template, self._tracer.configuration) if template else NOT_READ
        taints = tags if isinstance(tags, Unknown) else declared_taints(tags)
        mentions = user_data.of_self_managed(script, known_or(labels, {}), known_or(taints, ()))
        share = resource["mixed_instances_policy"]["instances_distribution"]
        profile = template and self._tracer.origin(template, "iam_instance_profile", _INSTANCE_PROFILE).only
        if isinstance(mentions, UserData) and not mentions.mentions_taints:
            taints = known_or(taints, ())
        return NodeGroup(
            name=name or resource.address,
            address=resource.address,
            managed=False,
            spec=NodeGroupSpec(
                labels=labels,
                user_data=mentions,
                taints=taints,
                instance_types=_launched_types(resource, template),
                subnet_ids=resource["vpc_zone_identifier"].strings(),
                capacity_type=mixed_capacity_type(
                    share["on_demand_base_capacity"].number(0),
                    share["on_demand_percentage_above_base_capacity"].unmarked().raw,
                ),
                role_arn=self._roles.arn_of(profile["role"]) if profile else NOT_READ,
                role=self._roles.of(profile, "role", profile["role"], by="name") if profile else None,
                desired_size=(resource["min_size"] if omitted else desired).number(1),
                max_size=resource["max_size"].number(1),
                lacks_cluster_tag=_lacks_cluster_tag(resource, template),
            ),
            template=_launch_template(template),
            change=change,
            name_known=bool(name),
            previous_types=_previous_types(resource, template),
        )

    def template_of(self, group: Resource) -> Resource | None:
        for name in ("launch_template", "mixed_instances_policy"):
            if group[name].is_set:
                known = self._templates.get(known_or(group[name]["id"].unmarked().text(), ""))
                if found := known or self._tracer.origin(group, name, _TEMPLATE).only:
                    return found
        return None

    def launched_from(self, group: Resource) -> Maybe[Resource] | None:
        """Its launch template, if the plan shows the version that it uses. None if it has none."""
        if not (choice := template_choice(group)).is_set:
            return None
        template = self.template_of(group) or self._named_templates.get(str(choice["name"].raw))
        if template is None and choice["id"].is_unknown and len(near := self._new_templates[group.scope]) == 1:
            # A plan does not show a dynamic block. A module that makes one template makes it for its group.
            is_hidden = group.scope and self._tracer.origin(group, "launch_template", _TEMPLATE).code_not_shown
            template = near[0] if is_hidden else None
        if template is None:
            how = "was not traced" if choice["id"].is_unknown and choice["name"].is_unknown else "is not in this plan"
            return Unknown(f"its launch template {how}")
        if not _is_latest(choice["version"], template):
            return Unknown(f"it uses an earlier version of {template.address}, which a plan does not show")
        return template

    @cached_property
    def _named_templates(self) -> dict[str, Resource]:
        return {name: each for each in self._resources.staying(_TEMPLATE) if (name := each.identifier("name"))}

    @cached_property
    def _new_templates(self) -> dict[ModuleInstance, list[Resource]]:
        found = defaultdict(list)
        for each in (x for x in self._resources.all(_TEMPLATE) if x.is_new):
            found[each.scope].append(each)
        return found

    @cached_property
    def _templates(self) -> dict[str, Resource]:
        return {key: each for each in self._resources.staying(_TEMPLATE) if (key := each.identifier("id"))}

    def _capacity_type(self, resource: Resource) -> Maybe[str]:
        value = resource["capacity_type"]
        omitted = value.text() == "" or (value.is_unknown and self._tracer.declares(resource, value.name) is False)
        return "ON_DEMAND" if omitted else value.text()

    def _instance_types(self, resource: Resource, template: Resource | None) -> Maybe[tuple[str, ...]]:
        types = resource["instance_types"].strings()
        if types != () and not (
            resource["instance_types"].is_unknown and self._tracer.declares(resource, "instance_types") is False
        ):
            return types
        if template is None:
            return NOT_READ if resource["launch_template"].is_set else _DEFAULT_TYPES
        name = template["instance_type"].text()
        return name if isinstance(name, Unknown) else (name,) if name else _DEFAULT_TYPES


def template_choice(group: Resource) -> Values:
    """The block in which it names a launch template and a version."""
    if (own := group["launch_template"]).is_set:
        return own
    return group["mixed_instances_policy"]["launch_template"]["launch_template_specification"]


def _lacks_cluster_tag(group: Resource, template: Resource | None) -> bool:
    own, launched = group["tag"].blocks(), template["tag_specifications"].blocks() if template else NOT_READ
    if isinstance(own, Unknown) or isinstance(launched, Unknown):
        return False
    keys = [known_or(each["key"].text(), CLUSTER_TAG) for each in own if each["propagate_at_launch"].raw is not False]
    for tags in (each["tags"].entries() for each in launched):
        keys += [CLUSTER_TAG] if isinstance(tags, Unknown) else tags
    return not any(each.startswith(CLUSTER_TAG) for each in keys)


def _is_latest(version: Values, template: Resource) -> bool:
    """Whether a group's choice is the version of its template that the plan shows."""
    if version.is_unknown or template.is_new or version.raw == "$Latest":
        return True
    latest = template["latest_version"]
    if version.raw in ("$Default", None, ""):
        follows = template["update_default_version"].raw is True
        return follows or (not latest.is_unknown and template["default_version"].raw == latest.raw)
    return str(version.raw) == str(latest.raw)


def _template_tags(value: Values) -> Maybe[dict[str, str]]:
    """The tags in which an Auto Scaling group declares its nodes' labels and taints."""
    blocks = value.blocks()
    if isinstance(blocks, Unknown):
        return blocks
    tags = {}
    for key, text in ((each["key"].text(), each["value"].text()) for each in blocks):
        if isinstance(key, Unknown):
            return Unknown(f"a tag's {key.reason}")
        if key.startswith(TEMPLATE_TAG):
            if isinstance(text, Unknown):
                return Unknown(f"a tag's {text.reason}")
            tags[key] = text
    return tags


def _launched_types(group: Resource, template: Resource | None) -> Maybe[tuple[str, ...]]:
    """An Auto Scaling group's overrides take the place of its launch template's type."""
    overrides = group["mixed_instances_policy"]["launch_template"]["override"].blocks()
    if isinstance(overrides, Unknown):
        return overrides
    sources = overrides or ([template.values] if template else [])
    names = tuple(known_or(each["instance_type"].text(), "") for each in sources)
    return names if names and all(names) else NOT_READ


def _previous_types(group: Resource, template: Resource | None) -> tuple[str, ...]:
    """A template's type counts only if the group exists, since EC2 stores a template whatever its type."""
    if not group.before.is_set:
        return ()
    overrides = known_or(group.before["mixed_instances_policy"]["launch_template"]["override"].blocks(), ())
    sources = [*overrides, *([template.before] if template else [])]
    names = (known_or(each["instance_type"].text(), "") for each in sources)
    return (*known_or(group.before["instance_types"].strings(), ()), *filter(None, names))


def _roll(group: Resource, template: Resource | None) -> Roll | None:
    before = group.before
    pairs = [(before[name], group[name]) for name in ("version", "release_version")]
    pairs.append((before["launch_template"]["version"], group["launch_template"]["version"]))
    differ = [new.is_unknown or new.raw not in (None, "", old.raw) for old, new in pairs]
    if group.action is not PlannedAction.UPDATE or not any(differ):
        return None
    size, pace = before["scaling_config"]["desired_size"].number(1), before["update_config"]
    batch, share = pace["max_unavailable"].number(0), pace["max_unavailable_percentage"].number(0)
    if isinstance(share, Unknown) or (share and isinstance(size, Unknown)):
        batch = share if isinstance(share, Unknown) else size
    elif not isinstance(batch, Unknown):
        batch = max(math.ceil(known_or(size, 0) * min(share, 100) / 100), batch, 1)
    old, new = pairs[-1]
    gains_image = template and differ[-1] and _names_image(template, new) and not _named_image(template, old)
    return Roll(size, batch, before["ami_type"].text(), template.address if template and gains_image else "")


def _names_image(template: Resource, version: Values) -> bool:
    """A plan shows a template's latest version, before it and after it, and no other."""
    if version.is_unknown or version.raw == "$Latest":
        return template["image_id"].is_set
    return _named_image(template, version)


def _named_image(template: Resource, version: Values) -> bool:
    return str(template.before["latest_version"].raw) == str(version.raw) and template.before["image_id"].is_set


def _launch_template(template: Resource | None) -> LaunchTemplate | None:
    if template is None:
        return None
    script = user_data.decoded(template)
    return LaunchTemplate(
        template.address, template["image_id"].is_set, script if isinstance(script, Unknown) else script != ""
    )


def _taints(value: Values) -> Maybe[tuple[Taint, ...]]:
    blocks = value.blocks()
    if isinstance(blocks, Unknown):
        return blocks
    taints = []
    for block in blocks:
        key, text, effect = (block[name].text() for name in ("key", "value", "effect"))
        if effect == "PREFER_NO_SCHEDULE":
            key, text = known_or(key, ""), known_or(text, "")  # It keeps no pod away, whatever they are.
        if isinstance(key, Unknown) or isinstance(text, Unknown) or isinstance(effect, Unknown):
            reason = next(each.reason for each in (key, text, effect) if isinstance(each, Unknown))
            return Unknown(f"a taint's {reason}")
        taints.append(Taint(key, text, EFFECTS.get(effect, effect)))
    return tuple(taints)


def fargate_profile(resource: Resource, change: Change) -> FargateProfile:
    name = known_or(resource["fargate_profile_name"].text(), "") or resource.address
    return FargateProfile(
        name, resource.address, spec=FargateProfileSpec(selectors=_selectors(resource["selector"])), change=change
    )


def _selectors(value: Values) -> Maybe[tuple[FargateSelector, ...]]:
    blocks = value.blocks()
    if isinstance(blocks, Unknown):
        return blocks
    selectors = []
    for block in blocks:
        namespace, labels = block["namespace"].text(), block["labels"].labels()
        if isinstance(namespace, Unknown):
            return namespace
        if isinstance(labels, Unknown):
            return labels
        selectors.append(FargateSelector(namespace, labels))
    return tuple(selectors)
