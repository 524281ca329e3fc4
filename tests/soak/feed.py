"""Consumers that wait for the events of one table, amid those of all other workloads."""

import time
from dataclasses import dataclass
from functools import partial

from harness import commits

from .histories import adding
from .workload import FEW_FILES, Actor, Workload

CONSUMERS = 100
WAIT_SECONDS = 10


@dataclass
class Consumer:
    after: int
    last_snapshot: int = 0


class Feed(Workload):
    """The snapshots are numbered from 1, so a consumer notices one that is missing, repeated or out of order."""

    def set_up(self) -> None:
        self.created = self.table("t").create(properties=FEW_FILES).ok()["metadata"]
        self.produced = 0
        start = self.client().get("/_admin/events?after=now").ok()["next"]
        self.consumers = [Consumer(start) for _ in range(self.scaled(CONSUMERS))]

    def actors(self) -> list[Actor]:
        consumers = [Actor(partial(self._consume, consumer, WAIT_SECONDS), 0.5) for consumer in self.consumers]
        return [Actor(self._produce, 4), *consumers]

    def audit(self) -> None:
        deadline = time.monotonic() + 60
        for consumer in self.consumers:
            while consumer.last_snapshot < self.produced:
                assert time.monotonic() < deadline, f"{consumer} never heard of snapshot {self.produced}"
                self._consume(consumer, 0)

    def _produce(self) -> None:
        self.produced += 1
        self.table("t").post("", commits.commit(adding(self.created, range(self.produced, self.produced + 1)))).ok()

    def _consume(self, consumer: Consumer, wait: int) -> None:
        page = self.client().get(f"/_admin/events?warehouse={self.name}&after={consumer.after}&wait={wait}").ok()
        for event in page["events"]:
            if event["action"] == "iceberg:UpdateTable":
                assert event["snapshot_id"] == consumer.last_snapshot + 1, f"{consumer} got {event}"
                consumer.last_snapshot += 1
        assert page["next"] >= consumer.after, f"{consumer} was sent back to {page['next']}"
        consumer.after = page["next"]
