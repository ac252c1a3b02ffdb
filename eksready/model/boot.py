"""What user data tells a node at boot. It may hold secrets, so the text is not kept."""

from enum import StrEnum
from typing import NamedTuple


class Form(StrEnum):
    """How user data is written. Each value completes "the user data is"."""

    EMPTY = "empty"
    MIME = "a MIME multipart document"
    BROKEN_MIME = "MIME with no part that can be read"
    TOML = "Bottlerocket's TOML"
    NODE_CONFIG = "a bare NodeConfig"
    COMPRESSED = "compressed"
    NOT_BASE64 = "not encoded in base64"
    OTHER = "plain text"


class Boot(NamedTuple):
    form: Form = Form.EMPTY
    size: int = 0
    """In bytes, before encoding. At least this, where a part is known only after apply."""
    runs_bootstrap: bool = False
    """It calls Amazon Linux 2's ``bootstrap.sh``."""
    has_node_config: bool = False
    node_config_fault: str = ""
    """Why nodeadm cannot read one of its NodeConfig documents."""
    cluster_keys: frozenset[str] | None = None
    """The keys of ``spec.cluster`` in its NodeConfig documents. None if a script may write more."""
    kubelet_flags: frozenset[str] = frozenset()
    """Their names, as in ``--max-pods``."""
    labels: tuple[str, ...] = ()
    """The keys of the labels that the kubelet is to give its node."""
    taints: tuple[tuple[str, str], ...] = ()
    """The key and the effect of each."""
    secret: bool = False
    """Terraform marks it sensitive, so no word of it may be shown."""
