"""Add-ons on a cluster, whoever made the cluster."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from eksready import rules
from eksready.analysis import ordering
from eksready.catalogue import traits_of
from eksready.guard.spec import Spec
from eksready.model import cluster as model
from eksready.model.compute import FargateProfile, NodeGroup
from eksready.model.findings import Report, Severity
from eksready.model.timeouts import Timeouts, settle
from eksready.reports import text
from eksready_cdktf import arguments, guard, sequencing, terraform
from eksready_cdktf.addon import Addon
from eksready_cdktf.binding import (
    Annotations,
    Aspects,
    Construct,
    IAspect,
    IConstruct,
    IValidation,
    TerraformResource,
    data_aws_eks_cluster,
    eks_cluster,
    jsii,
)
from eksready_cdktf.compute import Supply

_GUARD_ID = "guard"


class ClusterBase(Construct):
    """What ``Cluster`` and ``Cluster.from_name`` both offer. ``resource`` is the resource or the data source."""

    resource: eks_cluster.EksCluster | data_aws_eks_cluster.DataAwsEksCluster
    _owned = False

    def __init__(self, scope: Construct, id: str, *, name: str, timeouts: Timeouts | None) -> None:
        self.name = arguments.name(f"Cluster {id}: name", name, 100)
        self._timeouts = _checked_timeouts(f"Cluster {id}", timeouts)
        super().__init__(scope, id)
        self._addons: dict[str, Addon] = {}
        self._supplies: list[Supply] = []
        self._guard_needs: list[TerraformResource] = []
        self._report = Report()
        # Add-ons and compute come in any order, so what joins them waits until synth.
        hooks = _Hooks(self, self._finish, self._errors)
        Aspects.of(self).add(hooks)
        self.node.add_validation(hooks)

    def add_addon(
        self,
        name: str,
        *,
        version: str | None = None,
        configuration: Mapping[str, Any] | str | None = None,
        after: Sequence[Addon | str] = (),
        timeouts: Timeouts | None = None,
        policy_arns: Sequence[str] = (),
        service_account: str | None = None,
        preserve: bool | None = None,
        overwrite_conflicts: bool | None = None,
    ) -> Addon:
        """Adds an EKS add-on, or sets the options of one that every new cluster has.

        :param name: EKS's name for it, such as ``aws-ebs-csi-driver``.
        :param version: Default: EKS's default for the cluster's version at creation.
        :param configuration: A mapping, or JSON or YAML text. What its pods need in order to run is merged in.
        :param after: Add-ons to wait for, beside the prerequisites that the catalogue knows.
        :param timeouts: Default: the cluster's policy.
        :param policy_arns: IAM policies for its role, beside the AWS managed ones that the catalogue knows.
        :param service_account: Who gets that role. Default: the catalogue's.
        :param preserve: Leave its workloads running when the add-on is deleted or replaced. Default: for CoreDNS,
            the CNI, kube-proxy and the Pod Identity agent.
        :param overwrite_conflicts: Let EKS overwrite values set in the cluster by others. Default: on a cluster that
            this stack creates.
        """
        arguments.child_name(f"Cluster {self.node.id}: an add-on's name", name, 100)
        if name in self._addons:
            raise ValueError(f"Cluster {self.node.id}: {name} is added twice. Give all of its options in one call.")
        if not isinstance(after, list | tuple) or not all(isinstance(each, Addon | str) for each in after):
            raise ValueError(f"Add-on {name}: after is {after!r}. Write a list of add-ons or their names.")
        if any(isinstance(each, Addon) and self._addons.get(each.name) is not each for each in after):
            raise ValueError(f"Add-on {name}: after names an add-on of another cluster. Name this cluster's own.")
        try:
            deadlines = settle(_checked_timeouts("its call", timeouts), self._timeouts, traits_of(name).timeouts)
        except ValueError as error:
            raise ValueError(f"Add-on {name}: {error}") from None
        self._addons[name] = Addon(
            self,
            name,
            cluster_name=self.resource.name,
            role_prefix=self.name,
            version=version,
            values=configuration,
            after=frozenset(each if isinstance(each, str) else each.name for each in after),
            deadlines=deadlines,
            policy_arns=policy_arns,
            service_account=service_account,
            preserve=preserve,
            overwrite_conflicts=self._owned if overwrite_conflicts is None else overwrite_conflicts,
        )
        return self._addons[name]

    def _model(self) -> model.Cluster:
        compute = sorted((each.model for each in self._supplies), key=lambda each: each.address)
        return model.Cluster(
            name=self.name,
            address=terraform.address(self.resource),
            dialect=model.Dialect.PYTHON,
            addons=tuple(self._addons[name]._model() for name in sorted(self._addons)),
            node_groups=tuple(each for each in compute if isinstance(each, NodeGroup)),
            fargate_profiles=tuple(each for each in compute if isinstance(each, FargateProfile)),
            unseen_compute="" if self._owned else "the cluster was made elsewhere",
        )

    def _fingerprint(self) -> list[object]:
        """A cluster that is made again keeps its ARN, but not its endpoint."""
        return [self.resource.endpoint]

    def _finish(self) -> None:
        asked = self._model()
        cluster = replace(asked, addons=tuple(self._addons[each.name]._settle(asked) for each in asked.addons))
        self._report = rules.evaluate(cluster)
        for finding in self._report.findings:
            if finding.severity is Severity.WARNING:
                Annotations.of(self).add_warning(text.render_finding(finding))
        if ordering.cycle(cluster):
            return
        spec = Spec(self.resource.name, self.resource.arn, "", (), guard.access_of(self), model.Dialect.PYTHON)
        graph = sequencing.Graph(cluster, self._addons, self._supplies, spec, self._fingerprint(), self._guard_needs)
        self.node.try_remove_child(_GUARD_ID)  # A stack may be synthesized more than once.
        sequencing.sequence(Construct(self, _GUARD_ID), graph)

    def _errors(self) -> list[str]:
        return [f"\n{text.render_finding(finding)}" for finding in self._report.errors]


@jsii.implements(IAspect, IValidation)
class _Hooks:
    def __init__(self, owner: Construct, finish: Callable[[], None], errors: Callable[[], list[str]]) -> None:
        self._owner, self._finish, self._errors = owner, finish, errors

    def visit(self, node: IConstruct) -> None:
        if node is self._owner:
            self._finish()

    def validate(self) -> list[str]:
        return self._errors()


def _checked_timeouts(owner: str, timeouts: Timeouts | None) -> Timeouts | None:
    if not isinstance(timeouts, Timeouts | None):
        raise ValueError(f"{owner}: timeouts is {timeouts!r}. Write Timeouts(create=timedelta(minutes=30)).")
    return timeouts
