"""Findings that come from a repair or a Terraform state, not from the model. They are here to be explained."""

from eksready.rules.rule import Rule

OUTCOMES = (
    Rule(
        "repair-reverted",
        "The same repair keeps being undone.",
        "EKS applies an add-on's manifests again, which can undo a direct patch of its Deployment. After three "
        "rounds, eksready stops patching. The finding gives the configuration that makes the change last, and names "
        "the opt-in repair that would apply it.",
    ),
    Rule(
        "repair-ignored",
        "An add-on's pods run after a patch, and EKS still does not report it ACTIVE.",
        "EKS can take 15 minutes to notice that an add-on's pods are healthy. It may also never count the pods of a "
        "Deployment that was patched directly. This is a warning while eksready waits, and an error when no allowed "
        "repair is left. To clear it, update the add-on with the same change in its configuration.",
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
        "Terraform leaves the change alone as long as the add-on has no `configuration_values` in your code. If it "
        "has them, the next apply undoes the change, unless you add the values that the finding gives.",
    ),
    Rule(
        "repair-exhausted",
        "The repairs that are allowed have not removed a fault.",
        "An add-on is still unhealthy, or some stuck nodes were not replaced. The finding says what stood in the way, "
        "and names an opt-in repair if there is one that would help.",
    ),
    Rule(
        "repair-unfinished",
        "A run was killed between deleting an add-on and creating it again.",
        "The repair deletes the add-on with `preserve`, so its pods still run, but EKS no longer manages them. The "
        "request that creates the add-on again is saved on the machine that ran the repair. Run `heal` on that "
        "machine, and it prints the commands that finish the job.",
    ),
    Rule(
        "addon-still-tainted",
        "An add-on is still tainted in the Terraform state.",
        "eksready untaints an add-on only when it has seen the add-on healthy, or when the approved plan has the "
        "change that cures it. A plain `terraform apply` replaces an add-on that is left tainted, and deletes its "
        "workloads unless `preserve` is set. Make the fix in your code and run `eksready apply`, or remove the cause "
        "and run `eksready recover` again.",
    ),
    Rule(
        "addon-not-in-state",
        "An add-on exists in the cluster and not in the Terraform state.",
        "If your Terraform code would create this add-on, EKS will answer that it already exists, so that is an "
        "error. Otherwise it is a note. In both cases the finding gives the `import` block.",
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
        "Version 3 of the Helm provider leaves a failed install out of the state. It also takes a release that it "
        "cannot read for one that is gone. In both cases the next apply installs the release again, and Helm refuses "
        "because the name is in use.\n\n"
        "eksready imports a release only when it can show that this Terraform folder installed it. For any other, the "
        "finding says what is in doubt, and gives the command.",
    ),
)
