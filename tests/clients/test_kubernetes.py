"""The way to an API server, and servers that are slow, busy, old or hidden by a proxy."""

import contextlib
import json
import select
import socket
import ssl
import threading
from datetime import timedelta
from itertools import pairwise
from types import SimpleNamespace
from urllib.parse import unquote_plus

import pytest

from eksready.clients.connection import Connection
from eksready.clients.kubernetes import Kubernetes, KubernetesError
from eksready.model.addons import Addon, AddonStatus
from eksready.model.compute import HealthIssue
from eksready.repairs.overwrite_conflicts import save_conflicting_objects
from eksready_sandbox.kube import pki
from tests.clients.servers import PAGE, TROUBLES, SkippingClock, hang
from tests.support.models import NOW

pytestmark = pytest.mark.timeout(20)


def well(request):
    request.reply({"items": [{"metadata": {"name": "a"}}]})


@pytest.fixture
def server(serve, certificates):
    return serve(well, certificates)


def connect(server):
    clock = SkippingClock()
    return Kubernetes(server.url, server.authority, lambda: "token", clock), clock


def nodes(kubernetes):
    return kubernetes.read("Node", lambda item: item["metadata"]["name"])


@pytest.mark.parametrize(("trouble", "has_answered"), [*((each, False) for each in TROUBLES), ("silence", True)])
def test_a_server_that_does_not_answer_is_given_up_once_and_tried_again_later(server, trouble, has_answered):
    kubernetes, clock = connect(server)
    if has_answered:
        nodes(kubernetes)
    server.answer, began = clock.passing(TROUBLES[trouble], 15, 7), clock.now()
    for _ in range(5):
        with pytest.raises(KubernetesError, match="did not answer") as caught:
            nodes(kubernetes)
    assert (len(server.requests) - has_answered, caught.value.transient) == (2, True)
    assert clock.seconds_since(began) < 30

    server.answer = well
    clock.sleep(timedelta(minutes=1))
    assert nodes(kubernetes) == ("a",)


def test_metadata_is_asked_for_alone_and_an_empty_list_of_it_is_an_answer(server):
    kubernetes, _ = connect(server)
    server.answer = lambda request: request.reply('{"kind":"PartialObjectMetadataList","metadata":{},"items":null}\n')
    assert kubernetes.read_metadata("Secret", dict) == ()
    server.answer = well
    assert (kubernetes.read_metadata("Secret", dict), nodes(kubernetes)) == (({"name": "a"},), ("a",))
    asked = [each.headers["Accept"] for each in server.requests]
    assert asked[:2] == ["application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"] * 2 != asked[1:]


def test_a_list_of_secrets_that_takes_too_long_keeps_nothing_else_from_being_read(server):
    kubernetes, clock = connect(server)
    server.answer = clock.passing(hang, 15, 7)
    with pytest.raises(KubernetesError, match="did not answer"):
        kubernetes.read_metadata("Secret", dict)
    server.answer = well
    assert nodes(kubernetes) == ("a",)


def test_one_request_that_is_lost_is_sent_again(server):
    kubernetes, clock = connect(server)
    server.answer = clock.passing(hang, 15)
    assert nodes(kubernetes) == ()


def test_the_limit_is_for_each_page_of_a_list(server):
    kubernetes, clock = connect(server)

    def slow_page(request):
        clock.sleep(timedelta(seconds=10))
        more = {"continue": "more"} if len(server.requests) < 6 else {}
        request.reply({"metadata": more, "items": [{"metadata": {"name": "a"}}]})

    server.answer = slow_page
    assert len(nodes(kubernetes)) == 6


def test_the_next_page_is_asked_for_while_this_one_is_converted(server):
    second = threading.Event()

    def page(request):
        if "continue=next" in request.path:
            second.set()
        request.reply({"metadata": {} if second.is_set() else {"continue": "next"}, "items": [{}]})

    server.answer = page
    labels = {"app": "web", "tier": ("b", "a")}
    assert connect(server)[0].read("Pod", lambda _: second.wait(5), "shop", labels=labels) == (True, True)
    first = "/api/v1/namespaces/shop/pods?limit=500&labelSelector=app=web,tier in (a,b)"
    assert [unquote_plus(each.path) for each in server.requests] == [first, f"{first}&continue=next"]


def test_a_list_that_fails_on_a_later_page_is_no_shorter_list(server):
    first = {"metadata": {"continue": "next"}, "items": [{"metadata": {"name": "a"}}]}
    server.answer = lambda x: x.reply({"message": "too old"}, 410) if "continue" in x.path else x.reply(first)
    with pytest.raises(KubernetesError, match=r"answered 410: too old$"):
        nodes(connect(server)[0])


def test_an_object_without_items_is_no_empty_list(server):
    server.answer = lambda request: request.reply({"error": "sign in first"})
    with pytest.raises(KubernetesError, match="Is a proxy in the way"):
        nodes(connect(server)[0])


def test_a_change_goes_to_one_object(server):
    kubernetes, _ = connect(server)
    kubernetes.patch("Ingress", "shop", "web", {"spec": None})
    kubernetes.delete("NetworkPolicy", "shop", "a/b?c")
    kubernetes.delete_if("NodeClaim", "ignored", "a", {"uid": "1"})
    with pytest.raises(ValueError, match="needs a name"):
        kubernetes.delete("Pod", "shop", "")
    patch, _, conditional = server.requests
    assert [f"{each.command} {each.path}" for each in server.requests] == [
        "PATCH /apis/networking.k8s.io/v1/namespaces/shop/ingresses/web?fieldManager=eksready",
        "DELETE /apis/networking.k8s.io/v1/namespaces/shop/networkpolicies/a%2Fb%3Fc",
        "DELETE /apis/karpenter.sh/v1/nodeclaims/a",
    ]
    assert (patch.headers["Content-Type"], patch.body) == ("application/merge-patch+json", '{"spec":null}')
    assert json.loads(conditional.body)["preconditions"] == {"uid": "1"}


def test_a_server_that_restarts_is_waited_for(server):
    kubernetes, clock = connect(server)
    nodes(kubernetes)
    began = clock.now()
    server.answer = lambda request: well(request) if clock.seconds_since(began) > 27 else None
    assert nodes(kubernetes) == ("a",)


@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_honoured(server, status):
    (kubernetes, clock), times = connect(server), []

    def busy(request):
        times.append(clock.now())
        return well(request) if times[4:] else request.reply("Too many requests", status, Retry_After=4)

    server.answer = busy
    assert nodes(kubernetes) == ("a",)
    assert min(later - earlier for earlier, later in pairwise(times)) >= timedelta(seconds=4)


@pytest.mark.parametrize(("seconds", "requests"), [(8, 3), (120, 1), (10**400, 1)], ids=["8", "120", "absurd"])
def test_a_server_that_stays_busy_is_given_up_once(server, seconds, requests):
    kubernetes, clock = connect(server)
    server.answer, began = lambda request: request.reply("Too many requests", 429, Retry_After=seconds), clock.now()
    for _ in range(5):
        with pytest.raises(KubernetesError, match="asks us to wait"):
            nodes(kubernetes)
    assert (len(server.requests), clock.seconds_since(began) < 30) == (requests, True)


@pytest.mark.parametrize(("status", "body"), [(200, PAGE), (404, PAGE), (401, PAGE), (200, '{"ite'), (200, "[1]")])
def test_a_reply_that_is_not_from_kubernetes_is_no_answer(server, status, body):
    server.answer = lambda request: request.reply(body, status)
    for read in (nodes, lambda kubernetes: kubernetes.get("Node", None, "a")):
        with pytest.raises(KubernetesError, match="Is a proxy in the way"):
            read(connect(server)[0])


def test_a_kind_that_is_not_installed_has_no_objects(server):
    server.answer = lambda request: request.reply("404 page not found", 404)
    assert connect(server)[0].get("NodePool", None, "a") is None


def test_an_old_clusters_certificates_are_accepted_and_still_verified(serve, certificates, monkeypatch, tmp_path):
    usual = ssl.create_default_context

    def as_in_python_3_13(*arguments, **options):
        context = usual(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", as_in_python_3_13)
    pki.write_certificates(tmp_path, old=True)
    old = serve(well, tmp_path)
    assert nodes(connect(old)[0]) == ("a",)

    old.authority = serve(well, certificates).authority
    with pytest.raises(KubernetesError, match="CERTIFICATE_VERIFY_FAILED"):
        nodes(connect(old)[0])


def relay(one, other):
    """Passes bytes both ways until either end hangs up."""
    with contextlib.suppress(ConnectionError):
        while True:
            readable, _, _ = select.select([one, other], [], [])
            source, target = (one, other) if one in readable else (other, one)
            data = source.recv(65536)
            if not data:
                return
            target.sendall(data)


def test_a_socks_proxy_is_used(server, monkeypatch):
    asked = []

    def proxy():
        client, _ = listener.accept()
        client.recv(16)
        client.sendall(b"\x05\x00")
        asked.append(int.from_bytes(client.recv(64)[-2:]))
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))
        with client, socket.create_connection(server.server_address) as upstream:
            relay(client, upstream)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=proxy, daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        assert (nodes(connect(server)[0]), asked) == (("a",), [server.server_port])


def test_a_proxy_that_cannot_be_used_is_named_without_its_password(server, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://me:hunter2@127.0.0.1:1")
    with pytest.raises(KubernetesError, match="ALL_PROXY") as caught:
        nodes(connect(server)[0])
    assert "hunter2" not in str(caught.value)


def connection_to(server, **described):
    connection = Connection(SimpleNamespace(kubernetes_token=lambda signed: f"for-{signed}"), "main", SkippingClock())
    connection._description = {"endpoint": server.url, "certificateAuthority": {"data": server.authority}, **described}
    return connection


@pytest.mark.parametrize(("described", "signed"), [({}, "main"), ({"id": "a1b2"}, "a1b2")])
def test_a_local_clusters_token_is_signed_for_its_id(server, described, signed):
    nodes(connection_to(server, **described).kubernetes)
    assert server.requests[0].headers["Authorization"] == f"Bearer for-{signed}"


@pytest.mark.parametrize(
    ("line", "path"),
    [
        (
            "CustomResourceDefinition.apiextensions.k8s.io eniconfigs.crd.k8s.amazonaws.com - .spec.versions",
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/eniconfigs.crd.k8s.amazonaws.com",
        ),
        ("StorageClass.storage.k8s.io gp3 - .parameters", "/apis/storage.k8s.io/v1/storageclasses/gp3"),
        ("Issuer.cert-manager.io own - .spec.ca", "/apis/cert-manager.io/v1/namespaces/kube-system/issuers/own"),
    ],
)
def test_each_object_in_a_conflict_is_saved(server, tmp_path, line, path):
    server.answer = lambda request: request.reply({"path": request.path})
    message = f"Will not continue due to resolve conflicts mode. Conflicts: {line} DaemonSet.apps aws-node - .spec"
    state = AddonStatus("CREATE_FAILED", "v1", NOW, issues=(HealthIssue("ConfigurationConflict", message),))

    save_conflicting_objects(Addon("vpc-cni", "vpc-cni", status=state), connection_to(server))

    (saved,) = (tmp_path / "state").rglob("*vpc-cni*.json")
    paths = [each["path"] for each in json.loads(saved.read_text())["items"]]
    assert paths == [path, "/apis/apps/v1/namespaces/kube-system/daemonsets/aws-node"]
