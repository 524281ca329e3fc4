"""Tables with long histories, whose snapshot ids count from 1."""

from harness import Table, commits
from harness.commits import Json

# About 600 bytes, as an engine writes.
SUMMARY = {"operation": "append"} | {f"counter-{n}": str(7**n) for n in range(1, 25)}


def additions(metadata: Json, numbers: range) -> list[Json]:
    """The updates that put these snapshots on `main`."""
    updates = []
    for number in numbers:
        snapshot = commits.snapshot(metadata, number - 1 or None, number)
        snapshot |= {"sequence-number": number, "summary": SUMMARY}
        updates.append({"action": "add-snapshot", "snapshot": snapshot})
    return [*updates, commits.set_ref("main", numbers[-1])]


def give_history(table: Table, snapshots: int) -> Table:
    """For a table that has no snapshot yet."""
    table.commit(additions(table.metadata(), range(1, snapshots + 1))).ok()
    return table
