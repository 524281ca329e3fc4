"""Tables, views and namespaces that come and go in a crowded warehouse, and the listings that must follow them."""

import random
from itertools import count
from urllib.parse import quote

from harness import commits, definitions, eventually
from harness.commits import Json

from .workload import FEW_FILES, Actor, Workload, in_parallel

TABLES = 2_000
# Each has large properties, which a listing has no use for.
NAMESPACES = 200
PROPERTY_BYTES = 200_000


class Lifecycle(Workload):
    """One actor changes the tables, one the namespaces and one the views, so each knows just what there is."""

    def set_up(self) -> None:
        self.numbers = count()
        self.uuids: dict[str, str] = {}
        self.namespaces: set[str] = set()
        self.purged: list[str] = []
        in_parallel(lambda _: self._create_table(), range(self.scaled(TABLES)), threads=8)
        in_parallel(lambda _: self._create_namespace(), range(self.scaled(NAMESPACES)))

    def actors(self) -> list[Actor]:
        return [Actor(self._replace_table, 0.5), Actor(self._replace_namespace, 2), Actor(self._pass_view, 1)]

    def audit(self) -> None:
        for location in self.purged:
            self._wait_until_empty(location)

    def _wait_until_empty(self, location: str) -> None:
        eventually(lambda: not self.testbed.minio.files(location), f"the purge of {location}")

    def _listing(self, path: str, member: str) -> list[Json]:
        """Whole, or in pages."""
        if random.random() < 0.5:
            return list(self.warehouse().get(path).ok()[member])
        found, token = [], ""
        while token is not None:
            page = self.warehouse().get(f"{path}?pageSize=500&pageToken={quote(token, safe='')}").ok()
            found += page[member]
            token = page.get("next-page-token")
        return found

    def _create_table(self) -> None:
        table = self.table(f"t{next(self.numbers)}")
        created = random.choice([table.create, table.create_staged])().ok()
        self.uuids[table.name] = created["metadata"]["table-uuid"]

    def _replace_table(self) -> None:
        name = random.choice(list(self.uuids))
        uuid = self.uuids.pop(name)
        self.table(name).delete().ok()
        self.table(name).get().error(404)
        self.warehouse().restore(uuid).ok()
        self.table(name).rename(self.table("leaving")).ok()
        metadata = self.table("leaving").metadata()
        assert metadata["table-uuid"] == uuid, f"{name} came back as another table"

        self.testbed.minio.write(f"{metadata['location']}/data/rows.parquet", b"rows")
        self.table("leaving").delete("?purgeRequested=true").ok()
        self.purged.append(metadata["location"])
        self._create_table()
        listed = [found["name"] for found in self._listing("/namespaces/db/tables", "identifiers")]
        assert sorted(listed) == sorted(self.uuids), f"the listing differs in {self.uuids.keys() ^ listed}"

    def _create_namespace(self) -> None:
        name = f"n{next(self.numbers)}"
        self.warehouse().create_namespace(name, {"text": name.ljust(PROPERTY_BYTES)})
        self.namespaces.add(name)

    def _replace_namespace(self) -> None:
        name = self.namespaces.pop()
        assert self.warehouse().get(f"/namespaces/{name}").ok()["properties"]["text"] == name.ljust(PROPERTY_BYTES)
        self.warehouse().delete(f"/namespaces/{name}").ok()
        self._create_namespace()
        listed = sorted(level for (level,) in self._listing("/namespaces", "namespaces"))
        assert listed == sorted({"db", *self.namespaces}), f"the listing differs in {self.namespaces ^ set(listed)}"

    def _pass_view(self) -> None:
        name = f"v{next(self.numbers)}"
        path = f"/namespaces/db/views/{name}"
        view = definitions.view(name, properties=FEW_FILES)
        self.warehouse().post("/namespaces/db/views", view).ok()
        representations = [{"type": "sql", "sql": f"SELECT '{name}'", "dialect": "spark"}]
        updates: list[Json] = [
            {"action": "add-view-version", "view-version": view["view-version"] | {"representations": representations}},
            {"action": "set-current-view-version", "view-version-id": -1},
        ]
        self.warehouse().post(path, commits.commit(updates)).ok()

        metadata = self.warehouse().get(path).ok()["metadata"]
        (current,) = (one for one in metadata["versions"] if one["version-id"] == metadata["current-version-id"])
        assert current["representations"] == representations, current
        assert [found["name"] for found in self._listing("/namespaces/db/views", "identifiers")] == [name]
        self.warehouse().delete(path).ok()
