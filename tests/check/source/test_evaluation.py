"""What we make of an expression is what Terraform makes of it, or else is unknown."""

import json
import os

import pytest

from eksready.sources.terraform.hcl.evaluation import Evaluator
from eksready.sources.terraform.hcl.expressions import Context
from eksready.sources.terraform.hcl.folders import OnDisk
from eksready.sources.terraform.hcl.loading import Modules
from eksready.sources.terraform.hcl.pending import Pending, is_known
from eksready.sources.terraform.plan_expressions import read_graph
from eksready.sources.terraform.resources import PlannedResources
from eksready_sandbox import programs_path
from tests.support.terraform import Terraform

pytestmark = pytest.mark.sandbox

SHARED = """
variable "list" { default = [{ a = "x", n = 1 }, { a = "y", n = 2 }, { a = "x", n = 3 }] }
variable "secret" {
  default   = "s"
  sensitive = true
}
locals {
  map   = { b = { on = true }, a = { on = false }, "c d" = { on = true } }
  none  = null
  late  = terraform_data.late.id
  chain0 = 1
}
resource "terraform_data" "late" {}
resource "terraform_data" "many" {
  for_each = local.map
  input    = each.value.on
}
resource "terraform_data" "none" { count = 0 }
module "typed" {
  source   = "./typed"
  for_each = toset(["k"])
  given    = { (each.key) = { flag = "true", extra = 1, size = "2" }, other = { flag = null, inner = { name = 5 } } }
  strict   = null
}
"""
TYPED = """
variable "given" {
  type = map(object({
    flag  = optional(bool, false)
    size  = optional(number)
    inner = optional(object({ name = optional(string, "n"), tags = optional(set(string), ["b", "a"]) }), {})
  }))
}
variable "strict" {
  default  = "d"
  nullable = false
}
variable "absent" { default = [1] }
output "all" { value = [var.given, var.strict, var.absent] }
"""
FOLLOWED = [
    "true ? 1 : false ? 2 : 3",
    "false ? 1 : true ? false ? 4 : 5 : 3",
    "1 + 2 * 3 - 4 - -1",
    "(1 + 2) * 3 > 8 && !local.map.a.on || false",
    "local.map.b.on == local.map.a.on",
    '[1 == "1", true == 1, null == local.none, "a" != null]',
    "var.list[*].a",
    "var.list.*.a[1]",
    "[var.list.0.n, local.none[*], local.map.a[*].on]",
    "{ for x in var.list : x.a => x.n... }",
    "[for k, v in local.map : k if v.on]",
    '{ for k, v in toset(["b", "a", "b"]) : k => v }',
    '{ a = 1, "b" : 2, (var.list[0].a) = 3, null = 4, "${var.list[1].a}z" = 5, 6 = 7 }',
    r'" a\t\"b\" \u00e9 $${x} %%{y} \\ é "',
    '"${var.list[0]}"',
    '"${1.50}${true} ${"n${"e"}sted"}"',
    '"a ${~ "b" ~} c %{ if false }d%{ else } e %{~ endif } %{ for i, x in var.list }${i}${x.a},%{ endfor }"',
    "<<END\n  a \\n ${1}\n\n b\nEND",
    "<<-END\n    a:\n      b: ${1} $${c}\n\n    ${2}\n    END",
    "<<-END\n  %{ for x in var.list ~}\n  - ${x.a}\n  %{ endfor ~}\n  end\n  END",
    "<<END\nEND",
    "merge(local.map, null, { a = 1 }, [{ z = 1 }, { z = 2 }]...)",
    '[lookup(local.map, "a", 0), lookup(local.map, "q", null), coalesce(null, "", "x"), coalescelist([], [1])]',
    "[try(local.map.q, local.none.a, var.list[9], 7), try(local.none, 1), can(local.map.a), can(local.map.q)]",
    '[try(coalesce(null, ""), 1), try(element([], 0), 2), try("a${local.none}", 3), try(length(null), 4)]',
    '[concat([1], ["a"]), flatten([[1], [[2]], 3]), distinct(["a", "a"])]',
    '[compact(["a", "", null]), slice([1, 2], 0, 1)]',
    "[keys(local.map), values(local.map), length(local.map), element([1, 2], 3), one([]), range(1, 3), max(1, 2)]",
    '[zipmap(["a"], [1]), contains(["a"], "a"), sort(["b", "a"])]',
    '[setunion(["b"], ["a"]), setsubtract(["a", "b"], ["a"])]',
    '[join("-", ["a", 1]), split(",", "a,b"), format("%s:%d", "a", 1), replace("a.b", ".", "-"), upper("a")]',
    '[startswith("ab", "a"), trimprefix("ab", "a"), trimspace(" a ")]',
    '[tostring(1), tonumber("2"), anytrue([false, true])]',
    '[jsondecode(jsonencode(local.map)), jsondecode("[1]"), yamldecode("a: [1, b]")]',
    '[file("${path.module}/text.tpl"), templatefile("text.tpl", { name = "n" })]',
    'module.typed["k"].all',
    '"e\u0301"',
    'jsondecode("{\\"a\\": ${jsonencode([1, { b = true }])}}")',
    'merge({ a = 1 }, terraform.workspace == "prod" ? { b = 2 } : {}).a',
    "{ default = { a = 1, b = 2 }, prod = { a = 1, b = 3 } }[terraform.workspace].a",
    "lookup({ prod = { a = 1, b = 3 } }, terraform.workspace, { a = 1, b = 2 }).a",
    "{ for k, v in terraform_data.many : k => v.input }",
    "[try(terraform_data.none[0].id, null), terraform_data.none[*].id, length(merge(local.map, { z = local.late }))]",
]
NOT_FOLLOWED = [
    *(f'yamldecode("a: {each}").a' for each in ("n", "010", "08", "1e3", "2020-01-01")),
    "{ default = 1, prod = 2 }[terraform.workspace]",
    "try({ prod = 2 }[terraform.workspace], 3)",
    'try((terraform.workspace == "prod" ? { a = 1 } : {}).a, 2)',
    "var.list[*].a[*]",
    'try(regex("b", "a"), null) == null',
    'try({ a = regex("b", "a") }, {})',
    'md5("a")',
    'replace("ab", "/a./", "")',
    'format("%03d", 1)',
    'try(regex("a", "a"), "fallback")',
    'can(regex("b", "a"))',
    'md5("a") == "b" ? 1 : 2',
    '[for x in [1] : x if md5("a") != ""]',
    "nonsensitive(var.secret)",
    'file("../outside.txt")',
    "tolist([]) == []",
]


@pytest.fixture(scope="module")
def values(tmp_path_factory):
    """Ours and Terraform's, by expression."""
    folder = tmp_path_factory.mktemp("evaluation") / "root"
    (folder / "typed").mkdir(parents=True)
    expressions = [*FOLLOWED, *NOT_FOLLOWED, "local.chain2000"]
    chain = "".join(f"  chain{n + 1} = local.chain{n}\n" for n in range(2000))
    outputs = "".join(f'output "o{n}" {{\n  value = {text}\n}}\n' for n, text in enumerate(expressions))
    (folder / "main.tf").write_text(f"{SHARED}{outputs}locals {{\n{chain}}}\n")
    (folder / "typed/main.tf").write_text(TYPED)
    (folder / "text.tpl").write_text("a ${name}\n")
    (folder.parent / "outside.txt").write_text("not the module's")
    terraform = Terraform(folder, {**os.environ, "PATH": programs_path(), "CHECKPOINT_DISABLE": "1"})
    terraform.init()
    terraform.run("plan", "-out=tfplan")
    plan = json.loads(terraform.run("show", "-json", "tfplan").stdout)
    evaluator = Evaluator(Modules(OnDisk(folder), read_graph(plan)), PlannedResources(plan))
    code = evaluator.modules.code(())
    return {
        text: (
            evaluator.value(code.outputs[f"o{n}"].value("value"), Context(())),
            plan["output_changes"][f"o{n}"]["after"],
        )
        for n, text in enumerate(expressions)
    }


@pytest.mark.parametrize("expression", FOLLOWED)
def test_the_value_is_terraforms(values, expression):
    ours, theirs = values[expression]
    assert is_known(ours) and json.dumps(ours, sort_keys=True) == json.dumps(theirs, sort_keys=True)


@pytest.mark.parametrize("expression", NOT_FOLLOWED)
def test_what_is_not_followed_is_not_guessed(values, expression):
    assert isinstance(values[expression][0], Pending)


def test_a_chain_too_long_to_follow_may_come_from_anything(values):
    assert values["local.chain2000"][0].hidden
