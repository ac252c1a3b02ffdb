"""The limits and enumerations of EKS's requests, from botocore's model of the API."""

from datetime import UTC, datetime
from typing import Any

import botocore
import botocore.session
from botocore.model import Shape

from eksready.catalogue.facts import FOLDER, Table, table

_SHAPES = (
    *("AMITypes", "AuthenticationMode", "AccessScopeType", "LogType"),
    *("ClusterName", "TagKey", "TagMap", "TagValue", "labelKey", "labelValue", "taintKey", "taintValue"),
    "Capacity",
)


def tables() -> dict[str, Table]:
    model = botocore.session.get_session().get_service_model("eks")
    source = f"botocore {botocore.__version__}, the model of the EKS API (Apache-2.0, Amazon Web Services)"
    rows = {name: _limits(model.shape_for(name)) for name in _SHAPES}
    # The model has no date of its own, so one that has not changed keeps the day on which it was first read.
    kept = table("eks_api") if (FOLDER / "eks_api.json").exists() else None
    as_of = kept.as_of if kept and kept.source == source else datetime.now(UTC).date().isoformat()
    return {"eks_api": Table(as_of, source, rows)}


def _limits(shape: Shape) -> dict[str, Any]:
    return {key: value for key, value in shape.metadata.items() if key in ("min", "max", "enum")}
