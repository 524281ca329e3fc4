"""Commits and transactions that compete for one table, through both frontends."""

from collections import Counter
from functools import partial

from harness import commits

from .workload import FEW_FILES, Actor, Workload

WRITERS = 8
TRANSACTORS = 2
APPENDERS = 2
SNAPSHOTS_KEPT = 100


class Writers(Workload):
    """Each writer counts up in a property of its own. Transactions do so in `hot`, `left` and `right` together."""

    def set_up(self) -> None:
        self.counts: Counter[str] = Counter()
        self.appended: list[int] = []
        for name in "hot", "left", "right":
            self.table(name).create(properties=FEW_FILES).ok()

    def actors(self) -> list[Actor]:
        return [
            *(Actor(partial(self._write, f"writer{n}"), 0.3) for n in range(WRITERS)),
            *(Actor(partial(self._transact, f"transactor{n}"), 0.3) for n in range(TRANSACTORS)),
            *[Actor(self._append, 0.3)] * APPENDERS,
            Actor(self._watch_transactions, 0.1),
        ]

    def audit(self) -> None:
        assert self._counts_in("hot") == self.counts
        assert sorted(self.appended) == list(range(1, self.table("hot").metadata()["last-sequence-number"] + 1))

    def _counts_in(self, table: str) -> Counter[str]:
        properties = self.table(table).metadata()["properties"].items()
        return Counter({name: int(value) for name, value in properties if name.startswith(("writer", "transactor"))})

    def _write(self, name: str) -> None:
        self.counts[name] += 1
        self.table("hot").set_properties({name: str(self.counts[name])}).ok()
        assert self._counts_in("hot")[name] == self.counts[name], f"{name} does not read what it wrote"

    def _transact(self, name: str) -> None:
        self.counts[name] += 1
        change = commits.commit([commits.set_properties({name: str(self.counts[name])})])
        self.warehouse().transaction(*((self.table(table), change) for table in ("left", "hot", "right"))).ok()

    def _watch_transactions(self) -> None:
        first = self._counts_in("left")
        second = self._counts_in("right")
        third = self._counts_in("left")
        assert first <= second <= third, f"half a transaction: {first}, then {second}, then {third}"

    def _append(self) -> None:
        metadata = self.table("hot").metadata()
        body = commits.append(metadata)
        snapshots = sorted(metadata.get("snapshots", []), key=lambda snapshot: snapshot["sequence-number"])
        expired = [snapshot["snapshot-id"] for snapshot in snapshots[:-SNAPSHOTS_KEPT]]
        body["updates"].append({"action": "remove-snapshots", "snapshot-ids": expired})
        reply = self.table("hot").post("", body)
        if reply.status != 409:
            reply.ok()
            self.appended.append(commits.added_snapshot(body)["sequence-number"])
