"""All that can launch a node in a live cluster. A pool is given a group's shape, so one analysis serves both."""

from dataclasses import replace

from eksready.analysis import groups, stuck_nodes
from eksready.model.cluster import Cluster
from eksready.model.compute import (
    AUTO_CLASS,
    NOT_READ,
    Launcher,
    NodeClass,
    NodeGroup,
    NodeGroupSpec,
    NodeGroupStatus,
    NodePool,
)
from eksready.model.node_path import LaunchTemplate
from eksready.model.scheduling import Host
from eksready.model.unknown import known_or


def pools_in_use(cluster: Cluster) -> list[NodePool]:
    """Not those that are being deleted, or that a limit of 0 has retired."""

    def is_retired(pool: NodePool) -> bool:
        return any(pool.limits.get(each) == "0" for each in ("cpu", "memory", "nodes"))

    return [x for x in cluster.node_pools if x.status and not x.status.deleting and not is_retired(x)]


def as_group(cluster: Cluster, pool: NodePool, node_class: NodeClass) -> NodeGroup:
    """It wants no node now: what a pool launches depends on the pods to come."""
    own = (x.instance_id for x in known_or(cluster.seen.nodes, ()) if stuck_nodes.pool_of(x) == pool.name)
    attachment = node_class.attachment
    return NodeGroup(
        pool.name,
        address_of(pool),
        managed=False,
        spec=NodeGroupSpec(
            user_data=node_class.user_data,
            ami_type="WINDOWS" if pool.host.labels.get("kubernetes.io/os") == "windows" else NOT_READ,
            desired_size=0,
            max_size=NOT_READ,
            subnet_ids=attachment.subnets.keys,
            role_arn=node_class.role_arn,
            role=node_class.role,
            metadata=node_class.metadata,
        ),
        status=NodeGroupStatus(instance_ids=frozenset(filter(None, own)), profile=node_class.profile),
        template=LaunchTemplate(pool.class_name, attachment.own_image is True, NOT_READ),
        attachment=attachment,
        kind=Launcher.AUTO_MODE if pool.class_kind == AUTO_CLASS else Launcher.POOL,
    )


def address_of(pool: NodePool) -> str:
    return f"NodePool {pool.name}"


def with_hosts(cluster: Cluster) -> list[tuple[NodeGroup, tuple[Host, ...]]]:
    """Each group and pool whose nodes lend pods their role, with the nodes that it would launch."""
    found = [(each, _hosts(cluster, each)) for each in cluster.node_groups if _makes_nodes(cluster, each)]
    pools = (x for x in pools_in_use(cluster) if x.class_kind != AUTO_CLASS)
    return found + [
        (as_group(cluster, x, x.node_class), (x.host,)) for x in pools if isinstance(x.node_class, NodeClass)
    ]


def _hosts(cluster: Cluster, group: NodeGroup) -> tuple[Host, ...]:
    system = {"kubernetes.io/os": "windows"} if groups.runs_windows(cluster, group) else {}
    return tuple(replace(each, labels={**each.labels, **system}) for each in groups.hosts_of(group))


def _makes_nodes(cluster: Cluster, group: NodeGroup) -> bool:
    """An Auto Scaling group whose instances are no nodes may be a bastion's."""
    if group.status is None or group.status.deleting or group.spec.max_size == 0:
        return False
    return (
        group.managed or not known_or(group.status.instance_ids, frozenset()) or bool(groups.nodes_of(cluster, group))
    )
