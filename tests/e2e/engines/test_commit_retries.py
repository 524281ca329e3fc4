"""What docs/engines.md says of writers that race for one table."""

from functools import partial

import duckdb
import pytest

from e2e.engines.sample import SCHEMA, arrow, rows_of
from harness import together

MANY_WRITERS = {"commit.retry.num-retries": "50", "commit.retry.max-wait-ms": "2000"}


@pytest.mark.slow
def test_with_more_retries_every_append_of_eight_pyiceberg_writers_lands_once(catalog):
    table = catalog.create_table("db.t", SCHEMA, properties=MANY_WRITERS)

    def write(writer):
        for name in "abcde":
            catalog.load_table("db.t").append(arrow((writer, name)))

    together(partial(write, writer) for writer in range(8))

    assert rows_of(table.refresh().scan().to_arrow()) == [(writer, name) for writer in range(8) for name in "abcde"]


def test_duckdb_does_not_retry_a_conflict_but_its_statement_can_be_run_again(catalog, duck):
    table = catalog.create_table("db.t", SCHEMA, properties=MANY_WRITERS)
    table.append(arrow((1, "first")))
    insert = "INSERT INTO ice.db.t VALUES (3, 'duckdb')"
    duck.sql("BEGIN")
    duck.sql(insert)
    table.append(arrow((2, "rival")))

    with pytest.raises(duckdb.TransactionException, match="409"):
        duck.sql("COMMIT")
    duck.sql(insert)

    assert duck.sql("FROM ice.db.t") == [(1, "first"), (2, "rival"), (3, "duckdb")]
