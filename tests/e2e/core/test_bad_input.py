"""Bad JSON, schemas and updates get a 400 that names the cause, and change nothing."""

import uuid

import pytest

from harness import commits
from harness.commits import column, schema


def partitioned(source, transform):
    return {"fields": [{"source-id": source, "field-id": 1000, "name": "p", "transform": transform}]}


def cases(**named):
    return [pytest.param(*case, id=name) for name, case in named.items()]


@pytest.fixture(scope="module")
def table(cluster):
    """Shared by these tests, since none may change it."""
    table = cluster.client().create_warehouse().create_table()
    table.post("", commits.append(table.metadata(), snapshot_id=1)).ok()
    return table


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"not JSON", b"[]", b"null", b"{} {}", b'{"name": "\xff"}', b"[" * 100_000, b'{"name":' * 100_000],
    ids=lambda body: repr(body[:14]),
)
def test_body_that_is_no_json_object_is_refused_everywhere(table, root, body):
    paths = ["/namespaces", "/namespaces/db/tables", "/namespaces/db/register", "/tables/rename", table.path]
    with table.unchanged():
        for path in [*paths, "/transactions/commit"]:
            table.warehouse.post(path, body).error(400, "BadRequestException")
        root.post("/_admin/warehouses", body).error(400, "BadRequestException")


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    cases(
        no_namespace=("/namespaces", {}, "namespace"),
        no_levels=("/namespaces", {"namespace": []}, "namespace"),
        namespace_as_text=("/namespaces", {"namespace": "a"}, "namespace"),
        property_as_list=("/namespaces", {"namespace": ["a"], "properties": {"k": [1]}}, "properties"),
        removals_as_text=("/namespaces/db/properties", {"removals": "k"}, "removals"),
        no_name=("/namespaces/db/tables", {"schema": schema()}, "name"),
        no_schema=("/namespaces/db/tables", {"name": "x"}, "schema"),
        no_file=("/namespaces/db/register", {"name": "x"}, "metadata-location"),
        no_destination=("/tables/rename", {"source": {"namespace": ["db"], "name": "t"}}, "destination"),
        no_changes=("/transactions/commit", {}, "table-changes"),
        updates_as_text=("/namespaces/db/tables/t", {"requirements": [], "updates": "x"}, "updates"),
        unknown_requirement=("/namespaces/db/tables/t", commits.commit([], [{"type": "assert-luck"}]), "assert-luck"),
        half_a_requirement=("/namespaces/db/tables/t", commits.commit([], [{"type": "assert-table-uuid"}]), "uuid"),
    ),
)
def test_missing_or_mistyped_field_is_named(table, path, body, cause):
    with table.unchanged():
        table.warehouse.post(path, body).error(400, "BadRequestException", cause)


@pytest.mark.parametrize(
    ("fields", "cause"),
    cases(
        unknown_type=({"schema": schema(column(1, "c", "varchar"))}, "varchar"),
        wide_decimal=({"schema": schema(column(1, "c", "decimal(39,0)"))}, "39"),
        one_name_twice=({"schema": schema(column(1, "twice"), column(2, "twice"))}, "twice"),
        unknown_identifier=({"schema": schema() | {"identifier-field-ids": [77]}}, "77"),
        unknown_source=({"partition_spec": partitioned(77, "identity")}, "77"),
        transform_of_another_type=({"partition_spec": partitioned(2, "day")}, "day"),
        no_buckets=({"partition_spec": partitioned(1, "bucket[0]")}, "bucket"),
        future_version=({"properties": {"format-version": "9"}}, "version"),
        version_in_words=({"properties": {"format-version": "two"}}, "version"),
    ),
)
def test_invalid_table_is_not_created(table, minio, fields, cause):
    warehouse = table.warehouse
    warehouse.table(name="x").create(**fields).error(400, containing=cause)
    assert (warehouse.table_names(), minio.files(f"{warehouse.location}/db/x")) == (["t"], [])


def test_schema_nested_without_end_is_refused(table):
    struct = b'{"type":"struct","fields":[{"id":1,"name":"c","required":false,"type":'
    body = b'{"name":"x","schema":' + struct * 20_000 + b'"int"' + b"}]}" * 20_000 + b"}"
    table.warehouse.post("/namespaces/db/tables", body).error(400, "BadRequestException")


@pytest.mark.parametrize(
    ("update", "cause"),
    cases(
        unknown_action=({"action": "make-faster"}, "make-faster"),
        no_action=({"updates": {}}, "action"),
        another_uuid=({"action": "assign-uuid", "uuid": str(uuid.UUID(int=1))}, "uuid"),
        downgrade=({"action": "upgrade-format-version", "format-version": 1}, "downgrade"),
        future_version=({"action": "upgrade-format-version", "format-version": 9}, "version"),
        unknown_schema=({"action": "set-current-schema", "schema-id": 77}, "77"),
        no_schema_added=({"action": "set-current-schema", "schema-id": -1}, "schema"),
        one_id_twice=({"action": "add-schema", "schema": schema(column(77, "a"), column(77, "b"))}, "77"),
        unknown_spec=({"action": "set-default-spec", "spec-id": 77}, "77"),
        unknown_source=({"action": "add-spec", "spec": {"spec-id": 1} | partitioned(77, "identity")}, "77"),
        unknown_order=({"action": "set-default-sort-order", "sort-order-id": 77}, "77"),
        remove_current_schema=({"action": "remove-schemas", "schema-ids": [0]}, "schema"),
        remove_default_spec=({"action": "remove-partition-specs", "spec-ids": [0]}, "spec"),
        unknown_snapshot=(commits.set_ref("audit", 77), "77"),
        main_as_a_tag=(commits.set_ref("main", 1, "tag"), "main"),
        half_a_snapshot=({"action": "add-snapshot", "snapshot": {"snapshot-id": 2}}, "snapshot"),
        id_past_64_bits=({"action": "remove-snapshots", "snapshot-ids": [2**64]}, "updates"),
    ),
)
def test_invalid_update_undoes_the_valid_ones_before_it(table, update, cause):
    with table.unchanged():
        message = table.commit([commits.set_properties({"k": "v"}), update]).error(400)
    assert cause in message.lower()


def test_snapshot_id_cannot_be_used_twice(table):
    with table.unchanged():
        table.post("", commits.append(table.metadata(), snapshot_id=1)).error(400, containing="already")


def test_bad_query_parameters_are_named(table):
    with table.unchanged():
        table.delete("?purgeRequested=perhaps").error(400, containing="purgeRequested")
        table.get("?snapshots=some").error(400, containing="snapshots")
        table.warehouse.get("/namespaces?pageToken=&pageSize=many").error(400, containing="pageSize")
