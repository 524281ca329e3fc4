"""One tenant's flood leaves room and time for another."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median

import pytest

from harness import Cluster, eventually, unique_name
from harness.environment import debug_binary
from harness.store_proxy import StoreProxy
from harness.tenant import Tenant

CONNECTIONS = 64
PACED = "iceraft_paced_requests_total"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("tenants"), 1, 1) as made:
        yield made


def table_of_a_new_tenant(root):
    """As the tenant's admin calls it."""
    tenant = Tenant.create(root)
    return root.create_warehouse(tenant=tenant.name).via(tenant.client).create_table()


@contextmanager
def flood(warehouse, workload):
    """The benchmark's driver, since Python cannot keep a frontend busy."""
    client = warehouse.client
    options = [f"--warehouse={warehouse.name}", f"--connections={CONNECTIONS}", "--seconds=300"]
    command = [debug_binary("iceraft-bench"), workload, f"{client.url}/iceberg", *options]
    env = {"BENCH_KEY": f"{client.key.id}:{client.key.secret}"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as driver:
        try:
            assert driver.stdout.readline() == "started\n"
            yield
            assert driver.poll() is None
        finally:
            driver.kill()


def served(frontend):
    return frontend.metrics().value("iceraft_http_requests_total", status="200")


@pytest.mark.parametrize("workload", ["load", "append"])
def test_light_tenant_does_not_wait_behind_all_of_a_floods_requests(cluster, root, workload):
    (frontend,), light, heavy = cluster.frontends, table_of_a_new_tenant(root), table_of_a_new_tenant(root)
    request = light.get if workload == "load" else lambda: light.set_properties({"changed": unique_name("by")})

    def flood_requests_for_each_light_one():
        before = served(frontend)
        for _ in range(10):
            request().ok()
        return (served(frontend) - before) / 10 - 1

    with flood(heavy.warehouse, workload):
        paced = frontend.metrics().value(PACED)
        shares = [flood_requests_for_each_light_one() for _ in range(5)]

        # In one queue for all, each connection would be served as often as the light tenant's.
        assert median(shares) < CONNECTIONS / 4, shares
        assert sum(shares) > 0
        assert frontend.metrics().value(PACED) > paced


def test_tenant_that_has_a_frontend_to_itself_is_never_paced(cluster, root):
    warehouse = table_of_a_new_tenant(root).warehouse

    with cluster.add_frontend() as frontend:
        own = warehouse.via(frontend.wait_ready().client().with_key(warehouse.client.key))
        with flood(own, "load"):
            eventually(lambda: served(frontend) > 2000, "the flood to be served")
        assert frontend.metrics().value(PACED) == 0


def test_light_tenant_is_served_while_another_has_taken_every_request_slot(make_cluster, minio):
    with StoreProxy(minio) as proxy, ThreadPoolExecutor(16) as pool:
        root = make_cluster(1, 1, minio=minio, frontend_flags={"--max-requests": 8, **proxy.flags}).client()
        light, heavy = table_of_a_new_tenant(root), table_of_a_new_tenant(root)

        with proxy.holding(lambda call: call.writes_metadata_under(heavy.warehouse.location)):
            commits = [pool.submit(heavy.set_properties, {f"p{number}": "set"}) for number in range(16)]
            eventually(lambda: sum(commit.done() for commit in commits) == 8, "half of the flood to be shed")
            heavy.get().error(503, containing="too many requests")

            light.load()
            light.append()

        assert sorted(commit.result().status for commit in commits) == [200] * 8 + [503] * 8
