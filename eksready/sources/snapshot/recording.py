"""Stands between the live source and a cluster, and keeps what the lists of fields let through of each reply."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from botocore.exceptions import ClientError

from eksready.clients.aws import AwsError, asking
from eksready.clients.connection import Connection
from eksready.clients.kubernetes import KubernetesError
from eksready.model.configuration import lookup
from eksready.model.manifests import Json
from eksready.sources.live import redaction, releases
from eksready.sources.live.objects import condition_of
from eksready.sources.snapshot import addon_values, stand_ins
from eksready.sources.snapshot.aws_fields import CALLS
from eksready.sources.snapshot.file import AwsCall, Failure, KubernetesRead, key_of
from eksready.sources.snapshot.kubernetes_fields import HELM_REVISION, KINDS
from eksready.sources.snapshot.saved_aws import SavedAws
from eksready.sources.snapshot.saved_kubernetes import SavedKubernetes, key_of_read
from eksready.sources.snapshot.sieve import Sieve


class Recording:
    """The live source is given what was kept, so it asks of the cluster just what it will later ask of the file."""

    def __init__(self, live: Connection) -> None:
        self._sieve, quotable = Sieve(), _Quotable()
        self.aws = _RecordingAws(live, self._sieve, quotable)
        self.kubernetes = _RecordingKubernetes(live, self._sieve, quotable)

    def finish(self) -> tuple[list[AwsCall], list[KubernetesRead]]:
        """In an order that does not depend on which thread came first."""
        self._sieve.finish()
        return self.aws.saved(), self.kubernetes.saved()


class _Quotable:
    """The values that are withheld, and that a message could bring in all the same."""

    def __init__(self) -> None:
        self._of_addons: set[str] = set()
        """One add-on's values reach its workloads, its pods and what EKS says of it, so all of them count for each."""
        self._addon_namespaces = {"kube-system"}
        self._by_uid: dict[str, set[str]] = {}
        self._webhook_urls: set[str] = set()
        """One may hold a token, and is quoted to whoever its webhook fails."""

    def note_addon(self, addon: Json) -> None:
        self._of_addons.update(addon_values.withheld_from(addon.get("configurationValues") or ""))

    def note(self, item: Json) -> None:
        metadata, template = item["metadata"], (item.get("spec") or {}).get("template")
        own = {*redaction.every_value_in(item), *redaction.secrets_in(template)}
        if template and "namespace" in metadata and stand_ins.is_system(metadata):
            self._of_addons.update(own)
            self._addon_namespaces.add(metadata["namespace"])
        if own and "uid" in metadata:
            self._by_uid[metadata["uid"]] = own
        urls = (lookup(each, ("clientConfig", "url")) for each in item.get("webhooks") or ())
        self._webhook_urls.update(filter(None, urls))

    def in_aws(self) -> set[str]:
        return self._of_addons | self._webhook_urls

    def in_object(self, kind: str, namespace: str, uid: str) -> Iterator[str]:
        yield from self._by_uid.get(uid, ())
        if kind != "Pod":  # The scheduler and the kubelet can quote only what the pod itself has.
            yield from self.in_aws() if namespace in self._addon_namespaces else self._webhook_urls


class _RecordingAws(SavedAws):
    def __init__(self, live: Connection, sieve: Sieve, quotable: _Quotable) -> None:
        super().__init__(live.aws.region)
        self._live, self._sieve, self._quotable = live, sieve, quotable

    def saved(self) -> list[AwsCall]:
        return [self._calls[each] for each in sorted(self._calls)]

    def _find(self, call: str, parameters: dict[str, Any]) -> AwsCall | None:
        key = key_of(call, parameters)
        is_in_the_list = call == "eks:describe_addon_versions" and parameters
        if key not in self._calls and call in CALLS and not is_in_the_list:
            self._calls[key] = self._asked(call, parameters)
        return super()._find(call, parameters)

    def _asked(self, call: str, parameters: dict[str, Any]) -> AwsCall:
        try:
            with asking():
                reply = self._whole_reply(call, parameters)
        except AwsError as error:
            is_aws = isinstance(error.__cause__, ClientError)
            message = str(error).split(": ", 2)[-1] if is_aws else str(error)
            return AwsCall(call, parameters, failure=Failure(message, error.code if is_aws else ""))
        if call != "eks:describe_addon":
            return AwsCall(call, parameters, self._sieve.kept(CALLS[call], reply))
        self._quotable.note_addon(reply["addon"])
        return AwsCall(call, parameters, self._sieve.kept(CALLS[call], reply, self._quotable.in_aws))

    def _whole_reply(self, call: str, parameters: dict[str, Any]) -> Json:
        service, operation = call.split(":")
        client = self._live.aws.shared(service)
        # A caller that limits the number of records wants only the latest.
        if "MaxRecords" in parameters or not client.can_paginate(operation):
            return dict(getattr(client, operation)(**parameters))
        return dict(client.get_paginator(operation).paginate(**parameters).build_full_result())


class _RecordingKubernetes(SavedKubernetes):
    def __init__(self, live: Connection, sieve: Sieve, quotable: _Quotable) -> None:
        super().__init__()
        self._live, self._sieve, self._quotable = live, sieve, quotable

    def saved(self) -> list[KubernetesRead]:
        return [self._reads[each] for each in sorted(self._reads)]

    def _find(self, wanted: KubernetesRead) -> KubernetesRead | None:
        key = key_of_read(wanted)
        if key not in self._reads and wanted.kind in KINDS:
            try:
                wanted.items = [each for each in self._asked(wanted) if each is not None]
            except KubernetesError as error:
                wanted.failure = Failure(str(error), status=error.status)
            self._reads[key] = wanted
        return self._reads.get(key)

    def _asked(self, wanted: KubernetesRead) -> tuple[Any, ...]:
        kubernetes, kind, namespace = self._live.kubernetes, KINDS[wanted.kind], wanted.namespace or None
        if wanted.name:
            item = kubernetes.get(wanted.kind, namespace, wanted.name)
            return (self._kept(wanted.kind, item),) if item else ()
        if wanted.kind == HELM_REVISION:
            return kubernetes.read_metadata(
                "Secret",
                lambda metadata: self._sieve.kept(kind.shape, {"metadata": metadata}),
                namespace,
                labels=kind.labels,
                fields=releases.RECORD_FIELDS,
            )
        return kubernetes.read(
            wanted.kind,
            lambda item: self._kept(wanted.kind, item) if kind.matters(item) else None,
            namespace,
            labels={**kind.labels, **wanted.labels},
            fields=wanted.fields,
        )

    def _kept(self, kind: str, item: Json) -> Any:
        subject = item.get("involvedObject") or item["metadata"]
        if kind != "Pod" or not _is_ready(item):  # A ready pod has no message, and most pods are ready.
            self._quotable.note(item)
        about = (subject.get("kind", kind), subject.get("namespace", ""), subject.get("uid", ""))
        return self._sieve.kept(KINDS[kind].shape, item, partial(self._quotable.in_object, *about))


def _is_ready(pod: Json) -> bool:
    return condition_of(pod, "Ready").get("status") == "True"
