"""The model of the clusters in a Terraform plan.

``read_plans`` takes a path, in any of the forms that people save a plan in, and ``describe`` a parsed plan. Neither
asks AWS. ``eksready.review`` runs the rules on the result.
"""

from eksready.plan.clusters import Plan, PlannedCluster, describe
from eksready.plan.sources import read_plans

__all__ = ["Plan", "PlannedCluster", "describe", "read_plans"]
