from functools import partial

from eksready.analysis.acceptance import Stage
from eksready.model.findings import Link
from eksready.rules import refusals
from eksready.rules.rule import Concern, Rule

NAME = "request-refused"

RULE = Rule(
    NAME,
    "AWS will refuse a request that Terraform's own validation lets through.",
    "The rule covers clusters, node groups and their launch templates, Fargate profiles, add-ons, access entries, "
    "access policies, Pod Identity associations and identity providers. It judges each request by itself, and against "
    "the cluster's other resources. It judges only what the plan creates or changes, since EKS has already accepted "
    "the rest.\n\n"
    "`eksready explain constraints` lists each constraint with its source. Where those sources disagree, or the plan "
    "leaves a doubt, the finding is a warning.",
    partial(refusals.results, rule=NAME, stage=Stage.REQUEST),
    link=Link.REQUEST,
    reads_network=True,
    concern=Concern.REQUEST,
)
