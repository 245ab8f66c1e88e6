"""Under a saved plan, fix what EKS or an autoscaler would otherwise decide on the day of the apply."""

from __future__ import annotations

from functools import partial

from ..._aws.eks.catalogue import latest_release
from ..._aws.optional import unless_denied
from ..._aws.session import Aws
from ..._common.trees import dig
from ..._common.types import Json
from ..._common.versions import minors_after
from .machines import default_ami_type
from .observed import ObservedNodegroup
from .review import minor_to_create
from .roll import LATEST, is_custom, target_minor


def pin(aws: Aws, observed: ObservedNodegroup) -> None:
    # A group that is being deleted is observed again as a new one.
    if not aws.resolutions.is_binding or dig(observed.live, "status") == "DELETING":
        return
    _leave_size_to_autoscaler(aws, observed)
    if observed.live:
        _pin_rolls(aws, observed, observed.live)
    else:
        _pin_creation(aws, observed)


def _leave_size_to_autoscaler(aws: Aws, observed: ObservedNodegroup) -> None:
    """A desired_size that the plan had no need to set is not set back after an autoscaler has moved it."""
    want, live = observed.want, observed.live
    if (size := dig(want, "scaling_config.desired_size")) is None:
        return
    symbol = f"node group {want['name']} needs no resizing to {size}"
    is_met = aws.resolutions.resolve(symbol, lambda: not live or dig(live, "scalingConfig.desiredSize") == size)
    if live and is_met:
        want["scaling_config"] = {key: value for key, value in want["scaling_config"].items() if key != "desired_size"}


def _pin_creation(aws: Aws, observed: ObservedNodegroup) -> None:
    want, minor = observed.want, minor_to_create(observed)
    may_have_own_image = observed.has_own_image or (want.get("launch_template") and observed.template is None)
    if minor and not may_have_own_image and want.get("release_version") in (None, LATEST):
        ami_type = want.get("ami_type") or default_ami_type(minor)
        if release := _newest(aws, observed, ami_type, minor):
            want.update(ami_type=ami_type, release_version=release)


def _pin_rolls(aws: Aws, observed: ObservedNodegroup, live: Json) -> None:
    start, target = live["version"], target_minor(observed.want, live)
    if target != start and not is_custom(live):
        for minor in minors_after(start, target) or [target]:
            if release := _newest(aws, observed, live["amiType"], minor):
                observed.pinned_releases[minor] = release


def _newest(aws: Aws, observed: ObservedNodegroup, ami_type: str, minor: str) -> str | None:
    check = f"which release of {ami_type} is the newest, so the plan leaves that to EKS"

    def read() -> str:
        read_latest = partial(latest_release, aws, ami_type, minor)
        return unless_denied(read_latest, check=check, warnings=observed.warnings) or ""

    # What the plan could not pin stays so, even if the role that applies it may read more.
    return aws.resolutions.resolve(f"pinned release of {ami_type} for {minor}", read) or None
