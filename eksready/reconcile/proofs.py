"""Withdraws a proof that another rule's finding puts in doubt, since each rule looks only at its own question."""

from dataclasses import replace

from eksready.catalogue.system_software import Service
from eksready.model.cluster import Cluster
from eksready.model.findings import Report

_JOINING = "nodes-may-not-join"
_UNINITIALIZED = ("uninitialized-nodes", "karpenter-uninitialized")
# By the rule that gives the proof.
_DOUBTED_BY = {
    _JOINING: (*_UNINITIALIZED, "cluster-role-incomplete", "networking-missing", "addresses-exhausted"),
    "cluster-role-incomplete": _UNINITIALIZED,
    "identity-missing": ("service-account-missing",),
    "new-nodes-refuse-pods": ("networking-missing",),
    "corefile-invalid": ("corefile-without-ready", "corefile-without-health"),
    "dns-on-one-node": ("dns-blocked",),
}
# A node does not become Ready without its pod of the CNI.
_OF_THE_CNI = ("identity-missing", "aws-unreachable", "service-account-missing", "new-nodes-refuse-pods")


def undisputed(cluster: Cluster, report: Report) -> Report:
    found, cni = {each.rule for each in report.findings}, cluster.installation(Service.CNI)
    doubted = {rule for rule, others in _DOUBTED_BY.items() if not found.isdisjoint(others)}
    if cni and any(each.subject == cni.address and each.rule in _OF_THE_CNI for each in report.findings):
        doubted.add(_JOINING)
    return replace(report, proved=tuple(each for each in report.proved if each.rule not in doubted))
