"""Whole plans, as a client sees them that takes its plan tasks from the first reply alone."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from harness import Table
from harness.commits import Json
from harness.policies import allow, put_policy

# Every task repeats the filter, so one of this size leaves room for 16 in a page.
LONG_FILTER = {"type": "not-eq", "term": "name", "value": "x" * 500_000}


def first_reply(table: Table, **request: object) -> Json:
    return table.post("/plan", {name.replace("_", "-"): value for name, value in request.items()}).ok()


def fetch(table: Table, plan_task: str) -> Json:
    page = table.post("/tasks", {"plan-task": plan_task}).ok()
    assert not page.get("plan-tasks"), "a fetched page leads to further ones"
    return page


def pages(table: Table, **request: object) -> list[Json]:
    """The last plan task is fetched first."""
    first = first_reply(table, **request)
    return [first, *(fetch(table, task) for task in reversed(first.get("plan-tasks", [])))]


def stem(file: Json) -> str:
    return Path(file["file-path"]).stem


def files_in(replies: list[Json]) -> list[Json]:
    return [task["data-file"] for page in replies for task in page["file-scan-tasks"]]


def numbers_in(replies: list[Json]) -> list[int]:
    return sorted(int(stem(file)) for file in files_in(replies))


def planned(table: Table, **request: object) -> list[int]:
    """The numbers of the files, each as often as it is given."""
    return numbers_in(pages(table, **request))


def partitions(table: Table, **request: object) -> dict[int, list]:
    return {int(stem(file)): file["partition"] for file in files_in(pages(table, **request))}


def equals(column: str, value: object) -> Json:
    return {"type": "eq", "term": column, "value": value}


def filtered(table: Table, where: str) -> Table:
    """The table as a new user calls it, who may do everything but is under this data filter."""
    user = table.warehouse.client.create_user()
    put_policy(table.warehouse, allow("*"))
    table.put("/data-filters", {"filter_name": "f", "principal_arns": [user.arn], "row_filter_expression": where}).ok()
    return table.via(user.client)


def ids_in(replies: list[Json], store) -> list[int]:
    """Those in the planned files, such as the copies that a data filter made."""
    tables = [pq.read_table(pa.BufferReader(store.read(file["file-path"]))) for file in files_in(replies)]
    return sorted(found for table in tables for found in table["id"].to_pylist())
