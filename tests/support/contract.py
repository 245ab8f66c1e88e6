"""The promises that every module makes, as one check."""

from tests.support.modules import writes


def converges(run, box, module, options):
    """Check mode predicts, the run does just that with no call rejected, and a rerun writes nothing."""
    box.calls.clear()
    preview = run(module, check=True, **options)
    assert [call.operation for call in box.calls if call.write] == []

    done = run(module, **options)
    assert (preview["changed"], done["changed"]) == (True, True)
    assert writes(preview) == writes(done)
    assert preview["diff"]["before"] != preview["diff"]["after"]
    assert box.rejected() == []

    is_unchanged(run, box, module, options)
    return done


def is_unchanged(run, box, module, options):
    box.calls.clear()
    for check in (True, False):
        result = run(module, check=check, **options)
        assert (result["changed"], result["steps"], result["update_ids"]) == (False, [], [])
    assert [call.operation for call in box.calls if call.write] == []
    return result


def refuses(run, box, module, options, *fragments):
    """In check mode and for real, with nothing sent."""
    box.calls.clear()
    for check in (True, False):
        result = run.fails(module, check=check, **options)
        assert (result["changed"], result["steps"]) == (False, [])
        for fragment in fragments:
            assert fragment in result["msg"]
    assert [call.operation for call in box.calls if call.write] == []
    return result


def sent(box, operation):
    return [call.params for call in box.writes() if call.operation == operation]
