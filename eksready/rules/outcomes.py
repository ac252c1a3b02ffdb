"""Findings that come from a repair or a Terraform state, not from the model. They are here to be explained."""

from eksready.rules.rule import Rule

OUTCOMES = (
    Rule(
        "repair-reverted",
        "The same repair keeps being undone.",
        "EKS applies an add-on's manifests again, which can take back a direct patch of its Deployment. After three "
        "rounds eksready stops patching. The finding gives the configuration that makes the change last, and the "
        "opt-in repair that would apply it.",
    ),
    Rule(
        "repair-ignored",
        "An add-on's pods run after a patch, and EKS still does not report it ACTIVE.",
        "EKS can take 15 minutes to notice healthy pods, and has been seen never to count those of a Deployment that "
        "was patched directly. It is a warning while eksready waits, and an error when no allowed repair is left. An "
        "update that puts the change into the add-on's configuration settles it.",
    ),
    Rule(
        "repair-not-durable",
        "An add-on runs only because its Deployment was patched.",
        "EKS's next update of the add-on can undo the patch. eksready does not change the add-on's configuration when "
        "Terraform declares it, or when `heal` is not allowed to, so it prints the change for you to make.",
    ),
    Rule(
        "repair-outside-code",
        "A repair changed an add-on's configuration in EKS.",
        "Terraform leaves the change alone if it does not declare configuration_values. Code that does declare them "
        "takes it back at the next apply, unless you add the values that the finding gives.",
    ),
    Rule(
        "repair-exhausted",
        "The repairs that are allowed have not removed a fault.",
        "An add-on is still sick, or stuck nodes were not all replaced. The finding says what stood in the way, and "
        "names an opt-in repair if there is one that would help.",
    ),
    Rule(
        "repair-unfinished",
        "A run was killed between deleting an add-on and creating it again.",
        "The repair deletes with preserve, so the pods still run, but EKS no longer manages them. The request that "
        "creates the add-on is kept on the machine that ran the repair, and `heal` there prints the commands to run.",
    ),
    Rule(
        "addon-still-tainted",
        "An add-on is still tainted in the Terraform state.",
        "eksready untaints only an add-on that it has seen healthy, or whose cure is in the approved plan. A plain "
        "apply replaces one that is left tainted, and deletes its workloads unless preserve is set. Make the fix in "
        "your code and run `eksready apply`, or remove the cause and run `eksready recover` again.",
    ),
    Rule(
        "addon-not-in-state",
        "An add-on exists in the cluster and not in the Terraform state.",
        "If the Terraform would create it, EKS will answer that it already exists, so that is an error. Otherwise it "
        "is a note. Either way the finding gives the import block.",
    ),
    Rule(
        "release-still-tainted",
        "A Helm release is still tainted in the Terraform state.",
        "Version 2 of the Helm provider taints a release whose install fails. A plain apply then uninstalls it, with "
        "any CRDs that it templates and their objects. Make the fix in your code and run `eksready apply`, which "
        "upgrades it in place, or remove the cause and run `eksready recover`.",
    ),
    Rule(
        "release-not-in-state",
        "A Helm release exists in the cluster, and Terraform would install it.",
        "Version 3 of the Helm provider leaves a failed install out of the state, and takes a release that it cannot "
        "read for one that is gone. Helm then refuses the name. eksready imports only a release that this folder is "
        "shown to have made. For any other, the finding says what is in doubt and gives the command.",
    ),
)
