"""Software is recognised by a whole name, in a plan and in the cluster, and not by a word in it."""

import pytest

from eksready.catalogue import charts
from eksready.catalogue.system_software import recognise
from eksready.model.installations import DEPLOYMENT
from eksready.model.scope import Part, Scope, Topic
from eksready.sources.live.workloads import with_self_managed
from eksready.sources.terraform.clusters import describe
from tests.check.builders import ADDON, TAINTS, UNKNOWN, addon, cluster, group, plan, raised, report_of, resource
from tests.doctor.objects import deployment, serving
from tests.support.models import live


def installed(type_name, **values):
    (planned,) = describe(plan(cluster(), resource(f"{type_name}.a", **values))).clusters
    return " ".join(each.name for each in planned.model.self_managed)


@pytest.mark.parametrize(
    ("chart", "name", "expected"),
    [
        ("karpenter", "scaler", "karpenter"),
        ("oci://public.ecr.aws/karpenter/karpenter", "a", "karpenter"),
        ("oci://public.ecr.aws/karpenter/karpenter:1.5.0", "a", "karpenter"),
        ("https://example.com/cert-manager-v1.18.2.tgz", "a", "cert-manager"),
        ("projectcalico/tigera-operator", "a", "calico"),
        ("./charts/cilium/", "a", "cilium"),
        ("./chart", "cilium", "cilium"),
        (UNKNOWN, "karpenter", "karpenter"),
        ("karpenter-crd", "karpenter-crd", ""),
        ("karpenter-crd", "karpenter", ""),
        ("./karpenter-crd", "karpenter", ""),
        ("oci://public.ecr.aws/karpenter/karpenter-crd", "a", ""),
        ("cilium-dashboards", "cilium-dashboards", ""),
        ("cert-manager-csi-driver", "a", ""),
    ],
)
def test_a_release_is_known_by_its_chart(chart, name, expected):
    found = installed("helm_release", chart=chart, name=name)
    assert charts.installed_by_chart(found) == expected


@pytest.mark.parametrize(
    ("api_version", "kind", "name", "expected"),
    [
        ("karpenter.sh/v1", "NodePool", "general", "karpenter"),
        ("apps/v1", "DaemonSet", "calico-node", "calico"),
        ("apps/v1", "Deployment", "cert-manager", "cert-manager"),
        ("v1", "ConfigMap", "cilium-dashboards", ""),
        ("apps/v1", "Deployment", "karpenter-exporter", ""),
    ],
)
def test_a_manifest_is_known_by_its_api_group_or_its_workload(api_version, kind, name, expected):
    manifest = {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "tools"}}
    assert installed("kubernetes_manifest", manifest=manifest) == expected
    assert installed("kubectl_manifest", api_version=api_version, kind=kind, name=name) == expected


def test_dashboards_are_no_cni():
    bare = (cluster(bootstrap_self_managed_addons=False), group())
    assert raised(report_of(*bare, resource("helm_release.a", chart="cilium-dashboards"))) == {
        "warning nodes-may-not-join"
    }


VALUES = "{settings: {clusterName: main}, tolerations: [{operator: Exists}], dnsPolicy: Default}"
KARPENTER = resource("helm_release.a", chart="karpenter", values=[VALUES])
POOL = {"api_version": "karpenter.sh/v1", "kind": "NodePool"}
STACK = '{"Resources": {"a": {"Type": "%s"}}}'


@pytest.mark.parametrize(
    ("others", "severity"),
    [
        ([], "error"),
        (
            [resource("helm_release.b", chart="karpenter-crd"), resource("helm_release.c", chart="metrics-server")],
            "error",
        ),
        ([resource("null_resource.validation"), resource("kubernetes_storage_class_v1.gp3")], "error"),
        ([resource("kubectl_manifest.pool", **POOL)], ""),
        ([resource("kubectl_manifest.any", kind=UNKNOWN)], "warning"),
        ([resource("helm_release.b", chart="./charts/platform")], "warning"),
        ([resource("helm_release.b", chart="argo-cd")], "warning"),
        ([resource("helm_release.b", chart="external-secrets", values=["kind: NodePool"])], ""),
        (
            [resource("aws_cloudformation_stack.a", template_body=STACK % "AWS::CloudFormation::WaitConditionHandle")],
            "error",
        ),
        (
            [resource("aws_cloudformation_stack.a", template_body=STACK % "AWS::AutoScaling::AutoScalingGroup")],
            "warning",
        ),
        ([resource("aws_cloudformation_stack.a", template_body=STACK % "Custom::Nodes")], "warning"),
        ([resource("aws_cloudformation_stack.a", template_body=UNKNOWN)], "warning"),
    ],
)
def test_a_new_cluster_has_other_nodes_only_if_something_in_the_plan_may_bring_them(others, severity):
    report = report_of(cluster(), group(taint=TAINTS), addon(), KARPENTER, *others)
    found = [(x.severity, x.rule) for x in report.findings if x.subject == ADDON]
    found += [("", x.rule) for x in report.not_checked if x.subject == ADDON and "Karpenter" in x.reason]
    assert found == [(severity, "addon-unschedulable")]


def test_karpenter_in_a_cluster_that_exists_may_have_pools():
    report = report_of(cluster(actions=("no-op",)), group(taint=TAINTS), addon(), KARPENTER)
    assert raised(report) == {"warning addon-unschedulable"}


@pytest.mark.parametrize(
    ("name", "chart", "expected"),
    [
        ("prod-karpenter", "karpenter", "karpenter"),
        ("prod-karpenter", None, "karpenter"),
        ("dashboards-karpenter", "grafana", ""),
        ("karpenter-crd", "karpenter-crd", ""),
    ],
)
def test_a_live_workload_is_known_by_its_name_unless_its_chart_is_another(name, chart, expected):
    assert recognise(DEPLOYMENT, "tools", name, {"app.kubernetes.io/name": chart} if chart else {}) == expected


@pytest.mark.parametrize(("name", "found"), [("prod-cert-manager", True), ("concert-manager", False)])
def test_a_self_managed_prerequisite_is_known_by_a_whole_name(name, found):
    scope = Scope(parts=frozenset({Part(Topic.SELF_MANAGED, "cert-manager")}))
    assert bool(with_self_managed(serving(deployment(name)), live(), scope).self_managed) is found
