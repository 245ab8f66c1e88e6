def test_undisturbed_runs_agree(trial):
    """Otherwise a difference under faults would prove nothing."""
    trial.start().finish()
    trial.verify()
    assert not trial.surplus_writes()
