"""Without computeType, CoreDNS may or may not have the annotation that keeps it off Fargate."""

import json
from dataclasses import replace

import pytest

from eksready import rules
from eksready.analysis.workloads import planned_deployments
from eksready.model.addons import Addon, AddonSpec, AddonStatus
from eksready.model.compute import FargateProfile, FargateProfileSpec, FargateSelector
from eksready_sandbox.addons.manifests import COMPUTE_TYPE, Release, render
from tests.check.builders import ADDON, PLANS, TAINTS, UNKNOWN, addon, cluster, group, raised, report_of, resource, run
from tests.support.models import NOW, live

PROFILE = "aws_eks_fargate_profile.pods"


def profile(namespace="kube-system", **others):
    selector = namespace if namespace is UNKNOWN else [{"namespace": namespace}]
    return resource(PROFILE, cluster_name="main", selector=selector, **others)


def coredns(values=UNKNOWN):
    return addon(values=values, after=[PROFILE])


def test_a_plan_without_compute_type_is_a_warning_that_names_it():
    result = run("check", PLANS / "fargate-no-compute-type.json", "--format", "json")
    (finding,) = json.loads(result.stdout)["findings"]
    assert (result.exit_code, finding["severity"], finding["rule"]) == (0, "warning", "addon-unschedulable")
    assert 'computeType = "Fargate"' in finding["fix"]


@pytest.mark.parametrize(
    ("resources", "expected"),
    [
        ([profile(), group(taint=TAINTS), coredns()], {"warning addon-unschedulable", "warning addon-unordered"}),
        ([profile(), group(after=[ADDON]), coredns()], {"warning ordering-deadlock"}),
        ([profile(UNKNOWN), coredns()], {"warning addon-unschedulable"}),
        ([profile(), coredns({"computeType": "Fargate"})], set()),
        ([profile(), coredns({"computeType": "ec2"})], {"error addon-unschedulable"}),
        ([profile("jobs"), coredns()], {"error addon-unschedulable"}),
        ([profile(after=[ADDON]), addon(after=[])], {"warning addon-unschedulable", "error ordering-deadlock"}),
    ],
)
def test_it_is_an_error_only_if_it_fails_either_way(resources, expected):
    assert raised(report_of(cluster(), *resources)) == expected


def test_beside_a_group_at_zero_the_warning_names_it_too():
    (finding,) = report_of(cluster(), profile(), group(size=0), coredns()).findings
    assert (finding.severity, "computeType" in finding.evidence[-1]) == ("warning", True)


@pytest.mark.parametrize(("annotated", "expected"), [(None, ["warning"]), (True, ["error"]), (False, [])])
def test_a_planned_add_on_is_judged_by_the_annotation_that_the_cluster_shows(annotated, expected):
    planned = Addon("coredns", ADDON)
    if annotated is not None:
        (workload,) = planned_deployments(
            Addon("coredns", ADDON, spec=AddonSpec(configuration={"computeType": "Fargate"}))
        )
        workload = replace(workload, pod=replace(workload.pod, avoids_fargate=annotated))
        state = AddonStatus("ACTIVE", "v1", NOW, configuration={}, workloads=(workload,))
        planned = replace(planned, status=state)
    profiles = (
        FargateProfile("pods", PROFILE, spec=FargateProfileSpec(selectors=(FargateSelector("kube-system", {}),))),
    )
    report = rules.evaluate(replace(live(fargate_profiles=profiles), addons=(planned,)))
    assert [each.severity for each in report.findings if each.rule == "addon-unschedulable"] == expected


def test_the_sandbox_has_both_behaviours():
    def annotation(**release):
        manifests = render(Release("coredns", "v1", **release))
        (deployment,) = (each.body for each in manifests if each.body["kind"] == "Deployment")
        return deployment["spec"]["template"]["metadata"].get("annotations", {}).get(COMPUTE_TYPE)

    assert annotation() is None
    assert annotation(prefers_ec2=True) == "ec2"
    assert annotation(prefers_ec2=True, values={"computeType": "Fargate"}) == "fargate"
