"""Paths as other writers spell them: with a doubled slash, and without a scheme."""

import json

import pytest

from e2e.field.disk import local_path
from e2e.field.handmade import Handmade
from e2e.field.plans import files_in, filtered, ids_in, pages, planned
from harness import commits, eventually


class SingleSlashes:
    """Stores `t//data/f` at `t/data/f`, as Hadoop's file systems do."""

    def __init__(self, store):
        self.store = store

    def write(self, location, content):
        scheme, _, path = location.partition("://")
        self.store.write(f"{scheme}://{path.replace('//', '/')}", content)


def with_doubled_slashes(warehouse, writer):
    """As a writer leaves it that was given a location with a slash at its end."""
    made = Handmade.create(warehouse, writer)
    made.location += "/"
    made.append_rows([0, 1])
    file = made.rewrite_metadata(lambda metadata: metadata.update(location=made.location))
    made.table.register(file).ok()
    return made


@pytest.fixture(params=["file", "S3, single in the keys", "S3, doubled in the keys"])
def doubled(request, disk):
    """The table, its store and the command line. MinIO takes no key with a doubled slash, and moto does."""
    fixture = request.getfixturevalue
    if request.param == "file":
        return with_doubled_slashes(fixture("warehouse"), disk), disk, fixture("cli")
    if request.param == "S3, single in the keys":
        cluster, minio = fixture("cluster"), fixture("minio")
        return with_doubled_slashes(cluster.client().create_warehouse(), SingleSlashes(minio)), minio, cluster.cli()
    server, moto = fixture("server_on_moto"), fixture("moto")
    return with_doubled_slashes(server.client().create_warehouse(), moto), moto, server.cli()


def test_table_with_doubled_slashes_is_planned_checked_and_filtered(doubled):
    made, store, cli = doubled
    paths = [file["file-path"] for file in files_in(pages(made.table))]
    assert paths == [f"{made.location}/data/{n}.parquet" for n in (0, 1)]
    assert cli.json("table", "check", "--warehouse", made.table.warehouse.name)["whole"] == 1
    assert ids_in(pages(filtered(made.table, "id IN (3, 15)")), store) == [3, 15]


def test_table_with_doubled_slashes_is_purged(doubled):
    made, store, _ = doubled
    made.table.delete("?purgeRequested=true").ok()
    eventually(lambda: not store.files(made.location), "the purge", timeout=20)


def test_metadata_file_is_registered_by_a_path_with_a_doubled_slash(doubled):
    made, _, _ = doubled
    file = f"{made.location}/metadata/v8.metadata.json"
    made.store.write(file, json.dumps(made.table.post("/unregister").ok()["metadata"]).encode())
    made.table.register(file).ok()
    made.append([2])
    assert planned(made.table) == [0, 1, 2]


@pytest.mark.parametrize("spelling", ["{own}//../other/{rest}", "{own}/..//other/{rest}", "{parent}//other/{rest}"])
@pytest.mark.parametrize("scheme", ["file://", ""])
def test_no_spelling_reaches_the_manifests_of_another_table(warehouse, disk, spelling, scheme):
    other, own = Handmade.create(warehouse, disk, name="other"), warehouse.create_table()
    other.append([0])
    folder, body = local_path(own.metadata()["location"]), commits.append(own.metadata())
    path = spelling.format(own=folder, parent=folder.parent, rest="metadata/snap-1.avro")
    commits.added_snapshot(body)["manifest-list"] = scheme + path
    own.post("", body).ok()
    own.post("/plan", {}).error(400, containing="outside the table's locations")


def without_scheme(warehouse, disk, prefix=""):
    """A table that is not registered, all of whose paths begin with `prefix` for `file://`, and its metadata file."""
    made = Handmade.create(warehouse, disk)
    made.location = prefix + str(local_path(made.location))
    made.append_rows([0, 1])

    def respell(metadata):
        metadata.update(json.loads(json.dumps(metadata).replace("file://", prefix)))

    return made, made.rewrite_metadata(respell).replace("file://", prefix)


@pytest.mark.parametrize("prefix", ["", "file:"])
def test_table_without_a_scheme_is_registered_planned_checked_filtered_and_purged(warehouse, disk, cli, prefix):
    made, file = without_scheme(warehouse, disk, prefix)
    neighbour = warehouse.create_table(name="t2").load()["metadata-location"]

    made.table.register(file).ok()

    made.append_rows([2])
    assert planned(made.table) == [0, 1, 2]
    assert cli.json("table", "check", "--warehouse", warehouse.name)["whole"] == 2
    assert ids_in(pages(filtered(made.table, "id IN (3, 25)")), disk) == [3, 25]
    made.table.delete("?purgeRequested=true").ok()
    eventually(lambda: disk.files(warehouse.location) == [neighbour], "the purge", timeout=20)


def test_location_is_the_same_place_with_and_without_its_scheme(warehouse, disk):
    made, file = without_scheme(warehouse, disk)
    made.table.register(file).ok()
    warehouse.table(name="u").create(location=f"file://{made.location}/inner").error(400, containing="overlaps")
    warehouse.table(name="u").register(f"file://{file}").error(400)


def test_location_without_a_scheme_must_still_be_in_the_warehouse(warehouse, disk, tmp_path):
    made = Handmade.create(warehouse, disk)
    for location in str(tmp_path), f"{local_path(warehouse.location)}/../beside", "db/t":
        file = made.rewrite_metadata(lambda metadata, location=location: metadata.update(location=location))
        made.table.register(file).error(400, containing=location)
        made.table.create().ok()


def test_location_without_a_scheme_is_refused_in_a_warehouse_on_s3(root, minio):
    made = Handmade.create(root.create_warehouse(), minio)
    location = made.location.removeprefix("s3:/")
    made.table.register(made.rewrite_metadata(lambda metadata: metadata.update(location=location))).error(400)
