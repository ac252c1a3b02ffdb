"""IAM roles for the service accounts of workloads that are not add-ons."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from eksready.analysis import fargate
from eksready.catalogue import traits_of
from eksready.model.cluster import Cluster
from eksready.model.iam import IRSA_ANNOTATION, Grant
from eksready.model.installations import Identity
from eksready.model.scheduling import PodSpec
from eksready_cdktf import arguments, credentials, iam, pod_role, review, terraform
from eksready_cdktf.account import Account
from eksready_cdktf.binding import Construct, TerraformResource, Token
from eksready_cdktf.helm_release import HelmRelease
from eksready_cdktf.stack_bound import StackBound

_IDENTITIES = {"pod-identity": Identity.POD_IDENTITY, "irsa": Identity.IRSA}
_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"


@dataclass(frozen=True)
class Subject:
    """The pods that get a role."""

    namespace: str
    service_account: str
    identity: Identity | None
    """None leaves the choice to synth."""
    labels: Mapping[str, str] | None = None
    """None if they are not known."""

    @classmethod
    def checked(cls, owner: str, namespace: str, service_account: str, identity: str | None) -> "Subject":
        arguments.matching(f"{owner}: namespace", namespace, _LABEL, "a namespace's name")
        name = rf"(?=.{{1,253}}\Z){_LABEL}(\.{_LABEL})*"
        arguments.matching(f"{owner}: service_account", service_account, name, "a service account's name")
        if identity is None:
            return cls(namespace, service_account, None)
        return cls(
            namespace, service_account, _IDENTITIES[arguments.one_of(f"{owner}: identity", identity, _IDENTITIES)]
        )

    def may_go_to_fargate(self, cluster: Cluster) -> bool:
        if terraform.has_tokens(self.namespace):
            return bool(cluster.fargate_profiles)
        pod = PodSpec(self.namespace, self.labels or {}, labels_complete=self.labels is not None)
        return fargate.profile_for(cluster, pod) is not None


@dataclass(frozen=True)
class Rights:
    """The policies of a new role, or a role that was brought."""

    grants: iam.Grants
    role: iam.Role | None

    @classmethod
    def checked(
        cls,
        scope: Construct,
        account: Account,
        owner: str,
        arns: Sequence[arguments.HasArn | str] | None,
        statements: Sequence[iam.Statement] | None,
        role: arguments.HasArn | str | None,
    ) -> "Rights":
        grants = credentials.checked_grants(owner, arns, statements)
        if role is not None and grants:
            raise ValueError(f"{owner}: nothing is attached to a role that you bring. Give it those policies yourself.")
        return cls(grants, None if role is None else iam.brought_role(scope, account, f"{owner}: role", role))


class ServiceAccountRole(StackBound):
    """An IAM role for the pods of one service account. Made by ``add_service_account_role``.

    ``role`` is the ``aws_iam_role``, or None if you brought your own, and ``arn`` is its ARN either way. The service
    account itself is yours to make, in ``namespace``. ``ready`` is for ``depends_on``: a pod that is made before it
    gets no credentials.
    """

    def __init__(
        self, scope: Construct, id: str, owner: str, name: str, account: Account, subject: Subject, rights: Rights
    ) -> None:
        super().__init__(scope, id)
        self._owner, self._subject, self._identity = owner, subject, subject.identity or Identity.POD_IDENTITY
        self._role = rights.role or pod_role.new_role(self, "role", account, name, rights.grants)
        self.role, self.arn, self.namespace = self._role.resource, self._role.arn, subject.namespace
        self.ready = terraform.data_node(self, "ready")
        self._is_annotated = False

    @property
    def service_account(self) -> str:
        """Its name. What reads this waits for ``ready``."""
        return self.ready.get_string_attribute("input.name")

    @property
    def annotations(self) -> Mapping[str, str]:
        """For the service account: what IRSA needs, or none with Pod Identity. What reads this waits for ``ready``."""
        self._is_annotated = True
        return Token.as_string_map(self.ready.interpolation_for_attribute("input.annotations"))

    def _claim(self, taken: dict[tuple[str, str], str]) -> list[str]:
        """Enters its service account among those that have a role. Returns errors."""
        key = (self.namespace, self._subject.service_account)
        if key in taken:
            return [f"{self._owner}: {'/'.join(key)} has a role from {taken[key]}, and can have one. Merge the two."]
        taken[key] = self.node.path
        return []

    def _precede(self, releases: Sequence[HelmRelease]) -> None:
        """Those of its namespace may use it, and their pods would start without credentials."""
        name = self._subject.service_account
        for release in releases:
            if release.namespace != self.namespace and not terraform.has_tokens(self.namespace):
                continue
            if self.ready not in release._needs:
                release._needs.append(self.ready)
            if traits_of(release._model()).service_account == name:
                release._identity, release._grants = self._identity, (Grant(self._role.as_seen, name),)

    def _complete(
        self, cluster: Cluster, cluster_name: str, issuer: pod_role.Issuer, agent: Sequence[TerraformResource]
    ) -> list[str]:
        """Chooses how the pods get the role. Returns errors."""
        subject = self._subject
        on_fargate = subject.may_go_to_fargate(cluster)
        self._identity = subject.identity or (Identity.IRSA if on_fargate else Identity.POD_IDENTITY)
        given = {"name": subject.service_account, "annotations": self._irsa_annotations()}
        self.ready.add_override("input", given)
        self.node.try_remove_child("identity")  # A stack may be synthesized more than once.
        if self._identity is Identity.IRSA:
            pod_role.use_irsa(self._role, issuer, subject.namespace, subject.service_account)
            terraform.add_dependencies(self.ready, self._role.needs)
            if subject.identity is None and subject.labels is None and not self._is_annotated:
                review.warn(
                    self,
                    f"{self._owner} is by IRSA, since a Fargate profile may take its pods. They get it only if you "
                    "give their service account its .annotations. If that is done elsewhere, write identity='irsa'.",
                )
            return []
        association = pod_role.associate(self, self._role, cluster_name, subject.namespace, subject.service_account)
        terraform.add_dependencies(self.ready, [association, *agent])
        if on_fargate and not (cluster.node_groups or cluster.node_pools or cluster.unseen_compute):
            return [
                f"{self._owner}: Pod Identity does not work on Fargate, and there are no nodes. Leave identity out."
            ]
        return []

    def _irsa_annotations(self) -> dict[str, str]:
        return {IRSA_ANNOTATION: self.arn} if self._identity is Identity.IRSA else {}
