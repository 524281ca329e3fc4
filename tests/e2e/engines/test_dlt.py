"""dlt's `filesystem` destination with Iceberg tables. It needs the store's keys for its own records."""

import pytest

from e2e.engines.pipelines import run_in
from e2e.engines.sample import rows_of

pytestmark = pytest.mark.slow
FIRST = [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]
SECOND = [{"id": 2, "name": "B"}, {"id": 3, "name": "c"}]
SECRETS = """
[destination.filesystem]
bucket_url = "{warehouse.location}"

[destination.filesystem.credentials]
endpoint_url = "{store.url}"
region_name = "us-east-1"
aws_access_key_id = "{store.key.id}"
aws_secret_access_key = "{store.key.secret}"

[iceberg_catalog]
iceberg_catalog_type = "rest"

[iceberg_catalog.iceberg_catalog_config]
type = "rest"
uri = "{warehouse.client.url}/iceberg"
warehouse = "{warehouse.name}"
credential = "{warehouse.client.key.id}:{warehouse.client.key.secret}"
"""
PIPELINE = """
import dlt

pipeline = dlt.pipeline("shop", destination="filesystem", dataset_name="raw")
pipeline.run({rows!r}, table_name="people", table_format="iceberg", primary_key="id", **{options!r})
"""


@pytest.fixture
def load(warehouse, minio, tmp_path):
    """Runs a pipeline that loads rows into `raw.people`. The options are those of `pipeline.run`."""
    (tmp_path / ".dlt").mkdir()
    (tmp_path / ".dlt" / "secrets.toml").write_text(SECRETS.format(warehouse=warehouse, store=minio))

    def run(rows, **options):
        (tmp_path / "shop.py").write_text(PIPELINE.format(rows=rows, options=options))
        run_in(tmp_path, "python", "shop.py")

    return run


def people(catalog, *columns):
    return rows_of(catalog.load_table("raw.people").scan(selected_fields=columns).to_arrow())


@pytest.mark.parametrize(
    ("disposition", "expected"),
    [
        ("append", [(1, "a"), (2, "B"), (2, "b"), (3, "c")]),
        ("replace", [(2, "B"), (3, "c")]),
        ("merge", [(1, "a"), (2, "B"), (3, "c")]),
    ],
)
def test_second_load_follows_the_write_disposition(load, catalog, disposition, expected):
    load(FIRST, write_disposition=disposition)
    load(SECOND, write_disposition=disposition)
    assert people(catalog, "id", "name") == expected


def test_new_field_becomes_a_column(load, catalog):
    load(FIRST)
    load([{"id": 3, "name": "c", "score": 0.5}])
    assert people(catalog, "id", "score") == [(1, None), (2, None), (3, 0.5)]


def test_refresh_makes_a_new_table_in_the_dropped_ones_folder(load, catalog):
    load(FIRST)
    dropped = catalog.load_table("raw.people").metadata
    load(SECOND, refresh="drop_resources")
    made = catalog.load_table("raw.people").metadata
    assert (made.location, people(catalog, "id", "name")) == (dropped.location, [(2, "B"), (3, "c")])
    assert made.table_uuid != dropped.table_uuid
