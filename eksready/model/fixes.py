"""What to do about a finding, as data. ``reports/fixes.py`` writes it out for its reader."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from typing import Any

from eksready.frozen import frozen
from eksready.model.cluster import Dialect
from eksready.model.location import Location

_AWS_IN_A_SPAN = re.compile(r"(?<=`)aws [^`]* --region [^`]*(?=`)")


@frozen
class Expression:
    """Terraform code, such as an address, in a place where a string would be quoted."""

    text: str


@frozen
class Encoded:
    """The text of a value, as ``jsonencode`` or ``yamlencode`` gives it."""

    value: Any = field(hash=False)
    function: str = "jsonencode"


@frozen
class Block:
    """A block of Terraform code. An argument is a JSON value, an ``Expression`` or a tuple of those."""

    type: str
    arguments: Mapping[str, Any] = field(hash=False)
    blocks: tuple["Block", ...] = ()


@frozen
class SetArguments:
    """Give a resource these arguments."""

    address: str
    """Empty if the user has to choose the resource."""
    arguments: Mapping[str, Any] = field(hash=False)


@frozen
class AddBlock:
    """Add a block to a resource, or with no ``address``, to the root module."""

    block: Block
    address: str = ""


@frozen
class MergeValues:
    """Merge these values into an add-on's configuration."""

    address: str
    addon: str
    values: Mapping[str, Any] = field(hash=False)
    dialect: Dialect
    removed: tuple[tuple[str, ...], ...] = ()
    """The paths of keys to take out of it."""


@frozen
class MergeReleaseValues:
    """Merge these values into a Helm release's. In JSON's dialect, that is a command of Helm's."""

    address: str
    values: Mapping[str, Any] = field(hash=False)
    dialect: Dialect
    release: str = ""
    namespace: str = ""
    chart: str = ""
    version: str = ""
    """Empty if it is not known."""
    overruled: tuple[tuple[str, ...], ...] = ()
    """The paths among ``values`` that a ``set`` assigns too, and so would win."""
    context: str = ""
    """The kubeconfig context for Helm's command."""


@frozen
class AddRole:
    """Add a role that pods may assume through Pod Identity."""

    name: str
    policies: tuple[str, ...]
    """AWS managed policies, after ``arn:<partition>:iam::aws:policy/``."""


@frozen
class Associate:
    """Give an add-on a Pod Identity association with the ``AddRole`` of this name."""

    address: str
    service_account: str
    role: str


@frozen
class RenameAccount:
    """Have one of an add-on's own Pod Identity associations name another service account."""

    address: str
    old: str
    new: str


@frozen
class AddAddon:
    """Add an add-on to the cluster at this address, and have these resources wait for it."""

    cluster: str
    name: str
    waiters: tuple[str, ...] = ()


@frozen
class Order:
    """Have each of ``then`` wait for all of ``first``."""

    first: tuple[str, ...]
    then: tuple[str, ...]
    reverses: bool = False
    """They wait the other way now, which has to stop."""


@frozen
class Edit:
    """Put this text into one of the user's files, in place of ``replaces`` lines or else before the line."""

    location: Location
    replaces: int
    text: str
    """Whole lines."""
    within: str = ""
    """What the lines are part of, such as ``addons.coredns of module "eks"``."""


@frozen
class AddNodeGroup:
    """Add a small node group, with its role, to the cluster at this address."""

    cluster: str


@frozen
class AllowActions:
    """Add a statement that allows these IAM actions to a role's policy."""

    actions: tuple[str, ...]


@frozen
class ShellCommand:
    """Run this."""

    words: tuple[str, ...]

    def __str__(self) -> str:
        return shlex.join(self.words)


@frozen
class RunHeal:
    """Run ``eksready heal`` on a cluster."""

    cluster: str
    allow: tuple[str, ...] = ()
    """The repairs to switch on. A rule leaves this empty, and the registry of repairs fills it."""
    options: tuple[str, ...] = ()
    """Those that say where the cluster is, such as ``--region`` and its value."""


Code = (
    SetArguments
    | AddBlock
    | MergeValues
    | MergeReleaseValues
    | AddRole
    | Associate
    | RenameAccount
    | AddAddon
    | Order
    | Edit
    | AddNodeGroup
    | AllowActions
    | ShellCommand
)


@frozen
class Instruction:
    """A line of advice, in pieces, and the code that follows it. ``instruct`` makes one."""

    advice: tuple[str | RunHeal, ...]
    code: tuple[Code, ...] = ()
    purpose: str = ""
    """Takes the advice's place once the code is written for the user's own files, if the advice says how to do it."""


@frozen
class Alternatives:
    """Fixes of which any one will do."""

    options: tuple["Fix", ...]


Fix = str | Instruction | Alternatives
"""A string is plain advice: one line, with any command in a `code span`. An empty one is no fix."""


def instruct(*parts: str | RunHeal | Code | Instruction, purpose: str = "") -> Instruction:
    """Joins words, code and other instructions, in their order."""
    pieces = [x for part in parts for x in ((*part.advice, *part.code) if isinstance(part, Instruction) else (part,))]
    return Instruction(
        tuple(each for each in pieces if isinstance(each, str | RunHeal)),
        tuple(each for each in pieces if not isinstance(each, str | RunHeal)),
        purpose,
    )


def together(fixes: Iterable[Fix]) -> Instruction:
    """All of these, each once. Those that have the same last choice offer it once, in place of them all."""
    plain: list[Fix] = []
    by_last: dict[Fix, list[Fix]] = defaultdict(list)
    for each in dict.fromkeys(filter(None, fixes)):
        if isinstance(each, Alternatives):
            by_last[each.options[-1]].append(_joined(each.options[:-1], ", or "))
        else:
            plain.append(each)
    offered = {each for firsts in by_last.values() for each in firsts}
    choices = (Alternatives((_joined(firsts, "; "), last)) for last, firsts in by_last.items())
    return _joined((*(each for each in plain if _joined([each], "") not in offered), *choices), "; ")


def _joined(fixes: Iterable[Fix], word: str) -> Instruction:
    parts = (_joined(each.options, ", or ") if isinstance(each, Alternatives) else each for each in fixes)
    pieces = [piece for each in parts for piece in (word, each)]
    return instruct(*pieces[1:])


def allowing(fix: Fix, repairs: tuple[str, ...]) -> Fix:
    """The fix, with these repairs switched on wherever it runs ``heal``."""
    if isinstance(fix, Alternatives):
        return Alternatives(tuple(allowing(each, repairs) for each in fix.options))
    if isinstance(fix, Instruction):
        return replace(fix, advice=tuple(x if isinstance(x, str) else replace(x, allow=repairs) for x in fix.advice))
    return fix


def with_profile(fix: Fix, profile: str) -> Fix:
    """The fix, with this AWS profile given to the AWS CLI and to eksready."""
    if isinstance(fix, Alternatives):
        return Alternatives(tuple(with_profile(each, profile) for each in fix.options))
    if not profile:
        return fix
    option = ("--profile", profile)

    def in_spans(text: str) -> str:
        return _AWS_IN_A_SPAN.sub(lambda command: f"{command[0]} {shlex.join(option)}", text)

    if isinstance(fix, str):
        return in_spans(fix)
    advice = (in_spans(x) if isinstance(x, str) else replace(x, options=(*x.options, *option)) for x in fix.advice)
    code = (
        ShellCommand((*x.words, *option)) if isinstance(x, ShellCommand) and x.words[0] in ("aws", "eksready") else x
        for x in fix.code
    )
    return replace(fix, advice=tuple(advice), code=tuple(code))


def has_list(value: object) -> bool:
    """Whether a JSON value is a list or holds one. A merge replaces a list as a whole."""
    return isinstance(value, list) or (isinstance(value, Mapping) and any(map(has_list, value.values())))
