"""The file as it travels, and the options that name it."""

import gzip
import json
import os
import threading
from pathlib import Path

import pytest

from eksready.sources.snapshot import file
from tests.check.builders import run
from tests.snapshots.taking import examined

CASE = Path(__file__).with_name("cases") / "tainted-nodes.json.gz"
PACKED = CASE.read_bytes()
PLAIN = gzip.decompress(PACKED)


def edited(change=None, **keys):
    document = json.loads(PLAIN) | keys
    if change:
        change(document)
    return gzip.compress(json.dumps(document).encode())


def doctor(tmp_path, data, *options):
    (tmp_path / "saved").write_bytes(data)
    return run("doctor", "--snapshot", tmp_path / "saved", *options)


def reads(document, kind):
    return [each for each in document["kubernetes"] if each["kind"] == kind]


def test_it_needs_no_credentials_and_no_network():
    assert examined(CASE)["findings"][0]["rule"] == "addon-unschedulable"


@pytest.mark.parametrize(
    "data",
    [
        PLAIN,
        json.dumps(json.loads(PLAIN), indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.decode().encode("utf-16"),
    ],
    ids=["unpacked", "formatted on Windows", "redirected by PowerShell"],
)
def test_once_unpacked_it_gives_the_same_report(tmp_path, data):
    assert doctor(tmp_path, data).stdout == run("doctor", "--snapshot", CASE).stdout != ""


def test_it_can_come_through_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[PACKED], daemon=True).start()
    assert run("doctor", "--snapshot", pipe).exit_code == 1


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "is empty"),
        (PACKED[:5], "is cut off"),
        (PACKED[: len(PACKED) // 2], "is cut off"),
        (PACKED[:-3], "is cut off"),
        (PLAIN[: len(PLAIN) // 2], "is cut off"),
        (PACKED[:500] + bytes(20) + PACKED[520:], "is damaged"),
        (PACKED.decode(errors="replace").encode(), "not a snapshot"),
        (b'{"format_version": "1.2"}', "not a snapshot"),
        (b"<html>Not found</html>", "not a snapshot"),
        (b"PK\x03\x04\xff\xfe", "A snapshot is JSON in gzip"),
        (edited(schema_version=2, aws="of another form"), "schema_version 2, and this eksready reads 1. Upgrade"),
        (edited(schema_version="1"), "is damaged"),
        (edited(taken_at="yesterday"), "is damaged"),
        (edited(arn="main"), "is damaged"),
        (edited(lambda x: reads(x, "Node")[0]["items"][0].pop("metadata")), "lacks a field"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_is_no_whole_snapshot_is_refused(tmp_path, data, words):
    result = doctor(tmp_path, data)
    assert (result.exit_code, result.stdout, words in " ".join(result.stderr.split())) == (2, "", True), result.stderr


def test_one_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "MOST_BYTES", 2**20)
    result = doctor(tmp_path, gzip.compress(PLAIN + b" " * 2**20))
    assert (result.exit_code, "too large" in result.stderr) == (2, True)


def test_what_it_lacks_is_not_taken_for_empty(tmp_path):
    def forget(document):
        document["kubernetes"].remove(*reads(document, "Node"))
        document["aws"] = [each for each in document["aws"] if not each["call"].startswith("iam:")]

    report = json.loads(doctor(tmp_path, edited(forget), "--format=json").stdout)
    reasons = {each["rule"]: each["reason"] for each in report["not_checked"]}
    assert "Node: it is not in the snapshot. Fix: take a new snapshot" in reasons["kubernetes"]
    assert "not in the snapshot" in reasons["cluster-role-incomplete"]
    assert "no-compute" not in {each["rule"] for each in report["findings"]}


def test_the_calendar_is_read_as_of_its_day(tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_TODAY", "2027-06-01")
    assert "extended-support" not in doctor(tmp_path, PACKED).stdout
    assert "extended-support" in doctor(tmp_path, edited(day="2027-06-01")).stdout


def test_it_takes_the_options_of_a_live_run():
    assert "upgrade-out-of-order" in run("doctor", "--snapshot", CASE, "--upgrade-to=1.36").stdout
    assert "at 1.34 already" in run("doctor", "--snapshot", CASE, "--upgrade-to=1.34").stderr
    aws_only = run("doctor", "main", "--snapshot", CASE, "--aws-only")
    assert (aws_only.exit_code, "cluster main as of 20" in " ".join(aws_only.stdout.split())) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["doctor", "other"], "a snapshot of main, not of other"),
        (["doctor", "--all"], "asks nothing of AWS"),
        (["doctor", "--region=eu-west-1"], "asks nothing of AWS"),
        (["doctor", "--output=json=SAME"], "would replace the snapshot"),
        (["check", "plan.json", "--live"], "not both"),
    ],
)
def test_bad_usage(tmp_path, arguments, words):
    (saved := tmp_path / "saved").write_bytes(PACKED)
    result = run(*(each.replace("SAME", str(saved)) for each in arguments), "--snapshot", saved)
    assert (result.exit_code, words in " ".join(result.stderr.split()), saved.read_bytes()) == (2, True, PACKED)
