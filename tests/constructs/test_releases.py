"""Helm releases, as synth writes them."""

import json
import re
import shutil
import tarfile
from datetime import timedelta

import pytest
from cdktf import Fn, TerraformProvider, TerraformProviderGeneratorMetadata, TerraformVariable
from constructs import Construct

from eksready.catalogue.charts import name_of
from eksready.model.timeouts import release_deadlines_of
from eksready.sources import guard_input
from eksready_cdktf import Cluster, Timeouts
from eksready_cdktf.terraform import address, data_node
from tests.constructs.synth import ROLE, SYSTEM, Stack, toleration
from tests.support import helm

REMOTE = {"chart": "reloader", "repository": "https://charts.example.com", "version": "2.1.0"}
NAMED = {"clusterName": "main"}
CONTROLLER = {**REMOTE, "chart": "aws-load-balancer-controller", "namespace": "kube-system"}


@pytest.fixture
def cluster(stack):
    made = stack.cluster()
    made.add_node_group("system", system=True, taints=[SYSTEM])
    return made


def guarded(out, id):
    (release,) = out.spec(f"release-{id}-pre")["releases"]
    return release


def users_provider(stack, version):
    metadata = TerraformProviderGeneratorMetadata(provider_name="helm", provider_version=version)
    options = {"terraform_generator_metadata": metadata, "terraform_provider_source": "helm"}
    type("Theirs", (TerraformProvider,), {})(stack, "helm", terraform_resource_type="helm", **options)


def test_a_release_comes_after_the_nodes_add_ons_and_access_with_the_guard_around_it(stack):
    cluster = stack.cluster(vpc=None, admins=[ROLE])
    cluster.add_node_group("a")
    cluster.add_access_entry("ci", principal=f"{ROLE}-ci", policies=["AmazonEKSClusterAdminPolicy"])
    release = cluster.add_helm_release("reloader", **REMOTE)
    ready = release.ready
    out = stack.synth()
    kinds = ("aws_eks_addon.", "aws_eks_node_group.", "aws_eks_access_", "aws_route.", "aws_nat_gateway.")
    earlier = [each for each in out.resources if each.startswith(kinds)]
    assert all(any(each.startswith(kind) for each in earlier) for kind in kinds)
    assert [each for each in earlier if not out.waits("release-reloader-claim", each)] == []
    chain = ["release-reloader-claim", "release-reloader-pre", release.resource, "release-reloader-post", ready]
    assert all(map(out.waits, chain[1:], chain))
    assert not out.waits("release-reloader-watch", release.resource)
    assert out.warnings == []


def test_adding_a_release_changes_nothing_that_was_there(tmp_path):
    def synth(name, *releases):
        stack = Stack(tmp_path / name)
        cluster = stack.cluster(vpc=None)
        cluster.add_node_group("a")
        cluster.add_addon("metrics-server")
        for each in releases:
            cluster.add_helm_release(each["chart"], **each)
        return stack.synth()

    def changed(old, new):
        return [name for name in old if old[name] != new[name] and "_cluster-protect_" not in name]

    before, after = synth("before"), synth("after", REMOTE, {**CONTROLLER, "values": NAMED})
    assert "helm" not in before.json["provider"] | before.json["terraform"]["required_providers"]
    assert changed(before.resources, after.resources) == changed(before.locals, after.locals) == []


def test_nothing_is_installed_beside_the_load_balancer_controller(stack, cluster):
    web = cluster.add_helm_release("web", **REMOTE)
    first = cluster.add_helm_release("first", **REMOTE)
    hidden = cluster.add_helm_release("hidden", **REMOTE)
    between = data_node(stack, "between")
    between.add_override("depends_on", [address(hidden.resource)])
    controller = cluster.add_helm_release("lb", **CONTROLLER, values=NAMED, after=["first", between])
    cluster.add_addon("metrics-server")
    cluster.add_addon("kube-state-metrics", after=[data_node(stack, "other")])
    out = stack.synth()
    assert all(out.waits(each, "release-lb-post") for each in (web.resource, "kube-state-metrics"))
    assert all(out.waits(controller.resource, x) for x in (first.resource, hidden.resource, "metrics-server"))


def test_ready_waits_for_the_controller_and_for_nothing_that_could_wait_for_it(stack, cluster):
    mine = data_node(stack, "mine")
    mine.add_override("depends_on", [address(cluster.ready)])
    cluster.add_helm_release("lb", **CONTROLLER, values=NAMED)
    web = cluster.add_helm_release("web", **REMOTE, values={"id": mine.get_string_attribute("id")})
    cluster.add_addon("metrics-server", after=[mine])
    out = stack.synth()
    assert out.waits(cluster.ready, "release-lb-post")
    assert out.waits(web.resource, cluster.ready)


def test_what_may_need_new_nodes_follows_the_release_that_launches_them(stack, cluster):
    pools = cluster.add_helm_release("pools", **REMOTE)
    pools._supplies_nodes = True
    cluster.add_addon("vendor_agent")
    controller = cluster.add_helm_release("lb", **CONTROLLER, values=NAMED)
    ready = cluster.ready
    out = stack.synth()
    chain = ["coredns", pools.resource, "vendor_agent", controller.resource, ready]
    assert all(map(out.waits, chain[1:], chain))


@pytest.mark.parametrize("spelling", [lambda x: x, lambda x: x.resource, lambda x: x.name])
def test_an_add_on_waits_for_a_release(stack, cluster, spelling):
    release = cluster.add_helm_release("policy", **REMOTE)
    cluster.add_addon("metrics-server", after=[spelling(release)])
    out = stack.synth()
    assert out.waits("addon-metrics-server-pre", "release-policy-post")
    assert out.spec("addon-metrics-server-pre")["addons"][0]["after"] == []


def test_a_chart_can_be_an_add_ons_prerequisite(stack, cluster):
    cluster.add_addon("adot")
    cluster.add_helm_release("certs", **{**REMOTE, "chart": "cert-manager"})
    assert stack.synth().waits("adot", "release-certs-post")


def test_a_release_waits_for_all_of_a_construct(stack, cluster):
    part = data_node(Construct(stack, "database"), "part")
    release = cluster.add_helm_release("web", **REMOTE, after=[part.node.scope])
    assert stack.synth().waits(release.resource, part)
    with pytest.raises(ValueError, match="after holds"):
        cluster.add_helm_release("other", **REMOTE, after=[cluster])


@pytest.mark.parametrize(
    ("after", "addon", "message"),
    [
        (["b"], "metrics-server", "each waits for the next"),
        (["a"], "metrics-server", "each waits for the next"),
        ([], "vpc-cni", "the nodes"),
        (["c"], "metrics-server", "is to follow c, which is no add-on or release"),
    ],
)
def test_an_order_that_cannot_be_met_is_an_error(stack, cluster, after, addon, message):
    cluster.add_helm_release("a", **REMOTE, after=after)
    cluster.add_helm_release("b", **REMOTE, after=["a"])
    cluster.add_addon(addon, after=["b"])
    with pytest.raises(RuntimeError, match=message):
        stack.synth()


def test_a_catalogued_chart_goes_to_the_system_nodes(stack, cluster):
    release = cluster.add_helm_release("lb", **CONTROLLER, values="replicaCount: 1\nclusterName: main\n")
    out = stack.synth()
    own, derived = out[release.resource]["values"]
    assert own == "replicaCount: 1\nclusterName: main\n"
    assert toleration(SYSTEM) in json.loads(derived)["tolerations"]
    assert json.loads(guarded(out, "lb")["values"]) == {**json.loads(derived), "replicaCount": 1}


def test_a_catalogued_chart_that_cannot_run_fails_the_synth(stack, cluster):
    cluster.add_helm_release("lb", **CONTROLLER, values={"nodeSelector": {"kubernetes.io/os": "windows"}})
    with pytest.raises(RuntimeError, match="addon-unschedulable  helm_release"):
        stack.synth()


@pytest.mark.parametrize(
    "values",
    [
        lambda x: {"password": x, "other": "hunter2", **NAMED},
        lambda x: {"nodeSelector": {"team": x}, **NAMED},
        lambda x: f"password: {x}",
        lambda x: [{"replicaCount": 1}, Fn.jsonencode({"password": x})],
    ],
)
def test_no_token_or_secret_reaches_the_guard(stack, cluster, values):
    secret = TerraformVariable(stack, "secret", type="string", sensitive=True).string_value
    release = cluster.add_helm_release("lb", **{**CONTROLLER, "version": secret}, values=values(secret))
    out = stack.synth()
    specs = json.dumps([out.spec(f"release-lb-{step}") for step in ("claim", "pre", "watch", "post")])
    assert "var.secret" not in specs
    assert "hunter2" not in specs
    assert out[release.resource]["set_wo_revision"] == 1


def test_text_stays_text(stack, cluster):
    release = cluster.add_helm_release("a", **REMOTE, values=[{"a": "${x} %{y} \\ud83d\\ude80 \N{ROCKET}"}, "b: ${z}"])
    assert stack.synth()[release.resource]["values"] == [
        '{"a":"$${x} %%{y} \\\\ud83d\\\\ude80 \N{ROCKET}"}',
        "b: $${z}",
    ]


def test_values_that_are_set_on_the_resource_are_left_alone(stack, cluster):
    release = cluster.add_helm_release("lb", **CONTROLLER, values=NAMED)
    release.resource.add_override("values", ["a: b"])
    out = stack.synth()
    assert out[release.resource]["values"] == ["a: b"]
    assert "values" not in guarded(out, "lb")


def test_a_second_synth_writes_the_same(stack, cluster):
    cluster.add_helm_release("lb", **CONTROLLER, values={"clusterName": cluster.resource.name})
    cluster.add_addon("metrics-server", after=[cluster.add_helm_release("web", chart=helm.APP)])
    assert stack.synth().json == stack.synth().json


def test_a_local_chart_is_shipped_under_a_name_that_follows_its_files(tmp_path):
    chart = shutil.copytree(helm.APP, tmp_path / "app")

    def synth(path):
        stack = Stack(tmp_path / "out")
        release = Cluster.from_name(stack, "eks", name="main").add_helm_release("web", chart=path)
        written = stack.synth()[release.resource]
        assert (tmp_path / "out/stacks/test" / written["chart"]).exists()
        assert (written["version"], written["chart"].split("/")[0]) == ("1.0.0", "assets")
        return written["chart"]

    first = synth(chart)
    assert name_of(first) == "app", "that is all that a plan shows of it"
    assert synth(shutil.copytree(chart, tmp_path / "elsewhere")) == first
    (chart / ".helmignore").write_text("# mine\n*.swp\n.idea/\n")
    first = synth(chart)
    (chart / ".idea").mkdir()
    for each in (".idea/state", "templates/.secret.yaml.swp"):
        (chart / each).touch()
    assert synth(chart) == first
    (chart / "templates/secret.yaml").rename(chart / "templates/_secret.yaml")
    renamed = synth(chart)
    (chart / "values.yaml").write_text("{}")
    assert len({first, renamed, synth(chart)}) == 3
    with tarfile.open(tmp_path / "app.tgz", "w:gz") as archive:
        archive.add(chart, "app")
    assert synth(str(tmp_path / "app.tgz")).endswith("/app.tgz")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"version": None}, "version is None. Write one exact version"),
        ({"version": "~2.1"}, "Write one exact version"),
        ({"repository": "stakater"}, "starts with https:// or oci://"),
        ({"repository": None}, "there is no chart at"),
        ({"chart": helm.APP}, "or leave out repository"),
        ({"chart": helm.APP, "repository": None}, "is 1.0.0. Leave it out"),
        ({"chart": helm.CHARTS, "repository": None}, "it has no Chart.yaml"),
        ({"chart": __file__, "repository": None}, "cannot be read as a folder or a .tgz"),
        ({"release_name": "Web_1"}, "lower-case"),
        ({"release_name": "a" * 54}, "up to 53"),
        ({"release_name": "taken"}, "taken is already the release taken in default"),
        ({"namespace": "a.b"}, "namespace is 'a.b'"),
        ({"values": {"a": {1, 2}}}, "it holds a set"),
        ({"values": "values.yaml"}, "must be a mapping"),
        ({"timeouts": 300}, "Write Timeouts"),
        ({"repository_username": "me"}, "give both"),
    ],
)
def test_bad_arguments(cluster, options, message):
    cluster.add_helm_release("taken", **REMOTE)
    with pytest.raises(ValueError, match=re.escape(message)):
        cluster.add_helm_release("web", **{**REMOTE, **options})
    with pytest.raises(ValueError, match="added twice"):
        cluster.add_helm_release("taken", **REMOTE, namespace="other")
    cluster.add_helm_release("web", **REMOTE, release_name="taken", namespace="other")


@pytest.mark.parametrize(
    ("own", "of_cluster", "seconds"),
    [
        ({}, {}, 600),
        ({"create": 1}, {"update": 40}, 60),
        ({}, {"create": 30, "update": 40}, 2400),
        ({"repair": 20}, {}, 1500),
    ],
)
def test_helms_timeout_follows_the_policy(stack, own, of_cluster, seconds):
    own, of_cluster = (Timeouts(**{k: timedelta(minutes=v) for k, v in x.items()}) for x in (own, of_cluster))
    cluster = Cluster.from_name(stack, "eks", name="main", timeouts=of_cluster)
    release = cluster.add_helm_release("web", **REMOTE, timeouts=own)
    out = stack.synth()
    assert out[release.resource]["timeout"] == seconds
    known = {"cluster": {"name": "main", "arn": "arn:aws:eks:us-east-1:111122223333:cluster/main"}}
    (told,) = guard_input.parse(json.dumps(out.spec("release-web-pre") | known)).releases
    assert told.deadlines == release_deadlines_of(own, of_cluster)


def test_each_cluster_has_a_provider_that_follows_the_aws_providers_roles(tmp_path):
    stack = Stack(tmp_path, profile="prod", assume_role=[{"roleArn": ROLE}, {"roleArn": f"{ROLE}2"}])
    clusters = [Cluster.from_name(stack, each, name=each) for each in "ab"]
    releases = [each.add_helm_release("web", **REMOTE) for each in clusters]
    out = stack.synth()
    for cluster, release, provider in zip(clusters, releases, out.json["provider"]["helm"], strict=True):
        assert out[release.resource]["provider"] == f"helm.{provider['alias']}"
        assert address(cluster.resource) in provider["kubernetes"]["host"]
        access = out.value(provider["kubernetes"]["exec"]["env"][guard_input.ACCESS_VARIABLE])
        assert (access["profile"], [x["arn"] for x in access["assume_role"]]) == ("prod", [ROLE, f"{ROLE}2"])


def test_the_provider_can_stay_while_the_last_release_goes(tmp_path):
    def providers(name, add):
        stack = Stack(tmp_path / name)
        add(Cluster.from_name(stack, "eks", name="main"))
        return stack.synth().json["provider"]["helm"]

    kept = providers("after", lambda cluster: cluster.add_helm_provider())
    assert kept == providers("before", lambda cluster: cluster.add_helm_release("web", **REMOTE))


def test_the_provider_takes_overrides(stack, cluster):
    cluster.add_helm_provider().add_override("kubernetes.proxy_url", "http://127.0.0.1:3128")
    (provider,) = stack.synth().json["provider"]["helm"]
    assert {"proxy_url", "host"} <= provider["kubernetes"].keys()


@pytest.mark.parametrize("version", ["2.17.0", "3.1.2"])
def test_a_provider_of_the_users_decides_the_version(stack, cluster, version):
    release = cluster.add_helm_release("web", **REMOTE)
    users_provider(stack, version)
    out = stack.synth()
    assert out.json["terraform"]["required_providers"]["helm"] == {"source": "helm", "version": version}
    assert len(out.json["provider"]["helm"]) == 2
    assert ("set_wo_revision" in out[release.resource]) == out[release.resource]["wait"] == (version == "3.1.2")


def test_version_2_is_given_no_sensitive_variable_to_print(stack, cluster):
    users_provider(stack, "2.17.0")
    secret = TerraformVariable(stack, "secret", type="string", sensitive=True)
    cluster.add_helm_release("web", **REMOTE, values={"password": secret.string_value})
    with pytest.raises(RuntimeError, match="would print the sensitive variable secret"):
        stack.synth()


def test_adopting_turns_off_the_claim_and_keeps_its_node(tmp_path):
    def claim(adopt):
        stack = Stack(tmp_path / str(adopt))
        Cluster.from_name(stack, "eks", name="main").add_helm_release("web", **REMOTE, adopt=adopt)
        return stack.synth().guard("release-web-claim")

    usual = claim(False)
    assert "guard claim" in usual.pop("provisioner")[0]["local-exec"]["command"]
    assert claim(True) == usual
    assert "${" not in usual["triggers_replace"]


@pytest.mark.parametrize("key", ["set", "set_list", "set_sensitive"])
def test_a_value_that_is_set_by_an_override_makes_the_guard_run_again(tmp_path, key):
    def trigger(value):
        stack = Stack(tmp_path / value)
        release = Cluster.from_name(stack, "eks", name="main").add_helm_release("web", **REMOTE)
        release.resource.add_override(key, [{"name": "password", "value": value}])
        return stack.synth().guard("release-web-post")["triggers_replace"]

    first = trigger("hunter2")
    assert (first != trigger("hunter3"), "hunter2" in first) == (True, False)


def test_a_release_that_is_not_waited_for_is_not_guarded(stack, cluster):
    release = cluster.add_helm_release("web", **REMOTE, wait=False)
    out = stack.synth()
    assert out[release.resource]["wait"] is False
    assert [each for each in out.resources if "guard_release-web" in each] == [out.address_of("release-web-claim")]


@pytest.mark.parametrize("version", ["2.14.1", "3.0.2"])
def test_a_provider_that_cannot_go_on_after_a_timeout_is_refused(stack, cluster, version):
    cluster.add_helm_provider(version=version)
    with pytest.raises(RuntimeError, match=r"Move to 3\.1 or later"):
        stack.synth()


def test_one_clusters_choice_of_version_holds_for_the_stack(stack, cluster):
    cluster.add_helm_provider(version="2.17.0")
    Cluster.from_name(stack, "other", name="other").add_helm_release("web", **REMOTE)
    assert stack.synth().json["terraform"]["required_providers"]["helm"]["version"] == "2.17.0"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_come_from_a_file_however_it_was_saved(stack, cluster, tmp_path, encoding):
    (tmp_path / "values.yaml").write_bytes("a: é\r\n".encode(encoding))
    release = cluster.add_helm_release("web", **REMOTE, values=tmp_path / "values.yaml")
    assert stack.synth()[release.resource]["values"] == ["a: é\n"]


def test_a_values_file_is_read_as_helm_reads_it(stack, cluster, tmp_path):
    text, file = "matchType:\t=\n---\n", tmp_path / "values.yaml"
    file.write_text(text)
    release = cluster.add_helm_release("web", **REMOTE, values=file)
    assert stack.synth()[release.resource]["values"] == [text]
    file.write_text("a: [")
    with pytest.raises(ValueError, match=r"values\.yaml, it is neither JSON nor YAML"):
        cluster.add_helm_release("other", **REMOTE, values=file)


def test_ready_and_after_take_in_the_whole_of_a_controller(stack, cluster):
    controller = cluster.add_load_balancer_controller()
    pool = cluster.add_karpenter(install=True).add_node_pool("general")
    cluster.add_addon("metrics-server", after=[pool])
    ready = cluster.ready
    out = stack.synth()
    chain = [pool.release.resource, "metrics-server", controller.release.resource, ready]
    assert all(map(out.waits, chain[1:], chain))


def test_a_release_does_not_pass_for_the_software_that_it_is_named_after(stack, cluster):
    cluster.add_helm_release("karpenter", **REMOTE)
    assert "values" not in stack.synth().all("helm_release")[0]


def test_a_destroy_clears_what_each_controller_made_while_it_runs(stack, cluster):
    balancer = cluster.add_load_balancer_controller().release.resource
    karpenter = cluster.add_karpenter(install=True)
    pool = karpenter.add_node_pool("general").release.resource
    own = cluster.add_helm_release("reloader", **REMOTE).resource
    out = stack.synth()
    controller, crds = karpenter.release.resource, karpenter.crds.resource
    chain = ["cluster-protect", "cluster-unpublish", own, balancer, "cluster-drain", pool, controller, crds]
    assert all(map(out.waits, chain, chain[1:]))
    assert [name for name in out.resources if name.startswith("aws_") and out.waits(name, "cluster-drain")] == []


def test_karpenter_removes_its_nodes_with_its_rights_when_the_user_installs_its_chart(stack, cluster):
    values = cluster.add_karpenter().helm_values
    own = cluster.add_helm_release("own", chart=helm.KARPENTER, namespace="kube-system", values=values)
    out = stack.synth()
    needs = [name for name in out.resources if re.match(r"aws_\w+\.eks_karpenter_", name)]
    assert needs and all(out.waits(own.resource, each) for each in needs)
    assert out.waits("cluster-drain", own.resource)


def test_a_release_that_a_pool_follows_is_uninstalled_after_the_drain(stack, cluster):
    own = cluster.add_helm_release("reloader", **REMOTE)
    karpenter = cluster.add_karpenter(install=True)
    karpenter.add_node_pool("general", after=[own])
    out = stack.synth()
    assert out.waits("cluster-drain", own.resource)
    assert not out.waits(own.resource, "cluster-drain")


@pytest.mark.parametrize(("releases", "steps"), [((), []), (("reloader",), ["unpublish"])])
def test_a_stack_gets_only_the_steps_of_a_destroy_that_it_needs(stack, cluster, releases, steps):
    cluster.add_karpenter()
    for name in releases:
        cluster.add_helm_release(name, **REMOTE)
    names = " ".join(stack.synth().resources)
    assert [step for step in ("unpublish", "drain") if f"cluster-{step}" in names] == steps
