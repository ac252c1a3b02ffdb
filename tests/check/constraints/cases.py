"""Code that Terraform plans and AWS refuses. Each `<<bad|good>>` gives the fault and its healthy twin."""

import re
from typing import NamedTuple

ACCOUNT = "arn:aws:iam::123456789012"
CLUSTER, GROUP, PROFILE = "aws_eks_cluster.main", "aws_eks_node_group.apps", "aws_eks_fargate_profile.pods"
ADDON, ENTRY, POLICY = "aws_eks_addon.this", "aws_eks_access_entry.a", "aws_eks_access_policy_association.a"
IDENTITY, OIDC = "aws_eks_pod_identity_association.a", "aws_eks_identity_provider_config.a"
SCALING, LOGS = "aws_autoscaling_group.own", "aws_cloudwatch_log_group.a"
OWN_SUBNETS = "[aws_subnet.a.id, aws_subnet.b.id]"
VIEW = '"arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"'
IPV6 = 'kubernetes_network_config { ip_family = "ipv6" }'
API = 'access_config { authentication_mode = "API" }'
_CHOICE = re.compile(r"<<(?!EOT)(.*?)\|(.*?)>>", re.DOTALL)


class Case(NamedTuple):
    code: str
    subject: str
    words: str
    severity: str = "error"
    needs_source: bool = False

    def text(self, *, healthy):
        return _CHOICE.sub(lambda match: match[2 if healthy else 1], self.code)


def block(header, *lines, **arguments):
    body = (*(f"{key} = {value}" for key, value in arguments.items() if value is not None), *lines)
    return header + " {\n" + "".join(f"{each}\n" for each in body) + "}\n"


def resource(address, *lines, **arguments):
    return block('resource "{}" "{}"'.format(*address.split(".")), *lines, **arguments)


def member(address, *lines, **arguments):
    return resource(address, *lines, cluster_name=f"{CLUSTER}.name", **arguments)


def cluster(*lines, subnets='["subnet-a", "subnet-b"]', network="", **arguments):
    usual = {"name": '"NAME"', "version": '"1.36"', "role_arn": f'"{ACCOUNT}:role/cluster"'}
    return resource(CLUSTER, block("vpc_config", network, subnet_ids=subnets), *lines, **usual | arguments)


def group(*lines, sizes=(1, 2, 3), address=GROUP, **arguments):
    usual = {"node_role_arn": f'"{ACCOUNT}:role/node"', "subnet_ids": '["subnet-a"]'}
    scaling = block("scaling_config", **dict(zip(("min_size", "desired_size", "max_size"), sizes, strict=True)))
    return member(address, scaling, *lines, **usual | arguments)


def templated(*lines, own="", on="", **arguments):
    """A cluster, and a group with a launch template that has these lines."""
    choice = block("launch_template", id="aws_launch_template.t.id", version="aws_launch_template.t.latest_version")
    return cluster(on) + resource("aws_launch_template.t", *lines) + group(choice, own, **arguments)


def user_data(text):
    return f"user_data = base64encode(<<EOT\n{text}\nEOT\n)"


def mime(kind, text):
    return (
        f'MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="B"\n\n--B\nContent-Type: {kind}\n\n{text}\n--B--'
    )


def node_config(spec, kind="NodeConfig"):
    return user_data(mime("application/node.eks.aws", f"apiVersion: node.eks.aws/v1alpha1\nkind: {kind}\nspec: {spec}"))


def kubelet(flag):
    return node_config(f'{{kubelet: {{flags: ["{flag}"]}}}}')


def disk(*lines, device="/dev/xvda"):
    return block("block_device_mappings", block("ebs", *lines), device_name=f'"{device}"')


def vpc(a="", b="", zone='availability_zone = "us-east-1b"', public="false", size=20):
    """Two subnets, which have a route to an internet gateway if `public`."""
    ids = {"vpc_id": "aws_vpc.main.id"}
    route = {"route_table_id": "aws_route_table.t.id"}
    return (
        resource("aws_vpc.main", cidr_block='"10.0.0.0/16"', assign_generated_ipv6_cidr_block="true")
        + resource("aws_subnet.a", a, **ids, cidr_block=f'"10.0.0.0/{size}"', availability_zone='"us-east-1a"')
        + resource("aws_subnet.b", a, b, zone, **ids, cidr_block=f'"10.0.16.0/{size}"')
        + resource("aws_internet_gateway.g", **ids)
        + resource("aws_route_table.t", **ids)
        + resource(
            "aws_route.out",
            **route,
            count=f"{public} ? 1 : 0",
            destination_cidr_block='"0.0.0.0/0"',
            gateway_id="aws_internet_gateway.g.id",
        )
        + "".join(resource(f"aws_route_table_association.{x}", **route, subnet_id=f"aws_subnet.{x}.id") for x in "ab")
    )


def profile(*selectors, address=PROFILE, **arguments):
    usual = {"fargate_profile_name": '"pods"', "pod_execution_role_arn": f'"{ACCOUNT}:role/pods"'}
    return member(address, *selectors or ['selector { namespace = "jobs" }'], **usual | arguments)


def role(service):
    trust = f'{{ Effect = "Allow", Action = "sts:AssumeRole", Principal = {{ Service = "{service}.amazonaws.com" }} }}'
    return resource("aws_iam_role.r", assume_role_policy=f"jsonencode({{ Statement = [{trust}] }})")


def entry(*lines, address=ENTRY, principal=f'"{ACCOUNT}:role/dev"'):
    return member(address, *lines, principal_arn=principal)


def policy(scope='type = "cluster"', arn=VIEW, principal=f"{ENTRY}.principal_arn"):
    return member(POLICY, block("access_scope", scope), policy_arn=arn, principal_arn=principal)


def identity(*lines, address=IDENTITY, **arguments):
    usual = {"namespace": '"shop"', "service_account": '"web"', "role_arn": f'"{ACCOUNT}:role/web"'}
    return member(address, *lines, **usual | arguments)


def addon(name, *lines):
    return member(ADDON, *lines, addon_name=f'"{name}"')


def inline(account):
    return block("pod_identity_association", role_arn=f'"{ACCOUNT}:role/a"', service_account=f'"{account}"')


def cni(env, more="", on=""):
    return cluster(on) + addon("vpc-cni", f"configuration_values = jsonencode({{ env = {{ {env} }}\n{more} }})")


def oidc(*lines, address=OIDC, url='"https://login.example.com"', count=None):
    names = {"client_id": '"k8s"', "identity_provider_config_name": f'"{address[-1]}"', "issuer_url": url}
    return member(address, block("oidc", *lines, **names), count=count)


def auto(*lines, mode=API, bootstrap="false"):
    return cluster(
        block("compute_config", *lines, enabled="true"),
        block("storage_config", "block_storage { enabled = true }"),
        block("kubernetes_network_config", "elastic_load_balancing { enabled = true }"),
        mode,
        bootstrap_self_managed_addons=bootstrap,
    )


def remote(nodes, pods="172.17.0.0/16"):
    networks = (f'remote_{kind}_networks {{ cidrs = ["{cidr}"] }}' for kind, cidr in (("node", nodes), ("pod", pods)))
    return block("remote_network_config", *networks)


def many(item, bad, good):
    return f"[for n in range(<<{bad}|{good}>>) : {item}]"


POOLS, AUTO_ROLE = 'node_pools = ["system"]', f'node_role_arn = "{ACCOUNT}:role/auto"'
RANGE6 = "ipv6_cidr_block = cidrsubnet(aws_vpc.main.ipv6_cidr_block, 8, 1)"
OWN_IMAGE = 'image_id = "ami-0abc"'
JOINS = "{cluster: {name: NAME, apiServerEndpoint: e, certificateAuthority: x<<|, cidr: y>>}}"
BOTTLEROCKET = '"BOTTLEROCKET_x86_64"'

CLUSTERS = {
    "auto_node_trust": Case(
        role("<<eks|ec2>>") + auto(POOLS, "node_role_arn = aws_iam_role.r.arn"), CLUSTER, "ec2.amaz"
    ),
    "no_endpoint": Case(
        cluster(network="endpoint_public_access = false\n<<|endpoint_private_access = true>>"), CLUSTER, "endpoint"
    ),
    "six_groups": Case(cluster(network="security_group_ids = " + many('"sg-${n}"', 6, 4)), CLUSTER, "6 security"),
    "nobody_under_config_map": Case(
        cluster(
            block(
                "access_config",
                authentication_mode='"CONFIG_MAP"',
                bootstrap_cluster_creator_admin_permissions="<<false|true>>",
            )
        ),
        CLUSTER,
        "bootstrap_cluster_creator_admin_permissions",
    ),
    "auto_by_default_mode": Case(auto(mode=f"<<|{API}>>"), CLUSTER, "rules out Auto Mode"),
    "auto_bootstraps": Case(auto(bootstrap="<<true|false>>"), CLUSTER, "bootstrap_self_managed_addons"),
    "auto_without_role": Case(auto(POOLS, f"<<|{AUTO_ROLE}>>"), CLUSTER, "no node_role_arn"),
    "auto_without_pools": Case(auto(AUTO_ROLE, f"<<|{POOLS}>>"), CLUSTER, "no node_pools"),
    "hybrid_ipv6": Case(cluster(API, remote("172.16.0.0/16"), f"<<{IPV6}|>>"), CLUSTER, "IPv4"),
    "hybrid_overlap": Case(cluster(API, remote("172.<<17|16>>.0.0/24")), CLUSTER, "overlap"),
    "hybrid_in_vpc": Case(vpc() + cluster(API, remote("10.<<0|1>>.0.0/24"), subnets=OWN_SUBNETS), CLUSTER, "the VPC"),
    "key_elsewhere": Case(
        cluster(
            block(
                "encryption_config",
                'provider { key_arn = "arn:aws:kms:<<eu-west-1|us-east-1>>:123456789012:key/1" }',
                resources='["secrets"]',
            )
        ),
        CLUSTER,
        "eu-west-1",
    ),
    "key_asymmetric": Case(
        resource("aws_kms_key.k", '<<customer_master_key_spec = "RSA_2048"|>>')
        + cluster(block("encryption_config", "provider { key_arn = aws_kms_key.k.arn }", resources='["secrets"]')),
        CLUSTER,
        "symmetric",
    ),
    "outpost_public": Case(
        cluster(
            block(
                "outpost_config",
                control_plane_instance_type='"m5.large"',
                outpost_arns='["arn:aws:outposts:us-east-1:123456789012:outpost/op-1"]',
            ),
            subnets='["subnet-a"]',
            network="endpoint_private_access = true\n<<|endpoint_public_access = false>>",
        ),
        CLUSTER,
        "Outpost",
        "warning",
    ),
    "private_range": Case(cluster(network='public_access_cidrs = ["<<10.1|8.1>>.0.0/16"]'), CLUSTER, "10.1.0.0/16"),
    "ipv6_range": Case(
        cluster(f"<<|{IPV6}>>", network='public_access_cidrs = ["2600::/32"]'), CLUSTER, "only an IPv6 cluster"
    ),
    "many_ranges": Case(cluster(network="public_access_cidrs = " + many('"8.8.${n}.0/24"', 41, 40)), CLUSTER, "41"),
    "services_in_vpc": Case(
        vpc() + cluster('kubernetes_network_config { service_ipv4_cidr = "10.<<0|9>>.0.0/20" }', subnets=OWN_SUBNETS),
        CLUSTER,
        "overlaps the VPC",
    ),
    "one_subnet": Case(cluster(subnets='["subnet-a"<<|, "subnet-b">>]'), CLUSTER, "one Availability Zone"),
    "one_zone": Case(
        vpc(zone='availability_zone = "us-east-1<<a|b>>"') + cluster(subnets=OWN_SUBNETS), CLUSTER, "us-east-1a"
    ),
    "no_control_plane": Case(
        vpc(zone='availability_zone_id = "use1-az<<3|2>>"') + cluster(subnets=OWN_SUBNETS), CLUSTER, "use1-az3"
    ),
    "wavelength": Case(
        vpc(zone='availability_zone = "us-east-1<<-wl1-bos-wlz-1|b>>"') + cluster(subnets=OWN_SUBNETS),
        CLUSTER,
        "Wavelength",
    ),
    "two_vpcs": Case(
        vpc()
        + resource("aws_subnet.c", vpc_id='<<"vpc-9"|aws_vpc.main.id>>', cidr_block='"10.0.64.0/20"')
        + cluster(subnets="[aws_subnet.a.id, aws_subnet.c.id]"),
        CLUSTER,
        "more than one VPC",
    ),
    "ipv6_without_ranges": Case(vpc(a=f"<<|{RANGE6}>>") + cluster(IPV6, subnets=OWN_SUBNETS), CLUSTER, "no IPv6 range"),
    "cluster_trust": Case(role("<<ec2|eks>>") + cluster(role_arn="aws_iam_role.r.arn"), CLUSTER, "eks.amazonaws.com"),
    "many_tags": Case(cluster(tags="{ for n in range(<<51|50>>) : n => n }"), CLUSTER, "51 tags"),
    "logs_by_name": Case(
        cluster(enabled_cluster_log_types='["api"]')
        + resource(LOGS, name='"/aws/eks/<<${aws_eks_cluster.main.name}|NAME>>/cluster"'),
        LOGS,
        "EKS has made a log group",
    ),
    "logs_by_id": Case(
        cluster(enabled_cluster_log_types='["api"]')
        + resource(LOGS, name='"/aws/<<eks|mine>>/${aws_eks_cluster.main.id}/cluster"'),
        LOGS,
        "EKS has made a log group",
        needs_source=True,
    ),
    "own_issuer": Case(
        cluster() + oidc(url='"https://<<oidc.eks.us-east-1.amazonaws.com/id/1|example.com>>"'), OIDC, "EKS", "warning"
    ),
    "system_prefix": Case(cluster() + oidc('groups_prefix = "<<system|oidc>>:"'), OIDC, "groups_prefix"),
    "two_providers": Case(
        cluster() + oidc() + oidc(address=OIDC[:-1] + "b", count="<<1|0>>"), OIDC, "another OIDC", "warning"
    ),
}

GROUPS = {
    "patch_version": Case(cluster() + group(version='"1.36<<.1|>>"'), GROUP, "minor version"),
    "image_as_release": Case(cluster() + group(release_version='"<<ami-0abc|1.36.1-20260701>>"'), GROUP, "full name"),
    "named_by_text": Case(
        cluster() + group(f"<<|depends_on = [{CLUSTER}]>>").replace(f"{CLUSTER}.name", '"NAME"'), GROUP, "does not wait"
    ),
    "default_vpc": Case(
        vpc()
        + resource("aws_security_group.g", "<<|vpc_id = aws_vpc.main.id>>")
        + templated("vpc_security_group_ids = [aws_security_group.g.id]").replace(
            '["subnet-a", "subnet-b"]', OWN_SUBNETS
        ),
        GROUP,
        "default VPC",
    ),
    "new_profile_as_role": Case(
        cluster()
        + role("ec2")
        + resource("aws_iam_instance_profile.p", role="aws_iam_role.r.name")
        + group(node_role_arn="<<aws_iam_instance_profile.p|aws_iam_role.r>>.arn"),
        GROUP,
        "aws_iam_instance_profile.p",
    ),
    "node_quota": Case(cluster() + group(sizes=(1, 2, "<<451|450>>")), GROUP, "quota", "note"),
    "min_above_desired": Case(cluster() + group(sizes=(3, "<<2|3>>", 4)), GROUP, "desired_size of 2"),
    "desired_above_max": Case(cluster() + group(sizes=(1, "<<5|4>>", 4)), GROUP, "desired_size of 5"),
    "pace": Case(cluster() + group("update_config { max_unavailable = <<4|3>> }"), GROUP, "max_unavailable"),
    "many_types": Case(cluster() + group(instance_types=many('"m5.large"', 21, 20)), GROUP, "21 instance types"),
    "far_behind": Case(cluster() + group(version='"1.<<32|36>>"'), GROUP, "1.32"),
    "behind": Case(cluster() + group(version='"1.<<35|36>>"'), GROUP, "1.35", "warning"),
    "release": Case(cluster() + group(release_version='"1.<<35|36>>.1-20260701"'), GROUP, "is for Kubernetes 1.35"),
    "bottlerocket_release": Case(
        cluster() + group(release_version='"1.49.0-713f44ce"', ami_type=f"<<null|{BOTTLEROCKET}>>"), GROUP, "release"
    ),
    "no_ssh_key": Case(
        cluster() + group(block("remote_access", '<<|ec2_ssh_key = "k">>', source_security_group_ids='["sg-1"]')),
        GROUP,
        "ec2_ssh_key",
    ),
    "arm_by_default": Case(cluster() + group(instance_types='["m7<<g|i>>.large"]'), GROUP, "AL2023_ARM_64_STANDARD"),
    "default_type": Case(
        cluster() + group('<<|instance_types = ["t4g.large"]>>', ami_type='"AL2023_ARM_64_STANDARD"'),
        GROUP,
        "t3.medium",
    ),
    "arm_in_template": Case(templated('instance_type = "c7<<g|a>>.large"'), GROUP, "c7g.large"),
    "mixed_on_own_image": Case(
        templated(OWN_IMAGE, instance_types='["m6i.large", "m6<<g|a>>.large"]'), GROUP, "separate groups"
    ),
    "no_driver": Case(
        cluster() + group(instance_types='["g5.xlarge"]', ami_type='"AL2023_x86_64_<<STANDARD|NVIDIA>>"'),
        GROUP,
        "driver",
        "note",
    ),
    "image_and_type": Case(templated(OWN_IMAGE, ami_type='"<<AL2023_x86_64_STANDARD|CUSTOM>>"'), GROUP, "ami_type"),
    "image_and_release": Case(templated(OWN_IMAGE, own='<<release_version = "1.36.1-1"|>>'), GROUP, "release_version"),
    "custom_without_image": Case(templated(f"<<|{OWN_IMAGE}>>", ami_type='"CUSTOM"'), GROUP, "CUSTOM"),
    "small_disk": Case(cluster() + group(disk_size="<<10|20>>"), GROUP, "needs 20"),
    "small_root": Case(
        templated(disk("volume_size = 4"), ami_type=f"<<null|{BOTTLEROCKET}>>"), GROUP, "/dev/xvda is 4 GiB"
    ),
    "windows_ipv6": Case(cluster(f"<<{IPV6}|>>") + group(ami_type='"WINDOWS_CORE_2022_x86_64"'), GROUP, "Windows"),
    "disk_and_template": Case(templated(own="<<disk_size = 50|>>"), GROUP, "disk_size"),
    "ssh_and_template": Case(templated(own='<<remote_access { ec2_ssh_key = "k" }|>>'), GROUP, "remote_access"),
    "types_twice": Case(
        templated('instance_type = "m5.large"', own='<<instance_types = ["m5.large"]|>>'), GROUP, "keep"
    ),
    "profile": Case(templated('<<iam_instance_profile { name = "p" }|>>'), GROUP, "iam_instance_profile"),
    "subnet": Case(templated(block("network_interfaces", '<<subnet_id = "subnet-a"|>>')), GROUP, "subnet_id"),
    "spot": Case(
        templated('<<instance_market_options { market_type = "spot" }|>>', capacity_type='"SPOT"'), GROUP, "market"
    ),
    "hibernation": Case(templated("hibernation_options { configured = <<true|false>> }"), GROUP, "hibernation"),
    "shutdown": Case(templated('<<instance_initiated_shutdown_behavior = "stop"|>>'), GROUP, "shutdown"),
    "capacity_block": Case(
        templated(
            'instance_market_options { market_type = "capacity-block" }',
            block(
                "capacity_reservation_specification", 'capacity_reservation_target { capacity_reservation_id = "c" }'
            ),
            '<<|instance_type = "m5.large">>',
            capacity_type='"CAPACITY_BLOCK"',
        ),
        GROUP,
        "CAPACITY_BLOCK",
    ),
    "groups_twice": Case(
        templated('network_interfaces { security_groups = ["sg-1"] }', '<<vpc_security_group_ids = ["sg-2"]|>>'),
        GROUP,
        "vpc_security_group_ids",
    ),
    "no_efa": Case(
        templated('network_interfaces { interface_type = "efa" }', instance_types='["c5n.<<large|18xlarge>>"]'),
        GROUP,
        "EFA",
    ),
    "throughput": Case(templated(disk('volume_type = "gp<<2|3>>"', "throughput = 200")), GROUP, "throughput"),
    "metadata_tags": Case(
        templated(
            'metadata_options { instance_metadata_tags = "enabled" }',
            block("tag_specifications", resource_type='"instance"', tags='{ "team<</|->>name" = "a" }'),
        ),
        GROUP,
        "team/name",
    ),
    "metadata_off": Case(templated('metadata_options { http_endpoint = "<<dis|en>>abled" }'), GROUP, "metadata"),
    "reserved_label": Case(cluster() + group(labels='{ "<<|node.>>kubernetes.io/role" = "a" }'), GROUP, "reserved"),
    "role_label": Case(cluster() + group(labels='{ "node<<-role|>>.kubernetes.io/a" = "a" }'), GROUP, "kubelet"),
    "empty_label": Case(
        cluster() + group(labels='{ a = "<<|b>>", id = aws_eks_cluster.main.id }'), GROUP, "empty", needs_source=True
    ),
    "label_value": Case(cluster() + group(labels='{ team = "web<< |->>shop" }'), GROUP, "label team"),
    "taint_key": Case(cluster() + group(block("taint", key='"a<<=|/>>b"', effect='"NO_SCHEDULE"')), GROUP, "a=b"),
    "taints_twice": Case(
        cluster()
        + group(
            block("taint", key='"a"', value='"1"', effect='"NO_SCHEDULE"'),
            block("taint", key='"a"', value='"2"', effect='"NO_<<SCHEDULE|EXECUTE>>"'),
        ),
        GROUP,
        "two taints",
    ),
    "group_name": Case(cluster() + group(node_group_name='"apps-1<<.|->>36"'), GROUP, "apps-1.36"),
    "name_twice": Case(
        cluster() + group(node_group_name='"a"') + group(address=f"{GROUP}2", node_group_name='"<<a|b>>"'),
        GROUP,
        "also",
    ),
    "node_trust": Case(cluster() + role("<<eks|ec2>>") + group(node_role_arn="aws_iam_role.r.arn"), GROUP, "ec2.amaz"),
    "profile_as_role": Case(
        cluster() + group(node_role_arn=f'"{ACCOUNT}:<<instance-profile|role>>/a"'), GROUP, "instance profile"
    ),
    "other_account": Case(
        cluster() + group(node_role_arn='"arn:aws:iam::<<9|1>>23456789012:role/a"'), GROUP, "another account"
    ),
    "other_vpc": Case(
        vpc()
        + resource("aws_subnet.c", vpc_id='<<"vpc-9"|aws_vpc.main.id>>', cidr_block='"10.0.64.0/20"')
        + cluster(subnets=OWN_SUBNETS)
        + group(subnet_ids="[aws_subnet.c.id]"),
        GROUP,
        "cluster's VPC",
    ),
    "no_public_address": Case(
        vpc(a="<<|map_public_ip_on_launch = true>>", public="true") + cluster() + group(subnet_ids=OWN_SUBNETS),
        GROUP,
        "map_public_ip_on_launch",
    ),
    "address_from_template": Case(
        vpc(public="true")
        + templated("<<|network_interfaces { associate_public_ip_address = true }>>", subnet_ids=OWN_SUBNETS),
        GROUP,
        "public address",
    ),
    "no_ipv6_address": Case(
        vpc(a=RANGE6 + "\n<<|assign_ipv6_address_on_creation = true>>") + cluster(IPV6) + group(subnet_ids=OWN_SUBNETS),
        GROUP,
        "assign_ipv6_address_on_creation",
    ),
    "too_many_nodes": Case(
        vpc(size=28) + cluster() + group(subnet_ids=OWN_SUBNETS, sizes=(1, "<<23|22>>", 30)), GROUP, "22 free"
    ),
    "not_nitro": Case(cluster(IPV6) + group(instance_types='["t<<2|3>>.large"]'), GROUP, "Nitro"),
}

SCRIPT = "#!/bin/bash\necho hi"
BOOT = {
    "not_base64": Case(templated(OWN_IMAGE, 'user_data = <<|base64encode>>("#!/bin/sh\\necho")'), GROUP, "base64"),
    "too_large": Case(
        templated(OWN_IMAGE, 'user_data = base64encode(format("%<<17|15>>000s", "x"))'), GROUP, "17000 bytes"
    ),
    "plain_script": Case(templated(user_data(SCRIPT), f"<<|{OWN_IMAGE}>>"), GROUP, "MIME"),
    "no_boundary": Case(
        templated(user_data(mime("text/x-shellscript", SCRIPT).replace('"B"', '"<<C|B>>"'))), GROUP, "no part"
    ),
    "compressed": Case(
        templated(f"user_data = base64<<gzip|encode>>(<<EOT\n{mime('text/x-shellscript', SCRIPT)}\nEOT\n)"),
        GROUP,
        "compressed",
    ),
    "not_toml": Case(
        templated(user_data("[settings.kubernetes]\nmax-pods <<|= >>50"), ami_type=BOTTLEROCKET), GROUP, "TOML"
    ),
    "bootstrap": Case(
        templated(user_data(mime("text/x-shellscript", "#!/bin/bash\n<<|# >>/etc/eks/bootstrap.sh main"))),
        GROUP,
        "bootstrap.sh",
        "warning",
    ),
    "wrong_kind": Case(templated(node_config("{}", kind="Node<<Configuration|Config>>")), GROUP, "kind: NodeConfig"),
    "no_cidr": Case(
        templated(OWN_IMAGE, node_config(JOINS)),
        GROUP,
        "lacks cidr",
        "warning",
    ),
    "late_script": Case(
        templated(OWN_IMAGE, node_config(JOINS.replace(": e,", ": '${aws_eks_cluster.main.endpoint}',"))),
        GROUP,
        "lacks cidr",
        "warning",
        needs_source=True,
    ),
    "flag_label": Case(
        templated(kubelet("--node-labels=a=b,node<<-role|>>.kubernetes.io/c=d")), GROUP, "node-role.kubernetes.io/c"
    ),
    "flag_taint": Case(templated(kubelet("--register-with-taints=a=b:<<NO_SCHEDULE|NoSchedule>>")), GROUP, "effect"),
    "flag_removed": Case(templated(kubelet("--container-runtime<<|-endpoint>>=x")), GROUP, "went in Kubernetes 1.27"),
    "toml_label": Case(
        templated(
            user_data('[settings.kubernetes.node-labels]\n"node<<-role|>>.kubernetes.io/a" = "b"'),
            ami_type=BOTTLEROCKET,
        ),
        GROUP,
        "reserved",
    ),
    "self_managed_label": Case(
        cluster()
        + resource(
            "aws_launch_template.t",
            user_data("#!/bin/bash\n/etc/eks/bootstrap.sh a --kubelet-extra-args '--node-labels=<<k8s.io/|>>a=b,c=$C'"),
        )
        + resource(
            SCALING,
            "launch_template { id = aws_launch_template.t.id }",
            block("tag", key='"kubernetes.io/cluster/NAME"', value='"owned"', propagate_at_launch="true"),
            min_size=1,
            max_size=1,
            vpc_zone_identifier='["subnet-a"]',
        ),
        SCALING,
        "k8s.io/a",
    ),
}

CUSTOM_NETWORK = 'AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG = "true"'
CNI = {
    "mtu": Case(cni('AWS_VPC_ENI_MTU = "<<9100|9001>>"'), ADDON, "AWS_VPC_ENI_MTU"),
    "nothing_warm": Case(
        cni('ENABLE_PREFIX_DELEGATION = "true", WARM_PREFIX_TARGET = "0"<<|, WARM_IP_TARGET = "5">>'), ADDON, "WARM"
    ),
    "ipv6_no_prefixes": Case(cni('ENABLE_PREFIX_DELEGATION = "false"', on=f"<<{IPV6}|>>"), ADDON, "prefix delegation"),
    "no_eni_config": Case(cni(CUSTOM_NETWORK, "<<|eniConfig = { create = true }>>"), ADDON, "ENIConfig", "warning"),
    "no_trunk": Case(
        cni('ENABLE_POD_ENI = "true"') + group(instance_types='["<<t3|m5>>.large"]'), ADDON, "t3.large", "warning"
    ),
}

SELECTORS = block('dynamic "selector"', 'content { namespace = "n${selector.value}" }', for_each="range(<<6|5>>)")
FARGATE = {
    "public": Case(vpc(public="<<true|false>>") + cluster() + profile(subnet_ids=OWN_SUBNETS), PROFILE, "private"),
    "local_zone": Case(
        vpc(zone='availability_zone = "us-east-1<<-bos-1a|b>>"') + cluster() + profile(subnet_ids=OWN_SUBNETS),
        PROFILE,
        "Local Zone",
    ),
    "six_selectors": Case(cluster() + profile(SELECTORS), PROFILE, "6 selectors"),
    "namespace": Case(cluster() + profile('selector { namespace = "<<Jobs_|jobs->>*" }'), PROFILE, "Jobs_*"),
    "reserved_name": Case(cluster() + profile(fargate_profile_name='"<<eks|my>>-pods"'), PROFILE, "eks-"),
    "fargate_trust": Case(
        cluster() + role("<<eks|eks-fargate-pods>>") + profile(pod_execution_role_arn="aws_iam_role.r.arn"),
        PROFILE,
        "eks-fargate-pods",
    ),
    "eleven_profiles": Case(
        cluster() + profile(count="<<11|10>>", fargate_profile_name='"p${count.index}"'), PROFILE, "quota", "warning"
    ),
}

NODES, NEW_ROLE = 'type = "EC2_LINUX"', "aws_iam_role.r.arn"
ACCESS = {
    "session_name": Case(cluster(API) + entry('user_name = "sso<<-|:>>{{SessionName}}"'), ENTRY, "colon"),
    "policy_twice": Case(
        cluster(API) + entry() + policy() + policy(arn=VIEW.replace("View", "<<View|Edit>>")).replace('"a"', '"a2"'),
        POLICY,
        "same policy",
        "warning",
    ),
    "default_mode": Case(cluster(f"<<|{API}>>") + entry(), ENTRY, "CONFIG_MAP"),
    "mode_left_out": Case(
        cluster(
            block(
                "access_config", '<<|authentication_mode = "API">>', bootstrap_cluster_creator_admin_permissions="true"
            )
        )
        + entry(),
        ENTRY,
        "CONFIG_MAP",
    ),
    "session": Case(
        cluster(API) + entry(principal='"arn:aws:<<sts::123456789012:assumed-role/a/b|iam::123456789012:role/a>>"'),
        ENTRY,
        "session",
    ),
    "sso": Case(
        cluster(API) + entry(principal=f'"{ACCOUNT}:role/<<|aws-reserved/sso.amazonaws.com/>>AWSReservedSSO_a_1"'),
        ENTRY,
        "path",
    ),
    "masters": Case(cluster(API) + entry('kubernetes_groups = ["<<system:|>>masters"]'), ENTRY, "ClusterAdminPolicy"),
    "user_name": Case(cluster(API) + entry('user_name = "<<aws:|>>me"'), ENTRY, "aws:me"),
    "nodes_with_groups": Case(
        cluster(API) + entry(NODES, '<<kubernetes_groups = ["a"]|>>'), ENTRY, "kubernetes_groups"
    ),
    "nodes_as_user": Case(cluster(API) + entry(NODES, principal=f'"{ACCOUNT}:<<user|role>>/a"'), ENTRY, "a user"),
    "new_role_twice": Case(
        cluster(API)
        + role("ec2")
        + entry(principal=NEW_ROLE)
        + entry(address=f"{ENTRY}2", principal=f'<<{NEW_ROLE}|"{ACCOUNT}:role/b">>'),
        ENTRY,
        "twice",
    ),
    "entry_after_group": Case(
        cluster(API)
        + role("ec2")
        + entry(NODES, f"<<depends_on = [{GROUP}]|>>", principal=NEW_ROLE)
        + group(f"<<|depends_on = [{ENTRY}]>>", node_role_arn=NEW_ROLE),
        ENTRY,
        "EKS owns",
    ),
    "entry_of_auto_mode": Case(
        auto(POOLS, AUTO_ROLE) + entry('type = "EC2"', principal=f'"{ACCOUNT}:role/<<auto|other>>"'), ENTRY, "Auto Mode"
    ),
    "iam_policy": Case(
        cluster(API) + entry() + policy(arn=f'<<"arn:aws:iam::aws:policy/AmazonEKSClusterPolicy"|{VIEW}>>'),
        POLICY,
        "not the ARN of an access policy",
    ),
    "policy_slip": Case(
        cluster(API) + entry() + policy(arn=VIEW.replace("View", "<<Viewer|View>>")),
        POLICY,
        "did you mean AmazonEKSViewPolicy",
        "warning",
    ),
    "no_namespaces": Case(
        cluster(API) + entry() + policy('type = "namespace"\n<<|namespaces = ["dev-*"]>>'), POLICY, "namespaces"
    ),
    "needless_namespaces": Case(
        cluster(API) + entry() + policy('type = "<<cluster|namespace>>"\nnamespaces = ["a"]'), POLICY, "namespaces"
    ),
    "policy_for_nodes": Case(cluster(API) + entry('type = "EC2<<_LINUX|>>"') + policy(), POLICY, "takes no policy"),
    "policy_too_early": Case(
        cluster(API) + entry() + policy(principal=f'<<"{ACCOUNT}:role/dev"|{ENTRY}.principal_arn>>'),
        POLICY,
        "does not wait",
        "warning",
    ),
    "no_entry": Case(
        cluster(API)
        + role("ec2")
        + entry(principal=f'<<"{ACCOUNT}:role/dev"|{NEW_ROLE}>>')
        + policy(principal=f"<<{NEW_ROLE}|{ENTRY}.principal_arn>>"),
        POLICY,
        "no access entry",
    ),
}

EBS, EBS_ACCOUNT = "aws-ebs-csi-driver", "ebs-csi-controller-sa"
IDENTITIES = {
    "wildcard": Case(cluster() + identity(service_account='"<<*|web.v1>>"'), IDENTITY, "service_account"),
    "associated_twice": Case(
        cluster() + identity() + identity(address=f"{IDENTITY}2", namespace='"<<shop|blog>>"'), IDENTITY, "same service"
    ),
    "pod_trust": Case(cluster() + role("<<ec2|pods.eks>>") + identity(role_arn=NEW_ROLE), IDENTITY, "pods.eks"),
    "beside_the_addons": Case(
        cluster()
        + addon(EBS, f"<<{inline(EBS_ACCOUNT)}|>>")
        + identity(namespace='"kube-system"', service_account=f'"{EBS_ACCOUNT}"'),
        ADDON,
        "cannot adopt",
    ),
    "coredns_identity": Case(cluster() + addon("coredns", f"<<{inline('coredns')}|>>"), ADDON, "does not take"),
}

LATE_VPC = block('data "aws_vpc" "d"', id="aws_vpc.main.id")
FOUR = resource("aws_vpc.main", cidr_block='"10.0.0.0/16"') + resource(
    "aws_subnet.s",
    count=4,
    vpc_id="aws_vpc.main.id",
    cidr_block='"10.0.${count.index}.0/24"',
    availability_zone='element(["us-east-1a", "us-east-1b"], count.index)',
)
EXISTING = resource("aws_subnet.c", vpc_id='"vpc-1"', cidr_block='"10.0.0.0/28"', availability_zone='"us-east-1a"')
EXTRA = "#!/bin/bash\n/etc/eks/bootstrap.sh a --kubelet-extra-args "
HEALTHY = {
    "beside_ids": EXISTING + cluster(subnets='["subnet-a", "subnet-b", aws_subnet.c.id]'),
    "room_beside_ids": EXISTING
    + cluster()
    + group(subnet_ids='concat(["subnet-a"], [aws_subnet.c.id])', sizes=(1, 20, 20)),
    "unread_subnet": vpc(a=RANGE6)
    + block('data "aws_subnet" "d"', id="aws_subnet.a.id")
    + cluster(IPV6, subnets="[data.aws_subnet.d.id, aws_subnet.b.id]"),
    "unread_vpc": vpc()
    + LATE_VPC
    + resource("aws_subnet.c", vpc_id="data.aws_vpc.d.id", cidr_block='"10.0.64.0/20"')
    + cluster(subnets=OWN_SUBNETS)
    + group(subnet_ids="[aws_subnet.c.id]"),
    "sliced": FOUR
    + cluster(
        count=2, name='"NAME${count.index}"', subnets="slice(aws_subnet.s[*].id, count.index * 2, count.index * 2 + 2)"
    ),
    "offset": cluster(API)
    + resource("aws_iam_role.r", count=4, assume_role_policy='"{}"')
    + entry("count = 2", principal="aws_iam_role.r[count.index].arn")
    + entry("count = 2", address=f"{ENTRY}2", principal="aws_iam_role.r[count.index + 2].arn"),
    "one_of_two": vpc(public="true")
    + resource("aws_subnet.c", vpc_id="aws_vpc.main.id", cidr_block='"10.0.64.0/20"')
    + 'variable "private" { default = true }\n'
    + cluster()
    + profile(subnet_ids="var.private ? [aws_subnet.c.id] : [aws_subnet.a.id]"),
    "user_by_name": cluster(API)
    + resource("aws_iam_user.u", name='"NAME"')
    + entry(principal=f'"{ACCOUNT}:user/${{aws_iam_user.u.name}}"')
    + policy(principal="aws_iam_user.u.arn"),
    "toml_comment": templated(user_data("# nothing yet"), ami_type=BOTTLEROCKET),
    "toml_quoted": templated(user_data('["settings"."kubernetes"]\nmax-pods = 50'), ami_type=BOTTLEROCKET),
    "shell_quotes": templated(OWN_IMAGE, user_data(EXTRA + '"--register-with-taints=\\"a=b:NoSchedule\\""')),
    "shell_variable": templated(OWN_IMAGE, user_data(EXTRA + "'--register-with-taints=a=b:'$EFFECT")),
    "closed_document": templated(node_config("{}\n---")),
}
"""Code that looks like a fault to a reader who takes a plan's references for more than they are."""

CASES = CLUSTERS | GROUPS | BOOT | CNI | FARGATE | ACCESS | IDENTITIES
