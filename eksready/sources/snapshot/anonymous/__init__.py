"""Replaces a snapshot's account IDs, names and addresses, so that what referred to each other still does."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from msgspec.structs import replace

from eksready.sources.snapshot.anonymous.addresses import Addresses
from eksready.sources.snapshot.anonymous.words import WORD, Pseudonyms
from eksready.sources.snapshot.aws_fields import CALLS
from eksready.sources.snapshot.file import AwsCall, Failure, KubernetesRead, Snapshot
from eksready.sources.snapshot.kubernetes_fields import KINDS
from eksready.sources.snapshot.shapes import MESSAGE, NAME, PUBLIC, TIME, Leaf, rewritten

_Change = Callable[[Leaf, str], str]

# A host's name has its address with dashes, as in ip-10-0-1-5. ECR's bucket of layers is prod-REGION-starport-...
_PIECE = re.compile(
    rf"""(?P<address>
        (?<!\d\.)\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?:/(?:3[0-2]|[12]?\d))?(?!\d)
        | (?<!\w)(?:(?<!:)|(?=[0-9a-f]{{4}}:))
          (?:[0-9a-f]{{0,4}}:){{2,7}}[0-9a-f]{{0,4}}(?:/(?:12[0-8]|1[01]\d|\d?\d))?(?!\w|\.\d)
    )
    | (?P<dashed>\d{{1,3}}(?:-\d{{1,3}}){{3}})(?![^\W_])
    | (?P<layers>prod)(?=-[\w*?-]+-starport)
    | {WORD.pattern}""",
    re.VERBOSE | re.IGNORECASE,
)


def anonymized(snapshot: Snapshot) -> Snapshot:
    """Nothing is kept that would turn the replacements back."""
    public: set[str] = set()
    private: set[str] = set()

    def note(leaf: Leaf, text: str) -> str:
        (public if leaf in (PUBLIC, TIME) else private).add(text)
        return text

    # The list of all add-ons has the names of many companies, and one of them may be the user's.
    _changed(replace(snapshot, aws=[x for x in snapshot.aws if x.call != "eks:describe_addon_versions"]), note)
    words, addresses = Pseudonyms(private, public), Addresses(_vpc_ranges(snapshot))

    def replaced(piece: re.Match[str]) -> str:
        if piece["address"] and (address := addresses.of(piece[0])):
            return address
        if piece["dashed"] and (address := addresses.of(piece[0].replace("-", "."))):
            return address.replace(".", "-")
        return piece["layers"] or WORD.sub(lambda word: words.of(word[0]), piece[0])

    renamed = cache(lambda text: _PIECE.sub(replaced, text))
    return replace(_changed(snapshot, lambda leaf, x: x if leaf in (PUBLIC, TIME) else renamed(x)), anonymized=True)


def _vpc_ranges(snapshot: Snapshot) -> list[str]:
    vpcs = (vpc for each in snapshot.aws if each.call == "ec2:describe_vpcs" for vpc in each.reply.get("Vpcs", ()))
    return [block["CidrBlock"] for vpc in vpcs for block in (vpc, *vpc.get("CidrBlockAssociationSet", ()))]


def _changed(snapshot: Snapshot, change: _Change) -> Snapshot:
    def failure(found: Failure | None) -> Failure | None:
        return found and replace(found, message=change(MESSAGE, found.message))

    def call(each: AwsCall) -> AwsCall:
        parameters = values(each.parameters)
        return AwsCall(each.call, parameters, rewritten(CALLS[each.call], each.reply, change), failure(each.failure))

    def values(request: dict[str, Any]) -> dict[str, Any]:
        return {key: rewritten(NAME, each, change) for key, each in request.items()}

    def read(each: KubernetesRead) -> KubernetesRead:
        return replace(
            each,
            namespace=change(NAME, each.namespace),
            name=change(NAME, each.name),
            labels=values(each.labels),
            fields=values(each.fields),
            items=rewritten(KINDS[each.kind].shape, each.items, change),
            failure=failure(each.failure),
        )

    return replace(
        snapshot,
        cluster=change(NAME, snapshot.cluster),
        arn=change(NAME, snapshot.arn),
        aws=list(map(call, snapshot.aws)),
        kubernetes=list(map(read, snapshot.kubernetes)),
    )
