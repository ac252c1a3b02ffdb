"""A NodeClaim's life: launch, registration, initialisation and termination."""

from dataclasses import dataclass, replace

from eksready_sandbox.aws import images
from eksready_sandbox.aws.fleet import Launch, Machine
from eksready_sandbox.controllers import instances
from eksready_sandbox.controllers.cloud import UNINITIALIZED
from eksready_sandbox.controllers.context import Context, Host
from eksready_sandbox.controllers.drain import Drainer
from eksready_sandbox.controllers.node_shapes import Shape
from eksready_sandbox.controllers.processes import Process
from eksready_sandbox.json_types import Json, dig
from eksready_sandbox.karpenter import calls
from eksready_sandbox.karpenter.kinds import CLAIMS, CLASS_LABEL, POOL_LABEL, class_name, is_auto
from eksready_sandbox.karpenter.node_classes import keep_launch_template
from eksready_sandbox.karpenter.offers import INSTANCE_TYPE, Offer, offers, security_groups
from eksready_sandbox.kube.client import MERGE
from eksready_sandbox.kube.mirror import Mirror
from eksready_sandbox.kube.objects import (
    Verdict,
    condition,
    conditions_from,
    is_deleted,
    is_ready,
    labels_of,
    node_path,
    taints_of,
)

FINALIZER = "karpenter.sh/termination"
_EPHEMERAL_TAINTS = (UNINITIALIZED["key"], "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_STAGES = ("Launched", "Registered", "Initialized")


@dataclass
class _Launched:
    machine: Machine
    shape: Shape
    tags: dict[str, str]
    registered: bool = False


class Claims:
    """Takes each NodeClaim one step further at each call."""

    def __init__(self, context: Context, mirror: Mirror) -> None:
        self._context = context
        self._mirror = mirror
        self._drainer = Drainer(context)
        self._launched: dict[str, _Launched] = {}

    def shape(self, claim: Json) -> Shape | None:
        """The node of a claim that was launched, without its start-up taints."""
        launched = self._launched.get(claim["metadata"]["uid"])
        return launched.shape if launched else None

    def advance(self, claim: Json, node_class: Json | None, process: Process | None) -> None:
        """`process` is the controller whose calls must succeed. Auto Mode and a placeholder have none."""
        context, uid = self._context, claim["metadata"]["uid"]
        has_finalizer = FINALIZER in claim["metadata"].get("finalizers", [])
        if is_deleted(claim):
            if has_finalizer:
                self._terminate(claim, process)
            return
        if not has_finalizer:
            claim = context.set_finalizer(_path(claim), claim, FINALIZER, present=True)
            self._mirror.put(claim)
        if uid not in self._launched:
            if process and not is_ready(node_class):
                self._report(claim, "Launched", "NodeClassNotReady", "its node class is missing or not Ready")
                return
            offer = next(offers(context, claim, node_class), None)
            if offer is None:
                self._report(claim, "Launched", "InsufficientCapacityError", "no instance type meets the requirements")
                return
            self._launched[uid] = self._launch(claim, offer, node_class, process)
        launched = self._launched[uid]
        if not launched.shape.labels.items() <= labels_of(claim).items() and not launched.registered:
            claim = self._patch(_path(claim), {"metadata": {"labels": launched.shape.labels}})
        node = context.node_of(launched.machine)
        is_gone = launched.registered and (node is None or is_deleted(node))
        if process and node and not is_gone:
            self._hold(node, held=True)
        if is_gone or not context.world.fleet.is_running(launched.machine.id):
            context.kube.delete(_path(claim))
        elif condition(claim, "Initialized").get("status") != "True":
            self._follow(claim, launched)

    def _launch(self, claim: Json, offer: Offer, node_class: Json | None, process: Process | None) -> _Launched:
        cluster, labels = self._context.cluster, offer.shape.labels
        auto = is_auto(claim)
        tags = {
            f"kubernetes.io/cluster/{cluster.name}": "owned",
            "eks:eks-cluster-name": cluster.name,
            "karpenter.sh/nodeclaim": claim["metadata"]["name"],
            "eks:kubernetes-node-class-name" if auto else CLASS_LABEL: class_name(claim) or "default",
        }
        if POOL_LABEL in labels:
            tags["eks:kubernetes-node-pool-name" if auto else POOL_LABEL] = labels[POOL_LABEL]
        if process and node_class:
            tags |= calls.tags(process, node_class)
            keep_launch_template(process, node_class)
        architecture = labels["kubernetes.io/arch"].replace("amd64", "x86_64")
        hop_limit = dig(node_class, "spec", "metadataOptions", "httpPutResponseHopLimit", default=1)
        launch = Launch(
            image=images.Image(cluster.version, architecture, "bottlerocket" if auto else "standard").id,
            instance_type=labels[INSTANCE_TYPE],
            user_data="",
            profile=dig(node_class, "status", "instanceProfile"),
            security_groups=security_groups(self._context, node_class),
            public_ip=None,
            metadata={"HttpPutResponseHopLimit": hop_limit},
        )
        machine = self._context.world.fleet.launch(cluster.region, offer.subnet_id, launch, tags)
        if auto:
            cluster.auto_machines.append(machine.id)
        return _Launched(machine, offer.shape, tags)

    def _follow(self, claim: Json, launched: _Launched) -> None:
        context, machine, shape, auto = self._context, launched.machine, launched.shape, is_auto(claim)
        startup = dig(claim, "spec", "startupTaints", default=[])
        if not launched.registered:
            labels = shape.labels | {"karpenter.sh/registered": "true"}
            booted = replace(shape, labels=labels, taints=[*shape.taints, *startup])
            instances.register(context, machine, booted, Host(machine, shape.role, claimed=True, auto=auto))
        node = context.node_of(machine)
        facts = {
            "providerID": machine.provider_id,
            "imageID": machine.launch.image,
            "capacity": shape.capacity,
            "allocatable": shape.allocatable,
        }
        if node is None:
            self._report(claim, "Registered", "NodeNotFound", "Node not registered with cluster", facts)
            return
        launched.registered, facts["nodeName"] = True, machine.dns_name
        if obstacle := _obstacle(node, startup):
            self._report(claim, "Initialized", *obstacle, facts)
        else:
            context.edit_node(node, taints=taints_of(node), labels={"karpenter.sh/initialized": "true"})
            self._report(claim, None, "", "", facts)

    def _report(self, claim: Json, stage: str | None, reason: str, message: str, facts: Json | None = None) -> None:
        """Say which stage a claim has yet to pass, if any."""
        passed = _STAGES[: _STAGES.index(stage)] if stage else (*_STAGES, "Ready")
        verdicts = dict.fromkeys((*_STAGES, "Ready"), Verdict("Unknown", "AwaitingReconciliation", f"{stage}=Unknown"))
        verdicts |= dict.fromkeys(passed, Verdict("True"))
        if stage:
            verdicts[stage] = Verdict("Unknown", reason, message)
        conditions = conditions_from(claim, verdicts)
        if conditions != dig(claim, "status", "conditions"):
            self._patch(f"{_path(claim)}/status", {"status": {**(facts or {}), "conditions": conditions}})

    def _terminate(self, claim: Json, process: Process | None) -> None:
        context = self._context
        if launched := self._launched.get(claim["metadata"]["uid"]):
            machine = launched.machine
            if context.world.fleet.is_running(machine.id) and not self._drainer.drain(context.node_of(machine)):
                return
            if process and (error := process.error(calls.terminate(process, launched.tags))):
                process.log(f"NodeClaim {claim['metadata']['name']}: {error}")
                return
            if node := context.node_of(machine):
                self._hold(node, held=False)
            context.world.fleet.terminate(machine.id)
            if (host := context.hosts.get(machine.dns_name)) and host.machine == machine:
                context.remove_node(machine.dns_name)
        context.set_finalizer(_path(claim), claim, FINALIZER, present=False)

    def _hold(self, node: Json, *, held: bool) -> None:
        if (FINALIZER in node["metadata"].get("finalizers", [])) != held:
            self._context.nodes.put(self._context.set_finalizer(node_path(node), node, FINALIZER, present=held))

    def _patch(self, path: str, patch: Json) -> Json:
        claim = self._context.kube.request("PATCH", path, patch, MERGE)
        self._mirror.put(claim)
        return claim


def _path(claim: Json) -> str:
    return f"{CLAIMS}/{claim['metadata']['name']}"


def _obstacle(node: Json, startup: list[Json]) -> tuple[str, str] | None:
    if not is_ready(node):
        return "NodeNotReady", "Node status is NotReady"
    for kind, keys in (("StartupTaint", [each["key"] for each in startup]), ("KnownEphemeralTaint", _EPHEMERAL_TAINTS)):
        for taint in taints_of(node):
            if taint["key"] in keys:
                pair = "=".join(filter(None, [taint["key"], taint.get("value")]))
                return f"{kind}sExist", f'{kind} "{pair}:{taint["effect"]}" still exists'
    return None
