"""`eksready export` on stacks written out by hand, in the form that CDKTF gives them."""

import json
from pathlib import Path

import pytest

from eksready.commands.export.folder import RECORD
from eksready.commands.guard.command import shell_command
from eksready.model.access import AssumedRole, AwsAccess
from eksready.sources import guard_input

METADATA = {"//": {"metadata": {"stackTrace": ["/somewhere/main.py"]}}}


def guard_node(**provisioner):
    return {
        "input": {
            "schema_version": 1,
            "cluster": {"name": "main", "arn": "arn:aws:eks:us-east-1:111122223333:cluster/main"},
            "aws": {"profile": "laptop", "assume_role": []},
            "wave": "one",
            "addons": [{"name": "coredns", "address": "aws_eks_addon.coredns"}],
        },
        "provisioner": [
            {
                "local-exec": {
                    "command": shell_command("pre"),
                    "environment": {guard_input.VARIABLE: "${jsonencode(self.input)}"},
                    **provisioner,
                }
            }
        ],
    }


def synthesized(project, name="main", annotations=(), **sections):
    """Adds a stack to the project's cdktf.out, and returns the stack's folder."""
    folder = project / "cdktf.out/stacks" / name
    folder.mkdir(parents=True, exist_ok=True)
    body = {
        **METADATA,
        "terraform": {
            "backend": {"local": {"path": f"{project}/terraform.{name}.tfstate"}},
            "required_providers": {"aws": {"source": "aws", "version": "6.25.0"}},
        },
        "provider": {"aws": [{"region": "us-east-1", "profile": "laptop"}]},
        "resource": {
            "aws_eks_cluster": {"this": {**METADATA, "name": name, "tags": {"//": "mine"}}},
            "terraform_data": {"pre": guard_node()},
        },
        **sections,
    }
    (folder / "cdk.tf.json").write_text(json.dumps(body))
    stacks = {each.name: {"annotations": list(annotations)} for each in folder.parent.iterdir()}
    (project / "cdktf.out/manifest.json").write_text(json.dumps({"stacks": stacks}))
    return folder


def contents(folder):
    return {str(each.relative_to(folder)): each.read_bytes() for each in folder.rglob("*") if each.is_file()}


def merged(folder):
    return {key: value for each in folder.glob("*.tf.json") for key, value in json.loads(each.read_text()).items()}


def add_asset(stack, name):
    path = stack / "assets" / name
    path.parent.mkdir(parents=True)
    path.write_text("content")
    return path


@pytest.fixture(autouse=True)
def in_the_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_nothing_of_a_root_module_is_left(export, tmp_path):
    synthesized(
        tmp_path,
        provider={"aws": [{"secret_key": "hunter2", "profile": "${var.profile}"}, {"alias": "west"}]},
        variable={"profile": {"validation": [{"condition": '${var.profile != ""}'}]}, "size": {}},
        output={"cluster_name": {"value": "mine"}},
        **{"import": [{"id": "main", "to": "aws_eks_cluster.this"}]},
    )
    said = export("out")

    module = merged(tmp_path / "out")
    assert module.keys() == {"//", "terraform", "resource", "variable", "locals", "output"}
    assert module["terraform"] == {
        "required_version": ">= 1.5",
        "required_providers": {
            "aws": {"source": "hashicorp/aws", "version": ">= 6.25.0, < 7.0.0", "configuration_aliases": ["aws.west"]}
        },
    }
    assert module["variable"].keys() == {"size", "guard_profile", "guard_assume_role", "guard_module_address"}
    assert module["resource"]["aws_eks_cluster"]["this"] == {"name": "main", "tags": {"//": "mine"}}
    assert module["output"]["cluster_name"] == {"value": "mine"}
    assert module["output"]["cluster_arn"] == {"value": "${aws_eks_cluster.this.arn}"}
    assert "module.NAME.aws_eks_cluster.this" in said
    assert "set profile, secret_key" in said
    assert "hunter2" not in said + str(module)
    assert "laptop" not in str(module)


@pytest.mark.parametrize(
    ("given", "expected"), [("= 4.1.0", ">= 4.1.0, < 5.0.0"), ("0.13.1", ">= 0.13.1, < 0.14.0"), ("~> 4.1", "~> 4.1")]
)
def test_only_an_exact_pin_is_widened(export, tmp_path, given, expected):
    synthesized(tmp_path, terraform={"required_providers": {"x": {"source": "acme/x", "version": given}}})
    export("out")
    assert merged(tmp_path / "out")["terraform"]["required_providers"] == {
        "x": {"source": "acme/x", "version": expected}
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("source", [".", "cdktf.out", "cdktf.out/stacks/main", "cdktf.out/stacks/main/cdk.tf.json"])
def test_the_same_bytes_from_anywhere(export, tmp_path, source, encoding):
    synthesized(tmp_path)
    export("here")
    file = synthesized(tmp_path / "else where") / "cdk.tf.json"
    file.write_text(json.dumps(json.loads(file.read_text()), sort_keys=True, indent=1), encoding, newline="\r\n")
    export("there", "--from", Path("else where", source))
    assert contents(tmp_path / "here") == contents(tmp_path / "there")


NO_ACCESS, LAPTOP = {"profile": "", "assume_role": []}, {"profile": "laptop", "assume_role": []}


@pytest.mark.parametrize(
    ("ways", "note"),
    [([NO_ACCESS, NO_ACCESS], ""), ([LAPTOP, LAPTOP], "Give the guard"), ([LAPTOP, NO_ACCESS], "different profiles")],
)
def test_the_guards_access_is_noted_whichever_provider_it_came_from(export, tmp_path, ways, note):
    nodes = {f"pre{n}": guard_node() | {"input": guard_node()["input"] | {"aws": x}} for n, x in enumerate(ways)}
    synthesized(tmp_path, provider={"aws": [{"alias": "prod"}]}, resource={"terraform_data": nodes})
    assert [note in line for line in export("out").splitlines() if "guard_profile" in line] == [True] * bool(note)


@pytest.mark.parametrize("start", ["", "./", "${path.root}/", "${path.cwd}/", "${path.module}/"])
def test_assets_come_along(export, tmp_path, start):
    stack = synthesized(
        tmp_path,
        locals={"script": f'${{file("{start}assets/script/AB/run.sh")}}', "key": "assets/logo.png"},
        module={"extra": {"source": "./assets/module/CD"}},
    )
    add_asset(stack, "script/AB/run.sh").chmod(0o755)
    add_asset(stack, "module/CD/main.tf")
    export("out")
    module = merged(tmp_path / "out")
    assert module["locals"]["script"] == '${file("${path.module}/assets/script/AB/run.sh")}'
    assert module["locals"]["key"] == "assets/logo.png"
    assert module["module"]["extra"]["source"] == "./assets/module/CD"
    assert (tmp_path / "out/assets/script/AB/run.sh").stat().st_mode & 0o100


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"locals": {"x": '${file("/keys/id.pub")}'}}, "locals.x holds a path"),
        ({"locals": {"x": "PROJECT/data.zip"}}, "locals.x holds a path"),
        ({"module": {"x": {"source": "../../../modules/x"}}}, "module.x.source holds a path"),
        ({"data": {"terraform_remote_state": {"x": {"backend": "local"}}}}, "another stack's state"),
        ({"variable": {"guard_profile": {}}}, "defines guard_profile"),
        ({"resource": {"aws_vpc": [1]}}, "not as CDKTF writes it"),
        ({"resource": {}}, "no resources"),
        ({"annotations": [{"level": "@cdktf/error", "message": "no nodes\x1b"}]}, "with an error: no nodes\\x1b"),
    ],
)
def test_a_stack_that_cannot_be_a_module(export, tmp_path, sections, message):
    synthesized(tmp_path, **json.loads(json.dumps(sections).replace("PROJECT", str(tmp_path))))
    assert message in export("out", status=2)
    assert not (tmp_path / "out").exists()


def test_bad_input(export, tmp_path):
    assert "Run `cdktf synth`" in export("out", status=2)
    file = synthesized(tmp_path) / "cdk.tf.json"
    synthesized(tmp_path, "other")
    assert "--stack: main, other" in export("out", status=2)
    assert "no stack named x" in export("out", "--stack", "x", status=2)
    assert "neither --from nor --stack" in export("out", "--stack", "main", "--guard-module", status=2)
    for text, message in (("", "not valid JSON"), ("[]", "not a JSON object"), ("[" * 10**5, "not valid JSON")):
        file.write_text(text)
        assert message in export("out", "--stack", "main", status=2)
    file.rename(file.with_suffix(""))
    assert "without --hcl" in export("out", "--stack", "main", status=2)
    export("out", "--stack", "other")
    assert "Cannot write" in export("out/main.tf.json/below", "--stack", "other", status=2)


def test_an_export_replaces_only_its_own_files(export, tmp_path):
    asset, out = add_asset(synthesized(tmp_path), "old/AB/file"), tmp_path / "out"
    export(out)
    (out / "notes.md").write_text("mine")
    (out / "main.tf.json").write_bytes((out / "main.tf.json").read_bytes().replace(b"\n", b"\r\n"))
    asset.unlink()
    synthesized(tmp_path, locals={"new": 1})
    export(out)
    assert merged(out)["locals"]["new"] == 1
    assert not (out / "assets").exists()
    assert (out / "notes.md").read_text() == "mine"


@pytest.mark.parametrize(
    ("exported", "name", "text", "message"),
    [
        (False, "variables.tf.json", "mine", "was not written by"),
        (False, "variables.tf.json/inside", "mine", "is in the way"),
        (False, "assets", "mine", "is in the way"),
        (False, RECORD, "mine", "is not a record"),
        (False, RECORD, '{"schema_version": 1, "files": {"../cdktf.json": ""}}', "is not a record"),
        (True, "variables.tf.json", "mine", "has been edited"),
    ],
)
def test_a_users_file_stops_the_whole_export(export, tmp_path, exported, name, text, message):
    add_asset(synthesized(tmp_path), "one/AB/file")
    out = tmp_path / "out"
    if exported:
        export(out)
        synthesized(tmp_path, locals={"new": 1})
    (out / name).parent.mkdir(parents=True, exist_ok=True)
    (out / name).write_text(text)
    before = contents(out)
    assert message in export(out, status=2)
    assert contents(out) == before


def test_a_link_is_not_followed(export, tmp_path):
    synthesized(tmp_path)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/main.tf.json").symlink_to(tmp_path / "elsewhere")
    assert "is in the way" in export("out", status=2)
    assert not (tmp_path / "elsewhere").exists()


def test_the_callers_access_reaches_the_guard_and_leaves_no_diff(export, recorded, tmp_path):
    nodes = {"pre": guard_node(), "last": guard_node(when="destroy")}
    synthesized(tmp_path, terraform={}, provider={}, resource={"terraform_data": nodes})
    export("out")
    (tmp_path / "main.tf").write_text("""
        variable "who" { default = "applier" }
        module "eks" {
          source               = "./out"
          guard_module_address = "module.eks"
          guard_profile        = var.who
          guard_assume_role    = [{ role_arn = var.who, tags = { team = "$${a}" } }]
        }
    """)
    terraform = recorded.terraform
    terraform.init()
    assert "the guard speaks" in terraform.apply().output
    assert terraform.plan_is_empty("-var", "who=planner")
    terraform.destroy()

    created, destroyed = (guard_input.parse(text) for _, text in recorded.steps())
    expected = AwsAccess("us-east-1", "applier", (AssumedRole("applier", tags={"team": "${a}"}),))
    assert created.access == destroyed.access == expected
    assert created.addons[0].addon.address == "module.eks.aws_eks_addon.coredns"


def with_a_release(project):
    command = {"command": "eksready", "env": {guard_input.ACCESS_VARIABLE: "${jsonencode(local.helm_aws)}"}}
    ours = {"alias": "eks", "kubernetes": {"host": "${aws_eks_cluster.this.endpoint}", "exec": command}}
    node = guard_node()
    node["input"]["releases"] = [{"name": "web", "namespace": "shop", "address": "helm_release.web"}]
    folder = synthesized(
        project,
        terraform={"required_providers": {"helm": {"source": "hashicorp/helm", "version": "3.1.1"}}},
        provider={"helm": [ours, {"alias": "mine", "kubernetes": {"config_path": "config"}}]},
        variable={"profile": {}},
        locals={"helm_aws": {"profile": "${var.profile}"}},
        resource={"terraform_data": {"pre": node}, "helm_release": {"web": {"chart": "assets/web/1f"}}},
    )
    (folder / "assets/web/1f").mkdir(parents=True)
    (folder / "assets/web/1f/Chart.yaml").write_text("name: web")
    return folder


@pytest.mark.parametrize(("options", "passed"), [((), ["mine"]), (("--no-helm-provider",), ["eks", "mine"])])
def test_a_release_goes_with_its_chart_and_its_provider(export, tmp_path, options, passed):
    module = tmp_path / "module"

    output = export(module, "--from", with_a_release(tmp_path / "project"), *options)

    main, versions, variables = (
        json.loads((module / f"{each}.tf.json").read_text()) for each in ("main", "versions", "variables")
    )
    assert versions["terraform"]["required_providers"]["helm"]["configuration_aliases"] == [f"helm.{x}" for x in passed]
    assert ("--no-helm-provider" in output) == ("provider" in main) == (not options)
    for provider in main.get("provider", {}).get("helm", ()):
        assert "local.eksready_guard_aws" in provider["kubernetes"]["exec"]["env"][guard_input.ACCESS_VARIABLE]
    assert "profile" not in variables["variable"]
    assert "helm_aws" not in main["locals"]
    assert main["resource"]["helm_release"]["web"]["chart"] == "${path.module}/assets/web/1f"
    assert (module / "assets/web/1f/Chart.yaml").exists()
    (release,) = main["resource"]["terraform_data"]["pre"]["input"]["releases"]
    assert release["address"] == "${local.eksready_address_prefix}helm_release.web"
