"""A cluster in memory in which everything runs, read and judged as doctor does it but without AWS."""

from dataclasses import replace
from datetime import timedelta

from eksready import rules
from eksready.analysis.restart.leads import to_look_ahead
from eksready.model.fixes import ShellCommand, instruct
from eksready.model.scope import FOR_A_READER, Part, Scope, Topic
from eksready.reports.fixes import render
from eksready.reports.text import render_finding
from eksready.sources.live import edits, pods, start_needs, system, workloads
from eksready.sources.live.nodes import node_from, pool_from
from tests.doctor import printed
from tests.doctor.objects import addon, daemon_set, deployment, service_account, serving
from tests.support.models import NOW, changed, group, live

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
COREFILE = """\
.:53 {
    errors
    health {
        lameduck 5s
    }
    ready
    kubernetes cluster.local in-addr.arpa ip6.arpa {
        pods insecure
        fallthrough in-addr.arpa ip6.arpa
    }
    prometheus :9153
    forward . /etc/resolv.conf
    cache 30
    loop
    reload
}
"""
_REGION = " --region eu-west-1"
_IN_TROUBLE = (Part(Topic.COREFILE), Part(Topic.PODS, "Deployment kube-system/coredns"))
_RULES = rules.named(
    (
        *("corefile-invalid", "corefile-without-health", "corefile-without-ready", "service-account-missing"),
        *("pods-cannot-reschedule", "new-nodes-refuse-pods", "dns-on-one-node", "edits-overwritten"),
    )
)


def owned(manager, fields, age=HOUR, **more):
    return {"manager": manager, "fieldsV1": fields, "time": (NOW - age).isoformat(), **more}


class Running:
    """Two nodes of the group `apps`, and CoreDNS with a pod on each."""

    def __init__(self):
        self.objects, self.nodes, self.pools, self.forbidden = [], {}, [], ()
        self.groups, self.addons, self.values = [group(desired_size=2)], ["coredns"], {}
        self.add_node("a")
        self.add_node("b")
        container = {
            "name": "coredns",
            "image": "602401143452.dkr.ecr.eu-west-1.amazonaws.com/eks/coredns:v1.11.4-eksbuild.2",
            "livenessProbe": {"httpGet": {"path": "/health"}},
            "readinessProbe": {"httpGet": {"path": "/ready"}},
        }
        volume = {"configMap": {"name": "coredns", "items": [{"key": "Corefile"}]}}
        self.dns = self.deploy("coredns", "a", "b", containers=[container], volumes=[volume], eks=())
        self.container = container
        metadata = {"name": "coredns", "namespace": "kube-system", "managedFields": [owned("eks", {}, 2 * DAY)]}
        self.config_map = {"kind": "ConfigMap", "metadata": metadata, "data": {"Corefile": COREFILE}}
        self.cni = daemon_set("aws-node", 2, tolerations=[{"operator": "Exists"}])
        self.objects += (self.config_map, self.cni, daemon_set("kube-proxy", 2, tolerations=[{"operator": "Exists"}]))

    def add_node(self, name, labels=None, age=DAY):
        usual = {"kubernetes.io/os": "linux", "kubernetes.io/hostname": name}
        labels = usual | ({"eks.amazonaws.com/nodegroup": "apps"} if labels is None else labels)
        metadata = {"name": name, "labels": labels, "creationTimestamp": (NOW - age).isoformat(), "managedFields": []}
        status = {
            "conditions": [{"type": "Ready", "status": "True"}],
            "allocatable": {"cpu": 2, "memory": "8Gi", "pods": 29},
        }
        self.nodes[name] = {"metadata": metadata, "spec": {}, "status": status}

    def label(self, key, value, *names, manager="kubectl-label"):
        for name in names or self.nodes:
            metadata = self.nodes[name]["metadata"]
            metadata["labels"][key] = value
            metadata["managedFields"].append(owned(manager, {"f:metadata": {"f:labels": {f"f:{key}": {}}}}))

    def taint(self, key, *names, effect="NoSchedule"):
        for name in names or self.nodes:
            self.nodes[name]["spec"].setdefault("taints", []).append({"key": key, "effect": effect})

    def add_pool(self, name, labels=None, **spec):
        template = {"metadata": {"labels": labels or {}}, "spec": spec}
        status = {"conditions": [{"type": "Ready", "status": "True"}]}
        self.pools.append({"metadata": {"name": name}, "spec": {"template": template}, "status": status})

    def deploy(self, name, *nodes, **more):
        item = deployment(name, len(nodes), serviceAccountName=name, **more)
        self.objects += (item, service_account(name))
        self.objects[-1]["metadata"]["namespace"] = item["metadata"]["namespace"]
        self.run_on(item, *nodes)
        return item

    def run_on(self, item, *nodes, age=DAY, waiting="", **spec):
        name, namespace = item["metadata"]["name"], item["metadata"]["namespace"]
        self.objects = [x for x in self.objects if x["kind"] != "Pod" or x["metadata"]["name"][:-2] != name]
        item["spec"]["replicas"] = len(nodes)
        item["status"] |= {"replicas": len(nodes), "updatedReplicas": len(nodes)}
        item["status"]["readyReplicas"] = 0 if waiting else len(nodes)
        for index, node in enumerate(nodes):
            metadata = {
                "name": f"{name}-{index}",
                "namespace": namespace,
                "uid": f"{name}-{index}",
                "labels": {"pod-template-hash": "1"},
                "ownerReferences": [{"kind": "ReplicaSet", "name": f"{name}-1"}],
                "creationTimestamp": (NOW - age).isoformat(),
            }
            status = {
                "conditions": [
                    {"type": "Ready", "status": str(not waiting)},
                    {"type": "PodScheduled", "status": str(bool(node))},
                ],
                "containerStatuses": [{"state": {"waiting": {"reason": waiting}}}],
            }
            own = item["spec"]["template"]["spec"] | {"nodeName": node} | spec
            self.objects.append({"kind": "Pod", "metadata": metadata, "spec": own, "status": status})

    def edit_corefile(self, text):
        self.config_map["data"]["Corefile"] = text
        self.config_map["metadata"]["managedFields"].append(owned("kubectl-edit", {"f:data": {"f:Corefile": {}}}))

    def remove(self, kind, name):
        self.objects = [x for x in self.objects if (x["kind"], x["metadata"]["name"]) != (kind, name)]

    def examine(self):
        connection = serving(*self.objects, forbidden=self.forbidden)
        listed = system.survey(connection, {"kube-system", "amazon-cloudwatch"}, with_releases=False)
        addons = [changed(addon(each), unchanged_for=2 * HOUR) for each in self.addons]
        cluster = live(
            *(node_from(each, NOW) for each in self.nodes.values()),
            node_groups=tuple(self.groups),
            node_pools=tuple(pool_from(each, NOW) for each in self.pools),
            addons=workloads.with_workloads(connection, addons, listed=listed),
            parts=FOR_A_READER.parts,
            **self.values,
        )
        edited = edits.read_edits(connection, cluster, cluster.addons, listed)
        cluster = replace(cluster, addons=tuple(replace(x, edits=edited[x.name]) for x in cluster.addons))
        cluster = system.with_system_software(connection, cluster, listed)
        # A diagnosis also reads these of a CoreDNS that is in trouble.
        leads = {*to_look_ahead(cluster), *_IN_TROUBLE}
        for reader in (pods.with_pods, start_needs.with_corefile, start_needs.with_service_accounts):
            cluster = reader(connection, cluster, Scope(parts=frozenset(leads)))
        self.cluster = cluster
        self.calls, self.report = connection.kubernetes.calls, rules.evaluate(self.cluster, _RULES)
        self.text = " ".join(word for each in self.report.findings for word in render_finding(each, 0).split())
        for words in (x for each in self.report.findings for x in printed.commands(render(each.fix)) if x[0] == "aws"):
            printed.check_aws(words)
        self.proved = {each.rule for each in self.report.proved}
        self.unchecked = {each.rule for each in self.report.not_checked}
        return [f"{each.severity} {each.rule}" for each in self.report.findings]

    @property
    def commands(self):
        """Without the words that name the cluster."""
        code = (x for each in self.report.findings for x in instruct(each.fix).code if isinstance(x, ShellCommand))
        return [" ".join(x.words).replace(f" --context {self.cluster.arn}", "").removesuffix(_REGION) for x in code]
