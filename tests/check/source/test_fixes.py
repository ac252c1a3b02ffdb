"""Each fix, pasted where it says, plans and clears its finding. Every case is a module of one root, for speed."""

import json

import pytest

from tests.check.source import roots
from tests.check.source.roots import AGENT, CNI, ROLE, TAINTED, addons, call

EBS = "aws-ebs-csi-driver"
STRANDED, DEADLOCK, IDENTITY = "error addon-unschedulable", "error ordering-deadlock", "error identity-missing"
TWO = "jsonencode({ replicaCount = 3 })"
RAW = """
resource "aws_iam_role" "nodes" {
  assume_role_policy  = "{}"
  managed_policy_arns = [
    for each in ["AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryPullOnly"] :
    "arn:aws:iam::aws:policy/${each}"
  ]
}
resource "aws_eks_cluster" "main" {
  name     = "NAME"
  role_arn = "arn:aws:iam::123456789012:role/cluster"
  vpc_config { subnet_ids = ["subnet-1", "subnet-2"] }
  bootstrap_self_managed_addons = false
}
resource "aws_eks_node_group" "apps" {
  cluster_name  = aws_eks_cluster.main.name
  node_role_arn = aws_iam_role.nodes.arn
  subnet_ids    = ["subnet-1"]
  scaling_config {
    min_size     = 2
    desired_size = 2
    max_size     = 2
  }
  %s
  depends_on = [aws_iam_role.nodes]
}
"""
TAINT = 'taint {\n    key    = "dedicated"\n    effect = "NO_SCHEDULE"\n  }'
AFTER = "depends_on = [aws_eks_node_group.apps]"


def raw(label, name, *lines):
    body = "".join(f"  {x}\n" for x in ("cluster_name = aws_eks_cluster.main.name", f"addon_name = {name}", *lines))
    return f'resource "aws_eks_addon" "{label}" {{\n{body}}}\n'


def association(account="ebs-csi-controller-sa"):
    return f'pod_identity_association = [{{ role_arn = aws_iam_role.ebs.arn, service_account = "{account}" }}]'


def stranded(values, *others):
    return "".join(
        (*others, call(TAINTED, addons(CNI, f"coredns = {{\n      configuration_values = {values}\n    }}")))
    )


def in_json(entries, **others):
    return {
        "main.tf.json": json.dumps(
            {"module": {"eks": {"source": "../eks", "name": "NAME", "addons": entries, **others}}}, indent=2
        )
    }


def wrapped(kind, entries):
    inner = f'variable "addons" {{\n  type = {kind}\n}}\n' + call("addons = var.addons", source="../../eks")
    outer = f'module "wrapper" {{\n  source = "./wrapper"\n  addons = {{ {entries} }}\n}}\n'
    return {"main.tf": outer, "wrapper/main.tf": inner}


RAW_CNI = raw("cni", '"vpc-cni"')
EARLY = {"vpc-cni": {"before_compute": True}}
TOLERATION = '[{ key = "dedicated", operator = "Exists" }]'

# The code, what is found, and what the plan must still have after the paste.
CASES = {
    "empty_entry": (call(TAINTED, addons(CNI, "coredns = {}")), STRANDED),
    "one_line": (
        call(TAINTED, f"addons = {{ {CNI}, coredns = {{ configuration_values = {TWO} }} }}"),
        STRANDED,
        "replicaCount",
    ),
    "windows": (call(TAINTED, addons(CNI, "coredns = {}")).replace("\n", "\r\n").replace("  ", "\t"), STRANDED),
    "two_kinds_of_node": (
        call('groups = { a = { taints = { a = "1" } }, b = { taints = { b = "1" } } }', addons(CNI, "coredns = {}")),
        STRANDED,
    ),
    "yaml": (stranded("yamlencode({ replicaCount = 3 })"), STRANDED, "replicaCount"),
    "heredoc": (stranded("<<-END\n        replicaCount: 3\n      END"), STRANDED, "replicaCount"),
    "template": (stranded("<<-END\n        replicaCount: ${1 + 2}\n      END"), STRANDED, "replicaCount"),
    "file": (
        {"main.tf": stranded('file("${path.module}/dns.yaml")'), "dns.yaml": "replicaCount: 3\n"},
        STRANDED,
        "replicaCount",
    ),
    "values_in_a_local": (
        stranded("jsonencode(local.dns)", "locals {\n  dns = { replicaCount = 3 }\n}\n"),
        STRANDED,
        "replicaCount",
    ),
    "late_value": (stranded("jsonencode({ podAnnotations = { role = aws_iam_role.ebs.arn } })", ROLE), STRANDED),
    "late_value_in_text": (stranded("\"podAnnotations: {role: '${aws_iam_role.ebs.arn}'}\"", ROLE), STRANDED),
    "misspelt_key": (stranded(f"jsonencode({{ toleration = {TOLERATION} }})"), "error configuration-misplaced"),
    "misspelt_taint": (
        stranded(f"jsonencode({{ tolerations = {TOLERATION.replace('dedicated', 'dedicatd')} }})"),
        STRANDED,
    ),
    "merged": (
        f"locals {{\n  core = {{ {CNI} }}\n  dns = {{ coredns = {{}} }}\n}}\n"
        + call(TAINTED, "addons = merge(local.core, local.dns)"),
        STRANDED,
    ),
    "conditional": (
        f"locals {{\n  all = {{ {CNI}, {AGENT}, {EBS} = {{}} }}\n}}\n" + call("addons = true ? local.all : {}"),
        IDENTITY,
    ),
    "shared_entry": (
        "locals {\n  plain = {}\n}\n" + call(TAINTED, addons(CNI, "coredns = local.plain", "kube-proxy = local.plain")),
        STRANDED,
    ),
    "made_by_a_loop": (
        call(
            TAINTED, 'addons = { for name in ["vpc-cni", "coredns"] : name => { before_compute = name != "coredns" } }'
        ),
        STRANDED,
    ),
    "default_of_a_variable": (
        f'variable "addons" {{\n  default = {{ {CNI}, coredns = {{}} }}\n}}\n' + call(TAINTED, "addons = var.addons"),
        STRANDED,
    ),
    "workspace": (
        ROLE
        + call(
            TAINTED,
            f"addons = merge({{ {CNI}, {AGENT}, coredns = {{}} }}, "
            f'terraform.workspace == "default" ? {{ {EBS} = {{ {association()} }} }} : {{}})',
        ),
        STRANDED,
    ),
    "by_workspace": (
        f"locals {{\n  envs = {{\n    default = {{ {CNI}, coredns = {{}} }}\n"
        f"    prod = {{ {CNI}, coredns = {{}}, {EBS} = {{ {association()} }} }}\n  }}\n}}\n"
        + ROLE
        + call(TAINTED, "addons = local.envs[terraform.workspace]"),
        STRANDED,
    ),
    "two_fixes_on_a_line": (call(TAINTED, addons(CNI, "coredns = {}", f"{EBS} = {{}}")), IDENTITY),
    "many_fixes_on_a_line": (call(TAINTED, f"addons = {{ vpc-cni = {{}}, coredns = {{}}, {EBS} = {{}} }}"), DEADLOCK),
    "computed_tolerations": (
        stranded('jsonencode({ tolerations = concat([{ key = lower("KEPT"), operator = "Exists" }], []) })'),
        STRANDED,
        "kept",
    ),
    "narrow_type": (wrapped("map(object({ configuration_values = optional(string) }))", "vpc-cni = {}"), DEADLOCK),
    "map_of_any": (wrapped("map(any)", f"{CNI}, {AGENT}, {EBS} = {{ before_compute = false }}"), IDENTITY),
    "cni_late": (call(addons("vpc-cni = {}")), DEADLOCK),
    "cni_missing": (call(addons("kube-proxy = {}")), "error nodes-may-not-join"),
    "no_addons": (call(), "error nodes-may-not-join"),
    "dns_early": (call(addons(CNI, "coredns = { before_compute = true }")), "warning addon-unordered"),
    "short_timeout": (call(addons(CNI, 'coredns = { timeouts = { create = "1m" } }')), "warning timeout-too-short"),
    "no_identity": (call(addons(CNI, AGENT, f"{EBS} = {{}}")), IDENTITY),
    "no_identity_or_agent": (call(f"addons = {{ {CNI}, {EBS} = {{}} }}"), IDENTITY),
    "wrong_account": (ROLE + call(addons(CNI, AGENT, f"{EBS} = {{ {association('ebs-csi-controller')} }}")), IDENTITY),
    "no_agent": (ROLE + call(addons(CNI, f"{EBS} = {{ {association()} }}")), "error prerequisite-not-ready"),
    "json": (in_json({**EARLY, "coredns": {}}, groups={"apps": {"taints": {"dedicated": "apps"}}}), STRANDED),
    "json_no_identity": (in_json({**EARLY, EBS: {}}), IDENTITY),
    "raw": (RAW % TAINT + RAW_CNI + raw("dns", '"coredns"', AFTER), STRANDED),
    "raw_for_each": (
        RAW % TAINT + RAW_CNI + raw("all", "each.key", 'for_each = toset(["coredns", "kube-proxy"])', AFTER),
        STRANDED,
    ),
    "raw_for_each_of_two": (
        RAW % TAINT + RAW_CNI + raw("all", "each.key", 'for_each = toset(["coredns", "metrics-server"])', AFTER),
        STRANDED,
    ),
    "raw_cni_late": (RAW % "" + raw("cni", '"vpc-cni"', AFTER), DEADLOCK),
    "raw_cni_missing": (RAW % "", "error nodes-may-not-join"),
    "raw_unordered": (
        'locals {\n  name = "coredns"\n}\n'
        + RAW % ""
        + RAW_CNI
        + raw("proxy", '"kube-proxy"')
        + raw("dns", "local.name", "depends_on = [aws_eks_addon.cni]"),
        "warning addon-unordered",
    ),
    "raw_no_identity": (RAW % "" + RAW_CNI + raw("ebs", f'"{EBS}"', AFTER), IDENTITY),
    "raw_for_each_no_identity": (
        RAW % "" + RAW_CNI + raw("all", "each.key", f'for_each = toset(["coredns", "{EBS}"])', AFTER),
        IDENTITY,
    ),
}


def of_case(entries, case):
    return [each for each in entries if each["subject"].startswith(f"module.{case}.")]


@pytest.fixture(scope="module")
def rounds(module_sandbox, tmp_path_factory):
    folder, box = tmp_path_factory.mktemp("fixes"), module_sandbox()
    files = {"main.tf": "".join(f'module "{case}" {{ source = "./{case}" }}\n' for case in CASES)}
    for case, (code, *_) in CASES.items():
        for name, text in (code if isinstance(code, dict) else {"main.tf": code}).items():
            files[f"{case}/{name}"] = text.replace("NAME", case)
    roots.write(folder, files)
    roots.plan(box, folder)
    before = roots.check(folder)
    roots.paste(folder, roots.loud(before))
    roots.plan(box, folder).run("validate")
    return before, roots.check(folder), json.loads((folder / "plan.json").read_text())


@pytest.mark.parametrize("case", CASES)
def test_the_fix_clears_the_finding(rounds, case):
    (before, after, plan), (_, expected, *kept) = rounds, CASES[case]
    finding = of_case(roots.loud(before), case)[0]
    assert f"{finding['severity']} {finding['rule']}" == expected
    # A variable's default is changed by giving the module that input.
    home = "main.tf" if case == "default_of_a_variable" else case
    assert {each["path"].partition("/")[0] for each in (finding["location"], *finding["edits"])} == {home}
    assert all(each["text"] in finding["fix"] for each in finding["edits"])
    assert of_case(roots.loud(after), case) == []
    assert {each["rule"] for each in of_case(after["not_checked"], case)} <= {
        "configuration-schema",
        "cluster-role-incomplete",
        "nodes-may-not-join",  # Its subnets are from elsewhere.
    }
    assert roots.unused(before) == roots.unused(after) == []
    changes = [x["change"]["after"] for x in plan["resource_changes"] if x["address"].startswith(f"module.{case}.")]
    values = {each["addon_name"]: each.get("configuration_values") for each in changes if "addon_name" in each}
    assert all(word in values["coredns"] for word in kept)
    assert not values.get("kube-proxy") and not values.get("vpc-cni")


def test_a_near_miss_is_pointed_out(rounds):
    said = {case: json.dumps(of_case(rounds[0]["findings"], case)) for case in CASES}
    assert "toleration: no such key; try tolerations" in said["misspelt_key"]
    assert "a toleration has the key dedicatd, and the taint's is dedicated" in said["misspelt_taint"]
    assert "goes to ebs-csi-controller, and its pods run as ebs-csi-controller-sa" in said["wrong_account"]


def test_a_fix_says_where_it_goes(rounds):
    (finding,) = of_case(rounds[0]["findings"], "cni_late")
    assert finding["location"] == {"path": "cni_late/main.tf", "line": 5}
    assert finding["fix"].split("\n")[1:] == [
        '# cni_late/main.tf (addons.vpc-cni of module "eks"): replace line 5 with',
        "    vpc-cni = {",
        "      before_compute = true",
        "    }",
    ]


def test_a_fix_for_one_cluster_leaves_the_other_alone_or_says_so(module_sandbox, tmp_path):
    def cluster(name, *lines):
        return call(*lines, source="./eks").replace('"eks"', f'"{name}"', 1).replace("NAME", name)

    code = f"locals {{\n  addons = {{ {CNI}, coredns = {{}} }}\n}}\n"
    code += cluster("dev", TAINTED, "addons = local.addons") + cluster("prod", "addons = local.addons")
    taints = 'groups = { apps = { taints = each.key == "a" ? { k = "v" } : {} } }'
    code += cluster("both", 'for_each = toset(["a", "b"])', taints, addons(CNI, "coredns = {}"))
    roots.write(tmp_path, {"main.tf": code.replace('name = "both"', "name = each.key")})
    box = module_sandbox()
    roots.plan(box, tmp_path)
    both, dev = sorted(roots.loud(roots.check(tmp_path)), key=lambda each: each["subject"])
    assert "which other clusters use too" in both["fix"] and "other clusters" not in dev["fix"]
    roots.paste(tmp_path, [both, dev])
    roots.plan(box, tmp_path)
    planned = {
        x["address"]: x["change"]["after"] for x in json.loads((tmp_path / "plan.json").read_text())["resource_changes"]
    }
    assert roots.loud(roots.check(tmp_path)) == []
    assert "configuration_values" not in planned['module.prod.aws_eks_addon.this["coredns"]']


def test_a_setting_of_the_cluster_goes_into_its_block(module_sandbox, tmp_path):
    code = """
data "aws_caller_identity" "me" {}
resource "aws_eks_cluster" "main" {
  name     = "main"
  role_arn = "arn:aws:iam::123456789012:role/cluster"
  vpc_config { subnet_ids = ["subnet-1", "subnet-2"] }
  access_config {
    authentication_mode                         = "API"
    bootstrap_cluster_creator_admin_permissions = true
  }
}
resource "aws_eks_access_entry" "me" {
  cluster_name  = aws_eks_cluster.main.name
  principal_arn = data.aws_caller_identity.me.arn
}
"""
    box = module_sandbox()
    roots.write(tmp_path, {"main.tf": code})
    roots.plan(box, tmp_path)
    (finding,) = roots.loud(roots.check(tmp_path))
    roots.paste(tmp_path, [finding])
    roots.plan(box, tmp_path)
    assert (finding["rule"], roots.loud(roots.check(tmp_path))) == ("access-entry-exists", [])
