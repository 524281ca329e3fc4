"""`iceraft table history` and `table rollback`."""

import pyarrow as pa
import pytest
from pyiceberg.types import LongType, StringType

from e2e.history.replace import create_or_replace
from harness import Cli, commits

ORDERS = pa.table({"id": pa.array([1, 2], pa.int32()), "region": ["EU", "US"], "note": ["a", "b"]})


def roll_back(cli, warehouse, snapshot_id):
    """Returns all that the command said."""
    target = ["--warehouse", warehouse.name, "--namespace", "db", "--table", "t"]
    done = cli.run("table", "rollback", *target, "--snapshot", str(snapshot_id))
    assert done.returncode == 0, done
    return done.stdout + done.stderr


def read(table):
    return sorted(table.refresh().scan().to_arrow().to_pylist(), key=str)


def layout(table):
    table.refresh()
    return table.schema(), table.spec(), table.sort_order()


@pytest.fixture
def orders(warehouse, catalog):
    """`db.t` with those rows, partitioned by `region` and sorted by `id`."""
    by_region = {"fields": [{"source-id": 2, "field-id": 1000, "name": "region", "transform": "identity"}]}
    by_id = {"source-id": 1, "transform": "identity", "direction": "asc", "null-order": "nulls-first"}
    schema = commits.schema(commits.column(1, "id", "int"), commits.column(2, "region"), commits.column(3, "note"))
    warehouse.create_table(schema=schema, partition_spec=by_region, write_order={"order-id": 1, "fields": [by_id]})
    table = catalog.load_table("db.t")
    table.append(ORDERS)
    return table


def test_rollback_returns_readers_to_an_earlier_snapshot_and_can_be_undone(cli, warehouse, catalog):
    catalog.create_namespace("db")
    table = catalog.create_table("db.t", pa.schema([("id", pa.int64())]))
    for number in range(3):
        table.append(pa.table({"id": [number]}))
    ids = [snapshot.snapshot_id for snapshot in table.snapshots()]
    target = ["--warehouse", warehouse.name, "--namespace", "db", "--table", "t"]

    def rows():
        return sorted(catalog.load_table("db.t").scan().to_arrow()["id"].to_pylist())

    assert [one["snapshot-id"] for one in cli.json("table", "history", *target)["snapshots"]] == ids
    cli.ok("table", "rollback", *target, "--snapshot", str(ids[0]))
    assert rows() == [0]
    lines = cli.ok("table", "history", *target).splitlines()
    assert [line.split()[0] for line in lines if "main" in line] == [str(ids[0])]
    cli.ok("table", "rollback", *target, "--snapshot", str(ids[2]))
    assert rows() == [0, 1, 2]


def test_rollback_needs_a_known_snapshot_and_the_right_to_write(cli, root, table):
    first, _ = table.append(), table.append()
    reader = root.create_user()
    table.warehouse.put("/namespaces/db/role-binding", {"role": "TableReader", "principals": [reader.arn]}).ok()
    command = ["table", "rollback", "--warehouse", table.warehouse.name, "--namespace", "db", "--table", "t"]
    with table.unchanged():
        assert "no snapshot 7" in cli.fails(*command, "--snapshot", "7")
        assert "UpdateTable" in Cli(root.url, reader.key).fails(*command, "--snapshot", str(first))


def test_rollback_past_create_or_replace_brings_back_schema_spec_and_order_and_can_be_undone(cli, warehouse, orders):
    first, first_layout = orders.metadata.current_snapshot_id, layout(orders)
    second = create_or_replace(warehouse.table(), orders, pa.table({"other": ["x"]}))
    second_layout = layout(orders)

    said = roll_back(cli, warehouse, first)

    assert read(orders) == ORDERS.to_pylist()
    assert layout(orders) == first_layout
    assert "schema" in said

    roll_back(cli, warehouse, second)

    assert read(orders) == [{"other": "x"}]
    assert layout(orders) == second_layout


@pytest.mark.parametrize(
    "replacements",
    [
        [ORDERS.select(["id"])],
        [ORDERS.select(["id", "region"]), ORDERS],
        [ORDERS.set_column(2, "note", pa.array([7, 8]))],
        [ORDERS.append_column(pa.field("total", pa.int64(), nullable=False), pa.array([7, 8]))],
    ],
    ids=["lost columns", "same names with other ids", "another type", "new required column"],
)
def test_rollback_brings_back_the_schema_where_todays_cannot_read_the_snapshot(cli, warehouse, orders, replacements):
    first, first_layout = orders.metadata.current_snapshot_id, layout(orders)
    for rows in replacements:
        create_or_replace(warehouse.table(), orders, rows)

    roll_back(cli, warehouse, first)

    assert read(orders) == ORDERS.to_pylist()
    assert layout(orders) == first_layout


def test_rollback_leaves_an_ordinarily_evolved_schema_alone(cli, warehouse, orders):
    first = orders.metadata.current_snapshot_id
    with orders.update_schema() as change:
        change.add_column("desk", StringType())
        change.delete_column("note")
        change.rename_column("region", "area")
        change.update_column("id", LongType())
    orders.append(pa.table({"id": [3], "area": ["EU"], "desk": ["d"]}))
    evolved = layout(orders)

    said = roll_back(cli, warehouse, first)

    assert read(orders) == [{"id": 1, "area": "EU", "desk": None}, {"id": 2, "area": "US", "desk": None}]
    assert layout(orders) == evolved
    assert "schema" not in said
