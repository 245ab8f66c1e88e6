"""Which version an add-on should have, and by which stops it gets there."""

from __future__ import annotations

from .._aws.catalogue import Offer
from .._input.versions import release_order

SYMBOLIC = ("default", "latest")


def choose_version(wanted: str | None, installed: str | None, offer: Offer) -> str | None:
    """Omitted keeps what is installed, and a symbolic version never goes down."""
    if wanted is None:
        return installed or offer.default
    if wanted not in SYMBOLIC:
        return wanted
    candidates = [version for version in (installed, offer.default if wanted == "default" else offer.latest) if version]
    return max(candidates, key=release_order, default=None)


def stops(name: str, installed: str, target: str, offer: Offer) -> list[str]:
    """The versions to install in turn. AWS supports moving vpc-cni by one minor at a time only, up or down."""
    if name != "vpc-cni":
        return [target]
    low, high = sorted((_minor(installed), _minor(target)))
    newest_of_minor = {_minor(version): version for version in offer.versions if low < _minor(version) < high}
    return [*sorted(newest_of_minor.values(), key=release_order, reverse=_minor(target) == low), target]


def _minor(version: str) -> tuple[int, ...]:
    return release_order(version)[0][:2]


def version_problems(name: str, version: str | None, offer: Offer, minor: str) -> list[str]:
    if not offer.versions:
        return [f'EKS offers no add-on "{name}" for Kubernetes {minor}. Check the name; eks_addon_info lists those that it offers.']
    if version in offer.versions:
        return []
    newest = ", ".join(reversed(offer.versions[-5:]))
    return [f"Add-on {name} has no version {version} for Kubernetes {minor}. Give default ({offer.default}), latest, or one such as {newest}."]
