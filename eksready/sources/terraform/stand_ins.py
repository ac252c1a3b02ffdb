"""Names for what does not exist yet. Each equals itself, and nothing that exists."""

import re
import zlib

from eksready.model.iam import GAP, NEW_ISSUER
from eksready.sources.terraform.resources import Resource

_MARK = "ofnew"
_WRITTEN_ISSUER = re.compile(rf"(?i)(?:oidc[.-]eks\.|{GAP})[^/\":]*/id/{_MARK}(?=\d)")
_UNKNOWN_ISSUER = re.compile(rf"oidc[.-]eks\.[^\":]*{GAP}(?![^\":])")


def issuer(cluster: Resource) -> str:
    return f"{NEW_ISSUER}{_number(cluster)}"


def issuer_as_written(cluster: Resource) -> str:
    """In the shape of a real one, for code that takes it apart. ``settled`` makes it the ``issuer``."""
    return f"oidc.eks.{GAP}.amazonaws.com/id/{_MARK}{_number(cluster)}"


def settled(text: str) -> str:
    """An issuer whose ID is not known may be a new cluster's, so nothing of its shape is kept."""
    return _UNKNOWN_ISSUER.sub(GAP, _WRITTEN_ISSUER.sub(NEW_ISSUER, text))


def role_arn(role: Resource) -> str:
    """The real one, if the role has that."""
    path = GAP if role["path"].is_unknown else role.identifier("path") or "/"
    name = role.identifier("name") or f"{role.identifier('name_prefix')}{_MARK}{_number(role)}"
    return role.identifier("arn") or f"arn:{GAP}:iam::{GAP}:role{path}{name}"


def _number(resource: Resource) -> int:
    return zlib.crc32(resource.address.encode(errors="replace"))
