"""The CPU time of servers, which unlike elapsed time hardly depends on what else the machine does."""

import ctypes
import time
from collections.abc import Callable

from harness import Process


def cpu_seconds(process: Process) -> float:
    """Of all its threads, those that have ended too."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(clock)) == 0, f"{process} has ended"
    return time.clock_gettime(clock.value)


def cost(process: Process, work: Callable[[], object], times: int = 1) -> float:
    """The CPU time that the process spends while `work` is done that many times."""
    before = cpu_seconds(process)
    for _ in range(times):
        work()
    return cpu_seconds(process) - before


def least_cost(process: Process, work: Callable[[], object], times: int = 1) -> float:
    """The least of three tries, since background work only adds."""
    return min(cost(process, work, times) for _ in range(3))
