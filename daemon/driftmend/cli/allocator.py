"""Has glibc give the memory of large values back to the system."""

import asyncio
import ctypes
import os
import platform
import time

TRIM_SECONDS = 2

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LARGE = 512 * 1024
_SPARE = 4 * 1024 * 1024
_WORK = 1.0
"""CPU seconds within one interval. A trim stalls the daemon, and light work frees too little."""
_IS_GLIBC = platform.libc_ver()[0] == "glibc"


def return_large_blocks() -> None:
    """glibc raises its threshold with each large block freed, and then keeps them in its heaps."""
    if _IS_GLIBC and "MALLOC_MMAP_THRESHOLD_" not in os.environ:
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGE)
        mallopt(_M_TRIM_THRESHOLD, _SPARE)


async def keep_trimming() -> None:
    """By itself glibc returns only the top of a heap, and none of the gaps below."""
    was_busy = False
    while _IS_GLIBC:
        before = time.process_time()
        await asyncio.sleep(TRIM_SECONDS)
        is_busy = time.process_time() - before > _WORK
        if is_busy or was_busy:
            ctypes.CDLL(None).malloc_trim(0)
        was_busy = is_busy
