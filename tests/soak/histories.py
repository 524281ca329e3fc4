"""Long tables: more of them than a frontend can cache, loaded one by one and all at once, while they take commits."""

import random
from dataclasses import dataclass

from harness import Reply, commits, together
from harness.commits import Json

from .workload import FEW_FILES, Actor, Workload, in_parallel

TABLES = 40
SNAPSHOTS = 10_000
# As Spark writes it. It brings 10,000 snapshots to about 7 MB.
SUMMARY = {
    "operation": "append",
    "spark.app.id": "application_1700000000000_0001",
    "engine-name": "spark",
    "engine-version": "3.5.6",
    **{f"added-{what}": "1000000" for what in ("data-files", "records", "files-size")},
    **{f"total-{what}": "1000000000" for what in ("data-files", "records", "files-size", "delete-files")},
    **{f"total-{what}-deletes": "0" for what in ("position", "equality")},
    "changed-partition-count": "1",
}


def adding(metadata: Json, ids: range) -> list[Json]:
    """The updates that put these snapshots on `main`. Each one's id is its sequence number."""
    updates = []
    for n in ids:
        snapshot = commits.snapshot(metadata, n - 1 or None, n) | {"sequence-number": n, "summary": SUMMARY}
        updates.append({"action": "add-snapshot", "snapshot": snapshot})
    return [*updates, commits.set_ref("main", ids[-1])]


@dataclass
class History:
    name: str
    created: Json
    # The newest snapshot that has been sent, and the newest that has been acknowledged.
    sent: int
    acknowledged: int


class Histories(Workload):
    """Each commit adds a snapshot and expires the oldest, so a table's ids are always a run of the same length."""

    def set_up(self) -> None:
        self.length = self.scaled(SNAPSHOTS)
        self.histories: list[History] = []
        in_parallel(self._create, range(self.scaled(TABLES)), threads=2)

    def actors(self) -> list[Actor]:
        return [Actor(self._commit, 2), Actor(self._load, 1), Actor(self._load, 1), Actor(self._load_all, 45)]

    def audit(self) -> None:
        self._load_all()

    def _check(self, history: History, oldest_allowed: int, reply: Reply) -> None:
        metadata = reply.ok()["metadata"]
        head = metadata["current-snapshot-id"]
        assert metadata["table-uuid"] == history.created["table-uuid"], f"{history.name} is another table"
        assert oldest_allowed <= head <= history.sent, f"{history.name} is at {head}, after {oldest_allowed}"
        ids = sorted(snapshot["snapshot-id"] for snapshot in metadata["snapshots"])
        assert ids == list(range(head - self.length + 1, head + 1)), f"{history.name} has other snapshots"

    def _create(self, n: int) -> None:
        table = self.table(f"t{n}")
        created = table.create(properties=FEW_FILES).ok()["metadata"]
        table.warehouse.transaction((table, commits.commit(adding(created, range(1, self.length + 1))))).ok()
        self.histories.append(History(table.name, created, self.length, self.length))

    def _commit(self) -> None:
        history = random.choice(self.histories)
        history.sent += 1
        new = history.sent
        expiry = {"action": "remove-snapshots", "snapshot-ids": [new - self.length]}
        updates = [*adding(history.created, range(new, new + 1)), expiry]
        self._check(history, new, self.table(history.name).commit(updates, [commits.assert_ref("main", new - 1)]))
        history.acknowledged = new

    def _load(self) -> None:
        history = random.choice(self.histories)
        before = history.acknowledged
        self._check(history, before, self.table(history.name).get())

    def _load_all(self) -> None:
        before = [history.acknowledged for history in self.histories]
        warehouse = self.warehouse()
        replies = together(warehouse.table(name=history.name).get for history in self.histories)
        for history in reversed(self.histories):
            self._check(history, before.pop(), replies.pop())
