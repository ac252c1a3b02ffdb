"""The ``after`` argument of an add-on or a Helm release."""

from collections.abc import Mapping, Sequence

from eksready_cdktf import arguments, terraform
from eksready_cdktf.addon import Addon
from eksready_cdktf.binding import Construct, TerraformStack
from eksready_cdktf.helm_release import HelmRelease

Earlier = Construct | str
"""What an add-on or a release can follow: another, its name, a resource, a module, or a construct that has some."""


def checked(
    cluster: Construct, owner: str, after: Sequence[Earlier], addons: Mapping[str, Addon]
) -> tuple[frozenset[str], list[terraform.Dependable]]:
    """The names of add-ons and releases, and the resources."""
    names, resources = set(), []
    for each in arguments.items(f"{owner}: after", after, '["cert-manager", release]'):
        each = next((own for own in addons.values() if own.resource is each), each)
        each = getattr(each, "release", None) or each  # A controller, or a pool.
        each = each.resource if isinstance(each, HelmRelease) else each
        if isinstance(each, Addon):
            if addons.get(each.name) is not each:
                raise ValueError(f"{owner}: after names an add-on of another cluster. Write its .resource.")
            names.add(each.name)
        elif isinstance(each, str):
            names.add(arguments.child_name(f"{owner}: a name in after", each, 100))
        elif isinstance(each, terraform.Dependable) and each.cdktf_stack is TerraformStack.of(cluster):
            resources.append(each)
        elif parts := _parts_of(each, cluster):
            resources += parts
        else:
            raise ValueError(f"{owner}: after holds {each!r}. Write add-ons, releases, or resources of the same stack.")
    return frozenset(names), sorted(resources, key=terraform.address)


def _parts_of(construct: object, cluster: Construct) -> list[terraform.Dependable]:
    """The resources of a construct in the cluster's stack, such as a role, unless the cluster itself is among them."""
    if not (isinstance(construct, Construct) and TerraformStack.of(cluster) in construct.node.scopes):
        return []
    found = construct.node.find_all()
    return [] if cluster in found else [each for each in found if isinstance(each, terraform.Dependable)]
