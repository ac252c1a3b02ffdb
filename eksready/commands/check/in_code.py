"""Ties a cluster's findings to the code that the plan was made from."""

from eksready.model.findings import Report
from eksready.sources.terraform.clusters import Plan


def placed(report: Report, plan: Plan) -> Report:
    return report
