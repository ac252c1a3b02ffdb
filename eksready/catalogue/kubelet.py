"""The labels that a kubelet may not give its own node."""

import re

_OF_KUBERNETES = r"([^/]*\.)?(kubernetes|k8s)\.io/.*"
_OPEN_TO_KUBELET = (
    r"([^/]*\.)?(node|kubelet)\.kubernetes\.io/.*|kubernetes\.io/(arch|hostname|os)"
    r"|beta\.kubernetes\.io/(arch|instance-type|os)|(topology|failure-domain\.beta)\.kubernetes\.io/(region|zone)"
)


def is_refused_by_kubelet(key: str) -> bool:
    return bool(re.fullmatch(_OF_KUBERNETES, key)) and not re.fullmatch(_OPEN_TO_KUBELET, key)
