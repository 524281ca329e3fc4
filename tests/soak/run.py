"""One run: the set-up, the load with a node down for a stretch, and the audit."""

import random
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path

from harness import Node
from harness.tenant import Tenant

from . import report, testbed
from .feed import Feed
from .filters import Filters
from .gauges import Gauge, disk_mib
from .histories import Histories
from .lifecycle import Lifecycle
from .nuisances import Nuisances
from .patience import GIVE_UP_AFTER
from .scans import Scans
from .transfers import Transfers
from .workload import Actor, Workload, in_parallel
from .writers import Writers

# The two tenants take them in turn.
WORKLOADS = [Histories, Writers, Scans, Lifecycle, Nuisances, Filters, Transfers, Feed]
# As shares of the run.
NODE_GOES = 1 / 5
NODE_RETURNS = 1 / 3


class Run:
    """The first crash or wrong answer ends it."""

    def __init__(self, bed: testbed.Testbed, scale: float) -> None:
        self.cluster = bed.cluster
        self.failures: list[str] = []
        self.stopping = threading.Event()
        self.gauges = [Gauge(server) for server in self.cluster.processes]
        tenants = cycle([Tenant.create(self.cluster.client()) for _ in range(2)])
        self.workloads = [kind(bed, next(tenants).admin.key, scale, self.stopping) for kind in WORKLOADS]
        self.down: Node | None = None

    def set_up(self) -> None:
        in_parallel(lambda workload: workload.set_up(), self.workloads)
        for workload in self.workloads:
            workload.tally.reset()

    def load(self, seconds: float) -> None:
        threads = [
            threading.Thread(target=self._act, args=(workload, actor), name=workload.name, daemon=True)
            for workload in self.workloads
            for actor in workload.actors()
        ]
        for thread in threads:
            thread.start()
        try:
            self._watch(seconds * NODE_GOES)
            if not self.stopping.is_set():
                self._do_without_the_leader(seconds * (NODE_RETURNS - NODE_GOES))
            self._watch(seconds * (1 - NODE_RETURNS))
        finally:
            self.stopping.set()
        deadline = time.monotonic() + GIVE_UP_AFTER
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        self.failures += {f"a client of {thread.name} is stuck" for thread in threads if thread.is_alive()}

    def audit(self) -> None:
        for workload in self.workloads:
            self.attempt(workload.name, workload.audit)
        self.attempt("the nodes", self.cluster.wait_converged)
        for gauge in self.gauges:
            gauge.read()

    def attempt(self, who: str, step: Callable[[], object]) -> None:
        try:
            step()
        except Exception:
            self._fail(f"{who}: {traceback.format_exc(limit=-3)[:2000]}")

    def _fail(self, why: str) -> None:
        self.failures.append(why)
        self.stopping.set()

    def _act(self, workload: Workload, actor: Actor) -> None:
        while not self.stopping.wait(actor.pause * random.uniform(0.2, 1.8)):
            self.attempt(workload.name, actor.step)

    def _do_without_the_leader(self, seconds: float) -> None:
        self.down = self.cluster.leader()
        print(f"Killing the leader, {self.down.name}")
        self.down.kill()
        self._watch(seconds)
        print(f"Starting {self.down.name}")
        self.down.start()
        self.down = None

    def _watch(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not self.stopping.wait(1):
            for gauge in self.gauges:
                gauge.read()
                if not gauge.server.running and gauge.server is not self.down:
                    self._fail(f"{gauge.server.name} exited with {gauge.server.wait()}")


def run(folder: Path, seconds: float, scale: float) -> list[str]:
    """Prints the figures, and returns what failed."""
    began = time.monotonic()
    with testbed.started(folder) as bed:
        soak = Run(bed, scale)
        soak.set_up()
        print(f"Set up in {time.monotonic() - began:.0f} s. Running for {seconds:.0f} s")
        soak.attempt("the run", partial(soak.load, seconds))
        was_whole = not soak.failures
        if was_whole:
            soak.audit()

        report.show(soak.workloads, soak.gauges)
        print(f"Disk in use: {disk_mib(folder):.0f} MiB")
        failures = [*soak.failures, *report.failures(soak.workloads, soak.gauges)]
        if was_whole and seconds >= report.SECONDS_TO_JUDGE_DRIFT:
            failures += report.drifts(soak.gauges)
        else:
            print("The run was too short for drift to be judged")
        return failures
