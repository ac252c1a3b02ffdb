"""Changes to a cluster that already runs, each beside the nearest plan that must pass. All go through the command."""

import hashlib
import json

import pytest

from tests.check.builders import (
    ADDON,
    CLUSTER,
    CREATE_FIRST,
    DELETE,
    GROUP,
    KEEP,
    REPLACE,
    TAINTS,
    UNKNOWN,
    UPDATE,
    addon,
    cluster,
    group,
    plan,
    resource,
    run,
)

OLD, DNS = cluster(**KEEP), addon(values="", **KEEP)
OTHER, PROFILE, ENTRY = "aws_eks_node_group.other", "aws_eks_fargate_profile.pods", "aws_eks_access_entry.me"
KEY, KEY_ARN = "aws_kms_key.old", "arn:aws:kms:us-east-1:1:key/old"
GUARD, OURS = "terraform_data.eks_guard_nodes-other-rollout_0A1B2C3D", {"eksready/node-group": "apps"}
ROLE = "arn:aws:iam::1:role/ci/deployer"


def checked(*resources, data=()):
    document = plan(*resources)
    document["prior_state"] = {"values": {"root_module": {"resources": list(data)}}}
    result = run("check", "-", "--format", "json", stdin=json.dumps(document))
    report = json.loads(result.stdout)
    assert result.exit_code == any(each["severity"] == "error" for each in report["findings"])
    return report


def found(*resources, **options):
    return {(x["severity"], x["rule"], x["subject"]) for x in checked(*resources, **options)["findings"]}


def only(*resources, **options):
    (finding,) = checked(*resources, **options)["findings"]
    return finding


def unchecked(*resources, **options):
    return {each["rule"] for each in checked(*resources, **options)["not_checked"]}


def read(address, **values):
    _, kind, name = address.split(".")
    return {"address": address, "mode": "data", "type": kind, "name": name, "values": values}


def changed(name, before, after, make=cluster, /, **others):
    return make(**{name: after}, before={name: before}, **UPDATE, **others)


def with_unknown(one, name, key, *references):
    """Leaves an argument of a nested block for the apply, as the provider does."""
    change, block = one
    change["change"]["after"][name] = [{k: v for k, v in change["change"]["after"][name][0].items() if k != key}]
    change["change"]["after_unknown"][name] = [{key: True}]
    block["expressions"][name] = [{key: {"references": list(references)}}]
    return change, block


def profile(address=PROFILE, **options):
    selector = [{"namespace": "kube-system"}]
    name = address.split(".")[1]
    return resource(address, cluster_name="main", fargate_profile_name=name, selector=selector, **options)


def machines(address="aws_autoscaling_group.nodes", **options):
    tag = [{"key": "kubernetes.io/cluster/main"}]
    return resource(address, name=address.split(".")[1], desired_capacity=2, max_size=4, tag=tag, **options)


def renamed(**options):
    return group(node_group_name=UNKNOWN, before={"node_group_name": "apps"}, **options)


ON_FARGATE = addon(values={"computeType": "Fargate"}, **KEEP)
ON_APPS = addon(values={"nodeSelector": {"eks.amazonaws.com/nodegroup": "apps"}}, **KEEP)
TOLERANT = addon(values={"tolerations": [{"key": "dedicated", "operator": "Exists"}]}, **KEEP)
TURNOVERS = {
    "the only group": ([OLD, group(**REPLACE), DNS], ADDON),
    "new nodes first": ([OLD, renamed(**CREATE_FIRST), DNS], None),
    "another group stays": ([OLD, group(**REPLACE), group(OTHER, **KEEP), DNS], None),
    "what stays is tainted": ([OLD, group(**REPLACE), group(OTHER, taint=TAINTS, **KEEP), DNS], ADDON),
    "its taint is tolerated": ([OLD, group(**REPLACE), group(OTHER, taint=TAINTS, **KEEP), TOLERANT], None),
    "what stays is not selected": ([OLD, group(**REPLACE), group(OTHER, **KEEP), ON_APPS], ADDON),
    "what stays has no nodes": ([OLD, group(**REPLACE), group(OTHER, 0, **KEEP), DNS], ADDON),
    "what goes is tainted": ([OLD, group(**KEEP), group(OTHER, taint=TAINTS, **REPLACE), DNS], None),
    "what goes had no nodes": ([OLD, group(size=0, **DELETE), group(OTHER), DNS], None),
    "a successor at another address": ([OLD, group(**DELETE), group(OTHER), DNS], ADDON),
    "a construct's successor": ([OLD, group(labels=OURS, **DELETE), group(OTHER, after=[GUARD]), DNS], None),
    "a construct succeeds plain HCL": ([OLD, group(**DELETE), group(OTHER, after=[GUARD]), DNS], ADDON),
    "no successor": ([OLD, group(**DELETE), DNS], ADDON),
    "a stack of nodes is destroyed": ([group(**DELETE)], None),
    "no add-on": ([OLD, group(**REPLACE)], GROUP),
    "only a DaemonSet, on tainted nodes": ([OLD, group(taint=TAINTS, **REPLACE), addon("kube-proxy", **KEEP)], None),
    "Auto Mode": ([cluster(compute_config=[{"enabled": True}], **KEEP), group(**REPLACE)], None),
    "a profile": ([OLD, profile(**REPLACE), ON_FARGATE], ADDON),
    "a profile stays": ([OLD, profile(**KEEP), group(**REPLACE), ON_FARGATE], None),
    "an Auto Scaling group": ([OLD, machines(**REPLACE), DNS], ADDON),
    "an Auto Scaling group stays": ([OLD, machines(**KEEP), group(**REPLACE), DNS], None),
}


@pytest.mark.parametrize("name", TURNOVERS)
def test_taking_away_all_the_compute_that_an_add_on_can_use(name):
    resources, subject = TURNOVERS[name]
    assert found(*resources) == ({("warning", "compute-replaced", subject)} if subject else set())


def test_compute_that_stays_and_may_not_take_the_pods_is_not_passed():
    assert "compute-replaced" in unchecked(*TURNOVERS["an Auto Scaling group stays"][0])


def test_a_sensitive_selector_is_not_quoted():
    dns = addon(values={"nodeSelector": {"s3cret": "x"}}, secret=["configuration_values"], **KEEP)
    report = checked(OLD, machines(**REPLACE), group(labels=UNKNOWN, **KEEP), dns)
    assert "compute-replaced" in {each["rule"] for each in report["not_checked"]}
    assert "s3cret" not in json.dumps(report)


def test_pods_are_judged_where_they_run_before_the_plan():
    was = json.dumps({"nodeSelector": {"pool": "old"}})
    moving = addon(values={"nodeSelector": {"pool": "new"}}, before={"configuration_values": was}, **UPDATE)
    groups = [group(labels={"pool": "old"}, **DELETE), group(OTHER, labels={"pool": "new"})]
    assert found(OLD, *groups, moving) == {("warning", "compute-replaced", ADDON)}


def test_compute_that_goes_with_its_cluster_is_not_reported():
    assert {x[1] for x in found(cluster(**REPLACE), group(**REPLACE))} == {"cluster-replaced"}
    assert {x[1] for x in found(cluster(**DELETE), group(**DELETE))} == {"cluster-deleted"}


@pytest.mark.parametrize("make", [group, profile, machines])
def test_a_replacement_that_comes_first_needs_another_name(make):
    one = make(**CREATE_FIRST)
    assert found(OLD, one) == {("error", "compute-name-taken", one[0]["address"])}
    names = dict.fromkeys(("name", "node_group_name", "fargate_profile_name"), "former")
    assert found(OLD, make(before=names, **CREATE_FIRST)) == set()


def test_a_group_with_no_name_yet_is_shown_by_its_label():
    labelled = renamed(labels={"eksready/node-group": "apps"}, version="1.35", **CREATE_FIRST)
    assert only(OLD, labelled)["message"].startswith("Node group apps asks for 1.35")


def encrypted(arn=KEY_ARN):
    return [{"provider": [{"key_arn": arn}], "resources": ["secrets"]}]


def key(address=KEY, arn=KEY_ARN, **options):
    return resource(address, arn=arn, **{"is_enabled": True, **options})


def naming_a_new_key(one):
    change, block = one
    change["change"]["after"]["encryption_config"] = [{"provider": [{}]}]
    change["change"]["after_unknown"]["encryption_config"] = [{"provider": [{"key_arn": True}]}]
    block["expressions"]["encryption_config"] = [{"provider": [{"key_arn": {"references": ["aws_kms_key.new.arn"]}}]}]
    return [(change, block), key(**DELETE), key("aws_kms_key.new", UNKNOWN)]


@pytest.mark.parametrize(
    ("one", "fate"),
    [
        (key(**DELETE), "deleted"),
        (key(arn=UNKNOWN, before={"arn": KEY_ARN}, **REPLACE), "replaced"),
        (key(is_enabled=False, before={"is_enabled": True}, **UPDATE), "disabled"),
        (key(description="new", before={"description": "old"}, **UPDATE), None),
        (key(arn=KEY_ARN + "2", **DELETE), None),
        (key(actions=("forget",)), None),
    ],
)
def test_the_key_of_a_cluster_that_stays(one, fate):
    findings = checked(cluster(encryption_config=encrypted(), **KEEP), one)["findings"]
    assert [(x["severity"], x["rule"], f"will be {fate}" in x["message"]) for x in findings] == (
        [("error", "cluster-key-lost", True)] if fate else []
    )


def test_a_key_may_go_with_its_cluster():
    assert {x[1] for x in found(cluster(encryption_config=encrypted(), **DELETE), key(**DELETE))} == {"cluster-deleted"}


def test_a_key_is_found_through_its_alias():
    alias = resource("aws_kms_alias.a", arn="arn:aws:kms:us-east-1:1:alias/a", target_key_arn=KEY_ARN, **KEEP)
    main = cluster(encryption_config=encrypted("arn:aws:kms:us-east-1:1:alias/a"), **KEEP)
    assert found(main, alias, key(**DELETE)) == {("error", "cluster-key-lost", CLUSTER)}


def test_a_renamed_key_gets_its_moved_block():
    lost, ignored = checked(*naming_a_new_key(cluster(encryption_config=encrypted(), **UPDATE)))["findings"]
    assert (lost["rule"], ignored["rule"]) == ("cluster-key-lost", "cluster-key-changed")
    assert lost["fix"].endswith(f"moved {{\n  from = {KEY}\n  to   = aws_kms_key.new\n}}")


def test_another_key_is_ignored_and_a_first_one_is_not():
    another = changed("encryption_config", encrypted(), encrypted(KEY_ARN + "2"))
    assert found(another, key(**KEEP)) == {("warning", "cluster-key-changed", CLUSTER)}
    assert found(changed("encryption_config", [], encrypted())) == set()


def endpoint(public, *cidrs):
    return [{"endpoint_private_access": True, "endpoint_public_access": public, "public_access_cidrs": list(cidrs)}]


@pytest.mark.parametrize(
    ("before", "after", "widens"),
    [
        (endpoint(False), endpoint(True, "0.0.0.0/0"), True),
        (endpoint(True, "0.0.0.0/0"), endpoint(False, "0.0.0.0/0"), False),
        (endpoint(False, "8.0.0.0/24"), endpoint(False, "0.0.0.0/0"), False),
        (endpoint(True, "8.0.0.0/24"), endpoint(True, "8.0.0.0/23"), True),
        (endpoint(True, "8.0.0.0/24"), endpoint(True), True),
        (endpoint(True, "8.0.0.0/24"), endpoint(True, "8.0.0.0/24", "::/0"), True),
        (endpoint(True, "8.0.0.0/24"), endpoint(True, "8.0.0.128/25"), False),
        (endpoint(True, "8.0.1.0/24", "8.0.0.0/24"), endpoint(True, "8.0.0.0/23"), False),
        (endpoint(True, "0.0.0.0/0"), endpoint(True, "8.0.0.0/8"), False),
    ],
)
def test_the_public_endpoint(before, after, widens):
    dual = {"kubernetes_network_config": [{"ip_family": "ipv6"}]}
    update = cluster(vpc_config=after, actions=("update",), before={"vpc_config": before}, **dual)
    assert found(update) == ({("warning", "access-widened", CLUSTER)} if widens else set())
    assert found(cluster(vpc_config=after, **dual)) == set()


def test_ranges_that_are_not_known_yet_are_not_passed():
    main = with_unknown(
        cluster(vpc_config=endpoint(True, "10.0.0.0/24"), **UPDATE), "vpc_config", "public_access_cidrs"
    )
    assert (found(main), "access-widened" in unchecked(main)) == (set(), True)


def association(scope, address="aws_eks_access_policy_association.a", was=None, **options):
    names = {
        "cluster_name": "main",
        "principal_arn": ROLE,
        "policy_arn": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy",
    }
    namespaces = ["web"] if scope == "namespace" else None
    return resource(
        address,
        **names,
        access_scope=[{"type": scope, "namespaces": namespaces}],
        before=was and {"access_scope": [{"type": was}]},
        **options,
    )


def test_an_access_policy_goes_from_namespaces_to_the_cluster():
    widened, expected = association("cluster", was="namespace", **REPLACE), {("warning", "access-widened", CLUSTER)}
    moved = [association("namespace", **DELETE), association("cluster", "aws_eks_access_policy_association.b")]
    assert found(OLD, widened) == found(OLD, *moved) == expected
    assert only(widened)["subject"] == widened[0]["address"]
    assert found(OLD, association("namespace", was="cluster", **REPLACE)) == found(OLD, association("cluster")) == set()


@pytest.mark.parametrize(
    ("before", "after", "severity"),
    [
        ("CONFIG_MAP", "API_AND_CONFIG_MAP", None),
        ("API_AND_CONFIG_MAP", "API", "warning"),
        ("CONFIG_MAP", "API", "error"),
        ("API", "API_AND_CONFIG_MAP", "error"),
        ("API_AND_CONFIG_MAP", "CONFIG_MAP", "error"),
        ("API", "API", None),
    ],
)
def test_the_authentication_mode(before, after, severity):
    main = changed("access_config", [{"authentication_mode": before}], [{"authentication_mode": after}])
    assert found(main) == ({(severity, "authentication-mode-changed", CLUSTER)} if severity else set())


@pytest.mark.parametrize("action", [DELETE, REPLACE])
@pytest.mark.parametrize("protected", [True, False])
def test_deletion_protection_counts_as_it_is_in_the_state(action, protected):
    main = cluster(deletion_protection=not protected, before={"deletion_protection": protected}, **action)
    assert (("error", "cluster-protected", CLUSTER) in found(main)) is protected


def subnet(name, **options):
    """The first letter of its name is its zone."""
    values = {"id": f"subnet-{name}" if options else UNKNOWN, "availability_zone": f"us-east-1{name[0]}"}
    return resource(f"aws_subnet.{name}", **values, vpc_id="vpc-1", **options)


def in_subnets(before, after):
    lists = ([{"subnet_ids": [f"subnet-{x}" for x in each.split()], "vpc_id": "vpc-1"}] for each in (before, after))
    return changed("vpc_config", *lists)


def in_new_subnets(*references):
    return with_unknown(in_subnets("a b", ""), "vpc_config", "subnet_ids", *references)


A_B = [subnet("a", **KEEP), subnet("b", **KEEP)]
A_B_IDS = ("aws_subnet.a.id", "aws_subnet.b.id")
ZONES = {
    "one more zone": ([in_subnets("a b", "a b c"), *A_B, subnet("c", **KEEP)], "error"),
    "one zone fewer": ([in_subnets("a b c", "a b"), *A_B, subnet("c", **DELETE)], "error"),
    "another subnet in the same zone": ([in_subnets("a b", "a2 b"), *A_B, subnet("a2", **KEEP)], ""),
    "another order": ([in_subnets("a b", "b a")], ""),
    "a new subnet in another zone": ([in_new_subnets(*A_B_IDS, "aws_subnet.c.id"), *A_B, subnet("c")], "error"),
    "a new subnet in the same zone": ([in_new_subnets(*A_B_IDS, "aws_subnet.a2.id"), *A_B, subnet("a2")], ""),
    "a new subnet that it does not use": (
        [in_new_subnets(*A_B_IDS, "aws_subnet.a2.id"), *A_B, subnet("a2"), subnet("c")],
        "",
    ),
    "a zone that no new subnet covers": (
        [in_new_subnets("aws_subnet.a.id", "aws_subnet.a2.id"), *A_B, subnet("a2")],
        "error",
    ),
    "through a local": ([in_new_subnets("local.subnets"), *A_B, subnet("c")], "warning"),
    "through a local, in the same zone": ([in_new_subnets("local.subnets"), *A_B, subnet("a2")], "not checked"),
    "subnets from another stack": ([in_subnets("a b", "a b c")], "not checked"),
    "an old subnet from another stack": ([in_subnets("a b x", "a b x c"), *A_B, subnet("c", **KEEP)], "not checked"),
}


@pytest.mark.parametrize("name", ZONES)
def test_a_cluster_keeps_its_zones(name):
    resources, expected = ZONES[name]
    outcomes = {severity for severity, _, subject in found(*resources) if subject == CLUSTER}
    outcomes |= {"not checked"} if "cluster-zones-changed" in unchecked(*resources) else set()
    assert outcomes == set(filter(None, [expected]))


def test_zones_are_read_from_data_sources():
    data = [read(f"data.aws_subnet.{x}", id=f"subnet-{x}", availability_zone=f"us-east-1{x}") for x in "abc"]
    assert only(in_subnets("a b", "a c"), data=data)["evidence"] == [
        "subnet-c is in us-east-1c, where the cluster has no subnet",
        "it would have no subnet in us-east-1b",
    ]


def test_an_update_cannot_drop_an_add_ons_role():
    def proxy(before, after):
        return changed("service_account_role_arn", before, after, addon, name="kube-proxy", values="")

    finding = only(OLD, proxy(ROLE, None))
    assert (finding["severity"], finding["subject"]) == ("error", ADDON)
    assert finding["fix"].endswith(f'beside a Pod Identity association\nservice_account_role_arn = "{ROLE}"')
    for before, after in ((ROLE, ROLE + "2"), (ROLE, UNKNOWN), ("", None), ("", ROLE)):
        assert found(OLD, proxy(before, after)) == set()


def test_an_update_that_deletes_an_add_ons_association_is_flagged():
    own = [{"role_arn": ROLE, "service_account": "s3-csi-driver-sa"}]

    def driver(before, after, **others):
        name = "aws-mountpoint-s3-csi-driver"
        return changed("pod_identity_association", before, after, addon, name=name, values="", **others)

    finding = only(OLD, driver(own, []))
    assert (finding["severity"], finding["rule"], finding["subject"]) == ("warning", "addon-role-dropped", ADDON)
    assert "s3-csi-driver-sa" in finding["evidence"][0]
    twins = (driver(own, own), driver([], []), driver(own, UNKNOWN), driver(own, [], service_account_role_arn=ROLE))
    assert [each for twin in twins for each in found(OLD, twin) if "addon-role-dropped" in each] == []


def templated(before="1", after=UNKNOWN, ami_type="AL2023_x86_64_STANDARD", action=UPDATE):
    def version(number):
        return [{"id": "lt-1", "version": None if number is UNKNOWN else number}]

    one = group(
        launch_template=version(after), before={"launch_template": version(before)}, ami_type=ami_type, **action
    )
    return with_unknown(one, "launch_template", "version") if after is UNKNOWN else one


def template(before, after, latest=1):
    was = {"image_id": before, "latest_version": latest}
    versions = {"latest_version": latest, **KEEP} if before == after else {"latest_version": UNKNOWN, **UPDATE}
    return resource("aws_launch_template.t", id="lt-1", image_id=after, before=was, **versions)


@pytest.mark.parametrize(
    ("resources", "refused"),
    [
        ([templated(), template("", "ami-1")], True),
        ([templated(after="$Latest"), template("", "ami-1")], True),
        ([templated(after="2"), template("ami-1", "ami-1", latest=2)], True),
        ([templated(), template("", None)], False),
        ([templated(ami_type="CUSTOM"), template("ami-1", "ami-2")], False),
        ([templated(after="1", action=KEEP), template("", "ami-1")], False),
        ([templated(after="2"), template("", "ami-1", latest=2)], False),
    ],
)
def test_a_group_on_the_image_of_eks_cannot_be_given_another(resources, refused):
    findings = checked(OLD, *resources)["findings"]
    assert [(x["severity"], x["subject"], x["fix"].splitlines()[-1]) for x in findings] == (
        [("error", GROUP, 'ami_type = "CUSTOM"')] if refused else []
    )


CALLER = read("data.aws_caller_identity.me", arn="arn:aws:sts::1:assumed-role/deployer/run-1")


def created_by_an_admin(flag=True, **options):
    return cluster(access_config=[{"bootstrap_cluster_creator_admin_permissions": flag}], **options)


def entry(principal=ROLE, address=ENTRY, **options):
    return resource(address, cluster_name="main", principal_arn=principal, **options)


def test_an_entry_for_the_creator_gets_its_import_block():
    finding = only(created_by_an_admin(**KEEP), entry(), data=[CALLER])
    assert (finding["severity"], finding["subject"]) == ("warning", CLUSTER)
    assert finding["fix"] == f'import it\nimport {{\n  to = {ENTRY}\n  id = "main:{ROLE}"\n}}'


def test_in_a_new_cluster_the_caller_is_the_creator():
    finding = only(created_by_an_admin(), entry(), data=[CALLER])
    assert (finding["severity"], finding["fix"].endswith("permissions = false")) == ("error", True)


def test_the_caller_is_also_known_from_a_session_or_an_assumed_role():
    session = read("data.aws_iam_session_context.me", arn=CALLER["values"]["arn"], issuer_arn=ROLE)
    assert only(created_by_an_admin(**KEEP), entry(), data=[session])["rule"] == "access-entry-exists"
    document = plan(created_by_an_admin(**KEEP), entry())
    assumed = {"expressions": {"assume_role": [{"role_arn": {"constant_value": ROLE}}]}}
    document["configuration"]["provider_config"] = {"aws": assumed}
    assert "access-entry-exists" in run("check", "-", stdin=json.dumps(document)).stdout


@pytest.mark.parametrize(
    "resources",
    [
        [created_by_an_admin(False, **KEEP), entry()],
        [created_by_an_admin(**KEEP), entry("arn:aws:iam::1:role/other")],
        [created_by_an_admin(**KEEP), entry("arn:aws:iam::2:role/deployer")],
        [created_by_an_admin(**KEEP), entry(**KEEP)],
        [created_by_an_admin(**KEEP), entry(**REPLACE)],
        [created_by_an_admin(**KEEP), entry(after=["terraform_data.eks_guard_cluster-access_0A1B2C3D"])],
    ],
)
def test_other_entries_pass(resources):
    assert found(*resources, data=[CALLER]) == set()


@pytest.mark.parametrize(
    ("name", "before", "after", "skips"),
    [
        ("vpc-cni", "v1.18.6-eksbuild.1", "v1.20.4-eksbuild.2", True),
        ("vpc-cni", "v1.20.4-eksbuild.2", "v1.18.6-eksbuild.1", True),
        ("vpc-cni", "v1.19.0-eksbuild.1", "v1.20.4-eksbuild.2", False),
        ("aws-efs-csi-driver", "v2.1.13-eksbuild.1", "v2.3.0-eksbuild.1", False),
    ],
)
def test_the_cni_moves_one_minor_version_at_a_time(name, before, after, skips):
    moving = changed("addon_version", before, after, addon, name=name, values="")
    assert found(OLD, moving) == ({("warning", "addon-version-skipped", ADDON)} if skips else set())


@pytest.mark.parametrize(
    ("options", "timeout"),
    [
        ({"size": 13}, "1h35m"),
        ({"size": 12}, None),
        ({"size": 13, "timeouts": {"update": "1h35m"}}, None),
        ({"size": 4, "timeouts": {"update": "15m"}}, "50m"),
        ({"size": 40, "update_config": [{"max_unavailable": 4, "max_unavailable_percentage": 0}]}, None),
        ({"size": 40, "update_config": [{"max_unavailable": 2, "max_unavailable_percentage": 0}]}, "2h10m"),
        ({"size": 40, "update_config": [{"max_unavailable": 0, "max_unavailable_percentage": 33}]}, None),
    ],
)
def test_a_rollout_has_to_fit_its_timeout(options, timeout):
    findings = checked(OLD, changed("release_version", "1.34.1-1", "1.34.1-2", group, **options))["findings"]
    assert [(x["severity"], x["subject"], x["fix"].partition("\n")[2]) for x in findings] == (
        [("warning", GROUP, f'timeouts {{\n  update = "{timeout}"\n}}')] if timeout else []
    )
    assert found(OLD, changed("labels", {}, {"a": "b"}, group, **options)) == set()


def logs(name="/aws/eks/main/cluster", region="us-east-1", **options):
    arn = f"arn:aws:logs:{region}:1:log-group:{name}"
    return resource("aws_cloudwatch_log_group.l", name=name, arn=arn, **{**DELETE, **options})


def test_the_logs_of_a_cluster_that_stays():
    main = cluster(arn="arn:aws:eks:us-east-1:1:cluster/main", **KEEP)
    assert found(main, logs()) == {("warning", "cluster-logs-deleted", CLUSTER)}
    for one in (logs(skip_destroy=True), logs("/aws/eks/other/cluster"), logs(region="eu-west-1"), logs(**UPDATE)):
        assert found(main, one) == set()
    assert {x[1] for x in found(cluster(**DELETE), logs())} == {"cluster-deleted"}


def construct(kind, *path):
    digest = hashlib.md5("/".join(path).encode(), usedforsecurity=False).hexdigest()
    return f"{kind}.{'_'.join(path)}_{digest[:8].upper()}"


@pytest.mark.parametrize(("old", "new"), [(["eks"], ["prod"]), (["team", "my_eks"], ["team", "my_prod"])])
def test_a_renamed_construct_gets_a_moved_block_for_each_resource(old, new):
    def stack(prefix, **options):
        return [
            cluster(construct("aws_eks_cluster", *prefix, "this"), **options),
            group(construct("aws_eks_node_group", *prefix, "apps", "this"), node_group_name="apps", **options),
            addon(address=construct("aws_eks_addon", *prefix, "coredns", "this"), values="", **options),
            resource(construct("aws_iam_role", *prefix, "role"), **options),
            resource(construct("aws_iam_role", *prefix, "apps", "role"), **options),
        ]

    dropped = resource(construct("aws_iam_role", *old, "spare", "role"), **DELETE)
    resources = [*stack(old, **DELETE), dropped, *stack(new)]
    data = [read("data.aws_eks_cluster.self", name="main")]
    (finding,) = [x for x in checked(*resources, data=data)["findings"] if x["rule"] != "addon-unordered"]

    advice, _, blocks = finding["fix"].partition("\n")
    assert f'Cluster(..., moved_from="{old[-1]}")' in advice
    pairs = [(a["address"], b["address"]) for (a, _), (b, _) in zip(stack(old), stack(new), strict=True)]
    assert blocks == "\n".join(f"moved {{\n  from = {a}\n  to   = {b}\n}}" for a, b in pairs)


def test_a_renamed_cluster_takes_its_renamed_key_along():
    new = naming_a_new_key(cluster("aws_eks_cluster.new"))
    fix = only(cluster(encryption_config=encrypted(), **DELETE), *new)["fix"]
    assert [line.split()[-1] for line in fix.splitlines() if " = " in line] == [
        *(CLUSTER, "aws_eks_cluster.new"),
        *(KEY, "aws_kms_key.new"),
    ]


@pytest.mark.parametrize("guarded", [True, False])
def test_a_group_that_follows_a_guard_node_needs_no_edge_to_the_cni(guarded):
    cni = addon("vpc-cni", after=[], refers={"tags": "local.tags"})
    resources = [cluster(bootstrap_self_managed_addons=False), group(after=[GUARD] * guarded), cni]
    assert (found(*resources), "ordering-deadlock" in unchecked(*resources)) == (set(), not guarded)


@pytest.mark.parametrize(("held", "severity"), [(None, "error"), (UNKNOWN, "warning")])
def test_values_from_an_empty_terraform_data_are_not_declared(held, severity):
    holder = resource("terraform_data.values", input=held)
    dns = addon(refers={"configuration_values": "terraform_data.values.input"})
    assert found(cluster(), group(taint=TAINTS), holder, dns) == {(severity, "addon-unschedulable", ADDON)}
