"""Identities as people write them in HCL. Each `<<bad|good>>` gives the fault and its healthy twin."""

from tests.check.constraints.cases import (
    ACCOUNT,
    ADDON,
    API,
    CLUSTER,
    GROUP,
    IDENTITY,
    SCALING,
    Case,
    addon,
    block,
    cluster,
    disk,
    entry,
    group,
    identity,
    member,
    resource,
)

ISSUER = f"{CLUSTER}.identity[0].oidc[0].issuer"
PROVIDER = "aws_iam_openid_connect_provider.p"
SUBJECT = "system:serviceaccount:kube-system:ebs-csi-controller-sa"
WRONG = "system:serviceaccount:kube-system:<<ebs-csi-driver|ebs-csi-controller-sa>>"
EBS, ECR = "service-role/AmazonEBSCSIDriverPolicy", "AmazonEC2ContainerRegistryPullOnly"
WORKER, CNI = "AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy"
SCALER = f'"{ACCOUNT}:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling"'
TAGGING = '["sts:AssumeRole", "sts:TagSession"]'
HOST = f'${{replace({ISSUER}, "https://", "")}}'
TEMPLATE = block("launch_template", id="aws_launch_template.t.id", version="aws_launch_template.t.latest_version")
FILES = {
    "trust.json": """{"Statement": [{"Effect": "Allow", "Action": "sts:AssumeRoleWithWebIdentity",
"Principal": {"Federated": "${arn}"}, "Condition": {"StringEquals": {"${url}:sub": "${subject}"}}}]}"""
}


def encoded(*statements):
    return "jsonencode({ Statement = [" + ", ".join(statements) + "] })"


def service(name, actions='"sts:AssumeRole"', more=""):
    return f'{{ Effect = "Allow", Action = {actions}, Principal = {{ Service = "{name}.amazonaws.com" }}{more} }}'


def web(subject=SUBJECT, host=f"${{{PROVIDER}.url}}", federated=f"{PROVIDER}.arn", test="StringEquals"):
    condition = f'Condition = {{ {test} = {{ "{host}:sub" = "{subject}" }} }}'
    action = 'Action = "sts:AssumeRoleWithWebIdentity"'
    return f'{{ Effect = "Allow", {action}, Principal = {{ Federated = {federated} }}, {condition} }}'


def role(name, trust, *policies, **more):
    attachments = (
        resource(
            f"aws_iam_role_policy_attachment.{name}{index}",
            role=f"aws_iam_role.{name}.name",
            policy_arn=f'"arn:aws:iam::aws:policy/{each}"',
        )
        for index, each in enumerate(policies)
    )
    return resource(f"aws_iam_role.{name}", assume_role_policy=trust, **more) + "".join(attachments)


def node_role(*policies, trust="ec2", **more):
    return role("node", encoded(service(trust)), *policies or (WORKER, ECR, CNI), **more)


def nodes(*policies, template=None, on=API, own=""):
    made = resource("aws_launch_template.t", template) if template else ""
    chosen = group(TEMPLATE * bool(template), own, node_role_arn="aws_iam_role.node.arn")
    return cluster(on) + node_role(*policies) + made + chosen


def provider(audience="sts.amazonaws.com", **more):
    return resource(PROVIDER, **{"url": ISSUER, "client_id_list": f'["{audience}"]'} | more)


def ebs(*lines):
    return addon("aws-ebs-csi-driver", *lines)


def irsa(trust, provided=None, policy=EBS):
    given = ebs("service_account_role_arn = aws_iam_role.ebs.arn")
    return nodes() + (provider() if provided is None else provided) + role("ebs", trust, policy) + given


def data(name, *statements, **more):
    return block(f'data "aws_iam_policy_document" "{name}"', *statements, **more)


def statement(subject, variable=f'"{HOST}:sub"', **more):
    principals = block("principals", type='"Federated"', identifiers=f"[{PROVIDER}.arn]")
    condition = block("condition", test='"StringEquals"', variable=variable, values=f'["{subject}"]')
    return block("statement", principals, condition, actions='["sts:AssumeRoleWithWebIdentity"]', **more)


def pod_identity(trust, *lines, policy=EBS, **more):
    whose = {"namespace": '"kube-system"', "service_account": '"ebs-csi-controller-sa"'} | more
    association = identity(*lines, role_arn="aws_iam_role.ebs.arn", **whose)
    return nodes() + role("ebs", encoded(trust), policy) + association + ebs(f"depends_on = [{IDENTITY}]")


def metadata(hops, tokens="required"):
    return block("metadata_options", http_put_response_hop_limit=hops, http_tokens=f'"{tokens}"')


def key_statement(principal, actions='"kms:*"'):
    return f'{{ Effect = "Allow", Action = {actions}, Resource = "*", Principal = {{ AWS = {principal} }} }}'


def encrypted(*lines, beside=""):
    template = disk("encrypted = true", "kms_key_id = aws_kms_key.k.arn")
    return nodes(template=template) + resource("aws_kms_key.k", *lines) + beside


def self_managed(*beside, on=API, **more):
    script = 'user_data = base64encode("/etc/eks/bootstrap.sh NAME")'
    profile = block("iam_instance_profile", arn="aws_iam_instance_profile.node.arn")
    tag = block("tag", key=f'"kubernetes.io/cluster/${{{CLUSTER}.name}}"', value='"owned"', propagate_at_launch="true")
    return (
        cluster(on)
        + node_role(**more)
        + resource("aws_iam_instance_profile.node", role="aws_iam_role.node.name")
        + resource("aws_launch_template.t", profile, script, image_id='"ami-0123456789abcdef0"')
        + resource(SCALING, TEMPLATE, tag, min_size=1, max_size=2, vpc_zone_identifier='["subnet-a"]')
        + "".join(beside)
    )


def node_entry(kind="EC2_LINUX", count="1"):
    return entry(f'type = "{kind}"', f"count = {count}", principal="aws_iam_role.node.arn")


def on_pods(code, words, severity="error", needs_source=True):
    return Case(code, ADDON, words, severity, needs_source)


DOCUMENT = "data.aws_iam_policy_document.trust.json"
OLD = "oidc.eks.us-east-1.amazonaws.com/id/0123456789ABCDEF0123456789ABCDEF"
ROOT = key_statement(f'"{ACCOUNT}:root"')
ONLY_IN = ', Condition = { StringEquals = { "aws:RequestTag/kubernetes-namespace" = "<<shop|kube-system>>" } }'
SPARE = resource("aws_launch_template.spare", metadata(2)) + group(
    TEMPLATE.replace(".t.", ".spare."),
    '<<taint {\nkey = "gpu"\neffect = "NO_SCHEDULE"\n}|>>',
    address="aws_eks_node_group.spare",
    node_role_arn="aws_iam_role.node.arn",
)

CASES = {
    "subject_in_jsonencode": on_pods(irsa(encoded(web(WRONG))), "ebs-csi-driver"),
    "subject_in_heredoc": on_pods(
        irsa(
            "<<EOT\n"
            + FILES["trust.json"]
            .replace("arn}", f"{PROVIDER}.arn}}")
            .replace("${url}", HOST)
            .replace("${subject}", WRONG)
            + "\nEOT"
        ),
        "ebs-csi-driver",
    ),
    "subject_in_templatefile": on_pods(
        irsa(
            f'templatefile("${{path.module}}/trust.json", {{ arn = {PROVIDER}.arn, url = {PROVIDER}.url, '
            f'subject = "{WRONG}" }})'
        ),
        "ebs-csi-driver",
    ),
    "subject_in_data_source": on_pods(
        irsa(DOCUMENT) + data("trust", statement(WRONG)), "ebs-csi-driver", "error", False
    ),
    "subject_that_only_terraform_works_out": on_pods(
        irsa(DOCUMENT) + data("trust", statement(f'${{lower(title("{WRONG}"))}}')), "ebs-csi-driver"
    )._replace(needs_source=False),
    "subjects_from_a_list": on_pods(
        irsa(encoded(web("LIST").replace('"LIST"', f'formatlist("%s", ["{WRONG}", "other"])'))), "ebs-csi-driver"
    ),
    "subject_overridden": on_pods(
        irsa(DOCUMENT)
        + data("other", statement(WRONG, sid='"Pods"'))
        + data(
            "trust",
            statement(SUBJECT, sid='"Pods"'),
            override_policy_documents=f"[{DOCUMENT}]".replace("trust", "other"),
        ),
        "ebs-csi-driver",
    ),
    "issuer_cut_from_the_arn": on_pods(
        irsa(encoded(web(WRONG, f'${{replace({PROVIDER}.arn, "/^(.*provider/)/", "")}}'))), "ebs-csi-driver"
    ),
    "issuer_put_together": on_pods(
        irsa(encoded(web(WRONG, f'oidc.eks.us-east-1.amazonaws.com/id/${{split("/", {ISSUER})[4]}}'))), "ebs-csi-driver"
    ),
    "issuer_not_followed": on_pods(irsa(encoded(web(WRONG, f"${{substr({ISSUER}, 8, -1)}}"))), "ebs-csi-driver"),
    **{
        f"issuer_from_{name}": on_pods(
            irsa(encoded(web(WRONG, f"oidc.eks.us-east-1.amazonaws.com/id/${{{cut}}}"))), "ebs-csi-driver"
        )
        for name, cut in {
            "its_last_characters": f"substr({ISSUER}, -32, -1)",
            "its_id_in_capitals": f'upper(split("/", {ISSUER})[4])',
            "what_follows_its_host": f'replace({ISSUER}, "https://oidc.eks.us-east-1.amazonaws.com/id/", "")',
        }.items()
    },
    "issuer_with_its_scheme": on_pods(irsa(encoded(web(host=f"<<${{{ISSUER}}}|{HOST}>>"))), "https://"),
    "wildcard_under_equals": on_pods(
        irsa(encoded(web("system:serviceaccount:kube-system:ebs-*", test="<<StringEquals|StringLike>>"))), "ebs-*"
    ),
    "issuer_of_an_old_cluster": on_pods(
        irsa(encoded(web(host=f"<<{OLD}|{HOST}>>", federated=f'"{ACCOUNT}:oidc-provider/<<{OLD}|{HOST}>>"'))),
        OLD,
        needs_source=False,
    ),
    "issuer_of_another_cluster": on_pods(
        irsa(encoded(web()), provider(url=ISSUER.replace("main", "<<other|main>>")))
        + cluster(name='"NAME-other"').replace('"main"', '"other"'),
        "OIDC provider",
        needs_source=False,
    ),
    "no_provider": on_pods(
        irsa(encoded(web(host=HOST, federated=f'"{ACCOUNT}:oidc-provider/{HOST}"')), f"<<|{provider()}>>"),
        "no OIDC provider",
        needs_source=False,
    ),
    "audience": on_pods(irsa(encoded(web()), provider("<<sts|sts.amazonaws.com>>")), "client IDs", needs_source=False),
    "rights": on_pods(irsa(encoded(web()), policy=f"<<{ECR}|{EBS}>>"), "ec2:CreateVolume", needs_source=False),
    "tag_session": on_pods(
        pod_identity(service("pods.eks", f'<<"sts:AssumeRole"|{TAGGING}>>')), "sts:TagSession", needs_source=False
    ),
    "session_tags_off": on_pods(
        pod_identity(service("pods.eks"), "disable_session_tags = <<false|true>>"), "sts:TagSession", needs_source=False
    ),
    "principal": on_pods(pod_identity(service("<<eks|pods.eks>>", TAGGING)), "pods.eks", needs_source=False),
    "condition": on_pods(pod_identity(service("pods.eks", TAGGING, ONLY_IN)), "shop", needs_source=False),
    "condition_on_both_actions": on_pods(
        pod_identity(service("pods.eks", TAGGING, ONLY_IN)), "sts:AssumeRole and sts:TagSession", needs_source=False
    ),
    "target_role": on_pods(
        pod_identity(service("pods.eks", TAGGING), f'<<|target_role_arn = "{ACCOUNT}:role/far">>', policy=ECR),
        "ec2:CreateVolume",
        needs_source=False,
    ),
    "namespace": on_pods(
        pod_identity(service("pods.eks", TAGGING), namespace='"<<default|kube-system>>"'),
        "default/",
        needs_source=False,
    ),
    "hop_limit": on_pods(
        nodes(WORKER, ECR, CNI, EBS, template=metadata("<<1|2>>")) + ebs(), "hop limit", needs_source=False
    ),
    "imds_v1": on_pods(
        nodes(WORKER, ECR, CNI, EBS, template=metadata(1, "<<required|optional>>")) + ebs(), "hop", needs_source=False
    ),
    "host_network": on_pods(
        nodes(WORKER, ECR, CNI, EBS, template=metadata(1)) + addon("<<aws-ebs-csi-driver|vpc-cni>>"),
        "hop limit",
        needs_source=False,
    ),
    "default_hop_limit": on_pods(
        nodes(WORKER, ECR, CNI, EBS, own='<<|ami_type = "BOTTLEROCKET_x86_64">>') + ebs(), "AL2023", "warning", False
    ),
    "groups_it_can_land_on": on_pods(
        nodes(WORKER, ECR, CNI, EBS, template=metadata(1)) + SPARE + ebs(), "hop limit", needs_source=False
    ),
    "no_ecr": Case(nodes(WORKER, CNI, f"<<{EBS}|{ECR}>>"), GROUP, "ecr:GetAuthorizationToken"),
    "ecr_for_one_repository": Case(
        nodes(WORKER, CNI)
        + resource(
            "aws_iam_role_policy.pull",
            role="aws_iam_role.node.name",
            policy=encoded('{ Effect = "Allow", Action = "ecr:*", Resource = "<<arn:aws:ecr:*:*:repository/a|*>>" }'),
        ),
        GROUP,
        "ecr:GetAuthorizationToken",
    ),
    "no_node_policy": Case(
        nodes(ECR, f"<<AmazonS3ReadOnlyAccess|{WORKER}>>", on="bootstrap_self_managed_addons = false")
        + member(ADDON, addon_name='"vpc-cni"', service_account_role_arn=f'"{ACCOUNT}:role/cni"'),
        GROUP,
        "ec2:DescribeInstances",
    ),
    "bootstrapped_cni": Case(nodes(WORKER, ECR, f"<<{EBS}|{CNI}>>"), GROUP, "ec2:AssignPrivateIpAddresses"),
    "default_key_policy": Case(
        encrypted(f"<<|policy = {encoded(ROOT, key_statement(SCALER))}>>"), GROUP, "AWSServiceRoleForAutoScaling"
    ),
    "key_without_grants": Case(
        encrypted(
            "policy = " + encoded(ROOT, key_statement(SCALER, '["kms:GenerateDataKey*"<<|, "kms:CreateGrant">>]'))
        ),
        GROUP,
        "kms:CreateGrant",
    ),
    "key_for_the_node_role": Case(
        encrypted("policy = " + encoded(ROOT, key_statement(f"<<aws_iam_role.node.arn|{SCALER}>>"))),
        GROUP,
        "AWSServiceRoleForAutoScaling",
        needs_source=True,
    ),
    "key_with_a_grant": Case(
        encrypted(
            beside=resource(
                "aws_kms_grant.g",
                key_id="aws_kms_key.k.key_id",
                grantee_principal=f'<<"{ACCOUNT}:role/other"|{SCALER}>>',
                operations='["CreateGrant", "Decrypt", "GenerateDataKeyWithoutPlaintext"]',
            )
        ),
        GROUP,
        "AWSServiceRoleForAutoScaling",
    ),
    "separate_key_policy": Case(
        encrypted(
            beside=resource(
                "aws_kms_key_policy.p",
                key_id="aws_kms_key.k.id",
                policy=encoded(f"{ROOT}<<|, {key_statement(SCALER)}>>"),
            )
        ),
        GROUP,
        "AWSServiceRoleForAutoScaling",
    ),
    "no_entry": Case(self_managed(node_entry(count="<<0|1>>")), SCALING, "no access entry", "warning"),
    "entry_type": Case(self_managed(node_entry("<<STANDARD|EC2_LINUX>>")), SCALING, "STANDARD"),
    "node_trust": Case(self_managed(node_entry(), trust="<<eks|ec2>>"), SCALING, "ec2.amazonaws.com"),
}
