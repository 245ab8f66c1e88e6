"""EC2's catalogue of instance types, and the zones that offer them. Each question is asked once per task."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

from ..._common.trees import dig
from ..._common.types import Json
from ..session import Aws
from .ec2 import filters

# Spelt as in EKS's AMI types.
X86, ARM = "x86_64", "ARM_64"
NVIDIA, NEURON = "NVIDIA", "NEURON"


@dataclass(frozen=True)
class InstanceType:
    architecture: str
    accelerator: str | None = None


def find_instance_types(aws: Aws, names: Sequence[str]) -> dict[str, InstanceType]:
    """Those that the region has, by name. A filter is used because one unknown name fails a plain request."""

    def read() -> dict[str, InstanceType]:
        found = aws.collect("ec2", "DescribeInstanceTypes", "InstanceTypes", Filters=filters(instance_type=list(names)))
        return {entry["InstanceType"]: InstanceType(_architecture(entry), _accelerator(entry)) for entry in found}

    return aws.remember_always(("instance types", frozenset(names)), read)


def similar_instance_type(aws: Aws, name: str) -> str | None:
    """The closest name in the same family."""
    name = name.strip().lower()
    family = find_instance_types(aws, [f"{name.partition('.')[0]}.*"])
    return next(iter(difflib.get_close_matches(name, family, n=1)), None)


def offering_zones(aws: Aws, names: Sequence[str]) -> dict[str, set[str]]:
    """The names of the zones that offer each type."""

    def read() -> dict[str, set[str]]:
        request = {"LocationType": "availability-zone", "Filters": filters(instance_type=list(names))}
        found = aws.collect("ec2", "DescribeInstanceTypeOfferings", "InstanceTypeOfferings", **request)
        return {name: {entry["Location"] for entry in found if entry["InstanceType"] == name} for name in names}

    return aws.remember_always(("instance type zones", frozenset(names)), read)


def _architecture(entry: Json) -> str:
    supported = dig(entry, "ProcessorInfo.SupportedArchitectures") or ()
    return ARM if "arm64" in supported else X86 if "x86_64" in supported else "/".join(supported)


def _accelerator(entry: Json) -> str | None:
    if any(gpu.get("Manufacturer") == "NVIDIA" for gpu in dig(entry, "GpuInfo.Gpus") or ()):
        return NVIDIA
    inference = dig(entry, "InferenceAcceleratorInfo.Accelerators") or ()
    is_neuron = dig(entry, "NeuronInfo.NeuronDevices") or any(chip.get("Manufacturer") == "AWS" for chip in inference)
    return NEURON if is_neuron else None
