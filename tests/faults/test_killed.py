"""A run that is killed after any write is finished by the next one."""

import pytest

from tests.faults.depth import sample
from tests.faults.kills import cut_off, kill_every_run, sigkill
from tests.faults.marks import one_scenario
from tests.faults.scenarios import SCENARIOS
from tests.faults.state import under_way
from tests.faults.trial import REPEATED_ON_RESUMING, Trial

RERUNS = tuple(REPEATED_ON_RESUMING)

pytestmark = pytest.mark.usefixtures("own_folder")


def rerun_ends_well(trial, rerun):
    earlier, left = len(trial.box.calls), trial.box.lock_writes()[-1]
    trial.finish()
    # On the killed run's machine, one look is enough to take its lock over, unless it died in the middle of a claim.
    for_lock = [call.operation for call in trial.box.calls[earlier:] if call.is_for_lock]
    assert for_lock[:2] in ([], ["GetParameter", "PutParameter"]) or "claimed" in left.params["Value"]
    assert under_way(trial.box) == []
    trial.verify()
    assert set(trial.surplus_writes()) <= REPEATED_ON_RESUMING[rerun]


def cases(quick, purpose):
    every = [pytest.param(scenario, rerun, id=f"{scenario.name}-{rerun}") for scenario in SCENARIOS for rerun in RERUNS]
    return sample(every, quick, purpose)


@pytest.mark.parametrize(("scenario", "rerun"), cases(2, "one kill"))
def test_cut_off_after_each_write_in_turn(box, run, scenario, rerun, subtests):
    trial = Trial(box, run, scenario)
    for count in sample(range(1, len(trial.undisturbed.writes) + 1), 1, scenario.name, rerun):
        with subtests.test(after_write=count):
            assert cut_off(trial.start(), count)
            if rerun == "when settled":
                box.settle()
            rerun_ends_well(trial, rerun)


@pytest.mark.parametrize(("scenario", "rerun"), cases(1, "many kills"))
def test_every_run_is_cut_off_until_one_has_nothing_left_to_write(box, run, scenario, rerun):
    trial = Trial(box, run, scenario).start()
    kill_every_run(trial, rest=lambda _written: rerun == "when settled", repeated=REPEATED_ON_RESUMING[rerun])
    assert under_way(box) == []
    assert not trial.finish()["changed"]
    rerun_ends_well(trial, rerun)


@one_scenario("sigkill")
@pytest.mark.parametrize("share", sample([0, 0.5, 1], 1, "sigkill"))
def test_sigkill_of_a_real_process(trial, share, tmp_path):
    """What a real death adds is the same at each write, so the first, one in the middle and the last stand for all."""
    sigkill(trial.start(), max(1, round(share * len(trial.undisturbed.writes))), tmp_path)
    rerun_ends_well(trial, "at once")
