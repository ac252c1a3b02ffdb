"""The load balancer controller, Karpenter's charts and pools, and roles for service accounts."""

import email
import json
import re
import tomllib
from datetime import timedelta

import pytest
from cdktf import TerraformVariable

from eksready.model.iam import IRSA_ANNOTATION
from eksready_cdktf import Cluster, ExistingVpc, Taint, Vpc
from tests.constructs.synth import APPS, KEY, POLICY, ROLE, SYSTEM, Stack, toleration
from tests.support import helm

READ = {"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": ["*"]}
MIRROR = "111122223333.dkr.ecr.us-east-1.amazonaws.com/mirror/controller"


def with_system_group(stack, size=2, **options):
    cluster = stack.cluster(**options)
    cluster.add_node_group("system", taints=[SYSTEM], system=True, min_size=size)
    return cluster


def values(output, release):
    merged = {}
    for each in output[release.resource]["values"]:
        merged |= output.value(each)
    return merged


def specs(output, pool):
    node_class, node_pool = values(output, pool.release)["objects"]
    return node_class["spec"], node_pool["spec"]


def requirements(spec):
    return {each["key"].rpartition("/")[2]: each["values"] for each in spec["template"]["spec"]["requirements"]}


def association(output, account):
    (found,) = (name for name, body in output.resources.items() if body.get("service_account") == account)
    return found


def test_a_role_by_pod_identity_comes_before_the_releases_of_its_namespace(stack):
    cluster = with_system_group(stack)
    web = cluster.add_helm_release("web", chart=helm.APP, namespace="shop")
    other = cluster.add_helm_release("other", chart=helm.APP)
    role = cluster.add_service_account_role(
        "web", namespace="shop", service_account="web", policy_statements=[READ], policy_arns=[POLICY]
    )
    output = stack.synth()
    assert output.trust(role.role)["Principal"] == {"Service": "pods.eks.amazonaws.com"}
    assert (output.statements(role.role), output.policies(role.role)) == ([READ], {"extra"})
    assert output[role.ready]["input"] == {"name": "web", "annotations": {}}
    assert output.waits(role.ready, association(output, "web")) and output.waits(role.ready, "eks-pod-identity-agent")
    assert output.waits(web.resource, role.ready) and not output.waits(other.resource, role.ready)
    assert output.warnings == []


@pytest.mark.parametrize("labels", [None, {"compute": "fargate"}])
def test_a_role_is_by_irsa_where_fargate_may_take_its_pods(stack, labels):
    cluster = with_system_group(stack)
    role = cluster.add_service_account_role("web", namespace="shop", service_account="web", policy_statements=[READ])
    release = cluster.add_helm_release(
        "web",
        chart=helm.APP,
        values={"serviceAccount": {"name": role.service_account, "annotations": role.annotations}},
    )
    cluster.add_fargate_profile("shop", namespaces=["sh*"], labels=labels)
    output = stack.synth()
    assert "system:serviceaccount:shop:web" in output.trust(role.role)["Condition"]["StringEquals"].values()
    assert list(output[role.ready]["input"]["annotations"]) == [IRSA_ANNOTATION]
    assert output.all("aws_eks_pod_identity_association") == []
    assert output.waits(release.resource, role.ready) and output.warnings == []


def test_irsa_that_synth_chose_warns_if_nothing_takes_the_annotation(stack):
    cluster = stack.cluster()
    cluster.add_fargate_profile("all", namespaces=["*"])
    cluster.add_service_account_role("web", namespace="shop", service_account="web", policy_statements=[READ])
    cluster.add_service_account_role("told", namespace="shop", service_account="told", role=ROLE, identity="irsa")
    (warning,) = stack.synth().warnings
    assert "role web is by IRSA" in warning


def test_pod_identity_is_refused_where_there_is_only_fargate(stack):
    cluster = stack.cluster()
    cluster.add_fargate_profile("all", namespaces=["*"])
    cluster.add_load_balancer_controller(identity="pod-identity")
    with pytest.raises(RuntimeError, match="Pod Identity does not work on Fargate"):
        stack.synth()


@pytest.mark.parametrize("account", ["web", "karpenter", "aws-node", "aws-load-balancer-controller"])
def test_a_service_account_has_one_role(stack, account):
    cluster = with_system_group(stack)
    cluster.add_karpenter()
    cluster.add_load_balancer_controller()
    cluster.add_service_account_role("first", namespace="kube-system", service_account="web", role=ROLE)
    cluster.add_service_account_role("second", namespace="kube-system", service_account=account, role=ROLE)
    with pytest.raises(RuntimeError, match=f"kube-system/{account} has a role from"):
        stack.synth()


def test_a_cluster_made_elsewhere_takes_a_role_and_the_load_balancer_controller(stack):
    cluster = Cluster.from_name(stack, "old", name="old")
    role = cluster.add_service_account_role("web", namespace="shop", service_account="web", identity="irsa")
    controller = cluster.add_load_balancer_controller(tag_private_subnets=["subnet-a"], tag_public_subnets=["subnet-p"])
    output = stack.synth()
    assert "data.aws_iam_openid_connect_provider" in output.trust(role.role)["Principal"]["Federated"]
    written = values(output, controller.release)
    assert re.fullmatch(r"\$\{data\.aws_eks_cluster\.\w+\.vpc_config\[0\]\.vpc_id\}", written["vpcId"])
    assert "defaultTargetType" not in written, "its CNI may not give pods addresses in the VPC"
    assert {(each["resource_id"], each["key"]) for each in output.all("aws_ec2_tag")} == {
        ("subnet-a", "kubernetes.io/role/internal-elb"),
        ("subnet-p", "kubernetes.io/role/elb"),
    }


def test_the_load_balancer_controller_runs_on_the_system_group_before_what_makes_services(stack):
    cluster = with_system_group(stack, tags={"team": "web", "note": "a: b"})
    web = cluster.add_helm_release("web", chart=helm.APP)
    controller = cluster.add_load_balancer_controller(values={"replicaCount": 3})
    output = stack.synth()
    release, written = output[controller.release.resource], values(output, controller.release)
    assert (release["repository"], release["version"]) == ("https://aws.github.io/eks-charts", "3.5.0")
    assert (written["clusterName"], written["keepTLSSecret"], written["replicaCount"]) == ("main", True, 3)
    assert "aws_region" in written["region"] and "vpc_id" in written["vpcId"]
    assert (written["tolerations"], written["defaultTags"]) == ([toleration(SYSTEM)], {"team": "web"})
    for earlier in (association(output, "aws-load-balancer-controller"), controller.crds.resource, "coredns"):
        assert output.waits(controller.release.resource, earlier)
    assert output.waits(web.resource, "release-aws-load-balancer-controller-post")
    assert output.all("aws_ec2_tag") == [], "the subnets' tags belong to whoever made them"
    assert output.warnings == []


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"vpc": None, "ip_family": "ipv6"}, {"ingressClassParams": {"spec": {"ipAddressType": "dualstack"}}}),
        ({"auto_mode": True}, {"enableServiceMutatorWebhook": False}),
    ],
)
def test_the_load_balancer_controller_suits_its_cluster(stack, options, expected):
    controller = with_system_group(stack, **options).add_load_balancer_controller()
    assert values(stack.synth(), controller.release).items() >= {"defaultTargetType": "ip", **expected}.items()


@pytest.mark.parametrize(("version", "has_gate"), [(None, True), ("3.0.0", True), ("1.13.4", False), ("var", False)])
def test_an_objects_own_tags_win_where_the_controller_has_the_gate(stack, version, has_gate):
    if version == "var":
        version = TerraformVariable(stack, "chart", type="string").string_value
    cluster = with_system_group(stack, tags={"team": "web", "service.k8s.aws/stack": "a"})
    controller = cluster.add_load_balancer_controller(version=version)
    written = values(stack.synth(), controller.release)
    assert written["defaultTags"] == {"team": "web"}
    gates = {"featureGates": {"EnableDefaultTagsLowPriority": True}}
    assert written.get("controllerConfig") == (gates if has_gate else None)


def test_on_fargate_both_controllers_use_irsa_and_coredns_waits_for_the_pool(stack):
    cluster = stack.cluster()
    cluster.add_fargate_profile("controllers", namespaces=["controllers"])
    controller = cluster.add_load_balancer_controller(namespace="controllers")
    karpenter = cluster.add_karpenter(namespace="controllers", install=True)
    pool = karpenter.add_node_pool("general")
    output = stack.synth()
    for release in (controller.release, karpenter.release):
        assert list(values(output, release)["serviceAccount"]["annotations"]) == [IRSA_ANNOTATION]
    assert values(output, karpenter.release)["controller"]["resources"]["requests"]["memory"] == "1Gi"
    assert output.waits("coredns", pool.release.resource) and output.waits(controller.release.resource, "coredns")
    assert output.warnings == []


@pytest.mark.parametrize("method", ["add_karpenter", "add_load_balancer_controller"])
def test_a_vpc_without_nat_needs_a_mirror_of_the_image(tmp_path, method):
    def synth(folder, **options):
        stack = Stack(tmp_path / folder)
        cluster = with_system_group(stack, vpc=Vpc(stack, "vpc", nat_gateways=0))
        made = getattr(cluster, method)(**({"install": True} if method == "add_karpenter" else {}), **options)
        return stack.synth(), made.release

    with pytest.raises(RuntimeError, match="write image_repository"):
        synth("public")
    synth("own", values="image: {repository: mirror}\ncontroller: {image: {repository: mirror}}")
    output, release = synth("mirrored", image_repository=MIRROR)
    written = values(output, release)
    assert written.get("controller", written)["image"] == {"repository": MIRROR}
    service = "sqs" if method == "add_karpenter" else "elasticloadbalancing"
    (endpoint,) = (name for name in output.resources if f"_endpoint-{service}_" in name)
    assert output.waits(release.resource, endpoint)


@pytest.mark.parametrize(
    ("method", "options"), [("add_karpenter", {"install": True}), ("add_load_balancer_controller", {})]
)
def test_values_cannot_take_a_controller_away_from_its_role(stack, method, options):
    getattr(with_system_group(stack), method)(values="serviceAccount: {name: other}", **options)
    with pytest.raises(RuntimeError, match=r"Leave out serviceAccount\.name"):
        stack.synth()


def test_a_brought_role_goes_by_irsa_to_the_service_account_that_values_name(stack):
    own = {"serviceAccount": {"name": "other"}}
    controller = with_system_group(stack).add_load_balancer_controller(role=ROLE, identity="irsa", values=own)
    assert values(stack.synth(), controller.release)["serviceAccount"]["name"] == "other"


def test_the_policies_fit_in_a_role_with_the_longest_name(stack):
    cluster = with_system_group(stack, name="n" * 100)
    controller, karpenter = cluster.add_load_balancer_controller(), cluster.add_karpenter(install=True)
    karpenter.add_node_pool("general", capacity_types=["spot"], disk_key=KEY)
    output = stack.synth()
    for role in (controller.role, karpenter.controller_role):
        text = json.dumps(output.statements(role), separators=(",", ":"))
        assert "arn:aws:" not in text.replace(KEY, "")
        # No partition, region, account or VPC is this long. A role's inline policies may have 10,240 characters.
        assert len(re.sub(r"\$\{[^}]*\}", "x" * 25, text)) < 9000


def test_the_load_balancer_controller_changes_nothing_of_another_cluster(stack):
    controller = with_system_group(stack).add_load_balancer_controller()
    statements = stack.synth().statements(controller.role)
    free = {x for each in statements if '"main"' not in json.dumps(each.get("Condition")) for x in each["Action"]}
    writes = {each for each in free if not re.search(r":(Describe|Get|List)|WebA[Cc][Ll]|^shield:", each)}
    assert writes == {"iam:CreateServiceLinkedRole", "ec2:CreateSecurityGroup"}


def test_karpenter_comes_in_order_and_goes_before_what_it_needs(stack):
    cluster = with_system_group(stack, vpc=None)
    web = cluster.add_helm_release("web", chart=helm.APP)
    karpenter = cluster.add_karpenter(install=True)
    pool = karpenter.add_node_pool("general")
    output = stack.synth()
    chain = [each.resource for each in (web, pool.release, karpenter.release, karpenter.crds)]
    assert all(map(output.waits, chain, chain[1:]))
    own = [name for name in output.resources if re.match(r"aws_\w+\.eks_karpenter_|aws_nat_gateway", name)]
    assert len(own) > 10 and all(output.waits(karpenter.release.resource, each) for each in own)
    for release in (karpenter.release, karpenter.crds):
        written = output[release.resource]
        assert (written["repository"], written["version"]) == ("oci://public.ecr.aws/karpenter", "1.14.1")
    assert values(output, karpenter.crds) == {"additionalAnnotations": {"helm.sh/resource-policy": "keep"}}
    assert values(output, karpenter.release)["tolerations"][0] == toleration(SYSTEM)
    assert output.warnings == []


@pytest.mark.parametrize(("nodes", "replicas"), [(1, 1), (2, 2), (5, 2)])
def test_karpenter_has_no_more_replicas_than_nodes(stack, nodes, replicas):
    karpenter = with_system_group(stack, nodes).add_karpenter(install=True)
    assert values(stack.synth(), karpenter.release)["replicas"] == replicas


@pytest.mark.parametrize("enabled", [True, False])
def test_karpenter_may_read_zonal_shifts_if_it_is_told_to_follow_them(stack, enabled):
    karpenter = with_system_group(stack).add_karpenter(install=True, values={"settings": {"enableZonalShift": enabled}})
    actions = {action for each in stack.synth().statements(karpenter.controller_role) for action in each["Action"]}
    assert ("arc-zonal-shift:GetManagedResource" in actions) == enabled


def test_karpenter_without_install_is_as_it_was_released(stack):
    """A change to these would upgrade the chart of everyone who installs it themselves."""
    karpenter = with_system_group(stack).add_karpenter()
    output = stack.synth()
    (written,) = (each for each in output.locals.values() if "settings" in each)
    assert json.loads(re.sub(r"\$\{(\w+)\.\w+\.(\w+)\}", r"\1.\2", json.dumps(written))) == {
        "settings": {
            "clusterName": "aws_eks_cluster.name",
            "clusterEndpoint": "aws_eks_cluster.endpoint",
            "interruptionQueue": "aws_sqs_queue.name",
            "isolatedVPC": False,
        },
        "serviceAccount": {"name": "aws_eks_pod_identity_association.service_account"},
        "dnsPolicy": "Default",
        "tolerations": [toleration(SYSTEM), {"key": "CriticalAddonsOnly", "operator": "Exists"}],
        "nodeSelector": {"eksready/system": "true"},
    }
    assert karpenter.release is None and "helm" not in output.json["provider"]


def test_a_pool_can_follow_a_chart_that_the_user_installs(stack):
    cluster = with_system_group(stack)
    karpenter = cluster.add_karpenter()
    with pytest.raises(ValueError, match=r"Write add_karpenter\(install=True\), or after="):
        karpenter.add_node_pool("general")
    own = cluster.add_helm_release("own", chart=helm.KARPENTER, namespace="kube-system", values=karpenter.helm_values)
    pool = karpenter.add_node_pool("general", after=[own])
    assert stack.synth().waits(pool.release.resource, own.resource)


@pytest.mark.parametrize(("provider", "takes_over"), [("3.1.1", True), ("2.17.0", None)])
def test_crds_that_exist_are_taken_over_where_the_provider_can(stack, provider, takes_over):
    cluster = with_system_group(stack)
    made = [cluster.add_load_balancer_controller(), cluster.add_karpenter(install=True, adopt=True)]
    cluster.add_helm_provider(version=provider)
    output = stack.synth()
    assert [output[each.crds.resource].get("take_ownership") for each in made] == [takes_over] * 2
    assert all(("take_ownership" in output[each.crds.resource]) == bool(takes_over) for each in made)


def test_a_controller_that_exists_stops_the_deploy_before_its_crds_change(stack):
    cluster = with_system_group(stack)
    made = [cluster.add_load_balancer_controller(), cluster.add_karpenter(install=True)]
    output = stack.synth()
    for each in made:
        claim = f"release-{each.release.name}-claim"
        assert output.waits(each.crds.resource, claim) and output.waits(claim, "coredns")
        assert output.waits(f"release-{each.release.name}-pre", each.crds.resource)


def test_karpenter_moves_to_another_namespace_without_its_crds_and_its_pools(tmp_path):
    def synth(namespace):
        stack = Stack(tmp_path / namespace)
        karpenter = with_system_group(stack).add_karpenter(install=True, namespace=namespace)
        pool = karpenter.add_node_pool("general")
        output = stack.synth()
        return output, output[karpenter.crds.resource], output[pool.release.resource]

    (_, _, old_pool), (output, crds, new_pool) = synth("kube-system"), synth("karpenter")
    assert new_pool["namespace"] == old_pool["namespace"], "uninstalling it would terminate its nodes"
    first = output.address_of("first-namespace")
    (guarded,) = output.spec("release-karpenter-crd-post")["releases"]
    assert crds["namespace"] == guarded["namespace"] == f"${{{first}.input}}"
    assert output.resources[first] == {"input": "karpenter", "lifecycle": {"ignore_changes": ["input"]}}


def test_a_chart_that_is_too_old_for_the_cluster_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"Kubernetes 1\.34 needs 1\.6\.0 or later"):
        with_system_group(Stack(tmp_path / "old")).add_karpenter(install=True, version="1.5.8")
    stack = Stack(tmp_path / "variable")
    version = TerraformVariable(stack, "kubernetes", type="string").string_value
    with_system_group(stack, version=version).add_karpenter(install=True, version="1.5.8")
    assert "is too old for Kubernetes" in stack.synth().conditions()
    stack = Stack(tmp_path / "new")
    with_system_group(stack, version="1.37").add_karpenter(install=True)
    assert any("is known to suit Kubernetes up to 1.36" in each for each in stack.synth().warnings)


def test_a_pool_has_safe_defaults(stack):
    cluster = with_system_group(stack, tags={"team": "web"}, prefix_delegation=True)
    pool = cluster.add_karpenter(install=True).add_node_pool("general")
    output = stack.synth()
    node_class, node_pool = specs(output, pool)
    assert requirements(node_pool) == {
        "os": ["linux"],
        "arch": ["amd64"],
        "capacity-type": ["on-demand"],
        "instance-category": ["c", "m", "r"],
        "instance-generation": ["4"],
        "instance-hypervisor": ["xen"],
    }
    assert (node_pool["limits"], node_pool["disruption"]["budgets"]) == ({"cpu": "1000"}, [{"nodes": "10%"}])
    assert node_class["metadataOptions"].items() >= {"httpTokens": "required", "httpPutResponseHopLimit": 1}.items()
    assert [each["ebs"]["encrypted"] for each in node_class["blockDeviceMappings"]] == [True]
    assert (node_class["tags"], node_class["kubelet"]) == ({"team": "web"}, {"maxPods": 110})
    assert node_class["subnetSelectorTerms"] == [{"id": "subnet-a"}, {"id": "subnet-b"}]
    (image,) = node_class["amiSelectorTerms"]
    holder = output.resources[image["id"][2:].removesuffix(".input}")]
    assert holder["lifecycle"]["ignore_changes"] == ["input"], "a new AMI would replace every node"
    assert "/1.34/amazon-linux-2023/x86_64/standard/" in holder["triggers_replace"]


@pytest.mark.parametrize(
    ("options", "images"),
    [
        ({"instance_types": ["m7g.large", "m7i.large"]}, ["arm64/standard", "x86_64/standard"]),
        ({"instance_categories": ["g", "p"]}, ["x86_64/nvidia"]),
        ({"os": "bottlerocket", "architectures": ["arm64"]}, ["aws-k8s-1.34/arm64"]),
        ({"ami_alias": "bottlerocket@v1.52.0"}, []),
        ({"image_id": "ami-0abc"}, []),
        ({"node_class_spec": {"amiFamily": "Bottlerocket"}}, ["aws-k8s-1.34/x86_64"]),
    ],
)
def test_a_pools_images_suit_its_instances(stack, options, images):
    with_system_group(stack).add_karpenter(install=True).add_node_pool("general", **options)
    parameters = stack.synth().json["data"].get("aws_ssm_parameter", {}).values()
    assert sorted("/".join(each["name"].split("/")[-4:-2]) for each in parameters) == images


@pytest.mark.parametrize(
    ("os", "own", "family", "disks"),
    [
        (None, {"amiSelectorTerms": [{"name": "mine-*"}]}, "AL2023", 1),
        ("bottlerocket", {"amiSelectorTerms": [{"name": "mine-*"}]}, "Bottlerocket", 2),
        (None, {"amiSelectorTerms": [{"name": "mine-*"}], "amiFamily": "Custom"}, "Custom", 1),
        (None, {"amiSelectorTerms": [{"alias": "bottlerocket@latest"}]}, None, 2),
        (None, {"amiFamily": "Bottlerocket"}, "Bottlerocket", 2),
    ],
)
def test_the_family_and_the_disks_suit_images_that_the_spec_names(stack, os, own, family, disks):
    pool = with_system_group(stack).add_karpenter(install=True).add_node_pool("general", os=os, node_class_spec=own)
    node_class, _ = specs(stack.synth(), pool)
    assert (node_class.get("amiFamily"), len(node_class["blockDeviceMappings"])) == (family, disks)


def test_none_in_a_spec_takes_a_default_out(stack):
    karpenter = with_system_group(stack).add_karpenter(install=True)
    bare = {"template": {"metadata": None, "spec": {"taints": None}}}
    pool = karpenter.add_node_pool("general", node_pool_spec=bare, node_class_spec={"blockDeviceMappings": None})
    node_class, _ = specs(stack.synth(), pool)
    assert node_class["blockDeviceMappings"] in (None, "${null}")


def test_a_pools_user_data_leaves_karpenter_nothing_to_guess(stack):
    karpenter = with_system_group(stack).add_karpenter(install=True)
    whole = 'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="b"\n\n--b--\n'
    tables = ["[settings.kernel]\nlockdown = 'integrity'", "[settings.kernel.sysctl]\n'vm.swappiness' = '1'"]
    pools = [
        karpenter.add_node_pool("parts", user_data=["#cloud-config\npackages: [jq]", "#!/bin/sh\necho a: ${HOME}"]),
        karpenter.add_node_pool("whole", user_data=whole),
        karpenter.add_node_pool("toml", user_data=tables, os="bottlerocket"),
    ]
    output = stack.synth()
    mime, kept, toml = (specs(output, each)[0]["userData"] for each in pools)
    config, script = email.message_from_string(mime).get_payload()
    assert (config.get_content_type(), script.get_content_type()) == ("text/cloud-config", "text/x-shellscript")
    assert "a: $${HOME}" in script.get_payload() and kept == whole
    assert tomllib.loads(toml) == {"settings": {"kernel": {"lockdown": "integrity", "sysctl": {"vm.swappiness": "1"}}}}


def test_a_pools_options_reach_its_objects(stack):
    subnets = TerraformVariable(stack, "subnets", type="list(string)").list_value
    karpenter = with_system_group(stack, vpc=ExistingVpc(private_subnet_ids=subnets)).add_karpenter(install=True)
    pool = karpenter.add_node_pool(
        "batch",
        capacity_types=["spot", "on-demand"],
        requirements=[{"key": "karpenter.k8s.aws/instance-generation", "operator": "Gt", "values": ["6"]}],
        limits={},
        labels={"team": "batch"},
        taints=[Taint("batch")],
        consolidate_after=None,
        expire_after=timedelta(minutes=90),
        disruption_budgets=[{"nodes": 0, "schedule": "0 9 * * 1-5", "duration": "8h"}],
        ami_alias="bottlerocket@latest",
        disk_size=200,
        disk_key=KEY,
        node_class_spec={"detailedMonitoring": True},
    )
    output = stack.synth()
    node_class, node_pool = specs(output, pool)
    node = node_pool["template"]["spec"]
    assert requirements(node_pool)["instance-generation"] == ["6"] and "limits" not in node_pool
    assert (node["taints"], node["expireAfter"]) == ([{"key": "batch", "effect": "NoSchedule"}], "90m")
    assert (node_pool["disruption"]["consolidateAfter"], node_pool["disruption"]["budgets"][0]["nodes"]) == (
        "Never",
        "0",
    )
    assert [each["ebs"]["volumeSize"] for each in node_class["blockDeviceMappings"]] == ["4Gi", "200Gi"]
    assert "for each in" in node_class["subnetSelectorTerms"] and node_class["detailedMonitoring"]
    actions = {action for each in output.statements(karpenter.controller_role) for action in each["Action"]}
    assert {"iam:CreateServiceLinkedRole", "kms:CreateGrant"} <= actions


@pytest.mark.parametrize(("pool", "fits"), [("tools", True), ("other", False), (None, False)])
def test_only_the_pools_in_the_code_count_as_compute(stack, pool, fits):
    cluster = with_system_group(stack)
    karpenter = cluster.add_karpenter(install=True)
    made = pool and karpenter.add_node_pool(pool, taints=[APPS])
    cluster.add_addon("metrics-server", configuration={"nodeSelector": {"karpenter.sh/nodepool": "tools"}})
    if fits:
        output = stack.synth()
        assert toleration(APPS) in output.values("metrics-server")["tolerations"]
        assert output.waits("metrics-server", made.release.resource)
    else:
        with pytest.raises(RuntimeError, match="addon-unschedulable"):
            stack.synth()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "General"}, "lower-case"),
        ({"name": "p" * 39}, "up to 38"),
        ({"instance_typs": ["m6i.large"]}, "Did you mean 'instance_types'"),
        ({"instance_types": ["m7g.large"], "architectures": ["amd64"]}, "instance types are arm64"),
        ({"instance_categories": ["m", "g"]}, "separate pools"),
        ({"capacity_types": ["ondemand"]}, "Did you mean 'on-demand'"),
        ({"capacity_types": "spot"}, "Write a list"),
        ({"requirements": [{"key": "a", "operator": "Gt", "values": [4]}]}, "list of strings"),
        ({"requirements": [{"key": "karpenter.k8s.aws/instance-gpu-count", "operator": "Exists"}]}, "no accelerators"),
        ({"limits": {"memory": "100GB"}}, "a quantity"),
        ({"labels": {"karpenter.sh/nodepool": "a"}}, "Karpenter's to set"),
        ({"tags": {"kubernetes.io/cluster/main": "owned"}}, "Karpenter's to set"),
        ({"disruption_budgets": [{"nodes": "1", "schedule": "@daily"}]}, "Write both"),
        ({"disruption_budgets": [{"nodes": "1", "schedule": "@daily", "duration": "1d"}]}, "'8h', '30m'"),
        ({"disruption_budgets": [{"nodes": "1", "schedule": "0 9 * *", "duration": "1h"}]}, "five cron fields"),
        ({"disruption_budgets": [{"nodes": "1", "reasons": ["Drift"]}]}, "Did you mean 'Drifted'"),
        ({"requirements": [{"key": "a", "operator": "Gt", "values": ["4Gi"]}]}, "one whole number"),
        ({"requirements": [{"key": "a", "operator": "Lt", "values": ["4", "5"]}]}, "one whole number"),
        ({"requirements": [{"key": "a", "operator": "In", "values": ["b"], "minValues": 2}]}, "from 1 to 1"),
        ({"requirements": [{"key": "karpenter.sh/nodepool", "operator": "Exists"}]}, "does not let a pool"),
        ({"capacity_types": ["reserved", "on-demand"]}, "capacityReservationSelectorTerms"),
        ({"user_data": "#!/bin/sh\ntrue\nexit", "os": "bottlerocket"}, "not TOML"),
        ({"user_data": "#!/bin/sh\nkubelet --register-with-taints=a:NoSchedule"}, "sets taints"),
        ({"os": "al2023", "node_class_spec": {"amiFamily": "Bottlerocket"}}, "Keep one of them"),
        ({"image_id": "ami-0a", "node_class_spec": {"amiSelectorTerms": [{"name": "a"}]}}, "Leave out ami_alias"),
        ({"node_class_spec": {"blockDeviceMappings": [{"ebs": {"kmsKeyID": "alias/disks"}}]}}, "a key's ARN"),
        ({"expire_after": timedelta()}, "Write None for never"),
        ({"expire_after": "720h"}, "Write timedelta"),
        ({"ami_alias": "al2023"}, "al2023@latest"),
        ({"ami_alias": "al2023@latest", "os": "bottlerocket"}, "Keep one of them"),
        ({"node_class_spec": {"role": "nodes"}}, "cannot write to IAM"),
        ({"node_class_spec": {"spec": {"detailedMonitoring": True}}}, "only what is under that"),
        ({"node_pool_spec": {"template": {"spec": None}}}, "template.spec cannot be used"),
        ({"node_pool_spec": {"template": {"spec": {"requirements": [{"key": "a"}]}}}}, "operator is None"),
        ({"node_pool_spec": {"template": {"spec": {"taints": [{"key": "a"}]}}}}, "effect is None"),
        ({"node_pool_spec": {"template": {"metadata": {"labels": ["a"]}}}}, "labels cannot be used"),
    ],
)
def test_a_wrong_pool_says_what_to_write(stack, options, message):
    karpenter = stack.cluster().add_karpenter(install=True)
    with pytest.raises(ValueError, match=message):
        karpenter.add_node_pool(**{"name": "general", **options})


@pytest.mark.parametrize(
    ("add", "message"),
    [
        (lambda x: x.add_karpenter(version="1.14.1"), "Write install=True"),
        (lambda x: x.add_karpenter(install=True), "Auto Mode owns the CRDs"),
        (lambda x: x.add_load_balancer_controller(valus={}), "Did you mean 'values'"),
        (lambda x: x.add_load_balancer_controller(image_repository="mirror/controller:v3"), "with no tag"),
        (lambda x: x.add_load_balancer_controller(repository="./nowhere"), "there is no chart at"),
        (lambda x: x.add_load_balancer_controller(role=ROLE, policy_arns=[POLICY]), "nothing is attached"),
        (lambda x: x.add_service_account_role("a", namespace="*", service_account="a"), "a namespace's name"),
        (lambda x: x.add_service_account_role("a", namespace="a", service_account="a", identity="node"), "irsa"),
    ],
)
def test_a_wrong_option_says_what_to_write(stack, add, message):
    with pytest.raises(ValueError, match=message):
        add(stack.cluster(auto_mode=True))


def test_a_second_synth_writes_the_same(stack):
    cluster = with_system_group(stack)
    cluster.add_load_balancer_controller()
    cluster.add_karpenter(install=True).add_node_pool("general", capacity_types=["spot"])
    cluster.add_service_account_role("web", namespace="shop", service_account="web", policy_statements=[READ])
    assert stack.synth().json == stack.synth().json
