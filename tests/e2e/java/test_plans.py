"""Tables that Java wrote plan as Java plans them, and Java parses each task."""

import shutil
from random import Random

import pytest

from e2e.java.local_files import path_of
from e2e.java.seeds import seeds
from e2e.java.written_tables import WrittenTable, partition_field
from harness import SHARED

STATISTICS = ("column-sizes", "value-counts", "null-value-counts", "nan-value-counts", "lower-bounds", "upper-bounds")
DAYS = ["1969-12-31", "1970-01-01", "2031-03-04"]
VALUES = {
    "boolean": [False, True],
    # At the very ends of the range, Java overflows as it turns `<` into `<=`.
    "int": [1 - 2**31, -1, 0, 7, 2**31 - 2],
    "long": [-(2**62), -1, 0, 7, 2**53 + 1],
    "float": [-1.5, -0.0, 0.0, 0.1, 3e38],
    "double": [-1.5, -0.0, 0.0, 0.1, 1e300],
    "decimal(9, 2)": ["-1.28", "0.00", "1.28", "9999999.99"],
    "decimal(38, 10)": ["-0.0000000001", "0.0000000000", "9" * 28 + "." + "9" * 10],
    "date": DAYS,
    "time": ["00:00:00", "12:05:06.5", "23:59:59.999999"],
    "timestamp": [f"{day}T23:59:59.999999" for day in DAYS],
    "timestamptz": [f"{day}T00:00:00+00:00" for day in DAYS],
    "timestamp_ns": [f"{day}T23:59:59.999999999" for day in DAYS],
    "timestamptz_ns": [f"{day}T00:00:00.000000001+00:00" for day in DAYS],
    "string": ["", "a", "ab/c d", "null", "żółw", "\uffff", "🐢"],
    "uuid": [
        "00000000-0000-0000-0000-000000000001",
        "7fffffff-0000-4000-8000-000000000000",
        "f" * 8 + "-ffff" * 3 + "-" + "f" * 12,
    ],
    "fixed[3]": ["000000", "7F0001", "FF00FF"],
    "fixed[16]": ["00" * 16, "AB" * 16],
    "binary": ["", "00", "7F80", "FF00FF"],
}
TRUNCATED = {
    "int": [-2, 0, 6],
    "long": [-2, 0, 6],
    "decimal(9, 2)": ["-1.28", "0.00", "9999999.98"],
    "string": ["", "a", "ab", "żó", "🐢"],
    "binary": ["", "00", "FF00"],
}
BY_TIME = {"year": [-1, 0, 61], "month": [-1, 0, 734], "day": DAYS, "hour": [-1, 0, 23, 536_208]}


def transforms_of(kind):
    """Each that applies to the type, with partition values."""
    found = {"identity": VALUES[kind], "void": []}
    if kind not in ("boolean", "float", "double"):
        found["bucket[4]"] = [0, 1, 2, 3]
    if kind in TRUNCATED:
        found["truncate[2]"] = TRUNCATED[kind]
    if kind.startswith(("date", "timestamp")):
        found |= {name: values for name, values in BY_TIME.items() if (kind, name) != ("date", "hour")}
    return found


@pytest.fixture
def write(java, warehouse):
    def make(version, columns, fields, codec=None, name="t"):
        return WrittenTable(java, f"{warehouse.location}/db/{name}", version, columns, fields, codec)

    return make


def registered(warehouse, file, name="t"):
    table = warehouse.table(name=name)
    table.register(file, overwrite=True).ok()
    return table


def by_path(tasks):
    found = {task["file-path"]: task for task in tasks}
    assert len(found) == len(tasks), "a file is planned twice"
    return found


def served(java, table, file, **request):
    """The server's tasks, as Java parses them with the metadata in `file`."""
    first = table.post("/plan", {name.replace("_", "-"): value for name, value in request.items()}).ok()
    pages = [first, *(table.post("/tasks", {"plan-task": task}).ok() for task in first.get("plan-tasks", []))]
    return by_path([task for page in pages for task in java("tasks", location=file, page=page)])


def assert_plans_as_java(java, warehouse, file, name="t"):
    """Holds the plan of the current snapshot, with all statistics, against Java's. Returns the tasks by path."""
    table = registered(warehouse, file, name)
    expected = by_path(java("plan", location=file))
    assert expected
    found = served(java, table, file, stats_fields=table.column_names())
    assert found.keys() == expected.keys()
    for path, task in found.items():
        assert task == expected[path]
        # To Python, -0.0 equals 0.0.
        assert repr(task.get("partition")) == repr(expected[path].get("partition"))
    return expected


def without_statistics(tasks):
    return {path: {key: value for key, value in task.items() if key not in STATISTICS} for path, task in tasks.items()}


def random_filter(random, columns, depth=0):
    """`columns` gives the literals to compare each column with."""
    if depth < 2 and random.random() < 0.4:
        left, right = (random_filter(random, columns, depth + 1) for _ in range(2))
        joined = {"type": random.choice(["and", "or"]), "left": left, "right": right}
        return random.choice([joined, joined, {"type": "not", "child": left}])
    name = random.choice(list(columns))
    operator = random.choice(
        ["eq", "eq", "not-eq", "lt", "lt-eq", "gt", "gt-eq", "in", "not-in", "is-null", "not-null"]
    )
    if columns[name] == VALUES["uuid"] and operator.startswith(("lt", "gt")):
        # Java orders UUIDs as signed numbers, and the specification as bytes.
        operator = "eq"
    if operator.endswith("null"):
        return {"type": operator, "term": name}
    if operator.endswith("in"):
        return {"type": operator, "term": name, "values": random.sample(columns[name], 2)}
    return {"type": operator, "term": name, "value": random.choice(columns[name])}


def assert_filters_keep_what_java_keeps(java, table, file, columns, filters):
    everything = served(java, table, file)
    for seed in seeds(filters):
        expression = random_filter(Random(f"{table.name} {columns} {seed}"), columns)
        found = served(java, table, file, filter=expression)
        for path, task in by_path(java("plan", location=file, filter=expression)).items():
            assert path in found, f"seed {seed}: {expression} drops {task}"
            assert task["deletes"].keys() <= found[path]["deletes"].keys(), f"seed {seed}: {expression} drops deletes"
        for path, task in found.items():
            assert task | {"deletes": {}} == everything[path] | {"deletes": {}}
            assert task["deletes"].keys() <= everything[path]["deletes"].keys()


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2"])
def test_manifests_plan_in_every_codec_and_format(java, warehouse, write, version, codec):
    written = write(version, {"city": "string"}, [partition_field(2, "city")], codec)
    first, _ = written.append(["Oslo"], [None])
    written.append(["Lima"])
    written.change("remove-file", path=first["file-path"])

    assert all(codec.encode() in file.read_bytes() for file in path_of(written.location).glob("metadata/*.avro"))
    assert len(assert_plans_as_java(java, warehouse, written.file)) == 2


@pytest.mark.parametrize("kind", VALUES)
def test_every_transform_of_a_type_plans_as_in_java(java, warehouse, write, kind):
    for number, (transform, values) in enumerate(transforms_of(kind).items()):
        name, version = f"t{number}", 3 if kind.endswith("_ns") else 1 + number % 3
        written = write(version, {"c": kind}, [partition_field(2, "p", transform)], name=name)
        # Two manifests, so that their summaries count too.
        written.append([None], *([value] for value in values[:1]))
        written.append(*([value] for value in values[1:] or [None]))

        assert_plans_as_java(java, warehouse, written.file, name)
        # In a filter, this release of Java takes nanoseconds for microseconds.
        if not kind.endswith("_ns"):
            assert_filters_keep_what_java_keeps(java, warehouse.table(name=name), written.file, {"c": VALUES[kind]}, 4)


@pytest.mark.parametrize(
    "names", [["a-b", "9col", "a b", "a.b"], ["żółw", "名前", "🐢"], ["_x", "partition", "data_file"]], ids=str
)
def test_odd_partition_names_plan_as_in_java(java, warehouse, write, names):
    fields = [partition_field(number, name) for number, name in enumerate(names, 2)]
    written = write(2, dict.fromkeys(names, "int"), fields)
    written.append(*([row + column for column in range(len(names))] for row in (0, 10)))

    assert_plans_as_java(java, warehouse, written.file)
    columns = {name: [column, 10 + column] for column, name in enumerate(names)}
    assert_filters_keep_what_java_keeps(java, warehouse.table(), written.file, columns, 6)


@pytest.mark.parametrize("value", ["0000", "007F", "0080", "0400", "0480", "FFFF"])
def test_lone_fixed_partition_value_plans_as_in_java(java, warehouse, write, value):
    """Java writes a length before the value, against Avro's rules. Read without it, such a manifest may still parse."""
    written = write(2, {"c": "fixed[2]"}, [partition_field(2, "c")])
    written.append([value])
    assert_plans_as_java(java, warehouse, written.file)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_partition_evolution_plans_as_in_java_at_every_step(java, warehouse, write, version):
    written = write(version, {"city": "string", "size": "int"}, [partition_field(2, "city")])
    # In format 1 a dropped field stays, and is null.
    dropped = [None] if version == 1 else []
    steps = [
        ("partition-by", {"name": "size"}, ["Lima", 7]),
        ("rename-column", {"name": "city", "to": "town"}, ["Pune", 8]),
        ("promote-column", {"name": "size", "to": "long"}, ["Kiel", 2**40]),
        ("drop-partition-field", {"name": "city"}, [*dropped, 9]),
        ("bucket-by", {"name": "id"}, [*dropped, 9, 3]),
    ]
    written.append(["Oslo"], [None])
    for change, arguments, partition in steps:
        written.change(change, **arguments)
        written.append(partition)
        assert_plans_as_java(java, warehouse, written.file)
    columns = {"town": ["Oslo", "Lima", "Pune"], "size": [7, 9, 2**40], "id": [5, 25, 45, 65]}
    assert_filters_keep_what_java_keeps(java, warehouse.table(), written.file, columns, 20)


def test_equality_deletes_under_a_spec_of_void_fields_apply_as_in_java(java, warehouse, write):
    written = write(1, {"city": "string"}, [partition_field(2, "city")])
    written.append(["Oslo"])
    written.change("drop-partition-field", name="city")
    (unpartitioned,) = written.append([None])
    written.change("set-property", name="format-version", to="2")
    written.delete(written.equality_deletes(unpartitioned))

    assert all(task["deletes"] for task in assert_plans_as_java(java, warehouse, written.file).values())


@pytest.mark.parametrize("version", [2, 3])
def test_value_of_a_dropped_partition_column_is_null(java, warehouse, write, version):
    written = write(
        version, {"city": "string", "size": "int"}, [partition_field(2, "city"), partition_field(3, "size")]
    )
    written.append(["Oslo", 7], ["Lima", 8])
    written.change("drop-partition-field", name="city")
    written.append([9])
    before = by_path(java("plan", location=written.file))
    written.change("drop-column", name="city")

    found = served(java, registered(warehouse, written.file), written.file)

    for task in before.values():
        task["partition"].pop("1000", None)
    assert found == without_statistics(before)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("string", "int"),
        ("int", "string"),
        ("date", "int"),
        ("long", "timestamp"),
        ("decimal(9, 2)", "decimal(38, 10)"),
        ("uuid", "fixed[16]"),
        ("double", "float"),
    ],
)
def test_snapshot_before_a_replace_plans_in_the_types_that_it_was_written_with(java, warehouse, write, old, new):
    written = write(2, {"c": old}, [partition_field(2, "c")])
    written.append(*([value] for value in VALUES[old]))
    earlier, snapshot_id = written.file, written.metadata()["current-snapshot-id"]
    written.replace({"c": new}, [partition_field(2, "c")])
    written.append(*([value] for value in VALUES[new]))

    assert_plans_as_java(java, warehouse, written.file)
    travel = {"snapshot_id": snapshot_id, "use_snapshot_schema": True, "stats_fields": ["id"]}
    assert served(java, warehouse.table(), earlier, **travel) == by_path(java("plan", location=earlier))
    only = {"type": "eq", "term": "c", "value": VALUES[old][-1]}
    expected = by_path(java("plan", location=earlier, filter=only))
    assert served(java, warehouse.table(), earlier, filter=only, **travel) == expected


def random_history(written, random, version):
    """Appends, deletes of every kind, removed files and rewritten manifests, across a change of spec and of format."""
    cities = ["Oslo", "Lima", None]
    live, with_vector = written.append([], []), set()
    unpartitioned = live[0]
    written.change("partition-by", name="city")
    for _ in range(12):
        step = random.choice(
            ["append", "append", "position", "position", "equality", "global", "remove", "rewrite", "upgrade"]
        )
        target = random.choice(live)
        fresh = written.data_file([random.choice(cities)])
        if step == "upgrade" and version < 3:
            version += 1
            written.change("set-property", name="format-version", to=str(version))
        elif step == "remove" and len(live) > 2:
            live.remove(target)
            written.change("remove-file", path=target["file-path"])
        elif step == "rewrite":
            written.change("rewrite-manifests")
        elif step == "position" and version == 2:
            target = random.choice([target, fresh])
            written.delete(random.choice([written.position_deletes, written.file_deletes])(target), adding=(fresh,))
            live.append(fresh)
        elif step == "position" and version == 3 and target["file-path"] not in with_vector:
            with_vector.add(target["file-path"])
            written.delete(written.deletion_vector(target))
        elif step in ("equality", "global") and version >= 2:
            deletes = written.equality_deletes(unpartitioned if step == "global" else target)
            written.delete(deletes, adding=(fresh,))
            live.append(fresh)
        else:
            live += written.append(*([city] for city in random.sample(cities, 2)))


def test_random_history_plans_as_in_java(java, warehouse, write):
    kinds = set()
    for seed in seeds(5):
        name, version = f"t{seed}", 1 + seed % 3
        written = write(version, {"city": "string"}, [], name=name)
        random_history(written, Random(seed), version)

        tasks = assert_plans_as_java(java, warehouse, written.file, name)
        kinds |= {
            (file["content"], file["file-format"]) for task in tasks.values() for file in task["deletes"].values()
        }
        table = warehouse.table(name=name)
        for snapshot in written.metadata()["snapshots"][::4]:
            expected = by_path(java("plan", location=written.file, snapshot=snapshot["snapshot-id"]))
            assert (
                served(java, table, written.file, snapshot_id=snapshot["snapshot-id"], stats_fields=["id", "city"])
                == expected
            )
        columns = {"city": ["Oslo", "Lima", "Pune"], "id": list(range(0, 200, 15))}
        assert_filters_keep_what_java_keeps(java, table, written.file, columns, 6)
    assert len(kinds) == 3 or len(seeds(5)) < 5


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("iceberg_v1_repro/repro/merch_v1", "00004-v3-upgraded-v1-null-counts.metadata.json"),
        ("iceberg_v1_deprecated/default/legacy_v1", "v2.metadata.json"),
    ],
    ids=["null counts", "inline manifests"],
)
def test_public_format_1_table_plans_as_in_java(java, warehouse, folder, name):
    source = SHARED / "spec" / "tables" / folder / "metadata"
    if not source.exists():
        pytest.skip(f"{source} is absent")
    old, new = f"data/persistent/{folder}", f"{warehouse.location}/db/t"
    copy = path_of(f"{new}/metadata")
    copy.mkdir(parents=True)
    # Manifest lists come last, since they hold the lengths of the manifests.
    for avro in sorted(source.glob("*.avro"), key=lambda file: file.name.startswith("snap-")):
        shutil.copyfile(avro, copy / avro.name)
        java("movePaths", location=f"{new}/metadata/{avro.name}", **{"from": old, "to": new})
    (copy / name).write_text((source / name).read_text().replace(old, new))

    assert len(assert_plans_as_java(java, warehouse, f"{new}/metadata/{name}")) == 2
