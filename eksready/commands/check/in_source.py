"""The part of ``in_code`` that needs the plan's HCL."""

from collections.abc import Iterable

from eksready.commands.check.joint_edits import Draft
from eksready.commands.check.suppressions import known_rule
from eksready.model.findings import Finding
from eksready.model.fixes import Code
from eksready.model.location import Location
from eksready.sources.terraform.hcl.edits import UnwritableError
from eksready.sources.terraform.hcl.ignores import Ignore, ignores_in
from eksready.sources.terraform.hcl.pending import InvalidError
from eksready.sources.terraform.hcl.places import Place, places_of
from eksready.sources.terraform.hcl.rewriting import Configurations, Find, Rewrite
from eksready.sources.terraform.hcl.sites import Sites
from eksready.sources.terraform.hcl.source import Source
from eksready.sources.terraform.hcl.syntax import File

_NOT_FOLLOWED = (InvalidError, RecursionError)


class InSource:
    def __init__(self, source: Source, find: Find, has_several_clusters: bool) -> None:
        self._source, self._find, self._sites = source, find, Sites(source.evaluator, has_several_clusters)
        self._ignores: dict[tuple[File, str], list[Ignore]] = {}
        # A downloaded module has no say in what is ignored.
        for file in (each for code in source.evaluator.modules.own_code() for each in code.files):
            for comment in ignores_in(file):
                for rule in comment.rules:
                    self._ignores.setdefault((file, known_rule(rule, str(comment.location))), []).append(comment)

    def place_of(self, finding: Finding) -> tuple[Location | None, str]:
        """Where its subject is written, and the reason for which a comment ignores it, if one does."""
        places = self._places(finding.subject)
        comments = (x for place in places for x in self._ignores.get((place.file, finding.rule), ()) if x.covers(place))
        reason = next((each.reason for each in comments), "")
        return places[0].location if places else None, reason

    def _places(self, address: str) -> list[Place]:
        resource = self._find(address)
        try:
            return list(places_of(resource, self._source.evaluator, self._sites)) if resource else []
        except _NOT_FOLLOWED:
            return []

    def draft(self, code: Iterable[Code], configurations: Configurations) -> Draft:
        """It has no edits if some of the code has no place in the user's files."""
        rewrite = Rewrite(self._source, self._sites, self._find, configurations)
        try:
            return Draft(rewrite.edits(code), rewrite.places)
        except (UnwritableError, *_NOT_FOLLOWED):
            return Draft([])
