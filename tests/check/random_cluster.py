"""A cluster drawn from a seed, and the findings that it must get however it is written."""

import random
from dataclasses import dataclass

EBS, AGENT, CNI = "aws-ebs-csi-driver", "eks-pod-identity-agent", "vpc-cni"
EBS_ACCOUNT = "ebs-csi-controller-sa"
EBS_POLICY = "service-role/AmazonEBSCSIDriverPolicy"
NODE_POLICIES = ("AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryReadOnly")
FAULTS = ("healthy", "tainted", "cni-late", "cni-missing", "no-identity", "wrong-account", "no-agent", "mixed")
"""Seeds take these in turn. A mixed cluster has each of the faults, or not, by chance."""


@dataclass(frozen=True)
class Group:
    name: str
    size: int
    taints: tuple[dict, ...]


@dataclass(frozen=True)
class Addon:
    name: str
    stage: str
    """The nodes wait for an "early" add-on, a "late" one waits for them, and a "free" one has no order."""
    tolerates: bool = False
    replicas: int | None = None
    names_role: bool = False
    """Whether its configuration holds a role's ARN, which is known only after apply."""
    account: str | None = None
    """The service account of its Pod Identity association."""

    def configuration(self, role_arn):
        values = {
            "replicaCount": self.replicas,
            "tolerations": self.tolerates and [{"key": "dedicated", "operator": "Exists"}],
            "podAnnotations": self.names_role and {"example.com/role": role_arn},
        }
        values = {key: value for key, value in values.items() if value}
        return {"controller": values} if values and self.name == EBS else values


@dataclass(frozen=True)
class Cluster:
    name: str
    groups: tuple[Group, ...]
    addons: tuple[Addon, ...]
    fargate_namespace: str | None
    node_policies: tuple[str, ...]
    role_naming: str
    """With "name_prefix", only references tie a role to its policies. With "name", the plan's values do too."""

    def addon(self, name):
        return next((each for each in self.addons if each.name == name), None)

    def errors(self):
        """Some of the errors that it must get, as pairs of a rule and an add-on."""
        if all(group.taints for group in self.groups):
            # By default, the EBS controller tolerates any NoExecute taint for a while.
            admits_ebs = any(group.taints[0]["effect"] == "NO_EXECUTE" for group in self.groups)
            for addon in filter(None, map(self.addon, ("coredns",) if admits_ebs else ("coredns", EBS))):
                if not addon.tolerates:
                    yield "addon-unschedulable", addon.name
        if (cni := self.addon(CNI)) and cni.stage == "late":
            yield "ordering-deadlock", CNI
        if (ebs := self.addon(EBS)) and EBS_POLICY not in self.node_policies and ebs.account != EBS_ACCOUNT:
            yield "identity-missing", EBS
        if ebs and ebs.account == EBS_ACCOUNT and not self.addon(AGENT):
            yield "prerequisite-not-ready", EBS


def fault_of(seed):
    return FAULTS[seed % len(FAULTS)]


def draw(seed):
    dice, fault = random.Random(seed), fault_of(seed)

    def chance(share=0.5):
        return dice.random() < share

    def has(name):
        return fault == name or (fault == "mixed" and chance(0.3))

    stranded = has("tainted")
    groups = []
    for name in dice.sample(("apps", "batch", "system"), dice.randint(1, 3)):
        taint = {"key": "dedicated", "value": name, "effect": dice.choice(("NO_SCHEDULE", "NO_EXECUTE"))}
        groups.append(Group(name, dice.randint(2, 4), (taint,) if stranded or chance() else ()))
    must_tolerate = not stranded and all(group.taints for group in groups)

    def with_pods(name, tolerates, **more):
        stage = "free" if fault != "healthy" and chance(0.25) else "late"
        return Addon(name, stage, must_tolerate or tolerates, dice.choice((None, 2)), chance(), **more)

    addons = [Addon("kube-proxy", dice.choice(("early", "late"))), with_pods("coredns", not stranded and chance())]
    if not has("cni-missing"):
        addons.append(Addon(CNI, "late" if has("cni-late") else "early", names_role=chance(0.3)))
    account = None if has("no-identity") else "ebs-csi-controller" if has("wrong-account") else EBS_ACCOUNT
    if fault not in ("tainted", "cni-late", "cni-missing") or chance(0.7):
        addons.append(with_pods(EBS, chance(), account=account))
    if not has("no-agent"):
        addons.append(Addon(AGENT, "early"))
    dice.shuffle(addons)

    policies = dice.choice((NODE_POLICIES, (), (*NODE_POLICIES, EBS_POLICY))) if fault == "mixed" else NODE_POLICIES
    naming = dice.choice(("name", "name_prefix"))
    return Cluster(f"seed{seed}", tuple(groups), tuple(addons), "shop" if chance() else None, policies, naming)
