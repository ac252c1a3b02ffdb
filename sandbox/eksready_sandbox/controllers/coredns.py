"""What CoreDNS needs in order to start: its ConfigMap, and a Corefile that parses. Imports are not followed."""

import functools
import re

from eksready_sandbox.controllers.context import Context
from eksready_sandbox.json_types import Json, dig

NOT_MOUNTED = 'MountVolume.SetUp failed for volume "config-volume" : configmap "coredns" not found'

_WORD = re.compile(r'#.*|"(?:\\[\s\S]|[^"])*"?|[^\s#]+')
_DIRECTIVES = re.compile(
    "root|metadata|geoip|cancel|tls|timeouts|multisocket|reload|nsid|bufsize|bind|debug|trace|ready|health|pprof|"
    "prometheus|errors|log|dnstap|local|dns64|acl|any|chaos|loadbalance|tsig|cache|rewrite|header|dnssec|autopath|"
    "minimal|template|transfer|hosts|route53|azure|clouddns|k8s_external|kubernetes|file|auto|secondary|etcd|loop|"
    r"forward|grpc|erratic|whoami|on|sign|view|import|\{\$.*"
)
# Of the plugins that refuse any other.
_PROPERTIES = {
    "health": "lameduck",
    "kubernetes": r"endpoint\w*|tls|kubeconfig|namespace\w+|labels|pods|ttl|noendpoints|fallthrough|ignore",
}


def corefile_of(context: Context, pod: Json) -> str | None:
    text: str | None = dig(context.system_config_maps.get("coredns", pod["metadata"]["namespace"]), "data", "Corefile")
    return text


def lacks_volume(context: Context, pod: Json) -> bool:
    mounts = any(dig(each, "configMap", "name") == "coredns" for each in pod["spec"].get("volumes", ()))
    return mounts and pod["metadata"]["namespace"] == "kube-system" and corefile_of(context, pod) is None


@functools.lru_cache(maxsize=16)
def parse_error(corefile: str) -> str | None:
    """What CoreDNS prints as it exits, if it does."""
    depth, plugin, word, line, ended = 0, "", "", 1, 0
    for match in _WORD.finditer(corefile):
        if match[0].startswith("#"):
            continue
        word, line = match[0], corefile.count("\n", 0, match.start()) + 1
        starts_line, ended = line > ended, line + word.count("\n")
        if word == "{":
            depth += 1
        elif word == "}":
            if depth == 1 and not starts_line and plugin:
                return _error(line, "Error during parsing: Unexpected '}' because no matching opening brace")
            depth = max(depth - 1, 0)
            plugin = plugin if depth > 1 else ""
        elif depth == 1 and (starts_line or not plugin):
            plugin = word
            if not _DIRECTIVES.fullmatch(word):
                return _error(line, f"Error during parsing: Unknown directive '{word}'")
        elif depth == 2 and starts_line and not re.fullmatch(_PROPERTIES.get(plugin, r"[\s\S]*"), word):
            return f"plugin/{plugin}: {_error(line, f'Error during parsing: unknown property {word!r}')}"
    if depth > 1:
        return _error(line, "Error during parsing: Unexpected EOF")
    return _error(line, f"Syntax error: Unexpected token '{word}', expecting '}}'") if depth and word != "}" else None


def _error(line: int, text: str) -> str:
    return f"/etc/coredns/Corefile:{line} - {text}"
