"""What the key and the log group share. They hold or guard data, so they outlive the cluster unless marked to go."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar, TypeVar

from ..._aws.errors import Denied
from ..._aws.optional import unless_denied, unless_out_of_reach
from ..._aws.session import Aws
from ..._aws.tags import OUR_PREFIX, Tags, plan_tags
from ..._common.trees import dig
from ..._common.types import Json
from ..._engine.plan import Action, Change, Plan, Step, Write
from ..._engine.upstream import Upstream
from .context import ClusterContext
from .needs import Need
from .resource import BaseResource, Observed

T = TypeVar("T")

# Stored format: the record of `delete_with_cluster`. It is on the resource, as destroy may have no spec and no cluster.
DELETE_TAG = f"{OUR_PREFIX}delete-with-cluster"
# As `log_group.kms_key`, this stands for the key of the cluster's secrets.
CLUSTERS_KEY = "cluster"
OWN_KEY = Need("the cluster's own key")


def key_label(cluster: str) -> str:
    return f"kms_key/{cluster}"


def log_group_label(cluster: str) -> str:
    return f"log_group/{cluster}"


def secrets_key(cluster: Json | None) -> str | None:
    return next((dig(each, "provider.keyArn") for each in dig(cluster, "encryptionConfig") or ()), None)


def if_readable(aws: Aws, service: str, read: Callable[[], T]) -> T | None:
    """For a look that nobody asked for. A caller who does not use these features need have no rights to them."""
    return unless_out_of_reach(read, aws, service, check="", warnings=[])


@dataclass(kw_only=True)
class ObservedData(Observed):
    # Why it must stay although it is marked to go.
    obstacles: list[str] = field(default_factory=list)


ObservedT = TypeVar("ObservedT", bound=ObservedData)


class DataSection(BaseResource[ObservedT]):
    """The live description has `tags`. In a removal, `delete_with_cluster` is what destroy's spec says, if anything."""

    service: ClassVar[str]
    # Says what to do about one that stays.
    when_kept: ClassVar[str]

    def __init__(self, context: ClusterContext, options: Json) -> None:
        super().__init__(context, options)
        self.name = context.name

    @classmethod
    def to_purge(cls, context: ClusterContext) -> list[Json]:
        """Only destroy removes one, in its last steps."""
        return []

    def is_marked(self, live: Json) -> bool:
        return self.context.ownership.owns(live["tags"]) and live["tags"].get(DELETE_TAG) == "true"

    # Tags

    def tag(self, live: Json, tags: Tags) -> Write:
        raise NotImplementedError

    def untag(self, live: Json, keys: list[str]) -> Write:
        raise NotImplementedError

    def creation_tags(self) -> Tags:
        mark = {DELETE_TAG: "true"} if self.want.get("delete_with_cluster") else {}
        return {**self.want.get("tags", {}), **self.context.ownership.tags, **mark}

    def plan_tags_and_mark(self, live: Json) -> Plan:
        plan = plan_tags(
            self.want, live["tags"], tag=lambda tags: self.tag(live, tags), untag=lambda keys: self.untag(live, keys)
        )
        wanted, recorded = self.want.get("delete_with_cluster"), live["tags"].get(DELETE_TAG) == "true"
        if wanted not in (None, recorded):
            step = Step(
                action=Action.UPDATE,
                summary=f"record that destroy {'deletes' if wanted else 'keeps'} it",
                write=self.tag(live, {DELETE_TAG: "true"}) if wanted else self.untag(live, [DELETE_TAG]),
                changes=(Change("delete_with_cluster", recorded, wanted),),
            )
            plan.steps.append(step)
        return plan

    # Removal

    def named(self, live: Json) -> str:
        """How a sentence about it begins."""
        raise NotImplementedError

    def find_obstacles(self, observed: ObservedT, live: Json) -> list[str]:
        """Each completes "... is kept, although delete_with_cluster is set: "."""
        raise NotImplementedError

    def look_if_allowed(self, read: Callable[[], T], observed: ObservedT) -> T | None:
        """A denial is normal for a caller who does not use the feature, so it is told only if the spec asks."""
        if observed.upstream.has_planned_steps:
            return read()
        denials = observed.warnings if self.want.get("delete_with_cluster") else []
        check = f"whether the cluster has a {self.noun}, so none is deleted"
        look = partial(unless_denied, read, check=check, warnings=denials)
        return unless_out_of_reach(look, self.context.aws, self.service, check=check, warnings=observed.warnings)

    def observe(self, upstream: Upstream) -> ObservedT:
        if self.present:
            return super().observe(upstream)
        first = self.context.aws.remember(("first look", self.label), lambda: self._look(upstream))
        # What the run's plan kept stays, whatever changes later.
        goes = first.live and self._is_to_go(first.live) and not first.obstacles
        return self._look(upstream) if goes and upstream.is_applying else first

    def _look(self, upstream: Upstream) -> ObservedT:
        observed = self.new_observed(upstream)
        observed.live = live = self.look_if_allowed(lambda: self.find(observed), observed)
        if live and self._is_to_go(live):
            try:
                observed.obstacles = self.find_obstacles(observed, live)
            except Denied as denied:
                if upstream.has_planned_steps:
                    raise
                observed.obstacles = [f"what else uses it could not be checked. {denied}"]
        return observed

    def _is_to_go(self, live: Json) -> bool:
        return self.is_marked(live) and self.want.get("delete_with_cluster") is not False

    def plan(self, observed: ObservedT) -> Plan:
        if not self.present and observed.live and (reasons := self._reasons_to_keep(observed, observed.live)):
            kept = [f"{self.named(observed.live)} is kept{reason}" for reason in reasons]
            return Plan(warnings=[*observed.warnings, *kept])
        return super().plan(observed)

    def _reasons_to_keep(self, observed: ObservedT, live: Json) -> list[str]:
        asked, option = self.want.get("delete_with_cluster"), f"{self.spec_key}.delete_with_cluster"
        if self._is_to_go(live):
            return [f", although {option} is set: {obstacle}" for obstacle in observed.obstacles]
        if self.is_marked(live):
            return [
                (
                    f": provision marked it for deletion, but this spec does not set {option}. "
                    "To delete it, set that and run destroy again."
                )
            ]
        if asked and (live["tags"] or not observed.warnings):  # Unread tags may hold the record.
            return [
                (
                    f": this spec sets {option}, but no provision has recorded that on it, "
                    f"as one can while the cluster exists. {self.when_kept}"
                )
            ]
        return [f". {self.when_kept}"]
