"""Runs doctor and heal as a user would, and sets up causes that several modules need."""

import json
import subprocess

from tests.sandbox.driver import SUBNETS, eventually
from tests.support.terraform import Result

UNINITIALIZED = "node.cloudprovider.kubernetes.io/uninitialized"
ZONES = "ec2:DescribeAvailabilityZones"
EFS_TAINT = "efs.csi.aws.com/agent-not-ready"
PRIVATE = {"subnetIds": SUBNETS, "endpointPrivateAccess": True}


def start(box, *arguments, env=None):
    variables = box.env | {"XDG_STATE_HOME": str(box.folder / "state")} | (env or {})
    return subprocess.Popen(["eksready", *arguments], env=variables, stdin=-3, stdout=-1, stderr=-1, text=True)


def finish(process):
    stdout, stderr = process.communicate(timeout=300)
    print(process.args, stdout, stderr)
    assert "Traceback" not in stderr
    return Result(process.returncode, stdout, stderr)


def run(box, *arguments, env=None):
    return finish(start(box, *arguments, env=env))


def doctor(cluster, *options, env=None):
    result = run(cluster.box, "doctor", cluster.name, "--format=json", *options, env=env)
    report = json.loads(result.stdout)
    unread = any(each["rule"] == "kubernetes" for each in report["not_checked"])
    assert result.returncode == (1 if errors(report) else 3 if unread else 0)
    return report


def heal(cluster, home, *options, env=None):
    env = {"XDG_STATE_HOME": str(home), **(env or {})}
    return run(cluster.box, "heal", cluster.name, "--format=json", *options, env=env)


def text(finding):
    return "\n".join((finding["message"], *finding["evidence"], finding["fix"]))


def first_cause(cluster, rule, *words, severity="error", grace=300):
    """Waits until doctor leads with this rule, and returns the whole report."""

    def named():
        report = doctor(cluster, f"--grace={grace}")
        first = next(iter(report["findings"]), None)
        matches = first and (first["rule"], first["severity"]) == (rule, severity)
        return matches and all(word in text(first) for word in words) and report

    return eventually(named)


def becomes_quiet(cluster):
    """CoreDNS stays on the first node, which is rightly a warning once there are others."""
    eventually(lambda: {each["rule"] for each in doctor(cluster, "--grace=1")["findings"]} <= {"dns-on-one-node"})


def errors(report):
    return [each["rule"] for each in report["findings"] if each["severity"] == "error"]


def tainted(cluster, key=UNINITIALIZED):
    nodes = cluster.nodes()
    return {x["metadata"]["name"] for x in nodes if any(taint["key"] == key for taint in x["spec"].get("taints", []))}


def policy(effect, *actions):
    return json.dumps({"Version": "2012-10-17", "Statement": [{"Effect": effect, "Action": actions, "Resource": "*"}]})


def keys_of(box, role):
    """The environment of someone who has assumed it."""
    keys = box.client("sts").assume_role(RoleArn=role, RoleSessionName="test")["Credentials"]
    names = {"ACCESS_KEY_ID": "AccessKeyId", "SECRET_ACCESS_KEY": "SecretAccessKey", "SESSION_TOKEN": "SessionToken"}
    return {f"AWS_{name}": keys[key] for name, key in names.items()}


def terminate(box, provider_id):
    """The node's group launches another."""
    box.client("autoscaling").terminate_instance_in_auto_scaling_group(
        InstanceId=provider_id.rpartition("/")[2], ShouldDecrementDesiredCapacity=False
    )


def relaunch(cluster):
    """Has the cluster's only node replaced by one that is not initialized, and returns that one's name."""
    (old,) = cluster.nodes()
    terminate(cluster.box, old["spec"]["providerID"])
    return eventually(lambda: len(cluster.nodes()) == 1 and tainted(cluster)).pop()


def add_pool(cluster, size, stuck):
    """Karpenter launches ``size`` nodes, one for each pod, and ``stuck`` of them are never initialized."""
    cluster.box.configure(karpenter=True, cloud_controller_misses=stuck)
    cluster.add_pool("big")
    container = {"name": "main", "image": "registry.invalid/main", "resources": {"requests": {"cpu": "1"}}}
    cluster.deploy("karpenter", tolerations=[{"key": "dedicated", "operator": "Exists"}])
    cluster.deploy("big", size, containers=[container], nodeSelector={"pool": "big"})
    eventually(lambda: len(cluster.nodes("pool=big")) == size)
    eventually(lambda: all("nodeName" in each.get("status", {}) for each in cluster.node_claims()))


def remove_pool(cluster):
    cluster.kubectl("delete", "--ignore-not-found", "deployment", "big")
    cluster.kubectl("delete", "--ignore-not-found", "nodepool", "big")
    eventually(lambda: not cluster.node_claims() and not cluster.nodes("pool=big"))
    cluster.kubectl("delete", "--ignore-not-found", "deployment", "karpenter")
