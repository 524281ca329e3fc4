"""Spark, with vended keys unless a test says otherwise."""

import pytest

from e2e.engines.sample import SCHEMA, arrow, rows_of, users_warehouse
from e2e.engines.spark import running_spark
from harness import eventually, pyiceberg_catalog

pytestmark = pytest.mark.slow
ABC = [(1, "a"), (2, "b"), (3, "c")]
SELECT_ABC = "SELECT * FROM VALUES (1L, 'a'), (2L, 'b'), (3L, 'c') v(id, name)"


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with running_spark(tmp_path_factory.mktemp("spark")) as running:
        yield running


@pytest.fixture
def sql(spark, warehouse, minio):
    spark.use(warehouse, minio)
    return spark.sql


@pytest.mark.parametrize(("version", "mode"), [(1, "copy-on-write"), (2, "merge-on-read"), (3, "merge-on-read")])
def test_table_is_written_evolved_and_maintained(sql, warehouse, duck, minio, version, mode):
    modes = ", ".join(f"'write.{kind}.mode' = '{mode}'" for kind in ("delete", "update", "merge"))
    sql(f"CREATE TABLE db.t (id bigint, name string) TBLPROPERTIES ('format-version' = '{version}', {modes})")
    sql(f"INSERT INTO db.t {SELECT_ABC}")
    first = warehouse.table().metadata()["current-snapshot-id"]
    sql("DELETE FROM db.t WHERE id = 1")
    sql("UPDATE db.t SET name = 'B' WHERE id = 2")
    sql(
        "MERGE INTO db.t t USING (SELECT * FROM VALUES (3L, 'C'), (4L, 'd') v(id, name)) s ON t.id = s.id"
        " WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )
    sql("ALTER TABLE db.t ADD COLUMN score double")
    sql("ALTER TABLE db.t RENAME COLUMN name TO label")
    sql("ALTER TABLE db.t ADD PARTITION FIELD bucket(2, id)")
    sql("ALTER TABLE db.t WRITE ORDERED BY label")
    sql("INSERT INTO db.t VALUES (5, 'e', 0.5)")
    evolved = [(2, "B", None), (3, "C", None), (4, "d", None), (5, "e", 0.5)]
    assert sql("SELECT * FROM db.t") == duck.sql("FROM ice.db.t") == evolved
    assert sql(f"SELECT * FROM db.t VERSION AS OF {first}") == sql(f"SELECT * FROM db.t.snapshot_id_{first}") == ABC

    sql("CALL system.rewrite_data_files(table => 'db.t', options => map('rewrite-all', 'true'))")
    sql("CALL system.expire_snapshots('db.t', TIMESTAMP '2999-01-01 00:00:00')")
    assert sql("SELECT count(*) FROM db.t.snapshots") == [(1,)]
    sql("ALTER TABLE db.t RENAME TO db.u")
    assert sql("SELECT * FROM db.u") == evolved

    location = warehouse.table(name="u").metadata()["location"]
    sql("DROP TABLE db.u PURGE")
    assert (sql("SHOW TABLES IN db"), minio.files(location)) == ([], [])


def test_table_is_created_and_replaced_from_a_query_in_a_nested_namespace(sql, catalog):
    sql("CREATE NAMESPACE db.`a b`")
    sql(f"CREATE TABLE db.`a b`.t PARTITIONED BY (name) AS {SELECT_ABC}")
    assert rows_of(catalog.load_table("db.a b.t").scan().to_arrow()) == ABC
    sql("CREATE OR REPLACE TABLE db.`a b`.t AS SELECT 'x' AS other")
    assert rows_of(catalog.load_table("db.a b.t").scan().to_arrow()) == [("x",)]


def test_loosely_spelled_defaults_added_over_rest_are_read(sql, warehouse):
    sql(f"CREATE TABLE db.t TBLPROPERTIES ('format-version' = '3') AS {SELECT_ABC}")
    table = warehouse.table()
    (schema,) = table.metadata()["schemas"]
    for number, name, kind, default in (3, "score", "double", 1), (4, "seen", "timestamp", "2024-05-06 07:08:09"):
        defaults = {"initial-default": default, "write-default": default}
        schema["fields"].append({"id": number, "name": name, "type": kind, "required": False, **defaults})
    updates = [
        {"action": "add-schema", "schema": schema | {"schema-id": 1}},
        {"action": "set-current-schema", "schema-id": -1},
    ]

    table.commit(updates).ok()

    read = sql("SELECT id, name, score, cast(seen AS string) FROM db.t")
    assert read == [(*row, 1.0, "2024-05-06 07:08:09") for row in ABC]


def test_branch_is_written_and_published(sql):
    sql(f"CREATE TABLE db.t AS {SELECT_ABC}")
    sql("ALTER TABLE db.t CREATE BRANCH audit")
    sql("INSERT INTO db.t.branch_audit VALUES (4, 'd')")
    assert sql("SELECT * FROM db.t") == ABC
    sql("CALL system.fast_forward('db.t', 'main', 'audit')")
    assert sql("SELECT * FROM db.t") == [*ABC, (4, "d")]


def test_view_is_created_replaced_renamed_and_dropped(sql, catalog):
    catalog.create_table("db.t", SCHEMA).append(arrow(*ABC))
    sql("CREATE VIEW db.v AS SELECT name FROM db.t WHERE id < 3")
    assert sql("SELECT * FROM db.v") == [("a",), ("b",)]
    sql("CREATE OR REPLACE VIEW db.v AS SELECT id FROM db.t WHERE id > 2")
    sql("ALTER VIEW db.v SET TBLPROPERTIES ('a' = 'b')")
    sql("ALTER VIEW db.v RENAME TO db.w")
    assert sql("SELECT * FROM db.w") == [(3,)]
    assert len(catalog.load_view("db.w").metadata.versions) == 2
    sql("DROP VIEW db.w")
    assert sql("SHOW VIEWS IN db") == []


def test_sigv4_signs_paths_that_need_escaping(spark, warehouse, minio):
    spark.use(warehouse, minio, sigv4=True)
    spark.sql("CREATE NAMESPACE db.`a b`")
    spark.sql(f"CREATE TABLE db.`a b`.`é t` AS {SELECT_ABC}")
    spark.sql("DELETE FROM db.`a b`.`é t` WHERE id = 3")
    assert spark.sql("SELECT * FROM db.`a b`.`é t`") == ABC[:2]
    assert spark.sql("SHOW NAMESPACES IN db") == [("db.`a b`",)]


def test_with_remote_signing_a_table_is_written_and_purged(spark, root, minio):
    warehouse = users_warehouse(root, properties={"storage.access": "signing"})
    spark.use(warehouse, minio)
    spark.sql(f"CREATE TABLE db.t PARTITIONED BY (name) AS {SELECT_ABC}")
    spark.sql("INSERT INTO db.t VALUES (4, 'd/é +')")
    assert spark.sql("SELECT * FROM db.t") == [*ABC, (4, "d/é +")]
    loaded = warehouse.table().load()
    assert "s3.access-key-id" not in loaded["config"]

    spark.sql("DROP TABLE db.t PURGE")

    assert minio.files(loaded["metadata"]["location"]) == []
    dropped = f"/_admin/warehouses/{warehouse.name}/dropped/{loaded['metadata']['table-uuid']}"
    root.post(f"{dropped}/restore", {}).error(409)


def test_session_outlives_its_first_tokens(spark, make_cluster, minio):
    cluster = make_cluster(1, 1, minio=minio, frontend_flags={"--token-lifetime": "10s"})
    frontend, warehouse = cluster.frontends[0], users_warehouse(cluster.client())
    spark.use(warehouse, minio)
    spark.sql(f"CREATE TABLE db.t AS {SELECT_ABC}")

    def tokens():
        return frontend.metrics().value("iceraft_http_requests_total", route="getToken", status="200")

    first = tokens()
    eventually(lambda: tokens() >= first + 3, "three renewals", timeout=120)
    spark.sql("INSERT INTO db.t VALUES (4, 'd')")
    assert spark.sql("SELECT count(*) FROM db.t") == [(4,)]


def test_server_plans_deletion_vectors_as_spark_wrote_them(sql, warehouse, minio):
    properties = "'format-version' = '3', 'write.delete.mode' = 'merge-on-read'"
    sql(f"CREATE TABLE db.t (id bigint, part int) PARTITIONED BY (part) TBLPROPERTIES ({properties})")
    for start in 0, 30:
        sql(f"INSERT INTO db.t SELECT id, id % 3 FROM range({start}, {start + 30})")
    sql("DELETE FROM db.t WHERE id % 4 = 0 AND part < 2")
    sql("DELETE FROM db.t WHERE id % 5 = 0 AND id < 30 AND part = 0")

    plan = warehouse.table().post("/plan", {}).ok()

    tasks, members = plan["file-scan-tasks"], ("file-path", "content-offset", "content-size-in-bytes")
    vectors = sorted(
        (task["data-file"]["file-path"], *(plan["delete-files"][index][member] for member in members))
        for task in tasks
        for index in task.get("delete-file-references", [])
    )
    columns = "referenced_data_file, file_path, content_offset, content_size_in_bytes"
    assert len(vectors) == 4 and vectors == sql(f"SELECT {columns} FROM db.t.delete_files")
    first_rows = sorted((task["data-file"]["file-path"], task["data-file"]["first-row-id"]) for task in tasks)
    assert first_rows == sql("SELECT _file, min(_row_id - _pos) FROM db.t GROUP BY _file")

    served = pyiceberg_catalog(warehouse, minio, {"scan-planning-mode": "server"}).load_table("db.t")
    for predicate in "id >= 0", "part = 0", "part = 1 and id > 35":
        assert rows_of(served.scan(predicate).to_arrow()) == sql(f"SELECT * FROM db.t WHERE {predicate}")


def test_sparks_reports_are_counted(sql, cluster):
    def added():
        return cluster.frontends[0].metrics().value("iceraft_report_counter_total", metric="added-records")

    sql("CREATE TABLE db.t (id bigint, name string)")
    before = added()
    sql(f"INSERT INTO db.t {SELECT_ABC}")
    eventually(lambda: added() == before + 3, "the commit's report")
