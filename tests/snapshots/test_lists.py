"""The lists of what goes into a snapshot, and of the words that stay in an anonymized one, keep up with the code."""

import ast
import re
from pathlib import Path

import botocore.session
import pytest
from botocore import xform_name

import eksready
from eksready.sources.live.stragglers import COMPLAINTS, complaint_in
from eksready.sources.snapshot.anonymous.words import WORD, Pseudonyms
from eksready.sources.snapshot.aws_fields import CALLS
from eksready.sources.snapshot.kubernetes_fields import KINDS
from eksready.sources.snapshot.shapes import TIME, Encoded, Keyed, Reduced

CORE = Path(eksready.__file__).parent
# These serve repairs, or read a reply before anything of it is kept.
NOT_FOR_A_DIAGNOSIS = ("release_record.py", "redaction.py")
LEFT_OUT_ON_PURPOSE = {
    *("resourceVersion", "accessScope", "associatedAccessPolicies", "policyArn"),  # Only a repair needs these.
    *("externalIPs", "loadBalancer", "ingress"),  # A Service that has them is not saved.
    *("chart", "release"),  # Labels.
    "valueFrom",  # It is saved as a value that is withheld.
}
# Keys of our own, parts of a pattern, and beginnings of values that are public anyway.
NO_NAMES = ["ING", "K8sResourceNotFound", "Terminat", "associat", "externalIPs", "g", "main", "onnect", "vera", "wl1"]


def nodes_in(*folders):
    files = (x for each in folders for x in (CORE / each).rglob("*.py") if x.name not in NOT_FOR_A_DIAGNOSIS)
    return [node for each in files for node in ast.walk(ast.parse(each.read_text()))]


def strings(*nodes):
    found = (x for each in nodes for x in ([each] if not hasattr(each, "elts") else each.elts))
    return {each.value for each in found if isinstance(each, ast.Constant) and isinstance(each.value, str)}


def is_call(node, *names):
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in names and node.args


def fields_of(shape):
    if isinstance(shape, Reduced | Encoded):
        return fields_of(shape.shape)
    if isinstance(shape, Keyed):
        return fields_of(shape.values)
    return {x for key, below in shape.items() for x in (key, *fields_of(below))} if isinstance(shape, dict) else set()


KEPT = {x for shape in (*CALLS.values(), *(each.shape for each in KINDS.values())) for x in fields_of(shape)}


def test_each_field_that_the_live_source_reads_is_kept():
    read = set()
    for node in nodes_in("sources/live"):
        read |= strings(node.args[0]) if is_call(node, "get") else set()
        read |= strings(node.slice) if isinstance(node, ast.Subscript) else set()
    assert len(read) > 200
    assert {each for each in read - KEPT - KINDS.keys() if each.isalnum()} == LEFT_OUT_ON_PURPOSE


def test_each_word_that_the_code_compares_with_is_public():
    compared = set()
    for node in nodes_in("sources/live", "analysis", "rules", "catalogue"):
        if isinstance(node, ast.Compare):
            compared |= strings(node.left, *node.comparators)
        elif is_call(node, "startswith", "endswith", "removeprefix", "removesuffix", "partition", "get", "compile"):
            compared |= strings(node.args[0])
    for node in nodes_in("sources/live"):
        compared |= strings(node.value) if isinstance(node, ast.Assign) else set()
    # A field's name is never replaced. One in lower case may be a value too.
    compared -= {each for each in KEPT if not each.islower()}
    words = {x for each in compared for x in WORD.findall(re.sub(r"\\.|\[.*?\]|\(\?(P<\w+>|\w+)", " ", each))}
    pseudonyms = Pseudonyms(words, ())
    assert len(words) > 300
    assert sorted(each for each in words if pseudonyms.of(each) != each and each not in NO_NAMES) == []


@pytest.mark.parametrize(
    "name",
    ["main", "prod", "production", "staging", "dev", "web", "shop", "payments", "apps", "live", "audit", "SandBox"],
)
def test_a_usual_name_is_not_public(name):
    assert Pseudonyms([name], ()).of(name).lower() == "anon1"


def mismatches(shape, model, path):
    """Where a shape names a field that the API does not have, or takes a time for something else."""
    while model.type_name == "list":
        model = model.member
    if not isinstance(shape, dict):
        return [path] if (model.type_name == "timestamp") != (shape is TIME) else []
    if model.type_name != "structure":  # IAM's policies are strings, which boto3 parses.
        return []
    unknown = [f"{path}.{key}" for key in shape if key not in model.members]
    known = (key for key in shape if key in model.members)
    return unknown + [x for key in known for x in mismatches(shape[key], model.members[key], f"{path}.{key}")]


def test_each_field_of_awss_is_one_that_its_api_has():
    session, found = botocore.session.get_session(), []
    for call, shape in CALLS.items():
        service, operation = call.split(":")
        model = session.get_service_model(service)
        (name,) = (each for each in model.operation_names if xform_name(each) == operation)
        found += mismatches(shape, model.operation_model(name).output_shape, call)
    # A summary has fewer fields than the description whose shape it shares.
    assert [each for each in found if not each.startswith(("eks:list_insights", "eks:list_pod_identity"))] == []


@pytest.mark.parametrize("complaint", COMPLAINTS, ids=lambda each: each.words)
def test_a_complaints_example_makes_that_complaint(complaint):
    assert complaint_in(complaint.example) == complaint
