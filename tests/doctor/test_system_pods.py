"""What doctor foresees for the system pods that run, on models."""

from datetime import timedelta

import pytest

from eksready.analysis.restart import rescheduling
from eksready.model.compute import NOT_READ, FargateProfile, FargateProfileSpec, FargateSelector, NodeGroupStatus
from eksready.model.node_path import LaunchTemplate
from eksready.model.scheduling import Taint
from tests.doctor.objects import daemon_set
from tests.doctor.running import COREFILE, DAY, Running, owned
from tests.support.models import group

NOW_REFUSED, NEXT_REFUSED = "warning pods-cannot-reschedule", "warning new-nodes-refuse-pods"
UPDATE_GROUP = "aws eks update-nodegroup-config --cluster-name main --nodegroup-name apps"
UPDATE_ADDON = "aws eks update-addon --cluster-name main --addon-name coredns --addon-version v9.0.0"
ROLE = {"role": "system"}


@pytest.fixture
def site():
    return Running()


def pod_spec(item):
    return item["spec"]["template"]["spec"]


def test_a_healthy_cluster_has_each_question_proved_with_few_calls(site):
    assert (site.examine(), site.unchecked) == ([], set())
    assert site.proved == {
        *("corefile-invalid", "service-account-missing", "edits-overwritten"),
        *("pods-cannot-reschedule", "new-nodes-refuse-pods", "dns-on-one-node"),
    }
    assert [site.calls.count(each) for each in ("Deployment", "DaemonSet", "Pod")] == [1, 1, 1]


def test_a_taint_on_every_node_is_one_cause_for_all_that_it_keeps_off(site):
    site.deploy("cert-manager", "a", namespace="security")
    site.deploy("shop", "a", namespace="shop")
    site.taint("patching", "a")
    assert site.examine() == []
    site.taint("patching", "b")
    assert (site.examine(), "of coredns, cert-manager again" in site.text) == ([NOW_REFUSED], True)
    assert site.commands == ["kubectl taint nodes a b patching:NoSchedule-"]
    assert site.proved.isdisjoint({"pods-cannot-reschedule"})


@pytest.mark.parametrize(
    ("key", "effect"),
    [("soft", "PreferNoSchedule"), ("karpenter.sh/disrupted", "NoSchedule"), ("tolerated", "NoSchedule")],
)
def test_taints_that_are_no_cause(site, key, effect):
    pod_spec(site.dns)["tolerations"] = [{"key": "tolerated", "operator": "Exists"}]
    site.taint(key, effect=effect)
    assert site.examine() == []


def test_a_taint_of_the_group_is_removed_from_the_group(site):
    site.groups = [group(desired_size=2, taints=(Taint("patching"),))]
    removal = f'{UPDATE_GROUP} --taints {{"removeTaints":[{{"key":"patching","effect":"NO_SCHEDULE"}}]}}'
    assert (site.examine(), site.commands) == ([NEXT_REFUSED], [removal])
    assert "If a controller removes it" in site.text
    site.taint("patching")
    assert (site.examine(), site.commands) == ([NOW_REFUSED], [removal])


@pytest.mark.parametrize(("phase", "found"), [("ACTIVE", [NOW_REFUSED]), ("UPDATING", [])])
def test_every_node_that_suits_it_is_cordoned(site, phase, found):
    site.groups = [group(desired_size=2, status=NodeGroupStatus(phase))]
    for node in site.nodes.values():
        node["spec"]["unschedulable"] = True
    assert site.examine() == [], "nodes-cordoned says that the whole cluster is closed"
    site.add_node("gpu")
    site.taint("gpu", "gpu")
    assert (site.examine(), site.commands) == (found, ["kubectl uncordon a b"] * len(found))


def test_a_cause_that_already_keeps_pods_pending_is_not_foretold(site):
    site.deploy("cert-manager", "a")
    site.taint("patching")
    site.run_on(site.dns, "", "", waiting="Pending")
    assert site.examine() == []


def test_a_label_that_was_removed(site):
    pod_spec(site.dns)["nodeSelector"] = ROLE
    site.groups = [group(desired_size=2, labels=ROLE)]
    assert (site.examine(), site.commands) == ([NOW_REFUSED], ["kubectl label --overwrite nodes a b role=system"])


@pytest.mark.parametrize(("name", "found"), [("cert-manager", []), ("karpenter", [NOW_REFUSED])])
def test_a_pool_launches_a_node_for_all_but_karpenter(site, name, found):
    pod_spec(site.dns)["tolerations"] = [{"operator": "Exists"}]
    site.deploy(name, "a")
    site.add_pool("general")
    site.taint("patching")
    assert site.examine() == found


SCRIPTED = {"user_data": NOT_READ, "template": LaunchTemplate("lt", False, True)}


@pytest.mark.parametrize(
    ("settings", "manager", "found", "is_proved"),
    [
        ({}, "kubectl-label", [NEXT_REFUSED], False),
        ({}, "Terraform", [NEXT_REFUSED], False),
        ({"labels": ROLE}, "kubectl-label", [], True),
        (SCRIPTED, "kubectl-label", [NEXT_REFUSED], False),
        (SCRIPTED, "kubelet", [], False),
        (SCRIPTED | {"labels": ROLE}, "kubelet", [], True),
    ],
)
def test_a_label_that_the_group_may_not_have(site, settings, manager, found, is_proved):
    pod_spec(site.dns)["nodeSelector"] = ROLE
    site.groups = [group(desired_size=2, **settings)]
    site.label("role", "system", manager=manager)
    assert site.examine() == found
    assert site.commands == [f'{UPDATE_GROUP} --labels {{"addOrUpdateLabels":{{"role":"system"}}}}'] * len(found)
    assert any("whose new nodes suit it" in each.statement for each in site.report.proved) == is_proved
    assert bool(site.unchecked) == (not found and not is_proved)


@pytest.mark.parametrize(("size", "autoscaled", "found"), [(1, False, []), (0, True, []), (0, False, [NEXT_REFUSED])])
def test_another_group_counts_if_it_will_have_a_node(site, size, autoscaled, found):
    pod_spec(site.dns)["nodeSelector"] = ROLE
    site.label("role", "system")
    site.groups.append(group("spare", desired_size=size, labels=ROLE))
    site.values = {"has_autoscaler_status": autoscaled}
    assert site.examine() == found


@pytest.mark.parametrize("key", ["kubernetes.io/hostname", "node-role.kubernetes.io/infra"])
def test_a_label_that_no_group_can_have_is_no_longer_selected(site, key):
    site.deploy("cert-manager", "a", nodeSelector={key: "a"})
    site.label(key, "a", "a")
    patch = f'{{"spec":{{"template":{{"spec":{{"nodeSelector":{{"{key}":null}}}}}}}}}}'
    assert site.examine() == [NEXT_REFUSED]
    assert site.commands == [f"kubectl -n kube-system patch deployment cert-manager --type=merge -p {patch}"]


def test_a_pool_that_has_gained_a_taint(site):
    site.add_node("c", {"karpenter.sh/nodepool": "ops", **ROLE})
    site.deploy("cert-manager", "c", nodeSelector=ROLE)
    site.add_pool("ops", ROLE)
    assert site.examine() == []
    site.pools.clear()
    site.add_pool("ops", ROLE, taints=[{"key": "new", "effect": "NoSchedule"}])
    assert site.examine() == [NEXT_REFUSED]
    assert site.commands == ['kubectl patch nodepool ops --type=merge -p {"spec":{"template":{"spec":{"taints":[]}}}}']


def test_karpenter_on_its_own_nodes_alone(site):
    site.groups = []
    for name in "ab":
        site.add_node(name, {"karpenter.sh/nodepool": "general"})
    site.add_pool("general")
    site.deploy("karpenter", "a")
    assert (site.examine(), "cannot launch the node that it needs" in site.text) == ([NEXT_REFUSED], True)


def test_nodes_outside_any_group_prove_nothing(site):
    site.groups = []
    assert (site.examine(), "new-nodes-refuse-pods" in site.proved | site.unchecked) == ([], False)


@pytest.mark.parametrize(("other", "found"), [("", [NEXT_REFUSED]), ("cilium", [])])
def test_a_cni_that_would_not_land_on_a_new_node(site, other, found):
    pod_spec(site.cni)["nodeSelector"] = {"cni": "aws"}
    site.label("cni", "aws")
    site.objects += [daemon_set(other)] * bool(other)
    assert (site.examine(), "no pod of aws-node" in site.text) == (found, bool(found))
    assert not any("DaemonSets" in each.statement for each in site.report.proved)


def test_windows_nodes_need_no_daemon_set(site):
    pod_spec(site.cni)["nodeSelector"] = {"kubernetes.io/os": "linux"}
    site.groups.append(group("windows", desired_size=0, ami_type="WINDOWS_CORE_2022_x86_64"))
    assert site.examine() == []


def test_a_thousand_nodes_are_judged_as_a_few_kinds(site, monkeypatch):
    for number in range(1000):
        site.add_node(f"n{number}")
    calls, fit = [], rescheduling.fit
    monkeypatch.setattr(rescheduling, "fit", lambda *each: calls.append(each) or fit(*each))
    assert (site.examine(), 0 < len(calls) < 20) == ([], True)


@pytest.mark.parametrize(
    ("addons", "command"),
    [
        (["coredns"], f"{UPDATE_ADDON} --resolve-conflicts PRESERVE"),
        ([], "kubectl -n kube-system create serviceaccount coredns"),
    ],
)
def test_a_service_account_that_is_gone(site, addons, command):
    site.addons = addons
    site.remove("ServiceAccount", "coredns")
    assert (site.examine(), site.commands) == (["warning service-account-missing"], [command])


def test_what_may_not_be_read_is_neither_a_finding_nor_proved(site):
    site.forbidden = ("ServiceAccount", "ConfigMap")
    refused = {"service-account-missing", "corefile-invalid", "edits-overwritten"}
    assert (site.examine(), site.unchecked, site.proved & refused) == ([], refused, set())


@pytest.mark.parametrize(
    ("nodes", "command"), [("aa", "delete pod coredns-1"), ("a", "scale deployment coredns --replicas=2")]
)
def test_dns_on_one_node(site, nodes, command):
    site.run_on(site.dns, *nodes)
    assert (site.examine(), site.commands) == (["warning dns-on-one-node"], [f"kubectl -n kube-system {command}"])


@pytest.mark.parametrize(
    "excuse",
    [
        lambda site: site.nodes.pop("b"),
        lambda site: site.taint("gpu", "b"),
        lambda site: site.add_node("b", age=timedelta(minutes=4)),
        lambda site: site.dns["status"].update(updatedReplicas=1),
    ],
    ids=["one node", "no other suits it", "the other is young", "rollout"],
)
def test_dns_on_one_node_with_an_excuse(site, excuse):
    site.run_on(site.dns, "a", "a")
    excuse(site)
    assert (site.examine(), "dns-on-one-node" in site.proved) == ([], False)


@pytest.mark.parametrize(("nodes", "found"), [("a", ["warning dns-on-one-node"]), ("ab", [])])
def test_dns_on_fargate(site, nodes, found):
    site.groups, site.nodes = [], {}
    for name in nodes:
        site.add_node(name, {"eks.amazonaws.com/compute-type": "fargate"})
    profile = FargateProfile("system", "system", FargateProfileSpec((FargateSelector("kube-system"),)))
    site.values = {"fargate_profiles": (profile,)}
    site.run_on(site.dns, *nodes, schedulerName="fargate-scheduler")
    assert site.examine() == found


def variable(fields):
    container = {'k:{"name":"coredns"}': {"f:env": {'k:{"name":"TOKEN"}': fields}}}
    return {"f:spec": {"f:template": {"f:spec": {"f:containers": container}}}}


def test_an_edited_corefile_is_named_and_not_shown(site):
    site.edit_corefile(f"{COREFILE}corp.example {{\n    forward . 10.1.2.3\n}}\n")
    assert (site.examine(), "10.1.2.3" in site.text) == (["warning edits-overwritten"], False)
    assert "ConfigMap kube-system/coredns: .data.Corefile (set by kubectl-edit)" in site.text
    assert site.commands == ["kubectl -n kube-system get configmap coredns -o yaml"]
    assert f"`{UPDATE_ADDON} --resolve-conflicts OVERWRITE --region eu-west-1` erases" in site.text


@pytest.mark.parametrize(
    ("of_eks", "age", "verb"),
    [({"f:name": {}}, DAY, "will"), ({}, timedelta(minutes=1), "may"), ({}, DAY, "")],
    ids=["a variable of EKS's", "another, since the last update", "another, which has outlived one"],
)
def test_an_edited_variable(site, of_eks, age, verb):
    entries = [owned("eks", variable(of_eks)), owned("kubectl-set", variable({"f:value": {}}), age)]
    site.dns["metadata"]["managedFields"] = entries
    assert site.examine() == ["warning edits-overwritten"] * bool(verb)
    assert (f"{verb} erase" in site.text, "edits-overwritten" in site.proved) == (bool(verb), False)


@pytest.mark.parametrize(
    ("nodes", "found"), [("", []), ("a", ["warning dns-on-one-node"]), ("aba", ["warning edits-overwritten"])]
)
def test_a_scaling_that_causes_another_finding_is_left_to_that(site, nodes, found):
    site.run_on(site.dns, *nodes)
    site.dns["metadata"]["managedFields"].append(owned("kubectl", {"f:spec": {"f:replicas": {}}}, subresource="scale"))
    assert site.examine() == found


@pytest.mark.parametrize(
    ("manager", "fields"),
    [
        ("Reloader", variable({"f:name": {}, "f:value": {}})),
        ("rancher", {"f:spec": {"f:template": {"f:metadata": {"f:annotations": {"f:cattle.io/timestamp": {}}}}}}),
    ],
)
def test_what_a_tool_writes_to_restart_pods_is_no_edit(site, manager, fields):
    site.dns["metadata"]["managedFields"].append(owned(manager, fields))
    assert site.examine() == []


@pytest.mark.parametrize(("eks", "found"), [(None, []), ((), ["warning edits-overwritten"])])
def test_a_workload_that_the_add_ons_operator_made_has_no_edits(site, eks, found):
    agent = daemon_set("cloudwatch-agent", namespace="amazon-cloudwatch", eks=eks)
    agent["metadata"]["managedFields"].append(owned("manager", variable({"f:value": {}})))
    site.addons.append("amazon-cloudwatch-observability")
    site.objects.append(agent)
    assert site.examine() == found


@pytest.mark.parametrize(("field", "found"), [("tolerations", ["warning edits-overwritten"]), ("hostAliases", [])])
def test_tolerations_that_an_update_has_preserved_are_still_at_stake(site, field, found):
    fields = {"f:spec": {"f:template": {"f:spec": {f"f:{field}": {}}}}}
    site.dns["metadata"]["managedFields"].append(owned("kubectl-patch", fields, DAY))
    assert (site.examine(), "will erase" in site.text) == (found, bool(found))


@pytest.mark.parametrize(("limit", "found"), [(0, [NEXT_REFUSED]), (8, [])])
def test_a_pool_with_a_limit_of_zero_gives_no_new_node(site, limit, found):
    site.deploy("cert-manager", "a", nodeSelector=ROLE)
    site.label("role", "system")
    site.add_pool("ops", ROLE)
    site.pools[0]["spec"]["limits"] = {"cpu": limit}
    assert site.examine() == found


@pytest.mark.parametrize("is_gone", [True, False])
def test_a_dns_pod_is_not_to_be_deleted_while_it_could_have_no_successor(site, is_gone):
    site.run_on(site.dns, "a", "a")
    site.remove("ServiceAccount", "coredns" * is_gone)
    assert "warning dns-on-one-node" in site.examine()
    assert ("once its service account is back, delete one pod" in site.text) == is_gone


@pytest.mark.parametrize("is_picky", [True, False])
def test_another_agent_does_not_prove_that_an_empty_group_would_get_the_cni(site, is_picky):
    pod_spec(site.cni)["nodeSelector"] = {"eks.amazonaws.com/nodegroup": "apps"} if is_picky else {}
    site.objects.append(daemon_set("cilium"))
    site.groups.append(group("spare", desired_size=0))
    assert site.examine() == []
    assert any("DaemonSets" in each.statement for each in site.report.proved) != is_picky
