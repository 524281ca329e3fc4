"""What iceraft stores, Java can load: a request is refused, or else Java reads its reply, its file and a later load."""

from collections import Counter
from contextlib import suppress
from copy import deepcopy

import pytest

from e2e.java.default_values import NESTED, SPELLINGS
from e2e.java.jvm import JavaError
from e2e.java.odd_json import encode
from e2e.java.random_requests import BEYOND_JAVA, Requests, current_schema
from e2e.java.seeds import seeds
from harness import commits

TABLES = "/namespaces/db/tables"
VIEWS = "/namespaces/db/views"
REFUSED = object()


def load_in_java(java, kind, reply):
    """Has Java load the file that the reply names, and then the reply, whose metadata it returns."""
    if location := reply.json.get("metadata-location"):
        java(f"{kind}File", location=location)
    return java(f"{kind}Reply", body=reply.text)


class Unloadable(Exception):
    """Ends a seed, since all that follows would fail for the same reason."""


class Trial:
    """Sends requests, and keeps count of how they fare."""

    def __init__(self, java, warehouse, kind):
        self.java = java
        self.warehouse = warehouse
        self.kind = kind
        self.outcomes = Counter()
        self.faults = []

    def send(self, seed, path, body, loads=()):
        """The last metadata that Java was shown: of the reply, then of `loads`. None if the request was refused."""
        sent = encode(body)
        reply = self.warehouse.post(path, sent)
        if 400 <= reply.status < 500:
            self.outcomes["refused"] += 1
            return None
        self.outcomes["accepted"] += 1
        try:
            shown = [reply] if reply.ok() else []
            shown += [self.warehouse.get(load) for load in loads]
            for each in shown:
                each.ok()
                load_in_java(self.java, self.kind, each)
        except (JavaError, AssertionError) as error:
            self.faults.append(f"seed {seed}: {str(error)[:600]}\n  after POST {path} {sent[:3000].decode()}")
            raise Unloadable from error
        return shown[-1].json["metadata"]

    def run(self, scenario, by_default):
        for seed in seeds(by_default):
            with suppress(Unloadable):
                scenario(self, seed, Requests(f"{scenario.__name__} {seed}"))
        assert not self.faults, "\n".join(self.faults)
        if self.outcomes.total() >= 100:
            assert 0.1 < self.outcomes["refused"] / self.outcomes.total() < 0.6, self.outcomes

    def create(self, seed, requests, path, make, staged=False):
        """Tries bodies from `make` until one is taken, and returns its name and metadata."""
        for _ in range(50):
            name = f"n{self.outcomes.total()}"
            body = requests.spoiled(make(name)) | {"name": name} | ({"stage-create": True} if staged else {})
            if metadata := self.send(seed, path, body, [] if staged else [f"{path}/{name}"]):
                return name, metadata
        raise AssertionError(f"seed {seed}: every create was refused")


def commits_to_a_table(trial, seed, requests):
    name, metadata = trial.create(seed, requests, TABLES, requests.create_table)
    path = f"{TABLES}/{name}"
    for _ in range(12):
        body = requests.spoiled(commits.commit(requests.table_updates(metadata)))
        metadata = trial.send(seed, path, body, [f"{path}?snapshots=refs", path]) or metadata


def staged_create(trial, seed, requests):
    name, staged = trial.create(seed, requests, TABLES, requests.create_table, staged=True)
    path = f"{TABLES}/{name}"
    for _ in range(3):
        body = commits.finish_create(staged)
        body["updates"] += requests.table_updates(staged)
        if requests.chance(0.3):
            body["updates"].remove(requests.pick(body["updates"]))
        if trial.send(seed, path, requests.spoiled(body), [path]):
            return


def transactions(trial, seed, requests):
    names = [trial.create(seed, requests, TABLES, requests.create_table)[0] for _ in range(2)]
    tables = [trial.warehouse.table(name=name) for name in names]
    for _ in range(4):
        changes = [{"identifier": t.identifier, **commits.commit(requests.table_updates(t.metadata()))} for t in tables]
        trial.send(seed, "/transactions/commit", requests.spoiled({"table-changes": changes}), [t.path for t in tables])


def commits_to_a_view(trial, seed, requests):
    name, metadata = trial.create(seed, requests, VIEWS, requests.create_view)
    path = f"{VIEWS}/{name}"
    for _ in range(6):
        body = requests.spoiled(commits.commit(requests.view_updates(metadata)))
        metadata = trial.send(seed, path, body, [path]) or metadata


def test_java_loads_a_table_after_random_commits(java, warehouse):
    Trial(java, warehouse, "table").run(commits_to_a_table, 20)


def test_java_loads_a_table_after_a_random_staged_create(java, warehouse):
    Trial(java, warehouse, "table").run(staged_create, 20)


def test_java_loads_tables_after_random_transactions(java, warehouse):
    Trial(java, warehouse, "table").run(transactions, 8)


def test_java_loads_a_view_after_random_commits(java, warehouse):
    Trial(java, warehouse, "view").run(commits_to_a_view, 12)


def new_schema(*columns, **members):
    schema = commits.schema(commits.column(1, "id", "long"), *columns) | members
    return [{"action": "add-schema", "schema": schema}, {"action": "set-current-schema", "schema-id": -1}]


def new_spec(*fields):
    return [{"action": "add-spec", "spec": {"fields": list(fields)}}, {"action": "set-default-spec", "spec-id": -1}]


def new_snapshot(members):
    snapshot = {"snapshot-id": 1, "sequence-number": 1, "timestamp-ms": 1, "manifest-list": "file:///snap.avro"}
    return [{"action": "add-snapshot", "snapshot": snapshot | {"first-row-id": 0, "added-rows": 1} | members}]


NAME = commits.column(2, "name")
BY_NAME = {"name": "part", "transform": "truncate[2]", "source-id": 2, "field-id": 1000}
VARIANT = commits.column(3, "v", "variant", required=True)
BY_VARIANT = {"source-id": 3, "transform": "void", "direction": "asc", "null-order": "nulls-first"}
# Commits to a table partitioned by `BY_NAME`, whose result Java could not load if it were stored as sent.
LOCKOUTS = {
    **{f"null {name}": new_snapshot({name: None}) for name in ("parent-snapshot-id", "sequence-number", "summary")},
    "null manifest-list": new_snapshot({"manifest-list": None, "manifests": []}),
    "first-row-id alone": new_snapshot({"added-rows": None}),
    **{f"unknown member {index}": new_snapshot({"x-vendor": value}) for index, value in enumerate(BEYOND_JAVA)},
    **{kind: new_schema(NAME, commits.column(3, "c", kind)) for kind in ("geometry(a,b)", "geography(a, flat)")},
    "variant as identifier": new_schema(NAME, VARIANT, **{"identifier-field-ids": [3]}),
    "variant as sort key": [
        *new_schema(NAME, VARIANT),
        {"action": "add-sort-order", "sort-order": {"order-id": 1, "fields": [BY_VARIANT]}},
        {"action": "set-default-sort-order", "sort-order-id": -1},
    ],
    "column named as an old partition field": new_spec() + new_schema(NAME, commits.column(3, "part")),
    "type that an old spec does not fit": new_spec() + new_schema(commits.column(2, "name", "date")),
    "partition field id used for another column": new_spec(BY_NAME | {"source-id": 1}),
    "key that is not base64": [
        {"action": "add-encryption-key", "encryption-key": {"key-id": "k", "encrypted-key-metadata": "a-_b"}}
    ],
}


@pytest.mark.parametrize("name", LOCKOUTS)
@pytest.mark.parametrize("version", [1, 3])
def test_commit_that_would_lock_java_out_is_mended_or_refused(java, warehouse, version, name):
    table = warehouse.create_table(partition_spec={"fields": [BY_NAME]}, properties={"format-version": str(version)})
    updates = deepcopy(LOCKOUTS[name])
    if version == 1 and updates[0].get("snapshot", {}).get("sequence-number"):
        del updates[0]["snapshot"]["sequence-number"]

    assert table.post("", encode(commits.commit(updates))).status in (200, 400)

    load_in_java(java, "table", table.get())


def defaults_in_java(java, warehouse, kind, sent):
    """What Java takes the initial and the write default for, of a new table that was sent `sent` as both."""
    column = commits.column(1, "c", kind) | {"initial-default": sent, "write-default": sent}
    body = {"name": "t", "schema": commits.schema(column), "stage-create": True, "properties": {"format-version": "3"}}
    reply = warehouse.post(TABLES, encode(body))
    if reply.status == 400:
        return REFUSED
    reply.ok()
    try:
        (loaded,) = current_schema(load_in_java(java, "table", reply))["fields"]
    except JavaError as error:
        return error
    assert loaded.get("initial-default") == loaded.get("write-default")
    return loaded.get("write-default")


@pytest.mark.parametrize("kind", SPELLINGS)
def test_default_means_to_java_what_was_sent_or_is_refused(java, warehouse, kind):
    spellings = SPELLINGS[kind]
    allowed = [(sent, [sent]) for sent in [*spellings.right, None]]
    allowed += [(sent, [meaning, REFUSED]) for sent, meaning in spellings.loose]
    allowed += [(sent, [REFUSED]) for sent in spellings.wrong]

    found = [(sent, defaults_in_java(java, warehouse, kind, sent), meanings) for sent, meanings in allowed]

    # Python's own equality would take 1 for 1.0, and 0.0 for -0.0.
    assert [(sent, seen) for sent, seen, meanings in found if repr(seen) not in map(repr, meanings)] == []


@pytest.mark.parametrize(("kind", "defaults"), NESTED, ids=[kind["type"] for kind, _ in NESTED])
def test_default_of_a_nested_type_never_locks_java_out(java, warehouse, kind, defaults):
    for sent in defaults:
        seen = defaults_in_java(java, warehouse, kind, sent)
        assert seen is REFUSED or (seen is None and sent == {} and kind["type"] == "struct"), (sent, seen)
