"""`iceraft table import --from glue`, against moto behind a relay that checks signatures and cuts lists into pages."""

import json
from dataclasses import dataclass, field, replace

import boto3
import pyarrow as pa
import pytest
from pyiceberg.catalog.glue import GlueCatalog

from e2e.field.flat_catalog import Signer
from e2e.field.importing import AWS_KEYS, KEY, SESSION_TOKEN, Import, name_of
from e2e.field.mock_server import MockServer
from harness import Client, definitions, pyiceberg_catalog

REGION = "eu-west-3"
ROWS = pa.table({"id": [1, 2, 3]})
LISTS = {"GetDatabases": "DatabaseList", "GetTables": "TableList"}


@dataclass
class Relay:
    """A page has two entries, and the first has none, which Glue's API allows."""

    moto: Client
    signer: Signer = field(default_factory=lambda: Signer(KEY, "glue", REGION, SESSION_TOKEN))
    forbidden_database: str | None = None
    throttled_calls: int = 0

    def answer(self, request):
        if not self.signer.signed(request):
            return 400, {"__type": "InvalidSignatureException", "message": "The signature does not match"}
        if self.throttled_calls:
            self.throttled_calls -= 1
            return 400, {"__type": "ThrottlingException", "message": "Rate exceeded"}
        body = json.loads(request.body)
        if body.get("DatabaseName", "") == self.forbidden_database:
            return 400, {"__type": "AccessDeniedException", "Message": "Insufficient Lake Formation permission"}
        reply = self.moto.post("/", request.body, request.headers)
        answer, member = reply.json, LISTS.get(action_of(request))
        if member and reply.status == 200:
            start = int(body.get("NextToken", -2))
            if answer[member][start + 2 :]:
                answer["NextToken"] = str(start + 2)
            answer[member] = answer[member][max(start, 0) : start + 2]
        return reply.status, answer


def action_of(request):
    return request.headers["x-amz-target"].removeprefix("AWSGlue.")


@pytest.fixture
def warehouse(server_on_moto):
    return server_on_moto.client().create_warehouse()


@pytest.fixture
def glue(moto):
    keys = {"aws_access_key_id": KEY.id, "aws_secret_access_key": KEY.secret}
    client = boto3.client("glue", endpoint_url=moto.url, region_name=REGION, **keys)
    yield client
    for database in client.get_databases()["DatabaseList"]:
        client.delete_database(Name=database["Name"])


@pytest.fixture
def source(glue, moto, warehouse):
    """PyIceberg on Glue, with the table `sales.orders` in the warehouse's storage."""
    storage = {"s3.endpoint": moto.url, "s3.region": "us-east-1"}
    storage |= {"s3.access-key-id": moto.key.id, "s3.secret-access-key": moto.key.secret}
    catalog = GlueCatalog("old", glue, warehouse=warehouse.location, **storage)
    catalog.create_namespace("sales")
    catalog.create_table("sales.orders", ROWS.schema)
    return catalog


@pytest.fixture
def relay(moto):
    return Relay(Client(moto.url))


@pytest.fixture
def mock(relay):
    with MockServer(relay.answer) as server:
        yield server
    assert all(action_of(request).startswith("Get") for request in server.requests)


@pytest.fixture
def move(server_on_moto, warehouse, source, mock):
    flags = ("--from", "glue", "--source-region", REGION, "--source-endpoint", mock.url)
    # If the endpoint were ever ignored, the proxy would keep the call on loopback.
    env = AWS_KEYS | {"AWS_SESSION_TOKEN": SESSION_TOKEN, "HTTPS_PROXY": mock.url}
    return Import(server_on_moto.cli(), warehouse, flags).given(env)


def put_table(glue, name, kind="EXTERNAL_TABLE", **parameters):
    glue.create_table(DatabaseName="sales", TableInput={"Name": name, "TableType": kind, "Parameters": parameters})


def test_every_page_of_databases_and_tables_is_taken_once_and_read(move, source, warehouse, moto):
    source.load_table("sales.orders").append(ROWS)
    databases, tables = ["sales", "a", "b", "c", "d"], ["sales.orders", *(f"d.t{n}" for n in range(5))]
    for name in databases[1:]:
        source.create_namespace(name)
    for name in tables[1:]:
        source.create_table(name, ROWS.schema)
    names, files = databases + tables, moto.files(warehouse.location)

    assert move.outcomes("--dry-run") == dict.fromkeys(names, "new")
    assert warehouse.get("/namespaces").ok()["namespaces"] == []
    assert move.outcomes() == dict.fromkeys(names, "new")
    assert move.outcomes() == dict.fromkeys(names, "present")

    assert moto.files(warehouse.location) == files
    taken = pyiceberg_catalog(warehouse, moto).load_table("sales.orders")
    assert taken.metadata_location == source.load_table("sales.orders").metadata_location
    assert taken.scan().to_arrow() == ROWS


def test_tables_of_other_kinds_are_skipped_and_fail_nothing(move, glue, warehouse):
    put_table(glue, "csv", classification="csv")
    put_table(glue, "delta", table_type="DELTA")
    put_table(glue, "presto", "VIRTUAL_VIEW", presto_view="true")
    glue.create_table(DatabaseName="sales", TableInput={"Name": "bare"})
    skipped = {f"sales.{name}": "skipped" for name in ("csv", "delta", "presto", "bare")}

    assert move.outcomes("--dry-run") == {"sales": "new", "sales.orders": "new", **skipped}
    shown = move.run()
    assert shown.returncode == 0 and "4 skipped" in shown.stdout
    assert warehouse.table_names("sales") == ["orders"]


def test_iceberg_views_and_a_table_type_in_lower_case_are_taken(move, glue, warehouse):
    table = warehouse.create_table().post("/unregister").ok()
    view = warehouse.post("/namespaces/db/views", definitions.view("v")).ok()
    warehouse.delete("/namespaces/db/views/v").ok()
    put_table(glue, "t", table_type="iceberg", metadata_location=table["metadata-location"])
    put_table(glue, "v", "VIRTUAL_VIEW", table_type="iceberg-view", metadata_location=view["metadata-location"])

    assert move.outcomes() == dict.fromkeys(["sales", "sales.orders", "sales.t", "sales.v"], "new")
    assert warehouse.get("/namespaces/sales/views/v").ok()["metadata"] == view["metadata"]
    assert set(move.outcomes().values()) == {"present"}


def test_properties_of_a_database_are_taken_but_no_access_rules(move, source, warehouse):
    given = {"location": f"{warehouse.location}/hr", "owner": "ann"}
    source.create_namespace("hr", given | {"Description": "People", "__policy": "{}"})
    move.report()
    assert warehouse.get("/namespaces/hr").ok()["properties"] == given | {"comment": "People"}


def test_what_cannot_be_taken_is_reported_and_the_rest_is_taken(move, source, glue, relay, warehouse):
    put_table(glue, "no_file", table_type="ICEBERG")
    put_table(glue, "lost", table_type="ICEBERG", metadata_location=f"{warehouse.location}/lost/1.metadata.json")
    put_table(glue, "far", table_type="ICEBERG", metadata_location="s3://far/t/metadata/1.metadata.json")
    source.create_namespace("hr")
    relay.forbidden_database = "hr"

    results = move.report(status=1)["results"]

    failures = {name_of(one): one["detail"] for one in results if one["outcome"] == "failed"}
    causes = {
        "sales.no_file": "metadata_location",
        "sales.lost": "1.metadata.json",
        "sales.far": "outside the warehouse",
        "hr": "Lake Formation",
    }
    assert failures.keys() == causes.keys() and all(causes[name] in failures[name] for name in causes), failures
    assert warehouse.table_names("sales") == ["orders"]


def test_second_run_says_when_glue_has_moved_on(move, source, warehouse):
    move.report()
    source.load_table("sales.orders").append(ROWS)
    with warehouse.table("sales", "orders").unchanged():
        result = move.report()["results"][-1]
    assert result["outcome"] == "present" and "moved on" in result["detail"]


def test_second_run_does_not_take_a_namesake_for_the_table(move, warehouse):
    ours = warehouse.create_table("sales", "orders")
    with ours.unchanged():
        assert move.outcomes(status=1) == {"sales": "present", "sales.orders": "failed"}


def test_catalog_id_goes_with_every_call(move, mock):
    move.report("--from-warehouse", "123456789012")
    assert {json.loads(request.body).get("CatalogId") for request in mock.requests} == {"123456789012"}


@pytest.mark.parametrize("variable", ["AWS_ENDPOINT_URL_GLUE", "AWS_ENDPOINT_URL"])
def test_endpoint_and_region_may_come_from_the_environment(move, mock, variable):
    plain = replace(move, flags=("--from", "glue")).given({variable: mock.url, "AWS_REGION": REGION})
    assert plain.outcomes() == {"sales": "new", "sales.orders": "new"}


def test_throttled_call_is_made_again(move, relay):
    relay.throttled_calls = 2
    assert move.outcomes() == {"sales": "new", "sales.orders": "new"}


def test_refused_signature_is_reported_in_glues_words(move, relay):
    relay.signer = replace(relay.signer, region="us-west-2")
    assert "The signature does not match" in move.fails()
