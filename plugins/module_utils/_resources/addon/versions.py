"""Which version an add-on should have, and which versions it passes on the way."""

from __future__ import annotations

import re

from ..._aws.eks.catalogue import AddonVersions
from ..._common.spellings import nearest
from ..._common.versions import release_order

SYMBOLIC = ("default", "latest")
MOST_SUGGESTED = 3


def names_version(typed: str, version: str) -> bool:
    """The leading v may be left out, and 1.19.1 names every build of v1.19.1."""
    typed, version = typed.strip().removeprefix("v"), version.removeprefix("v")
    return typed == version or (_lacks_build(typed) and version.startswith(f"{typed}-"))


def _lacks_build(typed: str) -> bool:
    return re.fullmatch(r"v?\d+\.\d+\.\d+", typed.strip()) is not None


def full_version(typed: str, installed: str | None, offer: AddonVersions) -> str:
    """The installed build, so that a rerun changes nothing, or else the newest. Other text is returned as it is."""
    if typed in offer.versions:
        return typed
    builds = [version for version in offer.versions if names_version(typed, version)]
    if installed and names_version(typed, installed) and (installed in builds or not builds):
        return installed
    return builds[-1] if builds else typed


def downgrade_problems(name: str, typed: str | None, target: str | None, installed: str | None) -> list[str]:
    """An add-on is lowered only to a version that is given with its build."""
    if not (typed and target and installed) or typed == target or not _lacks_build(typed):
        return []
    if release_order(target) >= release_order(installed):
        return []
    return [f"Add-on {name} is at {installed}, above version {typed}. Raise that, or give {target} to go down."]


def choose_version(wanted: str | None, installed: str | None, offer: AddonVersions) -> str | None:
    """With no wanted version the installed one stays, and default or latest never lowers it."""
    if wanted is None:
        return installed or offer.default
    if wanted not in SYMBOLIC:
        return full_version(wanted, installed, offer)
    candidates = [version for version in (installed, offer.default if wanted == "default" else offer.latest) if version]
    return max(candidates, key=release_order, default=None)


def intermediate_versions(name: str, installed: str, target: str, offer: AddonVersions) -> list[str]:
    """The versions to install in turn. AWS supports moving vpc-cni by one minor at a time only, up or down."""
    if name != "vpc-cni":
        return [target]
    low, high = sorted((_minor(installed), _minor(target)))
    newest_of_minor = {_minor(version): version for version in offer.versions if low < _minor(version) < high}
    return [*sorted(newest_of_minor.values(), key=release_order, reverse=_minor(target) == low), target]


def _minor(version: str) -> tuple[int, ...]:
    return release_order(version)[0][:2]


def _similar_names(name: str, offered: list[str]) -> list[str]:
    """People leave out words, as in ebs-csi, or add some, as in amazon-vpc-cni."""

    def words(text: str) -> set[str]:
        return set(re.split(r"[-_\s]", text.lower())) - {"aws", "amazon", "eks"}

    typed = words(name)
    alike = [each for each in offered if typed and typed <= words(each)]
    return alike[:MOST_SUGGESTED] or list(filter(None, [nearest(name, offered)]))


def version_problems(
    name: str, version: str | None, offer: AddonVersions, minor: str, offered_names: list[str]
) -> list[str]:
    if not offer.versions:
        similar = " or ".join(f'"{each}"' for each in _similar_names(name, offered_names))
        advice = f"Did you mean {similar}?" if similar else "Check the name; eks_addon_info lists those that it offers."
        return [f'EKS offers no add-on "{name}" for Kubernetes {minor}. {advice}']
    if version in offer.versions:
        return []
    newest = ", ".join(reversed(offer.versions[-5:]))
    return [
        (
            f"Add-on {name} has no version {version} for Kubernetes {minor}. "
            f"Give default ({offer.default}), latest, or one such as {newest}."
        )
    ]
