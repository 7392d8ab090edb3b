import sys

from bayesbound.critics import warming
from bayesbound.critics.compiling import awaits_caching
from bayesbound.critics.descent import take_steps


def test_no_second_process_starts_once_the_loops_are_cached(monkeypatch):
    warming._exercise(["network"])
    assert not awaits_caching(take_steps)
    monkeypatch.delattr(warming.subprocess, "Popen")
    warming._share_once.__wrapped__()


def test_a_frozen_program_is_never_started_again(monkeypatch):
    started = []
    monkeypatch.setattr(warming, "awaits_caching", lambda function: True)
    monkeypatch.setattr(warming.subprocess, "Popen", lambda *a, **k: started.append(a))
    monkeypatch.setattr(sys, "executable", "/opt/report-maker")
    warming._share_once.__wrapped__()
    assert not started


def test_a_run_goes_on_where_no_process_may_start(monkeypatch, tmp_path):
    paths = []

    def refuse(command, env, **streams):
        paths.append(env["PYTHONPATH"])
        raise PermissionError

    monkeypatch.setattr(warming, "awaits_caching", lambda function: True)
    monkeypatch.setattr(warming.subprocess, "Popen", refuse)
    monkeypatch.setattr(sys, "path", [*sys.path, tmp_path])
    warming._share_once.__wrapped__()
    assert paths[0].endswith(str(tmp_path))
