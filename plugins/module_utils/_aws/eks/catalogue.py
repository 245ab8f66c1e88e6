"""What AWS offers: Kubernetes versions, add-on versions and their schemas, AMI releases.

No task can add to these catalogues, so each answer is read once per task, even an empty one.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..._common.types import Json
from ..._common.versions import minor_number, release_order
from ..session import Aws

LAST_AL2_MINOR = "1.32"


def cluster_versions(aws: Aws) -> dict[str, Json]:
    """By minor, oldest first."""

    def read() -> dict[str, Json]:
        listed = aws.collect("eks", "DescribeClusterVersions", "clusterVersions", includeAll=True)
        return {
            entry["clusterVersion"]: entry
            for entry in sorted(listed, key=lambda entry: minor_number(entry["clusterVersion"]))
        }

    return aws.remember_always("cluster versions", read)


def support_status(entry: Json) -> str:
    return str(entry.get("versionStatus") or entry.get("status", "")).upper().replace("-", "_")


def supported(versions: dict[str, Json]) -> list[str]:
    return [minor for minor, entry in versions.items() if support_status(entry) != "UNSUPPORTED"]


def default_version(aws: Aws) -> str:
    versions = cluster_versions(aws)
    marked = (minor for minor, entry in versions.items() if entry.get("defaultVersion"))
    return aws.resolutions.resolve("default version", lambda: next(marked, supported(versions)[-1]))


@dataclass(frozen=True)
class AddonVersions:
    """The versions of one add-on for one Kubernetes minor, oldest first."""

    versions: tuple[str, ...] = ()
    default: str | None = None
    # None if the catalogue names none.
    default_namespace: str | None = None
    owner: str | None = None
    # What the catalogue says of each version, such as its architectures.
    entries: dict[str, Json] = field(default_factory=dict, compare=False)

    @property
    def namespace(self) -> str:
        return self.default_namespace or "kube-system"

    @property
    def latest(self) -> str | None:
        return self.versions[-1] if self.versions else None


def addon_versions_for(aws: Aws, name: str, minor: str) -> AddonVersions:
    def read() -> AddonVersions:
        addons = aws.collect("eks", "DescribeAddonVersions", "addons", addonName=name, kubernetesVersion=minor)
        entries = [entry for addon in addons for entry in addon.get("addonVersions", ())]
        offer, about = addon_versions_from(entries, minor), addons[0] if addons else {}
        return replace(
            offer,
            default_namespace=about.get("defaultNamespace"),
            owner=about.get("owner"),
            entries={entry["addonVersion"]: entry for entry in entries},
        )

    offer = aws.remember_always(("addon offer", name, minor), read)
    return _as_planned(aws, f"of add-on {name} for {minor}", offer) if aws.resolutions.is_binding else offer


def _as_planned(aws: Aws, subject: str, offer: AddonVersions) -> AddonVersions:
    """A build that came out after a plan was saved could change its latest version, and those on the way."""
    known = aws.resolutions.resolve(f"versions {subject}", lambda: " ".join(offer.versions)).split()
    default = aws.resolutions.resolve(f"default {subject}", lambda: offer.default)
    return replace(offer, versions=tuple(each for each in offer.versions if each in known), default=default)


def addon_versions_from(entries: list[Json], minor: str) -> AddonVersions:
    fits = {
        entry["addonVersion"]: fit
        for entry in entries
        for fit in entry.get("compatibilities", ())
        if fit.get("clusterVersion") == minor
    }
    versions = tuple(sorted(fits, key=release_order))
    # An add-on from the Marketplace may mark no default.
    return AddonVersions(
        versions,
        next(
            (version for version in reversed(versions) if fits[version].get("defaultVersion")),
            versions[-1] if versions else None,
        ),
    )


def addon_configuration(aws: Aws, name: str, version: str) -> Json:
    return aws.remember_always(
        ("addon schema", name, version),
        lambda: aws.find("eks", "DescribeAddonConfiguration", addonName=name, addonVersion=version),
    )


def is_al2(ami_type: str | None) -> bool:
    return bool(ami_type and ami_type.startswith("AL2_"))


def release_parameter(ami_type: str, minor: str) -> str | None:
    """Where SSM publishes the newest release; None for Windows and custom images."""
    architecture = "arm64" if "ARM_64" in ami_type else "x86_64"
    if ami_type.startswith("AL2023_"):
        image = f"amazon-linux-2023/{architecture}/{ami_type.rsplit('_', 1)[-1].lower()}"
    elif is_al2(ami_type):
        image = "amazon-linux-2" + (
            "-arm64" if architecture == "arm64" else "-gpu" if ami_type.endswith("_GPU") else ""
        )
    elif ami_type.startswith("BOTTLEROCKET_"):
        flavour = "".join(f"-{word.lower()}" for word in ("NVIDIA", "FIPS") if word in ami_type)
        return f"/aws/service/bottlerocket/aws-k8s-{minor}{flavour}/{architecture}/latest/image_version"
    else:
        return None
    return f"/aws/service/eks/optimized-ami/{minor}/{image}/recommended/release_version"


def latest_release(aws: Aws, ami_type: str, minor: str) -> str | None:
    name = release_parameter(ami_type, minor)
    if name is None:
        return None

    def read() -> str | None:
        release: str | None = aws.find("ssm", "GetParameter", Name=name).get("Parameter", {}).get("Value")
        return release

    symbol = f"latest release of {ami_type} for {minor}"
    return aws.resolutions.resolve(symbol, lambda: aws.remember_always(("release", name), read))
