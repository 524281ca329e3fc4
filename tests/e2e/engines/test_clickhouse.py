"""ClickHouse, which names a table by all its levels, joined with dots."""

import pytest

from e2e.engines.clickhouse import ClickHouse
from e2e.engines.sample import SCHEMA, rows_of

pytestmark = pytest.mark.slow


def test_rows_are_inserted_into_a_table_in_a_nested_namespace(warehouse, catalog, tmp_path):
    warehouse.create_namespace("a")
    warehouse.create_namespace("a.b")
    table = catalog.create_table("a.b.t", SCHEMA)
    with ClickHouse(tmp_path / "clickhouse", warehouse) as clickhouse:
        assert clickhouse.sql("SHOW TABLES FROM ice") == [("a.b.t",)]
        clickhouse.sql("INSERT INTO ice.`a.b.t` VALUES (1, 'a')")
        clickhouse.sql("INSERT INTO ice.`a.b.t` VALUES (2, 'b')")
        assert clickhouse.sql("SELECT * FROM ice.`a.b.t`") == [(1, "a"), (2, "b")]
    assert rows_of(table.refresh().scan().to_arrow()) == [(1, "a"), (2, "b")]
