"""A plan's Helm releases, each with the way to its cluster and with what decides whether it can be kept."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from eksready.model import configuration
from eksready.model.changes import Change, creates
from eksready.model.cluster import Dialect
from eksready.model.guard_input import GuardedRelease
from eksready.model.releases import DEFAULT_TIMEOUT, Release
from eksready.model.secrets import strings_in
from eksready.model.timeouts import deadlines_of
from eksready.model.unknown import Maybe, known_or
from eksready.sources.terraform import helm_providers, release_values
from eksready.sources.terraform.clusters import Plan, PlannedCluster
from eksready.sources.terraform.helm_providers import Target
from eksready.sources.terraform.resources import Resource
from eksready.sources.terraform.tracing import Tracer

if TYPE_CHECKING:
    from eksready.sources.terraform.hcl.source import Source

FOREVER = timedelta(days=7)
"""Terraform keeps the time, and tells us when it has given up."""


@dataclass(frozen=True)
class PlannedRelease:
    model: Release
    change: Change
    target: Target = field(default_factory=Target)
    home: PlannedCluster | None = None
    """The plan's cluster that it is in. Without one, ``target`` has to lead to it."""
    is_guessed: bool = False
    """``home`` is merely the only cluster that the plan offers."""
    moves_from: str = ""
    timeout: timedelta = DEFAULT_TIMEOUT
    """The longer of the state's and the code's."""
    reuses_name: bool = False
    """Its create takes over a failed release of its name, as with ``upgrade_install``."""
    hides_values: bool = False
    """The provider keeps some of its values out of what a plan prints, except after an import."""
    has_write_only_values: bool = False
    resets_values: bool = False
    """Without that, an upgrade that is given no values takes those of the last revision."""
    ignored: tuple[str, ...] = ()
    """The arguments that this plan would send, and that ``ignore_changes`` keeps from an upgrade."""
    chart_folder: Path | None = None
    dialect: Dialect = Dialect.HCL
    values: Maybe[Mapping[str, Any]] = field(default_factory=dict, repr=False)
    """As Helm is given them, with the sensitive ones. They are compared, and never shown."""
    strings: frozenset[str] = field(default=frozenset(), repr=False)
    """Those among its values that the plan holds, even where ``values`` as a whole is unknown."""

    @property
    def address(self) -> str:
        return self.model.address

    @property
    def cluster_key(self) -> object:
        """The same for releases that the same way leads to."""
        target = self.target
        return self.home.model.address if self.home else (target.name, target.marks, repr(target.access))

    @property
    def is_named(self) -> bool:
        return bool(self.model.spec.release and self.model.spec.namespace)

    @property
    def awaits_its_cluster(self) -> bool:
        return self.home is not None and creates(self.home.model.change)

    @property
    def guarded(self) -> GuardedRelease:
        # The plan's own facts have had their say in the review. From here on, the cluster is the evidence.
        bare = replace(self.model, change=None, spec=replace(self.model.spec, grants=None), applied=True)
        return GuardedRelease(bare, replace(deadlines_of(), create=FOREVER, update=FOREVER))

    def chart_was_edited(self, since: datetime) -> bool:
        """A chart in a folder can change and keep its version."""
        files = (each for each in self.chart_folder.rglob("*") if each.is_file()) if self.chart_folder else ()
        return any(datetime.fromtimestamp(each.stat().st_mtime, UTC) > since for each in files)


def releases_of(plan: Plan, with_code: Plan, folder: Path, moves: Mapping[str, str]) -> Iterator[PlannedRelease]:
    """``with_code`` is the same plan, read with its HCL, which can lead from a provider through locals."""
    assert with_code.written is not None
    tracer = Tracer(*with_code.written)
    models = {each.address: each for each in plan.releases()}
    clusters = {each.model.address: each for each in plan.clusters}
    placed = {x.address: each.model.address for each in with_code.clusters for x in each.model.releases}
    dialects = {x.address: each.model.dialect for each in with_code.clusters for x in each.model.releases}
    targets: dict[str, Target] = {}
    for each in (x for x in tracer.resources.staying("helm_release") if x.address in models):
        block, model = tracer.configuration.block(each), models[each.address]
        if block.provider not in targets:
            targets[block.provider] = helm_providers.target_of(each, tracer, folder)
        target = targets[block.provider]
        is_guessed = not (target.address or target.name or target.marks)
        chart_folder, chart = _local_chart(each, folder)
        seconds = (known_or(side["timeout"].unmarked().number(0), 0) for side in (each.values, each.before))
        hidden = (each["set_sensitive"], each["set_wo_revision"])
        yield PlannedRelease(
            replace(model, spec=replace(model.spec, chart=chart.get("name") or model.spec.chart)),
            model.change or each.change(),
            target,
            clusters.get(placed.get(each.address, "") if is_guessed else target.address),
            is_guessed,
            moves.get(each.address, ""),
            timedelta(seconds=max(seconds)) or DEFAULT_TIMEOUT,
            reuses_name=each["upgrade_install"].raw is True or each["replace"].raw is True,
            hides_values=any(x.is_set for x in hidden)
            or any(each[x].is_sensitive for x in ("values", "set", "set_list")),
            has_write_only_values=block.argument("set_wo") is not None,
            resets_values=each["reset_values"].raw is True,
            ignored=_ignored(each, tracer.configuration.source) if creates(each.change()) else (),
            chart_folder=chart_folder,
            dialect=dialects.get(each.address, Dialect.HCL),
            values=release_values.in_clear(each, tracer.configuration),
            strings=_strings(each),
        )


def _ignored(release: Resource, source: "Source | None") -> tuple[str, ...]:
    names = source.ignored_changes(release) if source else frozenset()
    # An import gives a release its chart and version, and none of its values.
    of_the_chart = (each for each in ("chart", "version") if release.before.raw and release[each].raw)
    arguments = ("values", "set", "set_list", "set_sensitive", *of_the_chart)
    return tuple(
        name
        for name in arguments
        if names & {name, "all"}
        if release[name].is_unknown or (release[name].raw or None) != (release.before[name].raw or None)
    )


def _strings(release: Resource) -> frozenset[str]:
    documents = [known_or(release_values.document_in(each), {}) for each in strings_in(release["values"].raw)]
    return frozenset(strings_in([documents, release["set"].raw, release["set_list"].raw]))


def _local_chart(release: Resource, folder: Path) -> tuple[Path | None, Mapping[str, Any]]:
    """Its folder and its Chart.yaml. The folder need not have the chart's name."""
    with suppress(OSError, ValueError):
        if path := release.identifier("chart"):
            path_to = folder / release.identifier("repository") / path
            return path_to, configuration.parse((path_to / "Chart.yaml").read_text(encoding="utf-8-sig"))
    return None, {}
