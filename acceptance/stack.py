"""The one stack that the scenarios share. `python -m acceptance.stack FOLDER` synthesizes it for a run."""

import json
import sys
from pathlib import Path

# Imported before CDKTF is, this makes the AWS binding load only the modules in use.
from eksready_cdktf import Cluster, Taint, Vpc

# isort: split
from cdktf import App, LocalBackend, TerraformStack, TerraformVariable
from cdktf_cdktf_provider_aws.iam_role import IamRole
from cdktf_cdktf_provider_aws.iam_role_policy import IamRolePolicy
from cdktf_cdktf_provider_aws.provider import AwsProvider

from acceptance import shape
from acceptance.run import STACK, STATE, Run
from acceptance.shape import Fault


class AcceptanceStack(TerraformStack):
    def __init__(self, app: App, run: Run) -> None:
        super().__init__(app, STACK)
        AwsProvider(self, "aws", region=run.region, allowed_account_ids=[run.account])
        LocalBackend(self, path=f"../../{STATE}")
        for fault in Fault:
            TerraformVariable(self, fault.value, type="bool", default=False).override_logical_id(fault.value)

        tags = {shape.TAG: run.name}
        vpc = Vpc(self, "vpc", zones=2, tags=tags)
        cluster = Cluster(self, "eks", name=run.name, version=run.version, vpc=vpc, logs=[], tags=tags)
        # Self-managed, since Terraform neither waits for such nodes nor has EKS admit them.
        workers = cluster.add_self_managed_group(
            "workers",
            instance_type=shape.INSTANCE_TYPE,
            min_size=shape.NODES,
            disk_size=shape.DISK_GIB,
            taints=[Taint(shape.TAINT["key"], shape.TAINT["value"], shape.TAINT["effect"])],
        )
        cluster.add_addon(shape.EBS_DRIVER)

        assert cluster.role
        statement = {"Effect": "Deny", "Action": shape.ZONES_ACTION, "Resource": "*"}
        denial = IamRolePolicy(
            self,
            "denial",
            name=shape.DENIAL_POLICY,
            role=cluster.role.name,
            policy=json.dumps({"Version": "2012-10-17", "Statement": [statement]}),
            depends_on=[cluster.resource],
        )
        denial.add_override("count", f"${{var.{Fault.ZONES_DENIED} ? 1 : 0}}")
        workers.access_entry.add_override("count", f"${{var.{Fault.NO_ACCESS_ENTRY} ? 0 : 1}}")
        # The cloud controller caches the zones, so a denial that came after the first node would change nothing.
        workers.access_entry.depends_on = [f"aws_iam_role_policy.{denial.friendly_unique_id}"]

        for each in self.node.find_all():
            if isinstance(each, IamRole):
                # An interrupt can leave a policy on a role, and out of the state.
                each.force_detach_policies = True


if __name__ == "__main__":
    run = Run.load(Path(sys.argv[1]))
    app = App(outdir=str(run.folder))
    AcceptanceStack(app, run)
    app.synth()
