"""One server's clocks, disk and source address, as shim.c makes them."""

import ctypes
import mmap
import os
import random
import struct
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .server import Frontend
from .waiting import assert_waiting

USUAL_SYNC_US = 1000
_SECOND_NS = 10**9
# Far enough ahead that the server sees a new drift before it begins, so its clock never steps back.
_DRIFT_NOTICE_NS = 100_000_000
# The server's timers are rounded to milliseconds.
_TIMER_MARGIN = 0.01
# An inode, and the length of its file that has been synced.
_LEDGER_ENTRY = struct.Struct("=QQ")


class _Drift(ctypes.Structure):
    start: int
    end: int
    permille: int
    carried: int

    _fields_ = (
        ("start", ctypes.c_int64),
        ("end", ctypes.c_int64),
        ("permille", ctypes.c_int64),
        ("carried", ctypes.c_int64),
    )

    def gained_ns(self, now: int) -> int:
        until = min(max(now, self.start), self.end)
        return self.carried + (until - self.start) * self.permille // 1000


class _Control(ctypes.Structure):
    """The same layout as `struct control` in shim.c."""

    _fields_ = (
        ("wall_offset_s", ctypes.c_int64),
        ("monotonic_offset_ns", ctypes.c_int64),
        ("stopped_at_ns", ctypes.c_int64),
        ("sync_us", ctypes.c_int64),
        ("disk_stalled", ctypes.c_int64),
        ("disk_full", ctypes.c_int64),
        ("refused_writes", ctypes.c_int64),
        ("current_drift", ctypes.c_int64),
        ("drifts", _Drift * 2),
    )

    def running_clock_ns(self) -> int:
        """What the server's monotonic clock shows now, unless it is stopped."""
        now = time.monotonic_ns()
        drift: _Drift = self.drifts[self.current_drift]
        offset: int = self.monotonic_offset_ns
        return now + drift.gained_ns(now) + offset


def _library_in(folder: Path) -> Path:
    library = folder / "shim.so"
    if not library.exists():
        flags = ["-shared", "-fPIC", "-O2", "-Wall", "-Werror"]
        subprocess.run(["cc", *flags, "-o", library, Path(__file__).with_name("shim.c"), "-ldl"], check=True)
    return library


class Shim:
    """Start the server with `env`. Shims that share a `folder` need a `name` each.

    Files under `disk` can run out of room and lose what was not synced. With a `source`, the server calls others from
    that address.
    """

    def __init__(
        self, folder: Path, name: str = "server", *, disk: Path | None = None, source: str | None = None
    ) -> None:
        self._disk = disk
        self._ledger = folder / f"{name}.ledger"
        control = folder / f"{name}.control"
        control.write_bytes(bytes(ctypes.sizeof(_Control)))
        with control.open("r+b") as file:
            self._control = _Control.from_buffer(mmap.mmap(file.fileno(), 0))
        self.set_sync_time(USUAL_SYNC_US)

        self.env = {"LD_PRELOAD": str(_library_in(folder)), "SHIM_CONTROL": str(control)}
        if disk:
            self._ledger.touch()
            self.env |= {"SHIM_DISK": str(disk.resolve()), "SHIM_LEDGER": str(self._ledger)}
        if source:
            self.env["SHIM_SOURCE"] = source

    def set_wall_offset(self, seconds: int) -> None:
        """How far the wall clock is ahead of the true one."""
        self._control.wall_offset_s = seconds

    def skip_wall_time(self, seconds: int) -> None:
        self._control.wall_offset_s += seconds

    def skip_monotonic_time(self, seconds: int) -> None:
        self._control.monotonic_offset_ns += seconds * _SECOND_NS

    def drift(self, speed: float, seconds: float) -> None:
        """Runs the monotonic clock at `speed` times the true one for a while, after any earlier drift has ended."""
        last: _Drift = self._control.drifts[self._control.current_drift]
        start = max(time.monotonic_ns() + _DRIFT_NOTICE_NS, last.end)
        end = start + int(seconds * _SECOND_NS)
        # C rounds a loss towards zero and Python rounds it down. One more keeps the clock from stepping back.
        carried = last.gained_ns(last.end) + 1
        spare = 1 - self._control.current_drift
        self._control.drifts[spare] = _Drift(start, end, round((speed - 1) * 1000), carried)
        self._control.current_drift = spare

    def stop_clock(self, server: Frontend) -> "StoppedClock":
        """Stops the monotonic clock, so that a time-out can be tested on a clock that only the test moves."""
        # A little ahead, so that the server never sees it step back.
        self._control.stopped_at_ns = self._control.running_clock_ns() + _SECOND_NS
        return StoppedClock(self._control, server)

    @contextmanager
    def disk_stalled(self) -> Iterator[None]:
        """No sync returns until the block ends, whether or not its file is under `disk`."""
        self._control.disk_stalled = True
        try:
            yield
        finally:
            self._control.disk_stalled = False

    def set_sync_time(self, microseconds: int) -> None:
        """How long each sync under `disk` takes."""
        self._control.sync_us = microseconds

    def set_full(self, full: bool) -> None:
        assert self._disk, "this shim has no disk"
        self._control.refused_writes = 0
        self._control.disk_full = full

    def sync_all(self) -> None:
        """Makes the files durable that another program has put on the disk."""
        with self._ledger.open("ab") as ledger:
            for path in self._files():
                file = path.stat()
                ledger.write(_LEDGER_ENTRY.pack(file.st_ino, file.st_size))

    def unsynced(self) -> dict[Path, range]:
        """The offsets in each file that a power cut could lose."""
        durable: dict[int, int] = dict(_LEDGER_ENTRY.iter_unpack(self._ledger.read_bytes()))
        files = {path: path.stat() for path in self._files()}
        ends = {path: range(durable.get(file.st_ino, 0), file.st_size) for path, file in files.items()}
        return {path: end for path, end in ends.items() if end}

    def lose_unsynced(self, torn: random.Random | None = None) -> int:
        """Cuts each file of a dead server to its synced length or, if `torn`, anywhere after it. Returns the loss."""
        lost = 0
        for path, end in self.unsynced().items():
            kept = torn.randint(end.start, end.stop) if torn else end.start
            os.truncate(path, kept)
            lost += end.stop - kept
        return lost

    def damage_unsynced(self, rng: random.Random) -> int:
        """Leaves each file of a dead server its length, but puts zeros or noise in some of what was not synced.

        A disk may store a file's new length, or its later blocks, before the rest. Returns the bytes overwritten.
        RocksDB's manifests are spared: a node stops on any damage to one.
        """
        damaged = 0
        for path, end in self.unsynced().items():
            if path.name.startswith("MANIFEST-"):
                continue
            start = rng.choice([end.start, rng.choice(end)])
            length = rng.choice([end.stop - start, rng.randint(1, end.stop - start)])
            with path.open("r+b") as file:
                file.seek(start)
                damaged += file.write(rng.choice([bytes(length), rng.randbytes(length)]))
        return damaged

    def _files(self) -> list[Path]:
        assert self._disk, "this shim has no disk"
        return sorted(path for path in self._disk.rglob("*") if path.is_file())


class StoppedClock:
    """A server's monotonic clock. Resume it before a change: one that is turned away is resent only after a pause."""

    def __init__(self, control: _Control, server: Frontend) -> None:
        self._control = control
        self._server = server

    def advance(self, seconds: float) -> None:
        # The first request lets the server set the timers that it is about to, and the second wakes it to fire them.
        self._server.client().anonymous().get("/healthz").ok()
        self._control.stopped_at_ns += round(seconds * _SECOND_NS)
        self._server.client().anonymous().get("/healthz").ok()

    def resume(self) -> None:
        behind = self._control.stopped_at_ns - self._control.running_clock_ns()
        self._control.monotonic_offset_ns += behind + _SECOND_NS
        self._control.stopped_at_ns = 0

    def assert_end_after(self, seconds: float, *calls: Future[Any]) -> None:
        """Advances by that long. No call may end just before, and all must have ended just after."""
        self.advance(seconds - _TIMER_MARGIN)
        assert_waiting(*calls)
        self.advance(2 * _TIMER_MARGIN)
        assert not wait(calls, 30).not_done, f"still waiting after {seconds} s"
