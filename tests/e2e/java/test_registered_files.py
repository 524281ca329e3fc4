"""What Java reads, iceraft reads: a metadata file that Java loads can be registered, and means the same afterwards."""

import codecs
import gzip
import re
from functools import partial
from itertools import count
from random import Random

import pytest

from e2e.java import sample_metadata
from e2e.java.jvm import JavaError
from e2e.java.local_files import write
from e2e.java.odd_json import again, edited, encode, variants
from e2e.java.seeds import seeds
from e2e.spec.objects import View
from harness import commits

SAMPLES = {
    "early": sample_metadata.early_table,
    **{f"v{version}": partial(sample_metadata.table, version) for version in (1, 2, 3)},
    "view": sample_metadata.view,
}

# Files that Java loads and iceraft refuses on purpose, by a pattern of their labels.
REFUSED = {
    r"location upper": "It lies outside the warehouse.",
    r"versions\.\d\.default-namespace\.0 null": "Java reads the level as the word null, which nobody meant.",
    r"snapshot member twice": "Readers disagree on which of the two counts.",
    r"decimal of no digits": "No file format can hold such a column.",
    r"uuid that is none": "Policies, history and undrop know a table by its UUID.",
    r"format version 4": "Its specification is not settled.",
}


class Registry:
    """Writes files of one table or view, and registers each in turn."""

    def __init__(self, java, warehouse, sample):
        self.java = java
        self.kind = "view" if sample == "view" else "table"
        self.handle = View(warehouse) if sample == "view" else warehouse.table()
        self.location = f"{warehouse.location}/db/imported"
        self.sample = SAMPLES[sample](self.location)
        self._numbers = count()

    def write(self, content, suffix=".metadata.json"):
        return write(f"{self.location}/metadata/{next(self._numbers)}-x{suffix}", content)

    def meaning(self, file):
        """What Java makes of the file, apart from what any commit changes. None if Java cannot load it."""
        try:
            seen = self.java(f"{self.kind}File", location=file)
        except JavaError:
            return None
        seen["properties"].pop("committed", None)
        # The specification says that the current snapshot implies `main`, whether or not `refs` has it.
        if seen.get("current-snapshot-id") not in (None, -1):
            seen["refs"].setdefault("main", {"snapshot-id": seen["current-snapshot-id"], "type": "branch"})
        return {key: value for key, value in seen.items() if key not in ("last-updated-ms", "metadata-log")}

    def fault(self, label, file):
        """What goes wrong when this file, which Java loads, is registered and then committed to."""
        before = self.meaning(file)
        assert before, f"Java cannot load {label}"
        reply = self.handle.register(file)
        on_purpose = any(re.fullmatch(pattern, label) for pattern in REFUSED)
        if reply.status != 200:
            return None if on_purpose and reply.status == 400 else f"{label}: {reply.text}"
        try:
            self.java(f"{self.kind}Reply", body=self.handle.get().text)
            after = self.meaning(
                self.handle.commit([commits.set_properties({"committed": "1"})]).ok()["metadata-location"]
            )
        except (JavaError, AssertionError) as error:
            return f"{label}: {error}"
        finally:
            (self.handle.delete() if self.kind == "view" else self.handle.post("/unregister")).ok()
        if after is None:
            return f"{label}: Java cannot load the next file"
        if before.get("table-uuid", "") is None:
            after["table-uuid"] = None
        for seen in before, after:
            seen[f"{self.kind}-uuid"] = str(seen[f"{self.kind}-uuid"]).lower()
        changed = {
            key: (before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)
        }
        return f"{label}: a commit changed {changed}" if changed else None

    def loadable_variants(self):
        for label, place, value in variants(self.sample):
            file = self.write(encode(edited(self.sample, place, value)))
            if self.meaning(file):
                yield label, place, value, file


def assert_no_faults(faults):
    found = [fault[:2000] for fault in faults if fault]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    "sample", ["early", "v3", "view", *(pytest.param(name, marks=pytest.mark.slow) for name in ("v1", "v2"))]
)
def test_file_with_one_member_respelled_registers_if_java_loads_it(java, warehouse, sample):
    registry = Registry(java, warehouse, sample)
    loadable = list(registry.loadable_variants())
    assert len(loadable) > 20
    assert_no_faults(registry.fault(label, file) for label, _, _, file in loadable)


@pytest.mark.parametrize("sample", SAMPLES)
def test_file_with_random_members_respelled_registers_if_java_loads_it(java, warehouse, sample):
    registry = Registry(java, warehouse, sample)
    edits = [edit for edit in variants(registry.sample) if not any(re.fullmatch(p, edit[0]) for p in REFUSED)]
    faults = []
    for seed in seeds(6):
        random, document, labels = Random(seed), registry.sample, []
        # From the end backwards, so that no edit moves the place of another.
        for label, place, value in (edits[index] for index in sorted(random.sample(range(len(edits)), 25))[::-1]):
            try:
                candidate = edited(document, place, value)
            except (LookupError, TypeError):
                continue
            if registry.meaning(registry.write(encode(candidate))):
                document = candidate
                labels.append(label)
        file = registry.write(gzip.compress(encode(document)), ".gz.metadata.json")
        faults.append(registry.fault(f"seed {seed} {labels}", file))
    assert_no_faults(faults)


def _with(*place_and_value):
    return lambda document: edited(document, place_and_value[:-1], place_and_value[-1])


def _without_snapshots(document):
    return document | {"current-snapshot-id": -1, "refs": {}, "snapshots": [], "snapshot-log": []}


def _old_spec(field):
    return _with("partition-specs", 0, "fields", [{"name": "old", "field-id": 999} | field])


def _old_order(field):
    order = sample_metadata.sort_order()
    return _with("sort-orders", 0, {"order-id": 2, "fields": [order["fields"][0] | field]})


def _column_type(kind):
    return _with("schemas", 0, "fields", 1, "type", kind)


ODDITIES = {
    "no current snapshot as -1": _without_snapshots,
    "member twice": lambda document: {again("last-column-id"): 99} | document,
    "snapshot member twice": _with("snapshots", 0, again("schema-id"), 0),
    "unknown operation": _with("snapshots", 0, "summary", "operation", "compact"),
    "parent that is gone": _with("snapshots", 0, "parent-snapshot-id", 3),
    "parent as -1": _with("snapshots", 0, "parent-snapshot-id", -1),
    "snapshot of a schema that is gone": _with("snapshots", 0, "schema-id", 9),
    "log of a snapshot that is gone": _with("snapshot-log", 0, "snapshot-id", 3),
    "statistics of a snapshot that is gone": _with("statistics", 0, "snapshot-id", 3),
    "two statistics of a snapshot": lambda document: document | {"statistics": document["statistics"] * 2},
    "last column id too low": _with("last-column-id", 2),
    "last partition id too low": _with("last-partition-id", 999),
    "old spec on a dropped column": _old_spec({"transform": "bucket[4]", "source-id": 8}),
    "old spec with an unknown transform": _old_spec({"transform": "zorder", "source-id": 1}),
    "old order on a dropped column": _old_order({"source-id": 8}),
    "old order with an unknown transform": _old_order({"transform": "zorder"}),
    "spec with an unknown transform": _with("partition-specs", 1, "fields", 0, "transform", "week"),
    "order with an unknown transform": _with("sort-orders", 1, "fields", 0, "transform", "zorder"),
    "decimal with spaces": _column_type("decimal( 9 , 2 )"),
    "decimal with a scale above its precision": _column_type("decimal(2, 9)"),
    "decimal of no digits": _column_type("decimal(0, 0)"),
    "fixed of no bytes": _column_type("fixed[0]"),
    "geometry with a space": _column_type("Geometry (srid:4326)"),
    "geography with an algorithm": _column_type("geography(srid:4326, KARNEY)"),
    "column with no name": _with("schemas", 0, "fields", 1, "name", ""),
    "columns that differ in case": _with("schemas", 0, "fields", 1, "name", "ID"),
    "default with Z": _with(
        "schemas", 0, "fields", 1, commits.column(2, "at", "timestamptz") | {"write-default": "2031-03-04T12:05Z"}
    ),
    "default beyond its precision": _with(
        "schemas", 0, "fields", 1, commits.column(2, "at", "decimal(2, 1)") | {"write-default": "123.4"}
    ),
    "default finer than its type": _with("schemas", 0, "fields", 1, "write-default", "2031-03-04T12:05:06.1234567"),
    "location with a slash": lambda document: document | {"location": document["location"] + "/"},
    "location with one slash after the scheme": lambda document: (
        document | {"location": document["location"].replace("///", "/")}
    ),
    "uuid that is none": _with("table-uuid", "table-1"),
    "format version 4": _with("format-version", 4),
}


@pytest.mark.parametrize("label", ODDITIES)
def test_odd_file_that_java_loads_registers(java, warehouse, label):
    registry = Registry(java, warehouse, "v3")
    assert registry.fault(label, registry.write(encode(ODDITIES[label](registry.sample)))) is None


ENCODINGS = {
    "byte order mark": (".metadata.json", lambda text: codecs.BOM_UTF8 + text),
    "blank lines": (".metadata.json", lambda text: b"\r\n" + text + b"\r\n\r\n"),
    "gzip": (".gz.metadata.json", gzip.compress),
    "gzip under the old suffix": (".metadata.json.gz", gzip.compress),
    "gzip in two members": (".gz.metadata.json", lambda text: gzip.compress(text[:99]) + gzip.compress(text[99:])),
}


@pytest.mark.parametrize("sample", ["v2", "view"])
@pytest.mark.parametrize("label", ENCODINGS)
def test_file_registers_in_each_encoding_that_java_reads(java, warehouse, sample, label):
    registry = Registry(java, warehouse, sample)
    suffix, encoded = ENCODINGS[label]
    assert registry.fault(label, registry.write(encoded(encode(registry.sample)), suffix)) is None
