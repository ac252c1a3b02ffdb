"""The IAM roles in a plan, each with the policies that the plan attaches to it."""

import json
import re
from collections import defaultdict
from functools import cached_property
from typing import Any

from eksready.analysis import iam
from eksready.model.changes import Action
from eksready.model.iam import Policy, Role
from eksready.model.unknown import Maybe, Unknown, known_or
from eksready.plan.resources import Resource, Scope
from eksready.plan.tracing import Tracer
from eksready.plan.values import Values

_ROLE = "aws_iam_role"
_INLINE = "aws_iam_role_policy"
_ATTACHMENTS = {_INLINE: "role", "aws_iam_role_policy_attachment": "role", "aws_iam_policy_attachment": "roles"}
_EXCLUSIVE = "aws_iam_role_policy_attachments_exclusive"
_AWS_MANAGED = re.compile(r"arn:[\w-]+:iam::aws:policy/(?:.*/)?([^/]+)")


class Roles:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer, self._resources = tracer, tracer.resources
        self._made: dict[Resource, Role] = {}

    def of(self, resource: Resource, name: str, arn: Values, *, trusting: str = "") -> Maybe[Role]:
        """The role that an argument names. Behind a local, the module's only role that trusts the given service."""
        text = known_or(arn.unmarked().text(), "")
        if text:
            role = self._by_name.get(text.rpartition("/")[2])
            if role and role.identifier("arn") not in ("", text):
                role = None  # The same name in another account.
        else:
            origin = self._tracer.origin(resource, name, _ROLE)
            role = origin.only
            if not origin.resources and trusting:
                near = [x for x in self._by_scope[resource.scope] if iam.trusts(_bare(x), "Service", trusting) is True]
                role = near[0] if len(near) == 1 else None
        if role is None:
            return Unknown(f"the role in {name} is not in this plan" if text else f"the role in {name} was not traced")
        if role not in self._made:
            self._made[role] = self._read(role)
        return self._made[role]

    @cached_property
    def _by_name(self) -> dict[str, Resource]:
        return {name: each for each in self._resources.staying(_ROLE) if (name := each.identifier("name"))}

    @cached_property
    def _by_scope(self) -> dict[Scope, list[Resource]]:
        found = defaultdict(list)
        for each in self._resources.staying(_ROLE):
            found[each.scope].append(each)
        return found

    @cached_property
    def _policies(self) -> dict[str, Resource]:
        return {arn: each for each in self._resources.staying("aws_iam_policy") if (arn := each.identifier("arn"))}

    @cached_property
    def _attached(self) -> dict[Resource | None, list[Resource]]:
        """Under None are those whose role could not be told."""
        found: dict[Resource | None, list[Resource]] = defaultdict(list)
        for kind, name in {**_ATTACHMENTS, _EXCLUSIVE: "role_name"}.items():
            for each in self._resources.all(kind):
                value = each[name].unmarked()
                names = value.strings() if name == "roles" else value.text()
                roles: list[Resource | None]
                if isinstance(names, Unknown):
                    roles = [*self._tracer.origin(each, name, _ROLE).resources] or [None]
                else:
                    roles = [
                        self._by_name[x] for x in ([names] if isinstance(names, str) else names) if x in self._by_name
                    ]
                for role in roles:
                    found[role].append(each)
        return found

    def _read(self, role: Resource) -> Role:
        # A role that exists also lists what other resources attach, as it was before this plan.
        arns = set(known_or(role["managed_policy_arns"].strings(), ()))
        inline = {
            str(x["name"].raw): x["policy"] for x in known_or(role["inline_policy"].blocks(), []) if x["policy"].is_set
        }
        attached = self._attached.get(role, [])
        for each in attached:
            if each.action in (Action.DELETE, Action.REPLACE):
                arns.discard(str(each.before["policy_arn"].raw))
                inline.pop(str(each.before["name"].raw), None)
        texts: list[Values] = []
        unread = role["managed_policy_arns"].is_sensitive or any(
            role[name].is_unknown and self._tracer.declares(role, name) is not False
            for name in ("managed_policy_arns", "inline_policy")
        )
        for each in (x for x in attached if x.action is not Action.DELETE):
            if each.type == _INLINE:
                inline[each.identifier("name") or each.address] = each["policy"]
            elif each.type == _EXCLUSIVE:
                listed = each["policy_arns"].strings()
                arns.update(known_or(listed, ()))
                unread |= isinstance(listed, Unknown)
            elif arn := known_or(each["policy_arn"].text(), ""):
                arns.add(arn)
            else:
                origin = self._tracer.origin(each, "policy_arn", "aws_iam_policy")
                texts += [policy["policy"] for policy in origin.resources]
                unread |= origin.hidden or not origin.resources
        managed = {arn: match[1] for arn in arns if (match := _AWS_MANAGED.fullmatch(arn))}
        texts += [*inline.values(), *(self._policies[arn]["policy"] for arn in arns if arn in self._policies)]
        documents = [_document(text) for text in texts]
        unread |= any(arn not in managed and arn not in self._policies for arn in arns)
        unread |= any(isinstance(each, Unknown) for each in documents) or (role.is_new and None in self._attached)
        return Role(
            role.address,
            tuple(each for each in documents if not isinstance(each, Unknown)),
            tuple(sorted(managed.values())),
            f"a policy of {role.address} is known only after apply, or is not in this plan" if unread else "",
            trust=_document(role["assume_role_policy"]),
        )


def _bare(role: Resource) -> Role:
    return Role(role.address, trust=_document(role["assume_role_policy"]))


def _document(value: Values) -> Maybe[Policy]:
    """Policies are evaluated and never shown, so a sensitive one can be read."""
    text = value.unmarked().text()
    if isinstance(text, Unknown):
        return text
    try:
        document: Any = json.loads(text)
    except (ValueError, RecursionError):
        document = None
    return document if isinstance(document, dict) else Unknown("a policy is not a JSON object")
