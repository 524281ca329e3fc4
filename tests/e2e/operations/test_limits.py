"""Limits of docs/limits.md on sizes and counts: what is at a limit works, and one more is refused."""

import base64
import gzip
import hashlib
import json
from dataclasses import replace
from pathlib import Path

import pytest

from harness import Standalone, commits, definitions, eventually, free_port, unique_name
from harness.delegation import sign, vended_config

MIB = 1 << 20


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Standalone(tmp_path_factory.mktemp("limits"), flags={"--request-timeout": "5m"}) as started:
        yield started


@pytest.fixture
def root(server):
    return server.client(timeout=300)


def test_body_before_sign_in(root):
    def ask(size):
        form = f"grant_type=client_credentials&client_id={root.key.id}&client_secret={root.key.secret}&padding="
        headers = {"content-type": "application/x-www-form-urlencoded"}
        return root.anonymous().post("/iceberg/v1/oauth/tokens", form.encode().ljust(size, b"x"), headers)

    ask(64 << 10).ok()
    assert ask((64 << 10) + 1).status == 413


def test_idempotency_key(root):
    def create(length):
        return root.post("/_admin/tenants", {"name": unique_name("t")}, {"Idempotency-Key": "k" * length})

    create(256).ok()
    create(257).error(400, containing="256")


def test_signed_headers(root):
    def ask(count):
        # The client adds Host, X-Amz-Date and X-Amz-Content-Sha256.
        return root.get("/_admin/whoami", {f"x-header-{n}": "v" for n in range(count - 3)})

    ask(64).ok()
    ask(65).error(401, containing="64")


def test_request_head(root):
    anonymous = root.anonymous()
    assert anonymous.get("/healthz", {f"x-header-{n}": "v" for n in range(98)}).status == 200
    assert anonymous.get("/healthz", {f"x-header-{n}": "v" for n in range(99)}).status == 431


def test_bearer_token(make_standalone):
    # The token is refused before the provider, which is not there, is asked for its keys.
    flags = {"--oidc-issuer-url": f"http://127.0.0.1:{free_port()}", "--oidc-audience": "iceraft"}
    client = make_standalone(flags=flags).client()
    client.with_token("x" * (64 << 10)).get("/_admin/whoami").error(401, containing="not a signed JWT")
    client.with_token("x" * ((64 << 10) + 1)).get("/_admin/whoami").error(401, containing="65536")


def test_tables_in_a_transaction(warehouse):
    warehouse.create_namespace()
    changes = [
        (warehouse.table(name=f"t{n}"), commits.commit([commits.set_properties({"k": "v"})])) for n in range(257)
    ]
    for table, _ in changes:
        table.create().ok()

    warehouse.transaction(*changes).error(400, containing="256")
    warehouse.transaction(*changes[:256]).ok()
    assert changes[255][0].metadata()["properties"]["k"] == "v"


def test_layout_updates_in_a_commit(table):
    update = {"action": "set-current-schema", "schema-id": 0}
    table.commit([update] * 1000).ok()
    table.commit([update] * 1001).error(400, containing="1000")


def test_names_of_properties_and_refs(table):
    snapshot = table.append()
    for update in lambda name: commits.set_properties({name: "v"}), lambda name: commits.set_ref(name, snapshot, "tag"):
        table.commit([update("x" * 1024)]).ok()
        table.commit([update("x" * 1025)]).error(400, containing="1024")


def test_locations_of_a_table(warehouse, table):
    def move(n):
        return table.commit([{"action": "set-location", "location": f"{warehouse.location}/place{n}"}])

    for n in range(2, 17):
        move(n).ok()
    move(17).error(400, containing="16 locations")
    move(2).ok()


def test_claims_that_a_location_takes_over(warehouse):
    warehouse.create_namespace()
    outer, location = warehouse.table(name="outer"), f"{warehouse.location}/outer"
    for n in range(257):
        warehouse.table(name="inner").create(location=f"{location}/{n}").ok()
        warehouse.table(name="inner").delete().ok()

    outer.create(location=location).error(400)

    warehouse.create_table(name="inner", location=f"{location}/0").delete("?purgeRequested=true").ok()
    eventually(lambda: outer.create(location=location).ok(), "the purge to leave 256")


def test_settings(root, warehouse, table):
    def function(text):
        body = definitions.function("f")
        body["metadata"]["definitions"][0]["versions"][0]["representations"][0]["sql"] = text
        return warehouse.put("/namespaces/db/functions/f", body)

    def tags(text):
        return table.put("/tags", {"tags": {f"k{n}": text[n : n + 200] for n in range(0, len(text), 200)}})

    for put in [
        lambda text: warehouse.post("/namespaces/db/properties", {"updates": {"k": text}}),
        lambda text: root.patch(f"/_admin/warehouses/{warehouse.name}", {"properties": {"k": text}}),
        function,
        tags,
    ]:
        put("x" * (MIB * 9 // 10)).ok()
        put("x" * MIB).error(400)


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_registered_file(warehouse, table, pack):
    metadata = table.metadata()
    table.delete().ok()

    def register(size):
        location = f"{metadata['location']}/metadata/{size}.metadata.json"
        Path(location.removeprefix("file://")).write_bytes(pack(json.dumps(metadata).encode().ljust(size)))
        return table.register(location)

    register(48 * MIB + 1).error(400, containing=str(48 * MIB))
    register(48 * MIB).ok()


def test_name_of_a_tenant(root):
    root.create_tenant("t" * 63)
    root.post("/_admin/tenants", {"name": "t" * 64}).error(400, containing="63")


def test_keys_of_a_user(root):
    user = root.create_user()
    for _ in range(31):
        root.create_key(user.id)
    root.post(f"/_admin/users/{user.id}/access-keys", {}).error(400, containing="32")


def test_groups_of_a_user(root):
    user = root.create_user()
    for _ in range(256):
        root.create_group(user)
    root.post(f"/_admin/groups/{root.create_group()['group_id']}/members", {"user_id": user.id}).error(400, None, "256")
    assert len(user.client.get("/_admin/whoami").ok()["groups"]) == 256


def test_admins_of_a_tenant(root, pool):
    tenant = root.create_tenant()

    def create_user(n):
        return root.post("/_admin/users", {"display_name": f"admin{n}", "tenant": tenant}).ok()["arn"]

    *allowed, one_more = pool.map(create_user, range(1001))
    path = f"/_admin/tenants/{tenant}/admins"
    for arn in allowed:
        root.post(path, {"user_arn": arn}).ok()
    root.post(path, {"user_arn": one_more}).error(400, containing="1000")


def test_row_filter(root, table):
    reader = root.create_user()

    def put(size):
        expression = "name = '".ljust(size - 1, "x") + "'"
        rule = {"filter_name": "f", "principal_arns": [reader.arn], "row_filter_expression": expression}
        return table.put("/data-filters", rule)

    put(64 << 10).ok()
    put((64 << 10) + 1).error(400, containing="65536")


def test_scan_filter(table):
    def plan(size):
        return table.post("/plan", {"filter": {"type": "eq", "term": "name", "value": "x" * size}})

    plan(MIB - 100).ok()
    plan(MIB).error(400, containing=str(MIB))


def test_manifest_list(table):
    table.append()
    (snapshot,) = table.metadata()["snapshots"]
    with Path(snapshot["manifest-list"].removeprefix("file://")).open("wb") as sparse:
        sparse.truncate(256 * MIB + 1)

    table.post("/plan", {}).error(400, containing=str(256 * MIB))


def test_console_session(root):
    key = {"access_key_id": root.key.id, "secret_access_key": root.key.secret}
    reply = root.anonymous().post("/console/session", key, {"X-Iceraft-Console": "1"})
    assert f"Max-Age={12 * 3600}" in reply.headers["Set-Cookie"]


def test_requests_to_sign(make_standalone, minio):
    server = make_standalone(unique_name("w"), minio=minio)
    table = server.warehouse().create_table()
    bucket, _, folder = table.metadata()["location"].removeprefix("s3://").partition("/")

    def ask(uri=f"/{folder}/a", headers=None, method="PUT", **fields):
        endpoint = f"v1/ws/{table.warehouse.name}{table.path}/sign"
        return sign(server.client(), endpoint, method, f"{minio.url}/{bucket}{uri}", headers, **fields)

    def delete(count):
        keys = "".join(f"<Object><Key>{folder}/{n}</Key></Object>" for n in range(count))
        body = f"<Delete>{keys}</Delete>"
        digest = base64.b64encode(hashlib.md5(body.encode()).digest()).decode()
        return ask("?delete", {"Content-MD5": digest}, "POST", body=body)

    ask(headers={f"x-amz-meta-{n}": "v" for n in range(100)}).ok()
    ask(headers={f"x-amz-meta-{n}": "v" for n in range(101)}).error(400, containing="100")
    ask(headers={"x-amz-meta-a": "v" * 8192}).ok()
    ask(headers={"x-amz-meta-a": "v" * 8193}).error(403)
    ask(f"/{folder}/{'x' * (16 << 10)}").error(400, containing="16 KiB")
    delete(1000).ok()
    delete(1001).error(403, containing="1000")


def test_tables_staged_under_one_name(make_standalone, minio):
    server = make_standalone(unique_name("w"), minio=minio)
    server.warehouse().create_namespace()
    table = server.warehouse().table()

    staged = [table.create(stage_create=True).ok() for _ in range(17)]

    oldest, next_oldest = (vended_config(reply)["client.refresh-credentials-endpoint"] for reply in staged[:2])
    server.client().get(f"/iceberg/{next_oldest}").ok()
    server.client().get(f"/iceberg/{oldest}").error(404)


@pytest.mark.slow
def test_pages(root, warehouse):
    start = root.get("/_admin/events?after=now").ok()["next"]
    for n in range(10_001):
        warehouse.create_namespace(f"n{n}")

    for query, count in ("", 1000), ("&pageSize=10001", 10_000):
        page = warehouse.get(f"/namespaces?pageToken={query}").ok()
        assert len(page["namespaces"]) == count and page["next-page-token"]
    feed = root.get(f"/_admin/events?after={start}").ok()
    assert len(feed["events"]) == 1000 and feed["more"]


@pytest.mark.slow
def test_wait_for_events(root):
    # Were the wait granted, this frontend would keep the request for minutes.
    assert replace(root, timeout=60).get("/_admin/events?after=now&wait=3600").ok()["events"] == []


@pytest.mark.slow
def test_metadata_of_a_table(warehouse, table):
    def change(update):
        # A transaction is answered without the metadata.
        return warehouse.transaction((table, commits.commit([update])))

    for n in range(8):
        change(commits.set_properties({f"k{n}": "x" * (31 * MIB)})).ok()
    change(commits.set_properties({"k8": "x" * (9 * MIB)})).error(413, containing="expire some snapshots")
    change({"action": "remove-properties", "removals": [f"k{n}" for n in range(8)]}).ok()


@pytest.mark.slow
def test_stored_change(table):
    # Each property becomes a record, whose key holds the table's id.
    with table.unchanged():
        table.set_properties({f"{n:x}": "" for n in range(2_300_000)}).error(413, containing=str(64 * MIB))
