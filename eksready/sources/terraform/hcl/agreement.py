"""Holds the values that code gives to those in the plan, which is the only way to tell that a local has changed."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from eksready.model import configuration
from eksready.model.changes import PlannedAction
from eksready.model.references import Key, ModuleInstance, module_path
from eksready.sources.terraform.hcl.evaluation import Evaluator
from eksready.sources.terraform.hcl.expressions import Context
from eksready.sources.terraform.hcl.matching import same
from eksready.sources.terraform.hcl.pending import Encoded, Pending, is_set, made_from
from eksready.sources.terraform.resources import PlannedResources, Resource

_VALUES = "configuration_values"
_ARGUMENTS = {
    "aws_eks_addon": ("addon_name", _VALUES, "service_account_role_arn"),
    "aws_eks_node_group": ("labels",),
    "aws_eks_pod_identity_association": ("namespace", "service_account"),
    "aws_iam_role_policy_attachment": ("policy_arn",),
}
_BLOCKS = {
    "aws_eks_addon": ("pod_identity_association", "service_account"),
    "aws_eks_node_group": ("taint", "key"),
    "aws_eks_fargate_profile": ("selector", "namespace"),
}
"""The nested block of each type, and the argument that tells one from another."""


def disagreements(evaluator: Evaluator, resources: PlannedResources, is_whole: bool) -> Iterator[str]:
    """Each names a resource, and no value. ``is_whole`` is whether the plan has every instance."""
    instances: dict[tuple[ModuleInstance, str], dict[Key, Resource]] = defaultdict(dict)
    for each in resources.staying(*{**_ARGUMENTS, **_BLOCKS}):
        instances[each.scope, each.block][each.key] = each
    for (scope, address), planned in instances.items():
        code = evaluator.modules.code(module_path(scope))
        if code is None or address not in code.resources:
            continue
        keys = evaluator.keys(Context(scope, code.resources[address]))
        if keys is not None and (planned.keys() - keys or (is_whole and len(keys) != len(planned))):
            yield f"it gives the block of {next(iter(planned.values())).address} other instances than the plan has"
        # With ignore_changes, one that exists may keep values that the code no longer has.
        for each in (x for x in planned.values() if x.action is PlannedAction.CREATE or not _ignores(x, evaluator)):
            names = [name for name in _ARGUMENTS.get(each.type, ()) if not _agrees(evaluator, each, name)]
            if each.type in _BLOCKS and not _blocks_agree(evaluator, each, *_BLOCKS[each.type]):
                names.append(_BLOCKS[each.type][0])
            yield from (f"it gives {each.address} another {name} than the plan has" for name in names)


def _ignores(resource: Resource, evaluator: Evaluator) -> bool:
    context = evaluator.context_of(resource)
    body = context.block if context else None
    return body is None or "lifecycle" in body.attributes or bool(body.nested("lifecycle"))


def _agrees(evaluator: Evaluator, resource: Resource, name: str) -> bool:
    before = evaluator.leaps
    ours, theirs = evaluator.argument(resource, name), resource[name]
    if theirs.is_unknown:
        # The provider computes configuration_values where they are left out.
        if not is_set(ours) or ours == "":
            return name == _VALUES or isinstance(ours, Pending)
        return evaluator.leaps != before or made_from([ours]).late
    if not theirs.raw:
        return not is_set(ours) or (not isinstance(ours, Encoded) and (isinstance(ours, Pending) or not ours))
    if ours is None or ours == "":
        return name == _VALUES and not resource.is_new
    if name == _VALUES:
        planned = _parsed(theirs.raw)
        return isinstance(planned, Pending) or same(ours.value if isinstance(ours, Encoded) else _parsed(ours), planned)
    return same(ours, theirs.raw)


def _parsed(text: Any) -> Any:
    try:
        return configuration.parse(text) if isinstance(text, str) else text
    except ValueError:
        return Pending()


def _blocks_agree(evaluator: Evaluator, resource: Resource, name: str, argument: str) -> bool:
    written, planned = evaluator.argument(resource, name) or [], resource[name].blocks()
    blocks = written if isinstance(written, list) else [written]
    ours = [each.get(argument) if isinstance(each, dict) else each for each in blocks]
    if not isinstance(planned, list) or not all(isinstance(each, str) for each in ours):
        return True
    theirs = {each[argument].raw for each in planned}
    return None in theirs or set(ours) == theirs
