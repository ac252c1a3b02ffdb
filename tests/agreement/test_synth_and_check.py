"""The rules find the same at synth as `eksready check` does in what synth wrote."""

from collections import Counter
from dataclasses import replace

import pytest
from cdktf import App

from eksready import rules
from eksready.commands.check import review
from eksready.model.compute import NOT_READ
from eksready.model.findings import Severity
from eksready.model.installations import DEFAULT_VERSION
from eksready.model.transition import Transition
from eksready.sources.terraform.plan_files import read_plans
from stacks.examples import STACKS
from tests.agreement.at_synth import evaluations
from tests.agreement.random_clusters import add_cluster, empty_stack
from tests.sandbox.driver import SUBNETS
from tests.support.models import changed
from tests.support.terraform import Terraform


def synthesize(folder, build):
    """The model and the report of each cluster. Terraform's code is written even where synth would refuse."""
    folder.mkdir(exist_ok=True)
    app = App(outdir=str(folder), skip_validation=True, stack_traces=False)
    build(app)
    with evaluations() as made:
        app.synth()
    return made


def found(report):
    return sorted((each.rule, each.severity, each.subject, each.message) for each in report.findings)


def without_the_plan(cluster):
    """Synth serves every deploy, so it knows nothing of what one plan does: what it creates, changes or replaces."""
    parts = {
        name: tuple(replace(each, change=None) for each in getattr(cluster, name))
        for name in ("addons", "node_groups", "fargate_profiles")
    }
    parts["addons"] = tuple(map(without_the_default_version, parts["addons"]))
    return replace(cluster, change=None, transition=Transition(), **parts)


def without_the_default_version(addon):
    """Only a plan has EKS's answer to the data source."""
    return changed(addon, version=DEFAULT_VERSION) if addon.spec.looked_up_for else addon


def assert_agreement(made, checked):
    """Returns the findings that were compared."""
    for model, report in made:
        if model.address.startswith("data."):
            # The version that `from_name` is given goes into no Terraform code.
            report = rules.evaluate(replace(model, calendar=None, spec=replace(model.spec, version=NOT_READ)))
        if not model.addons:
            assert not report.findings
            continue
        (planned,) = (each for each in checked.clusters if each.addons and each.addons[0].address in addresses(model))
        assert addresses(planned) == addresses(model)
        assert found(rules.evaluate(without_the_plan(planned))) == found(report), model.address
        # What the plan does can only add to that, or make it worse.
        severities = {(each.rule, each.subject): each.severity for each in reversed(checked.report.findings)}
        for each in report.findings:
            assert severities[each.rule, each.subject] in (each.severity, Severity.ERROR), each
    return [each for _, report in made for each in report.findings]


def addresses(cluster):
    return {each.address for each in (*cluster.addons, *cluster.node_groups, *cluster.fargate_profiles)}


@pytest.mark.parametrize("name", STACKS)
@pytest.mark.slow
def test_an_example_stack(tmp_path, name):
    made = synthesize(tmp_path, lambda app: STACKS[name](app, name))
    checked = review(*read_plans(tmp_path))
    assert_agreement(made, checked)
    ((_, report),) = made
    assert found(checked.report) == found(report)


@pytest.mark.parametrize(
    ("seeds", "least_rules"),
    [(range(20), 5), pytest.param(range(20, 220), 8, marks=pytest.mark.slow)],
    ids=["few", "many"],
)
def test_random_stacks(tmp_path, seeds, least_rules):
    compared = []
    for seed in seeds:
        made = synthesize(tmp_path / str(seed), lambda app, seed=seed: add_cluster(empty_stack(app, "random"), seed))
        compared += assert_agreement(made, review(*read_plans(tmp_path / str(seed))))
    reached = Counter(each.rule for each in compared)
    print(len(compared), reached)
    assert len(reached) >= least_rules
    assert {each.severity for each in compared} == set(Severity)


def test_random_clusters_in_a_real_plan(sandbox, tmp_path):
    box = sandbox()
    subnets = SUBNETS

    def build(app):
        stack = empty_stack(app, "random")
        for seed in range(10):
            add_cluster(stack, seed, subnets, plannable=True)

    made = synthesize(tmp_path, build)
    terraform = Terraform(tmp_path / "stacks/random", box.env, provider_of=box)
    terraform.init()
    terraform.run("plan", "-out=plan")
    (tmp_path / "plan.json").write_text(terraform.run("show", "-json", "plan").stdout)
    compared = assert_agreement(made, review(*read_plans(tmp_path / "plan.json")))
    reached = Counter(each.rule for each in compared)
    print(len(compared), reached)
    assert len(reached) >= 3
    assert {Severity.ERROR, Severity.WARNING} <= {each.severity for each in compared}
