import os
import subprocess
import sys

import pytest
import uvloop

from driftmend.source import process


def run(code, folder, timeout=60, **more):
    command = [sys.executable, "-c", code]
    return uvloop.run(process.run(command, env={}, cwd=folder, timeout=timeout, **more))


def test_a_program_that_ends_before_it_is_fed_is_no_error(tmp_path, monkeypatch):
    start = subprocess.Popen

    def start_and_lose_the_race(*command, **more):
        started = start(*command, **more)
        started.wait()
        return started

    monkeypatch.setattr(subprocess, "Popen", start_and_lose_the_race)
    assert run("raise SystemExit(3)", tmp_path, feed=b"unread") == process.Finished(3, b"", "")


def test_more_than_a_pipe_holds_passes_both_ways_at_once(tmp_path):
    code = "import os\nwhile data := os.read(0, 999): os.write(1, data); os.write(2, data)"
    feed = b"0123456789" * 100_000
    assert run(code, tmp_path, feed=feed) == process.Finished(0, feed, feed.decode())


def test_a_program_that_prints_too_much_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "TOTAL_BYTES", 1000)
    code = "import os\nwith open('pid', 'w') as f: f.write(str(os.getpid()))\nwhile 1: print(1)"
    with pytest.raises(process.TooMuchOutput):
        run(code, tmp_path)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_a_program_that_closes_its_pipes_and_hangs_times_out(tmp_path):
    with pytest.raises(TimeoutError):
        run("import os, signal; os.closerange(0, 3); signal.pause()", tmp_path, timeout=0.5)
