"""EC2's instance types, from moto's recording of DescribeInstanceTypes and the names in botocore's model of EC2."""

import gzip
import json
from datetime import UTC, datetime
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import botocore.session

from eksready.catalogue.facts import Table
from eksready.catalogue.instances import Row

# The recording has no date of its own. For a release that is not here, the day of the refresh stands in.
_RELEASED = {"5.2.7": "2026-12-07"}
_MAKERS = {"aws": "neuron", "annapurna": "neuron"}


def tables() -> dict[str, Table]:
    recording = files("moto").joinpath("ec2/resources/instance_types.json.gz").read_bytes()
    described = json.loads(gzip.decompress(recording))
    model: Any = botocore.session.get_session().get_service_model("ec2").shape_for("InstanceType")
    rows: dict[str, dict[str, Row | None]] = {}
    for name in {*described, *model.enum}:
        family, _, size = name.partition(".")
        rows.setdefault(family, {})[size] = _row(described[name]) if name in described else None
    source = (
        f"DescribeInstanceTypes as recorded by moto {version('moto')} (Apache-2.0, github.com/getmoto/moto), "
        f"and the names in botocore {version('botocore')} (Apache-2.0)"
    )
    as_of = _RELEASED.get(version("moto"), datetime.now(UTC).date().isoformat())
    return {"instances": Table(as_of, source, rows)}


def _row(described: dict[str, Any]) -> Row:
    network = described["NetworkInfo"]
    card = network["NetworkCards"][network["DefaultNetworkCardIndex"]]
    return Row(
        arm=any(each.startswith("arm64") for each in described["ProcessorInfo"]["SupportedArchitectures"]),
        cpus=described["VCpuInfo"]["DefaultVCpus"],
        mebibytes=described["MemoryInfo"]["SizeInMiB"],
        nitro=described["BareMetal"] or described["Hypervisor"] == "nitro",
        accelerator=_accelerator(described),
        efa=network["EfaSupported"],
        # Each interface keeps one address for itself. The CNI and kube-proxy use the node's, and so need none.
        max_pods=card["MaximumNetworkInterfaces"] * (network["Ipv4AddressesPerInterface"] - 1) + 2,
        network_cards=network["MaximumNetworkCards"],
    )


def _accelerator(described: dict[str, Any]) -> str:
    if "NeuronInfo" in described:
        return "neuron"
    for info, devices in (
        ("GpuInfo", "Gpus"),
        ("InferenceAcceleratorInfo", "Accelerators"),
        ("MediaAcceleratorInfo", "Accelerators"),
        ("FpgaInfo", "Fpgas"),
    ):
        if info in described:
            maker = described[info][devices][0]["Manufacturer"].lower()
            return _MAKERS.get(maker, maker)
    return ""
