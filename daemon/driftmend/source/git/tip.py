"""Asks a remote about one ref, and is sent no other.

`git ls-remote` has the server send every ref, and applies its patterns afterwards. `git fetch`
names what it wants in a `ref-prefix` (gitprotocol-v2), but prints no id without downloading. So
this runs a fetch that excludes all that it finds, and reads the answer from git's packet trace.
"""

import re
from pathlib import Path

import structlog

from driftmend.source import process
from driftmend.source.git.command import Git

FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
_ID = "[0-9a-f]{40}(?:[0-9a-f]{24})?"

log = structlog.get_logger()


async def tip_of(git: Git, ref: str) -> str | None:
    """The commit of `HEAD` or of a full name. None if the trace has none, as with dumb HTTP."""
    try:
        packets = await _packets(git, ref)
    except OSError as error:
        log.warning("cannot ask a remote for one ref alone", cause=str(error))
        return None
    # An annotated tag's commit follows it: on its line, or before version 2 on the next.
    rows = re.findall(rf"< ({_ID}) {re.escape(ref)}(?:\^\{{\}})?((?: |\\0).*)?\n", packets)
    if not rows:
        return None
    named, attributes = rows[-1]
    peeled = re.search(f" peeled:({_ID})", attributes)
    return peeled[1] if peeled else str(named)


async def _packets(git: Git, ref: str) -> str:
    with process.scratch("git") as empty:
        _init(empty)
        (trace := empty / "trace").touch()
        refspecs = (f"{ref}*:refs/found/x*", "^*")  # a pattern may match nothing
        await git.call(FETCH, refspecs, empty, more={"GIT_TRACE_PACKET": str(trace)})
        return trace.read_text(errors="replace")


def _init(folder: Path) -> None:
    """The least that git takes for a repository. The cache may be missing, damaged or locked."""
    (folder / "objects").mkdir()
    (folder / "refs").mkdir()
    (folder / "HEAD").write_text("ref: refs/heads/main\n")
