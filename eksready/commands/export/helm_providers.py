"""The Helm providers that the constructs set up. They read the module's own cluster, so they can stay in the module."""

import re
from typing import Any

from eksready.commands.export import access
from eksready.sources.guard_input import ACCESS_VARIABLE

_LOCAL = re.compile(r"\$\{jsonencode\(local\.([\w-]+)\)\}")
_KEPT = (
    "The module sets up its own Helm provider, so Terraform allows no count, for_each or depends_on on it. If you need "
    "those, or one role plans and another applies, export with --no-helm-provider."
)


def rewire(body: dict[str, Any], providers: dict[str, Any], *, keep: bool) -> tuple[list[str], list[object]]:
    """With ``keep``, moves them from ``providers`` into ``body``, with the guard's profile and roles.

    Returns what the caller has to know, and the stack's own profile and roles, which have left ``body``.
    """
    ours = [each for each in providers.get("helm", ()) if ACCESS_VARIABLE in _environment(each)]
    dropped = []
    for block in ours:
        environment = _environment(block)
        if local := _LOCAL.fullmatch(environment[ACCESS_VARIABLE]):
            dropped.append(body["locals"].pop(local[1]))
            environment[ACCESS_VARIABLE] = f"${{jsonencode(local.{access.LOCAL})}}"
    if not (keep and ours):
        return [], dropped
    providers["helm"] = [each for each in providers["helm"] if each not in ours]
    body["provider"] = {"helm": ours}
    return [_KEPT], dropped


def _environment(block: Any) -> dict[str, str]:
    for key in ("kubernetes", "exec", "env"):
        block = block.get(key) if isinstance(block, dict) else None
    return block if isinstance(block, dict) else {}
