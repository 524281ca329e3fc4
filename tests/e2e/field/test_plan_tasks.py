"""The first reply of a plan has all of its plan tasks, and together they give each file once."""

import random
from collections import Counter
from functools import partial

import pytest

from e2e.field.handmade import DELETED, EQUALITY_DELETES, EXISTING, POSITION_DELETES, ROWS, Handmade
from e2e.field.plans import (
    LONG_FILTER,
    equals,
    fetch,
    files_in,
    filtered,
    first_reply,
    ids_in,
    numbers_in,
    pages,
    planned,
    stem,
)
from harness import together

PAGE = 2000


def append_in_manifests(made, sizes, start=0, **fields):
    manifests = []
    for size in sizes:
        manifests.append(made.manifest(made.entries(range(start, start + size)), **fields))
        start += size
    return made.commit(*manifests)


@pytest.fixture
def made(warehouse, disk):
    return Handmade.partitioned(warehouse, disk)


def test_pages_are_fetched_in_any_order_at_once_and_again_from_any_frontend(root, root2, minio):
    made = Handmade.partitioned(root.create_warehouse(), minio)
    append_in_manifests(made, [1, 4100, 700, 1300])
    tables = [made.table, made.table.via(root2)]
    first = first_reply(made.table)
    tasks = random.Random(1).sample(first["plan-tasks"], len(first["plan-tasks"]))
    made.append([9999])

    fetched = together(partial(fetch, tables[n % 2], task) for n, task in enumerate(tasks))

    assert len(tasks) >= 3 and first["file-scan-tasks"]
    assert numbers_in([first, *fetched]) == list(range(6101))
    assert fetch(tables[1], tasks[0]) == fetched[0]
    again = tables[1].get(f"/plan/{first['plan-id']}").ok()
    assert numbers_in([again, *(fetch(tables[0], task) for task in again["plan-tasks"])]) == list(range(6101))


@pytest.mark.parametrize("sizes", [[PAGE], [PAGE + 1], [PAGE, 1], [1, PAGE, PAGE - 1]], ids=str)
def test_files_at_the_edge_of_a_page_are_given_once(made, sizes):
    append_in_manifests(made, sizes)
    replies = pages(made.table)
    assert numbers_in(replies) == list(range(sum(sizes)))
    assert max(len(page["file-scan-tasks"]) for page in replies) <= PAGE


def test_more_manifests_than_a_page_reads(made):
    append_in_manifests(made, [1] * 520)
    assert planned(made.table) == list(range(520))
    assert planned(made.table, filter=equals("id", 5195)) == [519]


def test_small_plan_is_whole_in_the_first_reply(made):
    append_in_manifests(made, [3, 4, 5])
    first = first_reply(made.table)
    assert numbers_in([first]) == list(range(12)) and not first.get("plan-tasks")


@pytest.mark.parametrize("count", [None, 1, 17, 1000, (1 << 31) - 1, -1])
def test_counts_in_the_list_need_not_be_true(warehouse, disk, count):
    made = Handmade.partitioned(warehouse, disk, version=1)
    append_in_manifests(made, [40, 3, 20], added_files_count=count, existing_files_count=count and 0)
    assert planned(made.table) == list(range(63))
    assert planned(made.table, filter=LONG_FILTER) == list(range(63))


def test_large_manifest_whose_count_is_too_low(made):
    append_in_manifests(made, [PAGE + 500, 10], added_files_count=1)
    assert planned(made.table) == list(range(PAGE + 510))


def test_long_filter_that_matches_many_files(made):
    append_in_manifests(made, [400])
    assert planned(made.table, filter=LONG_FILTER) == list(range(400))


def test_deleted_entries_take_no_files_place(made):
    entries = [made.entry(n, status=n % 3) | {"sequence_number": 1} for n in range(3300)]
    made.commit(made.manifest(entries))
    assert planned(made.table) == [n for n in range(3300) if n % 3 != DELETED]


def test_filter_prunes_on_every_page(made):
    append_in_manifests(made, [2500, 2500])
    assert planned(made.table, filter=equals("name", "p1")) == list(range(1, 5000, 4))
    assert planned(made.table, filter={"type": "gt-eq", "term": "id", "value": 49_980}) == [4998, 4999]


def test_deletes_come_with_the_page_of_their_file(made):
    def delete(name, content, **fields):
        entry = made.entry(name, content=content, partition={"name": "p1"}, **fields)
        made.commit(made.manifest([entry]), summary={"operation": "delete"})

    made.append(range(2100))
    delete("equal", EQUALITY_DELETES, equality_ids=[1])
    made.append(range(2100, 4200))
    delete("positions", POSITION_DELETES)
    delete("one", POSITION_DELETES, referenced_data_file=f"{made.location}/data/2097.parquet")

    applied = [
        (int(stem(task["data-file"])), {stem(page["delete-files"][n]) for n in task.get("delete-file-references", [])})
        for page in pages(made.table)
        for task in page["file-scan-tasks"]
    ]

    expected = {n: set() for n in range(4200)}
    for name, numbers in ("equal", range(1, 2100, 4)), ("positions", range(1, 4200, 4)), ("one", [2097]):
        for n in numbers:
            expected[n].add(name)
    assert sorted(applied) == sorted(expected.items())


def test_page_with_too_many_references_to_deletes_loses_no_file(warehouse, disk):
    made = Handmade.create(warehouse, disk)
    made.append(range(PAGE + 10))
    deletes = [made.entry(f"d{n}", content=EQUALITY_DELETES, equality_ids=[1]) for n in range(101)]
    made.commit(made.manifest(deletes), summary={"operation": "delete"})

    replies = pages(made.table)

    assert numbers_in(replies) == list(range(PAGE + 10))
    assert {len(task["delete-file-references"]) for page in replies for task in page["file-scan-tasks"]} == {101}


def test_row_ids_run_on_across_pages_and_past_pruned_files(warehouse, disk):
    made = Handmade.partitioned(warehouse, disk, version=3)
    made.append([9000])
    entries, expected, next_id = [], {9000: 0}, ROWS
    for n in range(4500):
        if n % 7 == 0:
            entries.append(made.entry(n, EXISTING, first_row_id=1_000_000 + n) | {"sequence_number": 1})
            expected[n] = 1_000_000 + n
        else:
            entries.append(made.entry(n, record_count=1 + n % 5))
            expected[n] = next_id
            next_id += 1 + n % 5
    made.commit(made.manifest(entries))

    def row_ids(**request):
        return {int(stem(file)): file["first-row-id"] for file in files_in(pages(made.table, **request))}

    assert row_ids() == expected
    assert row_ids(filter=equals("name", "p3")) == {n: first for n, first in expected.items() if n % 4 == 3}


def test_incremental_scan_gives_each_appended_file_once(made):
    start = made.append(range(100))
    made.append(range(100, 2300))
    made.commit(made.manifest(made.entries([8000])), summary={"operation": "overwrite"})
    # As an append that merges manifests does, this one carries the first files along.
    carried = [made.entry(n, EXISTING) | {"snapshot_id": start, "sequence_number": 1} for n in range(100)]
    made.listed.pop()
    end = made.commit(made.manifest(carried + made.entries(range(2300, 4400))))
    made.append([9000])

    assert planned(made.table, start_snapshot_id=start, end_snapshot_id=end) == list(range(100, 4400))


@pytest.mark.parametrize("count", [True, None], ids=["true counts", "null counts"])
def test_pages_under_a_data_filter_give_each_visible_row_once(warehouse, disk, count):
    made = Handmade.create(warehouse, disk, version=1)
    unknown = {} if count else {"added_files_count": None, "existing_files_count": None}
    made.commit(*(made.manifest([made.written(n) for n in part], **unknown) for part in (range(45), range(45, 60))))
    table = filtered(made.table, "name <> 'p1'")

    replies = pages(table, filter=LONG_FILTER)

    assert ids_in(replies, disk) == [n for n in range(600) if n // ROWS % 4 != 1]
    assert set(Counter(file["file-path"] for file in files_in(replies)).values()) == {1}


def test_caller_who_varies_its_page_size_cannot_count_the_hidden_files(warehouse, disk):
    def plan_tasks_by_page_size(table):
        values = ["x" * ((8 << 20) // size - 200) for size in range(20, 36, 3)]
        replies = [first_reply(table, filter={"type": "not-eq", "term": "name", "value": one}) for one in values]
        return [len(reply["plan-tasks"]) for reply in replies]

    made = Handmade.create(warehouse, disk)
    visible, hidden = range(0, 160, 4), range(1, 96, 4)
    made.append_rows([*visible, hidden[0]])
    table = filtered(made.table, "name <> 'p1'")
    with_one_hidden = plan_tasks_by_page_size(table)
    made.append_rows(hidden[1:])

    assert plan_tasks_by_page_size(table) == with_one_hidden


def test_plan_task_of_an_unfiltered_caller_is_no_use_to_a_filtered_one(made):
    append_in_manifests(made, [PAGE + 1])
    task = first_reply(made.table)["plan-tasks"][0]
    filtered(made.table, "id < 0").post("/tasks", {"plan-task": task}).error(404, "NoSuchPlanTaskException")


@pytest.mark.slow
def test_thousands_of_files_under_a_data_filter(warehouse, disk):
    made = Handmade.create(warehouse, disk)
    made.append_rows(range(3000))
    assert ids_in(pages(filtered(made.table, "name <> 'p1'")), disk) == [n for n in range(30_000) if n // ROWS % 4 != 1]
