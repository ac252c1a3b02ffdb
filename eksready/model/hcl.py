"""Values as Terraform's language spells them."""

import json


def scalar(value: object) -> str:
    """A string is quoted so that none of it is read as a template."""
    return json.dumps(value, ensure_ascii=False).replace("${", "$${").replace("%{", "%%{")
