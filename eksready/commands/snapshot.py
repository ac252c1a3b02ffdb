"""Takes a snapshot: all that ``doctor`` and ``check --live`` can read of a cluster, whatever state it is in."""

import re
from collections import Counter
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

from eksready import clock
from eksready.analysis import offers
from eksready.catalogue import CATALOGUE
from eksready.clients.aws import if_allowed, side_by_side
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.commands.doctor.saved import examine_snapshot
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.findings import Report
from eksready.model.offers import Offer
from eksready.model.scope import Part, Scope, Topic
from eksready.model.unknown import known_or
from eksready.reconcile.observation import observe_in, with_what_is_worth_reading
from eksready.rules import unread
from eksready.sources import live
from eksready.sources.live.access_entries import principals_with_entries
from eksready.sources.live.calendar import read_calendar
from eksready.sources.live.edits import CONFIG_MAPS, read_edits
from eksready.sources.lock.offers import read_offer, with_schemas
from eksready.sources.snapshot import anonymous
from eksready.sources.snapshot.connection import SavedConnection
from eksready.sources.snapshot.file import Snapshot
from eksready.sources.snapshot.kubernetes_fields import KINDS
from eksready.sources.snapshot.recording import Recording

_IS_ABSENT = re.compile("NotFound|NoSuch|UnsupportedOperation")
_NOT_FOUND = 404
# A diagnosis reads these only on a symptom, but a plan, another grace period or a later release may ask for them.
_WITHOUT_A_SYMPTOM = frozenset(
    map(
        Part,
        (
            *(Topic.POD_ROLE, Topic.POD_IDENTITIES, Topic.OIDC_PROVIDER, Topic.COREFILE, Topic.ROLE_SIMULATION),
            *(Topic.NODE_PATH, Topic.NODE_ROLE, Topic.METADATA, Topic.DISK_KEYS, Topic.STRAGGLERS, Topic.INSIGHTS),
            Topic.OTHER_COMPUTE,
        ),
    )
)


class Taken(NamedTuple):
    snapshot: Snapshot
    lacks_kubernetes: bool
    """It should have answered, and did not, so doctor would exit with 3."""


def take(connection: Connection) -> Taken:
    """Raises an error if the cluster or its add-ons cannot be described. Any other failure is saved as such."""
    arn, began = connection.arn, connection.clock.now()
    recording = Recording(connection)
    for kind in (name for name, each in KINDS.items() if each.is_listed):
        with suppress(KubernetesError):
            recording.kubernetes.read(kind, id)
    saving = SavedConnection(recording.aws, recording.kubernetes, connection.name, began, connection.grace)
    cluster = observe_in(saving, None)
    cluster = with_what_is_worth_reading(saving, live.read_more(saving, cluster, Scope(parts=_WITHOUT_A_SYMPTOM)))
    _for_plans(saving, cluster)
    aws, kubernetes = recording.finish()
    snapshot = Snapshot(
        eksready=version("eksready"),
        cluster=connection.name,
        arn=arn,
        taken_at=began,
        day=clock.today(),
        aws=aws,
        kubernetes=kubernetes,
    )
    return Taken(snapshot, unread.lacks_access(unread.said_once(cluster, Report())))


def _for_plans(connection: Connection, cluster: Cluster) -> None:
    """What ``check`` asks because of a change, such as a new add-on."""
    aws = connection.aws
    read_calendar(aws)
    if_allowed(partial(principals_with_entries, connection))
    if_allowed(aws.eks.describe_addon_versions)
    read_edits(connection, cluster, [Addon(name, name) for name in CONFIG_MAPS])
    installed = {each.name: each.status.version for each in cluster.addons if each.status}
    kubernetes = known_or(cluster.spec.version, "")

    def schemas(name: str) -> Offer:
        offer = read_offer(aws, name)
        likely = (installed.get(name, ""), offer.defaults.get(kubernetes, ""), offers.newest(offer, kubernetes))
        return with_schemas(aws, name, offer, likely)

    side_by_side(partial(schemas, each) for each in {*installed, *CATALOGUE})


def anonymized(snapshot: Snapshot) -> tuple[Snapshot, list[str]]:
    """With the rules whose findings that has changed. One can rest on a name, such as a misspelt service account's."""
    anonymous_one = anonymous.anonymized(snapshot)
    before, after = (
        Counter((x.rule, x.severity) for x in examine_snapshot(each).report.findings)
        for each in (snapshot, anonymous_one)
    )
    return anonymous_one, sorted({rule for rule, _ in (before - after) + (after - before)})


def gaps(snapshot: Snapshot) -> dict[str, list[str]]:
    """By the reason, what could not be read. That a thing does not exist is an answer, and no gap."""
    found: dict[str, list[str]] = {}
    for call in snapshot.aws:
        if call.failure and not _IS_ABSENT.search(call.failure.code):
            found.setdefault(call.failure.code or call.failure.message, []).append(call.call)
    for read in snapshot.kubernetes:
        if read.failure and read.failure.status != _NOT_FOUND:
            reason = f"Kubernetes answered {read.failure.status}" if read.failure.status else read.failure.message
            found.setdefault(reason, []).append(read.kind)
    return {reason: list(dict.fromkeys(what)) for reason, what in found.items()}
