"""The edges that GuardAddons finds in a stack before it adds its own."""

from cdktf import TerraformHclModule, TerraformLocal

from eksready_cdktf import terraform
from eksready_cdktf.references import References


def test_an_edge_passes_through_locals_and_modules_and_not_through_text(stack):
    first, other, text, last = (terraform.data_node(stack, name) for name in ("first", "first_too", "text", "last"))
    through = TerraformLocal(stack, "through", first.get_string_attribute("id"))
    module = TerraformHclModule(stack, "middle", source="acme/middle/aws", variables={"given": through.as_string})
    last.add_override("input", module.get_string("out"))
    text.add_override("input", "terraform_data.first $${terraform_data.last.id} ${terraform_data.first_too.id}")
    terraform.data_node(stack, "moved").move_to_id("terraform_data.elsewhere")
    references = References(stack)
    assert references.behind(last) == {"module.middle", "terraform_data.first"}
    assert references.behind(module) == {"terraform_data.first"}
    assert (references.direct(last), references.direct(text)) == ([module], [other])
    assert references.behind(text) == {"terraform_data.first_too"}
