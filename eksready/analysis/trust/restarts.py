"""Would the pods of an installation that is well now get their credentials again, if they started anew?

Running pods are no proof, since they keep what they were given. Nor is a role that cannot be seen a fault: keys can
come from a Secret, and some drivers do useful work with none.
"""

from dataclasses import replace

from eksready.analysis import health
from eksready.analysis.answers import Answer, Barrier, all_of
from eksready.analysis.commands import runnable
from eksready.analysis.trust import new_roles, nodes, pods, rights
from eksready.catalogue import IDENTITY_AGENT, traits_of
from eksready.catalogue.entries.charts import CONTROLLERS
from eksready.model.addons import Addon
from eksready.model.cluster import Cluster
from eksready.model.iam import IRSA_ANNOTATION, Grant, Role
from eksready.model.installations import Identity, Installation, Workload
from eksready.model.scope import Scope, Topic
from eksready.model.unknown import Unknown

_OWN_KEYS = frozenset(
    {"AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_ROLE_ARN", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"}
)


def is_stopped(installation: Installation) -> bool:
    """It wants no pod, so no pod of it will start."""
    found = installation.seen_workloads
    return bool(found) and not any(each.desired for each in found)


def of_next_pods(cluster: Cluster, installation: Installation) -> Answer:
    if is_stopped(installation):
        return True
    if grant := pods.own_grant(installation):
        return all_of((_by_its_role(cluster, installation, grant), _is_delivered(cluster, installation, grant)))
    answer = by_the_nodes(cluster, installation)
    if not isinstance(answer, Barrier):
        return answer
    traits, own = traits_of(installation), callers(installation)
    # An association for a like name is the likelier slip.
    barrier = found if isinstance(found := pods.of_pods(cluster, installation), Barrier) else answer
    template_has_role = any("AWS_ROLE_ARN" in each.settings for each in own)
    if any(pod.has_credentials for each in own for pod in each.pods) and not template_has_role:
        whose = f"{pods.namespace_of(installation)}/{traits.service_account}"
        lost = f"its running pods were given a role, and {whose} now has no association and no annotation"
        fix = pods.own_role(cluster, installation) if not installation.spec.grants else barrier.fix
        return Barrier(f"{lost}: {barrier.cause}", fix)
    if not own or any(each.settings & _OWN_KEYS for each in own):
        return Unknown("it has no role in sight, and its pods may be given keys")
    if traits.useless_without_identity or installation.name in CONTROLLERS:
        return barrier
    return Unknown(f"whether it needs to call AWS, since {barrier.cause}")


def by_the_nodes(cluster: Cluster, installation: Installation) -> Answer:
    """For one with no role of its own."""
    grants = None if installation.spec.grants is None else ()
    return pods.of_pods(cluster, replace(installation, spec=replace(installation.spec, grants=grants)))


def callers(installation: Installation) -> list[Workload]:
    """Those of its workloads that run as the service account which calls AWS."""
    account = traits_of(installation).service_account
    return [each for each in installation.seen_workloads if each.service_account == account]


def is_proved(cluster: Cluster, installation: Installation) -> bool:
    """Whether a yes rests on policies that were read, and not on there being nothing to ask."""
    if not pods.is_well(cluster, installation) or is_stopped(installation) or installation.spec.grants is None:
        return False
    grant = pods.own_grant(installation)
    hosts = pods.hosts_of(cluster, installation)
    if grant is None:
        return bool(traits_of(installation).actions and hosts)
    if installation.spec.identity is Identity.POD_IDENTITY and not all(map(nodes.runs_the_agent, hosts)):
        return False
    return bool(traits_of(installation).actions) and not grant.has_target


def _by_its_role(cluster: Cluster, installation: Installation, grant: Grant) -> Answer:
    """A role that may assume another, as to reach a zone in another account, needs no rights of its own."""
    answer, role = pods.of_pods(cluster, installation), grant.role
    if not isinstance(answer, Barrier) or not isinstance(role, Role) or traits_of(installation).before_compute:
        return answer
    if rights.allows(role, "sts:AssumeRole") is not True:
        return answer
    chained = replace(installation.spec, grants=(replace(grant, has_target=True),))
    unknown = Unknown(f"role {role.name} may assume another role, which is not followed")
    return all_of((pods.of_pods(cluster, replace(installation, spec=chained)), unknown))


def _is_delivered(cluster: Cluster, installation: Installation, grant: Grant) -> Answer:
    if grant.lacks_annotation and isinstance(grant.role, Role):
        namespace, account = pods.namespace_of(installation), traits_of(installation).service_account
        command = new_roles.annotate(cluster, namespace, account, grant.role.arn)
        fix = runnable("put the annotation back", "nothing, unless other code writes that service account", command)
        return Barrier(f"the service account {namespace}/{account} has lost its annotation {IRSA_ANNOTATION}", fix)
    if not lacks_agent(cluster, installation):
        return True
    if cluster.seen.search_failure or not Scope(parts=cluster.seen.parts).has(Topic.SELF_MANAGED, IDENTITY_AGENT):
        return Unknown(cluster.seen.search_failure or f"{IDENTITY_AGENT} was not looked for")
    fix = runnable(f"install {IDENTITY_AGENT}", "an aws_eks_addon of that name", new_roles.add_agent(cluster))
    return Barrier(f"Pod Identity needs {IDENTITY_AGENT}, which the cluster does not have", fix)


def lacks_agent(cluster: Cluster, installation: Installation) -> bool:
    """Auto Mode's nodes have it built in. For an add-on that is not healthy, prerequisite-not-ready says it."""
    if installation.spec.identity is not Identity.POD_IDENTITY or cluster.spec.auto_mode:
        return False
    is_told = isinstance(installation, Addon) and installation.status and not health.is_healthy(installation.status)
    return not cluster.installation(IDENTITY_AGENT) and not is_told
