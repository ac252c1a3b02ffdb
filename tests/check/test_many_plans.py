"""Several plans, folders of them, and where each one's code and settings are looked for."""

import io
import json
import os
import tracemalloc
import zipfile
from pathlib import Path

import pytest

from eksready.commands.check import batch
from eksready.sources import lock
from tests.check.builders import ADDON, PLANS, plan, resource, run
from tests.check.pipelines import (
    BAD,
    EARLY,
    GOOD,
    LATE,
    checked,
    in_an_empty_folder,  # noqa: F401
    names,
    one_cluster,
    plans_of,
    save,
    save_binary,
    terraform,  # noqa: F401
)
from tests.check.test_input import FORMS

TEXT = (PLANS / "every-node-tainted.json").read_text()
STACK = {"resource": {"aws_eks_cluster": {"c": {"name": "c"}}}}
SUPPRESSION = 'schema_version = 1\n[[suppress]]\nrule = "addon-unschedulable"\naddress = "*"\nreason = "{}"\n'
CACHE = ".terragrunt-cache/{}/-xYz_2/modules/eks"
with_terraform = pytest.mark.usefixtures("terraform")


def zipped(*members):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for each in members:
            archive.writestr(each, "x")
    return data.getvalue()


@pytest.fixture
def homes(monkeypatch):
    """What `read_plans` is given for each plan."""
    given, read_plans = {}, batch.read_plans

    def spy(source, folders):
        given[source] = [os.path.relpath(each) for each in folders]
        return read_plans(source, folders)

    monkeypatch.setattr(batch, "read_plans", spy)
    return given


@pytest.mark.parametrize("arguments", [["envs"], ["envs/dev/plan.json", "envs/prod/plan.json"], [".", "./envs/dev"]])
def test_each_result_says_which_plan_it_is_of(arguments):
    save("envs/dev/plan.json", GOOD)
    save("envs/prod/plan.json", BAD)
    status, report = checked(*arguments)
    assert (status, names(report)) == (1, ["envs/dev/plan.json", "envs/prod/plan.json"])
    assert plans_of(report["findings"]) == ["envs/prod/plan.json"]
    assert set(plans_of(report["not_checked"])) == set(names(report))


@pytest.mark.parametrize("format", ["text", "markdown", "sarif", "junit"])
def test_every_format_tells_two_environments_apart(format):
    for name in ("dev", "prod"):
        save(f"{name}.json", BAD)
    shown = run("check", ".", "--format", format).stdout
    assert [f"in plan {name}.json" in shown.replace("`", "") for name in ("dev", "prod")] == [True, True]
    assert "as above" not in shown


def test_sarif_places_each_plans_findings_in_its_own_code():
    for name in ("dev", "prod"):
        save(f"{name}/plan.json", BAD)
    save("dev/main.tf", '\nresource "aws_eks_addon" "this" {}\n')
    results = json.loads(run("check", ".", "--format", "sarif").stdout)["runs"][0]["results"]
    files = [each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for each in results]
    assert files == ["dev/main.tf", "prod/plan.json"]
    assert results[0]["partialFingerprints"] != results[1]["partialFingerprints"]


def test_plans_in_one_stream_are_numbered():
    _, report = checked("-", stdin=json.dumps(GOOD) + json.dumps(BAD))
    assert plans_of(report["findings"]) == ["- #2"]


@pytest.mark.parametrize("form", FORMS)
def test_a_plan_is_found_in_every_form_whatever_its_name(form):
    save("out/prod.json", FORMS[form])
    assert checked("out")[0] == 1


@with_terraform
def test_a_plan_is_found_by_its_content():
    save("out/shown", BAD)
    save_binary("out/saved.zip", GOOD)
    save("out/late.json", {"format_version": "1.2", "variables": {"v": {"value": "x" * 3_000_000}}, **GOOD})
    assert names(checked("out")[1]) == ["out/late.json", "out/saved.zip", "out/shown"]


def test_what_is_not_a_plan_is_left_alone():
    save("dev/plan.json", GOOD)
    for format in ("json", "sarif", "junit", "markdown"):
        run("check", "dev", "--output", f"{format}=dev/{format}.plan.{format}")
    others = {
        **{f"{each}/x/plan.json": BAD for each in (".git", "dev/.terraform", "node_modules")},
        "package.json": {"name": "x", "resource_changes": []},
        "tsconfig.json": "// A comment\n{",
        "packer.json": {"variables": {}},
        "backup-plan.json": {"Rules": []},
        "dev/terraform.tfstate": {"version": 4, "lineage": "x"},
        "dev/state.json": {"format_version": "1.0", "terraform_version": "1.9.0", "values": {"x": "y" * 20_000}},
        "dev/no-state.json": {"format_version": "1.0"},
        "dev/schemas.json": {"format_version": "1.0", "provider_schemas": {}},
        "dev/plan.tf.json": {"resource": {}},
        "dev/plan.txt": "Plan: 3 to add, 0 to change, 0 to destroy.",
        "dev/lambda.zip": zipped("index.js"),
        "dev/cut.zip": zipped("index.js")[:50],
        "dev/tfplan.zip": zipped("tfplan"),
        "notes.md": f"A plan:\n{TEXT}",
        "empty.json": "",
    }
    for name, content in others.items():
        save(name, content)
    os.mkfifo("dev/pipe.json")
    Path("loop").symlink_to(".")
    status, report = checked(".")
    assert (status, names(report), "unread" in report) == (0, ["dev/plan.json"], False)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("prod.json", TEXT[:2000], "cut off"),
        ("prod.json", TEXT[:60], "cut off"),
        ("prod.json", "", "is empty"),
        ("prod.json", TEXT.replace('"errored":false', '"errored":true'), "errored"),
        ("prod.json", {"format_version": "1.2", "errored": True}, "errored"),
        ("prod/plan.json", "", "is empty"),
        ("prod/plan.json", '{"@level":"info"}', "event stream"),
        ("prod/plan.json", {"format_version": "1.0", "values": {}}, "Terraform state"),
        ("prod/tfplan", "", "is empty"),
        ("prod/saved", zipped("tfplan", "tfstate")[:60], "binary plan"),
        ("prod/my.plan", {"meta": {}, "encrypted_data": "x"}, "binary plan"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_damaged_plan_is_never_skipped(monkeypatch, name, content, words):
    monkeypatch.setenv("PATH", "")
    save("out/dev.json", GOOD)
    save(f"out/{name}", content)
    status, report = checked("out", "--fail-on", "never")
    assert (status, names(report), plans_of(report["unread"])) == (2, ["out/dev.json"], [f"out/{name}"])
    assert words in report["unread"][0]["reason"]


def test_every_format_says_that_a_plan_was_not_read():
    save("good.json", GOOD)
    shown = {x: run("check", "good.json", "gone.json", "--format", x) for x in ("text", "markdown", "sarif", "junit")}
    for result in shown.values():
        assert (result.exit_code, "gone.json" in result.stdout, "gone.json" in result.stderr) == (2, True, True)
    assert shown["markdown"].stdout.splitlines()[1].startswith("## :grey_question:")
    assert "1 plan could not be read" in shown["text"].stdout.splitlines()[-1]
    assert not json.loads(shown["sarif"].stdout)["runs"][0]["invocations"][0]["executionSuccessful"]
    assert 'errors="1"' in shown["junit"].stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["empty"], "empty is a folder with no plan"),
        (["a.json", "b.json"], "b.json cannot be read"),
        ([""], "A PLAN is empty"),
        (["empty", "--source", "nowhere"], "nowhere is not a folder"),
    ],
)
def test_with_no_plan_there_is_no_report(arguments, words):
    save("empty/main.tf")
    result = run("check", *arguments)
    assert (result.exit_code, result.stdout, words in result.stderr) == (2, "", True)


@with_terraform
@pytest.mark.parametrize(
    ("binary", "shown", "times"),
    [
        ("tfplan", "plan.json", {}),
        ("dev.tfplan", "dev.tfplan.json", {}),
        ("dev.out", "dev.json", {}),
        ("saved", "shown.json", {"timestamp": EARLY}),
    ],
)
def test_a_binary_plan_and_its_json_count_once(binary, shown, times):
    save_binary(binary, BAD | times, at=1)
    save(shown, BAD | times, at=2)
    save_binary("other.tfplan", GOOD | {"timestamp": LATE})
    assert set(names(checked(".")[1])) == {shown, "other.tfplan"}


@with_terraform
@pytest.mark.parametrize(
    ("old", "new", "saved_at"), [({}, {}, 1), ({"timestamp": EARLY}, {"timestamp": LATE}, 3)], ids=["files", "plans"]
)
def test_an_older_json_gives_no_all_clear(old, new, saved_at):
    save("plan.json", GOOD | old, at=saved_at)
    save_binary("tfplan", BAD | new, at=2)
    result = run("check", ".")
    assert (result.exit_code, "plan.json is older than tfplan" in result.stderr) == (1, True)


def test_a_download_that_resets_the_files_times_needs_no_terraform(monkeypatch):
    monkeypatch.setenv("PATH", "")
    save("plan.json", GOOD | {"timestamp": EARLY}, at=1)
    save_binary("tfplan", GOOD | {"timestamp": EARLY}, at=2)
    assert checked(".")[0] == 0


def test_stacks_are_found_among_other_plans():
    save("app/cdktf.out/stacks/dev/cdk.tf.json", STACK)
    save("app/cdktf.out/stacks/prod/cdk.tf.json", STACK, at=1)
    save("app/cdktf.out/stacks/prod/plan", BAD)
    save("app/eksready.suppressions.toml", SUPPRESSION.format("the app's"))
    save("legacy/plan.json", BAD)
    _, report = checked(".")
    assert names(report) == ["app/cdktf.out/stacks/dev", "app/cdktf.out/stacks/prod", "legacy/plan.json"]
    assert plans_of(report["suppressed"]) == ["app/cdktf.out/stacks/prod"]
    assert "not looked at  replacements, in plan app/cdktf.out/stacks/dev\n" in run("check", ".").stdout


def test_a_plan_with_no_eks_among_others_is_no_caveat():
    save("eks.json", GOOD)
    save("vpc.json", plan(resource("aws_vpc.main")))
    assert ":white_check_mark:" in run("check", ".", "--format", "markdown").stdout
    assert "Nothing was checked" in run("check", "vpc.json", save("s3.json", plan(resource("aws_s3_bucket.b")))).stdout


@with_terraform
def test_a_terragrunt_plan_is_named_after_its_unit_and_the_latest_counts(homes):
    for unit, cache, document, at in (("dev", "old", BAD, 1), ("dev", "new", GOOD, 2), ("prod", "any", BAD, 1)):
        working = f"live/{unit}/{CACHE.format(cache)}"
        save(f"live/{unit}/terragrunt.hcl")
        save(f"{working}/.terraform/x")
        save_binary(f"{working}/tfplan", document, at=at)
        save(f"{working}/tests/plan.json", BAD)
    save("live/prod/eksready.suppressions.toml", SUPPRESSION.format("the unit's"))
    status, report = checked("live")
    assert (status, names(report), plans_of(report["suppressed"])) == (0, ["live/dev", "live/prod"], ["live/prod"])
    working = f"live/prod/{CACHE.format('any')}"
    assert homes[f"{working}/tfplan"] == [working, "live/prod", "."]
    assert names(checked(f"{working}/tfplan")[1]) == ["live/prod"]


def test_a_units_json_and_the_copy_in_its_cache_count_once():
    for folder in ("dev", f"dev/{CACHE.format('a')}"):
        save(f"{folder}/terragrunt.hcl")
    save(f"dev/{CACHE.format('a')}/plan.json", "", at=1)
    save("dev/plan.json", BAD, at=2)
    save("dev/destroy.json", GOOD)
    status, report = checked(".")
    assert (status, names(report)) == (1, ["dev/destroy.json", "dev/plan.json"])


@pytest.mark.parametrize(("out", "binaries"), [("plans", "plans"), ("../out/json", "../out/binary")])
def test_an_out_dir_leads_to_the_units(homes, out, binaries):
    for unit in ("dev/eks", "prod/eks"):
        save(f"{unit}/terragrunt.hcl")
        save(f"{unit}/{CACHE.format('a')}/main.tf")
        save_binary(f"{binaries}/{unit}/tfplan.tfplan", BAD | {"timestamp": EARLY})
        save(f"{out}/{unit}/tfplan.json", BAD | {"timestamp": EARLY})
    assert names(checked(os.path.commonpath([out, binaries]))[1]) == ["dev/eks", "prod/eks"]
    assert homes[f"{out}/dev/eks/tfplan.json"] == [f"{out}/dev/eks", "dev/eks", f"dev/eks/{CACHE.format('a')}", "."]


def test_source_comes_in_place_of_the_usual_places(homes):
    save("plans/dev/tfplan.json", GOOD)
    save(f"code/dev/{CACHE.format('a')}/main.tf")
    assert names(checked("plans", "--source", "code")[1]) == ["plans/dev"]
    checked("-", "--source", "code", stdin=json.dumps(GOOD))
    assert homes == {"plans/dev/tfplan.json": ["code/dev", f"code/dev/{CACHE.format('a')}", "code"], "-": ["code"]}


def test_a_source_with_no_code_is_pointed_out():
    save("code/README.md")
    assert "code has no Terraform code" in run("check", save("plan.json", GOOD), "--source", "code").stderr


def test_each_plan_has_its_own_suppressions_and_lock_file():
    for name in ("dev", "prod"):
        save(
            f"{name}/plan.json",
            one_cluster(taints=[{"key": "k", "effect": "NO_SCHEDULE"}], addon_version="v1.12.4-eksbuild.99"),
        )
    save("dev/eksready.suppressions.toml", SUPPRESSION.format("dev's"))
    locked = (PLANS.parents[1] / "formats/v1" / lock.FILE_NAME).read_text()
    save(f"dev/{lock.FILE_NAME}", locked.replace("eksbuild.1", "eksbuild.99"))
    lock.save(lock.Lock(), Path(lock.FILE_NAME))
    _, report = checked(".")
    found = [(each["plan"], each["rule"]) for each in report["findings"]]
    assert found == [("prod/plan.json", "addon-unschedulable"), ("prod/plan.json", "version-unsupported")]
    assert plans_of(report["suppressed"]) == ["dev/plan.json"]


def test_a_shared_suppression_is_unused_only_if_no_plan_needs_it():
    save("eksready.suppressions.toml", SUPPRESSION.format("shared"))
    save("a.json", BAD)
    save("b.json", GOOD)
    assert run("check", ".").stderr == ""
    assert run("check", "b.json", save("c.json", GOOD)).stderr.count("matched nothing") == 1


@pytest.mark.parametrize(
    "name", ["dev/plan.json", "dev/tfplan", "dev/eksready.suppressions.toml", "dev/main.tf", "eksready.toml", "known"]
)
def test_a_report_replaces_no_input(name):
    save_binary("dev/tfplan", GOOD, at=1)
    save("dev/plan.json", GOOD)
    save("known", run("check", "dev", "--format", "json").stdout)
    for each in ("dev/eksready.suppressions.toml", "dev/main.tf", "eksready.toml"):
        save(each, "# Mine\n")
    before = Path(name).read_bytes()
    result = run("check", ".", "--baseline", "known", "--output", f"json={name}")
    assert (result.exit_code, "would replace" in result.stderr, Path(name).read_bytes()) == (2, True, before)


def test_a_report_in_the_searched_folder_can_be_written_again():
    save("plans/dev.json", BAD)
    report = save("plans/report.json")
    assert [run("check", "plans", "--output", f"json={report}").exit_code for _ in range(2)] == [1, 1]
    assert [each["subject"] for each in json.loads(report.read_text())["findings"]] == [ADDON]


@pytest.mark.slow
def test_memory_does_not_grow_with_the_number_of_plans():
    large = one_cluster(values={"corefile": "ready " + "x" * 300_000})
    for folder, count in (("few", 2), ("many", 10)):
        for number in range(count):
            save(f"{folder}/{number}.json", large)

    def peak(folder):
        tracemalloc.start()
        try:
            assert run("check", folder, "--format", "markdown").exit_code == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak("few")  # It loads the modules.
    assert peak("many") < 1.2 * peak("few")
