"""Objects with the managedFields that the API server gives them, and a Kubernetes that serves them."""

from eksready.clients.kubernetes import KubernetesError

COREFILE = ".:53 {\n  ready\n}\ncorp.example:53 {\n  forward . 10.0.0.2\n}\n"


def managed(manager, fields, subresource=None):
    return {"manager": manager, "fieldsV1": fields, "subresource": subresource}


def item(kind, name, *entries, **content):
    return kind, {"metadata": {"name": name, "namespace": "kube-system", "managedFields": list(entries)}, **content}


def edited_corefile():
    edit = managed("kubectl-edit", {"f:data": {"f:Corefile": {}}})
    return item("ConfigMap", "coredns", edit, data={"Corefile": COREFILE})


class FakeKubernetes:
    def __init__(self, *items, refuses=()):
        self.items, self.refuses, self.calls = items, refuses, 0

    def read(self, kind, convert, namespace):
        self.calls += 1
        if kind in self.refuses:
            raise KubernetesError(f"Kubernetes answered 403: {kind} is forbidden", 403)
        return tuple(convert(x) for each, x in self.items if (each, x["metadata"]["namespace"]) == (kind, namespace))

    def get(self, kind, namespace, name):
        return next((each for each in self.read(kind, dict, namespace) if each["metadata"]["name"] == name), None)
