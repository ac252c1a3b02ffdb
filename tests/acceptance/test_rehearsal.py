"""`make test-aws` from start to finish, in a sandbox that is told nothing of the scenarios."""

from acceptance import tagged
from tests.acceptance import entry
from tests.support.hcl import read_until

# EKS and EC2 make these. A launch template has tags for its volumes, which moto ignores.
UNTAGGED = ("ec2:security-group", "ec2:network-interface", "ec2:volume")


class Clients:
    def __init__(self, box):
        self.client = box.client
        for service in ("autoscaling", "ec2", "eks", "iam"):
            setattr(self, service, box.client(service))


def test_the_scenarios_pass_and_nothing_is_left(sandbox, tmp_path):
    box = sandbox(leaks_interfaces=True)
    # The caller's own settings must not turn off what is being tested.
    process = entry.start(box, tmp_path, EKSREADY_GUARD="off", **entry.CONSENT)

    read_until(process, "the deploy with no fault")
    (folder,) = entry.folders(tmp_path)
    created = {each.split()[1] for each in box.leftovers() if not each.startswith(UNTAGGED)}
    found = {each.id for each in tagged.find(Clients(box), folder.name)}
    result = entry.finish(process)

    assert entry.table(result) == {
        "no-nodes": "passed",
        "uninitialized-nodes": "passed",
        "tainted-nodes": "passed",
        "pdb-blocks-delete": "passed",
        "karpenter-uninitialized": "not run",
        "clean-up": "passed",
    }
    assert (result.returncode, box.leftovers(), entry.folders(tmp_path)) == (0, [], [])
    assert folder.name in found
    assert created <= found, "everything carries the tag"
    assert entry.changes(box).count("CreateCluster") == 1
