"""The code of a plan, and what it settles that the plan leaves open."""

import zipfile
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from eksready.model.expressions import ExpressionGraph
from eksready.model.findings import NotChecked
from eksready.model.references import ModuleInstance
from eksready.model.values import Values
from eksready.sources.terraform.hcl import agreement, documents, graph, ignored_changes, planned_values
from eksready.sources.terraform.hcl.evaluation import Evaluator
from eksready.sources.terraform.hcl.folders import InPlan, OnDisk, relative
from eksready.sources.terraform.hcl.loading import Modules
from eksready.sources.terraform.hcl.parser import SourceError
from eksready.sources.terraform.hcl.pending import Pending, made_from
from eksready.sources.terraform.resources import PlannedResources, Resource
from eksready.sources.terraform.source_files import CODE_UNUSED, Whereabouts

RULE = "source"
"""What stands in a rule's place where code was not used."""


class Source:
    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.graph = graph.completed(evaluator.modules)

    def made_from(self, resource: Resource, name: str, where: tuple[str, str] | None = None) -> list[Resource] | None:
        """The resources that an argument takes values from. None if following the references would tell more.

        A dot in ``name`` leads into its nested blocks, and ``where`` is an argument and a value that choose among them.
        """
        first, *rest = name.split(".")
        value = self.evaluator.argument(resource, first)
        if value is None:
            return []
        blocks = value if isinstance(value, list) else [value]
        if (rest or where) and all(isinstance(each, dict) for each in blocks):
            blocks = [each for each in blocks if not where or each.get(where[0]) == where[1]] or blocks
            value = [each.get(rest[0]) for each in blocks] if rest else blocks
        whole = made_from([value])
        return sorted(whole.resources, key=lambda x: x.address) if whole.resources and not whole.hidden else None

    def declares(self, resource: Resource, name: str) -> bool | None:
        """Whether the code sets an argument. None if it cannot tell."""
        before = self.evaluator.leaps
        value = self.evaluator.argument(resource, name)
        if (given := self.is_given(value)) is not None:
            return given
        # Where nothing that it is made of is unknown, only null is shown as unknown.
        return False if resource[name].is_unknown and not value.late and self.evaluator.leaps == before else None

    def ignored_changes(self, resource: Resource) -> frozenset[str]:
        return ignored_changes.of(resource, self.evaluator)

    def is_given(self, value: object) -> bool | None:
        """For a value from the code, whether it is neither null nor empty."""
        return (value.is_set or None) if isinstance(value, Pending) else value is not None and value != ""

    def value(self, resource: Resource, name: str) -> Values:
        return planned_values.as_planned(self.evaluator.argument(resource, name), name)

    def configuration(self, addon: Resource) -> Mapping[str, Any] | None:
        return documents.configuration_in(self.evaluator.argument(addon, "configuration_values"))

    def documents(self, resource: Resource, name: str) -> list[Mapping[str, Any] | None] | None:
        """For a list of YAML texts, each as ``configuration`` gives it. None if not even their number is known."""
        texts = self.evaluator.argument(resource, name)
        if not isinstance(texts, list):
            return None
        return [{} if each is None or each == "" else documents.configuration_in(each) for each in texts]

    def text_around(self, resource: Resource, name: str) -> str | None:
        """An argument's text, less the attributes of a cluster that are known only after apply."""
        return documents.script_in(self.evaluator.argument(resource, name), self.evaluator)

    def input(self, scope: ModuleInstance, variable: str) -> object:
        return self.evaluator.variable(scope, variable)


def find(
    whereabouts: Whereabouts, planned: ExpressionGraph, resources: PlannedResources, is_whole: bool
) -> tuple[Source | None, list[NotChecked]]:
    """The first code that matches the plan, and what could not be used."""
    places: list[tuple[str, Callable[[], OnDisk | InPlan]]] = []
    if whereabouts.binary:
        places.append(
            ("the binary plan", partial(InPlan, whereabouts.binary, whereabouts.likely_root, whereabouts.timestamp))
        )
    places += [(str(relative(each)), partial(OnDisk, each)) for each in whereabouts.with_code]
    refusals = []
    for name, files in places:
        try:
            evaluator = Evaluator(Modules(files(), planned), resources)
            if disagreement := next(agreement.disagreements(evaluator, resources, is_whole), ""):
                raise SourceError(f"it does not match the plan: {disagreement}")
        except SourceError as error:
            refusals.append(NotChecked(RULE, name, f"{CODE_UNUSED}, since {error}"))
        except (zipfile.BadZipFile, KeyError, ValueError, RecursionError):
            refusals.append(NotChecked(RULE, name, f"{CODE_UNUSED}, since it could not be read"))
        else:
            left_out = evaluator.modules.left_out.items()
            return Source(evaluator), [
                NotChecked(RULE, "module." + ".module.".join(path), f"{CODE_UNUSED}, since {why}")
                for path, why in left_out
            ]
    return None, refusals[:1]
