"""Makes NodeClaims, for Pending pods and in place of deleted ones, and deletes those whose NodePool is gone."""

import time
from collections import defaultdict
from collections.abc import Iterator

from eksready_sandbox.controllers.context import Context
from eksready_sandbox.controllers.fitting import fits, pending_pods, quantity
from eksready_sandbox.controllers.node_shapes import Shape
from eksready_sandbox.controllers.processes import Process
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.karpenter import kinds
from eksready_sandbox.karpenter.claims import Claims
from eksready_sandbox.karpenter.kinds import CLAIMS, POOL_LABEL, POOLS, is_auto
from eksready_sandbox.karpenter.node_classes import NodeClasses
from eksready_sandbox.karpenter.offers import CAPACITY_TYPE, INSTANCE_TYPE, ZONE, Offer, offers
from eksready_sandbox.kube.client import MERGE
from eksready_sandbox.kube.objects import Verdict, condition, conditions_from, is_daemon, is_deleted, labels_of

# Time for the scheduler to use a new node, before Pending pods count as a call for another. It backs off
# for up to 10 s from a pod that it has refused several times.
_SETTLING = 30
_BATCH = 1
# The scheduler may refuse a pod for a reason that is not modelled here, and that must not launch nodes without end.
_MOST_CLAIMS_FOR_A_POD = 3


def _answers_pods(pool: Json) -> bool:
    """A static pool keeps a number of nodes, whatever is Pending."""
    return condition(pool, "Ready").get("status") == "True" and dig(pool, "spec", "replicas") is None


class Provisioner:
    """Follows the pools and claims of a cluster that has their definitions."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._pools, self._claims = context.mirror(POOLS), context.mirror(CLAIMS)
        self._life = Claims(context, self._claims)
        self._coming_until: dict[str, float] = {}
        self._replaced: set[str] = set()
        self._made_for: dict[str, list[str]] = defaultdict(list)
        self._next_batch = 0.0
        self._classes: NodeClasses | None = None

    def reconcile(self, process: Process | None, *, auto: bool, karpenter: bool) -> None:
        """One round, for the objects of whichever of the two is at work. `process` is Karpenter's own pod."""

        def is_served(claim: Json) -> bool:
            return auto if is_auto(claim) else karpenter

        is_batch = time.monotonic() >= self._next_batch
        if process and is_batch:
            self._classes = self._classes or NodeClasses(self._context)
            self._classes.reconcile(process, self._claims.all())
        for claim in filter(is_served, self._claims.all()):
            claim = self._tie_to_pool(claim)
            node_class = None if self._life.shape(claim) else self._node_class(claim)
            self._life.advance(claim, node_class, None if is_auto(claim) else process)
            if condition(claim, "Initialized").get("status") != "True":
                self._coming_until[claim["metadata"]["uid"]] = time.monotonic() + _SETTLING
        if is_batch:
            self._next_batch = time.monotonic() + _BATCH
            pools = [p for p in self._pools.all() if not is_deleted(p) and is_served(dig(p, "spec", "template"))]
            pools = [self._with_readiness(pool, needs_class=process is not None) for pool in pools]
            if (pools := list(filter(_answers_pods, pools))) and (pending := pending_pods(self._context)):
                pools.sort(key=lambda pool: (-dig(pool, "spec", "weight", default=0), pool["metadata"]["name"]))
                self._provision(pending, pools)

    def _with_readiness(self, pool: Json, *, needs_class: bool) -> Json:
        """A pool is as Ready as its node class. For Auto Mode and a placeholder, only a class that says no counts."""
        template = dig(pool, "spec", "template", default={})
        node_class, needs_class = self._node_class(template), needs_class and not is_auto(template)
        said = condition(node_class or {}, "Ready")
        if node_class is None:
            missing = Verdict("False", "NodeClassNotFound", "NodeClass not found on cluster")
            of_class = missing if needs_class else Verdict("True")
        elif is_deleted(node_class):
            of_class = Verdict("False", "NodeClassTerminating", "NodeClass is Terminating")
        elif said.get("status") == "False":
            of_class = Verdict("False", said.get("reason", ""), said.get("message", ""))
        elif needs_class and said.get("status") != "True":
            of_class = Verdict("False", "NodeClassReadinessUnknown", "Node Class Readiness Unknown")
        else:
            of_class = Verdict("True")
        blamed = Verdict("False", "UnhealthyDependents", "NodeClassReady=False")
        verdicts = {"NodeClassReady": of_class, "Ready": of_class if of_class.status == "True" else blamed}
        conditions = conditions_from(pool, verdicts)
        if conditions != dig(pool, "status", "conditions"):
            path = f"{POOLS}/{pool['metadata']['name']}/status"
            pool = self._context.kube.request("PATCH", path, {"status": {"conditions": conditions}}, MERGE)
            self._pools.put(pool)
        return pool

    def _tie_to_pool(self, claim: Json) -> Json:
        kube, metadata, name = self._context.kube, claim["metadata"], labels_of(claim).get(POOL_LABEL)
        if name is None:
            return claim
        path, pool = f"{CLAIMS}/{metadata['name']}", self._pools.get(name)
        # The mirror can lag, so the API server is asked before anything is made or deleted.
        if is_deleted(claim):
            if metadata["uid"] not in self._replaced:
                pool = kube.find(f"{POOLS}/{name}")
                is_open = pool and not is_deleted(pool) and condition(pool, "Ready").get("status") != "False"
                if pool and is_open and (shape := self._life.shape(claim)):
                    self._claim(pool, shape)
                self._replaced.add(metadata["uid"])
        elif pool and not metadata.get("ownerReferences"):
            claim = kube.request("PATCH", path, {"metadata": {"ownerReferences": [kinds.owner_reference(pool)]}}, MERGE)
            self._claims.put(claim)
        elif not pool and metadata.get("ownerReferences") and not kube.find(f"{POOLS}/{name}"):
            kube.delete(path)  # The garbage collector takes half a minute to learn of a new kind.
        return claim

    def _provision(self, pending: list[Json], pools: list[Json]) -> None:
        live = {claim["metadata"]["uid"]: claim for claim in self._claims.all() if not is_deleted(claim)}
        # A claim that never initialises counts as coming for ever, which is why Karpenter does not replace it.
        coming = [claim for uid, claim in live.items() if time.monotonic() < self._coming_until.get(uid, float("inf"))]
        nodes = []
        for claim in coming:
            promised = (offer.shape for offer in self._offers(claim))
            if shape := self._life.shape(claim) or next(promised, None):
                nodes.append((shape, self._daemons(shape) + self._residents(claim)))
        for pod in pending:
            made = self._made_for[pod["metadata"]["uid"]]
            place = next((pods for shape, pods in nodes if fits(pod, shape, pods)), None)
            if place is not None:
                place.append(pod)
            elif sum(uid in live for uid in made) < _MOST_CLAIMS_FOR_A_POD and (shape := self._grow(pod, pools, made)):
                nodes.append((shape, [*self._daemons(shape), pod]))

    def _grow(self, pod: Json, pools: list[Json], made: list[str]) -> Shape | None:
        for pool in pools:
            for offer in self._offers(kinds.new_claim(pool, [])):
                shape = offer.shape
                if fits(pod, shape) and fits(pod, shape, self._daemons(shape)) and (uid := self._claim(pool, shape)):
                    made.append(uid)
                    return shape
        return None

    def _claim(self, pool: Json, shape: Shape) -> str | None:
        """Ask a pool for a node like this one, within its limit on CPU."""
        name, limit = pool["metadata"]["name"], dig(pool, "spec", "limits", "cpu")
        if limit is not None:
            siblings = [c for c in self._claims.all() if labels_of(c).get(POOL_LABEL) == name and not is_deleted(c)]
            shapes = [shape, *(self._life.shape(claim) or shape for claim in siblings)]
            if sum(int(each.capacity["cpu"]) for each in shapes) > quantity(str(limit)):
                return None
        pins = [{"key": k, "operator": "In", "values": [shape.labels[k]]} for k in (INSTANCE_TYPE, ZONE, CAPACITY_TYPE)]
        claim = self._context.kube.request("POST", CLAIMS, kinds.new_claim(pool, pins))
        self._claims.put(claim)
        return str(claim["metadata"]["uid"])

    def _offers(self, claim: Json) -> Iterator[Offer]:
        yield from offers(self._context, claim, self._node_class(claim))

    def _node_class(self, claim: Json) -> Json | None:
        name = kinds.class_name(claim)
        if self._classes and not is_auto(claim):
            return self._classes.mirror.get(name or "")
        folder = kinds.AUTO_CLASSES if is_auto(claim) else kinds.KARPENTER_CLASSES
        return self._context.kube.find(f"{folder}/{name}") if name else None

    def _daemons(self, shape: Shape) -> list[Json]:
        templates = [each["spec"]["template"] for each in self._context.workloads["DaemonSet"].all()]
        return [template for template in templates if fits(template, shape)]

    def _residents(self, claim: Json) -> list[Json]:
        name = dig(claim, "status", "nodeName", default="")
        return [pod for pod in self._context.pods.all() if pod["spec"].get("nodeName") == name and not is_daemon(pod)]
