"""Our validator, held to the jsonschema library on the schemas that EKS serves and on every keyword."""

import json
import random

import jsonschema
import pytest

from eksready.analysis import json_schema, schema_faults
from eksready.catalogue import offers
from eksready.model.configuration import LATE

SCALARS = [None, True, False, 0, 1, 2, -1, 3.0, 2.5, 5000, "", "a", "true", "50%", "200m", "Deployment", "x" * 300]
DRAFT_4, DRAFT_7 = "http://json-schema.org/draft-04/schema#", "http://json-schema.org/draft-07/schema#"
DRAFT_2019, DRAFT_2020 = (f"https://json-schema.org/draft/{each}/schema" for each in ("2019-09", "2020-12"))
NUMBER, TEXT = {"type": "integer"}, {"type": "string"}
KEYWORDS = [
    {"type": ["number", "null"], "exclusiveMinimum": 0, "exclusiveMaximum": 3, "multipleOf": 0.5},
    {"$schema": DRAFT_4, "minimum": 0, "exclusiveMinimum": True, "maximum": 2, "exclusiveMaximum": False},
    {"enum": [1, "a", [1], {"a": 1}]},
    {"const": True},
    {"minLength": 1, "maxLength": 3, "pattern": "^[a5]", "minItems": 1, "maxItems": 2, "uniqueItems": True},
    {"minProperties": 1, "maxProperties": 2, "required": ["a"], "propertyNames": {"maxLength": 1}},
    {"properties": {"a": NUMBER, "b": False}, "patternProperties": {"^c": TEXT}, "additionalProperties": NUMBER},
    {"items": [NUMBER, TEXT], "additionalItems": False, "contains": NUMBER},
    {"$schema": DRAFT_2020, "prefixItems": [NUMBER], "items": TEXT},
    {"oneOf": [NUMBER, {"minimum": 1}], "not": {"const": 0}},
    {"anyOf": [TEXT, {"properties": {"a": NUMBER}, "type": "object"}], "allOf": [{"maxLength": 2}]},
    {"if": {"properties": {"a": NUMBER}}, "then": {"required": ["b"]}, "else": {"maxProperties": 1}},
    {"not": {"properties": {"a": TEXT}, "required": ["a"]}},
    {"dependencies": {"a": ["b"], "b": {"maxProperties": 2}}},
    {"$schema": DRAFT_2019, "dependentRequired": {"a": ["b"]}, "dependentSchemas": {"b": {"maxProperties": 2}}},
    {"$schema": DRAFT_7, "$ref": "#/definitions/a~1b", "minimum": 2, "definitions": {"a/b": NUMBER}},
    {"$schema": DRAFT_2019, "$ref": "#/$defs/a", "minimum": 2, "$defs": {"a": NUMBER}},
    {"properties": {"a": {"$ref": "#"}, "b": NUMBER}, "type": "object"},
]


def library(schema):
    return jsonschema.validators.validator_for(schema, default=jsonschema.Draft7Validator)(schema)


def refused_by(validator, values):
    return {(tuple(each.absolute_path), each.validator) for each in validator.iter_errors(values)}


def refused_by_us(schema, values):
    """The library reports a key at the mapping that has it."""
    about_keys = ("additionalProperties", "propertyNames")
    return {
        (x.place[:-1] if x.keyword in about_keys else x.place, x.keyword) for x in json_schema.faults(schema, values)
    }


def anything(rng, depth=2):
    kind = rng.random() if depth else 1
    if kind < 0.3:
        return {key: anything(rng, depth - 1) for key in rng.sample(["a", "b", "cc"], rng.randint(0, 3))}
    return [anything(rng, depth - 1) for _ in range(rng.randint(0, 3))] if kind < 0.5 else rng.choice(SCALARS)


def like(rng, schema, root):
    """Mostly what the schema asks for, so that its deeper parts are reached."""
    while isinstance(schema, dict) and "$ref" in schema:
        schema = json_schema.resolved(schema["$ref"], root)
    if not isinstance(schema, dict) or rng.random() < 0.06:
        return anything(rng)
    if "anyOf" in schema:
        return like(rng, rng.choice(schema["anyOf"]), root)
    if "enum" in schema:
        return rng.choice(schema["enum"])
    kind = schema.get("type", "object")
    kind = kind if isinstance(kind, str) else rng.choice(kind)
    if kind == "object":
        named = schema.get("properties", {})
        keys = rng.sample(sorted(named), min(len(named), rng.randint(0, 4)))
        values = {key: like(rng, named[key], root) for key in keys}
        return values | ({"a": like(rng, schema.get("additionalProperties"), root)} if rng.random() < 0.1 else {})
    if kind == "array":
        return [like(rng, schema.get("items"), root) for _ in range(rng.randint(0, 2))]
    return rng.choice(
        [each for each in SCALARS if library({"type": kind}).is_valid(each)] if kind != "string" else SCALARS[10:]
    )


def with_late(rng, value):
    if rng.random() < 0.15:
        return LATE
    if isinstance(value, dict):
        hidden = rng.choice(sorted(value)) if value and rng.random() < 0.1 else None
        return {LATE if key == hidden else key: with_late(rng, each) for key, each in value.items()}
    return [with_late(rng, each) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("schema", KEYWORDS, ids=lambda schema: ",".join(schema))
def test_each_keyword_is_judged_as_the_library_does(schema):
    rng, validator, outcomes = random.Random(1), library(schema), set()
    for _ in range(600):
        value = anything(rng)
        outcomes.add(is_valid := validator.is_valid(value))
        assert (not json_schema.faults(schema, value)) == is_valid, value
        assert not (is_valid and json_schema.faults(schema, with_late(rng, value))), value
    assert outcomes == {True, False}


def test_recorded_schemas_and_their_shipped_forms_are_judged_as_the_library_does(recorded_data):
    rng, seen, outcomes = random.Random(15), set(), []
    for path in sorted(recorded_data.glob("addons/*/configurations/*.json")):
        schema, shipped = json.loads(text := path.read_text()), offers.schema(path.parts[-3], path.stem)
        validator = library(schema)
        for _ in range(1 if text in seen else 25):
            values = like(rng, schema, schema)
            wanted, found = refused_by(validator, values), refused_by_us(schema, values)
            assert found == refused_by_us(shipped, values), (path, values)
            assert {place for place, _ in found} == {place for place, _ in wanted}, (path, values)
            assert found == wanted or any(keyword == "propertyNames" for _, keyword in found), (path, values)
            assert wanted or not json_schema.faults(shipped, with_late(rng, values)), (path, values)
            outcomes.append(bool(wanted))
            if len(outcomes) % 10 == 0:
                assert all(schema_faults.described(each, shipped) for each in json_schema.faults(shipped, values))
        seen.add(text)
    assert 0.2 < sum(outcomes) / len(outcomes) < 0.8


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "other.json"},
        {"$ref": "#/definitions/missing"},
        {"$ref": "#"},
        {"type": "text"},
        {"properties": ["a"]},
        {"properties": {"a": {"pattern": "("}}},
        {"unevaluatedProperties": False},
    ],
)
def test_a_schema_that_cannot_be_applied_gives_no_verdict(schema):
    with pytest.raises(json_schema.SchemaError):
        json_schema.faults(schema, {"a": "b"})
