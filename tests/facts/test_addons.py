"""Add-on names, versions and values in a plan, judged by the shipped facts."""

import json
from dataclasses import replace

import pytest

from eksready import rules
from eksready.catalogue import facts, offers
from eksready.commands.check import settling
from eksready.model.offers import Offer
from eksready.reports.fixes import render as render_fix
from eksready.sources.lock import Lock
from eksready.sources.terraform.clusters import describe
from refresh import addons as refresh
from refresh import output
from tests.check.builders import UNKNOWN, addon, cluster, group, plan, raised, report_of, resource

EBS, CNI = "aws-ebs-csi-driver", "vpc-cni"
PINNED, RETIRED, UNSEEN = "v1.12.4-eksbuild.1", "v1.9.3-eksbuild.9", "v1.99.0-eksbuild.1"
OURS = {"addon-unknown", "architecture-unsupported", "configuration-misplaced", "configuration-schema"}
OURS |= {"version-unsupported"}
LOOKUP = "data.aws_eks_addon_version.this"


def judged(*resources, kubernetes="1.34", lock=None):
    report = report_of(cluster(version=kubernetes), group(), *resources, lock=lock)
    findings, not_checked = (tuple(x for x in each if x.rule in OURS) for each in (report.findings, report.not_checked))
    return replace(report, findings=findings, not_checked=not_checked)


def outcome(report):
    return raised(report) | {f"unchecked {each.rule}" for each in report.not_checked}


def with_live_offer(offer, *resources):
    (planned,) = describe(plan(cluster(), group(), *resources)).clusters
    model = replace(planned.model, addons=tuple(replace(each, offer=offer) for each in planned.model.addons))
    return {each for each in outcome(rules.evaluate(model)) if each.split()[1] in OURS}


def test_the_tables_are_what_the_script_makes(recorded_data):
    tables = refresh.tables(recorded_data, offers.recorded_on())
    assert [name for name, table in tables.items() if not output.is_current(name, table)] == []
    assert len(tables) == 1 + len([*facts.FOLDER.glob("versions/*"), *facts.FOLDER.glob("schemas/*")]) == 1 + 2 * 29
    assert (recorded_data / "LICENSE").read_text() in (facts.FOLDER / "NOTICE").read_text()


def test_new_replies_need_their_date(tmp_path):
    (folder := tmp_path / "addons/coredns/configurations").mkdir(parents=True)
    fits = [{"clusterVersion": "1.40", "defaultVersion": True}]
    version = {"addonVersion": UNSEEN, "architecture": ["amd64"], "computeTypes": ["ec2"], "compatibilities": fits}
    listing = {"addonName": "coredns", "owner": "aws", "defaultNamespace": "kube-system"}
    listing["addonVersions"] = [{**version, "requiresConfiguration": False}]
    folder.with_name("addon.json").write_text(json.dumps(listing))
    schema = {"title": "t", "properties": {"description": {"type": "string", "description": "d", "default": "e"}}}
    (folder / f"{UNSEEN}.json").write_text(json.dumps(schema))
    with pytest.raises(ValueError, match="AS_OF"):
        refresh.tables(tmp_path)
    table = refresh.tables(tmp_path, "2030-01-01")["schemas/coredns"]
    assert (table.as_of, table.rows) == ("2030-01-01", {"0": {"properties": {"description": {"type": "string"}}}})


def test_what_ships_of_an_addon():
    offer = offers.offer("coredns")
    assert (len(offers.namespaces()), offers.namespaces()["adot"]) == (29, "opentelemetry-operator-system")
    assert "1.34" in offer.versions[PINNED]
    assert offer.defaults["1.34"] in offer.supported("1.34")
    assert (offer.architectures[PINNED], "fargate" in offer.compute_types[PINNED]) == (("amd64", "arm64"), True)
    assert (offers.offer("../instances"), offers.schema("coredns", UNSEEN)) == (None, None)


def test_only_the_addons_in_use_are_read(monkeypatch):
    read, table = set(), facts.table
    monkeypatch.setattr(facts, "table", lambda name: read.add(name) or table(name))
    offers._offer.cache_clear()
    judged(addon(values={"replicaCount": 2}), addon("kube-proxy", "", "aws_eks_addon.proxy"))
    assert {x for x in read if "/" in x} == {"versions/coredns", "schemas/coredns", "versions/kube-proxy"}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("metric-server", "Did you mean metrics-server?"),
        ("core-dns", "Did you mean coredns?"),
        ("CoreDNS", "Did you mean coredns?"),
        ("aws-ebs-csi", f"Did you mean {EBS}?"),
        ("ebs-csi-driver", f"Did you mean {EBS}?"),
        ("aws_ebs_csi_driver", f"Did you mean {EBS}?"),
        ("amazon-efs-csi-driver", "Did you mean aws-efs-csi-driver?"),
        ("vpc_cni", "Did you mean vpc-cni?"),
        ("aws-vpc-cni", "Did you mean vpc-cni?"),
        ("pod-identity-agent", "Did you mean eks-pod-identity-agent?"),
        ("aws-node", "Did you mean vpc-cni?"),
        ("ebs-csi-controller", f"Did you mean {EBS}?"),
        ("secrets-store-csi-driver", "Did you mean aws-secrets-store-csi-driver-provider?"),
        ("csi-driver", "no add-on named csi-driver."),
        ("aws-load-balancer-controller", "is a Helm chart."),
        ("karpenter", "is a Helm chart."),
        ("cluster_autoscaler", "is a Helm chart."),
        ("quantum", "no add-on named quantum."),
    ],
)
def test_an_unknown_name_gets_its_likely_meaning(name, words):
    (finding,) = judged(addon(name, "")).findings
    assert (finding.severity, finding.rule, finding.message.endswith(words)) == ("warning", "addon-unknown", True)


@pytest.mark.parametrize("name", ["kubecost_kubecost", "calyptia_fluent-bit", "stormforge_optimize-Live"])
def test_a_marketplace_name_is_not_reported(name):
    assert outcome(judged(addon(name, ""))) == set()


def test_a_name_that_eks_has_accepted_is_not_reported():
    lock = Lock({"quantum": Offer({PINNED: ("1.34",)}, {"1.34": PINNED})})
    replaced = {"actions": ("delete", "create")}
    assert raised(judged(addon("quantum", ""), lock=lock)) == raised(judged(addon("quantum", "", **replaced))) == set()
    change, block = addon("quantum", "", before={"addon_name": "coredns"}, **replaced)
    change["change"]["replace_paths"] = [["addon_name"]]
    assert raised(judged((change, block))) == {"warning addon-unknown"}


@pytest.mark.parametrize("name", ["metric-server", "kubecost_kubecots", "coredns"])
def test_a_name_that_eks_denies_is_an_error(name):
    assert with_live_offer(Offer({}, {}, current=True), addon(name, "", addon_version=PINNED)) == {
        "error addon-unknown"
    }


def lookup(version, kubernetes="1.34", most_recent=True):
    change, block = resource(
        "aws_eks_addon_version.this", addon_name="coredns", version=version, most_recent=most_recent
    )
    change["change"]["after"]["kubernetes_version"] = kubernetes
    change["change"]["actions"] = ["read"]
    asking = addon(values={"replicaCount": 2}, addon_version=version, refers={"addon_version": LOOKUP})
    return [({**change, "address": LOOKUP, "mode": "data"}, {**block, "address": LOOKUP}), asking]


ERROR, WARNING, UNCHECKED = (f"{each} version-unsupported" for each in ("error", "warning", "unchecked"))
NO_SCHEMA = "unchecked configuration-schema"
LATE_VERSION = {"addon_version": UNKNOWN, "refers": {"addon_version": "terraform_data.late.output"}}
LATE_NODE = resource("terraform_data.late", output=UNKNOWN)
UPDATED = {"actions": ("update",), "before": {"tags": {"a": "b"}}}
VERSIONS = {
    "recorded": ("1.34", [addon(values="", addon_version=PINNED)], set()),
    "for another Kubernetes": ("1.34", [addon(values="", addon_version=RETIRED)], {ERROR}),
    "unseen": ("1.34", [addon(values="", addon_version=UNSEEN)], {WARNING}),
    "unseen, and running": ("1.34", [addon(values="", addon_version=UNSEEN, **UPDATED)], set()),
    "unseen, from a data source": ("1.34", lookup(UNSEEN), {NO_SCHEMA}),
    "from a data source for another Kubernetes": ("1.34", lookup(RETIRED, "1.27"), {ERROR}),
    "from a data source that is read late": ("1.34", lookup(UNKNOWN), set()),
    "the default, from one that is read late": ("1.34", lookup(UNKNOWN, most_recent=False), set()),
    "known only after apply": ("1.34", [LATE_NODE, addon(values="", **LATE_VERSION)], {UNCHECKED}),
    "the default": ("1.36", [addon(values={"replicaCount": 2})], set()),
    "the default, beyond the facts": ("1.37", [addon(values={"replicaCount": 2})], {NO_SCHEMA}),
    "beyond the facts": ("1.37", [addon(values="", addon_version=PINNED)], {UNCHECKED}),
    "kube-proxy, far behind": ("1.37", [addon("kube-proxy", "", addon_version="v1.31.2-eksbuild.3")], {ERROR}),
    "not yet for this Kubernetes": (
        "1.36",
        [
            addon(
                "amazon-sagemaker-hyperpod-observability",
                UNKNOWN,
                refers={"configuration_values": "terraform_data.late.output"},
            ),
            LATE_NODE,
        ],
        {WARNING},
    ),
    "of the Marketplace": ("1.34", [addon("kasten_k10", {"a": 1}, addon_version=PINNED)], {UNCHECKED, NO_SCHEMA}),
}


@pytest.mark.parametrize("case", VERSIONS)
def test_a_version(case):
    kubernetes, resources, expected = VERSIONS[case]
    assert outcome(judged(*resources, kubernetes=kubernetes)) == expected


def test_the_fix_for_an_unseen_version_is_the_nearest():
    (finding,) = judged(addon(values="", addon_version="v1.12.4")).findings
    assert 'addon_version = "v1.12.4-eksbuild.' in render_fix(finding.fix)
    assert offers.recorded_on() in finding.evidence[0]


@pytest.mark.parametrize("version", [UNSEEN, "v1.12.4-eksbuild.99"])
def test_no_edit_takes_an_addon_back_from_a_version_that_may_be_new(version):
    (finding,) = judged(addon(values="", addon_version=version)).findings
    assert finding.fix.startswith("see that `aws eks describe-addon-versions --addon-name coredns` lists it")


@pytest.mark.parametrize(
    ("locked", "version", "expected"),
    [
        (PINNED, "v1.12.4-eksbuild.18", set()),
        (PINNED, "v1.13.1-eksbuild.1", set()),
        (PINNED, UNSEEN, {WARNING}),
        ("v1.12.4-eksbuild.18", PINNED, {WARNING}),
    ],
)
def test_the_facts_vouch_for_a_version_that_came_after_the_lock_file(locked, version, expected):
    lock = Lock({"coredns": Offer({locked: ("1.34",)}, {"1.34": locked})})
    assert outcome(judged(addon(values="", addon_version=version), lock=lock)) == expected


def test_what_is_not_checked_brings_its_own_advice():
    (entry,) = judged(addon(values="", addon_version=PINNED), kubernetes="1.37").not_checked
    assert settling.advised(entry, live=False, has_source=False).settled_by == "run `eksready lock`, or add --live"
    assert "--live" not in settling.advised(entry, live=True, has_source=False).settled_by


@pytest.mark.parametrize(
    ("name", "values", "line"),
    [
        ("coredns", {"replicas": 3}, "replicas: belongs at replicaCount"),
        ("coredns", {"corefle": ""}, "corefle: no such key; try corefile"),
        ("coredns", {"autoscaling": {"enabled": True}}, "autoscaling: no such key; try autoScaling"),
        ("coredns", {"minReplicas": 2}, "minReplicas: no such key; try autoScaling.minReplicas"),
        ("coredns", {"coredns": {"replicaCount": 3}}, "coredns: no such key; what it holds belongs one level up"),
        ("coredns", {"autoScaling.enabled": True}, "autoScaling.enabled: no such key; nest its parts"),
        ("coredns", {"resources": {"limits": {"mem": "1Gi"}}}, "resources.limits.mem: no such key; try memory"),
        ("coredns", {"flavour": 1}, "flavour: no such key; the keys here are affinity, "),
        ("coredns", {"replicaCount": "3"}, "replicaCount: must be of type integer; remove the quotes"),
        ("coredns", {"autoScaling": {"minReplicas": 2}}, "autoScaling: needs enabled"),
        (
            "coredns",
            {"podDisruptionBudget": {"minAvailable": "1"}},
            "podDisruptionBudget.minAvailable: must be of type",
        ),
        (CNI, {"WARM_IP_TARGET": "1"}, "WARM_IP_TARGET: no such key; try env.WARM_IP_TARGET"),
        (
            CNI,
            {"env": {"enableNetworkPolicy": "true"}},
            "env.enableNetworkPolicy: no such key; try enableNetworkPolicy",
        ),
        (CNI, {"env": {"WARM_IP_TARGET": 1}}, "env.WARM_IP_TARGET: must be of type string; put it in quotes"),
        (EBS, {"controller": {"replicas": 1}}, "controller.replicas: no such key; try replicaCount"),
        ("kube-proxy", {"mode": "IPVS"}, "mode: must be one of iptables, ipvs, nftables; try ipvs"),
    ],
)
def test_wrong_values_get_their_likely_meaning(name, values, line):
    (finding,) = judged(addon(name, values)).findings
    assert [each[: len(line)] for each in finding.evidence] == [line]
    assert finding.severity == ("error" if finding.rule == "configuration-misplaced" else "warning")
    pinned = judged(addon(name, values, addon_version=offers.offer(name).defaults["1.34"]))
    assert "error configuration-schema" in raised(pinned)


def test_a_long_list_of_faults_is_cut_short():
    (finding,) = judged(addon(values={f"key{number}": 1 for number in range(100)})).findings
    assert finding.evidence[30:] == ("and 70 more",)


def test_values_that_eks_has_accepted_are_not_judged_again():
    assert outcome(judged(addon(values={"flavour": 1}, addon_version=PINNED, **UPDATED))) == set()
    moved = {"actions": ("update",), "before": {"addon_version": RETIRED}}
    assert raised(judged(addon(values={"flavour": 1}, addon_version=PINNED, **moved))) == {"error configuration-schema"}


def test_a_version_that_the_facts_lack_proves_nothing():
    report = judged(addon(values={"corefle": ""}, addon_version=UNSEEN))
    assert outcome(report) == {WARNING, "warning configuration-schema", NO_SCHEMA}


@pytest.mark.parametrize(("name", "key"), [("aws-guardduty-agent", "tolerations"), ("coredns", "toleration")])
def test_a_scheduling_key_is_no_error_where_eks_may_take_it_or_has(name, key):
    values = {key: [{"operator": "Exists"}]}
    assert raised(judged(addon(name, values))) == {"error configuration-misplaced"}
    assert raised(judged(addon(name, values, addon_version=UNSEEN))) == {WARNING, "warning configuration-misplaced"}
    assert raised(judged(addon(name, values, **UPDATED))) == set()


def test_a_key_of_a_later_version_names_that_version():
    (finding,) = judged(
        addon(values={"autoScaling": {"enabled": True}}, addon_version=RETIRED), kubernetes="1.27"
    ).errors
    assert finding.fix.startswith("use v1.")


def test_a_near_miss_that_eks_lets_through_is_a_warning():
    lock = Lock({"coredns": Offer({PINNED: ("1.34",)}, {"1.34": PINNED}, {PINNED: {"properties": {"corefile": {}}}})})
    (finding,) = judged(addon(values={"corefle": "", "other": 1}), lock=lock).findings
    assert (finding.severity, finding.evidence) == ("warning", ("corefle: no such key; try corefile",))


def test_an_addon_that_needs_values_and_has_none():
    (finding,) = judged(addon("amazon-sagemaker-hyperpod-inference", "")).findings
    assert (finding.severity, "executionRoleArn" in finding.evidence[0]) == ("warning", True)


def test_a_lock_file_and_eks_outrank_the_facts():
    offer = Offer({RETIRED: ("1.34",)}, {"1.34": RETIRED}, {RETIRED: {"properties": {"flavour": {}}}})
    refused = addon(values={"flavour": 1}, addon_version=RETIRED)
    assert raised(judged(refused)) == {ERROR, "error configuration-schema"}
    assert outcome(judged(refused, lock=Lock({"coredns": offer}))) == set()
    assert with_live_offer(replace(offer, current=True), refused) == set()
    assert with_live_offer(replace(offer, current=True), addon(values="", addon_version=PINNED)) == {ERROR}


def test_the_facts_answer_where_the_lock_file_has_nothing():
    lock = Lock({"coredns": Offer({PINNED: ("1.33",)}, {"1.33": PINNED})})
    assert outcome(judged(addon(values={"flavour": 1}, addon_version=PINNED), lock=lock)) == {
        "error configuration-schema"
    }


def test_a_sensitive_configuration_gives_none_of_its_keys_away():
    (finding,) = judged(addon(values={"hunter2": 1}, secret=["configuration_values"])).findings
    assert "hunter2" not in repr(finding)


@pytest.mark.parametrize(
    ("types", "is_reported"),
    [(["m7g.large"], True), (["m7g.large", "m6i.large"], False), (["nonsense"], False)],
)
def test_a_version_that_is_built_for_none_of_the_nodes(types, is_reported):
    groups = [group(f"aws_eks_node_group.g{number}", instance_types=[each]) for number, each in enumerate(types)]
    report = report_of(cluster(), *groups, addon("sriov-network-metrics-exporter", ""))
    assert ("warning architecture-unsupported" in raised(report)) == is_reported
