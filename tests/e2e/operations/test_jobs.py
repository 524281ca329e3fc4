"""`/_admin/jobs` and `iceraft job list`, `show` and `cancel`."""

from datetime import UTC, datetime, timedelta

import pytest

from e2e.operations.deletions import (
    PURGE,
    add_column,
    delaying,
    drop,
    files_in,
    folder_of,
    jobs,
    jobs_on_tables,
    plant_filtered_copy,
    purge_another,
    restorable,
    undrop,
)
from harness import commits, eventually
from harness.tenant import Tenant


@pytest.fixture
def server(make_standalone):
    return make_standalone(None)


@pytest.fixture
def root(server):
    return server.client()


def deletes(call):
    return call.method == "DELETE" or "delete" in call.query


def test_pending_purge_is_listed_with_its_time_and_every_location(root):
    warehouse = delaying(root, "1d")
    table, data = warehouse.create_table("a.b"), f"{warehouse.location}/data"
    table.commit([commits.set_properties({"write.data.path": data})]).ok()
    location, before = table.metadata()["location"], datetime.now(UTC)

    uuid = drop(table, PURGE)

    job = jobs_on_tables(root)["t"]
    assert root.get(f"/_admin/jobs/{job['job_id']}").ok() == job
    del job["job_id"]
    dropped_at = datetime.fromisoformat(job.pop("due_at")) - timedelta(days=1)
    assert before - timedelta(seconds=1) <= dropped_at <= datetime.now(UTC)
    assert sorted(job.pop("deletes")) == [location, data]
    assert job == {
        "kind": "purge",
        "state": "queued",
        "ended": False,
        "attempts": 0,
        "progress": {"files_deleted": 0},
        "report": None,
        "result": None,
        "error": None,
        "warehouse": warehouse.name,
        "namespace": ["a", "b"],
        "name": "t",
        "table_uuid": uuid,
    }


def test_other_kinds_are_listed_and_cannot_be_cancelled(root):
    warehouse = root.create_warehouse()
    drop(warehouse.create_table(name="dropped"))
    filtered = warehouse.create_table(name="filtered")
    copy = plant_filtered_copy(filtered, root.create_user().arn)
    add_column(filtered)

    listed = jobs_on_tables(root)

    assert {name: (job["kind"], job["deletes"]) for name, job in listed.items()} == {
        "dropped": ("end-undrop", []),
        "filtered": ("remove-copies", [f"file://{copy.parent.parent}"]),
    }
    for job in listed.values():
        root.delete(f"/_admin/jobs/{job['job_id']}").error(409)
    assert jobs_on_tables(root) == listed


def test_command_line_lists_by_warehouse_and_state_and_shows_one(server, root):
    first, second, cli = delaying(root, "1d"), delaying(root, "1d"), server.cli()
    drop(first.create_table(name="orders"), PURGE)
    drop(second.create_table(name="payroll"), PURGE)
    job = jobs_on_tables(root)["orders"]

    def listed(*flags):
        return sorted(job["name"] for job in cli.json("job", "list", *flags)["jobs"] if job["kind"] == "purge")

    assert listed() == listed("--state", "queued") == ["orders", "payroll"]
    assert listed("--warehouse", first.name) == ["orders"]
    assert listed("--state", "held") == []
    assert job["job_id"] in cli.ok("job", "list")
    assert cli.json("job", "show", job["job_id"]) == job
    root.get("/_admin/jobs?state=asleep").error(400)


def test_each_state_lists_its_part_of_all_jobs(root):
    warehouse = delaying(root, "1d")
    for name in "waiting", "cancelled":
        drop(warehouse.create_table(name=name), PURGE)
    root.delete(f"/_admin/jobs/{jobs_on_tables(root)['cancelled']['job_id']}").ok()
    drop(root.create_warehouse().create_table(name="done"), PURGE)

    def purges(query=""):
        return [job for job in root.get(f"/_admin/jobs{query}").ok()["jobs"] if job["kind"] == "purge"]

    eventually(lambda: purges("?state=done"), "the purge")
    for state, names in {"queued": ["waiting"], "cancelled": ["cancelled"], "done": ["done"], "failed": []}.items():
        listed = purges(f"?state={state}")
        assert listed == [job for job in purges() if job["state"] == state]
        assert [job["name"] for job in listed] == names


def test_cancelled_purge_leaves_the_files_and_the_table_can_be_restored(root):
    warehouse = delaying(root, "3s")
    table = warehouse.create_table()
    folder = folder_of(table)
    files, uuid = files_in(folder), drop(table, PURGE)
    path = f"/_admin/jobs/{jobs_on_tables(root)['t']['job_id']}"

    root.delete(path).ok(204)

    assert root.get(path).ok()["state"] == "cancelled"
    root.delete(path).error(409)
    assert root.get("/_admin/events").ok()["events"][-1]["action"] == "admin:CancelJob"
    purge_another(root, "3s")
    assert files_in(folder) == files
    assert restorable(warehouse) == ["t"]
    undrop(warehouse, uuid)
    table.append()


def test_purge_shows_as_running_and_then_as_done(proxied, proxy):
    root, table = proxied.client(), proxied.warehouse().create_table()

    with proxy.holding(deletes) as hold:
        drop(table, PURGE)
        hold.wait()
        (job,) = jobs(root, "?state=running")
        assert (job["kind"], job["name"]) == ("purge", "t")

    path = f"/_admin/jobs/{job['job_id']}"
    eventually(lambda: root.get(path).ok()["state"] == "done", "the job to end")
    done = root.get(path).ok()
    assert (done["attempts"], done["progress"], done["name"]) == (1, {"files_deleted": 1}, "t")


def test_purge_that_is_cancelled_after_it_began_is_gone_and_the_table_is_not_restorable(proxied, proxy):
    root, warehouse = proxied.client(), proxied.warehouse()

    table = warehouse.create_table()
    proxy.calls.clear()
    with proxy.failing(deletes, 403, "AccessDenied"):
        drop(table, PURGE)
        eventually(lambda: any(map(deletes, proxy.calls)), "the purge to begin")

        root.delete(f"/_admin/jobs/{jobs_on_tables(root)['t']['job_id']}").ok(204)

        assert [job for job in jobs(root) if job["kind"] == "purge"] == []
    assert restorable(warehouse) == []


def test_resume_without_a_hold_releases_nothing(root):
    drop(delaying(root, "1d").create_table(), PURGE)
    before = jobs_on_tables(root)

    assert root.post("/_admin/jobs/resume").ok(200) == {"deletions_held": False, "jobs": [], "next": None}

    assert jobs_on_tables(root) == before


def test_listing_goes_on_after_a_given_job(root):
    warehouse = delaying(root, "1d")
    for name in "abc":
        drop(warehouse.create_table(name=name), PURGE)

    page = root.get(f"/_admin/jobs?after={jobs_on_tables(root)['a']['job_id']}").ok()

    assert ([job["name"] for job in page["jobs"]], page["next"]) == (["b", "c"], None)


def test_unknown_job_is_not_found(root):
    for job_id in "00", "not-a-job", "f" * 48:
        root.get(f"/_admin/jobs/{job_id}").error(404)
        root.delete(f"/_admin/jobs/{job_id}").error(404)


def test_jobs_are_only_for_catalog_admins(root):
    tenant = Tenant.create(root)
    drop(delaying(tenant.client, "1d").create_table(), PURGE)
    path = f"/_admin/jobs/{jobs_on_tables(root)['t']['job_id']}"

    for client in tenant.client, root.create_user().client:
        client.get("/_admin/jobs").error(403)
        client.get(path).error(403)
        client.delete(path).error(403)
        client.post("/_admin/jobs/resume").error(403)
