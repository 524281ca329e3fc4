"""The four planning calls, on made-up files. `engines/test_planned_scans.py` compares real rows."""

import re
import time
from itertools import cycle
from pathlib import Path

import pytest

from e2e.field.plans import fetch
from e2e.spec.synthetic import SyntheticTable
from harness import commits


@pytest.fixture
def synthetic(warehouse, minio):
    return SyntheticTable.create(warehouse, minio)


def stem(file):
    return Path(file["file-path"]).stem


def pages(tables, first):
    """A plan's first reply and the page of each of its plan tasks, asking each of `tables` in turn."""
    yield first
    for table, task in zip(cycle(tables), first.get("plan-tasks", [])):
        yield fetch(table, task)


def numbers(replies):
    return sorted(int(stem(task["data-file"])) for page in replies for task in page["file-scan-tasks"])


def plan(table, **request):
    reply = table.post("/plan", {name.replace("_", "-"): value for name, value in request.items()}).ok()
    assert reply["status"] == "completed" and reply["plan-id"]
    return reply


def planned(table, **request):
    return numbers(pages([table], plan(table, **request)))


def test_empty_table_has_no_tasks(table):
    assert planned(table) == []


def test_any_frontend_serves_any_part_of_a_plan_which_later_commits_leave_alone(synthetic, root2):
    for _ in range(3):
        synthetic.append(1400)
    here, there = synthetic.table, synthetic.table.via(root2)
    first = plan(here)
    synthetic.append(5)

    replies = list(pages([there, here], first))
    assert len(replies) > 2
    assert numbers(replies) == list(range(4200))
    fetched = there.get(f"/plan/{first['plan-id']}").ok()
    assert fetched["status"] == "completed"
    assert numbers(pages([here, there], fetched)) == list(range(4200))
    assert there.get(f"/credentials?planId={first['plan-id']}").ok()["storage-credentials"]
    there.delete(f"/plan/{first['plan-id']}").ok(204)


def test_plan_belongs_to_its_table_and_needs_the_right_to_load_it(synthetic, warehouse, root):
    synthetic.append(2001)
    table, other = synthetic.table, warehouse.create_table(name="other")
    first = plan(table)
    result, task = f"/plan/{first['plan-id']}", {"plan-task": first["plan-tasks"][0]}

    other.get(result).error(404, "NoSuchPlanIdException")
    other.post("/tasks", task).error(404, "NoSuchPlanTaskException")
    table.get("/plan/made-up").error(404, "NoSuchPlanIdException")
    table.delete("/plan/made-up").error(404, "NoSuchPlanIdException")
    table.post("/tasks", {"plan-task": "made-up"}).error(404, "NoSuchPlanTaskException")
    stranger = table.via(root.create_user().client)
    stranger.get(result).error(403)
    stranger.post("/tasks", task).error(403)


ID = {"type": "reference", "name": "id"}
IN_P1 = {"type": "eq", "term": "name", "value": "p1"}


@pytest.mark.parametrize(
    ("predicate", "expected"),
    [
        (IN_P1, [1, 5]),
        ({"type": "not", "child": IN_P1}, [0, 2, 3, 4, 6, 7]),
        ({"type": "gt-eq", "term": "id", "value": 59}, [5, 6, 7]),
        ({"type": "gt", "left": ID, "right": {"type": "literal", "value": 59}}, [6, 7]),
        ({"type": "in", "child": {"type": "reference", "id": 1}, "values": [0, 35, 999]}, [0, 3]),
        ({"type": "and", "left": IN_P1, "right": {"type": "lt", "term": "id", "value": 50}}, [1]),
        ({"type": "is-null", "child": ID}, []),
        (False, []),
    ],
)
def test_files_are_pruned_by_partition_and_by_statistics(synthetic, predicate, expected):
    synthetic.append(8)
    reply = plan(synthetic.table, filter=predicate)
    assert numbers([reply]) == expected
    assert all(task["residual-filter"] for task in reply["file-scan-tasks"])


def test_statistics_come_only_for_the_fields_that_ask(synthetic):
    synthetic.append(1)
    (bare,) = plan(synthetic.table, select=["id"])["file-scan-tasks"]
    (task,) = plan(synthetic.table, stats_fields=["ID"], case_sensitive=False)["file-scan-tasks"]
    assert "value-counts" not in bare["data-file"]
    assert task["data-file"]["value-counts"] == {"keys": [1], "values": [10]}
    assert task["data-file"]["partition"] == ["p0"]


def test_time_travel_and_incremental_scans(synthetic):
    first, second = synthetic.append(2), synthetic.append(2)
    synthetic.delete("positions", 0)
    last, table = synthetic.append(2), synthetic.table
    assert planned(table, snapshot_id=second) == [0, 1, 2, 3]
    assert planned(table, start_snapshot_id=first, end_snapshot_id=last) == [2, 3, 4, 5]
    assert planned(table, start_snapshot_id=first, end_snapshot_id=second, filter=IN_P1) == []
    table.post("/plan", {"start-snapshot-id": last, "end-snapshot-id": first}).error(400, containing="ancestor")


def test_snapshots_own_schema_is_used_on_request(synthetic):
    snapshot, table = synthetic.append(4), synthetic.table
    renamed = commits.schema(commits.column(1, "key", "long", required=True), commits.column(2, "name"))
    table.commit([{"action": "add-schema", "schema": renamed}, {"action": "set-current-schema", "schema-id": -1}]).ok()
    by_old_name = {"type": "eq", "term": "id", "value": 25}
    assert planned(table, snapshot_id=snapshot, use_snapshot_schema=True, filter=by_old_name) == [2]
    assert planned(table, snapshot_id=snapshot, filter=by_old_name | {"term": "key"}) == [2]
    table.post("/plan", {"snapshot-id": snapshot, "filter": by_old_name}).error(400, containing="'id'")


def test_deletes_reach_the_earlier_files_of_their_partition(synthetic):
    synthetic.append(4)
    synthetic.delete("equal", 1, equality_ids=[1])
    synthetic.append(4)
    synthetic.delete("positions", 1)
    synthetic.append(4)

    reply = plan(synthetic.table)

    deletes = reply["delete-files"]
    applied = {
        stem(task["data-file"]): sorted(stem(deletes[index]) for index in task["delete-file-references"])
        for task in reply["file-scan-tasks"]
        if task.get("delete-file-references")
    }
    assert applied == {"1": ["equal", "positions"], "5": ["positions"]}
    kinds = {stem(file): (file["content"], file.get("equality-ids")) for file in deletes}
    assert kinds == {"equal": ("equality-deletes", [1]), "positions": ("position-deletes", None)}


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"snapshot-id": 12345}, "12345"),
        ({"start-snapshot-id": 1}, "end-snapshot-id"),
        ({"select": ["missing"]}, "missing"),
        ({"filter": {"type": "eq", "term": "missing", "value": 1}}, "missing"),
        ({"filter": {"type": "resembles", "term": "id", "value": 1}}, "resembles"),
    ],
)
def test_bad_scan_is_refused_with_its_cause(table, body, named):
    table.post("/plan", body).error(400, containing=named)


def test_manifests_of_another_table_are_not_read(synthetic, warehouse):
    synthetic.append(1)
    other = warehouse.create_table(name="other", partition_spec=synthetic.table.metadata()["partition-specs"][0])
    body = commits.append(other.metadata())
    commits.added_snapshot(body)["manifest-list"] = synthetic.table.metadata()["snapshots"][0]["manifest-list"]
    other.post("", body).ok()
    reply = other.post("/plan", {})
    reply.error(400, containing="outside the table's locations")
    assert "0.parquet" not in reply.text, reply


def test_manifests_are_read_from_the_store_once(synthetic, minio):
    synthetic.append(3)
    assert planned(synthetic.table) == [0, 1, 2]
    for location in minio.files(synthetic.location):
        if location.endswith(".avro"):
            minio.remove(location)
    assert planned(synthetic.table, filter=IN_P1) == [1]


def peak_mib(process):
    return int(re.search(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{process.pid}/status").read_text())[1]) // 1024


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads memory use from /proc")
@pytest.mark.parametrize("cache_mb", [16, 192])
def test_100_000_files_are_planned_in_pages_and_in_bounded_memory(make_cluster, minio, capsys, cache_mb):
    cluster = make_cluster(1, 1, minio=minio, frontend_flags={"--cache-mb": cache_mb})
    synthetic = SyntheticTable.create(cluster.client().create_warehouse(), minio)
    snapshots = [synthetic.append(5000) for _ in range(20)]
    peaks = {}

    for name, request, expected in [
        ("20,000 files", {"snapshot_id": snapshots[3]}, range(20_000)),
        ("100,000 files", {}, range(100_000)),
        ("again", {}, range(100_000)),
        ("one of them", {"filter": {"type": "eq", "term": "id", "value": 555_555}}, [55_555]),
    ]:
        before, began = peak_mib(cluster.frontends[0]), time.monotonic()
        assert planned(synthetic.table, **request) == list(expected)
        seconds, peaks[name] = time.monotonic() - began, peak_mib(cluster.frontends[0])
        with capsys.disabled():
            print(f"\n--cache-mb {cache_mb}, {name}: {seconds:.2f} s, peak memory from {before} to {peaks[name]} MiB")

    # Five times the files may fill the cache, and take little else.
    assert peaks["again"] - peaks["20,000 files"] < cache_mb + 16
