"""What the daemon keeps does not grow with the commits that it has applied."""

import platform
import signal
import subprocess
import sys

import pytest

from tests.support.manifests import configmap
from tests.support.waiting import eventually

COUNT = 5
MAPPED_BLOCKS = """
import ctypes
from driftmend.cli.allocator import return_large_blocks

class Info(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in "a b c mapped e f g h i j".split()]

mallinfo = ctypes.CDLL(None).mallinfo
mallinfo.restype = Info
return_large_blocks()
bytearray(8_000_000)
before, kept = mallinfo().mapped, [bytearray(900_000) for _ in range(20)]
print(mallinfo().mapped - before)
"""
FREED_BYTES = """
import asyncio, contextlib, mmap
from driftmend.cli import allocator

def resident():
    return int(open("/proc/self/statm").read().split()[1]) * mmap.PAGESIZE

allocator.TRIM_SECONDS, allocator._WORK = 0, 0
kept = [b"x" * size for size in [100_000] * 1000][::10]
before = resident()
with contextlib.suppress(TimeoutError):
    asyncio.run(asyncio.wait_for(allocator.keep_trimming(), 0.2))
print(before - resident())
"""


def test_large_values_are_level_after_the_second_commit(replica, sync):
    def commit(turn):
        names = [f"large-{number}" for number in range(2 * COUNT)]
        made = [configmap(name, text=f"{name}.{turn}".ljust(100_000, "x")) for name in names]
        renamed = {f"renamed-{turn}.yaml": made[COUNT:]}
        gone = {f"renamed-{turn - 1}.yaml": None} if turn else {}
        sync.push({f"{n}.yaml": made[n] for n in range(COUNT)} | renamed | gone)

    def alive():
        replica.daemon.scheduled_runs(2)
        replica.daemon.process.send_signal(signal.SIGUSR2)
        return int(replica.daemon.process.stdout.readline())

    for turn in range(2):
        commit(turn)
    level = min(alive(), alive())
    assert level >= 2 * COUNT
    for turn in range(2, 5):
        commit(turn)
    # The watch's last line and the like come and go.
    eventually(lambda: alive() < level + COUNT, 5)


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is tuned")
def test_large_blocks_stay_out_of_the_heap_after_a_larger_one_was_freed():
    done = subprocess.run([sys.executable, "-c", MAPPED_BLOCKS], capture_output=True, check=True)
    assert int(done.stdout) >= 18  # a few may fit into a gap


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is tuned")
def test_the_gaps_in_the_heap_are_returned():
    done = subprocess.run([sys.executable, "-c", FREED_BYTES], capture_output=True, check=True)
    assert int(done.stdout) > 50_000_000
