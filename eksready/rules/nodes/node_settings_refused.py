from functools import partial

from eksready.analysis.acceptance import Stage
from eksready.model.findings import Link
from eksready.rules import refusals
from eksready.rules.rule import Concern, Rule

NAME = "node-settings-refused"

RULE = Rule(
    NAME,
    "EKS takes a setting that nodeadm, Bottlerocket, the kubelet or the VPC CNI then refuses.",
    "Such a node never becomes Ready, and the reason is only in its own logs. The settings come from a group's labels, "
    "its launch template's user data, and vpc-cni's configuration. `eksready explain constraints` lists each "
    "constraint with its source.",
    partial(refusals.results, rule=NAME, stage=Stage.NODE),
    link=Link.REQUEST,
    reads_network=True,
    concern=Concern.REQUEST,
)
