"""Measures what must not grow with the catalog or with a table's history: costs, memory, restarts and idling."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measure import System, cpu_seconds, drive, ours, peak_mib

from harness import Cluster

FILL_LIMIT_SECONDS = 3600
IDLE_SECONDS = 20
RUNS = 5


@dataclass
class Catalog:
    cluster: Cluster
    system: System
    tables: int

    def flags(self, workload: str) -> dict[str, object]:
        return {"namespace": "filled", "to": self.tables} if workload in ("fill", "scatter", "list") else {}


@contextmanager
def filled(tables: int, files_in: str | None) -> Iterator[Catalog]:
    with (
        tempfile.TemporaryDirectory(prefix="iceraft-grow-") as folder,
        tempfile.TemporaryDirectory(prefix="iceraft-files-", dir=files_in) as files,
        Cluster(Path(folder), 3, 1, frontend_flags={"--no-auth": True, "--storage": f"file://{files}"}) as cluster,
    ):
        cluster.client().create_warehouse("bench")
        catalog = Catalog(cluster, ours("iceraft", cluster), tables)
        fill = drive(catalog.system, "fill", connections=128, seconds=FILL_LIMIT_SECONDS, **catalog.flags("fill"))
        if fill.done != tables:
            raise SystemExit(f"created only {fill.done} of {tables} tables: {fill.first_failure or 'out of time'}")
        print(f"created {tables} tables at {fill.rate:.0f}/s")
        memory(cluster, "after that")
        yield catalog


def costs(catalogs: list[Catalog]) -> None:
    """One request at a time, on each catalog by turns. Most of the scattered loads miss the frontend's cache."""
    workloads = {"warm load": "load", "scattered load": "scatter", "commit": "append", "page of 100": "list"}
    for name, workload in workloads.items():
        rounds = [
            [drive(each.system, workload, seconds=1, **each.flags(workload)) for each in catalogs] for _ in range(RUNS)
        ]
        for catalog, runs in zip(catalogs, zip(*rounds, strict=True), strict=True):
            p50, failures = median(run.p50_ms for run in runs), sum(run.failures for run in runs)
            print(f"{catalog.tables} tables: {name} p50 {p50:.3f} ms, {failures} failures")


def history(catalog: Catalog, snapshots: int) -> None:
    system, leader = catalog.system, catalog.cluster.leader()
    load = drive(system, "load", snapshots=snapshots, seconds=1)
    drive(system, "append", snapshots=snapshots, seconds=0.2)
    before = leader.metrics().value("iceraft_log_appended_bytes_total")
    commit = drive(system, "append", snapshots=snapshots, seconds=1)
    entry = (leader.metrics().value("iceraft_log_appended_bytes_total") - before) / commit.done
    print(f"{snapshots} snapshots: load {load.p50_ms:.2f} ms, commit {commit.p50_ms:.2f} ms, log entry {entry:.0f} B")


def crowd(catalog: Catalog) -> None:
    for workload in ("load", "scatter", "append", "contend"):
        run = drive(catalog.system, workload, connections=1000, seconds=5, **catalog.flags(workload))
        print(f"1000 connections: {workload} {run.rate:.0f}/s, {run.failures} failures")


def memory(cluster: Cluster, when: str) -> None:
    print(f"peak MiB {when}:", {process.name: round(peak_mib([process.pid])) for process in cluster.processes})


def recovery(cluster: Cluster) -> None:
    follower = cluster.followers()[0]
    for what in ("restart after SIGKILL", "rebuild from a snapshot"):
        follower.kill()
        if "snapshot" in what:
            follower.wipe()
        started = time.monotonic()
        follower.start().wait_ready(timeout=900)
        print(f"{what}: {time.monotonic() - started:.1f} s")


def idle(cluster: Cluster) -> None:
    pids = [process.pid for process in cluster.processes]
    # For compactions to end.
    time.sleep(IDLE_SECONDS)
    before = cpu_seconds(pids)
    time.sleep(IDLE_SECONDS)
    print(f"idle: {(cpu_seconds(pids) - before) / IDLE_SECONDS:.1%} of a core, all four processes together")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, nargs="+", default=[100_000, 1_000_000], help="a cluster for each")
    parser.add_argument("--files-in", help="a folder for the metadata files, which take 5 KiB and 3 inodes a table")
    options = parser.parse_args()
    with ExitStack() as stack:
        catalogs = [stack.enter_context(filled(tables, options.files_in)) for tables in sorted(options.tables)]
        largest = catalogs[-1]
        costs(catalogs)
        for snapshots in (10, 1000, 10_000):
            history(largest, snapshots)
        crowd(largest)
        memory(largest.cluster, "under load")
        recovery(largest.cluster)
        memory(largest.cluster, "after the snapshot")
        idle(largest.cluster)


if __name__ == "__main__":
    main()
