"""The constructs tell CDKTF's tokens from plain values without asking Node.js, and CDKTF agrees with them."""

import pytest
from cdktf import Token

from eksready_cdktf import terraform


@pytest.mark.parametrize("kind", ["string", "number", "list", "number_list", "string_map", "any"])
def test_each_kind_of_token_is_recognized(stack, kind):
    token = getattr(Token, f"as_{kind}")(terraform.data_node(stack, "node").interpolation_for_attribute("output"))
    assert terraform.has_tokens(token) and terraform.has_tokens({"deep": [token]})
    assert terraform.resolved(stack, terraform.literal(token)) == terraform.resolved(stack, token)
    assert (isinstance(token, list) and terraform.is_list_token(token)) == (kind == "list")
    assert (isinstance(token, dict) and terraform.is_map_token(token)) == (kind == "string_map")


@pytest.mark.parametrize("value", ["${var.x}", "TfToken[TOKEN.1]", "#{x}", -1e100, 0, True, None, ["a"], {"a": "b"}])
def test_a_plain_value_has_no_token(value):
    assert (terraform.has_tokens(value), Token.is_unresolved(value)) == (False, False)
