"""Has Terraform keep a Helm release whose install failed, so that the next apply upgrades it in place.

Version 2 of the Helm provider taints such a release, and would uninstall it. Version 3 leaves it out of the state, and
would then be refused its name.
"""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from eksready.clients.connection import Connection
from eksready.clients.terraform.program import TerraformError
from eksready.repairs.action import Action, OvertakenError
from eksready.repairs.repair import FailedRelease, Keeping, Repair
from eksready.sources.terraform import approval, state

NAME = "keep-release"


def propose(release: FailedRelease) -> Iterator[Action]:
    what, before, after, perform = {
        Keeping.UNTAINT: ("untaint", "tainted", "", _untaint),
        Keeping.IMPORT: ("import", "not in the state", "", _import),
        Keeping.IMPORT_AND_UPGRADE: ("import, and upgrade to the same values,", "not in the state", "", _import),
        Keeping.TAKE_BACK: ("take back the import of", "", "not in the state", _take_back),
    }[release.how]
    summary = f"{what} {release.id}, since {release.why}"
    yield Action(NAME, release.id, release.address, summary, before, after, partial(perform, release))


def _stored(release: FailedRelease) -> state.StoredRelease | None:
    return state.pull(release.terraform).release(release.moves_from or release.address)


def _untaint(release: FailedRelease, _connection: Connection) -> None:
    stored = _stored(release)
    if not (stored and stored.tainted and stored.may_be(release.id, release.first_deployed)):
        raise OvertakenError
    release.terraform.capture("untaint", "-no-color", *release.options.for_untaint(), stored.address)


def _import(release: FailedRelease, _connection: Connection) -> None:
    if _stored(release):
        raise OvertakenError
    with tempfile.TemporaryDirectory(prefix="eksready-") as folder, ExitStack() as on_failure:
        variables = approval.same_variables(release.plan, Path(folder))
        options = ("-no-color", "-input=false", *release.options.for_reading(), variables)
        # An interrupt is raised only once the import is over.
        on_failure.callback(_forget, release)
        release.terraform.capture("import", *options, release.address, release.id)
        stored = _stored(release)
        # The provider has its own way to a cluster, which need not be the one that was looked at.
        if not (stored and stored.may_be(release.id, release.first_deployed)):
            raise TerraformError(f"The Helm provider leads to another {release.id}, so the import was taken back.")
        if release.how is Keeping.IMPORT_AND_UPGRADE:
            _upgrade(release, options, Path(folder, "plan"))
        on_failure.pop_all()


def _upgrade(release: FailedRelease, options: tuple[str, ...], plan: Path) -> None:
    terraform = release.terraform
    terraform.capture("plan", f"-out={plan}", f"-target={release.address}", *options)
    document = terraform.show(plan)
    actions = {address: each["change"]["actions"] for address, each in approval.changes(document).items()}
    if actions != {release.address: ["update"]} or approval.invocations(document):
        raise TerraformError(f"Upgrading {release.address} would change more than that, so the import was taken back.")
    given = release.options.for_apply(variables=approval.has_ephemeral_variables(document))
    terraform.capture("apply", "-no-color", "-input=false", *given, str(plan))


def _take_back(release: FailedRelease, _connection: Connection) -> None:
    if not _forget(release):
        raise OvertakenError


def _forget(release: FailedRelease) -> bool:
    """Only while the state has nothing of it but what an import gives. The release itself is not touched."""
    stored = _stored(release)
    if stored and stored.is_only_imported:
        release.terraform.capture("state", "rm", *release.options.for_untaint(), release.address)
    return bool(stored and stored.is_only_imported)


# Terraform takes the state's lock for it, so it cannot cross a run that is waiting.
REPAIR = Repair(
    NAME,
    FailedRelease,
    propose,
    on_by_default=True,
    safe_while_terraform_waits=True,
    permissions=("list secrets", "get secrets"),
    addresses=("release-replaced",),
)
