"""A marked value is planted wherever a secret can be, and is nowhere in the file."""

import base64
import contextlib
import gzip
import json
import re
from urllib.parse import unquote

from tests.doctor import clinic
from tests.sandbox.driver import eventually
from tests.snapshots.taking import examined, take, text_of
from tests.support import helm

MARK = "canary"


def marked(place):
    return f"{MARK}{place}x7q"


def readings(data, depth=3):
    """The bytes, and whatever comes of undoing base64, hex, gzip and escapes in any part of them."""
    yield data
    found = {unquote(data.decode("latin-1")).encode("latin-1", "ignore"), data.replace(b"\\u00", b"%")} - {data}
    for run in set(re.findall(rb"[\w+/-]{8,}", data)) if depth else ():
        for start in range(4):
            with contextlib.suppress(ValueError):
                found.add(base64.b64decode(run[start:] + b"===", b"-_" if re.search(b"[-_]", run) else None))
            with contextlib.suppress(ValueError):
                found.add(bytes.fromhex(run[start:].decode()))
    with contextlib.suppress(OSError, EOFError):
        found.add(gzip.decompress(data))
    for each in found if depth else ():
        yield from readings(each, depth - 1)


def leaks(data):
    return {x.decode("latin-1") for each in readings(data) for x in re.findall(rb"(?i).{0,60}canary.{0,20}", each)}


def test_the_search_finds_a_mark_in_each_encoding():
    plain = b'{"a": "' + marked("here").encode() + b'"}'
    for data in (base64.b64encode(b"x" + plain), plain.hex().encode(), base64.b64encode(gzip.compress(plain))):
        assert leaks(b'{"key": "' + data + b'"}')


def container(place):
    return {
        "name": "main",
        "image": "registry.invalid/main",
        "command": ["sh", "-c", f"run --key {marked(place + 'command')}"],
        "args": [f"--token={marked(place + 'flag')}", marked(place + "word"), f"--{marked(place + 'name')}"],
        "env": [{"name": "AWS_SECRET_ACCESS_KEY", "value": marked(place + "env")}, {"name": "A", "value": MARK}],
        "livenessProbe": {"httpGet": {"port": 80, "path": f"/?key={marked(place + 'probe')}"}},
    }


def plant_in_kubernetes(cluster):
    note = {"annotations": {"note": marked("annotation")}}
    secret = {"metadata": {"name": "keys", **note}, "stringData": {"password": marked("secret")}}
    cluster.apply({"apiVersion": "v1", "kind": "Secret", **secret})
    cluster.deploy(
        "web",
        containers=[container("app")],
        initContainers=[container("init") | {"name": "first", "livenessProbe": None}],
    )
    cluster.deploy("waiting", containers=[container("pending")], nodeSelector={"no": "such"})
    for kind in ("nodes", "pods", "deployments,daemonsets,configmaps,serviceaccounts,services"):
        cluster.kubectl("annotate", kind, "--all", "--all-namespaces", f"note={marked('annotation')}")
    cluster.kubectl("set", "env", "--namespace=kube-system", "daemonset/aws-node", f"TOKEN={marked('edited')}")
    rows = json.dumps([{"rolearn": "arn:aws:iam::123456789012:role/x", "username": marked("user")}])
    cluster.kubectl("create", "configmap", "aws-auth", "--namespace=kube-system", f"--from-literal=mapRoles={rows}")

    pod = eventually(lambda: cluster.ready_pods("app=web"))[0]
    ended = {"terminated": {"exitCode": 1, "message": f"bad key {marked('log')}"}}
    patch = json.dumps([{"op": "add", "path": "/status/containerStatuses/0/lastState", "value": ended}])
    cluster.kubectl("patch", "pod", pod["metadata"]["name"], "--subresource=status", "--type=json", f"--patch={patch}")


def plant_in_addons(cluster):
    corefile = (
        f".:53 {{\n # {marked('comment')}\n ready\n health\n etcd {{\n credentials root {marked('corefile')}\n }}\n}}\n"
    )
    values = {"corefile": corefile, "podAnnotations": {"a": marked("config")}, "podLabels": {"b": marked("label")}}
    cluster.add_addon("coredns", values, resolveConflicts="OVERWRITE")
    variables = [{"name": "TOKEN", "value": marked("configenv")}]
    cluster.add_addon("aws-ebs-csi-driver", {"controller": {"env": variables}}, "DEGRADED")
    # Kubernetes refuses this label, and EKS quotes the refusal.
    cluster.add_addon("metrics-server", {"podLabels": {"plain": f'{marked("quoted")} "\\'}}, "CREATE_FAILED")
    assert MARK in cluster.addon("metrics-server")["health"]["issues"][0]["message"]


def plant_in_aws(cluster):
    script = f"#!/bin/sh\nexport https_proxy=http://me:{marked('userdata')}@proxy.invalid\n"
    mime = f'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="B"\n\n--B\n\n{script}\n--B--\n'
    data = {"UserData": base64.b64encode(mime.encode()).decode()}
    cluster.box.client("ec2").create_launch_template(LaunchTemplateName="own", LaunchTemplateData=data)
    cluster.add_group("own", launchTemplate={"name": "own", "version": "1"}, tags={"note": marked("tag")})
    condition = {"StringEquals": {"sts:ExternalId": marked("externalid")}}
    statement = {"Sid": marked("sid"), "Effect": "Allow", "Action": "s3:*", "Resource": "*", "Condition": condition}
    document = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
    cluster.box.client("iam").put_role_policy(RoleName="node", PolicyName="own", PolicyDocument=document)


def plant_in_a_release(cluster):
    values = {
        "secret": marked("values"),
        "podAnnotations": {"a": marked("chart")},
        "nodeSelector": {"no": "such"},
        "service": {"enabled": True, "type": "LoadBalancer", "annotations": {"b": marked("service")}},
    }
    described = f"--description={marked('description')}"
    helm.run(cluster.box, cluster.name, "install", "shop", helm.APP, described, values=values)


def test_no_marked_value_is_in_the_file(cluster, tmp_path):
    for plant in (plant_in_addons, plant_in_aws, plant_in_a_release, plant_in_kubernetes):
        plant(cluster)
    plain, anonymous = tmp_path / "plain.json.gz", tmp_path / "anonymous.json.gz"
    take(cluster, plain)
    take(cluster, anonymous, "--anonymize")

    assert leaks(text_of(plain).encode()) | leaks(text_of(anonymous).encode()) == set()
    subjects = {each["subject"] for each in examined(plain)["findings"]}
    assert {"metrics-server", "aws-ebs-csi-driver", "release default/shop"} <= subjects, "the places were read"
    assert all(each in text_of(plain) for each in ("UserData", "Corefile", "sts:ExternalId", '"waiting"'))

    node, vpc = cluster.nodes()[0], cluster.describe()["resourcesVpcConfig"]
    private = ["123456789012", cluster.name, "shop", vpc["vpcId"], *vpc["subnetIds"], node["metadata"]["name"]]
    private += [node["spec"]["providerID"].rpartition("/")[2], node["status"]["addresses"][0]["address"]]
    for name in private:
        is_there = re.compile(rf"\b{re.escape(name)}\b").search
        assert (name, bool(is_there(text_of(plain))), bool(is_there(text_of(anonymous)))) == (name, True, False)
    assert clinic.errors(examined(anonymous))
