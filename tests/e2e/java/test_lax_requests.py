"""What Java's server takes, iceraft takes: a body has the effect of the one that Java's client would send for it."""

import json
import re
from dataclasses import dataclass
from functools import cache

import pytest

from e2e.java import sample_metadata as samples
from e2e.java.jvm import JavaError
from e2e.java.local_files import write
from e2e.java.odd_json import edited, encode, variants
from e2e.spec import objects
from harness import commits

# Each body gets a new warehouse, whose location stands in for this.
HERE = "file:///here"
AT = f"{HERE}/db/t"
TABLE = "/namespaces/db/tables/t"
VIEW = "/namespaces/db/views/v"
NAME = {"namespace": ["db"], "name": "t"}
SAMPLE = samples.table(3, AT)
UNSTEADY = ("table-uuid", "view-uuid", "location", "last-updated-ms", "metadata-log", "snapshot-log")

# Bodies that Java's parsers take and iceraft refuses on purpose, by a pattern of their labels.
REFUSED = {
    r".*namespace\.0 null": "Java reads the level as the word null, which nobody meant.",
    r".*: (name|namespace\.0|removals\.0) unquoted": "A number has several spellings, and a name has one.",
    r"records: updates\.0\.snapshot-id (quoted|fraction)": "Java never reads this member, and no client spells it so.",
}


@dataclass(frozen=True)
class Request:
    """`kind` is Java's class for the body. The effect is read from `shown_by`, or else from the reply."""

    kind: str
    path: str
    body: dict
    shown_by: str | None = None


def commit(*updates, requirements=(), path=TABLE):
    return Request("UpdateTableRequest", path, commits.commit(updates, requirements))


def action(name, members):
    return {"action": name} | members


def requirement(name, members):
    return {"type": f"assert-{name}"} | members


REQUESTS = {
    "create namespace": Request(
        "CreateNamespaceRequest", "/namespaces", {"namespace": ["2031"], "properties": {"size": "7", "open": "true"}}
    ),
    "namespace properties": Request(
        "UpdateNamespacePropertiesRequest",
        "/namespaces/db/properties",
        {"removals": ["1"], "updates": {"size": "7", "open": "true"}},
        "/namespaces/db",
    ),
    "create table": Request(
        "CreateTableRequest",
        "/namespaces/db/tables",
        {
            "name": "2031",
            "location": f"{HERE}/db/new",
            "schema": SAMPLE["schemas"][0],
            "partition-spec": SAMPLE["partition-specs"][1],
            "write-order": samples.sort_order(),
            "stage-create": False,
            "properties": {"format-version": "3", "gc.enabled": "true"},
        },
    ),
    "register": Request(
        "RegisterTableRequest",
        "/namespaces/db/register",
        {"name": "new", "metadata-location": f"{HERE}/db/free.metadata.json"},
    ),
    "rename": Request(
        "RenameTableRequest",
        "/tables/rename",
        {"source": NAME, "destination": NAME | {"name": "u"}},
        "/namespaces/db/tables",
    ),
    "requirements": commit(
        requirements=[
            requirement("table-uuid", {"uuid": samples.UUID}),
            requirement("ref-snapshot-id", {"ref": "main", "snapshot-id": 12}),
            requirement("ref-snapshot-id", {"ref": "other", "snapshot-id": None}),
            requirement("last-assigned-field-id", {"last-assigned-field-id": 7}),
            requirement("current-schema-id", {"current-schema-id": 1}),
            requirement("last-assigned-partition-id", {"last-assigned-partition-id": 1000}),
            requirement("default-spec-id", {"default-spec-id": 1}),
            requirement("default-sort-order-id", {"default-sort-order-id": 1}),
        ]
    ),
    "layout": commit(
        action("add-schema", {"schema": commits.schema(*SAMPLE["schemas"][0]["fields"]), "last-column-id": 7}),
        action("set-current-schema", {"schema-id": -1}),
        action(
            "add-spec",
            {
                "spec": {
                    "spec-id": 2,
                    "fields": [{"name": "b", "transform": "bucket[4]", "source-id": 1, "field-id": 1001}],
                }
            },
        ),
        action("set-default-spec", {"spec-id": -1}),
        action("add-sort-order", {"sort-order": edited(samples.sort_order(), ("fields", 0, "source-id"), 2)}),
        action("set-default-sort-order", {"sort-order-id": -1}),
    ),
    "snapshots": commit(
        action("add-snapshot", {"snapshot": samples.snapshot(3, AT, 3) | {"key-id": "k1"}}),
        commits.set_ref("main", 13) | {"min-snapshots-to-keep": 2, "max-snapshot-age-ms": 9, "max-ref-age-ms": 9},
    ),
    "records": commit(
        action("set-statistics", {"snapshot-id": 12, "statistics": samples.statistics(f"{AT}/new")}),
        action("set-partition-statistics", {"partition-statistics": samples.partition_statistics(f"{AT}/new")}),
        action("add-encryption-key", {"encryption-key": samples.encryption_key("k2")}),
    ),
    "removals": commit(
        action("remove-snapshot-ref", {"ref-name": "v1"}),
        action("remove-snapshots", {"snapshot-ids": [11]}),
        action("remove-statistics", {"snapshot-id": 12}),
        action("remove-partition-statistics", {"snapshot-id": 12}),
        action("remove-schemas", {"schema-ids": [0]}),
        action("remove-partition-specs", {"spec-ids": [0]}),
        action("remove-encryption-key", {"key-id": "k1"}),
    ),
    "settings": commit(
        action("assign-uuid", {"uuid": samples.UUID}),
        action("upgrade-format-version", {"format-version": 3}),
        action("set-location", {"location": AT}),
        action("set-properties", {"updates": {"size": "7", "open": "true"}}),
        action("remove-properties", {"removals": ["owner"]}),
    ),
    "legacy names": commit(
        action("set-properties", {"updated": {"size": "7"}}),
        action("remove-properties", {"removed": ["owner"]}),
        action("set-properties", {"updated": {"a": "old"}, "updates": {"a": "new"}}),
    ),
    "transaction": Request(
        "CommitTransactionRequest",
        "/transactions/commit",
        {"table-changes": [{"identifier": NAME} | commits.commit([commits.set_properties({"a": "b"})])]},
        TABLE,
    ),
    "identifier": Request("UpdateTableRequest", TABLE, {"identifier": NAME} | commits.commit()),
    "create view": Request(
        "CreateViewRequest",
        "/namespaces/db/views",
        {
            "name": "new",
            "location": f"{HERE}/db/new",
            "schema": commits.schema(commits.column(1, "id")),
            "view-version": samples.view_version(1),
            "properties": {"size": "7"},
        },
    ),
    "replace view": commit(
        *objects.make_current(samples.view_version(3)),
        requirements=[requirement("view-uuid", {"uuid": samples.view(HERE)["view-uuid"]})],
        path=VIEW,
    ),
    "scan report": Request(
        "ReportMetricsRequest",
        f"{TABLE}/metrics",
        objects.scan_report(
            {
                "result-data-files": {"unit": "count", "value": 1},
                "total-planning-duration": {"time-unit": "nanoseconds", "count": 1, "total-duration": 5},
            }
        ),
    ),
    "commit report": Request("ReportMetricsRequest", f"{TABLE}/metrics", objects.commit_report({})),
}


def effect(java, root, request, body):
    """The status of `body` in a new warehouse, and what it did there."""
    warehouse = root.create_warehouse()
    warehouse.create_namespace(properties={"1": "one"})

    def placed(text):
        return text.replace(HERE.encode(), warehouse.location.encode())

    def file(name, document):
        return write(f"{warehouse.location}/db/{name}.metadata.json", placed(encode(document)))

    if request.path == VIEW:
        objects.View(warehouse).register(file("v/metadata/1", samples.view(f"{HERE}/db/v"))).ok()
    elif request.kind == "RegisterTableRequest":
        file("free", samples.table(2, f"{HERE}/db"))
    elif not request.kind.startswith("Create"):
        warehouse.table().register(file("t/metadata/1", SAMPLE)).ok()

    reply = warehouse.post(request.path, placed(body))
    if reply.status >= 400:
        return reply.status, reply.json["error"]["message"]
    shown = warehouse.get(request.shown_by) if request.shown_by else reply
    seen = shown.json
    if seen and "metadata" in seen:
        seen = java("viewReply" if "view-uuid" in seen["metadata"] else "tableReply", body=shown.text)
        seen = {key: value for key, value in seen.items() if key not in UNSTEADY}
        seen["stored"] = bool(shown.json.get("metadata-location"))
    return reply.status, json.loads(json.dumps(seen).replace(warehouse.location, HERE))


@pytest.mark.parametrize("name", REQUESTS)
def test_body_that_java_parses_has_the_effect_of_its_proper_form(java, server, name):
    request, root = REQUESTS[name], server.client().signed_in()
    effect_of = cache(lambda body: effect(java, root, request, body))
    assert effect_of(encode(request.body))[0] < 300

    faults = []
    respelled = [(label, edited(request.body, place, value)) for label, place, value in variants(request.body)]
    for label, body in [("as it is", request.body), *respelled]:
        try:
            proper = java("request", kind=request.kind, body=encode(body).decode())
        except JavaError:
            continue
        expected = effect_of(encode(proper))
        if expected[0] >= 400:
            continue
        found = effect_of(encode(body))
        if any(re.fullmatch(pattern, f"{name}: {label}") for pattern in REFUSED):
            expected = (400, found[1])
        if found != expected:
            faults.append(f"{name}: {label}: {_difference(found, expected)}")
    assert not faults, "\n".join(faults)


def _difference(found, expected):
    if isinstance(found[1], dict) and isinstance(expected[1], dict):
        return {key: (value, expected[1].get(key)) for key, value in found[1].items() if value != expected[1].get(key)}
    return found
