from functools import partial

from eksready.analysis.acceptance import Stage
from eksready.model.findings import Link
from eksready.rules import refusals
from eksready.rules.rule import Concern, Rule

NAME = "node-settings-refused"

RULE = Rule(
    NAME,
    "EKS takes a setting that nodeadm, Bottlerocket, the kubelet or the VPC CNI then refuses.",
    "Such a node never becomes Ready, and the reason shows only in its own logs. The rule reads a node group's "
    "labels, the user data of its launch template, and the configuration of vpc-cni. `eksready explain constraints` "
    "lists each constraint with its source.",
    partial(refusals.results, rule=NAME, stage=Stage.NODE),
    link=Link.REQUEST,
    reads_network=True,
    concern=Concern.REQUEST,
)
