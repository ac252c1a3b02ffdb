"""The cluster role may not describe zones, so the cloud controller leaves every node uninitialized."""

from acceptance import shape
from acceptance.kubectl import Object, taints
from acceptance.programs import Result
from acceptance.rig import Rig
from acceptance.scenarios.scenario import Breakage, Scenario, expect_a_harmless_stop, expect_active_addons
from acceptance.verdicts import expect
from eksready.clients.aws import asking

_TAINT = "node.cloudprovider.kubernetes.io/uninitialized"
_ZONE = "topology.kubernetes.io/zone"


def is_diagnosed(rig: Rig, deploy: Result) -> None:
    expect_a_harmless_stop(rig, deploy, "cluster-role-incomplete", shape.ZONES_ACTION)
    rig.wait_for("every node to join", lambda: len(rig.kubectl.get("nodes")) == shape.NODES)
    stuck = _stuck(rig.kubectl.get("nodes"))
    expect(len(stuck) == shape.NODES, f"nodes were initialized although {shape.ZONES_ACTION} is denied")

    rig.note("every node is uninitialized; asking heal, with leave to replace them")
    errors = rig.findings("heal", "--allow=replace-node", "--grace=1", "--yes")
    rules = [each["rule"] for each in errors]
    expect(rules[:1] == ["cluster-role-incomplete"] and "uninitialized-nodes" in rules, f"heal reported {rules}")
    expect(shape.ZONES_ACTION in errors[0]["message"], "heal did not name the action")
    expect(_stuck(rig.kubectl.get("nodes")) == stuck, "heal replaced a node, or removed its taint")

    _lift_the_denial(rig)
    rig.wait_for("the nodes to be initialized, now that it is allowed", lambda: not _stuck(rig.kubectl.get("nodes")))
    zoned = {each["metadata"]["uid"] for each in rig.kubectl.get("nodes") if _ZONE in each["metadata"]["labels"]}
    expect(zoned == stuck, "the nodes that were stuck did not get their zone labels")


def recovers(rig: Rig) -> str:
    expect_active_addons(rig)
    return f"named {shape.ZONES_ACTION} and replaced nothing; the same nodes started once it was allowed"


def _stuck(nodes: list[Object]) -> set[str]:
    return {node["metadata"]["uid"] for node in nodes if any(each["key"] == _TAINT for each in taints(node))}


def _lift_the_denial(rig: Rig) -> None:
    with asking():
        role = rig.aws.eks.describe_cluster(name=rig.run.name)["cluster"]["roleArn"].rpartition("/")[2]
        rig.aws.iam.delete_role_policy(RoleName=role, PolicyName=shape.DENIAL_POLICY)


SCENARIO = Scenario("uninitialized-nodes", recovers, Breakage(shape.Fault.ZONES_DENIED, is_diagnosed))
