"""A reader under a data filter that keeps changing, so that its copies are made and removed again and again."""

import random

import pyarrow as pa
import pyarrow.parquet as pq

from harness import Table
from harness.policies import allow, put_policy

from . import manifests
from .scans import pages
from .workload import Actor, Workload

FILES = 8
ROWS_IN_A_FILE = 500_000
SCANS_OF_A_FILTER = 3
SCHEMA = pa.schema(
    [
        pa.field("id", pa.int64(), nullable=False, metadata={"PARQUET:field_id": "1"}),
        pa.field("name", pa.string(), metadata={"PARQUET:field_id": "2"}),
    ]
)


class Filters(Workload):
    """The reader sees the column `id`, in the rows whose hidden `name` is in a range that is drawn anew each time."""

    def set_up(self) -> None:
        self.rows_in_a_file = self.scaled(ROWS_IN_A_FILE)
        self.location = self.table("t").create().ok()["metadata"]["location"]
        manifests.commit(self.table("t"), self.testbed.minio, [[self._write(n) for n in range(FILES)]])
        self.reader = self.client().create_user()
        self.readers = self.clients_for(self.reader.key)
        self.system_admins = self.clients_for(self.testbed.cluster.root_key)
        put_policy(self.warehouse(), allow(self.reader.arn, "LoadTable"))
        self._restrict(range(1))

    def actors(self) -> list[Actor]:
        return [Actor(self._restrict_and_scan, 15), Actor(self._load, 0.2), Actor(self._check_table, 5)]

    def _write(self, n: int) -> dict[str, object]:
        ids = range(n, FILES * self.rows_in_a_file, FILES)
        sink = pa.BufferOutputStream()
        pq.write_table(pa.table({"id": ids, "name": [f"name-{one:012}" for one in ids]}, SCHEMA), sink)
        content = bytes(sink.getvalue())
        path = f"{self.location}/data/{n}.parquet"
        self.testbed.minio.write(path, content)
        return manifests.file(path, len(ids), len(content))

    def _as_reader(self) -> Table:
        return self.table("t").via(random.choice(self.readers))

    def _restrict(self, ids: range) -> None:
        rule = {
            "filter_name": "f",
            "principal_arns": [self.reader.arn],
            "row_filter_expression": f"name BETWEEN 'name-{ids[0]:012}' AND 'name-{ids[-1]:012}'",
            "excluded_columns": ["name"],
        }
        self.table("t").via(random.choice(self.system_admins)).put("/data-filters", rule).ok()

    def _restrict_and_scan(self) -> None:
        first = random.randrange((FILES - 1) * self.rows_in_a_file)
        visible = range(first, first + self.rows_in_a_file)
        self._restrict(visible)
        for _ in range(SCANS_OF_A_FILTER):
            tasks = [task for page in pages(self._as_reader, {}) for task in page["file-scan-tasks"]]
            copies = [self.testbed.minio.read(task["data-file"]["file-path"]) for task in tasks]
            rows = pa.concat_tables(pq.read_table(pa.BufferReader(copy)) for copy in copies)
            assert rows.column_names == ["id"], rows.column_names
            assert sorted(rows["id"].to_pylist()) == list(visible), f"the copies do not hold just {visible}"

    def _load(self) -> None:
        assert self._as_reader().column_names() == ["id"]
        assert self.table("t").column_names() == ["id", "name"]

    def _check_table(self) -> None:
        page = self.table("t").get("/check").ok()
        assert page["files"] == FILES and page["problems"] == [], page
