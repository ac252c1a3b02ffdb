"""The code that a network finding prints is pasted, and Terraform plans the result."""

import re

import pytest

from tests.check.network.cases import NODES, PLANE, STANDALONE, old_rule
from tests.check.network.parts import ALL_OUT, AMONG_ITSELF, TO_NAT, addon, admit, inline, own_groups
from tests.check.network.test_planned import RULES
from tests.check.source import roots

_NESTED = re.compile(r"(?ms)^(?:in|e)gress \{$.*?^\}$")
_RESOURCE = re.compile(r'(?ms)^resource ".*?^\}$')

FAULTS = {
    # The cluster waits for its group, and that for the nodes' group, which so can name neither.
    "groups that would name each other": own_groups(
        ALL_OUT, AMONG_ITSELF, plane=admit(443, security_groups=f"[{NODES}]")
    ).replace("enable_dns_hostnames = true", "enable_dns_support = false")
    + addon("metrics-server"),
    "rules and routes of their own": own_groups().replace(inline(**TO_NAT), "")
    + STANDALONE
    + old_rule("api", NODES, 4443, source_security_group_id=PLANE)
    + addon("metrics-server"),
}


def raised(folder):
    return [each for each in roots.loud(roots.check(folder)) if each["rule"] in RULES]


def paste(folder, findings):
    roots.paste(folder, findings)
    code = (folder / "main.tf").read_text()
    for fix in (each["fix"] for each in findings if not each.get("edits")):
        for block in _NESTED.findall(fix):
            header = 'resource "aws_security_group" "{}" {{\n'.format(
                re.search(r"to aws_security_group\.(\w+)", fix)[1]
            )
            code = code.replace(header, f"{header}{block}\n")
        code += "".join(f"{each}\n" for each in _RESOURCE.findall(fix) if each not in code)
    (folder / "main.tf").write_text(code)


@pytest.fixture(scope="module")
def box(module_sandbox):
    return module_sandbox()


@pytest.mark.parametrize("name", FAULTS)
def test_the_printed_code_opens_the_path(box, tmp_path, name):
    roots.write(tmp_path, {"main.tf": FAULTS[name].replace("NAME", "main")})
    roots.plan(box, tmp_path)
    before = raised(tmp_path)
    assert len({each["rule"] for each in before}) > 1

    paste(tmp_path, before)
    roots.plan(box, tmp_path)
    assert raised(tmp_path) == []
