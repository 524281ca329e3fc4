"""Requests that each fit, and together do not: they take turns or are told to come back, within the limit."""

import json
from functools import partial

import pytest

from e2e.load.tight import MIB, assert_never_fits, assert_settled, assert_within_limit, peak_mib, served_of
from e2e.load.tight import cluster as cluster
from e2e.load.tight import tight as tight
from e2e.spec.objects import View
from harness import commits

LEADER_MIB = 384
NEARLY_A_MIB = "x" * (MIB * 9 // 10)


def large_properties(mib):
    """As large as a long history, and far quicker to make."""
    return {f"k{n}": "x" * (MIB // 16) for n in range(16 * mib)}


def create_large_tables(warehouse, count, mib):
    tables = [warehouse.create_table(name=f"t{n}") for n in range(count)]
    change = commits.commit([commits.set_properties(large_properties(mib))])
    for table in tables:
        warehouse.transaction((table, change)).ok()
    return tables


@pytest.fixture(scope="module")
def large_tables(cluster):
    return create_large_tables(cluster.client().create_warehouse(), 24, 7)


@pytest.fixture(scope="module")
def large_namespaces(cluster):
    warehouse = cluster.client().create_warehouse()
    for n in range(100):
        warehouse.create_namespace(f"n{n}", {"k": NEARLY_A_MIB})
    return warehouse


def is_whole(reply):
    return json.loads(reply.body)["metadata"]["properties"].items() >= large_properties(7).items()


def test_simultaneous_loads_of_large_tables(large_tables, tight):
    assert all(map(is_whole, served_of(table.via(tight.client()).get for table in large_tables)))
    assert_within_limit(tight)


def test_leader_serves_large_tables_to_frontends_that_have_just_started(cluster, large_tables):
    (leader,) = cluster.nodes
    roomy = leader.env.copy()
    frontends = [cluster.add_frontend(), cluster.add_frontend()]
    try:
        leader.env["ICERAFT_MEMORY_MB"] = str(LEADER_MIB)
        leader.restart()
        cluster.start()

        served = served_of(table.via(frontend.client()).get for frontend in frontends for table in large_tables)

        assert all(map(is_whole, served))
        assert peak_mib(leader) < LEADER_MIB
    finally:
        for frontend in frontends:
            frontend.kill()
            cluster.frontends.remove(frontend)
        leader.env = roomy
        leader.restart()
        cluster.wait_ready()


@pytest.mark.slow
def test_simultaneous_small_commits_to_large_tables(large_tables, tight):
    served_of(partial(table.via(tight.client()).set_properties, {"small": "v"}) for table in large_tables)
    assert_within_limit(tight)


@pytest.mark.slow
def test_transaction_on_many_large_tables(large_tables, tight):
    change = commits.commit([commits.set_properties({"together": "v"})])
    warehouse = large_tables[0].warehouse.via(tight.client())

    assert_settled(warehouse.transaction(*((table, change) for table in large_tables)))
    assert_within_limit(tight)


def test_largest_table_that_commits_can_make_is_loaded_and_dropped_after_a_restart(table, tight):
    grown = table.via(tight.client())
    for batch in range(20):
        reply = grown.set_properties({f"{batch}-{n}": "v" for n in range(30_000)})
        if reply.status != 200:
            break
    assert_never_fits(reply)

    tight.restart()
    restarted = table.via(tight.wait_ready().client())

    assert len(restarted.get().ok()["metadata"]["properties"]) >= batch * 30_000 > 0
    assert restarted.delete().status == 204


@pytest.mark.slow
def test_event_consumers_that_are_far_behind(warehouse, tight):
    namespace = [f"{level:02}" + "n" * 250 for level in range(32)]
    tables = [warehouse.create_table(namespace, f"t{n}") for n in range(20)]
    for n in range(27):
        change = commits.commit([commits.set_properties({"n": str(n)})])
        warehouse.transaction(*((table, change) for table in tables)).ok()
    busy = warehouse.create_table(name="busy")
    for n in range(1010):
        busy.set_properties({"n": str(n)}).ok()

    served_of([partial(tight.client().get, "/_admin/events?warehouse=none")] * 200)

    assert_within_limit(tight)


def test_of_simultaneous_large_commits_exactly_those_answered_200_are_applied(warehouse, tight):
    tables = [warehouse.create_table(name=f"t{n}") for n in range(16)]
    body = json.dumps(commits.commit([commits.set_properties(large_properties(5))])).encode()

    served = served_of(partial(table.via(tight.client()).post, "", body) for table in tables)

    assert_within_limit(tight)
    changed = {one["table-uuid"] for one in (table.metadata() for table in tables) if "k0" in one["properties"]}
    assert changed == {reply.json["metadata"]["table-uuid"] for reply in served}


@pytest.mark.slow
def test_simultaneous_loads_of_large_views(warehouse, tight):
    warehouse.create_namespace()
    views = [View(warehouse, name=f"v{n}") for n in range(16)]
    for view in views:
        view.create(properties=large_properties(7)).ok()

    served_of(view.via(tight.client()).get for view in views)

    assert_within_limit(tight)


@pytest.mark.slow
def test_simultaneous_loads_of_large_namespaces(large_namespaces, tight):
    warehouse = large_namespaces.via(tight.client())

    served = served_of(partial(warehouse.get, f"/namespaces/n{n % 100}") for n in range(300))

    assert all(NEARLY_A_MIB.encode() in reply.body for reply in served)
    assert_within_limit(tight)


@pytest.mark.slow
def test_simultaneous_listings_of_large_namespaces(large_namespaces, tight):
    served = served_of([partial(large_namespaces.via(tight.client()).get, "/namespaces")] * 8)

    assert [len(reply.json["namespaces"]) for reply in served] == [100] * 8
    assert_within_limit(tight)


@pytest.mark.slow
def test_simultaneous_listings_of_large_warehouses(root, tight):
    tenant = root.create_tenant()
    for _ in range(40):
        root.create_warehouse(tenant=tenant, properties={"k": NEARLY_A_MIB})

    served_of([partial(tight.client().get, "/_admin/warehouses")] * 12)

    assert_within_limit(tight)


@pytest.mark.slow
def test_simultaneous_searches_for_rules_among_large_namespaces(large_namespaces, tight):
    served_of([partial(large_namespaces.via(tight.client()).get, "/unmatched-rules")] * 8)
    assert_within_limit(tight)
