"""Add-ons on a cluster, whoever made the cluster."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

from eksready.analysis import ordering, support
from eksready.catalogue import IDENTITY_AGENT, traits_of
from eksready.model import addons
from eksready.model import cluster as model
from eksready.model.compute import NOT_READ, FargateProfile, NodeGroup
from eksready.model.timeouts import Timeouts, deadlines_of
from eksready.sources.calendar import shipped_calendar
from eksready_cdktf import (
    addon,
    arguments,
    charts,
    credentials,
    guard,
    helm_provider,
    helm_values,
    iam,
    kubernetes_access,
    libraries,
    load_balancer_controller,
    locking,
    made_roles,
    moves,
    pod_role,
    predecessors,
    release_order,
    release_waves,
    review,
    sequencing,
    stack_review,
    synth_hooks,
    terraform,
)
from eksready_cdktf.account import Account, AwsProvider
from eksready_cdktf.addon import Addon
from eksready_cdktf.binding import (
    Construct,
    TerraformProvider,
    TerraformResource,
)
from eksready_cdktf.compute import ComputeResource
from eksready_cdktf.controller_charts import ChartOptions
from eksready_cdktf.description import AddonDeployment, checked_description
from eksready_cdktf.helm_provider import HelmProvider
from eksready_cdktf.helm_release import HelmRelease, checked_identity, checked_login
from eksready_cdktf.kubernetes_access import KubernetesAccess
from eksready_cdktf.load_balancer_controller import LoadBalancerController
from eksready_cdktf.predecessors import Earlier
from eksready_cdktf.service_account import Rights, ServiceAccountRole, Subject
from eksready_cdktf.stack_bound import StackBound

_GUARD_ID = "guard"


class ClusterBase(StackBound):
    """What ``Cluster`` and ``Cluster.from_name`` both offer. Made by one of those two.

    ``name`` is the cluster's name in AWS, and ``resource`` is the resource or the data source.
    """

    resource: kubernetes_access.ClusterResource
    _issuer: pod_role.Issuer
    _owned = False

    def __init__(
        self,
        scope: Construct,
        id: str,
        *,
        name: str,
        version: str | None,
        lock_file: str | Path | None,
        policy: guard.Policy,
        provider: AwsProvider | None,
        tags: Mapping[str, str] | None,
        permissions_boundary: arguments.HasArn | str | None,
        moved_from: str | None,
    ) -> None:
        libraries.follow(scope)
        self._owner = f"Cluster {id}"
        self.name = arguments.name(f"{self._owner}: name", name, 100)
        if version is not None or self._owned:
            meant = support.likely_meaning(shipped_calendar(), str(version))
            example = f"probably {meant!r}" if meant else "such as '1.36'"
            arguments.matching(f"{self._owner}: version", version, r"1\.\d\d", f"a minor version as text, {example}")
        self._kubernetes_version = NOT_READ if version is None or terraform.has_tokens(version) else version
        self._moved_from = moves.checked_id(self._owner, moved_from, id)
        self._lock = locking.read(self._owner, lock_file)
        super().__init__(scope, id)
        self._policy = policy
        self._account = Account(self, self._owner, provider, tags, permissions_boundary)
        self._addons: dict[str, Addon] = {}
        self._releases: dict[str, HelmRelease] = {}
        self._helm: HelmProvider | None = None
        self._balancer: LoadBalancerController | None = None
        self._roles: list[ServiceAccountRole] = []
        self._controllers: list[HelmRelease] = []
        self._compute: list[ComputeResource] = []
        self._guard_needs: list[TerraformResource] = []
        self._errors: list[str] = []
        # Add-ons and compute come in any order, so what joins them waits until synth.
        synth_hooks.add(self, self._finish, lambda: self._errors)
        stack_review.add(self)

    def add_addon(
        self,
        name: str,
        *,
        version: str | None = None,
        configuration: Mapping[str, Any] | str | None = None,
        after: Sequence[Earlier] = (),
        timeouts: Timeouts | None = None,
        policy_arns: Sequence[arguments.HasArn | str] | None = None,
        policy_statements: Sequence[Mapping[str, Any]] | None = None,
        role: arguments.HasArn | str | None = None,
        identity: str | None = None,
        service_account: str | None = None,
        namespace: str | None = None,
        deployments: Sequence[AddonDeployment] = (),
        before_compute: bool = False,
        preserve: bool | None = None,
        overwrite_conflicts: bool | None = None,
        default_policies: bool = True,
    ) -> Addon:
        """Adds an EKS add-on, or sets the options of one that every new cluster has.

        :param name: EKS's name for it, such as ``aws-ebs-csi-driver``.
        :param version: Default: the lock file's pin, or else EKS's default for the cluster's version. On a cluster
            that this stack creates, that is read again when the cluster's version changes, and only then.
        :param configuration: A mapping, or JSON or YAML text. What its pods need in order to run is merged in.
        :param after: What to wait for, beside the prerequisites that the catalogue knows: add-ons and Helm releases,
            their names, or any resource or construct of the stack.
        :param timeouts: Default: the cluster's policy.
        :param policy_arns: IAM policies for its role, beside the catalogue's. For external-dns they take the place of
            its right to write to every zone, and AmazonEBSCSIDriverPolicyV2 takes that of the older policy. They
            also take the place of the policies of the FSx driver, the network flow agent, the Private CA connector
            and SageMaker's add-ons.
        :param policy_statements: IAM statements for its role, as mappings. Likewise.
        :param default_policies: Give its role the catalogue's policies too. Default: True.
        :param role: Your own IAM role, to which nothing is attached. Default: a new one, if it needs any.
        :param identity: ``pod-identity``, ``irsa``, or ``node`` for no role but the nodes'. Default: IRSA if its pods
            go to Fargate, else Pod Identity.
        :param service_account: Who gets the role. Default: the catalogue's.
        :param namespace: Where EKS puts that service account, which IRSA has to know. Default: the catalogue's.
        :param deployments: For an add-on that the catalogue lacks: its Deployments, which then get tolerations and
            are checked before it is created. Give ``namespace`` too, unless that is ``kube-system``. For any other
            but a core add-on, they take the place of the catalogue's.
        :param before_compute: For an add-on that the catalogue lacks: it has only DaemonSets, and nodes wait for it.
        :param preserve: Leave its workloads running when the add-on is deleted or replaced. Default: for CoreDNS,
            the CNI, kube-proxy, the Pod Identity agent, storage drivers, and those whose CRDs hold your objects.
        :param overwrite_conflicts: Let EKS overwrite what others have set in its objects, once the guard has saved a
            copy. Default: False, with which an update keeps such edits and a creation fails on them.
        """
        arguments.child_name(f"{self._owner}: an add-on's name", name, 100)
        if name in self._addons:
            raise ValueError(f"{self._owner}: {name} is added twice. Give all of its options in one call.")
        owner = f"Add-on {name}"
        names, resources = predecessors.checked(self, owner, after, self._addons)
        own_timeouts = guard.checked_timeouts(owner, timeouts)
        try:
            deadlines = deadlines_of(own_timeouts, self._policy.timeouts, traits_of(name).timeouts)
        except ValueError as error:
            raise ValueError(f"{owner}: {error}") from None
        own = credentials.checked_grants(owner, policy_arns, policy_statements)
        usual = iam.Grants()
        if arguments.flag(f"{owner}: default_policies", default_policies) and role is None and identity != "node":
            credentials.refuse_empty_scope(name, own, policy_arns, policy_statements)
            usual = self._usual_grants(name, own)
        access = credentials.checked(
            self,
            self._account,
            name,
            usual=usual,
            own=own,
            role=role,
            identity=identity,
            service_account=service_account,
            namespace=namespace,
        )
        self._addons[name] = Addon(
            self,
            name,
            cluster_name=self.resource.name,
            role_prefix=self.name,
            account=self._account,
            version=self._lock.pinned(name, self._kubernetes_version) if version is None else version,
            values=self._with_defaults(name, addon.checked_values(owner, configuration)),
            has_own_values=configuration is not None,
            after=names,
            waits_for=resources,
            deadlines=deadlines,
            credentials=access,
            description=checked_description(name, namespace, deployments, before_compute),
            preserve=preserve,
            overwrite_conflicts=False if overwrite_conflicts is None else overwrite_conflicts,
        )
        return self._addons[name]

    def add_helm_release(
        self,
        name: str,
        *,
        chart: str | Path,
        repository: str | None = None,
        version: str | None = None,
        namespace: str = "default",
        values: helm_values.Values = None,
        after: Sequence[Earlier] = (),
        timeouts: Timeouts | None = None,
        release_name: str | None = None,
        create_namespace: bool = True,
        wait: bool = True,
        adopt: bool = False,
        repository_username: str | None = None,
        repository_password: str | None = None,
    ) -> HelmRelease:
        """Installs a Helm chart, after the nodes, the add-ons and the controllers, and with the guard around it.

        :param name: Part of its Terraform address, and Helm's name for it.
        :param chart: Its name in ``repository``, its whole address, or the path of a folder or a ``.tgz``.
        :param repository: An ``https://`` repository or an ``oci://`` registry.
        :param version: The chart's exact version. A local chart needs none.
        :param namespace: Default: ``default``.
        :param values: A mapping, YAML text, a ``Path``, or a list of those in which a later one wins. For a chart in
            the catalogue, what its pods need in order to run is merged in.
        :param after: What else to wait for: releases, add-ons, their names, or resources and constructs of the stack.
        :param timeouts: Helm waits for the longer of ``create`` and ``update``. Default: the cluster's policy, or else
            10 minutes.
        :param release_name: Helm's name for it, where two namespaces have releases of one name. Default: ``name``.
        :param create_namespace: Default: True. A destroy leaves the namespace.
        :param wait: Wait until its workloads are ready, with the guard watching. Default: True.
        :param adopt: Take over a release of this name that exists, and upgrade it to this chart and these values.
            Default: False, with which the deploy stops before it touches one.
        :param repository_username: With ``repository_password``, for a repository that is not public.
        """
        arguments.child_name(f"{self._owner}: a Helm release's name", name, 100)
        if name in self._releases:
            raise ValueError(f"{self._owner}: the release {name} is added twice. Choose another name.")
        owner = f"Helm release {name}"
        identity = checked_identity(owner, name if release_name is None else release_name, namespace)
        if twin := next((x for x in self._releases.values() if (x.name, x.namespace) == identity), None):
            raise ValueError(f"{owner}: {twin._id} is already the release {identity[0]} in {namespace}.")
        names, resources = predecessors.checked(self, owner, after, self._addons)
        self._releases[name] = HelmRelease(
            self,
            name,
            identity=identity,
            chart=charts.checked(self, owner, chart, repository, version),
            values=helm_values.checked(owner, values),
            after=names,
            waits_for=resources,
            timeouts=(guard.checked_timeouts(owner, timeouts), self._policy.timeouts),
            create_namespace=arguments.flag(f"{owner}: create_namespace", create_namespace),
            wait=arguments.flag(f"{owner}: wait", wait),
            adopt=arguments.flag(f"{owner}: adopt", adopt),
            login=checked_login(owner, repository_username, repository_password),
            provider=self._helm_provider(),
        )
        return self._releases[name]

    def add_service_account_role(
        self,
        name: str,
        *,
        namespace: str,
        service_account: str,
        policy_arns: Sequence[arguments.HasArn | str] | None = None,
        policy_statements: Sequence[Mapping[str, Any]] | None = None,
        role: arguments.HasArn | str | None = None,
        identity: str | None = None,
    ) -> ServiceAccountRole:
        """Gives an IAM role to the pods of a service account. Helm releases in its namespace wait for it.

        :param name: Part of its Terraform address and of the role's name.
        :param policy_arns: IAM policies for the role.
        :param policy_statements: IAM statements for the role, as mappings.
        :param role: Your own IAM role, to which nothing is attached. Default: a new one.
        :param identity: ``pod-identity`` or ``irsa``. Default: IRSA if a Fargate profile may take pods of that
            namespace, else Pod Identity. On a cluster made elsewhere, synth cannot see the profiles.
        """
        arguments.child_name(f"{self._owner}: a service account role's name", name, 63)
        if self.node.try_find_child(id := f"service-account-{name}"):
            raise ValueError(f"{self._owner}: the service account role {name} exists already. Choose another name.")
        owner = f"Service account role {name}"
        subject = Subject.checked(owner, namespace, service_account, identity)
        rights = Rights.checked(self, self._account, owner, policy_arns, policy_statements, role)
        self._roles.append(ServiceAccountRole(self, id, owner, f"{self.name}-{name}", self._account, subject, rights))
        return self._roles[-1]

    def add_load_balancer_controller(
        self,
        *,
        namespace: str = "kube-system",
        policy_arns: Sequence[arguments.HasArn | str] | None = None,
        policy_statements: Sequence[Mapping[str, Any]] | None = None,
        role: arguments.HasArn | str | None = None,
        identity: str | None = None,
        tag_private_subnets: Sequence[str] = (),
        tag_public_subnets: Sequence[str] = (),
        upgrade_crds: bool = True,
        **options: Unpack[ChartOptions],
    ) -> LoadBalancerController:
        """Installs the AWS Load Balancer Controller, with its role. ``ChartOptions`` lists the other options.

        :param namespace: Default: ``kube-system``.
        :param policy_arns: IAM policies for its role, beside ours.
        :param policy_statements: IAM statements for its role, likewise.
        :param role: Your own IAM role, to which nothing is attached. Default: a new one.
        :param identity: ``pod-identity`` or ``irsa``. Default: IRSA if its pods go to Fargate, else Pod Identity.
        :param tag_private_subnets: The IDs of subnets made elsewhere, to tag for internal load balancers. A ``Vpc``
            has the tags. Default: none, and where no subnet has one the controller goes by the route tables.
        :param tag_public_subnets: Likewise, for load balancers that face the internet.
        :param upgrade_crds: Install its CRDs as a release of their own, so that they upgrade. Default: True.
        """
        owner = f"{self._owner}, load balancer controller"
        if self._balancer:
            raise ValueError(f"{owner}: it is added twice. Give all of its options in one call.")
        self._balancer = LoadBalancerController(
            self,
            owner=owner,
            add_release=self._add_controller,
            account=self._account,
            name=self.name,
            cluster=self.resource,
            subject=Subject.checked(owner, namespace, load_balancer_controller.NAME, identity),
            rights=Rights.checked(self, self._account, owner, policy_arns, policy_statements, role),
            upgrade_crds=arguments.flag(f"{owner}: upgrade_crds", upgrade_crds),
            options=options,
        )
        self._roles.append(self._balancer._account_role)
        self._suit(self._balancer, tags_subnets=bool(tag_private_subnets or tag_public_subnets))
        self._balancer._tag_subnets(tag_private_subnets, tag_public_subnets)
        return self._balancer

    def add_helm_provider(self, *, version: str | None = None) -> TerraformProvider:
        """The cluster's Helm provider, which every release adds by itself.

        Call this for the deploy that removes the last release, since Terraform needs the provider to uninstall it.

        :param version: Such as ``2.17.0``, if a module of yours needs it. Default: that of the stack's own Helm
            provider if it has one, else 3.1.1.
        """
        if version is not None:
            self._helm_provider()._pin(f"{self._owner}: the Helm provider's version", version)
        return self._helm_provider()

    @property
    def kubernetes(self) -> KubernetesAccess:
        """What the Kubernetes and Helm providers need."""
        return kubernetes_access.for_providers(self.resource, self._account)

    @property
    def kubeconfig_command(self) -> str:
        """The AWS CLI command that adds the cluster to a kubeconfig, with the provider's profile and role."""
        return kubernetes_access.kubeconfig_command(self.resource, self._account)

    @property
    def oidc_provider_arn(self) -> str:
        """For IRSA roles of your own. The provider is made only if this is read or an add-on needs it."""
        return self._issuer.arn

    @cached_property
    def ready(self) -> TerraformResource:
        """For ``depends_on``: compute exists, and add-ons and controllers are healthy, unless they wait for others."""
        return terraform.data_node(self, "ready")

    def add_outputs(self, prefix: str = "") -> None:
        """Adds the outputs ``cluster_name``, ``cluster_arn``, ``cluster_endpoint`` and ``kubeconfig_command``."""
        kubernetes_access.add_outputs(self._owner, self.resource, self._account, prefix)

    def _helm_provider(self) -> HelmProvider:
        self._helm = self._helm or helm_provider.new(self, self.resource, self._account)
        return self._helm

    def _add_controller(self, name: str, **options: Any) -> HelmRelease:
        self._controllers.append(self.add_helm_release(name, **options))
        return self._controllers[-1]

    def _suit(self, balancer: LoadBalancerController, *, tags_subnets: bool) -> None:
        """Tells the controller what the stack knows of the cluster."""

    def _accounts_with_roles(self) -> dict[tuple[str, str], str]:
        """Who has each namespace and service account, apart from ``_roles``."""
        given = {name: each._credentials for name, each in self._addons.items() if each._role}
        return {(each.namespace, each.service_account): f"the add-on {name}" for name, each in given.items()}

    def _complete_roles(self) -> None:
        if not self._roles:
            return
        cluster, taken = self._model(), self._accounts_with_roles()
        agent = [each.resource for name, each in self._addons.items() if name == IDENTITY_AGENT]
        users = [each for each in self._releases.values() if each not in self._controllers]
        for role in self._roles:
            self._errors += role._claim(taken) or role._complete(cluster, self.resource.name, self._issuer, agent)
            role._precede(users)
        if self._balancer:
            self._errors += self._balancer._complete()

    def _usual_grants(self, name: str, own: iam.Grants) -> iam.Grants:
        return credentials.catalogue_grants(name, self._account, own)

    def _with_defaults(self, name: str, values: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
        return values

    def _model(self) -> model.Cluster:
        compute = sorted((each.model for each in self._compute), key=lambda each: each.address)
        return model.Cluster(
            name=self.name,
            address=terraform.address(self.resource),
            dialect=model.Dialect.PYTHON,
            spec=model.ClusterSpec(version=self._kubernetes_version),
            addons=tuple(map(self._addon_model, sorted(self._addons))),
            self_managed=tuple(self._releases[name]._model() for name in sorted(self._releases)),
            node_groups=tuple(each for each in compute if isinstance(each, NodeGroup)),
            fargate_profiles=tuple(each for each in compute if isinstance(each, FargateProfile)),
            unseen_compute="" if self._owned else "the cluster was made elsewhere",
        )

    def _addon_model(self, name: str) -> addons.Addon:
        """The releases that it names are Terraform's to wait for, and no add-ons that the guard should look for."""
        asked = self._addons[name]._model()
        after = asked.spec.after - (self._releases.keys() - self._addons.keys())
        return replace(asked, spec=replace(asked.spec, after=after))

    def _release_needs(self) -> list[terraform.Dependable]:
        """What has to exist before any release, and until the last is uninstalled."""
        return [*self._guard_needs]

    def _fingerprint(self) -> list[object]:
        """A cluster that is made again keeps its ARN, but not its endpoint."""
        return [self.resource.endpoint]

    def _complete(self) -> model.Cluster:
        """Writes what follows from the cluster as a whole, and returns the cluster as it will be."""
        self._complete_roles()
        asked = self._model()
        return replace(asked, addons=tuple(self._addons[x.name]._complete(asked, self._issuer) for x in asked.addons))

    def _sequence(self, scope: Construct, graph: sequencing.Graph, order: release_order.Order) -> list[sequencing.Wave]:
        guard.record(scope, "record", replace(graph.guard_spec, wave="cluster"))
        for each in self._addons.values():
            each._keep_identity(adopted=None)
        return sequencing.sequence(scope, graph)

    def _finish(self) -> None:
        self._errors = []
        if self._helm:
            self._errors += self._helm._complete()
        cluster = self._complete()
        releases = [self._releases[name] for name in sorted(self._releases)]
        if releases:
            others = (each for each in cluster.self_managed if each not in cluster.releases)
            cluster = replace(cluster, self_managed=(*others, *(each._complete(cluster) for each in releases)))
            self._errors += [error for each in releases for error in each._errors()]
        self._errors += review.errors_of(self, cluster, self._account, self._lock)
        if ordering.cycle(cluster):
            return
        members = {each.name: self._addons[each.name]._member(each) for each in cluster.addons}
        spec = self._policy.spec_for(self.resource.name, self.resource.arn, self._account)
        graph = sequencing.Graph(cluster, members, self._compute, spec, self._fingerprint(), self._guard_needs)
        self.node.try_remove_child(_GUARD_ID)  # A stack may be synthesized more than once.
        try:
            order = release_order.arrange(cluster, self._addons, releases)
        except ValueError as error:
            self._errors.append(f"{self._owner}: {error}")
            return
        scope = Construct(self, _GUARD_ID)
        graph, posts = release_waves.sequence(scope, graph, releases, order, self._release_needs())
        posts += [each.post for each in self._sequence(scope, graph, order)]
        if self.node.try_find_child("ready"):
            compute = (each.resource for each in graph.compute)
            terraform.add_dependencies(self.ready, [self.resource, *self._guard_needs, *compute, *posts])
        made_roles.remember(self, self._account.brought_roles)
        self._account.stamp()
        if self._moved_from:
            moves.from_id(self._owner, self, self._moved_from)
