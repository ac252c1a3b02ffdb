"""The cluster role may not describe zones, so the cloud controller leaves every node uninitialized."""

from acceptance import shape
from acceptance.bench import Bench
from acceptance.kubectl import Object, taints
from acceptance.programs import Result
from acceptance.scenarios.scenario import Breakage, Scenario, expect_a_harmless_stop, expect_active_addons
from acceptance.verdicts import expect
from eksready.clients.aws import asking

_TAINT = "node.cloudprovider.kubernetes.io/uninitialized"
_ZONE = "topology.kubernetes.io/zone"


def is_diagnosed(bench: Bench, deploy: Result) -> None:
    expect_a_harmless_stop(bench, deploy, "cluster-role-incomplete", shape.ZONES_ACTION)
    bench.wait_for("every node to join", lambda: len(bench.kubectl.get("nodes")) == shape.NODES)
    stuck = _stuck(bench.kubectl.get("nodes"))
    expect(len(stuck) == shape.NODES, f"nodes were initialized although {shape.ZONES_ACTION} is denied")

    bench.note("every node is uninitialized; asking heal, with leave to replace them")
    errors = bench.findings("heal", "--allow=replace-node", "--grace=1", "--yes")
    rules = [each["rule"] for each in errors]
    expect(rules[:1] == ["cluster-role-incomplete"] and "uninitialized-nodes" in rules, f"heal reported {rules}")
    expect(shape.ZONES_ACTION in errors[0]["message"], "heal did not name the action")
    expect(_stuck(bench.kubectl.get("nodes")) == stuck, "heal replaced a node, or removed its taint")

    _lift_the_denial(bench)
    bench.wait_for(
        "the nodes to be initialized, now that it is allowed", lambda: not _stuck(bench.kubectl.get("nodes"))
    )
    zoned = {each["metadata"]["uid"] for each in bench.kubectl.get("nodes") if _ZONE in each["metadata"]["labels"]}
    expect(zoned == stuck, "the nodes that were stuck did not get their zone labels")


def recovers(bench: Bench) -> str:
    expect_active_addons(bench)
    return f"named {shape.ZONES_ACTION} and replaced nothing; the same nodes started once it was allowed"


def _stuck(nodes: list[Object]) -> set[str]:
    return {node["metadata"]["uid"] for node in nodes if any(each["key"] == _TAINT for each in taints(node))}


def _lift_the_denial(bench: Bench) -> None:
    with asking():
        role = bench.aws.eks.describe_cluster(name=bench.run.name)["cluster"]["roleArn"].rpartition("/")[2]
        bench.aws.iam.delete_role_policy(RoleName=role, PolicyName=shape.DENIAL_POLICY)


SCENARIO = Scenario("uninitialized-nodes", recovers, Breakage(shape.Fault.ZONES_DENIED, is_diagnosed))
