"""Each snapshot in cases/ gives the findings in the file beside it. docs/architecture.md says how to add one."""

import json
from collections import Counter
from pathlib import Path

import pytest
from click.testing import CliRunner

from eksready.cli import main
from eksready.sources.snapshot.anonymous import anonymized
from eksready.sources.snapshot.file import load, packed

CASES = Path(__file__).with_name("cases")
NAMES = sorted({each.name.removesuffix(".json.gz").removesuffix(".expected.json") for each in CASES.iterdir()})


def expected(name):
    return json.loads((CASES / f"{name}.expected.json").read_text())


def findings(path, options):
    result = CliRunner().invoke(main, ["doctor", f"--snapshot={path}", "--format=json", *options])
    assert result.exit_code in (0, 1, 3), result.output
    return json.loads(result.stdout)["findings"]


def identity(finding):
    return finding["rule"], finding["severity"], finding["subject"]


@pytest.mark.parametrize("name", NAMES)
def test_it_gives_the_expected_findings(name):
    wanted = expected(name)
    found = findings(CASES / f"{name}.json.gz", wanted.get("options", ()))
    assert list(map(identity, found)) == list(map(identity, wanted["findings"]))
    for finding, its in zip(found, wanted["findings"], strict=True):
        text = "\n".join((finding["message"], *finding["evidence"], finding["fix"]))
        assert [each for each in its.get("mentions", ()) if each not in text] == [], text


@pytest.mark.parametrize("name", NAMES)
def test_anonymized_it_gives_the_same_rules_and_severities(name, tmp_path):
    wanted, path = expected(name), tmp_path / "anonymous.json.gz"
    path.write_bytes(packed(anonymized(load(CASES / f"{name}.json.gz"))))
    found = findings(path, wanted.get("options", ()))
    assert Counter(identity(x)[:2] for x in found) == Counter(identity(x)[:2] for x in wanted["findings"])
