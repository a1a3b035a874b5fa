"""`why` names each cause, and the next thing to do."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import takewhile

import pytest

from tests.e2e.seeing.world import World
from tests.support.waiting import eventually

SYSTEM = "driftmend-system"
CAUSES = {
    "a failed image pull": (
        "gitsync/default",
        "cannot pull the image registry.example/web:missing: not found",
        "Correct the image's name or tag",
    ),
    "a crash loop": (
        "module/crashing",
        "keeps crashing with exit code 3",
        "-n pods -c app --previous`",
    ),
    "an out-of-memory kill": (
        "module/hungry",
        "killed for running out of memory, at its limit of 64Mi",
        "Raise its memory limit",
    ),
    "an unschedulable pod": ("module/homeless", "3 Insufficient cpu", "or add a node"),
    "an exceeded quota": (
        "memcached/big",
        "ResourceQuota full/small would be exceeded (requested: pods=1",
        "`kubectl describe resourcequota/small -n full`",
    ),
    "a missing Secret": (
        "module/keyless",
        "Secret pods/db-login does not exist",
        "Create that Secret",
    ),
    "a missing Secret in a volume": (
        "module/unmounted",
        "Secret pods/web-tls does not exist",
        "Create that Secret",
    ),
    "a policy": (
        "gitsync/policy",
        "The mandatory policy no-privileged blocks Deployment policy/agent",
        "--policy-config",
    ),
    "a closed window": (
        "gitsync/frozen",
        "outside its sync windows",
        "`driftmend trigger --force gitsync/frozen`",
    ),
    "a held prune": (
        "gitsync/pruned",
        "holds back a prune: 7 of 8 children would be deleted",
        "`driftmend approve pruned --revision ",
    ),
    "bad Git credentials": (
        "gitsync/locked",
        "does not accept the credentials",
        f"Put valid credentials into Secret {SYSTEM}/git-login",
    ),
    "a missing right": (
        "gitsync/tenant",
        f"system:serviceaccount:{SYSTEM}:deployer may not get configmaps in tenant",
        "Bind a Role",
    ),
    "a stack's exception": (
        "banner/narrow",
        "banner.py:13: ZeroDivisionError",
        "`driftmend render`",
    ),
}


ASKING = """
import sys
from driftmend.cli.main import driftmend

for line in sys.stdin:
    driftmend(["why", *line.split()], standalone_mode=False)
    print(flush=True)
"""


@pytest.fixture(scope="module")
def why(world: World) -> Iterator[Callable[[str], dict[str, str]]]:
    """The command's labelled lines. One process runs it each time, as starting costs the most."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    env = os.environ | world.driftmend.env
    with subprocess.Popen([sys.executable, "-c", ASKING], env=env, **pipes) as process:

        def ask(arguments: str) -> dict[str, str]:
            print(arguments, file=process.stdin, flush=True)
            _verdict, *lines = takewhile(str.strip, process.stdout)
            return dict(line.split(":", 1) for line in lines)

        yield ask


@pytest.mark.parametrize("trouble", CAUSES)
def test_why_names_the_cause(why, trouble: str):
    owner, cause, remedy = CAUSES[trouble]

    def names_it() -> dict[str, str]:
        said = why(owner)
        assert cause in said.get("Cause", "")
        return said

    assert remedy in eventually(names_it)["Next"]


def test_the_trail_leads_from_the_gitsync_to_the_pod(world: World):
    def trail() -> list[str] | None:
        why = world.report("gitsync", SYSTEM, "default")["why"]
        return why["trail"] if "cannot pull" in why["sentence"] else None

    kinds = [ref.split("/")[0] for ref in eventually(trail)]
    assert kinds == ["GitSync", "Module", "Deployment", "Pod"]


def test_a_pod_that_is_only_starting_is_no_fault(world: World):
    why = world.report("module", "pods", "web")["why"]
    assert why["sentence"].startswith("Deployment pods/web is not ready yet")
    assert why["next"].startswith("Wait")


def test_a_ready_owner_learns_of_the_window_above_it(world: World):
    world.within(SYSTEM).until("GitSync", "frozen", "Synced", "False", "WindowClosed")
    report = world.report("memcached", "frozen", "cache")
    assert report["why"]["verdict"] == "Memcached frozen/cache is Ready."
    assert "outside its sync windows" in report["why"]["sentence"]
    assert [(c["path"], c["live"], c["intent"]) for c in report["held"]] == [
        ("spec.size", "1", "3")
    ]


def test_a_held_prune_lists_what_it_would_delete(world: World):
    held = eventually(lambda: world.report("gitsync", SYSTEM, "pruned")["held"])
    assert (held[0]["op"], held[0]["subject"]) == ("delete", "ConfigMap pruned/page-1")
