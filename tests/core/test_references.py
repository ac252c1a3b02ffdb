"""Terraform's addresses, and the references in its templates."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eksready.model import hcl
from eksready.model.references import Reference, parse_module_instance, parse_reference
from eksready.model.templates import is_template, references_in_expression, references_in_template, unescaped

SEEDED = settings(derandomize=True, max_examples=150, database=None, deadline=None)
AWKWARD = st.lists(st.sampled_from([*'$%{}"\\[].\n\té#', "module.x", "a.b", "${", "<<E\n", "/*"])).map("".join)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("aws_subnet.a", ("aws_subnet", "a", None, "")),
        ("aws_subnet.a-1_b[10].tags.Name", ("aws_subnet", "a-1_b", 10, "tags")),
        ("aws_subnet.a.0.id", ("aws_subnet", "a", 0, "id")),
        ('aws_subnet.a["0"].id', ("aws_subnet", "a", "0", "id")),
        ('aws_subnet.a["10.0.0.0/24"].id', ("aws_subnet", "a", "10.0.0.0/24", "id")),
        (r'aws_subnet.a["x\"].y[\\"].id', ("aws_subnet", "a", 'x"].y[\\', "id")),
        (r'aws_subnet.a["$${x}\n\u00e9"]', ("aws_subnet", "a", "${x}\n\u00e9", "")),
        ("aws_subnet.a[*].id", ("aws_subnet", "a", None, "")),
        ("aws_subnet.a.*.id", ("aws_subnet", "a", None, "")),
        ("data.aws_subnet.a[1].id", ("data.aws_subnet", "a", 1, "id")),
        ("ephemeral.random_password.a.result", ("ephemeral.random_password", "a", None, "result")),
        ("resource.aws_subnet.a.id", ("aws_subnet", "a", None, "id")),
        ("datadog_monitor.data.id", ("datadog_monitor", "data", None, "id")),
        ('module.eks["a.b"].name', ("module", "eks", "a.b", "name")),
        ("data.aws_subnet", None),
        ("true", None),
    ],
)
def test_a_reference_is_taken_apart(text, expected):
    assert parse_reference(text) == expected


@SEEDED
@given(AWKWARD, AWKWARD)
def test_any_key_is_read_back(outer, inner):
    first, second = hcl.scalar(outer), hcl.scalar(inner)
    assert parse_module_instance(f"module.a[{first}].module.b[3].module.c[{second}]") == (
        ("a", outer),
        ("b", 3),
        ("c", inner),
    )
    found = references_in_template(f"${{f(aws_x.a[{first}].id, {second}, var.b)}}")
    assert found == [Reference("aws_x", "a", outer, "id"), Reference("var", "b")]


@SEEDED
@given(AWKWARD)
def test_escaped_text_refers_to_nothing(text):
    escaped = text.replace("${", "$${").replace("%{", "%%{")
    assert (is_template(escaped), references_in_template(escaped), unescaped(escaped)) == (False, [], text)


@pytest.mark.parametrize(
    ("template", "blocks"),
    [
        ("aws_x.a.id", ""),
        ("aws_x.a is ${aws_x.ab.id} at eks.amazonaws.com", "aws_x.ab"),
        ("$${aws_x.a.id} %%{ if aws_x.b.on } $$${aws_x.c.id} ${aws_x.d.id}", "aws_x.d"),
        ('${"$"}${aws_x.a.id}', "aws_x.a"),
        ('C:\\${aws_x.a.id} "${aws_x.b.id}', "aws_x.a aws_x.b"),
        ('${f("aws_x.a } \\" $${aws_x.b.id} ${aws_x.c.id}", var.d)} aws_x.e', "aws_x.c var.d"),
        ('${jsonencode({"a.b" = {c = aws_x.a.id}, d = local.e})} aws_x.f', "aws_x.a local.e"),
        ("${aws_x.a[each.key].b.c} ${aws_x.d[*].e.f} ${aws_x.g.*.h.i}", "aws_x.a each.key aws_x.d aws_x.g"),
        ('${aws_x.a["${var.k}"].b.c}', "aws_x.a var.k"),
        ("${element(aws_x.a, 0).identity.oidc} ${1.5} ${f(var.b...)}", "aws_x.a var.b"),
        ("${data.aws_x.a.aws_y.b}", "data.aws_x.a"),
        ("${provider::aws::arn_parse(aws_x.a.arn).region}", "aws_x.a"),
        ("${[for k, s in aws_x.a : s.id if k.on]} ${s.b}", "aws_x.a s.b"),
        ("${{for aws_x in var.on ? aws_x.a : aws_x.b : aws_x.id => var.c}}", "var.on aws_x.a aws_x.b var.c"),
        ("%{ for s in aws_x.a ~}${s.id}%{ if var.b }x%{ endif }${s.id}%{~ endfor }${s.c}", "aws_x.a var.b s.c"),
        ('${f( # aws_x.a "\n /* aws_x.b } */ var.c // aws_x.d\n)}', "var.c"),
        ('${f(<<-EOF\n  aws_x.a " ${aws_x.b.id}\n  EOF\n, var.c)}', "aws_x.b var.c"),
        ('${f(aws_x.a, "never closed', "aws_x.a"),
    ],
)
def test_only_code_refers_to_anything(template, blocks):
    assert [each.block for each in references_in_template(template)] == blocks.split()


def test_an_expression_needs_no_template_around_it():
    found = references_in_expression('concat(aws_subnet.a[*].id, ["b.c", module.vpc.ids[0]])')
    assert found == [Reference("aws_subnet", "a"), Reference("module", "vpc", None, "ids")]
