"""The time that is left, by a clock that the test moves."""

import pytest

from playlens import progress


@pytest.mark.parametrize(("stored", "left"), [(True, "03:00"), (False, "00:01")])
def test_stored_work_does_not_count_as_speed(monkeypatch, capsys, stored, left):
    now = [0.0]
    monkeypatch.setattr("tqdm.std.time", lambda: now[0])
    token = progress.enabled.set(True)
    with progress.track("Playing", 100) as task:
        task.advance(90, stored=stored)
        now[0] = 20
        task.advance(1)
    progress.enabled.reset(token)
    assert capsys.readouterr().err == f"Playing: 91%, {left} left\n"
