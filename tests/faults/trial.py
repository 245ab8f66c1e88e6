"""One scenario in one account, judged against an undisturbed run."""

from collections import Counter
from dataclasses import dataclass

from tests.faults.scenarios import plant_bystanders
from tests.faults.state import ids, snapshot

# An upgrade checks the insights again whenever it resumes.
# EKS shows a cluster as ACTIVE for a while after DeleteCluster, so a rerun at once cannot know of the first.
REPEATED_ON_RESUMING = {"at once": {"StartInsightsRefresh", "DeleteCluster"}, "when settled": {"StartInsightsRefresh"}}


@dataclass(frozen=True)
class Undisturbed:
    result: dict
    calls: list
    writes: list
    state: dict


class Trial:
    """`start()`, add faults to the box, `attempt()` once or more, then `verify()`. `start()` may be called again."""

    # Both are by scenario, and last for the whole session.
    _undisturbed = {}  # noqa: RUF012
    _arranged = {}  # noqa: RUF012

    def __init__(self, box, run, scenario):
        self.box, self.run, self.scenario = box, run, scenario

    @property
    def undisturbed(self):
        """The first use resets the account, so `start` sees to it."""
        if self.scenario.name not in self._undisturbed:
            self._arrange()
            result = self.run(self.scenario.module, **self.scenario.options)
            self._undisturbed[self.scenario.name] = Undisturbed(
                result, list(self.box.calls), self.box.writes(), snapshot(self.box)
            )
        return self._undisturbed[self.scenario.name]

    def start(self):
        """Leaves the account as the scenario finds it, with no faults and an empty log."""
        assert self.undisturbed.writes
        self._arrange()
        return self

    def _arrange(self):
        """The undisturbed run gets the account as it was built, and every later one a copy."""
        if self.scenario.name in self._arranged:
            restore, self._bystanders = self._arranged[self.scenario.name]
            restore()
            return
        self.box.settings.scale = 1
        self.box.reset()
        plant_bystanders(self.box)
        self._bystanders = ids(self.box)
        self.scenario.arrange(self.box, self.run)
        self.box.settle()
        self.box.calls.clear()
        self._arranged[self.scenario.name] = self.box.save(), self._bystanders

    def attempt(self, **more):
        """The module's result, failed or not."""
        return self.run.attempt(self.scenario.module, **self.scenario.options, **more)

    def finish(self):
        """Runs the module, which must succeed and report a change exactly if a write took effect.

        A run that writes must leave no lock, not even an earlier run's.
        """
        before = len(self.box.writes())
        result = self.attempt()
        assert not result.get("failed"), result["msg"]
        assert result["changed"] == (len(self.box.writes()) > before), result["steps"]
        assert not (result["changed"] and self.box.locks()), result["warnings"]
        return result

    def verify(self):
        """The state is an undisturbed run's, and the bystanders are the very same."""
        self.box.faults.clear()
        assert self._bystanders <= ids(self.box)
        state, expected = snapshot(self.box), self.undisturbed.state
        differing = [key for key in {*state, *expected} if state.get(key) != expected.get(key)]
        assert {key: state.get(key) for key in differing} == {key: expected.get(key) for key in differing}

    def surplus_writes(self):
        """By operation, the writes that took effect beyond an undisturbed run's.

        A repeat under one token counts once.
        """
        return _tally(self.box.writes()) - _tally(self.undisturbed.writes)


class PlannedTrial(Trial):
    """Saves a plan when it starts, and every attempt is bound to that plan."""

    _plans = {}  # noqa: RUF012 - a copy of an account has the same ids, so one plan serves all

    def start(self):
        super().start()
        if self.scenario.name not in self._plans:
            self._plans[self.scenario.name] = super().attempt(save_plan=True)["plan"]
            assert not any(call.write for call in self.box.calls)
        self.plan = self._plans[self.scenario.name]
        return self

    def attempt(self, **more):
        return super().attempt(plan=self.plan, **more)


def _tally(writes):
    distinct = {
        call.params.get("clientRequestToken") or call.params.get("ClientRequestToken") or id(call): call
        for call in writes
    }
    return Counter(call.operation for call in distinct.values())
