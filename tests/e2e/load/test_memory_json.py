"""JSON that is small as text and huge once parsed, in a request or in a metadata file, never passes the limit."""

import gzip
import json
import re
from functools import partial

import pytest

from e2e.field.disk import Disk
from e2e.field.plans import filtered
from e2e.load.tight import MIB, assert_never_fits, assert_settled, assert_within_limit, served_of
from e2e.load.tight import cluster as cluster
from e2e.load.tight import tight as tight
from e2e.spec.objects import View, commit_report, function, new_view, view_version
from harness import commits

# Placeholders, and what takes their place in the text. At full size, none fits in the limit once it is parsed.
OBJECTS = "<objects>"
MEMBERS = "<members>"
STRINGS = "<strings>"
NUMBERS = "<numbers>"
COLUMNS = "<columns>"
UPDATES = "<updates>"
SNAPSHOTS = "<snapshots>"
COLUMN = '{"id":%d,"name":"%x","type":"int","required":false}'
SNAPSHOT = (
    '{"action":"add-snapshot","snapshot":{"snapshot-id":%d,"sequence-number":%d,"timestamp-ms":1,'
    '"manifest-list":"m","summary":{"operation":"append"}}}'
)
# The brackets, the number of items, and what makes the nth.
FILLINGS = {
    OBJECTS: ("[]", 500_000, lambda _: '{"a":0}'),
    MEMBERS: ("{}", 1_000_000, lambda n: f'"{n:x}":"v"'),
    STRINGS: ("[]", 5_000_000, lambda _: '"a"'),
    NUMBERS: ("[]", 2_000_000, lambda _: "1"),
    COLUMNS: ("[]", 300_000, lambda n: COLUMN % (n, n)),
    UPDATES: ("[]", 400_000, lambda _: '{"action":"set-properties","updates":{"a":"b"}}'),
    SNAPSHOTS: ("[]", 150_000, lambda n: SNAPSHOT % (n, n)),
}


def filled(document, share=1.0):
    text = json.dumps(document)
    for placeholder, ((opening, closing), count, item) in FILLINGS.items():
        if placeholder in text:
            items = ",".join(map(item, range(1, int(count * share))))
            text = text.replace(json.dumps(placeholder), opening + items + closing)
    return text.encode()


def largest_taken(send):
    """Calls `send` with ever smaller shares of the full size, and returns the first reply that is not 413."""
    share = 1.0
    while (reply := send(share)).status == 413:
        figures = re.search(r"needs (\d+) MiB .* allows (\d+)", reply.text)
        share *= 0.95 * int(figures[2]) / int(figures[1]) if figures else 0.5
    return reply


def with_snapshot(table, **members):
    body = commits.append(table.metadata())
    commits.added_snapshot(body).update(members)
    return body


def function_returning(kind):
    metadata = function()
    metadata["definitions"][0]["return-type"] = kind
    return {"metadata": metadata}


def creation(**fields):
    return {"name": "new", "schema": commits.schema(), **fields}


def with_default(value):
    return commits.schema(commits.column(1, "a") | {"initial-default": value})


TABLES = "/namespaces/db/tables"
TABLE = f"{TABLES}/t"
# The method, the path under the warehouse unless it is an admin's, and the body or what makes it from the table.
REQUESTS = {
    "scan filter": ("POST", f"{TABLE}/plan", {"filter": {"type": "in", "term": "id", "values": OBJECTS}}),
    "report": ("POST", f"{TABLE}/metrics", commit_report({"m": OBJECTS})),
    "store": ("POST", "/_admin/stores", {"name": "s", "credentials": {"service_account_key": OBJECTS}}),
}
SLOW_REQUESTS = {
    "function": ("PUT", "/namespaces/db/functions/f", function_returning(OBJECTS)),
    "default value": ("POST", TABLES, creation(schema=with_default(OBJECTS), properties={"format-version": "3"})),
    "policy": ("PUT", f"{TABLE}/policy", {"policy": OBJECTS}),
    "columns": ("POST", TABLES, creation(schema=commits.schema() | {"fields": COLUMNS})),
    "new table's properties": ("POST", TABLES, creation(properties=MEMBERS)),
    "table's properties": ("POST", TABLE, commits.commit([commits.set_properties(MEMBERS)])),
    "removals": ("POST", TABLE, commits.commit([{"action": "remove-properties", "removals": STRINGS}])),
    "updates": ("POST", TABLE, {"requirements": [], "updates": UPDATES}),
    "snapshots": ("POST", TABLE, {"requirements": [], "updates": SNAPSHOTS}),
    "values of a filter": ("POST", f"{TABLE}/plan", {"filter": {"type": "in", "term": "id", "values": NUMBERS}}),
    "empty updates": ("POST", TABLE, {"requirements": [], "updates": OBJECTS}),
    "summary": ("POST", TABLE, partial(with_snapshot, summary=MEMBERS)),
    "transaction": ("POST", "/transactions/commit", {"table-changes": OBJECTS}),
    "view": ("POST", "/namespaces/db/views", new_view() | {"view-version": view_version() | {"summary": MEMBERS}}),
    "namespace's levels": ("POST", "/namespaces", {"namespace": STRINGS}),
    "namespace's properties": ("POST", "/namespaces/db/properties", {"updates": MEMBERS}),
    "selected columns": ("POST", f"{TABLE}/plan", {"select": STRINGS}),
    "headers to sign": (
        "POST",
        f"{TABLE}/sign",
        {"region": "r", "method": "GET", "uri": "u", "headers": {"h": STRINGS}},
    ),
    "tags": ("PUT", f"{TABLE}/tags", {"tags": MEMBERS}),
    "role binding": ("PUT", "/namespaces/db/role-binding", {"role": "TableReader", "principals": STRINGS}),
    "data filter": ("PUT", f"{TABLE}/data-filters", {"filter_name": "f", "principal_arns": STRINGS}),
    "warehouse": ("POST", "/_admin/warehouses", {"name": "exploding", "properties": MEMBERS}),
}


@pytest.mark.parametrize("name", [*REQUESTS, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_REQUESTS)])
def test_largest_body_that_is_taken(table, tight, name):
    method, path, body = (REQUESTS | SLOW_REQUESTS)[name]
    client = tight.client(timeout=300)
    target = client if path.startswith("/_admin") else table.warehouse.via(client)

    document = body(table) if callable(body) else body

    assert_settled(largest_taken(lambda share: target.request(method, path, filled(document, share))))
    assert_within_limit(tight)


def test_body_that_could_never_be_parsed_within_the_budget_is_refused(table, tight):
    assert_never_fits(table.via(tight.client()).post("/metrics", filled(commit_report({"m": OBJECTS}))))
    assert_within_limit(tight)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["properties", "columns", "snapshots", "view"])
def test_load_of_what_a_larger_frontend_has_stored(table, tight, kind):
    stored = View(table.warehouse) if kind == "view" else table.warehouse.table(name="new")
    if kind == "view":
        table.warehouse.post("/namespaces/db/views", filled(new_view() | {"properties": MEMBERS})).ok()
    elif kind == "snapshots":
        stored.create().ok()
        stored.post("", filled({"requirements": [], "updates": SNAPSHOTS})).ok()
    else:
        name = "columns" if kind == "columns" else "new table's properties"
        table.warehouse.post(TABLES, filled(SLOW_REQUESTS[name][2])).ok()

    assert_settled(stored.via(tight.client(timeout=300)).get())
    assert_within_limit(tight)


def test_filtered_load_of_a_snapshot_with_a_member_that_explodes(table, tight):
    table.post("", filled(with_snapshot(table, unknown=OBJECTS))).ok()
    reader = filtered(table, "id > 0").warehouse.client

    assert_settled(table.via(tight.client().with_key(reader.key)).get())
    assert_within_limit(tight)


def dropped(table):
    metadata = table.metadata()
    table.delete().ok()
    return metadata


def packed_file(metadata, content):
    location = f"{metadata['location']}/metadata/{len(content)}.gz.metadata.json"
    Disk().write(location, gzip.compress(content, 1))
    return location


@pytest.mark.slow
def test_simultaneous_registrations_of_files_that_inflate(warehouse, tight):
    tables = [warehouse.create_table(name=f"t{n}") for n in range(24)]
    files = [packed_file(metadata, json.dumps(metadata).encode().ljust(12 * MIB)) for metadata in map(dropped, tables)]

    served_of(partial(table.via(tight.client()).register, file) for table, file in zip(tables, files, strict=True))

    assert_within_limit(tight)


@pytest.mark.slow
def test_largest_file_that_is_registered(table, tight):
    metadata = dropped(table) | {"properties": MEMBERS}
    table = table.via(tight.client(timeout=300))

    assert_settled(largest_taken(lambda share: table.register(packed_file(metadata, filled(metadata, share)))))
    assert_within_limit(tight)
