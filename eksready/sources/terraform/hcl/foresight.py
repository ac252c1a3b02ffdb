"""Evaluates policies as they will be after the apply.

A trust policy is mostly text around an issuer that does not exist yet. With a stand-in for that, ``replace``, ``split``
and templates work as they will on the real one, and what comes out shows whose issuer it is.
"""

import json
import re
from typing import Any

from eksready.model.iam import GAP, PROVIDER_PATH
from eksready.sources.terraform import policy_documents, stand_ins
from eksready.sources.terraform.hcl.evaluation import Evaluator
from eksready.sources.terraform.hcl.expressions import Context
from eksready.sources.terraform.hcl.pending import HIDDEN, Encoded, Pending, Text, is_known, made_from
from eksready.sources.terraform.hcl.syntax import Call, Node, ObjectOf
from eksready.sources.terraform.resources import Resource

_SCHEME = "https://"
_ONLY_SCHEME = re.compile(r"\W*https?\W*")
# Attributes that end up as they are written, and are unknown only since what they are given is.
_AS_WRITTEN = {"time_sleep": "triggers", "null_resource": "triggers", "data.tls_certificate": "url"}
_CUTTERS = ("replace", "trimprefix", "trimsuffix")
_KEEP_GAPS = (*_CUTTERS, "split", "trimspace", "lower")
_TESTS = ("==", "!=", "contains", "startswith", "endswith", "strcontains")


class Foresight(Evaluator):
    def foreseen(self, resource: Resource, name: str) -> Any:
        """An argument as JSON data, with a gap for whatever is not known even so."""
        try:
            return _spelt(self.argument(resource, name))
        except RecursionError:
            return GAP

    def _attributes(self, resource: Resource) -> Any:
        values = super()._attributes(resource)
        if not isinstance(values, dict) or is_known(values):
            return values
        given = self._after_apply(resource, values)
        return values | {name: value for name, value in given.items() if value is not None}

    def _after_apply(self, resource: Resource, values: dict[str, Any]) -> dict[str, Any]:
        kind = resource.kind
        if kind in _AS_WRITTEN:
            return {_AS_WRITTEN[kind]: self.argument(resource, _AS_WRITTEN[kind])}
        if kind == policy_documents.KIND and not is_known(values.get("json")):
            given = {name: self.foreseen(resource, name) for name in policy_documents.ARGUMENTS}
            if not resource.values.is_sensitive:
                planned = policy_documents.once_applied(
                    policy_documents.with_gaps(resource["statement"]), self._resources
                )
                given["statement"] = policy_documents.best_of(given["statement"], planned)
            text = json.dumps(policy_documents.assembled(given), ensure_ascii=False)
            return dict.fromkeys(("json", "minified_json"), text)
        if kind == "aws_iam_role":
            return {"arn": stand_ins.role_arn(resource)}
        if resource.type == "aws_eks_cluster":
            return {"identity": self._identity(resource)}
        if resource.type == "aws_iam_openid_connect_provider" and not is_known(values.get("arn")):
            url, arn = self.foreseen(resource, "url"), self.foreseen(resource, "arn")
            issuer = url.removeprefix(_SCHEME) if isinstance(url, str) else str(arn).partition(PROVIDER_PATH)[2] or GAP
            return {"url": issuer, **dict.fromkeys(("arn", "id"), f"arn:{GAP}:iam::{GAP}{PROVIDER_PATH}{issuer}")}
        return {}

    def _identity(self, cluster: Resource) -> Any:
        if cluster.is_data:
            named = [x for x in made_from([self.argument(cluster, "name")]).resources if x.kind == "aws_eks_cluster"]
            return self._attributes(named[0]).get("identity") if len(named) == 1 else None
        return [{"oidc": [{"issuer": _SCHEME + stand_ins.issuer_as_written(cluster)}]}] if cluster.is_new else None

    def _value(self, node: Node, context: Context) -> Any:
        if isinstance(node, ObjectOf):
            keys = [self._value(key, context) for key, _ in node.items]
            # Condition keys, such as "${var.issuer}:sub".
            if any(isinstance(each, Text) for each in keys) and all(":" in str(_spelt(each)) for each in keys):
                spelt = {_spelt(key): self._value(x, context) for key, (_, x) in zip(keys, node.items, strict=True)}
                return spelt if len(spelt) == len(keys) else HIDDEN
        return super()._value(node, context)

    def _function(self, node: Call, context: Context, *given: Any) -> Any:
        name = node.name
        if name in _KEEP_GAPS and given and isinstance(given[-1 if name == "split" else 0], Text):
            given = tuple(_spelt(each) if isinstance(each, Text) else each for each in given)
        texts = [each for each in given if isinstance(each, str)]
        if name == "replace" and len(texts) == 3 and len(texts[1]) > 1 and texts[1][0] == texts[1][-1] == "/":
            result = _by_pattern(*texts)
        else:
            result = super()._function(node, context, *given)
        if not any(GAP in each for each in texts):
            return result
        # What was looked for may be in a gap.
        if name in _CUTTERS and result == given[0] and not _ONLY_SCHEME.fullmatch(str(given[1])):
            return GAP
        is_test = name in _TESTS and not any(each is None or each == "" for each in given)
        return HIDDEN if is_test or name == "length" else result


def _by_pattern(text: str, pattern: str, new: str) -> Any:
    """For the patterns that Go and Python read alike, and that take Python no time."""
    if "$" in new or "[[" in pattern or re.search(r"\)[*+{]|\\[A-Za-z]", pattern) or pattern.count("*") > 3:
        return HIDDEN
    try:
        return re.sub(pattern[1:-1], lambda _: new, text)
    except re.error:
        return HIDDEN


def _spelt(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _spelt(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_spelt, value))
    if isinstance(value, Encoded):
        return json.dumps(_spelt(value.value), ensure_ascii=False)
    if isinstance(value, Text):
        return "".join(map(_spelt, value.parts))
    return GAP if isinstance(value, Pending) else value
