"""cert-manager's open challenges. Each has a finalizer, and may have a DNS record that only cert-manager removes."""

from collections.abc import Iterator

from eksready.commands.teardown.objects import deletion, if_allowed
from eksready.commands.teardown.removal import Found, Kept
from eksready.commands.teardown.target import Target
from eksready.sources.live.objects import condition_of


def find(target: Target) -> Iterator[Found]:
    """Issuers stay, since cert-manager needs a challenge's issuer in order to clean up after it."""
    kubernetes = target.connection.kubernetes
    challenges = if_allowed(kubernetes, "Challenge")
    certificates = () if isinstance(challenges, Kept) or not challenges else if_allowed(kubernetes, "Certificate")
    if isinstance(challenges, Kept) or isinstance(certificates, Kept):
        yield from (each for each in (challenges, certificates) if isinstance(each, Kept))
        return
    namespaces = {each["metadata"]["namespace"] for each in challenges}
    for each in certificates:
        if each["metadata"]["namespace"] in namespaces and condition_of(each, "Issuing").get("status") == "True":
            yield deletion(kubernetes, "Certificate", each, "it would open its challenge again")
    for each in challenges:
        yield deletion(kubernetes, "Challenge", each, "cert-manager then removes its DNS record or its solver")
