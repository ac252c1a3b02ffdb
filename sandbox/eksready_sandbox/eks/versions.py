"""The Kubernetes versions on offer. Whichever is chosen, the same control plane runs."""

# Release, and end of standard support. Extended support adds a year.
KUBERNETES_VERSIONS = {
    "1.37": ("2026-10-01", "2027-12-01"),
    "1.36": ("2026-06-02", "2027-08-02"),
    "1.35": ("2026-01-28", "2027-03-27"),
    "1.34": ("2025-10-02", "2026-12-02"),
    "1.33": ("2025-05-29", "2026-07-29"),
    "1.32": ("2025-01-23", "2026-03-23"),
    "1.31": ("2024-09-26", "2025-11-26"),
    "1.30": ("2024-05-23", "2025-07-23"),
}
DEFAULT_VERSION = "1.36"
MOST_MINORS_BEHIND = 3
"""How far a kubelet or kube-proxy may trail the control plane."""
LAST_MINOR_WITH_AL2 = 32


def minor(version: str) -> int:
    """34 for 1.34."""
    return int(version.split(".")[1])


def release_version(version: str) -> str:
    """The AMI release of a managed node group."""
    return f"{version}.3-20260801"
