"""Seeded requests that make and change tables and views. Most are valid, and the rest nearly so."""

import time
import uuid
from copy import deepcopy
from itertools import count
from random import Random

from e2e.java.default_values import SPELLINGS
from e2e.java.odd_json import again, edited, places, raw, respellings
from harness.commits import Json

V3_TYPES = ("timestamp_ns", "timestamptz_ns", "unknown", "variant", "geometry", "geography")
ODD_TYPES = [
    *["LONG", "Decimal( 9 ,2 )", "decimal (9,2)", "decimal(+9,2)", "decimal(2,9)", "decimal(39,0)", "decimal(9,-1)"],
    *["fixed[0]", "fixed[ 4 ]", "fixed(4)", "integer", " int", "geometry()", "geometry(srid:4326)", "Geometry (a)"],
    *["geometry(a,b)", "geometry(a(b))", "geometry('OGC:CRS84')", "geography(srid:4326)", "geography(a, karney)"],
    *["geography(a, VINCENTY)", "geography(a, flat)", "geography(a,)", "geography(,karney)", "geography(a,b,c)"],
]
NAMES = ["a", "b", "c", "d", "e", "f", "g", "h"]
ODD_NAMES = ["", " ", "A", "a.b", "a.element", "a.value", "element", "key", "value", "9-x y", "żółw", "_file", "\ud800"]
ODD_TRANSFORMS = ["Identity", "DAY", "bucket[0]", "bucket[ 4 ]", "bucket[+4]", "bucket", "truncate[2147483648]", "z"]
ODD_NUMBERS = [0, -1, 1, 999, 1000, 2**31 - 1, 2**31, -(2**31), 2**63 - 1, 2**63, -(2**63), 1.5, raw("-0"), raw("1e2")]
# These pass the limits of Java's JSON reader.
BEYOND_JAVA = [raw("9" * 1100), raw("[" * 1100 + "]" * 1100), {"k" * 51_000: 1}]
ODD_EXTRAS = [None, {"a": [1]}, raw("1e400"), *BEYOND_JAVA]
PROPERTIES = {
    "owner": ["me", ""],
    "format-version": ["2", "3", "x"],
    "write.metadata.previous-versions-max": ["1", "0", "-1", "+2", "x", " 2", "2147483648"],
    "write.metadata.compression-codec": ["gzip", "GZIP", "none", "zstd"],
    "write.metadata.delete-after-commit.enabled": ["true", "x"],
    "write.metadata.metrics.default": ["full", "x"],
    "commit.retry.num-retries": ["2", "x"],
    "history.expire.max-snapshot-age-ms": ["1", "x"],
    "schema.name-mapping.default": ["[]", "x"],
    "version.history.num-entries": ["1", "2", "0", "x"],
    "replace.drop-dialect.allowed": ["true", "x"],
}


def current_schema(metadata: Json) -> Json:
    return next(schema for schema in metadata["schemas"] if schema["schema-id"] == metadata["current-schema-id"])


class Requests:
    def __init__(self, seed: str) -> None:
        self.random = Random(seed)
        self.pick = self.random.choice

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def mostly(self, usual: object, odd: list, share: float = 0.05) -> object:
        return self.pick(odd) if self.chance(share) else usual

    def spoiled(self, body: Json) -> Json:
        """The body, or at times a copy in which one member is off."""
        if self.chance(0.6):
            return body
        place, value = self.pick(list(places(body)))
        options = list(respellings(value).values())
        if isinstance(value, dict):
            options += [value | {"x-vendor": self.pick(ODD_EXTRAS)}]
            options += [value | {again(name): self.pick([value[name], None, 7])} for name in list(value)[-2:]]
        elif isinstance(value, list):
            options += [value + value[:1], [*value, None]]
        elif isinstance(value, int):
            options += self.random.sample(ODD_NUMBERS, 4)
        elif isinstance(value, str):
            options += self.random.sample(ODD_NAMES, 2)
        return edited(body, place, self.pick(options))

    def type(self, ids: count, version: int, depth: int) -> str | Json:
        if depth > 2 or self.chance(0.8):
            usual = [name for name in SPELLINGS if version >= 3 or name not in V3_TYPES]
            return self.mostly(self.pick(usual), [*ODD_TYPES, *V3_TYPES])
        kind = self.pick(["struct", "list", "map"])
        if kind == "struct":
            return {"type": kind, "fields": self.fields(ids, version, self.random.randrange(3), depth + 1)}
        nested = {"type": kind}
        for part in ["element"] if kind == "list" else ["key", "value"]:
            nested |= {f"{part}-id": next(ids), part: self.type(ids, version, depth + 1)}
        return nested | {f"{part}-required": self.chance(0.3)}

    def fields(self, ids: count, version: int, number: int, depth: int = 0, taken: tuple = ()) -> list[Json]:
        fields = []
        for name in [name for name in self.random.sample(NAMES, len(NAMES)) if name not in taken][:number]:
            field = {"id": next(ids), "name": self.mostly(name, ODD_NAMES), "required": self.chance(0.3)}
            kind = field["type"] = self.type(ids, version, depth)
            if self.chance(0.2):
                field["doc"] = "About it"
            spellings = SPELLINGS.get(kind) if isinstance(kind, str) else None
            for member in ["write-default", "initial-default"][: 2 if version >= 3 else 1]:
                if spellings and spellings.right and self.chance(0.2):
                    odd = [*(sent for sent, _ in spellings.loose), *spellings.wrong]
                    field[member] = self.mostly(self.pick(spellings.right), odd, 0.2)
                elif self.chance(0.02):
                    field[member] = self.pick([None, {}, [], 1])
            fields.append(field)
        return fields

    def schema(self, version: int) -> Json:
        fields = self.fields(count(1), version, self.random.randint(1, 4))
        schema = {"type": "struct", "schema-id": 0, "fields": fields}
        required = [field["id"] for field in fields if field["required"]]
        if required and self.chance(0.2):
            schema["identifier-field-ids"] = [self.mostly(required[0], _column_ids(schema), 0.3)]
        return schema

    def next_schema(self, metadata: Json) -> Json:
        """The current schema with one column added, dropped, renamed or of another type."""
        schema = deepcopy(current_schema(metadata))
        fields, version = schema["fields"], metadata["format-version"]
        ids = count(metadata["last-column-id"] + 1)
        change = self.pick(["add", "add", "drop", "rename", "retype", "replace"]) if fields else "add"
        if change == "add":
            fields += self.fields(ids, version, 1, taken=tuple(field["name"] for field in fields))
        elif change == "drop":
            fields.remove(self.pick(fields))
        elif change == "rename":
            partition_names = [field["name"] for spec in metadata["partition-specs"] for field in spec["fields"]]
            self.pick(fields)["name"] = self.pick(NAMES + partition_names * 3)
        elif change == "retype":
            self.pick(fields)["type"] = self.type(ids, version, 0)
        else:
            return self.schema(version)
        return schema

    def transformed(self, schema: Json) -> list[tuple[Json, str]]:
        """Up to two columns, each with a transform that is likely to fit it."""
        columns = [field for field in schema["fields"] if isinstance(field["type"], str)]
        chosen = []
        for column in self.random.choices(columns, k=self.random.randrange(3)) if columns else []:
            fitting = ["identity", "identity", "void"]
            if column["type"].startswith(("int", "long", "decimal", "string", "binary")):
                fitting += ["bucket[4]", "bucket[8]", "truncate[2]"]
            if column["type"].startswith(("date", "timestamp")):
                fitting += ["year", "month", "day", "bucket[4]"]
            source = column | {"id": self.mostly(column["id"], [*_column_ids(schema), 99], 0.1)}
            chosen.append((source, self.mostly(self.pick(fitting), [*ODD_TRANSFORMS, "hour", "truncate[2]"], 0.1)))
        return chosen

    def spec(self, schema: Json, first_id: int = 1000) -> Json:
        fields = []
        for field_id, (column, transform) in enumerate(self.transformed(schema), first_id):
            name = column["name"] if transform == "identity" else f"{column['name']}_{transform[:3]}"
            field = {"name": self.mostly(name, NAMES + ODD_NAMES, 0.1), "transform": transform}
            field["source-id"] = column["id"]
            if self.chance(0.7):
                field["field-id"] = self.mostly(field_id, [1, 1000, 1001], 0.2)
            fields.append(field)
        return {"spec-id": 0, "fields": fields}

    def order(self, schema: Json) -> Json:
        fields = [
            {"source-id": column["id"], "transform": transform}
            | {"direction": self.pick(["asc", "desc"]), "null-order": self.pick(["nulls-first", "nulls-last"])}
            for column, transform in self.transformed(schema)
        ]
        return {"order-id": self.mostly(len(fields), [0, 1]), "fields": fields}

    def properties(self) -> Json:
        names = self.random.sample(list(PROPERTIES), self.random.randrange(3))
        return {name: self.mostly(PROPERTIES[name][0], PROPERTIES[name], 0.5) for name in names}

    def create_table(self, name: str) -> Json:
        version = self.pick([1, 2, 3, 3])
        schema = self.schema(version)
        return {
            "name": name,
            "schema": schema,
            "partition-spec": self.spec(schema),
            "write-order": self.order(schema),
            "properties": self.properties() | {"format-version": str(version)},
        }

    def time(self) -> int:
        now = int(time.time() * 1000)
        return self.mostly(now, [0, -1, now - 3_600_000, now + 50_000, now + 70_000, now + 10**10, 2**63 - 1], 0.2)

    def snapshot(self, metadata: Json) -> Json:
        version, snapshot_id = metadata["format-version"], self.random.getrandbits(63)
        snapshot = {
            "snapshot-id": snapshot_id,
            "timestamp-ms": self.time(),
            "manifest-list": f"{metadata['location']}/metadata/snap-{snapshot_id}.avro",
            "summary": {"operation": self.pick(["append", "replace", "overwrite", "delete"]), "added-records": "3"},
            "schema-id": self.mostly(metadata["current-schema-id"], [99]),
        }
        if metadata.get("snapshots") and self.chance(0.8):
            snapshot["parent-snapshot-id"] = self.mostly(self.snapshot_id(metadata), [snapshot_id, -1])
        if version >= 2:
            snapshot["sequence-number"] = metadata["last-sequence-number"] + self.mostly(1, [0, 5])
        if version >= 3 or self.chance(0.05):
            snapshot |= {"first-row-id": metadata.get("next-row-id", 0), "added-rows": 3}
        if self.chance(0.1):
            snapshot["manifests"] = [f"{metadata['location']}/metadata/m.avro"]
            snapshot = self.pick([snapshot, _without(snapshot, "manifest-list"), snapshot | {"manifest-list": None}])
        if self.chance(0.15):
            optional = ["parent-snapshot-id", "sequence-number", "summary", "schema-id", "key-id", "manifests"]
            snapshot[self.pick([*optional, "first-row-id", "added-rows"])] = None
        if self.chance(0.1):
            snapshot = self.pick([snapshot | {"key-id": "k1"}, _without(snapshot, "added-rows")])
        return snapshot

    def snapshot_id(self, metadata: Json) -> int:
        return self.mostly(self.pick(metadata.get("snapshots") or [{"snapshot-id": 7}])["snapshot-id"], [7, -1])

    def ref(self, snapshot_id: int) -> Json:
        name, kind = self.pick([("main", "branch"), ("main", "branch"), ("work", "branch"), ("v1", "tag")])
        ref = {"ref-name": self.mostly(name, ["main", *ODD_NAMES]), "type": kind, "snapshot-id": snapshot_id}
        for limit in "min-snapshots-to-keep", "max-snapshot-age-ms", "max-ref-age-ms":
            if self.chance(0.15):
                ref[limit] = self.mostly(5, ODD_NUMBERS, 0.2)
        return ref

    def statistics(self, metadata: Json) -> Json:
        path = f"{metadata['location']}/metadata/{self.random.getrandbits(32)}.stats"
        return {"snapshot-id": self.snapshot_id(metadata), "statistics-path": path, "file-size-in-bytes": 90}

    def blobs(self, metadata: Json) -> Json:
        blob = {"type": "theta", "snapshot-id": self.snapshot_id(metadata), "sequence-number": 1}
        blob |= {"fields": self.mostly([1], [[], [1, 1], [99]], 0.3), "properties": {"ndv": "3"}}
        return {"file-footer-size-in-bytes": 40, "blob-metadata": [blob] * self.random.randrange(3)}

    def key(self) -> Json:
        secret = self.mostly("c2VjcmV0", ["", "YQ", "YQ=", "YR==", "Y", "a-_b", "YQ==YQ==", "c2Vj\ncmV0", "!"], 0.4)
        key = {"key-id": self.pick(["k1", "k2", "k3"]), "encrypted-key-metadata": secret}
        return key | self.pick([{}, {"encrypted-by-id": "k1"}, {"properties": {"a": "b"}}])

    def table_updates(self, metadata: Json) -> list[Json]:
        schema, snapshot = current_schema(metadata), self.snapshot(metadata)
        first_id = 1000 if metadata["format-version"] == 1 else metadata["last-partition-id"] + 1

        def some(entries: str, member: str) -> int:
            return self.mostly(self.pick(metadata[entries])[member], [-1, 99])

        new_schema = [_update("add-schema", schema=self.next_schema(metadata))]
        new_schema += [_update("set-current-schema", schema_id=-1)]
        new_spec = [_update("add-spec", spec=self.spec(schema, first_id)), _update("set-default-spec", spec_id=-1)]
        new_order = [_update("add-sort-order", sort_order=self.order(schema))]
        new_order += [_update("set-default-sort-order", sort_order_id=-1)]
        no_layout = [_update("add-spec", spec={"spec-id": 0, "fields": []}), new_spec[1]]
        no_layout += [_update("add-sort-order", sort_order={"order-id": 0, "fields": []}), new_order[1]]
        append = [_update("add-snapshot", snapshot=snapshot)]
        append += [_update("set-snapshot-ref") | self.ref(snapshot["snapshot-id"])]
        usual = [new_schema, new_spec, new_order, no_layout + new_schema, append, append]
        rare = [
            *(updates[:1] for updates in usual),
            [_update("assign-uuid", uuid=self.mostly(metadata["table-uuid"], [str(uuid.UUID(int=1)), "x"], 0.3))],
            [_update("upgrade-format-version", format_version=self.pick([1, 2, 2, 3, 3, 4]))],
            [_update("set-current-schema", schema_id=some("schemas", "schema-id"))],
            [_update("set-default-spec", spec_id=some("partition-specs", "spec-id"))],
            [_update("set-default-sort-order", sort_order_id=some("sort-orders", "order-id"))],
            [_update("remove-schemas", schema_ids=[some("schemas", "schema-id")])],
            [_update("remove-partition-specs", spec_ids=[some("partition-specs", "spec-id")])],
            [_update("remove-snapshots", snapshot_ids=[self.snapshot_id(metadata)])],
            [_update("set-snapshot-ref") | self.ref(self.snapshot_id(metadata))],
            [_update("remove-snapshot-ref", ref_name=self.pick(["main", "work", "v1"]))],
            [_update("set-statistics", statistics=self.statistics(metadata) | self.blobs(metadata))],
            [_update("remove-statistics", snapshot_id=self.snapshot_id(metadata))],
            [_update("set-partition-statistics", partition_statistics=self.statistics(metadata))],
            [_update("remove-partition-statistics", snapshot_id=self.snapshot_id(metadata))],
            [_update("add-encryption-key", encryption_key=self.key())],
            [_update("remove-encryption-key", key_id="k1")],
            *self.shared_updates(metadata),
        ]
        groups = [self.pick(self.pick([usual, rare])) for _ in range(self.pick([1, 1, 2]))]
        return [update for group in groups for update in group]

    def shared_updates(self, metadata: Json) -> list[list[Json]]:
        """Those that tables and views both take."""
        return [
            [_update("set-properties", updates=self.properties())],
            [_update("remove-properties", removals=list(self.properties()))],
            [_update("set-location", location=metadata["location"] + self.pick(["", "/", "-2"]))],
        ]

    def view_version(self, schema_id: int) -> Json:
        dialects = self.mostly(["spark"], [[], ["spark", "trino"], ["spark", "SPARK"], ["trino"], [""]], 0.2)
        queries = [{"type": "sql", "sql": f"select {self.random.randrange(9)}", "dialect": name} for name in dialects]
        return {
            "version-id": self.mostly(1, ODD_NUMBERS),
            "timestamp-ms": self.time(),
            "schema-id": self.mostly(schema_id, [-1, 0, 99]),
            "summary": self.pick([{}, {"operation": "create"}]),
            "default-catalog": "main",
            "default-namespace": self.mostly(["db"], [[], [""], ["a\0b"], ["a", "b.c"]], 0.2),
            "representations": queries + self.mostly([], [[{"type": "plan"}], [{"type": "SQL"}]], 0.1),
        }

    def create_view(self, name: str) -> Json:
        version = self.view_version(0)
        return {"name": name, "schema": self.schema(3), "view-version": version, "properties": self.properties()}

    def view_updates(self, metadata: Json) -> list[Json]:
        add = _update("add-view-version", view_version=self.view_version(self.pick(metadata["schemas"])["schema-id"]))
        use = _update("set-current-view-version", view_version_id=-1)
        redefine = [_update("add-schema", schema=self.schema(3)), add | {"view-version": self.view_version(-1)}, use]
        options = [
            *[[add], [add, use], redefine, redefine, redefine[:1]],
            [use | {"view-version-id": self.pick(metadata["versions"])["version-id"]}],
            [_update("assign-uuid", uuid=metadata["view-uuid"])],
            [_update("upgrade-format-version", format_version=self.pick([1, 2]))],
            *self.shared_updates(metadata),
        ]
        return self.pick(options)


def _update(action: str, **members: object) -> Json:
    return {"action": action} | {name.replace("_", "-"): value for name, value in members.items()}


def _without(members: Json, name: str) -> Json:
    return {key: value for key, value in members.items() if key != name}


def _column_ids(schema: Json) -> list[int]:
    return [value for place, value in places(schema) if place[-1] in ("id", "element-id", "key-id", "value-id")]
