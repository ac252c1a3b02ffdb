"""The AWS Load Balancer Controller: its role, its chart, and a release that upgrades its CRDs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from eksready.model import configuration
from eksready_cdktf import arguments, load_balancer_policy, subnet_tags, terraform
from eksready_cdktf.account import Account
from eksready_cdktf.binding import Construct, Fn, TerraformDataSource, TerraformResource
from eksready_cdktf.controller_charts import AddRelease, ChartOptions, Source, take_over_objects
from eksready_cdktf.helm_release import HelmRelease
from eksready_cdktf.kubernetes_access import ClusterResource
from eksready_cdktf.service_account import Rights, ServiceAccountRole, Subject

NAME = "aws-load-balancer-controller"

_POD_LABELS = {"app.kubernetes.io/name": NAME, "app.kubernetes.io/instance": NAME}
_REPOSITORY, _VERSION = "https://aws.github.io/eks-charts", "3.5.0"
_IMAGE = ("image", "repository")
_OWN_TAG = r"(elbv2|ingress|service|gateway)\.k8s\.aws[./]|kubernetes\.io/"


class LoadBalancerController(Construct):
    """The AWS Load Balancer Controller. Made by ``add_load_balancer_controller``.

    ``release`` is its ``HelmRelease``, and ``crds`` is the one that upgrades its CRDs, or None. ``role`` is its
    ``aws_iam_role``, or None if you brought your own.
    """

    def __init__(
        self,
        scope: Construct,
        *,
        owner: str,
        add_release: AddRelease,
        account: Account,
        name: str,
        cluster: ClusterResource,
        subject: Subject,
        rights: Rights,
        upgrade_crds: bool,
        options: ChartOptions,
    ) -> None:
        self._source = Source(owner, add_release, subject.namespace, options, _REPOSITORY, _VERSION)
        super().__init__(scope, "load-balancer-controller")
        vpc_id = cluster.get_string_attribute("vpc_config[0].vpc_id")
        if rights.role is None:
            statements = (*load_balancer_policy.statements(account, name, vpc_id), *rights.grants.statements)
            rights = Rights(replace(rights.grants, statements=statements), None)
        subject, role_name = replace(subject, labels=_POD_LABELS), f"{name}-load-balancers"
        self._account_role = ServiceAccountRole(self, "service-account", owner, role_name, account, subject, rights)
        self.role = self._account_role.role
        self.release = self._source.release(NAME, options.get("values"))
        self.crds = self._own_crds() if upgrade_crds else None
        self._values: Mapping[str, Any] = {
            "clusterName": name,
            # Its pods cannot ask the instance's metadata for these, at a hop limit of 1 or on Fargate.
            "region": account.region,
            "vpcId": vpc_id,
            # Old pods would otherwise serve a certificate that the upgraded webhooks no longer trust.
            "keepTLSSecret": True,
            "podDisruptionBudget": {"maxUnavailable": 1},
            **_default_tags(account.tags, self.release._chart.version),
            **self._source.image(*_IMAGE),
        }
        self._errors: list[str] = []

    def _own_crds(self) -> HelmRelease:
        """Helm never upgrades a chart's ``crds`` folder. So that is read at plan time, for a release of its own."""
        crds = self._source.objects(f"{NAME}-crds")
        chart = TerraformDataSource(self, "chart", terraform_resource_type="helm_template")
        written = terraform.body(self.release.resource)
        for key in ("provider", "name", "chart", "repository", "version", "repository_username", "repository_password"):
            chart.add_override(key, written.get(key))
        # Only what the chart insists on, and a certificate so that it makes no key, which would go into the state.
        needed = {"clusterName": "none", "webhookTLS": dict.fromkeys(("caCert", "cert", "key"), "none")}
        chart.add_override("values", [configuration.canonical(needed)])
        # They are thousands of lines, which a plan would print.
        crds._defaults = {"crds": Fn.sensitive(chart.interpolation_for_attribute("crds"))}
        self.release.resource.add_override("skip_crds", True)
        self.release._needs.append(crds.resource)
        self.release._crds = crds
        return crds

    def _suit(self, *, ipv6: bool, auto_mode: bool, endpoints: Sequence[TerraformResource] | None) -> None:
        """What follows from a cluster that the stack owns. ``endpoints`` is None where there is a way out."""
        # The VPC CNI gives pods addresses of their own, and instance targets work on neither Fargate nor IPv6.
        values: dict[str, Any] = {"defaultTargetType": "ip"}
        if ipv6:
            values["ingressClassParams"] = {"spec": {"ipAddressType": "dualstack"}}
        if auto_mode:
            values["enableServiceMutatorWebhook"] = False  # A Service that names no class stays Auto Mode's.
        if endpoints is not None:
            values |= dict.fromkeys(("enableShield", "enableWaf", "enableWafv2"), False)
            self.release._needs += endpoints
            self._errors = self._source.unreachable_image(*_IMAGE)
        self._values = {**self._values, **values}

    def _tag_subnets(self, private: Sequence[str], public: Sequence[str]) -> None:
        for id, role, subnets in (("private", "internal-elb", private), ("public", "elb", public)):
            ids = terraform.literal(
                arguments.strings(f"{self._source.owner}: tag_{id}_subnets", subnets, '["subnet-a"]')
            )
            self.release._needs += subnet_tags.add(Construct(self, id), ids, f"kubernetes.io/role/{role}", "1")

    def _complete(self) -> list[str]:
        """Once its role has chosen between Pod Identity and IRSA. Returns errors."""
        role = self._account_role
        account = {"name": NAME, "annotations": role._irsa_annotations()}
        self.release._defaults = {**self._values, "serviceAccount": account}
        role._precede([self.release])
        if self.crds:
            take_over_objects(self.crds)  # An earlier install leaves them behind.
        # The trust of a role that was brought may name any service account.
        is_free = self.role is None and account["annotations"]
        return [*self._errors, *([] if is_free else self._source.other_service_account(NAME))]


def _default_tags(tags: Mapping[str, str], version: str) -> dict[str, Any]:
    """Without the feature gate they win over an object's own tags. A controller exits on a gate that it lacks."""
    if not (passable := _passable(tags)):
        return {}
    has_gate = re.match(r"v?([3-9]|\d\d+)\.", version)
    gates = {"controllerConfig": {"featureGates": {"EnableDefaultTagsLowPriority": True}}}
    return {"defaultTags": passable, **(gates if has_gate else {})}


def _passable(tags: Mapping[str, str]) -> dict[str, str]:
    """The chart writes them unquoted into one argument, where some would end a key or a YAML string."""
    return {
        key: value
        for key, value in tags.items()
        if "=" not in key and ": " not in f"{key}={value} " and not re.match(_OWN_TAG, key)
    }
