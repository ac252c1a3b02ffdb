"""The model of the clusters in a Terraform plan.

``read_plans`` takes a path, in any of the forms that people save a plan in, and ``describe`` a parsed plan. Neither
asks AWS. ``eksready check`` runs the rules on the result.
"""

from eksready.sources.terraform.clusters import Plan, PlannedCluster, describe
from eksready.sources.terraform.plan_files import read_plans

__all__ = ["Plan", "PlannedCluster", "describe", "read_plans"]
