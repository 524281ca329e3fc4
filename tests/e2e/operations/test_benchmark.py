"""The benchmark's driver must notice a catalog that is quick because it loses commits."""

import itertools
import json
import subprocess

import pytest

from harness.environment import debug_binary
from harness.store_proxy import Answer, StoreProxy


@pytest.fixture
def relay(make_cluster):
    cluster = make_cluster(nodes=1, frontends=1, frontend_flags={"--no-auth": True})
    cluster.client().create_warehouse("bench")
    with StoreProxy(cluster.frontends[0]) as server:
        yield server


@pytest.mark.parametrize(("workload", "mark"), [("append", b"remove-snapshots"), ("contend", b'"removals":["')])
def test_driver_finds_one_lost_commit(relay, workload, mark):
    def drive():
        command = [debug_binary("iceraft-bench"), workload, f"{relay.url}/iceberg", "--connections=2", "--seconds=0.5"]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    honest = drive()
    assert honest.returncode == 0, honest.stderr
    result = json.loads(honest.stdout.splitlines()[-1])
    assert (result["done"], result["failures"]) == (sum(mark in call.body for call in relay.calls), 0)

    commits = itertools.count()
    with relay.intercepting(lambda call: mark in call.body and next(commits) == 0, lambda _: Answer(200, [], b"{}")):
        lying = drive()
    assert lying.returncode == 1
    assert "has lost an acknowledged commit" in lying.stderr
