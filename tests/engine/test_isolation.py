"""A stack's fault costs its own resource, and nothing else."""

import asyncio
import os
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from driftmend.core.problems import Problem, Reason
from tests.engine.trials import STACKS, is_running, marked, running, trial
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

wait_until = partial(eventually, timeout=20)


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("raises", "ValueError: no good: <object object>"),
        ("raises_in_apply", "ZeroDivisionError: division by zero"),
        ("raises_on_secret", "ValueError on a secret value, so its message is withheld"),
        ("quotes_secret", "ValueError: [secret] is weak"),
        ("bad_input", "ValueError: unexpected input of type object for text in ConfigMap"),
        ("logs_error", "not today"),
        ("exits", "the stack called sys.exit(3)"),
        ("exits_in_apply", "the stack called sys.exit(0)"),
        ("exits_hard", "the stack ended its process with os._exit"),
        ("segfaults", "the stack crashed its process: Segmentation fault"),
        ("recurses", "RecursionError: maximum recursion depth exceeded"),
        ("eats_memory", "the stack ran out of memory"),
    ],
)
def test_a_fault_names_the_users_line_and_the_next_render_works(trials, case, message):
    render = trials.case(case)
    assert render.problems == (Problem(Reason.RENDER_FAILED, message, marked(case)),)
    assert render.intents == ()
    assert len(trials.case("plain").intents) == 2


def test_an_output_in_an_f_string_is_an_error_not_a_value(trials):
    (problem,) = trials.case("formats_output").problems
    assert problem.origin == marked("formats_output")
    assert "apply" in problem.message


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("float('nan')", "spec.a is not a finite number"),
        ("2**63", "spec.a does not fit in 64 bits"),
        ("{1: 2}", "spec.a has a key of type int"),
        ("pulumi.StringAsset('x')", "spec.a is an asset"),
        ("chr(0xD800)", "not valid UTF-8"),
    ],
)
def test_a_value_that_json_cannot_hold_is_named(trials, value, words):
    (problem,) = trials.case("evaluate", text=f"allow_list(spec={{'a': {value}}})").problems
    assert words in problem.message
    assert problem.origin == marked("allow_list")


def test_an_endless_loop_is_stopped_and_named_by_its_head():
    async def both(engine):
        return await asyncio.gather(*(engine.render(trial(case), {}) for case in cases))

    cases = ("loops", "backtracks")
    message = "the stack did not finish in the time allowed (1s)"
    with running(STACKS, timeout=1) as trials:
        for case, render in zip(cases, trials.run(both(trials.engine)), strict=True):
            assert render.problems == (Problem(Reason.RENDER_FAILED, message, marked(case)),)


def test_others_are_rendered_while_many_hang(trials, tmp_path):
    async def scenario(engine):
        owners = [trial("waits_for", str(tmp_path)) for _ in range(8)]
        hanging = [asyncio.create_task(engine.render(owner, {})) for owner in owners]
        await asyncio.sleep(0)
        render = await engine.render(trial("plain"), {})
        finished = [task for task in hanging if task.done()]
        (tmp_path / "go").touch()
        await asyncio.gather(*hanging)
        return render, finished

    render, finished = trials.run(scenario(trials.engine))
    assert (len(render.intents), finished) == (2, [])
    workers = [file.name for file in tmp_path.glob("[0-9]*")]
    wait_until(lambda: sum(map(is_running, workers)) <= 2)


def test_a_cancelled_render_ends_its_worker(trials, tmp_path):
    async def scenario(engine):
        task = asyncio.create_task(engine.render(trial("waits_for", str(tmp_path)), {}))
        await asyncio.to_thread(wait_until, lambda: os.listdir(tmp_path))
        task.cancel()
        await asyncio.wait([task])

    trials.run(scenario(trials.engine))
    (pid,) = os.listdir(tmp_path)
    wait_until(lambda: not is_running(pid))


def test_a_workers_death_is_not_remembered(trials, tmp_path):
    owner = trial("dies_once", str(tmp_path / "died"))
    assert trials.render(owner).problems
    assert not trials.render(owner).problems


def test_nothing_is_carried_from_one_render_to_the_next(trials):
    assert trials.case("leaves_things").exports == {"found": "nothing"}
    assert trials.case("leaves_things").exports == {"found": "nothing"}
    render = trials.case("late_input")
    assert [intent.key.name for intent in render.intents] == ["first", "second"]


def test_a_worker_that_grows_is_replaced(trials):
    trials.case("plain")
    assert trials.case("leaks").exports["pid"] != trials.case("introspects").exports["pid"]


def test_workers_ignore_the_current_folder_and_hash_alike_after_a_restart(trials):
    before = trials.case("introspects").exports
    assert not {"", ".", os.getcwd()} & set(before["path"])

    os.kill(before["fork_server"], signal.SIGKILL)
    wait_until(lambda: not is_running(before["fork_server"]))
    for _ in range(2):  # The idle workers outlive it.
        trials.case("exits_hard")
    after = trials.case("introspects").exports
    assert after["fork_server"] != before["fork_server"]
    assert after["hash"] == before["hash"]


DAEMON = """
import asyncio, sys
from pathlib import Path
from driftmend.engine.engine import Engine
from tests.engine.trials import trial

async def main():
    async with Engine([Path(sys.argv[1])], timeout=100, load_timeout=100) as engine:
        assert (await engine.render(trial("plain"), {})).intents
        assert await engine.validate([trial("plain")]) == [[]]
        loaded = [name for name in sys.modules if name.startswith(("pulumi", "pydantic", "trial"))]
        print("loaded", *loaded, *(name for name in sys.modules if "driftmend_folder" in name))
        await engine.render(trial("hangs_in_program"), {})

try:
    asyncio.run(main())
except KeyboardInterrupt:
    pass
"""


def signal_daemon_once_stuck(folder, number):
    """Returns all that it wrote, after the processes that its stack named have gone."""
    with subprocess.Popen(
        [sys.executable, "-u", "-c", DAEMON, folder],
        cwd=Path(__file__).parents[2],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as daemon:
        output = ""
        while "pids" not in (line := daemon.stdout.readline()):
            assert line, output
            output += line
        os.killpg(daemon.pid, number)  # The whole group, as a terminal does.
        output += daemon.stdout.read()
    pids = line.partition("pids")[2].partition("end")[0].split()
    assert pids
    wait_until(lambda: not any(map(is_running, pids)))
    return output


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_daemon_imports_no_stack_and_leaves_no_process_or_traceback(number):
    assert signal_daemon_once_stuck(STACKS, number) == "loaded\n"


def test_a_killed_daemon_leaves_no_process_stuck_in_an_import(tmp_path):
    (tmp_path / "stuck.py").write_text(
        "import os, time\nos.write(1, b'pids %d end' % os.getpid())\ntime.sleep(100)\n"
    )
    assert signal_daemon_once_stuck(tmp_path, signal.SIGKILL) == ""


def test_a_death_fails_only_its_own_render_of_a_batch(trials, tmp_path):
    owners = [trial("plain"), trial("dies_once", str(tmp_path / "died")), trial("plain")]

    async def together(engine):
        return await asyncio.gather(*(engine.render(owner, {}) for owner in owners))

    assert [bool(each.problems) for each in trials.run(together(trials.engine))] == [0, 1, 0]
