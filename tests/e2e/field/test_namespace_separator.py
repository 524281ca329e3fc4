"""`--namespace-separator`, for proxies that refuse `%1F` in a path."""

from urllib.parse import quote, unquote

import pyarrow as pa
import pytest

from harness import Cli, Standalone, pyiceberg_catalog
from harness.delegation import REMOTE_SIGNING
from harness.policies import allow, deny, put_policy


@pytest.fixture(scope="module")
def server(tmp_path_factory, minio):
    with Standalone(tmp_path_factory.mktemp("colon"), None, minio=minio, flags={"--namespace-separator": ":"}) as made:
        yield made


def advertised(warehouse):
    config = warehouse.client.get(f"/iceberg/v1/config?warehouse={warehouse.name}").ok()
    return (config["defaults"] | config["overrides"]).get("namespace-separator")


def test_none_is_advertised_by_default(root):
    assert advertised(root.create_warehouse()) is None


@pytest.mark.parametrize("spelling", [":", "%3A", "%3a", "%1F"])
def test_either_separator_names_the_same_namespace(warehouse, spelling):
    table = warehouse.create_table("a.b.c")
    path = spelling.join("abc")
    assert warehouse.get(f"/namespaces/{path}").ok()["namespace"] == ["a", "b", "c"]
    assert warehouse.get(f"/namespaces/{path}/tables/t").ok()["metadata"] == table.metadata()
    assert warehouse.get(f"/namespaces?parent=a{spelling}b").ok()["namespaces"] == [["a", "b", "c"]]
    warehouse.put(f"/namespaces/{path}/tags", {"tags": {"k": "v"}}).ok()


@pytest.mark.parametrize("oauth", [True, False], ids=["token", "sigv4"])
def test_pyiceberg_takes_it_up_and_never_sends_the_other(warehouse, minio, oauth):
    catalog, sent = pyiceberg_catalog(warehouse, minio, {"scan-planning-mode": "server"}, oauth), []
    catalog._session.hooks["response"].append(lambda reply, **_: sent.append(reply.url))
    rows = pa.table({"id": [1, 2]})
    for namespace in "a", "a.b", "a.b.c":
        catalog.create_namespace(namespace)
    catalog.create_table("a.b.t", rows.schema).append(rows)

    assert catalog.list_namespaces("a.b") == [("a", "b", "c")]
    assert catalog.load_table("a.b.t").scan().to_arrow() == rows
    assert unquote(advertised(warehouse)) == ":"
    assert sent and not [url for url in sent if "1F" in url.upper().partition("/NAMESPACES")[2].partition("PLAN")[0]]


def test_paths_that_the_catalog_hands_out_use_it(warehouse):
    table = warehouse.create_table("a.b")
    for headers in None, REMOTE_SIGNING:
        reply = table.get(headers=headers)
        assert "/namespaces/a" in reply.text and "a%1Fb" not in reply.text, reply.text


def test_deny_holds_under_either_separator(warehouse):
    warehouse.create_table("a.b")
    user = warehouse.client.create_user()
    put_policy(warehouse, allow(user.arn), deny(user.arn, paths="a/b/*"))
    for spelling in ":", "%3A", "%1F":
        warehouse.via(user.client).get(f"/namespaces/a{spelling}b/tables/t").error(403)


def test_command_line_works_with_nested_namespaces(warehouse, cli):
    warehouse.create_table("a.b")
    assert cli.json("table", "check", "--warehouse", warehouse.name, "--namespace", "a.b")["whole"] == 1


def test_it_may_be_given_percent_encoded_in_the_environment(make_standalone):
    warehouse = make_standalone(env={"ICERAFT_NAMESPACE_SEPARATOR": "%7C"}).warehouse()
    warehouse.create_table("a.b")
    assert advertised(warehouse) == quote("|")
    warehouse.get("/namespaces/a%7Cb/tables/t").ok()


@pytest.mark.parametrize("bad", [".", "%2E", "_", "a", " ", "+", "/", "::", "é"])
def test_character_that_a_name_or_a_path_needs_is_refused_at_the_start(make_standalone, bad):
    server = make_standalone(flags={"--namespace-separator": bad}, start=False)
    done = Cli(cwd=server.folder).run(*server.argv()[1:], timeout=20)
    assert done.returncode == 2 and "--namespace-separator" in done.stderr, done
