"""Replies such as a real cluster gives, recorded in memory."""

import json
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pytest

from eksready.analysis.fargate import _selects
from eksready.analysis.reach.identity_agent import _setting
from eksready.analysis.webhooks import refusal_in
from eksready.model.compute import FargateSelector
from eksready.model.node_access import mapped_roles
from eksready.model.unknown import Unknown
from eksready.sources.live import redaction
from eksready.sources.live.pods import pod_from
from eksready.sources.live.workloads import workload_from
from eksready.sources.snapshot import addon_values, messages
from eksready.sources.snapshot.file import KubernetesRead
from eksready.sources.snapshot.kubernetes_fields import KINDS
from eksready.sources.snapshot.recording import Recording
from eksready.sources.snapshot.saved_kubernetes import SavedKubernetes
from eksready.sources.snapshot.shapes import TIME
from eksready.sources.snapshot.sieve import Sieve
from tests.support.models import NOW


def recorded(**items):
    """By kind, what is saved of these objects."""
    cluster = SavedKubernetes(KubernetesRead(kind, items=each) for kind, each in items.items())
    recording = Recording(SimpleNamespace(aws=SimpleNamespace(region="eu-west-1"), kubernetes=cluster))
    for kind in items:
        recording.kubernetes.read(kind, id)
    return {each.kind: each.items for each in recording.finish()[1]}


def metadata(name, namespace):
    return {"name": name, "namespace": namespace, "uid": f"uid-{name}"}


def deployment(name, condition, namespace="kube-system", **container):
    spec = {"template": {"spec": {"containers": [container]}}}
    return {"metadata": metadata(name, namespace), "spec": spec, "status": {"conditions": [condition]}}


def refused(message):
    return {"type": "ReplicaFailure", "status": "True", "message": message}


def pending(name, status, **container):
    return {"metadata": metadata(name, "kube-system"), "spec": {"containers": [container]}, "status": status}


def refusal_of(saved):
    return workload_from("Deployment", saved["Deployment"][0]).refusal


def test_a_quoted_header_of_a_probe_is_withheld():
    probe = {"httpGet": {"httpHeaders": [{"name": "Authorization", "value": "Bearer canary123"}]}}
    item = deployment("api", refused("policy: found Bearer canary123 in a probe"), "shop", livenessProbe=probe)
    assert refusal_of(recorded(Deployment=[item])) == "policy: found (withheld) in a probe"


def test_the_url_of_a_webhook_is_withheld_from_those_that_it_fails():
    url = "https://hooks.invalid/canary123/validate"
    hook = {"metadata": {"name": "a"}, "webhooks": [{"name": "a.b.c", "clientConfig": {"url": url}}]}
    item = deployment("api", refused(f'failed calling webhook "a.b.c": Post "{url}?timeout=10s": EOF'), "shop")
    saved = recorded(Deployment=[item], ValidatingWebhookConfiguration=[hook])
    assert refusal_of(saved) == 'failed calling webhook "a.b.c": Post "(withheld)": EOF'


def test_any_url_loses_its_password_and_its_query():
    said = messages.without((), "Get https://me:canary@proxy.invalid/v2?key=canary failed")
    assert said == "Get https://proxy.invalid/v2 failed"


def test_a_webhook_keeps_its_name_though_an_argument_has_most_of_it():
    said = 'failed calling webhook "webhook.cert-manager.io": no endpoints'
    names = "--dynamic-serving-dns-names=cert-manager-webhook.cert-manager.svc"
    saved = recorded(Deployment=[deployment("adot", refused(said)), deployment("other", {}, args=[names])])
    assert refusal_in(refusal_of(saved)).webhook == "webhook.cert-manager.io"


def test_a_rollout_keeps_its_revision_and_no_more_of_its_message():
    said = 'Failed to create new replica set "aws-load-balancer-controller-5d9c7b6f8": canary'
    lock = "--leader-election-id=aws-load-balancer-controller-leader"
    item = deployment("lb", {"type": "Progressing", "status": "False", "message": said}, args=[lock])
    (saved,) = recorded(Deployment=[item])["Deployment"]
    assert (workload_from("Deployment", saved).revision, "canary" in json.dumps(saved)) == ("5d9c7b6f8", False)


@pytest.mark.parametrize("said", ["failed to assign an ip address", 'storageclass.storage.k8s.io "gp9" not found'])
def test_a_last_word_that_a_rule_reads_is_not_taken_for_a_value_that_was_cut(said):
    assert messages.without({"address-book", "foundation"}, said) == said


def test_a_failed_pull_keeps_a_registry_that_only_another_workload_is_given():
    image = "111122223333.dkr.ecr.eu-west-1.amazonaws.com/karpenter"
    waiting = {"reason": "ErrImagePull", "message": f"failed to pull {image} with canary123"}
    pod = pending("a", {"containerStatuses": [{"state": {"waiting": waiting}}]}, args=["canary123"])
    saved = recorded(Deployment=[deployment("other", {}, args=[f"--image={image}"])], Pod=[pod])
    assert pod_from(saved["Pod"][0], NOW).pull_failure == f"failed to pull {image} with (withheld)"


def test_pods_that_wait_for_one_reason_have_each_value_looked_for_once(monkeypatch):
    looked_for, real = [], redaction.without
    monkeypatch.setattr(redaction, "without", lambda values, text: looked_for.extend(values) or real(values, text))
    status = {"conditions": [{"type": "PodScheduled", "status": "False", "message": "0/3 nodes are available"}]}
    shared = [f"--shared-setting-{x}" for x in range(20)]
    recorded(Pod=[pending(f"p{x}", status, args=[*shared, f"--executor-{x}"]) for x in range(50)])
    assert len(looked_for) == 20 + 50


@pytest.mark.parametrize(("key", "answer"), [("app", True), ("team", Unknown), ("absent", False)])
def test_a_plan_that_selects_by_a_withheld_label_gets_no_verdict(key, answer):
    item = deployment("api", {}, "shop")
    item["spec"]["template"]["metadata"] = {"labels": {"app": "api", "team": "canary"}}
    (saved,) = recorded(Deployment=[item])["Deployment"]
    selector = FargateSelector("shop", {key: "api" if key == "app" else "canary"})
    found = _selects(selector, workload_from("Deployment", saved).pod)
    assert (Unknown if isinstance(found, Unknown) else found, "canary" in json.dumps(saved)) == (answer, False)


def test_half_a_character_in_a_message_can_be_saved():
    assert messages.without((), "cut at \ud83d").encode() == b"cut at ?"


def test_a_time_does_not_show_the_users_zone():
    moment = datetime(2027, 1, 1, 9, tzinfo=timezone(timedelta(hours=9)))
    assert Sieve().kept(TIME, moment) == "2027-01-01T00:00:00+00:00"


def saved_values(values):
    return json.loads(Sieve().kept(addon_values.SHAPE, json.dumps(values)))


@pytest.mark.parametrize("given", [{"valueFrom": {"secretKeyRef": {"key": "canary"}}}, {"value": "$(canary),10.0.0.1"}])
@pytest.mark.parametrize("name", ["http_proxy", "no_proxy"])
def test_a_variable_that_could_be_anything_still_could(name, given):
    saved = saved_values({"controller": {"env": [{"name": name.upper(), **given}]}})
    assert (type(_setting(saved, name)), "canary" in json.dumps(saved)) == (Unknown, False)


@pytest.mark.parametrize("key", ["env", "extraEnv", "extraEnvs", "additionalEnvVars"])
def test_a_variable_keeps_its_name_in_any_list_of_them(key):
    saved = saved_values({key: [{"name": "HTTPS_PROXY", "value": "canary"}], "users": [{"name": "canary"}]})
    assert saved == {key: [{"name": "HTTPS_PROXY", "value": "withheld-1"}], "users": [{"name": "withheld-1"}]}


@pytest.mark.parametrize(
    "text", ["- {rolearn: 'arn:aws:iam::1:role/a', username: canary, groups: ['system:nodes']}", "", "rolearn: canary"]
)
def test_the_rows_of_aws_auth_read_as_they_did(text):
    saved = Sieve().kept(KINDS["ConfigMap"].shape, {"data": {"mapRoles": text}})["data"]["mapRoles"]
    assert (mapped_roles(saved), "canary" in saved) == (mapped_roles(text), False)


def test_values_that_cannot_be_read_are_not_saved_as_none():
    assert Sieve().kept(addon_values.SHAPE, "canary: [") == "[]"
