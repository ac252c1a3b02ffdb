"""What a plan leaves out, so that a report with no errors does not pass for an all-clear."""

from collections.abc import Iterator

from eksready.model.values import mapping, sequence
from eksready.sources.terraform.decoding import Document
from eksready.sources.terraform.resources import PlannedResources
from eksready.sources.terraform.state_values import eks_addresses

DEFERRED = "deferred changes"
PARTIAL = "resources outside this partial plan"


def gaps(document: Document, resources: PlannedResources) -> Iterator[str]:
    """Each is a plural noun, for ``Report.not_looked_at``."""
    if document.get("deferred_changes"):
        yield DEFERRED
    elif document.get("complete") is False or _omits_eks(document):
        yield PARTIAL
    if any(kind.startswith("awscc_eks_") for kind in resources.types()):
        yield "the awscc provider's EKS resources"


def _omits_eks(document: Document) -> bool:
    """OpenTofu does not mark a plan made with -target, and nothing marks one that is refresh-only or was filtered."""
    known = eks_addresses(document.get("planned_values")) | eks_addresses(
        mapping(document.get("prior_state")).get("values")
    )
    changes = sequence(document.get("resource_changes")) if known else ()
    for key in ("address", "previous_address"):
        known = known and known - {str(each.get(key)) for each in changes}
    return bool(known)
