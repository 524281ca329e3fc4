"""The memory and the open files of a process over time, as Linux counts them."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness.server import Server


@dataclass
class Gauge:
    server: Server
    peak_mib: float = 0
    resident_mib: list[float] = field(default_factory=list)
    open_files: list[float] = field(default_factory=list)

    def read(self) -> None:
        """A process that is down counts as nothing, so that the series of all processes keep in step."""
        status, files = "", 0
        with suppress(OSError):
            status = Path(f"/proc/{self.server.pid}/status").read_text()
            files = len(os.listdir(f"/proc/{self.server.pid}/fd"))
        mib = {name: int(kib) / 1024 for name, kib in re.findall(r"^(\w+):\s+(\d+) kB", status, re.MULTILINE)}
        self.peak_mib = max(self.peak_mib, mib.get("VmHWM", 0))
        self.resident_mib.append(mib.get("VmRSS", 0))
        self.open_files.append(files)


def floors(series: list[float]) -> tuple[float, float]:
    """The levels to which a series falls back in its third quarter, and in its fourth.

    By the third quarter the caches are full and the node is back. Bursts come and go, but a leak lifts the floor.
    """

    def floor(part: list[float]) -> float:
        return sorted(part)[len(part) // 10] if part else 0

    quarter = max(1, len(series) // 4)
    return floor(series[-2 * quarter : -quarter]), floor(series[-quarter:])


def disk_mib(folder: Path) -> float:
    blocks = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                blocks += os.stat(os.path.join(parent, name)).st_blocks
    return blocks * 512 / (1 << 20)
