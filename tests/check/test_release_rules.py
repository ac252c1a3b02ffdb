"""Each way in which a Helm release fails, beside the nearest plan that must pass."""

import json

import pytest

from eksready.catalogue import traits_of
from eksready.commands.check import review
from eksready.model.configuration import merge
from eksready.reports.fixes import render
from eksready.sources.terraform.clusters import describe
from tests.check.builders import (
    CLUSTER,
    DELETE,
    GROUP,
    KEEP,
    REPLACE,
    TAINTED,
    TAINTS,
    UNKNOWN,
    UPDATE,
    addon,
    cluster,
    group,
    plan,
    resource,
    role,
    run,
)

RELEASE, LBC, CA = "helm_release.this", "aws-load-balancer-controller", "cluster-autoscaler"
ANY = [{"operator": "Exists"}]
IRSA = {"annotations": {"eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/elsewhere"}}
USUAL = {
    "karpenter": {"settings": {"clusterName": "main"}, "serviceAccount": IRSA},
    LBC: {"clusterName": "main", "vpcId": "vpc-1", "serviceAccount": IRSA},
    "cert-manager": {"crds": {"enabled": True}},
    CA: {"autoDiscovery": {"clusterName": "main"}, "rbac": {"serviceAccount": IRSA}},
}
OIDC = resource("aws_iam_openid_connect_provider.a", url=UNKNOWN, client_id_list=["sts.amazonaws.com"])
NEW = [cluster(bootstrap_self_managed_addons=True), group(), OIDC]
CLOSED = [NEW[0], group(taint=TAINTS), OIDC]
OLD = [cluster(**KEEP), group(**KEEP)]
POOL = resource("kubectl_manifest.pool", api_version="karpenter.sh/v1", kind="NodePool")
AGENT = addon("eks-pod-identity-agent", address="aws_eks_addon.agent", after=[])
NO_ROLE = {"serviceAccount": {"annotations": None}}


def release(chart="karpenter", own=None, address=RELEASE, **others):
    text = json.dumps(merge(USUAL.get(chart, {}), own or {}))
    usual = {"name": chart, "chart": chart, "namespace": "kube-system", "values": [text], "after": [GROUP]}
    change, block = resource(address, **usual | others)
    return change, block | {"provider_config_key": "helm"}


def sets(**entries):
    return [{"name": name, "value": value} for name, value in entries.items()]


def association(account="karpenter", namespace="kube-system", **others):
    usual = {"cluster_name": "main", "role_arn": "arn:aws:iam::1:role/elsewhere"}
    address = "aws_eks_pod_identity_association.a"
    return resource(address, namespace=namespace, service_account=account, **usual | others)


def profile(namespace="kube-system"):
    values = {"cluster_name": "main", "fargate_profile_name": "a", "selector": [{"namespace": namespace}]}
    return resource("aws_eks_fargate_profile.a", **values)


def document(*resources, through=f"{CLUSTER}.endpoint"):
    found = plan(*resources)
    provider = {"name": "helm", "expressions": {"kubernetes": {"references": [through]}}}
    found["configuration"]["provider_config"] = {"helm": provider}
    return found


def report_of(*resources, **options):
    return review(describe(document(*resources, **options))).report


def loud(report):
    assert not report.failed_rules
    return ", ".join(sorted(f"{x.severity} {x.rule}" for x in report.findings if x.severity != "note"))


STRANDED, MISSING = "error addon-unschedulable", "error release-values-missing"
ON_FARGATE = {"after": ["aws_eks_fargate_profile.a"]}
EVERY_PART = {"tolerations": ANY} | {x: {"tolerations": ANY} for x in ("webhook", "cainjector", "startupapicheck")}
CRITICAL = [{"key": "CriticalAddonsOnly", "value": "", "effect": "NO_SCHEDULE"}]
FOR_KARPENTER = [NEW[0], group(taint=[{**CRITICAL[0], "key": "own"}]), OIDC, POOL]
OWN = {"tolerations": [{"key": "own", "operator": "Exists"}]}
METRICS = "metrics-server"
BY_VARIABLE = {"settings": None, "controller": {"env": [{"name": "CLUSTER_NAME", "value": "main"}]}}
RUNNING = release(own=OWN | {"dnsPolicy": "Default"})
ONLY_DNS = resource(
    "aws_eks_fargate_profile.a",
    cluster_name="main",
    selector=[{"namespace": "kube-system", "labels": {"k8s-app": "kube-dns"}}],
)
NAMESPACE = resource("kubernetes_namespace_v1.a", metadata=[{"name": "certs"}])
IN_NAMESPACE = {"namespace": UNKNOWN, "refers": {"namespace": "kubernetes_namespace_v1.a.id"}}


def pool(*after):
    return resource("kubectl_manifest.pool", api_version="karpenter.sh/v1", kind="NodePool", after=list(after))


# The plan, what is found, and words that the findings must have.
CASES = {
    **{f"{chart} on open nodes": ([*NEW, release(chart)], "") for chart in USUAL},
    **{f"{chart} on tainted nodes": ([*CLOSED, release(chart)], STRANDED, "after 300 s") for chart in USUAL},
    "atomic": ([*CLOSED, release(atomic=True, wait=False, timeout=60)], STRANDED, "60 s and uninstall it"),
    "no wait": ([*CLOSED, release(wait=False)], "warning addon-unschedulable", "report success"),
    "no wait, but a hook": ([*CLOSED, release("cert-manager", wait=False)], STRANDED),
    "no wait and no hooks": (
        [*CLOSED, release("cert-manager", wait=False, disable_webhooks=True)],
        "warning addon-unschedulable",
    ),
    "every part tolerates": ([*CLOSED, release("cert-manager", EVERY_PART)], ""),
    "the hook is forgotten": (
        [*CLOSED, release("cert-manager", EVERY_PART | {"startupapicheck": {}})],
        STRANDED,
        "(cert-manager-startupapicheck)",
    ),
    "the hook is off": ([*CLOSED, release("cert-manager", EVERY_PART | {"startupapicheck": {"enabled": False}})], ""),
    "a global selector": (
        [*NEW, release("cert-manager", {"global": {"nodeSelector": {"a": True}}})],
        STRANDED,
        "a=true",
    ),
    "the default toleration": ([NEW[0], group(taint=CRITICAL), OIDC, release()], ""),
    "a list replaces it": ([NEW[0], group(taint=CRITICAL), OIDC, release(own=OWN)], STRANDED),
    "null deletes it": ([NEW[0], group(taint=CRITICAL), OIDC, release(own={"tolerations": None})], STRANDED),
    "set tolerates": ([*CLOSED, release(LBC, set=sets(**{"tolerations[0].operator": "Exists"}))], ""),
    "set wins": ([*CLOSED, release(LBC, {"tolerations": ANY}, set=sets(**{"tolerations[0].key": "b"}))], STRANDED),
    "set makes a boolean": (
        [*NEW, release(set=sets(**{"nodeSelector.system": "true"}))],
        "error configuration-invalid",
        'type = "string"',
    ),
    "too large": ([*NEW, release(own={"controller": {"resources": {"requests": {"cpu": 8}}}})], STRANDED, "8000m"),
    "hidden values": ([*CLOSED, release(values=UNKNOWN)], ""),
    "a wrapper": ([*CLOSED, release(values=["karpenter: {replicas: 1}"])], ""),
    "a folder that was not read": (
        [*CLOSED, release(chart="./karpenter", name="karpenter", values=[json.dumps(USUAL["karpenter"])])],
        "warning addon-unschedulable",
    ),
    "no compute": ([NEW[0], OIDC, release(LBC, after=[])], "error no-compute"),
    "another chart": ([*CLOSED, release("reloader")], ""),
    "another chart under a known name": ([*CLOSED, release("reloader", name="karpenter")], ""),
    "new in an old cluster": ([OLD[0], group(taint=TAINTS, **KEEP), release(LBC)], "warning addon-unschedulable"),
    "left alone": ([OLD[0], group(taint=TAINTS, **KEEP), release(LBC, values=[], **KEEP)], ""),
    "left alone as a group grows": (
        [OLD[0], group(taint=TAINTS, before={"scaling_config": []}, **UPDATE), release(LBC, values=[], **KEEP)],
        "",
    ),
    "its nodes get a taint": (
        [OLD[0], group(taint=TAINTS, before={"taint": []}, **UPDATE), release(LBC, **KEEP)],
        "warning addon-unschedulable",
    ),
    "races the nodes": ([*NEW, release(after=[])], "warning addon-unordered", "300 s"),
    "outwaits the nodes": ([*NEW, release(after=[], timeout=1200)], ""),
    "does not wait": ([*NEW, release(after=[], wait=False)], ""),
    "races its profile": ([NEW[0], OIDC, profile(), release(LBC, after=[], wait=False)], "warning addon-unordered"),
    "nodes wait for it": ([NEW[0], group(after=[RELEASE]), OIDC, release(after=[])], "error ordering-deadlock"),
    "nodes wait, and it does not": ([NEW[0], group(after=[RELEASE]), OIDC, release(after=[], wait=False)], ""),
    "webhook and an add-on": ([*NEW, release(LBC), addon(METRICS)], "warning webhook-race"),
    "webhook and a release": ([*NEW, release(LBC), release(address="helm_release.b")], "warning webhook-race"),
    "after the webhook": ([*NEW, release(LBC), addon(METRICS, after=[RELEASE])], ""),
    "before the webhook": ([*NEW, release(LBC, after=["aws_eks_addon.this"]), addon(METRICS)], ""),
    "after a controller that does not wait": (
        [*NEW, release(LBC, wait=False), addon(METRICS, after=[RELEASE, GROUP])],
        "warning webhook-race",
        "wait = true",
    ),
    "webhook off": ([*NEW, release(LBC, set=sets(enableServiceMutatorWebhook="false")), addon(METRICS)], ""),
    "before there was a webhook": ([*NEW, release(LBC, version="1.4.8"), addon(METRICS)], ""),
    "a Service that is there": ([*NEW, release(LBC), addon("coredns")], ""),
    "no name": ([*NEW, release(LBC, {"clusterName": ""})], MISSING, "aws_eks_cluster.main.name"),
    "an old key for the name": (
        [*NEW, release(own={"settings": {"clusterName": "", "aws": {"clusterName": "a"}}})],
        "",
    ),
    "a variable for the name": ([*NEW, release(own=BY_VARIABLE, version="1.4.0")], "warning chart-too-old"),
    "a variable is no longer enough": ([*NEW, release(own=BY_VARIABLE, version="1.8.0")], MISSING),
    "an association whose namespace is late": (
        [*NEW, AGENT, association(namespace=UNKNOWN), release(own=NO_ROLE, name="prod")],
        "",
    ),
    "no Deployment": ([*CLOSED, release(CA, {"autoDiscovery": None})], "warning release-values-missing", "success"),
    "no CRDs": ([*NEW, release("cert-manager", values=[])], MISSING, "enabled = true"),
    "no CRDs, long ago": ([*NEW, release("cert-manager", values=[], version="v1.14.0")], MISSING, "installCRDs"),
    "CRDs from a manifest": (
        [*NEW, release("cert-manager", values=[]), resource("kubectl_manifest.a", kind="CustomResourceDefinition")],
        "",
    ),
    "no VPC on Fargate": ([NEW[0], OIDC, profile(), release(LBC, {"vpcId": None}, **ON_FARGATE)], MISSING, ".vpc_id"),
    "a VPC on Fargate": ([NEW[0], OIDC, profile(), release(LBC, **ON_FARGATE)], ""),
    "no VPC on default nodes": ([*NEW, release(LBC, {"vpcId": None})], "warning release-values-missing", "hop limit"),
    "no VPC on the host network": ([*NEW, release(LBC, {"vpcId": None, "hostNetwork": True})], ""),
    "too old": ([*NEW, release(version="1.5.0")], "warning chart-too-old", "1.6.0"),
    "new enough": ([*NEW, release(version="1.10.0")], ""),
    "too old, and left alone": ([*OLD, release(version="1.5.0", **KEEP)], ""),
    "too old for the upgrade": (
        [cluster(before={"version": "1.33"}, **UPDATE), release(version="1.5.0", **KEEP)],
        "warning chart-too-old",
    ),
    "an old image": ([*NEW, release(CA, {"image": {"tag": "v1.30.2"}})], "warning chart-too-old", "v1.34.0"),
    "associated": ([*NEW, AGENT, association(), release(own=NO_ROLE)], ""),
    "no agent": ([*NEW, association(), release(own=NO_ROLE)], "error prerequisite-not-ready"),
    "no role": ([*NEW, role("n"), release(own=NO_ROLE)], "error identity-missing, error nodes-cannot-join"),
    "the release's name changes the account": (
        [*NEW, AGENT, association(), release(own=NO_ROLE, name="prod")],
        "warning identity-missing",
        "run as prod-karpenter",
    ),
    "another namespace": (
        [*NEW, AGENT, association(), release(own=NO_ROLE, namespace="karpenter")],
        "warning identity-missing",
        "run as karpenter/karpenter",
    ),
    "an account of its own": (
        [*NEW, AGENT, association("x"), release(own={"serviceAccount": {"name": "x", "annotations": None}})],
        "",
    ),
    "an account from elsewhere": ([*NEW, release(own={"serviceAccount": {"create": False, "name": "x"}})], ""),
    "Pod Identity on Fargate": (
        [NEW[0], AGENT, profile(), association(LBC), release(LBC, NO_ROLE, **ON_FARGATE)],
        "error fargate-unsupported",
    ),
    "one node": ([NEW[0], group(size=1), OIDC, release()], "warning replicas-need-nodes", "replicas = 1"),
    "one node, three replicas": (
        [NEW[0], group(size=1), OIDC, release(own={"replicas": 3})],
        "error replicas-need-nodes",
    ),
    "one node, one replica": ([NEW[0], group(size=1), OIDC, release(set=sets(replicas="1"))], ""),
    "not on its own nodes": ([*FOR_KARPENTER, release()], STRANDED),
    "no compute without a place": ([*FOR_KARPENTER, release(), addon(METRICS)], f"{STRANDED}, {STRANDED}", "own pods"),
    "no compute without DNS": (
        [*FOR_KARPENTER, release(own=OWN), addon()],
        f"{STRANDED}, error karpenter-without-dns",
        'dnsPolicy = "Default"',
    ),
    "the bundled CoreDNS has no place": ([*FOR_KARPENTER, release(own=OWN)], "warning karpenter-without-dns"),
    "compute for another release": (
        [*FOR_KARPENTER, release(own=OWN | {"dnsPolicy": "Default"}), release(CA, address="helm_release.b")],
        "",
    ),
    "compute for CoreDNS": ([*FOR_KARPENTER, RUNNING, addon()], ""),
    "a pool, and values that are hidden": (
        [*FOR_KARPENTER, release(values=UNKNOWN), addon()],
        "warning addon-unschedulable",
    ),
    "a chart that may have a pool": (
        [*FOR_KARPENTER[:3], RUNNING, release("own", address="helm_release.b"), addon()],
        "warning addon-unschedulable",
    ),
    "Karpenter waits for CoreDNS": (
        [*FOR_KARPENTER, release(own=OWN | {"dnsPolicy": "Default"}, after=[GROUP, "aws_eks_addon.this"]), addon()],
        STRANDED,
        f"awaited by {RELEASE}",
    ),
    "the pool waits for a release": (
        [*FOR_KARPENTER[:3], pool("helm_release.b"), RUNNING, release(CA, address="helm_release.b")],
        STRANDED,
        "awaited by kubectl_manifest.pool",
    ),
    "the pool follows a release that does not wait": (
        [*FOR_KARPENTER[:3], pool("helm_release.b"), RUNNING, release(CA, address="helm_release.b", wait=False)],
        "",
    ),
    "a folder of pools that is named karpenter": (
        [*FOR_KARPENTER[:3], RUNNING, release("./karpenter", address="helm_release.b", name="karpenter"), addon()],
        "",
    ),
    "a profile for CoreDNS alone": ([*CLOSED, ONLY_DNS, release(LBC)], STRANDED, "no profile selects"),
    "the kubelet's port on Fargate": (
        [NEW[0], profile(), release("cert-manager", **ON_FARGATE)],
        "error fargate-unsupported",
        "securePort = 10260",
    ),
    "another port on Fargate": (
        [NEW[0], profile(), release("cert-manager", set=sets(**{"webhook.securePort": "10260"}), **ON_FARGATE)],
        "",
    ),
    "a secret port on Fargate": (
        [NEW[0], profile(), release("cert-manager", set_sensitive=sets(**{"webhook.securePort": "1"}), **ON_FARGATE)],
        "",
    ),
    "in a namespace's ID": ([*CLOSED, NAMESPACE, release("cert-manager", **IN_NAMESPACE)], STRANDED),
    "a profile for a namespace's ID": (
        [*CLOSED, NAMESPACE, profile("certs"), release(CA, **IN_NAMESPACE, **ON_FARGATE)],
        "",
    ),
    "values that are reused": ([*OLD, release(LBC, values=[], reuse_values=True, **UPDATE)], ""),
    "no values to reuse": ([*NEW, release(LBC, {"clusterName": ""}, reuse_values=True)], MISSING),
    "another publisher's chart": ([*CLOSED, release("cert-manager", repository="oci://a.test/bitnamicharts")], ""),
    "tainted": ([*OLD, release(**TAINTED)], "warning release-replaced", "untaint"),
    "replaced": ([*OLD, release(**REPLACE)], ""),
    "its CRDs are replaced": ([*OLD, release("karpenter-crd", **TAINTED)], "error release-replaced", "NodePool"),
    "its CRDs are removed": ([*OLD, release("karpenter-crd", **DELETE)], "warning release-replaced"),
    "its CRDs are annotated to stay": (
        [*OLD, release("karpenter-crd", own={"additionalAnnotations": {"helm.sh/resource-policy": "keep"}}, **REPLACE)],
        "",
    ),
    "its CRDs are kept": ([*OLD, release("cert-manager", **REPLACE)], ""),
    "its CRDs were not kept": (
        [*OLD, release("cert-manager", version="v1.18.0", before={"version": "v1.14.0"}, **REPLACE)],
        "error release-replaced",
    ),
    "moved": ([*OLD, release(**DELETE), release(address="helm_release.b")], "warning release-replaced", "moved {"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_release_is_judged(case):
    resources, expected, *words = CASES[case]
    report = report_of(*resources)
    said = "\n".join(line for x in report.findings for line in (x.message, *x.evidence, render(x.fix)))
    assert loud(report) == expected, said
    assert all(word in said for word in words), said


@pytest.mark.parametrize("case", [name for name, (_, expected, *_) in CASES.items() if expected])
def test_every_format_shows_it(case, tmp_path):
    resources, expected, *_ = CASES[case]
    files = {each: tmp_path / each for each in ("json", "markdown", "sarif", "junit")}
    outputs = (f"--output={form}={file}" for form, file in files.items())
    result = run("check", "-", *outputs, stdin=json.dumps(document(*resources)))
    assert result.exit_code == ("error" in expected)
    assert all(expected.split()[-1] in x for x in (result.stdout, *(each.read_text() for each in files.values())))


@pytest.mark.parametrize(
    ("chart", "name", "own", "deployment", "account"),
    [
        ("karpenter", "my-karpenter-2", {}, "my-karpenter-2", "my-karpenter-2"),
        (LBC, "lbc", {}, f"lbc-{LBC}", f"lbc-{LBC}"),
        (LBC, "lbc", {"nameOverride": "lbc", "serviceAccount": {"create": False}}, "lbc", "default"),
        (CA, CA, {}, f"{CA}-aws-{CA}", f"{CA}-aws-{CA}"),
        (CA, f"x-aws-{CA}", {"rbac": {"serviceAccount": {"name": "b"}}}, f"x-aws-{CA}-aws-{CA}", "b"),
        ("cert-manager", "a", {"fullnameOverride": "b"}, "b", "b"),
    ],
)
def test_names_follow_the_release(chart, name, own, deployment, account):
    (planned,) = describe(document(*NEW, release(chart, own, name=name))).clusters
    traits = traits_of(planned.model.releases[0])
    assert (traits.workloads[0].name, traits.service_account) == (deployment, account)


@pytest.mark.parametrize(
    "given", [*map(release, ("reloader", "cilium", "coredns")), release(values=UNKNOWN), release(set=UNKNOWN)]
)
def test_what_is_not_checked_is_said_once(given):
    assert [each.rule for each in report_of(*CLOSED, given).not_checked if each.subject == RELEASE] == [
        "addon-unschedulable"
    ]


def test_a_release_is_in_the_cluster_of_its_provider():
    other = [cluster("aws_eks_cluster.b", name="b"), group("aws_eks_node_group.b", cluster_name="b")]
    given = release(after=[GROUP, "aws_eks_node_group.b"])
    assert loud(report_of(*CLOSED, *other, given)) == STRANDED
    assert loud(report_of(*CLOSED, *other, given, through="aws_eks_cluster.b.endpoint")) == ""
    assert loud(report_of(*CLOSED, given, through="local.host")) == "warning addon-unschedulable"
    unplaced = report_of(*CLOSED, *other, given, through="local.host")
    assert loud(unplaced) == "" and "which cluster" in next(
        x.reason for x in unplaced.not_checked if x.subject == RELEASE
    )
    elsewhere = resource("google_container_cluster.a")
    assert loud(report_of(*CLOSED, elsewhere, given, through="google_container_cluster.a.endpoint")) == ""


def test_a_release_waits_for_what_its_provider_waits_for():
    pause = resource("time_sleep.a", after=[GROUP], refers={"triggers": f"{CLUSTER}.endpoint"})
    assert loud(report_of(*NEW, pause, release(after=[]), through="time_sleep.a.triggers")) == ""


SECRET = "hunter2secret"
IN_A_TOLERATION = [{"name": "tolerations[0].key", "value": SECRET}]


@pytest.mark.parametrize("form", ["text", "json", "markdown", "sarif", "junit"])
@pytest.mark.parametrize(
    "given",
    [
        release(set_sensitive=IN_A_TOLERATION),
        release(set_sensitive=[{"name": "serviceAccount.name", "value": f"{SECRET},x"}]),
        release(set=IN_A_TOLERATION, secret=["set"]),
        release(own={"tolerations": [{"key": SECRET}], "nameOverride": SECRET}, secret=["values"]),
        release(own={"nameOverride": SECRET}, secret=["values"]),
        release(own={"nodeSelector": {SECRET: "a"}}, secret=["values"]),
        release("cert-manager", {"nodeSelector": {SECRET: True}}, secret=["values"]),
        release(values=[f"a: [{SECRET}"], secret=["values"]),
        release(version=f"1.0.0-{SECRET}", namespace=SECRET, secret=["version", "namespace"]),
    ],
)
def test_no_sensitive_text_reaches_a_report(given, form):
    found = document(*CLOSED, given)
    assert SECRET not in repr(describe(found).releases())
    result = run("check", "-", f"--format={form}", stdin=json.dumps(found))
    assert result.exit_code in (0, 1) and SECRET not in result.output


def test_a_sensitive_name_is_not_shown():
    change, block = release(set=sets(**{f"nodeSelector.{SECRET}": "a"}))
    change["change"]["after_sensitive"] = {"set": [{"name": True}]}
    assert SECRET not in repr(report_of(*CLOSED, (change, block)))


def test_a_secret_beside_the_placement_hides_nothing():
    assert loud(report_of(*CLOSED, release(set_sensitive=sets(token=SECRET)))) == STRANDED
    assert loud(report_of(*CLOSED, release(own={"token": SECRET}, secret=["values"]))) == STRANDED
