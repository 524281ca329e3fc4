"""`iceraft table check`, and `table register`, which applies its remedy."""

import json
import shlex
from dataclasses import replace

import pyarrow as pa
import pytest

from e2e.engines.duck import DuckDb
from e2e.field.handmade import DELETED, EXISTING, POSITION_DELETES, Handmade
from e2e.field.plans import filtered, planned
from harness import Cli, pyiceberg_catalog, unique_name
from harness.policies import allow, bind, deny, put_policy
from harness.store_proxy import StoreProxy


def check(cli, warehouse, *flags):
    """The report, whose counts and exit status must agree with its tables."""
    done = cli.run("table", "check", "--warehouse", warehouse.name, *flags, "-o", "json")
    assert done.stdout, done
    report = json.loads(done.stdout)
    states = [table["state"] for table in report["tables"]]
    assert all(report[state] == states.count(state) for state in ("whole", "broken", "unchecked")), report
    assert done.returncode == (0 if report["whole"] == len(states) else 1), done
    return report


def check_one(cli, table):
    (result,) = check(cli, table.warehouse, "--namespace", ".".join(table.namespace), "--table", table.name)["tables"]
    return result


def states(report):
    return {".".join([*table["namespace"], table["name"]]): table["state"] for table in report["tables"]}


def problems(result):
    assert result["state"] == "broken", result
    return sorted((problem["path"], problem["problem"]) for problem in result["problems"])


def register_command(table, file):
    where = ["--warehouse", table.warehouse.name, "--namespace", ".".join(table.namespace), "--table", table.name]
    return ["table", "register", *where, "--metadata-location", file]


def current_file(table):
    return table.load()["metadata-location"]


@pytest.fixture
def made(warehouse, disk):
    """With the file 0."""
    table = Handmade.create(warehouse, disk)
    table.append_rows([0])
    return table


def add_data_and_deletes(made):
    """In one snapshot. Returns its new files by kind."""
    data = made.manifest([made.written(1)])
    deletes = made.manifest([made.written(2, content=POSITION_DELETES)])
    made.commit(data, deletes)
    return {
        "data file": f"{made.location}/data/1.parquet",
        "delete file": f"{made.location}/data/2.parquet",
        "manifest": data["manifest_path"],
        "delete manifest": deletes["manifest_path"],
        "list": made.manifest_list,
    }


KINDS = ["data file", "delete file", "manifest", "delete manifest", "list"]


def test_whole_table_has_no_problems_and_needs_no_remedy(made, cli):
    add_data_and_deletes(made)
    with made.table.unchanged():
        result = check_one(cli, made.table)
    assert (result["state"], result["problems"], result["remedy"]) == ("whole", [], None)
    assert result["files"] == 3


@pytest.mark.parametrize("version", [2, 3])
def test_table_that_duckdb_wrote_and_deleted_from_is_whole(cluster, minio, version):
    warehouse = cluster.client().create_warehouse()
    warehouse.create_table(properties={"format-version": str(version)})
    with DuckDb(warehouse, minio) as duck:
        duck.sql("INSERT INTO ice.db.t VALUES (1, 'a'), (2, 'b')")
        duck.sql("DELETE FROM ice.db.t WHERE id = 1")
    result = check_one(cluster.cli(), warehouse.table())
    assert (result["state"], result["files"]) == ("whole", 2), result


def test_empty_table_and_empty_warehouse_are_whole(warehouse, cli):
    assert check(cli, warehouse)["tables"] == []
    assert check_one(cli, warehouse.create_table())["state"] == "whole"


@pytest.mark.parametrize("kind", KINDS)
def test_missing_file_is_found_although_a_plan_has_just_read_it(made, cli, disk, kind):
    earlier = current_file(made.table)
    path = add_data_and_deletes(made)[kind]
    assert planned(made.table) == [0, 1] and check_one(cli, made.table)["state"] == "whole"
    disk.remove(path)

    result = check_one(cli, made.table)

    assert problems(result) == [(path, "missing")]
    assert result["remedy"] == earlier


@pytest.mark.parametrize("kind", KINDS)
def test_file_that_is_cut_short_is_found(made, cli, disk, kind):
    path = add_data_and_deletes(made)[kind]
    disk.write(path, disk.read(path)[:-5])
    assert problems(check_one(cli, made.table)) == [(path, "wrong-size" if kind.endswith("file") else "unreadable")]


def test_every_problem_is_reported_and_not_only_the_first(made, cli, disk):
    paths = add_data_and_deletes(made)
    lost = [paths["manifest"], paths["delete file"], f"{made.location}/data/0.parquet"]
    for path in lost:
        disk.remove(path)
    assert problems(check_one(cli, made.table)) == [(path, "missing") for path in sorted(lost)]


def test_files_that_the_current_snapshot_does_not_need_may_be_gone(made, cli, disk):
    old = [made.manifest_list, made.listed.pop()["manifest_path"], f"{made.location}/data/0.parquet"]
    made.commit(made.manifest([made.entry(0, DELETED), made.written(1) | {"status": EXISTING, "sequence_number": 1}]))
    for path in old:
        disk.remove(path)
    made.table.append("made-up")
    assert check_one(cli, made.table)["state"] == "whole"


def test_missing_metadata_file_is_found_and_its_table_is_mended(made, cli, disk):
    earlier = current_file(made.table)
    made.append_rows([1])
    lost = current_file(made.table)
    disk.remove(lost)

    result = check_one(cli, made.table)

    assert (problems(result), result["remedy"]) == ([(lost, "missing")], earlier)
    cli.ok(*register_command(made.table, earlier), "--overwrite")
    assert planned(made.table) == [0]


@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_metadata_file_that_is_cut_short_is_found_and_its_table_is_mended(make_standalone, disk, cache):
    server = make_standalone()
    made = Handmade.create(server.warehouse(), disk)
    made.append_rows([0])
    earlier = current_file(made.table)
    made.append_rows([1])
    cut = current_file(made.table)
    disk.write(cut, disk.read(cut)[:-5])
    if cache == "cold":
        server.restart()

    result = check_one(server.cli(), made.table)

    assert (problems(result), result["remedy"]) == ([(cut, "unreadable")], earlier)
    apply_printed_remedies(server.cli(), server.warehouse())
    assert planned(made.table) == [0]


def test_remedy_passes_over_broken_files_and_those_of_other_tables(made, cli, disk, warehouse):
    made.append_rows([1])
    whole = current_file(made.table)
    made.append_rows([2])
    made.append_rows([3])
    disk.remove(f"{made.location}/data/2.parquet")
    stranger = warehouse.create_table(name="other").metadata() | {"location": made.location}
    disk.write(f"{made.location}/metadata/00098-a.metadata.json", json.dumps(stranger).encode())
    disk.write(f"{made.location}/metadata/00099-a.metadata.json", b"{")

    assert check_one(cli, made.table)["remedy"] == whole


def test_metadata_file_without_a_snapshot_is_no_remedy(made, cli, disk):
    disk.remove(made.manifest_list)
    result = check_one(cli, made.table)
    assert (result["state"], result["remedy"]) == ("broken", None)


def test_file_outside_the_table_is_out_of_reach_until_its_folder_is_given(made, cli, warehouse):
    folder = f"{warehouse.location}/landing"
    there, absent = f"{folder}/1.parquet", f"{folder}/2.parquet"
    made.commit(made.manifest([made.written(1, file_path=there), made.entry(2, file_path=absent)]))
    assert problems(check_one(cli, made.table)) == [(there, "out-of-reach"), (absent, "out-of-reach")]

    cli.ok("table", "read-only", "--warehouse", warehouse.name, "--namespace", "db", "--table", "t", "--add", folder)

    assert problems(check_one(cli, made.table)) == [(absent, "missing")]
    made.store.write(absent, bytes(1000))
    assert check_one(cli, made.table)["state"] == "whole"


def test_warehouse_or_namespace_is_checked_table_by_table(made, cli, warehouse):
    warehouse.create_table("db", "broken").append()
    warehouse.create_table("other.inner", "deep")
    warehouse.create_table("other", "100% é")
    in_db = {"db.t": "whole", "db.broken": "broken"}

    assert states(check(cli, warehouse)) == in_db | {"other.inner.deep": "whole", "other.100% é": "whole"}
    assert states(check(cli, warehouse, "--namespace", "db")) == in_db


def test_what_does_not_exist_is_not_whole(made, cli, warehouse):
    command = ["table", "check", "--warehouse", warehouse.name]
    for flags in ["--namespace", "absent"], ["--namespace", "db", "--table", "absent"]:
        done = cli.run(*command, *flags)
        assert done.returncode == 1 and "does not exist" in done.stdout + done.stderr, done
    assert "--namespace" in cli.fails(*command, "--table", "t")


def test_lost_files_are_found_among_thousands(made, cli, disk):
    for numbers in range(1, 4200), range(4200, 4300):
        made.commit(made.manifest([made.written(n, b"rows") for n in numbers]))
    whole = check_one(cli, made.table)
    assert (whole["state"], whole["files"]) == ("whole", 4300)
    lost = sorted(f"{made.location}/data/{n}.parquet" for n in (1, 999, 1000, 2001, 4199, 4299))
    for path in lost:
        disk.remove(path)
    assert problems(check_one(cli, made.table)) == [(path, "missing") for path in lost]


@pytest.mark.slow
def test_failing_store_leaves_a_table_unchecked_and_not_broken(make_standalone, minio):
    with StoreProxy(minio) as proxy:
        server = make_standalone(None, minio=minio, flags=proxy.flags)
        warehouse = server.client().create_warehouse()
        for name in "data", "fine", "manifests", "refused":
            Handmade.create(warehouse, minio, name=name).append_rows([0])

        with (
            proxy.failing(lambda call: "/db/data/data/" in call.location),
            proxy.failing(lambda call: "/db/manifests/" in call.location and call.location.endswith("-m0.avro")),
            proxy.failing(lambda call: "/db/refused/data/" in call.location, 403, "AccessDenied"),
        ):
            report = check(server.cli(), warehouse)

        assert (states(report)["db.fine"], report["unchecked"]) == ("whole", 3)
        for table in report["tables"]:
            assert table["name"] == "fine" or table["detail"]
            assert (table["problems"], table["remedy"]) == ([], None)
        assert check(server.cli(), warehouse)["whole"] == 4


def test_reader_checks_what_they_may_load_and_cannot_register(made, cli, warehouse):
    user = warehouse.client.create_user()
    warehouse.create_table(name="secret")
    put_policy(warehouse, allow(user.arn, ["List*", "Load*"]), deny(user.arn, "LoadTable", "db/secret"))
    theirs = replace(cli, key=user.key)

    assert states(check(theirs, warehouse)) == {"db.t": "whole", "db.secret": "unchecked"}
    with made.table.unchanged():
        assert "403" in theirs.fails(*register_command(made.table, current_file(made.table)), "--overwrite")


def test_namespace_that_cannot_be_listed_fails_the_check(made, cli, warehouse):
    user = warehouse.client.create_user()
    put_policy(warehouse, allow(user.arn), deny(user.arn, "ListTables"))
    done = replace(cli, key=user.key).run("table", "check", "--warehouse", warehouse.name)
    assert done.returncode == 1 and "ListTables" in done.stdout + done.stderr, done


def test_caller_under_a_data_filter_learns_no_file_names(made, cli, disk):
    disk.remove(f"{made.location}/data/0.parquet")
    table = filtered(made.table, "id < 3")
    for path in "/check", "/metadata-files":
        table.get(path).error(403, containing="data filter")
    result = check_one(replace(cli, key=table.warehouse.client.key), made.table)
    assert result["state"] == "unchecked" and made.location not in json.dumps(result)


def test_metadata_file_of_another_table_is_not_checked_through_ones_own(made, warehouse, disk):
    own, user = warehouse.create_table("mine"), warehouse.client.create_user()
    bind(warehouse, "TableWriter", user.arn, namespace="mine")
    copy = f"{own.metadata()['location']}/metadata/00009-a.metadata.json"
    disk.write(copy, disk.read(current_file(made.table)))
    for file in current_file(made.table), copy:
        own.via(user.client).get(f"/check?metadata-location={file}").error(400)


def test_register_takes_a_free_name_and_a_taken_one_only_with_overwrite(made, cli):
    earlier = current_file(made.table)
    made.append([1])
    with made.table.unchanged():
        assert "already exists" in cli.fails(*register_command(made.table, earlier))
        assert "absent" in cli.fails(
            *register_command(made.table, f"{made.location}/absent.metadata.json"), "--overwrite"
        )
    made.table.post("/unregister").ok()
    again = made.table.warehouse.table(name="again")
    cli.ok(*register_command(again, earlier))
    assert planned(again) == [0]


def apply_printed_remedies(cli, warehouse):
    shown = cli.run("table", "check", "--warehouse", warehouse.name).stdout
    commands = [line[line.index("iceraft table register") :] for line in shown.splitlines() if "table register" in line]
    assert commands, shown
    for command in commands:
        cli.ok(*shlex.split(command)[1:])


def test_printed_remedy_can_be_pasted_whatever_the_names(warehouse, cli, disk):
    made = Handmade.create(warehouse, disk, namespace=["a.b", "c d"], name="-100% é")
    made.append_rows([0])
    made.append([1])
    apply_printed_remedies(cli, warehouse)
    assert check(cli, warehouse)["whole"] == 1


@pytest.mark.parametrize("old_metadata", ["kept", "deleted"])
def test_table_that_expiry_broke_after_the_backup_is_found_and_mended(make_standalone, minio, tmp_path, old_metadata):
    name, backup = unique_name("w"), tmp_path / "backup"
    server = make_standalone(name, minio=minio)
    catalog = pyiceberg_catalog(server.warehouse(), minio)
    catalog.create_namespace("db")
    busy, quiet = (catalog.create_table(f"db.{name}", pa.schema([("id", pa.int64())])) for name in ("busy", "quiet"))
    for table in busy, quiet:
        table.append(pa.table({"id": [1, 2]}))
    server.cli().ok("backup", "create", backup)

    expired = busy.current_snapshot()
    unneeded = [task.file.file_path for task in busy.scan().plan_files()] + [expired.manifest_list]
    if old_metadata == "deleted":
        unneeded.append(busy.metadata_location)
    busy.overwrite(pa.table({"id": [3, 4]}))
    busy.maintenance.expire_snapshots().by_id(expired.snapshot_id).commit()
    # Java's expiry deletes these itself.
    for path in unneeded:
        minio.remove(path)
    busy.append(pa.table({"id": [5]}))
    server.stop()
    restored = make_standalone(name, minio=minio, env=server.secrets(), start=False)
    Cli().ok("backup", "restore", backup, "--data-dir", restored.data_dir)
    warehouse, cli = restored.start().warehouse(), restored.cli()

    report = check(cli, warehouse)
    assert states(report) == {"db.busy": "broken", "db.quiet": "whole"}
    assert [table["remedy"] for table in report["tables"]] == [busy.metadata_location, None]
    apply_printed_remedies(cli, warehouse)

    assert check(cli, warehouse)["whole"] == 2
    mended = pyiceberg_catalog(warehouse, minio).load_table("db.busy")
    mended.append(pa.table({"id": [6]}))
    assert sorted(mended.scan().to_arrow()["id"].to_pylist()) == [3, 4, 5, 6]
