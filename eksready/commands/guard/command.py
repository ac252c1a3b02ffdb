"""The shell command of a guard node. It is the same for every cluster: all input comes through the environment."""

MODE_VARIABLE = "EKSREADY_GUARD"
TERRAFORM_PID_VARIABLE = "EKSREADY_TERRAFORM_PID"
STEPS = ("pre", "watch", "post")
"""Around a wave of add-ons."""
CLUSTER_STEPS = ("upgrade", "rollout", "access", "protect", "unpublish", "drain", "sweep")
"""Before the control plane changes, before a node group does, before the administrators' access entries are made, at
the start of a destroy, before releases are uninstalled, before Karpenter is, and after the cluster is deleted."""
RELEASE_STEPS = ("claim", "uninstalled")
"""Before a Helm release is first installed, and after a destroy that leaves its cluster."""

_ADVICE_VARIABLE = "EKSREADY_INSTALL_ADVICE"
_ADVICE = (
    "eksready is not on the PATH of the machine that runs Terraform. Install it there (Python 3.11 or later) with "
    "`pip install .` in a checkout of eksready, or activate the environment that has it. "
    "On HCP Terraform that takes an agent with your own image. "
    f"To go on without the guard, set {MODE_VARIABLE}=off."
)
ENVIRONMENT = {_ADVICE_VARIABLE: _ADVICE}
"""What a node sets beside its input. Terraform quotes the command of a step that fails, so the advice is not in it."""


def shell_command(step: str) -> str:
    """Has no ``${``, so Terraform takes it as it is."""
    if step == "protect":
        # Its node cannot go on after a failure, yet a runner without eksready has to be able to destroy.
        without_eksready = ("echo 'eksready is not on the PATH, so deletion protection is not checked.' >&2", "exit 0")
    else:
        without_eksready = (f'echo "${_ADVICE_VARIABLE}" >&2', f'[ "${MODE_VARIABLE}" = warn ]')
    return "\n".join(
        (
            f'[ "${MODE_VARIABLE}" = off ] && exit 0',
            f"export {TERRAFORM_PID_VARIABLE}=$PPID",
            f"command -v eksready >/dev/null && exec eksready guard {step}",
            *without_eksready,
        )
    )
