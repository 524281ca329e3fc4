"""dbt, through DuckDB and through Trino."""

from importlib.resources import files

import duckdb
import pytest
import yaml

from e2e.engines.pipelines import run_in
from e2e.engines.sample import rows_of
from e2e.engines.trino_server import Trino
from harness import eventually

pytestmark = pytest.mark.slow
FIRST = [(1, "a"), (2, "b")]
SECOND = [(2, "B"), (3, "c")]
INCREMENTAL = "materialized='incremental', unique_key='id', incremental_strategy="
MODELS = {
    "rebuilt": "materialized='table'",
    "appended": INCREMENTAL + "'append'",
    "merged": INCREMENTAL + "'merge'",
    "reinserted": INCREMENTAL + "'delete+insert'",
}


@pytest.fixture
def through_duckdb(warehouse, minio):
    """The profile's output, and the settings of all models."""
    key = warehouse.client.key
    extensions = [
        str(files(f"duckdb_extension_{name}") / "extensions" / f"v{duckdb.__version__}" / f"{name}.duckdb_extension")
        for name in ("httpfs", "avro", "iceberg")
    ]
    attachment = {
        "path": warehouse.name,
        "alias": "ice",
        "type": "iceberg",
        "options": {
            "endpoint": f"{warehouse.client.url}/iceberg",
            "client_id": key.id,
            "client_secret": key.secret,
            "purge_requested": True,
        },
        "capabilities": {"supports_transactions": False, "supports_drop_cascade": False},
    }
    output = {
        "type": "duckdb",
        "config_options": {"autoinstall_known_extensions": False},
        "extensions": extensions,
        "settings": {"s3_endpoint": minio.address},
        "attach": [attachment],
    }
    return output, {}


@pytest.fixture
def through_trino(warehouse, tmp_path):
    with Trino(tmp_path / "trino", warehouse, unique_locations=True) as trino:
        output = {"type": "trino", "method": "none", "user": "dbt", "host": "127.0.0.1", "port": trino.port}
        yield output, {"+views_enabled": False}


@pytest.fixture(params=["duckdb", "trino"])
def build(request, tmp_path):
    """Runs `dbt build` on a project whose seed, `people`, holds the given rows. Each model selects all of them."""
    output, settings = request.getfixturevalue(f"through_{request.param}")
    project = tmp_path / "shop"
    for folder in "models", "seeds":
        (project / folder).mkdir(parents=True)
    profile = {"target": "ice", "outputs": {"ice": {"database": "ice", "schema": "marts", "threads": 2, **output}}}
    (project / "profiles.yml").write_text(yaml.safe_dump({"shop": profile}))
    (project / "dbt_project.yml").write_text(yaml.safe_dump({"name": "shop", "profile": "shop", "models": settings}))
    for name, config in MODELS.items():
        query = "{{ config(" + config + ") }} select * from {{ ref('people') }}"
        (project / "models" / f"{name}.sql").write_text(query)

    def run(rows, *flags):
        lines = ["id,name", *(f"{number},{name}" for number, name in rows)]
        (project / "seeds" / "people.csv").write_text("\n".join(lines) + "\n")
        run_in(project, "dbt", "--no-use-colors", "build", *flags)

    return run


def test_models_are_built_extended_and_rebuilt_and_leave_no_files_behind(build, warehouse, catalog, minio):
    def tables():
        names = warehouse.table_names("marts")
        return {name: rows_of(catalog.load_table(("marts", name)).scan().to_arrow()) for name in names}

    build(FIRST)
    assert tables() == dict.fromkeys(["people", *MODELS], FIRST)

    build(SECOND)
    assert tables() == {
        "people": SECOND,
        "rebuilt": SECOND,
        "appended": sorted(FIRST + SECOND),
        "merged": [(1, "a"), *SECOND],
        "reinserted": [(1, "a"), *SECOND],
    }

    # The second time, a temporary table's usual folder belongs to the model that it was renamed to.
    for rows in SECOND, FIRST:
        build(rows, "--full-refresh")
        assert tables() == dict.fromkeys(["people", *MODELS], rows)

    folders = tuple(warehouse.table("marts", name).metadata()["location"] + "/" for name in ["people", *MODELS])
    eventually(lambda: all(file.startswith(folders) for file in minio.files(warehouse.location)), "the purges")
