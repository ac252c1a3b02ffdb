from collections.abc import Iterator

from eksready.model.changes import PlannedAction, destroys
from eksready.model.cluster import Cluster
from eksready.model.findings import Finding, Severity
from eksready.model.fixes import AddBlock, Alternatives, Block, Expression, Fix, instruct
from eksready.model.references import without_keys
from eksready.model.transition import Key
from eksready.rules import fixes
from eksready.rules.rule import Concern, Result, Rule

NAME = "cluster-key-lost"


def check(cluster: Cluster) -> Iterator[Result]:
    key = cluster.transition.key
    if key is None or destroys(cluster.change):
        return
    fate = {PlannedAction.DELETE: "deleted", PlannedAction.REPLACE: "replaced"}.get(
        key.action, "disabled" if key.disables else ""
    )
    if fate:
        yield Finding(
            NAME,
            Severity.ERROR,
            cluster.address,
            f"The KMS key that encrypts cluster {cluster.name} will be {fate}, and the cluster cannot work without it.",
            (f"{key.address} has the ARN in its encryption_config", "a cluster cannot be moved to another key"),
            _fix(key),
        )


def _fix(key: Key) -> Fix:
    if key.action is PlannedAction.REPLACE:
        return f"undo what replaces {key.address}"
    if key.action is not PlannedAction.DELETE:
        return f"leave {key.address} enabled"
    if key.successor:
        return instruct("keep the key. If it was only renamed, ", fixes.moved(key.address, key.successor))
    removed = Block(
        "removed", {"from": Expression(without_keys(key.address))}, (Block("lifecycle", {"destroy": False}),)
    )
    forget = instruct("have Terraform forget it without deleting it", AddBlock(removed))
    return Alternatives(("put the key back in the code", forget))


RULE = Rule(
    NAME,
    "The plan deletes, replaces or disables the KMS key of a cluster that stays.",
    "A cluster keeps its first key for life. While that key is disabled or waiting to be deleted, the control plane "
    "cannot decrypt its data, and once the key is gone the cluster cannot be recovered.",
    check,
    concern=Concern.DESTRUCTION,
)
