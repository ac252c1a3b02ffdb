"""Finds the plans that the command line names, and for each its name, its code and the folders of its settings."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from eksready.commands.check import terragrunt
from eksready.errors import InputError
from eksready.frozen import frozen
from eksready.model.findings import UnreadPlan
from eksready.sources.terraform.decoding import HOW_FOR_A_FOLDER
from eksready.sources.terraform.source_files import SAVED_PLAN, STACK_FILE, TERRAGRUNT_CACHE, Whereabouts

STANDARD_INPUT = "-"

_HERE = Path()
_SKIPPED = frozenset({".git", ".terraform", "node_modules", ".venv", "__pycache__"})


@frozen
class PlanFile:
    source: str
    """For ``read_plans``."""
    name: str
    """Its path from the working folder. For Terragrunt's, its unit's, and for a CDKTF stack, its folder's."""
    folder: str
    """As in ``ReviewedPlan``."""
    homes: tuple[Path, ...]
    """The folders that may have its root module, the likeliest first."""
    neighbours: tuple[Path, ...] = ()
    """The folders, other than the working one, that may have its lock file and its suppressions."""


@dataclass
class Found:
    plans: list[PlanFile] = field(default_factory=list)
    unread: list[UnreadPlan] = field(default_factory=list)
    """Folders that have no plan, or that cannot be listed."""
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    """Every file that holds a plan, whether or not it is the one to be read."""


def find(arguments: Sequence[str], source: Path | None, is_output: Callable[[Path], bool]) -> Found:
    """``source`` is ``--source``. ``is_output`` knows the files that this run writes, which are empty as yet."""
    if source and not os.path.isdir(source):  # noqa: PTH112 (Path.is_dir raises for some names)
        raise InputError(f"The source {source} is not a folder. Name the folder that has the plan's .tf files.")
    found = Found()
    for argument in arguments:
        path = Path(argument)
        if argument == STANDARD_INPUT:
            found.plans.append(PlanFile(argument, argument, "", _homes([source or _HERE])))
            found.files.append(Path("/dev/stdin"))
        elif argument and os.path.isdir(path):  # noqa: PTH112
            _search(path, source, is_output, found)
        else:
            found.plans.append(_plan_file(path, None, source))
            found.files += [path, path.with_name(SAVED_PLAN)] if path.name == STACK_FILE else [path]
    once = {x.source if x.source == STANDARD_INPUT else os.path.abspath(x.source): x for x in found.plans}  # noqa: PTH100
    found.plans = _named_apart(list(once.values()))
    if source and found.plans and not any(Whereabouts(each.homes).with_code for each in found.plans):
        found.notes.append(f"the source {source} has no Terraform code for these plans.")
    return found


def _search(top: Path, source: Path | None, is_output: Callable[[Path], bool], found: Found) -> None:
    # Deferred: most checks name one file.
    from eksready.commands.check import duplicates, sniffing

    def cannot_list(error: OSError) -> None:
        found.unread.append(UnreadPlan(_shown(error.filename), f"{error.filename} cannot be read: {error.strerror}."))

    stacks: list[Path] = []
    candidates, failures = [], len(found.unread)
    for name, folders, files in os.walk(top, onerror=cannot_list):
        folder = Path(name)
        folders[:] = sorted(set(folders) - _SKIPPED)
        # Links to folders are not searched, since they can lead anywhere. A stack is no search.
        linked = (folder / each / STACK_FILE for each in folders if (folder / each).is_symlink())
        stacks += filter(os.path.lexists, linked)
        if STACK_FILE in files and TERRAGRUNT_CACHE not in folder.parts:
            stacks.append(folder / STACK_FILE)
            folders[:] = [each for each in folders if each != "assets"]
            continue
        kinds = {folder / each: kind for each in sorted(files) if (kind := sniffing.kind_of(folder / each))}
        among_plans = _shown(folder) != "." and any(each is not sniffing.Kind.EMPTY for each in kinds.values())
        for path, kind in kinds.items():
            expected = among_plans or "plan" in f"{folder.name}/{path.name}".lower()
            if kind is sniffing.Kind.EMPTY and (is_output(path) or not expected):
                continue
            if kind is sniffing.Kind.BINARY or not _came_with_the_source(path):
                candidates.append(duplicates.Candidate(path, kind, terragrunt.unit_of(path, _roots(source))))
    chosen, notes = duplicates.distinct(candidates)
    paths = sorted([*stacks, *(each.path for each in chosen)])
    found.plans += [_plan_file(each, top, source) for each in paths]
    found.notes += notes
    found.files += [*stacks, *(each.with_name(SAVED_PLAN) for each in stacks), *(each.path for each in candidates)]
    if not paths and len(found.unread) == failures:
        reason = f"{top} is a folder with no plan and no {STACK_FILE}. {HOW_FOR_A_FOLDER}"
        found.unread.append(UnreadPlan(_shown(top), reason))


def _came_with_the_source(path: Path) -> bool:
    """A Terragrunt cache holds a module's whole repository, with any plans that its tests keep."""
    unit = terragrunt.outside_cache(path.parent)
    if unit == path.parent or terragrunt.is_working_folder(path.parent):
        return False
    return any(map(terragrunt.is_working_folder, terragrunt.working_folders(unit)))


def _plan_file(path: Path, top: Path | None, source: Path | None) -> PlanFile:
    """``top`` is the folder whose search found it."""
    if path.name == STACK_FILE:
        stack = path.parent
        project = [stack / "../../.."] if stack.absolute().parent.name == "stacks" else []
        neighbours = _distinct([*([top.parent] if top else []), stack, *project, *([top] if top else [])])
        return PlanFile(str(path), _shown(stack), _shown(stack), _homes([source or stack]), neighbours)
    unit, folder = terragrunt.unit_of(path, _roots(source)), terragrunt.outside_cache(path.parent)
    inside = [folder.relative_to(top)] if top and folder.is_relative_to(top) else []
    units = [unit] if unit else []
    if source:
        under_source = [each for each in units if each.absolute().is_relative_to(source.absolute())]
        homes = _homes([*(source / each for each in inside if each != _HERE), *under_source, source])
    else:
        homes = _homes([path.parent, *units, *(each for each in inside if each != _HERE), _HERE])
    owner = _shown(unit or folder)
    name = owner if (unit or path.name in terragrunt.OUT_FILES) and owner != "." else _shown(folder / path.name)
    neighbours = _distinct([folder, *units, *([top] if top else [])])
    return PlanFile(str(path), name, "" if path.is_relative_to("/dev") else owner, homes, neighbours)


def _roots(source: Path | None) -> list[Path]:
    return [source, _HERE] if source else [_HERE]


def _homes(folders: Iterable[Path]) -> tuple[Path, ...]:
    return _distinct(each for folder in folders for each in (folder, *terragrunt.working_folders(folder)))


def _distinct(folders: Iterable[Path]) -> tuple[Path, ...]:
    by_target: dict[str, Path] = {}
    for each in filter(os.path.isdir, folders):
        by_target.setdefault(os.path.realpath(each), each)
    return tuple(by_target.values())


def _named_apart(plans: list[PlanFile]) -> list[PlanFile]:
    """A unit's name is not enough if it has several plans."""

    def longer(plan: PlanFile) -> Iterator[str]:
        yield _shown(Path(plan.folder, Path(plan.source).name))
        yield _shown(plan.source)

    for step in range(2):
        uses = Counter(each.name for each in plans)
        plans = [replace(x, name=[*longer(x)][step]) if uses[x.name] > 1 else x for x in plans]
    return plans


def _shown(path: str | Path) -> str:
    """From the working folder, however it was named. Elsewhere, an absolute path stays as it is."""
    relative = os.path.relpath(path)
    return os.path.normpath(path) if Path(path).is_absolute() and relative.startswith(os.pardir) else relative
