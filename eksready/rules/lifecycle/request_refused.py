from functools import partial

from eksready.analysis.acceptance import Stage
from eksready.model.findings import Link
from eksready.rules import refusals
from eksready.rules.rule import Concern, Rule

NAME = "request-refused"

RULE = Rule(
    NAME,
    "AWS will refuse a request that Terraform's own validation lets through.",
    "It covers clusters, node groups and their launch templates, Fargate profiles, add-ons, access entries and "
    "policies, Pod Identity associations and identity providers, alone and against each other. Only what EKS is sent "
    "anew is judged, since it has accepted the rest. Where the sources disagree, or the plan leaves a doubt, it is a "
    "warning. `eksready explain constraints` lists each constraint with its source.",
    partial(refusals.results, rule=NAME, stage=Stage.REQUEST),
    link=Link.REQUEST,
    reads_network=True,
    concern=Concern.REQUEST,
)
