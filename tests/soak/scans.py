"""Plans of a table with very many files, of which every other has a delete file, and checks of that table."""

import random
from collections.abc import Callable, Iterator
from urllib.parse import quote

from harness import Table
from harness.commits import Json

from . import manifests
from .workload import Actor, Workload

FILES = 100_000
FILES_IN_A_MANIFEST = 2_000
ROWS = 10


def pages(table: Callable[[], Table], request: Json) -> Iterator[Json]:
    """A whole plan. `table` is asked anew for each page."""
    first = table().post("/plan", request).ok()
    yield first
    for task in first.get("plan-tasks", []):
        yield table().post("/tasks", {"plan-task": task}).ok()


class Scans(Workload):
    """The file `n` has the ids 10n to 10n + 9. None of the files exists."""

    def set_up(self) -> None:
        self.files = self.scaled(FILES)
        self.location = self.table("t").create().ok()["metadata"]["location"]
        manifests.commit(self.table("t"), self.testbed.minio, self._manifests())

    def actors(self) -> list[Actor]:
        return [
            Actor(self._plan_all, 20),
            Actor(self._plan_all, 40),
            Actor(self._plan_some, 1),
            Actor(self._check_table, 60),
        ]

    def _data_path(self, n: int) -> str:
        return f"{self.location}/data/{n}.parquet"

    def _delete_paths(self, n: int) -> list[str]:
        return [] if n % 2 else [f"{self.location}/data/{n}-deletes.parquet"]

    def _manifests(self) -> Iterator[list[Json]]:
        def bound(value: int) -> list[Json]:
            return [{"key": 1, "value": value.to_bytes(8, "little")}]

        for start in range(0, self.files, FILES_IN_A_MANIFEST):
            numbers = range(start, min(start + FILES_IN_A_MANIFEST, self.files))
            yield [
                manifests.file(
                    self._data_path(n), ROWS, lower_bounds=bound(n * ROWS), upper_bounds=bound(n * ROWS + ROWS - 1)
                )
                for n in numbers
            ]
            yield [
                manifests.file(path, 1, content=manifests.POSITION_DELETES, referenced_data_file=self._data_path(n))
                for n in numbers
                for path in self._delete_paths(n)
            ]

    def _plan(self, request: Json, expected: range) -> None:
        awaited = {self._data_path(n): n for n in expected}
        for page in pages(lambda: self.table("t"), request):
            for task in page["file-scan-tasks"]:
                path = task["data-file"]["file-path"]
                assert path in awaited, f"{path} is planned twice, or wrongly, for {request}"
                deletes = [page["delete-files"][at]["file-path"] for at in task.get("delete-file-references", [])]
                assert deletes == self._delete_paths(awaited.pop(path)), f"{path} has the deletes {deletes}"
        assert not awaited, f"the plan for {request} lacks {len(awaited)} files"

    def _plan_all(self) -> None:
        self._plan({}, range(self.files))

    def _plan_some(self) -> None:
        first = random.randrange(self.files)
        numbers = range(first, min(first + 100, self.files))
        left = {"type": "gt-eq", "term": "id", "value": numbers.start * ROWS}
        right = {"type": "lt", "term": "id", "value": numbers.stop * ROWS}
        self._plan({"filter": {"type": "and", "left": left, "right": right}}, numbers)

    def _check_table(self) -> None:
        page = self.table("t").get("/check").ok()
        assert page["problems"], page
        for problem in page["problems"]:
            assert problem["problem"] == "missing" and problem["path"].startswith(f"{self.location}/data/"), problem
        if token := page["next_page_token"]:
            self.table("t").get(f"/check?pageToken={quote(token, safe='')}").ok()
