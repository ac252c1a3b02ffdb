"""The steps of action.yml, run as GitHub's runner would run them."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from eksready.commands.github import action as entry
from eksready.commands.github import annotations
from eksready.reports.markdown import MARKER
from eksready_sandbox import programs_path
from tests.action.github import BOT, GitHub

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def plan(*taints):
    """A new cluster with one node group and CoreDNS."""
    values = {
        # With no version, since the action's isolated Python would judge one by the real date.
        "aws_eks_cluster": {"name": "main", "bootstrap_self_managed_addons": True},
        "aws_eks_node_group": {
            "cluster_name": "main",
            "node_group_name": "apps",
            "instance_types": ["m6i.large"],
            "scaling_config": [{"min_size": 2, "desired_size": 2, "max_size": 2}],
            "taint": [{"key": key, "value": "x", "effect": "NO_SCHEDULE"} for key in taints],
        },
        "aws_eks_addon": {"cluster_name": "main", "addon_name": "coredns", "resolve_conflicts_on_create": "OVERWRITE"},
    }
    heads = [{"address": f"{kind}.this", "mode": "managed", "type": kind, "name": "this"} for kind in values]
    changes = [
        {**head, "change": {"actions": ["create"], "before": None, "after": values[head["type"]], "after_unknown": {}}}
        for head in heads
    ]
    resources = [{**head, "depends_on": [x["address"] for x in heads[:index]]} for index, head in enumerate(heads)]
    return json.dumps(
        {
            "format_version": "1.2",
            "terraform_version": "1.15.5",
            "planned_values": {"root_module": {}},
            "resource_changes": changes,
            "configuration": {"root_module": {"resources": resources}},
        }
    )


@pytest.fixture
def github():
    with GitHub() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def in_bash(steps):
    log = ""
    for script, folder, env in steps:
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        log += done.stdout + done.stderr
        if done.returncode:
            break
    return done.returncode, log


@pytest.fixture(scope="module")
def checks():
    return {}


@pytest.fixture
def quick(action, checks, monkeypatch, capfd):
    """Like `action.run`, but calls the last step's module in this process, and checks each plan only once."""
    check = entry._check

    def check_once(given, env):
        key = (given.plan, *given.arguments)
        checks[key] = checks.get(key) or check(given, env)
        return checks[key]

    def in_process(steps):
        _, folder, env = steps[-1]
        monkeypatch.chdir(folder)
        monkeypatch.setenv("no_proxy", env["no_proxy"])
        return entry.run(env), "".join(capfd.readouterr())

    monkeypatch.setattr(entry, "_check", check_once)
    return functools.partial(action.run, runner=in_process)


@pytest.fixture
def action(github, tmp_path):
    workspace, temp = tmp_path / "workspace", tmp_path / "runner temp"
    for folder in (workspace, temp):
        folder.mkdir()
    (workspace / "good.json").write_text(plan())
    (workspace / "bad.json").write_text(plan("dedicated"))
    # As after an earlier use in the same job, so that the install step has nothing to fetch.
    (temp / "eksready-action").symlink_to(sys.prefix)

    def run(plan, event=None, runner=in_bash, **given):
        inputs = {name: each.get("default") for name, each in ACTION["inputs"].items()} | {"github-token": "workflow"}
        inputs |= {"plan": plan, **{name.replace("_", "-"): value for name, value in given.items()}}

        def expand(text):
            return re.sub(r"\$\{\{ inputs\.([\w-]+) }}", lambda found: inputs[found[1]], text)

        files = {name: temp / name for name in ("GITHUB_EVENT_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        files["GITHUB_EVENT_PATH"].write_text(json.dumps(event or {"pull_request": {"number": 7}}))
        env = os.environ | {name: str(file) for name, file in files.items()}
        env |= {"GITHUB_ACTION_PATH": str(ROOT), "GITHUB_API_URL": github.url, "GITHUB_REPOSITORY": "acme/infra"}
        env |= {"GITHUB_WORKSPACE": str(workspace)}
        env |= {"RUNNER_TEMP": str(temp), "no_proxy": f"127.0.0.1,{os.environ.get('no_proxy', '')}"}
        steps = [
            (
                step["run"],
                workspace / expand(step.get("working-directory", ".")),
                env | {name: expand(value) for name, value in step["env"].items()},
            )
            for step in ACTION["runs"]["steps"]
        ]
        status, log = runner(steps)
        print(log)
        assert "Traceback" not in log
        outputs = dict(line.split("=", 1) for line in files["GITHUB_OUTPUT"].read_text().splitlines())
        summary = files["GITHUB_STEP_SUMMARY"].read_text()
        return SimpleNamespace(status=status, log=log, outputs=outputs, summary=summary)

    return SimpleNamespace(run=run, workspace=workspace, environment=temp / "eksready-action")


def test_one_comment_follows_the_plan(action, github):
    failed = action.run("bad.json")
    (comment,) = github.comments
    assert (failed.status, failed.outputs["status"]) == (1, "1")
    assert comment["body"].startswith(MARKER + "\n")
    assert "addon-unschedulable" in comment["body"]
    assert Path(failed.outputs["report"]).read_text() == comment["body"]

    assert [action.run("good.json").status for _ in range(2)] == [0, 0]
    assert "addon-unschedulable" not in comment["body"]
    assert github.writes == ["POST", "PATCH"]

    assert action.run("missing.json").status == 2
    assert "could not check" in comment["body"]


@pytest.mark.parametrize(("token", "login"), [("workflow", BOT), ("personal", "octocat")])
def test_our_comment_is_found_among_many(quick, github, token, login):
    others = [(None, MARKER), ("someone", f"{MARKER}\npasted"), (login, f"> {MARKER}"), *[("someone", "+1")] * 220]
    for each in others:
        github.add(*each)
    ours = github.add(login, f"{MARKER}\r\nedited in a browser")
    quick("bad.json", github_token=token)
    assert "addon-unschedulable" in ours["body"]
    assert [each["body"] for each in github.comments[:-1]] == [body for _, body in others]


def test_each_name_has_its_comment_and_inputs_stay_text(action, github):
    odd = "-$(touch ran) `touch ran`; --> <b>@all\n::error::x"
    (action.workspace / "sub").mkdir()
    (action.workspace / "sub" / odd).write_text(plan("dedicated"))
    (action.workspace / "sub/eksready.py").write_text("open('ran', 'w')")
    action.run("good.json", name="prod")
    action.run("good.json")
    assert action.run(odd, name=odd, working_directory="sub").status == 1
    action.run("bad.json", name="prod")

    assert ["addon-unschedulable" in each["body"] for each in github.comments] == [True, False, True]
    assert "--&gt; &lt;b&gt;@all\\n::error::x</code>" in github.comments[2]["body"]
    assert not list(action.workspace.rglob("ran"))


@pytest.mark.parametrize(
    ("token", "down", "file", "status", "reason"),
    [
        ("fork", False, "bad.json", 1, "pull-requests: write"),
        ("fork", False, "good.json", 0, "pull-requests: write"),
        ("workflow", True, "good.json", 0, "502"),
        ("", False, "good.json", 0, "github-token is empty"),
    ],
)
def test_it_reports_when_it_cannot_comment(quick, github, token, down, file, status, reason):
    github.down = down
    result = quick(file, github_token=token)
    assert result.status == status
    assert re.search(f"^::warning .*{reason}", result.log, re.MULTILINE)
    assert result.summary.startswith(MARKER)
    assert github.comments == []


@pytest.mark.parametrize(
    ("given", "comments"),
    [
        ({"event": {"ref": "refs/heads/main"}}, 0),
        ({"event": {"issue": {"number": 7}}}, 0),
        ({"comment": "false"}, 0),
        ({"event": {"issue": {"number": 7, "pull_request": {}}}}, 1),
        ({"event": {"workflow_run": {"pull_requests": [{"number": 7}]}}}, 1),
        ({"event": {"ref": "refs/heads/main"}, "pull_request": "7"}, 1),
    ],
)
def test_where_it_comments(quick, github, given, comments):
    result = quick("bad.json", **given)
    assert (result.status, len(github.comments)) == (1, comments)
    assert "addon-unschedulable" in result.summary


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"plan": ""}, "plan is empty"),
        ({"comment": "yes"}, "true or false"),
        ({"pull_request": "#7"}, "Write its number"),
        ({"name": "x" * 101}, "within 100"),
        ({"arguments": "'open"}, "cannot be split"),
        ({"arguments": "--no-such-option"}, "--no-such-option"),
        ({"fail_on": "warnings"}, "'error', 'warning', 'never'"),
        ({"source": "--live"}, "--live is not a folder"),
        ({"arguments": "--help"}, "could not be checked"),
    ],
)
def test_bad_inputs(quick, given, message):
    result = quick(**{"plan": "good.json", **given})
    assert result.status == 2
    assert message in result.log


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ("my plans/bad.json\n\n  good.json\n", ["my plans/bad.json", "good.json"]),
        ("good.json bad.json", ["good.json", "bad.json"]),
        ("my plans", ["my plans/bad.json", "my plans/good.json"]),
    ],
)
def test_several_plans_share_one_comment(action, quick, github, given, names):
    (action.workspace / "my plans").mkdir()
    for name in ("good.json", "bad.json"):
        shutil.copy(action.workspace / name, action.workspace / "my plans")
    result = quick(given)
    (comment,) = github.comments
    assert (result.status, "2 plans" in comment["body"]) == (1, True)
    assert all(f"`{each}`" in comment["body"] for each in names)
    assert re.search(r"^::error title=eksready%3A addon-unschedulable::\S+ in plan .*bad.json: ", result.log, re.M)


def test_the_threshold_the_baseline_and_the_settings_are_inputs(action):
    (action.workspace / "lenient.toml").write_text('schema_version = 1\n[check]\nfail-on = "never"\n')
    lenient = action.run("bad.json", config="lenient.toml", arguments="--output json=known.json", source=".")
    assert (lenient.status, "::error title=eksready%3A addon-unschedulable" in lenient.log) == (0, True)
    assert action.run("bad.json", config="lenient.toml", fail_on="error").status == 1
    known = action.run("bad.json", baseline="known.json")
    assert (known.status, "::error" in known.log, "1 in the baseline" in known.summary) == (0, False, True)


def test_a_damaged_plan_among_several_fails_the_step_and_is_in_the_comment(action, github):
    (action.workspace / "cut.json").write_text(plan()[:300])
    assert action.run("good.json\ncut.json").status == 2
    assert "1 plan could not be read" in github.comments[0]["body"]


@pytest.mark.parametrize(
    ("checkout", "path", "place"),
    [
        (".", "main.tf", "file=repo/prod/main.tf,line=7,"),
        ("repo", "../modules/a,b: 100%.tf", "file=modules/a%2Cb%3A 100%25.tf,line=7,"),
        ("repo", "x\n::error::y.tf", "file=prod/x\\n%3A%3Aerror%3A%3Ay.tf,line=7,"),
        (".", "../../../outside.tf", ""),
        (".", ".terraform/modules/eks/main.tf", ""),
    ],
)
def test_an_annotation_is_one_line_with_a_path_from_the_repositorys_root(
    tmp_path, monkeypatch, capsys, checkout, path, place
):
    (tmp_path / "repo/prod").mkdir(parents=True)
    (tmp_path / checkout / ".git").mkdir()
    monkeypatch.chdir(tmp_path / "repo/prod")
    finding = {"rule": "r", "severity": "note", "subject": "s", "message": "50%0A\r", "evidence": ["e"], "fix": "a\nb"}
    annotations.annotate([finding | {"location": {"path": path, "line": 7}}], str(tmp_path))
    assert capsys.readouterr().out == f"::notice {place}title=eksready%3A r::s: 50%250A\\r%0Ae%0AFix: a%0Ab\n"


@pytest.mark.slow
def test_the_first_use_installs_the_core_package(action, github, tmp_path):
    action.environment.unlink()
    assert action.run("bad.json", python=sys.executable).status == 1
    assert len(github.comments) == 1
    freeze = [action.environment / "bin/python", "-I", "-m", "pip", "freeze", "--exclude", "eksready"]
    installed = subprocess.run(freeze, capture_output=True, text=True, check=True).stdout.split()
    assert set(installed) - set((ROOT / "constraints.txt").read_text().split()) == set()
    # This is a built wheel, so it also shows that the HCL is shipped.
    subprocess.run([action.environment / "bin/eksready", "export", "--guard-module", tmp_path / "guard"], check=True)
    assert (tmp_path / "guard/main.tf").is_file()


def test_no_expression_reaches_a_shell():
    assert [step["name"] for step in ACTION["runs"]["steps"] if "${{" in step["run"]] == []


@pytest.mark.sandbox
def test_actionlint_accepts_the_documented_workflow(tmp_path):
    actionlint = shutil.which("actionlint") or shutil.which("actionlint", path=programs_path())
    assert actionlint, "actionlint is not installed: run `eksready sandbox install`"
    workflow = (HERE / "workflow.yml").read_text()
    assert workflow in (ROOT / "docs/pull-requests.md").read_text()
    # actionlint reads an action's metadata only when the action is local, and the steps only in a workflow.
    steps = {
        "on": {"workflow_call": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}},
        "jobs": {"steps": {"runs-on": "ubuntu-24.04", "steps": ACTION["runs"]["steps"]}},
    }
    for folder in (".git", ".github/workflows"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path)
    (tmp_path / ".github/workflows/plan.yml").write_text(workflow.replace("OWNER/eksready@COMMIT", "./"))
    (tmp_path / ".github/workflows/steps.yml").write_text(yaml.safe_dump(steps))
    done = subprocess.run([actionlint], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
