import pytest

from tests.faults.scenarios import SCENARIOS
from tests.faults.trial import Trial


@pytest.fixture(params=SCENARIOS, ids=lambda scenario: scenario.name)
def trial(request, box, run):
    """Each scenario in turn, not yet started."""
    return Trial(box, run, request.param)
