"""The IAM roles in a plan, each with the policies that the plan attaches to it."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cached_property

from eksready.model.changes import PlannedAction
from eksready.model.iam import GAP, Policy, Role, statements, strings
from eksready.model.references import ModuleInstance
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.model.values import Values, mapping
from eksready.sources.terraform import stand_ins
from eksready.sources.terraform.origins import Origin
from eksready.sources.terraform.policies import Policies, document
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer

_ROLE = "aws_iam_role"
_POLICY = "aws_iam_policy"
_INLINE = "aws_iam_role_policy"
_ATTACHMENTS = {_INLINE: "role", "aws_iam_role_policy_attachment": "role", "aws_iam_policy_attachment": "roles"}
_TRUST = "assume_role_policy"
_WHAT_IT_DOES = ("Effect", "Action", "NotAction")
_EXCLUSIVE = "aws_iam_role_policy_attachments_exclusive"
_AWS_MANAGED = re.compile(r"arn:[\w-]+:iam::aws:policy/(?:.*/)?([^/]+)")
# Where a plan does not show which of several roles gets which policy, each is taken to get them all. Past this many,
# which is more than IAM lets a role have, they count as unread.
_MOST_SHARED = 50


class Roles:
    """Finds the role that an argument names, and reads it once."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer, self._resources = tracer, tracer.resources
        self.policies = Policies(tracer)
        self._made: dict[Resource, Role] = {}
        self._trusting: dict[tuple[ModuleInstance, str], Resource | None] = {}
        self._distinct: dict[Origin, list[Resource]] = {}

    def of(
        self,
        resource: Resource,
        name: str,
        value: Values,
        *,
        by: str = "arn",
        trusting: str = "",
        where: tuple[str, str] | None = None,
    ) -> Maybe[Role]:
        """The role that an argument names, ``by`` its ``arn`` or its ``name``.

        Where the way to it is not shown, as through a local in a plan, it is taken to be the module's only role that
        trusts the service ``trusting``.
        """
        text = known_or(value.unmarked().text(), "")
        if text:
            role = self.named(text, by)
        else:
            origin = self._tracer.origin(resource, name, _ROLE, where=where)
            role = origin.only
            if trusting and origin.code_not_shown and not origin.resources:
                role = self._only_trusting(resource.scope, trusting)
        if role is None:
            return Unknown(f"the role in {name} is not in this plan" if text else f"the role in {name} was not traced")
        if role not in self._made:
            self._made[role] = self._read(role)
        return self._made[role]

    def resource_of(self, resource: Resource, name: str, value: Values) -> Resource | None:
        """The role whose ARN an argument is, if that is sure."""
        if text := known_or(value.unmarked().text(), ""):
            return self.named(text)
        origin = self._tracer.origin(resource, name, _ROLE)
        return None if origin.hidden else origin.only

    def named(self, text: str, by: str = "arn") -> Resource | None:
        role = self._by_name.get(text.rpartition("/")[2])
        return role if role and role.identifier(by) in ("", text) else None  # Another account may have that name too.

    def with_its_trust(self, role: Resource) -> Role:
        """For a reader who has no use for its rights, which take longer to gather."""
        if role in self._made:
            return self._made[role]
        trust, doubt = self.policies.of(role, _TRUST)
        return Role(
            role.address,
            is_new=role.is_new,
            trust=trust,
            trust_doubt=doubt,
            trust_is_secret=role[_TRUST].is_sensitive,
            arn=stand_ins.role_arn(role),
        )

    def arn_of(self, name: Values) -> Maybe[str]:
        """That of the plan's role with this name."""
        role = self._by_name.get(known_or(name.text(), ""))
        return (role and role.identifier("arn")) or Unknown("its role is new, or is not in this plan")

    def _only_trusting(self, scope: ModuleInstance, service: str) -> Resource | None:
        if (scope, service) not in self._trusting:
            near = [x for x in self._by_scope[scope] if not _services(x).isdisjoint((service, "*"))]
            self._trusting[scope, service] = near[0] if len(near) == 1 else None
        return self._trusting[scope, service]

    @cached_property
    def _by_name(self) -> dict[str, Resource]:
        return {name: each for each in self._resources.staying(_ROLE) if (name := each.identifier("name"))}

    @cached_property
    def _by_scope(self) -> dict[ModuleInstance, list[Resource]]:
        found = defaultdict(list)
        for each in self._resources.staying(_ROLE):
            found[each.scope].append(each)
        return found

    @cached_property
    def _policies(self) -> dict[str, Resource]:
        return {arn: each for each in self._resources.staying(_POLICY) if (arn := each.identifier("arn"))}

    @cached_property
    def _attached(self) -> dict[Resource | Origin | None, list[Resource]]:
        """Under an origin are those that lead to several roles, and under None those whose role could not be told."""
        found: dict[Resource | Origin | None, list[Resource]] = defaultdict(list)
        for kind, name in {**_ATTACHMENTS, _EXCLUSIVE: "role_name"}.items():
            for each in self._resources.all(kind):
                value = each[name].unmarked()
                names = value.strings() if name == "roles" else value.text()
                roles: list[Resource | Origin | None]
                if isinstance(names, Unknown):
                    origin = self._tracer.origin(each, name, _ROLE)
                    roles = [(origin.only or origin) if origin.resources else None]
                else:
                    roles = [
                        self._by_name[x] for x in ([names] if isinstance(names, str) else names) if x in self._by_name
                    ]
                for role in roles:
                    found[role].append(each)
        return found

    @cached_property
    def _origins(self) -> dict[Resource, list[Origin]]:
        """For each role, the keys of ``_attached`` that it shares with other roles."""
        found = defaultdict(list)
        for origin in (each for each in self._attached if isinstance(each, Origin)):
            for role in origin.resources:
                found[role].append(origin)
        return found

    def _shared(self, origin: Origin) -> list[Resource]:
        """One attachment for each policy that is attached to any of these roles."""
        if origin not in self._distinct:
            self._distinct[origin] = list({self._effect(each): each for each in self._attached[origin]}.values())
        return self._distinct[origin]

    def _effect(self, attachment: Resource) -> tuple[object, ...]:
        """Equal for attachments that do the same to a role."""
        written = (attachment[name].raw for name in ("name", "policy", "policy_arn", "policy_arns"))
        former = (attachment.before[name].raw for name in ("name", "policy_arn"))
        is_new = attachment["policy_arn"].is_unknown
        policies = self._tracer.origin(attachment, "policy_arn", _POLICY) if is_new else None
        return attachment.type, attachment.action, repr((*written, *former)), policies

    def _read(self, role: Resource) -> Role:
        # A role that exists also lists what other resources attach, as it was before this plan.
        own_arns = role["managed_policy_arns"].strings()
        arns = set(known_or(own_arns, ()))
        blocks = known_or(role["inline_policy"].blocks(), [])
        inline = {str(x["name"].raw): document(x["policy"]) for x in blocks if x["policy"].is_set}
        shared = [self._shared(origin) for origin in self._origins.get(role, ())]
        attached = [*self._attached.get(role, ()), *(x for each in shared if len(each) <= _MOST_SHARED for x in each)]
        for each in attached:
            if each.action in (PlannedAction.DELETE, PlannedAction.REPLACE):
                arns.discard(str(each.before["policy_arn"].raw))
                inline.pop(str(each.before["name"].raw), None)
        documents: list[Maybe[Policy]] = []
        # A list that is unknown as a whole may only be left out. One with an unknown or sensitive item is not.
        unread = isinstance(own_arns, Unknown) and not role["managed_policy_arns"].is_unknown
        unread |= role["managed_policy_arns"].is_sensitive or any(
            role[name].is_unknown and self._tracer.declares(role, name) is not False
            for name in ("managed_policy_arns", "inline_policy")
        )
        unread |= any(len(each) > _MOST_SHARED for each in shared)
        for each in (x for x in attached if x.action is not PlannedAction.DELETE):
            if each.type == _INLINE:
                inline[each.identifier("name") or each.address] = self._rights(each)
            elif each.type == _EXCLUSIVE:
                listed = each["policy_arns"].strings()
                arns.update(known_or(listed, ()))
                unread |= isinstance(listed, Unknown)
            elif arn := known_or(each["policy_arn"].text(), ""):
                arns.add(arn)
            else:
                origin = self._tracer.origin(each, "policy_arn", _POLICY)
                policies = origin.resources if len(origin.resources) <= _MOST_SHARED else ()
                documents += map(self._rights, policies)
                unread |= origin.hidden or not policies
        managed = {arn: match[1] for arn in arns if (match := _AWS_MANAGED.fullmatch(arn))}
        documents += [*inline.values(), *(self._rights(self._policies[arn]) for arn in arns if arn in self._policies)]
        unread |= any(arn not in managed and arn not in self._policies for arn in arns)
        unread |= any(isinstance(each, Unknown) for each in documents) or (role.is_new and None in self._attached)
        return replace(
            self.with_its_trust(role),
            documents=tuple(each for each in documents if not isinstance(each, Unknown)),
            managed=tuple(sorted(managed.values())),
            unread=f"a policy of {role.address} is known only after apply, or is not in this plan" if unread else "",
        )

    def _rights(self, resource: Resource) -> Maybe[Policy]:
        """A policy with gaps will do, as long as they are among its resources and conditions."""
        policy, doubt = self.policies.of(resource, "policy")
        if isinstance(policy, Unknown) or not resource["policy"].is_unknown:
            return policy
        words = (x for each in statements(policy) for key in _WHAT_IT_DOES for x in strings(each.get(key)))
        return document(resource["policy"]) if doubt or any(GAP in each for each in words) else policy


def _services(role: Resource) -> frozenset[str]:
    """Those that its trust policy is known to name."""
    named = (x.get("Principal") for x in statements(known_or(document(role[_TRUST]), {})) if x.get("Effect") == "Allow")
    return frozenset(x for each in named for x in strings(mapping(each).get("Service", each)))
