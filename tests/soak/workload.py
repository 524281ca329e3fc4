"""What all workloads share. Each has a warehouse of its own, and raises AssertionError on a wrong answer."""

import random
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from harness import Key, Table, Warehouse

from .patience import Patient, Tally
from .testbed import Testbed

T = TypeVar("T")

# Without these, a table leaves a metadata file for each commit.
FEW_FILES = {"write.metadata.delete-after-commit.enabled": "true", "write.metadata.previous-versions-max": "1"}


@dataclass(frozen=True)
class Actor:
    """A thread that takes a step again and again, and rests for about `pause` seconds before each."""

    step: Callable[[], object]
    pause: float


class Workload:
    """Its calls are signed with `key`, which is that of a tenant's admin."""

    def __init__(self, testbed: Testbed, key: Key, scale: float, stopping: threading.Event) -> None:
        self.name = type(self).__name__.lower()
        self.testbed = testbed
        self.stopping = stopping
        self.tally = Tally()
        self._scale = scale
        self._clients = self.clients_for(key)
        self._warehouse = self.client().create_warehouse(self.name)
        self._warehouse.create_namespace()

    def set_up(self) -> None:
        raise NotImplementedError

    def actors(self) -> list[Actor]:
        raise NotImplementedError

    def audit(self) -> None:
        """Checks what is left once the actors have stopped."""

    def scaled(self, size: int) -> int:
        return max(2, round(size * self._scale))

    def clients_for(self, key: Key) -> list[Patient]:
        return [Patient(frontend.url, key, tally=self.tally) for frontend in self.testbed.cluster.frontends]

    def client(self) -> Patient:
        """For any frontend, as a load balancer would choose. So are `warehouse` and `table`."""
        return random.choice(self._clients)

    def warehouse(self) -> Warehouse:
        return self._warehouse.via(self.client())

    def table(self, name: str) -> Table:
        return self.warehouse().table(name=name)


def in_parallel(make: Callable[[T], object], items: Iterable[T], threads: int = 4) -> None:
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(make, items))
