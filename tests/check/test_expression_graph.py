"""The graph of expressions, filled from a plan and from a stack: what refers to what, and what waits for what."""

import json
import os

import pytest

from eksready.model.access import AssumedRole, AwsAccess
from eksready.model.dependencies import Dependencies, module_node, resource_node
from eksready.model.unknown import Unknown
from eksready.sources.terraform import plan_expressions, stack_expressions
from eksready.sources.terraform.configuration import Configuration
from eksready.sources.terraform.plan_files import read_plans
from eksready.sources.terraform.resources import PlannedResources
from eksready.sources.terraform.tracing import Tracer
from eksready_sandbox import programs_path
from tests.check.builders import TAINTS, UNKNOWN, cluster, raised, report_of, role, run
from tests.support.terraform import Terraform

DATA = "terraform_data"
KEYS = ["a.b", 'q"].x', "${k}", "line\nbreak", "module.c"]
INNER = {
    "variable": {"given": {}},
    "resource": {DATA: {"a": {"input": "${var.given}"}, "idle": {}}},
    "output": {"id": {"value": "${terraform_data.a.id}"}, "id_too": {"value": "${terraform_data.idle.id}"}},
}
OUTER = {
    "variable": {"given": {}},
    "module": {"inner": {"source": "../inner", "given": "${var.given}"}},
    "output": {"id": {"value": "${module.inner.id}"}},
}
EACH_KEY = f"${{toset({json.dumps(KEYS).replace('${', '$${')})}}"
STACK = {
    "locals": {"through": "${terraform_data.ab.id}"},
    "data": {"terraform_remote_state": {"a": {"backend": "local", "config": {"path": "${terraform_data.ab.id}"}}}},
    "module": {"outer": {"source": "./outer", "for_each": EACH_KEY, "given": "${terraform_data.keyed[each.key].id}"}},
    "resource": {
        DATA: {
            "a": {},
            "ab": {},
            "counted": {"count": 2},
            "keyed": {"for_each": EACH_KEY},
            "prefix": {"input": "${terraform_data.ab.id}"},
            "text": {"input": 'terraform_data.a $${terraform_data.a.id} ${lower("terraform_data.a.id")}'},
            "quotes": {"input": '${terraform_data.keyed["q\\"].x"].id}'},
            "escape": {"input": '${terraform_data.keyed["$${k}"].id}'},
            "control": {"input": '${terraform_data.keyed["line\\nbreak"].id}'},
            "splat": {"input": "${terraform_data.counted[*].id}"},
            "dotted": {"input": "${terraform_data.counted.1.id}"},
            "loop": {"input": "${[for x in terraform_data.counted : x.id]}"},
            "key": {"input": {"${terraform_data.a.id}": 1}},
            "source": {"input": "${data.terraform_remote_state.a.outputs}"},
            "local": {"input": "${local.through}"},
            "nested": {"input": '${module.outer["module.c"].id}'},
            "after": {"depends_on": ["module.outer", "terraform_data.prefix"]},
        }
    },
}


@pytest.fixture(scope="module")
def planned(tmp_path_factory):
    """What Terraform itself makes of STACK."""
    folder = tmp_path_factory.mktemp("stack")
    for name, code in {".": STACK, "outer": OUTER, "inner": INNER}.items():
        (folder / name).mkdir(exist_ok=True)
        (folder / name / "main.tf.json").write_text(json.dumps(code))
    terraform = Terraform(folder, {**os.environ, "PATH": programs_path(), "CHECKPOINT_DISABLE": "1"})
    terraform.init()
    terraform.run("plan", "-out=plan")
    return json.loads(terraform.run("show", "-json", "plan").stdout)


def test_a_stack_has_the_references_that_terraform_finds_in_it(planned):
    def references(graph):
        blocks = {**graph.root.resources, **graph.root.calls}
        return {name: (set(each.references()), set(each.depends_on)) for name, each in blocks.items()}

    assert references(stack_expressions.read_graph(STACK)) == references(plan_expressions.read_graph(planned))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("prefix", [("ab", None)]),
        ("text", []),
        ("quotes", [("keyed", 'q"].x')]),
        ("escape", [("keyed", "${k}")]),
        ("control", [("keyed", "line\nbreak")]),
        ("splat", [("counted", 0), ("counted", 1)]),
        ("dotted", [("counted", 1)]),
    ],
)
def test_an_argument_leads_to_the_very_instances_that_it_names(planned, name, expected):
    tracer = Tracer(Configuration(plan_expressions.read_graph(planned)), PlannedResources(planned))
    (start,) = tracer.resources.instances((), f"{DATA}.{name}").all
    assert [
        (x.block.removeprefix(f"{DATA}."), x.key) for x in tracer.origin(start, "input", DATA).resources
    ] == expected


def test_keys_are_followed_into_and_out_of_nested_modules(planned):
    tracer = Tracer(Configuration(plan_expressions.read_graph(planned)), PlannedResources(planned))
    (nested,) = tracer.resources.instances((), f"{DATA}.nested").all
    assert tracer.origin(nested, "input", DATA).only.address == f'module.outer["module.c"].module.inner.{DATA}.a'
    for key in KEYS:
        (inner,) = tracer.resources.instances((("outer", key), ("inner", None)), f"{DATA}.a").all
        assert tracer.origin(inner, "input", DATA).only.key == key


def awaited(graph, name, **options):
    """The names of what a resource waits for, with `?` if it may wait for more."""
    nodes = [resource_node((), each) for each in graph.root.resources]
    nodes += [resource_node(("outer", "inner"), f"{DATA}.{each}") for each in INNER["resource"][DATA]]
    start = resource_node((), f"{DATA}.{name}")
    found = Dependencies(graph, nodes, **options).awaited([start], nodes)[start]
    names = {"/".join((*path, address.removeprefix(f"{DATA}."))) for _, path, address in found.nodes}
    return " ".join(sorted(names | ({"?"} if found.hidden else set())))


@pytest.mark.parametrize(
    ("name", "in_plan", "in_stack", "at_most"),
    [
        ("text", "", "", ""),
        ("source", *["ab data.terraform_remote_state.a"] * 3),
        ("local", "?", "ab", "ab"),
        ("nested", "keyed outer/inner/a", "?", "? keyed"),
        ("after", "ab keyed outer/inner/a outer/inner/idle prefix", "? ab prefix", "? ab keyed prefix"),
    ],
)
def test_each_source_gives_the_edges_that_it_shows_and_says_where_it_ends(planned, name, in_plan, in_stack, at_most):
    stack = stack_expressions.read_graph(STACK)
    assert awaited(plan_expressions.read_graph(planned), name) == in_plan
    assert (awaited(stack, name), awaited(stack, name, assume_inputs=True)) == (in_stack, at_most)


@pytest.mark.parametrize(
    "body",
    [
        {"depends_on": ["${terraform_data.a}"]},
        {"count": "${length(terraform_data.a.id)}"},
        {"lifecycle": {"replace_triggered_by": ["terraform_data.a.id"], "ignore_changes": ["terraform_data.b"]}},
        {"lifecycle": {"precondition": [{"condition": "${terraform_data.a.id != null}"}]}},
        {"provisioner": [{"local-exec": {"command": "echo terraform_data.b ${terraform_data.a.id}"}}]},
        {"dynamic": {"x": {"for_each": "${terraform_data.a.output}", "content": {"y": "${x.value}"}}}},
        {"input": "${terraform_data.a.id}", "//": {"note": "${terraform_data.b.id}"}},
    ],
)
def test_every_part_of_a_block_can_make_it_wait(body):
    graph = stack_expressions.read_graph({"resource": {DATA: {"a": {}, "b": {}, "this": body}}})
    block = graph.resource((), f"{DATA}.this")
    assert {each.block for each in (*block.references(), *block.depends_on)} == {f"{DATA}.a"}
    assert awaited(graph, "this") == "a"


def test_each_block_of_a_cycle_waits_for_all_of_it():
    edges = {"a": "bd", "b": "c", "c": "a", "d": ""}
    calls = {name: {"depends_on": [f"module.{x}" for x in targets]} for name, targets in edges.items()}
    nodes = [module_node((name,)) for name in edges]
    found = Dependencies(stack_expressions.read_graph({"module": calls}), nodes).awaited(nodes, nodes)
    assert [len(each.nodes) for each in found.values()] == [4, 4, 4, 0]


def stack_folder(folder, addon, **sections):
    name = "${aws_eks_cluster.c.name}"
    resources = {
        "aws_eks_cluster": {"c": {"name": "c"}, "other": {"name": "other"}},
        "aws_eks_node_group": {"g": {"cluster_name": name, "taint": TAINTS}},
        "aws_eks_addon": {
            "a": {"cluster_name": name, "addon_name": "coredns", "depends_on": ["aws_eks_node_group.g"], **addon}
        },
    }
    (folder / "cdk.tf.json").write_text(json.dumps({"resource": resources, **sections}))
    return folder


def test_a_stacks_local_is_followed_to_its_cluster(tmp_path):
    stack_folder(tmp_path, {"cluster_name": "${local.name}"}, locals={"name": "${aws_eks_cluster.c.name}"})
    assert "error  addon-unschedulable  aws_eks_addon.a" in run("check", tmp_path).stdout


@pytest.mark.parametrize("values", ["${var.values}", "${local.values}", "${module.m.values}", "${aws_x.many[0].v}"])
def test_values_that_only_a_plan_would_show_are_not_taken_for_none(tmp_path, values):
    stack_folder(tmp_path, {"configuration_values": values}, locals={"values": "{}"})
    report = json.loads(run("check", tmp_path, "--format=json").stdout)
    assert [each["severity"] for each in report["findings"] if each["rule"] == "addon-unschedulable"] == ["warning"]


def test_a_stacks_provider_is_followed_as_far_as_it_is_constant(tmp_path):
    def access(**provider):
        stack_folder(tmp_path, {}, provider={"aws": [provider, {"alias": "west", "profile": "other"}]})
        return read_plans(tmp_path)[0].clusters[0].access

    arn = "arn:aws:iam::111122223333:role/deploy"
    found = access(region="eu-west-1", profile="a$${b}", assume_role=[{"role_arn": arn}])
    assert found == AwsAccess("eu-west-1", "a${b}", (AssumedRole(arn),))
    assert isinstance(access(profile="${var.profile}"), Unknown)
    assert isinstance(access(dynamic={"assume_role": {"for_each": "${var.roles}"}}), Unknown)


@pytest.mark.parametrize(("reference", "is_guessed"), [("local.role", True), ("data.aws_iam_role.shared.arn", False)])
def test_a_role_is_guessed_only_where_the_way_to_it_is_not_shown(reference, is_guessed):
    bare = role("bare", service="eks.amazonaws.com")
    report = report_of(cluster(role_arn=UNKNOWN, refers={"role_arn": reference}), bare)
    assert any(each.endswith("cluster-role-incomplete") for each in raised(report)) == is_guessed
