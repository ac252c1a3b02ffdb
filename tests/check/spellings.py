"""The ways to arrange one cluster in Terraform. Each gives the blocks of every folder, with "." for the top one."""

from tests.check.random_cluster import EBS_POLICY
from tests.check.syntax import Bare, Code, block, call

_STAGES = ("early", "late", "free")
_SUBNETS = ["subnet-0aaa1111", "subnet-0bbb2222"]
_POLICY = "arn:aws:iam::aws:policy/"
_ADDONS_TYPE = (
    'map(object({ stage = optional(string, "late"), configuration = optional(string), '
    "identities = optional(list(object({ role_arn = string, service_account = string })), []) }))"
)
_GROUP_TYPE = (
    "object({ size = optional(number, 2), "
    'taints = optional(list(object({ key = string, value = string, effect = optional(string, "NO_SCHEDULE") })), []) })'
)


def flat(cluster):
    """A block for each resource, and each value where it is used."""
    return {".": _one_by_one(cluster, lambda _, value: value, ordered_by_value=False)}


def in_locals(cluster):
    """The same blocks, with values, roles and the order all reached through locals."""
    values = {}

    def local(name, value):
        values[name] = value
        return Code(f"local.{name}")

    blocks = _one_by_one(cluster, local, ordered_by_value=True)
    return {".": [block("locals", **values), *blocks]}


def for_each(cluster):
    """A block for each kind of resource, over maps that are merged from locals and a variable's default."""
    first, *others = _addon_inputs(cluster, Code('aws_iam_role.this["pods"].arn')).items()
    roles = {name: {"service": service, "policies": policies} for name, (service, policies) in _roles(cluster).items()}
    attachments = Code(
        'merge([for name, role in local.roles : { for policy in role.policies : "${name} ${policy}" => '
        "{ role = name, policy = policy } }]...)"
    )
    attached, name = ["aws_iam_role_policy_attachment.this"], Code("aws_eks_cluster.this.name")
    blocks = [
        block("variable defaults", default={"stage": "late", "configuration": None, "identities": []}),
        block("locals", roles=roles, first=dict([first]), others=dict(others), groups=_group_inputs(cluster)),
        block(
            "locals",
            addons=Code("{ for name, addon in merge(local.first, local.others) : name => merge(var.defaults, addon) }"),
        ),
        _role("this", cluster, Code("each.key"), Code("each.value.service"), for_each=Code("local.roles")),
        _attachment(
            "this",
            Code("aws_iam_role.this[each.value.role].name"),
            Code(f'"{_POLICY}${{each.value.policy}}"'),
            for_each=attachments,
        ),
        _cluster(cluster, Code('aws_iam_role.this["cluster"].arn'), attached),
        _group(
            "this",
            name,
            Code("each.key"),
            Code('aws_iam_role.this["node"].arn'),
            Code('lookup(each.value, "size", 2)'),
            [_dynamic_taints("try(each.value.taints, [])", 'try(taint.value.effect, "NO_SCHEDULE")')],
            ["aws_eks_addon.early", *attached],
            for_each=Code("local.groups"),
        ),
    ]
    compute = ["aws_eks_node_group.this"]
    if cluster.fargate_namespace:
        blocks.append(_profile(name, Code('aws_iam_role.this["fargate"].arn'), cluster.fargate_namespace, attached))
        compute.append("aws_eks_fargate_profile.this")
    for stage in _STAGES:
        blocks.append(_addons(stage, name, _of_stage("local.addons", stage), attached + compute * (stage == "late")))
    return {".": blocks}


def in_module(cluster):
    """One module for the cluster, with typed variables, and another for each role."""
    name = Code("aws_eks_cluster.this.name")
    compute = ["aws_eks_node_group.this", "aws_eks_fargate_profile.this"]
    inside = [
        *_cluster_variables(),
        _cluster(cluster, Code("var.role_arns.cluster"), []),
        _group(
            "this",
            name,
            Code("each.key"),
            Code("var.role_arns.node"),
            Code("each.value.size"),
            [_dynamic_taints("each.value.taints")],
            ["aws_eks_addon.early"],
            for_each=Code("var.groups"),
        ),
        _optional_profile(name),
        *(_addons(x, name, _of_stage("var.addons", x), compute * (x == "late")) for x in _STAGES),
    ]
    return {".": _calling_root(cluster), "modules/role": _role_module(cluster), "modules/cluster": inside}


def in_nested_modules(cluster):
    """The same call, of a module that leaves the work to others and orders them."""
    name = Code("module.control_plane.name")
    compute = ["module.group", "aws_eks_fargate_profile.this"]
    inside = [
        *_cluster_variables(),
        block("module control_plane", source="./control-plane", role_arn=Code('var.role_arns["cluster"]')),
        block(
            "module group",
            source="./group",
            for_each=Code("var.groups"),
            cluster={"name": name, "node_role_arn": Code("var.role_arns.node")},
            name=Code("each.key"),
            group=Code("each.value"),
            depends_on=_addresses(["module.early"]),
        ),
        _optional_profile(name),
        *(
            block(
                f"module {stage}",
                source="../addons",
                cluster_name=name,
                addons=_of_stage("var.addons", stage),
                depends_on=_addresses(compute * (stage == "late")),
            )
            for stage in _STAGES
        ),
    ]
    return {
        ".": _calling_root(cluster),
        "modules/role": _role_module(cluster),
        "modules/cluster": inside,
        "modules/cluster/control-plane": [
            _variable("role_arn", "string"),
            _cluster(cluster, Code("var.role_arn"), []),
            block("output name", value=Code("aws_eks_cluster.this.name")),
        ],
        "modules/cluster/group": [
            _variable("cluster", "object({ name = string, node_role_arn = string })"),
            _variable("name", "string"),
            _variable("group", _GROUP_TYPE),
            _group(
                "this",
                Code("var.cluster.name"),
                Code("var.name"),
                Code("var.cluster.node_role_arn"),
                Code("var.group.size"),
                [_dynamic_taints("var.group.taints")],
                [],
            ),
        ],
        "modules/addons": [
            _variable("cluster_name", "string"),
            _variable("addons", _ADDONS_TYPE),
            _addons("this", Code("var.cluster_name"), Code("var.addons"), []),
        ],
    }


def _one_by_one(cluster, place, ordered_by_value):
    """`place(name, value)` gives what to write for a value."""
    blocks, arns, attached = [], {}, {}
    for role, (service, policies) in _roles(cluster).items():
        blocks.append(_role(role, cluster, role, service))
        arns[role] = place(f"{role}_role_arn", Code(f"aws_iam_role.{role}.arn"))
        role_name = place(f"{role}_role", Code(f"aws_iam_role.{role}.name"))
        blocks += [_attachment(f"{role}_{n}", role_name, _POLICY + policy) for n, policy in enumerate(policies)]
        attached[role] = [f"aws_iam_role_policy_attachment.{role}_{n}" for n in range(len(policies))]
    blocks.append(_cluster(cluster, arns["cluster"], attached["cluster"]))
    name = place("cluster_name", Code("aws_eks_cluster.this.name"))

    def after(label, addresses):
        """The cluster's name and the `depends_on` of a resource that waits for these."""
        if ordered_by_value and addresses:
            return place(label, call("element", [Code(f"{each}.cluster_name") for each in addresses], 0)), []
        return name, addresses

    early = [f"aws_eks_addon.{each.name}" for each in cluster.addons if each.stage == "early"]
    compute = [f"aws_eks_node_group.{each.name}" for each in cluster.groups]
    for group in cluster.groups:
        cluster_name, waits = after("after_networking", early)
        taints = [block("taint", **each | {"key": place("taint_key", each["key"])}) for each in group.taints]
        size = place(f"{group.name}_size", group.size)
        blocks.append(
            _group(group.name, cluster_name, group.name, arns["node"], size, taints, waits + attached["node"])
        )
    if cluster.fargate_namespace:
        namespace = place("namespace", cluster.fargate_namespace)
        blocks.append(_profile(name, arns["fargate"], namespace, attached["fargate"]))
        compute.append("aws_eks_fargate_profile.this")
    for addon in cluster.addons:
        cluster_name, waits = after("after_compute", compute * (addon.stage == "late"))
        values, identities = addon.configuration(arns["pods"]), []
        if addon.account:
            account = place("account", addon.account)
            identities.append(block("pod_identity_association", role_arn=arns["pods"], service_account=account))
        blocks.append(
            block(
                f"resource aws_eks_addon {addon.name}",
                *identities,
                cluster_name=cluster_name,
                addon_name=addon.name,
                configuration_values=call("jsonencode", place(f"{addon.name}_values", values)) if values else None,
                depends_on=_addresses(waits + attached["pods"] * len(identities)),
            )
        )
    return blocks


def _roles(cluster):
    roles = {
        "cluster": ("eks", ["AmazonEKSClusterPolicy"]),
        "node": ("ec2", cluster.node_policies),
        "pods": ("pods.eks", [EBS_POLICY]),
    }
    if cluster.fargate_namespace:
        roles["fargate"] = ("eks-fargate-pods", ["AmazonEKSFargatePodExecutionRolePolicy"])
    return {name: (f"{service}.amazonaws.com", policies) for name, (service, policies) in roles.items()}


def _addon_inputs(cluster, role_arn):
    """Like those of the groups, they leave out what has its default."""
    inputs = {}
    for addon in cluster.addons:
        entry = inputs[addon.name] = {} if addon.stage == "late" else {"stage": addon.stage}
        if values := addon.configuration(role_arn):
            entry["configuration"] = call("jsonencode", values)
        if addon.account:
            entry["identities"] = [{"role_arn": role_arn, "service_account": addon.account}]
    return inputs


def _group_inputs(cluster):
    inputs = {}
    for group in cluster.groups:
        entry = inputs[group.name] = {} if group.size == 2 else {"size": group.size}
        if group.taints:
            entry["taints"] = [{key: x for key, x in each.items() if x != "NO_SCHEDULE"} for each in group.taints]
    return inputs


def _calling_root(cluster):
    roles = _roles(cluster)
    return [
        *(
            block(f"module {name}_role", source="./modules/role", name=name, service=service, policies=policies)
            for name, (service, policies) in roles.items()
        ),
        block(
            "module cluster",
            source="./modules/cluster",
            role_arns={name: Code(f"module.{name}_role.arn") for name in roles if name != "pods"},
            groups=_group_inputs(cluster),
            addons=_addon_inputs(cluster, Code("module.pods_role.arn")),
            fargate_namespace=cluster.fargate_namespace,
        ),
    ]


def _cluster_variables():
    return [
        _variable("role_arns", "object({ cluster = string, node = string, fargate = optional(string) })"),
        _variable("groups", f"map({_GROUP_TYPE})"),
        _variable("addons", _ADDONS_TYPE),
        _variable("fargate_namespace", "string", default=""),
    ]


def _role_module(cluster):
    attached = _addresses(["aws_iam_role_policy_attachment.this"])
    policy = Code(f'"{_POLICY}${{each.value}}"')
    return [
        _variable("name", "string"),
        _variable("service", "string"),
        _variable("policies", "set(string)"),
        _role("this", cluster, Code("var.name"), Code("var.service")),
        _attachment("this", Code("aws_iam_role.this.name"), policy, for_each=Code("var.policies")),
        block("output arn", value=Code("aws_iam_role.this.arn"), depends_on=attached),
    ]


def _variable(name, kind, **more):
    return block(f"variable {name}", type=Bare(kind), **more)


def _addresses(addresses):
    return [Bare(each) for each in addresses] or None


def _role(label, cluster, name, service, **more):
    statement = {"Effect": "Allow", "Principal": {"Service": service}, "Action": ["sts:AssumeRole", "sts:TagSession"]}
    trust = call("jsonencode", {"Version": "2012-10-17", "Statement": [statement]})
    name = Code(f'"{cluster.name}-${{{name}}}"') if isinstance(name, Code) else f"{cluster.name}-{name}"
    return block(f"resource aws_iam_role {label}", **more, **{cluster.role_naming: name}, assume_role_policy=trust)


def _attachment(label, role, policy_arn, **more):
    return block(f"resource aws_iam_role_policy_attachment {label}", **more, role=role, policy_arn=policy_arn)


def _cluster(cluster, role_arn, waits):
    return block(
        "resource aws_eks_cluster this",
        block("vpc_config", subnet_ids=_SUBNETS),
        name=cluster.name,
        version="1.34",
        role_arn=role_arn,
        bootstrap_self_managed_addons=False,
        depends_on=_addresses(waits),
    )


def _group(label, cluster_name, name, role_arn, size, taints, waits, **more):
    return block(
        f"resource aws_eks_node_group {label}",
        block("scaling_config", min_size=size, desired_size=size, max_size=9),
        *taints,
        **more,
        cluster_name=cluster_name,
        node_group_name=name,
        node_role_arn=role_arn,
        subnet_ids=_SUBNETS,
        instance_types=["m6i.large"],
        depends_on=_addresses(waits),
    )


def _dynamic_taints(taints, effect="taint.value.effect"):
    content = block("content", key=Code("taint.value.key"), value=Code("taint.value.value"), effect=Code(effect))
    return block("dynamic taint", content, for_each=Code(taints))


def _profile(cluster_name, role_arn, namespace, waits, **more):
    return block(
        "resource aws_eks_fargate_profile this",
        block("selector", namespace=namespace),
        **more,
        cluster_name=cluster_name,
        fargate_profile_name="pods",
        pod_execution_role_arn=role_arn,
        subnet_ids=_SUBNETS,
        depends_on=_addresses(waits),
    )


def _optional_profile(cluster_name):
    count = Code('var.fargate_namespace == "" ? 0 : 1')
    return _profile(cluster_name, Code("var.role_arns.fargate"), Code("var.fargate_namespace"), [], count=count)


def _of_stage(addons, stage):
    return Code(f'{{ for name, addon in {addons} : name => addon if addon.stage == "{stage}" }}')


def _addons(label, cluster_name, addons, waits):
    identity = block("content", role_arn=Code("it.value.role_arn"), service_account=Code("it.value.service_account"))
    return block(
        f"resource aws_eks_addon {label}",
        block(
            "dynamic pod_identity_association", identity, for_each=Code("each.value.identities"), iterator=Bare("it")
        ),
        for_each=addons,
        cluster_name=cluster_name,
        addon_name=Code("each.key"),
        configuration_values=Code("each.value.configuration"),
        depends_on=_addresses(waits),
    )
