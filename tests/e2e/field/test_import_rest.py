"""`iceraft table import` from REST catalogs that are flat, or that take only SigV4."""

import json

import pytest

from e2e.field.flat_catalog import FlatCatalog, Signer
from e2e.field.handmade import Handmade
from e2e.field.importing import AWS_KEYS, KEY, SESSION_TOKEN, Import
from e2e.field.mock_server import MockServer
from e2e.field.plans import planned

NAMES = ["sales", "sales.orders", "sales.100% é", "raw data", "raw data.events"]
SIGV4 = ["--source-sigv4", "glue", "--source-region", "eu-west-3"]


def loose_table(warehouse, disk, name, version=2, change=lambda _: None):
    """The metadata file of a table in the warehouse's storage that it does not know. It has the file 0."""
    made = Handmade.create(warehouse, disk, version, namespace="scratch", name=name)
    made.append([0])
    return made.rewrite_metadata(change)


@pytest.fixture
def source(warehouse, disk):
    orders, odd, events = (loose_table(warehouse, disk, name) for name in "abc")
    return FlatCatalog({"sales": {"orders": orders, "100% é": odd}, "raw data": {"events": events}})


@pytest.fixture
def mock(source):
    with MockServer(source.answer) as server:
        yield server
    assert {request.method for request in server.requests} <= {"GET"}


@pytest.fixture
def move(cli, warehouse, mock):
    return Import(cli, warehouse, ("--from", f"{mock.url}/iceberg", "--from-warehouse", "123456789012:lake/a b"))


def assert_imports_once(move, *flags):
    assert move.outcomes(*flags, "--dry-run") == dict.fromkeys(NAMES, "new")
    assert move.target.head("/namespaces/sales").status == 404
    assert move.outcomes(*flags) == dict.fromkeys(NAMES, "new")
    assert planned(move.target.table("sales", "100% é")) == [0]
    assert move.outcomes(*flags) == dict.fromkeys(NAMES, "present")


@pytest.mark.parametrize("status", [200, 400, 406, 501])
def test_source_that_refuses_or_ignores_parent_is_flat(move, source, status):
    source.parent_status = status
    assert_imports_once(move)


@pytest.mark.parametrize("status", [403, 500])
def test_source_that_fails_to_list_children_may_have_some(move, source, status):
    source.parent_status = status
    source.tables.pop("raw data")
    report = move.report(status=1)
    assert [one["namespace"] for one in report["results"] if one["outcome"] == "failed"] == [["sales"]]
    assert move.target.table_names("sales") == ["100% é", "orders"]


def test_table_without_a_uuid_is_taken_once(move, source, warehouse, disk):
    source.tables = {"old": {"t": loose_table(warehouse, disk, "d", 1, lambda metadata: metadata.pop("table-uuid"))}}
    assert move.outcomes() == {"old": "new", "old.t": "new"}
    assert move.outcomes() == {"old": "present", "old.t": "present"}
    warehouse.table("old").append()
    assert move.outcomes() == {"old": "present", "old.t": "present"}


@pytest.mark.parametrize("spelling", [("file://", ""), ("/metadata/", "//metadata/")], ids=["no scheme", "doubled"])
def test_table_whose_paths_are_spelled_otherwise_is_taken_once(move, source, warehouse, disk, spelling):
    def respell(metadata):
        metadata.update(json.loads(json.dumps(metadata).replace(*spelling)))

    source.tables = {"old": {"t": loose_table(warehouse, disk, "d", change=respell).replace(*spelling)}}
    assert move.outcomes("--dry-run") == move.outcomes() == {"old": "new", "old.t": "new"}
    assert [(one["outcome"], one["detail"]) for one in move.report()["results"]] == [("present", None)] * 2
    assert planned(warehouse.table("old")) == [0]


@pytest.mark.parametrize("token", [None, SESSION_TOKEN], ids=["lasting key", "session"])
def test_requests_are_signed_with_the_keys_in_the_environment(move, source, token):
    source.signer = Signer(KEY, "glue", "eu-west-3", token)
    assert_imports_once(move.given(AWS_KEYS | {"AWS_SESSION_TOKEN": token}), *SIGV4)


def test_keys_and_region_may_come_from_a_profile(move, source, tmp_path):
    source.signer = Signer(KEY, "s3tables", "ap-south-1")
    file = tmp_path / "config"
    keys = f"aws_access_key_id = {KEY.id}\naws_secret_access_key = {KEY.secret}"
    file.write_text(f"[profile old]\nregion = ap-south-1\n{keys}\n")
    env = {"AWS_CONFIG_FILE": str(file), "AWS_PROFILE": "old", "AWS_REGION": None}
    assert move.given(env).outcomes("--source-sigv4", "s3tables") == dict.fromkeys(NAMES, "new")


def test_refused_signature_is_reported_in_the_sources_words(move, source):
    source.signer = Signer(KEY, "glue", "us-west-2", SESSION_TOKEN)
    message = move.given(AWS_KEYS | {"AWS_SESSION_TOKEN": SESSION_TOKEN}).fails(*SIGV4)
    assert "403" in message and "signature does not match" in message


def test_without_keys_or_a_region_nothing_is_sent(move, mock):
    assert "AWS_ACCESS_KEY_ID" in move.fails(*SIGV4)
    assert "--source-region" in move.given(AWS_KEYS | {"AWS_REGION": None}).fails("--source-sigv4", "glue")
    assert mock.requests == []


def test_keys_are_not_used_unless_asked_for(move, mock):
    move.given(AWS_KEYS).report("--dry-run")
    assert not [request for request in mock.requests if "authorization" in request.headers]
