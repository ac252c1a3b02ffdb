"""The KMS keys of a plan that encrypt nodes' disks, with their policies and grants."""

from collections import defaultdict
from functools import cached_property

from eksready.model.iam import GAP, DiskKey
from eksready.model.unknown import Unknown, known_or
from eksready.sources.terraform.policies import Policies, Read
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer

_KEY = "aws_kms_key"
_POLICY = "aws_kms_key_policy"
_GRANT = "aws_kms_grant"
_DISKS = "block_device_mappings"
_DEFAULT = {"Statement": {"Effect": "Allow", "Principal": {"AWS": f"arn:{GAP}:root"}, "Action": "kms:*"}}


class DiskKeys:
    def __init__(self, tracer: Tracer, policies: Policies) -> None:
        self._tracer, self._policies = tracer, policies
        self._made: dict[Resource, DiskKey] = {}

    def of(self, template: Resource) -> tuple[DiskKey, ...]:
        """A key from elsewhere is left out."""
        if not self._tracer.resources.all(_KEY):
            return ()
        given = [each["ebs"]["kms_key_id"] for each in known_or(template[_DISKS].blocks(), [])]
        keys = [self._by_id.get(known_or(each.unmarked().text(), "")) for each in given]
        if any(each.is_unknown for each in given):
            keys.append(self._traced(template, _DISKS))
        return tuple(map(self._key, dict.fromkeys(filter(None, keys))))

    def _traced(self, resource: Resource, name: str) -> Resource | None:
        origin = self._tracer.origin(resource, name, _KEY)
        return None if origin.hidden else origin.only

    @cached_property
    def _by_id(self) -> dict[str, Resource]:
        keys = self._tracer.resources.staying(_KEY)
        return {text: each for each in keys for name in ("arn", "id") if (text := each.identifier(name))}

    @cached_property
    def _beside(self) -> dict[Resource | None, list[Resource]]:
        """Each key's separate policies and grants. Under None are those whose key could not be told."""
        found = defaultdict(list)
        for each in self._tracer.resources.staying(_POLICY, _GRANT):
            if not (text := each.identifier("key_id")):
                found[self._traced(each, "key_id")].append(each)
            elif text in self._by_id:
                found[self._by_id[text]].append(each)
        return found

    def _key(self, key: Resource) -> DiskKey:
        if key not in self._made:
            beside = (*self._beside.get(key, ()), *self._beside.get(None, ()))
            policy, doubt = self._policy(key, [each for each in beside if each.type == _POLICY])
            self._made[key] = DiskKey(
                key.address,
                policy,
                tuple(str(self._policies.foreseen(x, "grantee_principal")) for x in beside if x.type == _GRANT),
                enabled=key["is_enabled"].raw is not False,
                doubt=doubt or ("" if key.is_new else "the key may have a grant from outside this plan"),
            )
        return self._made[key]

    def _policy(self, key: Resource, separate: list[Resource]) -> Read:
        if separate[1:] or (separate and separate[0] not in self._beside.get(key, ())):
            return Read(Unknown(f"which {_POLICY} is for {key.address} was not traced"))
        if not separate and key.is_new and self._tracer.declares(key, "policy") is False:
            return Read(_DEFAULT)
        return self._policies.of(separate[0] if separate else key, "policy")
