"""The commands that a diagnosis prints, word for word, and held to the AWS CLI's model."""

from dataclasses import replace
from datetime import timedelta

import pytest

from eksready import rules
from eksready.analysis.commands import kubectl
from eksready.commands import readiness
from eksready.model.cluster import Dialect
from eksready.model.compute import FargateProfileStatus, HealthIssue, NodeGroupStatus, NodePool
from eksready.model.findings import Report
from eksready.model.fixes import with_profile
from eksready.model.installations import DAEMON_SET, Installation, InstallationStatus, Pod
from eksready.model.network import Addresses, Subnet
from eksready.model.offers import Offer
from eksready.model.releases import Balancer, Claim, Release, ReleaseSpec, ReleaseStatus
from eksready.model.scheduling import PodSpec, Taint
from eksready.model.start_up import UNINITIALIZED, StartUps
from eksready.model.webhooks import Webhook
from eksready.reconcile.diagnosis import diagnose
from eksready.reports import terminal
from eksready.reports.fixes import render
from eksready.rules import fixes
from eksready.sources.calendar import shipped_calendar
from tests.doctor import printed
from tests.doctor.objects import addon, daemon_set, deployment, pod
from tests.doctor.test_one_cause import CONTEXT, HOUR, NO_CNI, budget, cordoned, named, whole
from tests.doctor.test_outages import CNI, DNS, PROXY, SYSTEM_PROFILE, examined
from tests.support.models import APPS, changed, group, node, pending

SYSTEM = PodSpec("kube-system")
OF_APPS = "--cluster-name main --nodegroup-name apps"
OF_DNS = "--cluster-name main --addon-name coredns"
ROLE = "arn:aws:iam::111122223333:role/dns"
LOGS = "--all-containers --ignore-errors"
HOOK = Webhook("policy.example.com", "ValidatingWebhookConfiguration policy", service="default/policy")
POLICIES = "validatingwebhookconfigurations,mutatingwebhookconfigurations,validatingadmissionpolicybindings"
SUBNETS = (
    "aws ec2 describe-subnets --query 'Subnets[].[SubnetId,AvailabilityZone,CidrBlock,AvailableIpAddressCount,Tags]'"
)
SICK_CNI = daemon_set("aws-node", ready=0)
EFS = Taint("efs.csi.aws.com/agent-not-ready", effect="NoExecute")


def a_pod(**values):
    return (Pod("dns-1", "1", SYSTEM, HOUR, **values),)


def with_dns(*nodes, dns=None, **values):
    return whole(*nodes or (node(),), addons=(dns or pending(),), **values)


def with_issue(code, message="it says why", **values):
    dns = changed(pending(ready=2, pods=()), issues=(HealthIssue(code, message),), role_arn=ROLE)
    return with_dns(dns=dns, **values)


def full(words, kind="Deployment", **sizes):
    return with_dns(dns=pending(pods=a_pod(unschedulable=words), kind=kind), node_groups=(group(**sizes),))


def sick_group(code):
    status = NodeGroupStatus("DEGRADED", (HealthIssue(code, "it says why"),), scaling_group="eks-apps")
    return whole(node(), node_groups=(group(status=status),))


def own_dns(*nodes, spec=SYSTEM, **values):
    (workload,) = pending(pod=spec).status.workloads
    own = Installation("coredns", str(workload), status=InstallationStatus(workloads=(workload,)), applied=True)
    return whole(*nodes, self_managed=(own,), **values)


def release(phase="deployed", **status):
    spec, seen = ReleaseSpec(release="web", namespace="shop"), ReleaseStatus(phase, revision=3, **status)
    return whole(node(), self_managed=(Release("web", "release shop/web", spec, seen, applied=True),))


def release_pod(**values):
    pods = (Pod("web-1", "1", PodSpec("shop"), HOUR, node="apps", **values),)
    return release(workloads=pending(pod=PodSpec("shop"), pods=pods).status.workloads)


def claim(**values):
    return release(claims=(Claim("shop", "data", HOUR, **values),))


def balancer(**values):
    return release(balancers=(Balancer("shop", "web", HOUR, **values),))


def at(version, **values):
    return whole(replace(node(), kubelet=f"v{values.pop('kubelet', version)}.0"), version=version, **values)


def offered(*, next_too):
    versions = {"v9.0.0": ("1.33",), "v9.1.0": ("1.33", "1.34") if next_too else ("1.34",)}
    offer = Offer(versions=versions, defaults={"1.34": "v9.1.0"}, current=True)
    dns = changed(pending(ready=2, pods=(), status="ACTIVE"), offer=offer, role_arn=ROLE)
    return readiness.moving_to(at("1.33", addons=(changed(dns, version="v9.0.0"),)), "1.34")


def in_extended_support():
    calendar = shipped_calendar()
    return calendar._replace(today=calendar.releases["1.33"].standard_ends + timedelta(days=1))


# The rule, its cluster, words of the advice, and each command without its region or context.
CASES = {
    "a taint": (
        "addon-unschedulable",
        lambda: with_dns(node(APPS)),
        "does this and keeps its other values. In code, merge this into the add-on's configuration",
        ["eksready heal main --allow update-addon"],
    ),
    "two kinds of taint": (
        "addon-unschedulable",
        lambda: with_dns(node(APPS), node(Taint("data"), group="data"), node_groups=(group(),)),
        "If that is group apps, label it (in code: its labels)",
        [
            "eksready heal main --allow update-addon",
            f"""aws eks update-nodegroup-config {OF_APPS} --labels '{{"addOrUpdateLabels":{{"eksready/system":"true"}}}}'""",  # noqa: E501
        ],
    ),
    "a taint and a CoreDNS of one's own": (
        "addon-unschedulable",
        lambda: own_dns(node(Taint("own"))),
        "in whatever installs it. Until then",
        [
            'kubectl -n kube-system patch deployment coredns --type json --patch \'[{"op":"add","path":'
            '"/spec/template/spec/tolerations","value":[{"key":"own","operator":"Equal","effect":"NoSchedule"}]}]\''
        ],
    ),
    "one's own CoreDNS kept off Fargate": (
        "addon-unschedulable",
        lambda: own_dns(spec=replace(SYSTEM, avoids_fargate=True), fargate_profiles=(SYSTEM_PROFILE,)),
        "remove the annotation",
        [
            "kubectl -n kube-system patch deployment coredns --type merge --patch "
            '\'{"spec":{"template":{"metadata":{"annotations":{"eks.amazonaws.com/compute-type":null}}}}}\''
        ],
    ),
    "a selector": (
        "addon-unschedulable",
        lambda: with_dns(dns=pending(pod=replace(SYSTEM, node_selector={"a": "b"}))),
        "change the add-on's nodeSelector",
        ["kubectl -n kube-system describe deployment coredns", "kubectl get nodes --show-labels"],
    ),
    "an Auto Scaling group at zero": (
        "addon-unschedulable",
        lambda: whole(addons=(pending(),), node_groups=(group(managed=False, desired_size=0),)),
        "(in code: min_size = 1, desired_capacity = 1)",
        ["aws autoscaling update-auto-scaling-group --auto-scaling-group-name apps --min-size 1 --desired-capacity 1"],
    ),
    "no compute": (
        "no-compute",
        lambda: whole(addons=(pending(),)),
        "(in code: an aws_eks_node_group, or add_node_group)",
        [
            "aws iam list-entities-for-policy --policy-arn arn:aws:iam::aws:policy/AmazonEKSWorkerNodePolicy "
            "--entity-filter Role"
        ],
    ),
    "no CPU": (
        "nodes-full",
        lambda: full("1 Insufficient cpu", max_size=3),
        "This adds a node to group apps (in code: desired_size = 2)",
        [f"aws eks update-nodegroup-config {OF_APPS} --scaling-config desiredSize=2"],
    ),
    "no slot, at the group's maximum": (
        "too-few-pod-slots",
        lambda: full("1 Too many pods"),
        "(in code: max_size = 2, desired_size = 2)",
        [f"aws eks update-nodegroup-config {OF_APPS} --scaling-config maxSize=2,desiredSize=2"],
    ),
    "no slot for a daemon": (
        "too-few-pod-slots",
        lambda: full("1 Too many pods", DAEMON_SET),
        "another would not help it",
        ["kubectl describe node apps"],
    ),
    "a crash": (
        "addon-unhealthy",
        lambda: with_dns(dns=pending(pods=a_pod(waiting="CrashLoopBackOff"))),
        "see why",
        [f"kubectl -n kube-system logs --previous dns-1 {LOGS}"],
    ),
    "a quota": (
        "addon-unhealthy",
        lambda: with_dns(dns=pending(pods=(), refusal="exceeded quota: pods")),
        "remove what refuses them",
        ["kubectl -n kube-system describe resourcequotas"],
    ),
    "a failed update": (
        "addon-unhealthy",
        lambda: with_dns(dns=pending(status="UPDATE_FAILED", ready=2, pods=())),
        "remove the cause that EKS names",
        [f"aws eks describe-addon {OF_DNS} --query addon.health"],
    ),
    **{
        code: ("addon-health-issue", lambda code=code: with_issue(code), words, [command])
        for code, words, command in (
            ("AccessDenied", "restore", "kubectl -n kube-system auth can-i --list --as eks:addon-manager"),
            ("AdmissionRequestDenied", "exempt", f"kubectl get {POLICIES}"),
            ("ClusterUnreachable", "health", "aws eks describe-cluster --name main --query cluster.health"),
            ("UnsupportedAddonModification", "undo", f"aws eks describe-addon {OF_DNS} --query addon.health"),
            (
                "AddonPermissionFailure",
                "(in code: its pod_identity_association)",
                "aws eks describe-addon-configuration --addon-name coredns --addon-version v9.0.0 "
                "--query podIdentityConfiguration",
            ),
            (
                "AddonSubscriptionNeeded",
                "subscribe",
                "aws eks describe-addon-versions --addon-name coredns --query 'addons[].marketplaceInformation'",
            ),
            (
                "InternalFailure",
                "keeps its version and values",
                f"aws eks update-addon {OF_DNS} --addon-version v9.0.0 --resolve-conflicts PRESERVE "
                f"--service-account-role-arn {ROLE}",
            ),
        )
    },
    "a conflict": (
        "configuration-conflict",
        lambda: with_issue("ConfigurationConflict"),
        "saves the objects first",
        ["eksready heal main --allow overwrite-conflicts --allow update-addon"],
    ),
    "a dead webhook": (
        "webhook-blocks",
        lambda: whole(node(), webhooks=(HOOK,)),
        "`, none of its webhooks checks or changes a request, so any policy that they enforce is off",
        [
            "kubectl delete validatingwebhookconfiguration policy",
            "kubectl -n default describe service policy",
            "kubectl -n default get deployments,pods --show-labels",
        ],
    ),
    "a webhook that denies": (
        "webhook-blocks",
        lambda: with_issue("Any", 'admission webhook "policy.example.com" denied', webhooks=(HOOK,)),
        "exempt the add-on's namespace",
        ["kubectl describe validatingwebhookconfiguration policy"],
    ),
    "configured with no replica": (
        "addon-stopped",
        lambda: examined(CNI, PROXY, deployment("coredns", 0, eks=("f:replicas",)), addons=(addon("coredns"),)),
        "raise replicaCount in the add-on's configuration. Until EKS next applies that",
        ["kubectl -n kube-system scale deployment coredns --replicas=2"],
    ),
    "beside Auto Mode": (
        "auto-mode-redundant",
        lambda: with_dns(node(labels={"eks.amazonaws.com/compute-type": "auto"}), auto_mode=True),
        "leaves its objects for you to delete",
        [f"aws eks delete-addon {OF_DNS} --preserve --query addon.status"],
    ),
    "no kube-proxy": (
        "networking-missing",
        lambda: examined(CNI, DNS),
        "(in code: an aws_eks_addon, or add_addon)",
        ["aws eks create-addon --cluster-name main --addon-name kube-proxy"],
    ),
    "no CNI": (
        "nodes-not-ready",
        lambda: examined(PROXY, DNS, nodes=[node(**NO_CNI)]),
        "If you use no other CNI",
        ["aws eks create-addon --cluster-name main --addon-name vpc-cni"],
    ),
    "another CNI": (
        "nodes-not-ready",
        lambda: examined(daemon_set("cilium", ready=0), PROXY, DNS, nodes=[node(**NO_CNI)]),
        "See what runs there",
        ["kubectl get pods --all-namespaces --field-selector spec.nodeName=apps"],
    ),
    "a crashing CNI": (
        "nodes-not-ready",
        lambda: examined(SICK_CNI, pod(SICK_CNI, "CrashLoopBackOff"), PROXY, DNS, nodes=[node(**NO_CNI)]),
        "get vpc-cni healthy first",
        [f"kubectl -n kube-system logs --previous aws-node-pod {LOGS}"],
    ),
    "a stopped autoscaler": (
        "autoscaler-down",
        lambda: examined(CNI, PROXY, DNS, deployment("karpenter", 0), node_pools=(NodePool("a", node().host),)),
        "if that is not meant",
        ["kubectl -n kube-system scale deployment karpenter --replicas=1"],
    ),
    "no driver for a start-up taint": (
        "startup-taint-stays",
        lambda: whole(node(EFS), start_ups=StartUps()),
        "See whether it runs there",
        [
            "kubectl get pods --all-namespaces --field-selector spec.nodeName=apps",
            "aws eks create-addon --cluster-name main --addon-name aws-efs-csi-driver",
        ],
    ),
    "no node is initialized": (
        "uninitialized-nodes",
        lambda: whole(*(named(x, Taint(UNINITIALIZED, "true")) for x in "ab"), start_ups=StartUps()),
        "Do not remove the taint by hand",
        [
            "aws logs filter-log-events --log-group-name /aws/eks/main/cluster --log-stream-name-prefix "
            "cloud-controller-manager --filter-pattern '\"a\"' --max-items 20"
        ],
    ),
    **{
        code: ("compute-unhealthy", lambda code=code: sick_group(code), "To see more", [command])
        for code, command in (
            ("PodEvictionFailure", "kubectl get pdb --all-namespaces"),
            ("InsufficientFreeAddresses", SUBNETS),
            (
                "AsgInstanceLaunchFailures",
                "aws autoscaling describe-scaling-activities --auto-scaling-group-name eks-apps --max-items 5",
            ),
            (
                "Ec2LaunchTemplateNotFound",
                f"aws eks describe-nodegroup {OF_APPS} --query 'nodegroup.[health,launchTemplate]'",
            ),
        )
    },
    "a failed profile": (
        "compute-unhealthy",
        lambda: whole(
            node(), fargate_profiles=(replace(SYSTEM_PROFILE, status=FargateProfileStatus("CREATE_FAILED")),)
        ),
        "pod execution role",
        ["aws eks describe-fargate-profile --cluster-name main --fargate-profile-name system"],
    ),
    "a failed cluster": (
        "cluster-unhealthy",
        lambda: whole(node(), phase="FAILED"),
        "See the resources' IDs",
        ["aws eks describe-cluster --name main --query cluster.health"],
    ),
    "a full subnet": (
        "addresses-exhausted",
        lambda: whole(node(), addresses=Addresses((Subnet("subnet-1", "a", "10.0.0.0/28", 0),), a_pod())),
        "(in code: env in the vpc-cni add-on's configuration)",
        [
            "aws ec2 describe-network-interfaces --filters Name=subnet-id,Values=subnet-1 --query 'NetworkInterfaces[]"
            ".[SubnetId,NetworkInterfaceId,Status,length(PrivateIpAddresses),Description]' --output text"
        ],
    ),
    "no ENIConfig": (
        "addresses-exhausted",
        lambda: whole(node(), addresses=Addresses((), a_pod(), for_pods=frozenset())),
        "See the subnets to choose from",
        [SUBNETS],
    ),
    "a budget with no slack": (
        "drain-blocked",
        lambda: whole(named("a"), budgets=(budget("a"),)),
        "so its only pod is down during a drain (in code: maxUnavailable: 1",
        ["""kubectl -n shop patch pdb web --type merge --patch '{"spec":{"minAvailable":null,"maxUnavailable":1}}'"""],
    ),
    "a budget that cannot be counted": (
        "drain-blocked",
        lambda: whole(named("a"), budgets=(replace(budget("a"), sync_failure="no scale"),)),
        "give it a whole number",
        ["kubectl -n shop describe pdb web"],
    ),
    "a drain with no room": (
        "drain-blocked",
        lambda: whole(cordoned("a"), named("b", APPS, group="b"), node_groups=(group(),), budgets=(budget("a", ""),)),
        "This adds a node to group apps",
        [f"aws eks update-nodegroup-config {OF_APPS} --scaling-config maxSize=2,desiredSize=2"],
    ),
    "a lock": (
        "release-locked",
        lambda: release("pending-upgrade", unchanged_for=2 * HOUR),
        "once no deploy is running",
        ["kubectl -n shop delete secret sh.helm.release.v1.web.v3"],
    ),
    "a release's image": (
        "release-unhealthy",
        lambda: release_pod(waiting="ImagePullBackOff"),
        "correct the image",
        ["kubectl -n shop describe pod web-1"],
    ),
    "a release's crash": (
        "release-unhealthy",
        lambda: release_pod(waiting="CrashLoopBackOff"),
        "see why",
        [f"kubectl -n shop logs --previous web-1 {LOGS}"],
    ),
    "no class": ("claim-unbound", claim, "See which there are", ["kubectl get storageclasses"]),
    "no driver": (
        "claim-unbound",
        lambda: claim(storage_class="gp3", provisioner="ebs.csi.aws.com", lacks_driver=True),
        "install the aws-ebs-csi-driver add-on",
        ["aws eks create-addon --cluster-name main --addon-name aws-ebs-csi-driver"],
    ),
    "no subnet": (
        "load-balancer-pending",
        lambda: balancer(is_warning=True, message="unable to resolve at least one subnet"),
        "(in code: the subnet's tags)",
        [SUBNETS],
    ),
    "no address": ("load-balancer-pending", balancer, "see why", ["kubectl -n shop describe service web"]),
    "extended support": (
        "extended-support",
        lambda: at("1.33", calendar=in_extended_support()),
        "(in code: the cluster's version)",
        ["eksready doctor main --upgrade-to 1.34"],
    ),
    "a group behind": (
        "upgrade-out-of-order",
        lambda: readiness.moving_to(at("1.33", kubelet="1.30", node_groups=(group(),)), "1.34"),
        """drains and replaces the nodes (in code: the group's version = "1.33")""",
        [f"aws eks update-nodegroup-version {OF_APPS} --kubernetes-version 1.33"],
    ),
    "a group with its own image behind": (
        "upgrade-out-of-order",
        lambda: readiness.moving_to(at("1.33", kubelet="1.30", node_groups=(group(ami_type="CUSTOM"),)), "1.34"),
        "with an image for 1.33",
        ["kubectl get nodes --output wide"],
    ),
    "Amazon Linux 2": (
        "ami-unsupported",
        lambda: readiness.moving_to(at("1.32", node_groups=(group(ami_type="AL2_x86_64"),)), "1.33"),
        "(in code: a new group with ami_type = AL2023_x86_64_STANDARD)",
        ["kubectl get nodes --output wide"],
    ),
    **{
        f"an add-on that moves {when or 'now'}": (
            "version-unsupported",
            lambda when=when: offered(next_too=not when),
            f'use v9.1.0{when} (in code: addon_version = "v9.1.0")',
            [
                f"aws eks update-addon {OF_DNS} --addon-version v9.1.0 --resolve-conflicts PRESERVE "
                f"--service-account-role-arn {ROLE}"
            ],
        )
        for when in ("", " once the control plane is upgraded")
    },
}


def fix_of(rule, cluster):
    return next(each.fix for each in diagnose(cluster).findings if each.rule == rule)


@pytest.mark.parametrize(("rule", "cluster", "words", "expected"), CASES.values(), ids=CASES)
def test_the_fix_has_the_real_names(rule, cluster, words, expected):
    fix = render(fix_of(rule, cluster()))
    whole_lines = [f"{x} {CONTEXT if x.startswith('kubectl') else '--region eu-west-1'}" for x in expected]
    assert words in fix.split("\n")[0]
    assert printed.commands(fix) == printed.commands("\n".join(("", *whole_lines)))
    for command in printed.commands(fix):
        if command[0] == "aws":
            printed.check_aws(command)
            assert "--configuration-values" not in command


@pytest.mark.parametrize(("rule", "cluster"), [each[:2] for each in CASES.values()], ids=CASES)
def test_where_code_is_at_hand_no_command_names_a_context(rule, cluster):
    report = rules.evaluate(replace(cluster(), dialect=Dialect.HCL), rules.named([rule]))
    assert report.findings
    assert not [each for each in report.findings if "--context" in render(each.fix)]


@pytest.mark.parametrize(
    "command",
    [
        "aws eks create-add-on --cluster-name a --addon-name b --region r",
        "aws eks create-addon --cluster-name a --name b --region r",
        "aws eks create-addon --cluster-name a --region r",
        "aws eks create-addon --cluster-name a --addon-name b",
    ],
)
def test_a_wrong_aws_command_is_caught(command):
    with pytest.raises((AssertionError, ValueError)):
        printed.check_aws(command.split())


def test_the_profile_goes_to_aws_and_to_heal_and_not_to_kubectl():
    for case in ("two kinds of taint", "no driver for a start-up taint"):
        rule, cluster, *_ = CASES[case]
        for words in printed.commands(render(with_profile(fix_of(rule, cluster()), "my prod"))):
            assert (words[-2:] == ["--profile", "my prod"]) is (words[0] != "kubectl")


def test_the_profile_goes_to_a_whole_command_in_a_sentence():
    fix = "run `aws eks list-addons --region r`, or see `aws eks help`"
    assert with_profile(fix, "prod") == "run `aws eks list-addons --region r --profile prod`, or see `aws eks help`"


def test_a_command_that_cures_the_effects_too_is_printed_once():
    cluster = whole(cordoned("a"), addons=(pending(), pending("metrics-server")))
    assert terminal.render(diagnose(cluster)).count("kubectl uncordon") == 1


def test_the_context_comes_before_a_containers_command():
    assert str(kubectl(whole(), "exec", "a", "--", "ls")) == f"kubectl exec a {CONTEXT} -- ls"


def test_the_report_says_once_how_to_get_the_context():
    how = "with the credentials of account 111122223333: `aws eks update-kubeconfig --name main --region eu-west-1`"
    assert terminal.render(diagnose(with_dns(cordoned("a")))).count(how) == 1
    assert "update-kubeconfig" not in terminal.render(Report())


def test_helm_is_given_the_context_too():
    cluster = release("failed")
    (failed,) = (each for each in diagnose(cluster).findings if each.rule == "release-failed")
    assert failed.evidence[1].endswith(f"`helm -n shop history web --kube-context {cluster.arn}`")
    upgrade = render(fixes.values_change(cluster, cluster.releases[0], {"a": 1}))
    assert upgrade.endswith(f"--reuse-values --set-json a=1 --kube-context {cluster.arn}")
