"""Loading a long table holds up nobody else, is not repeated work, and gives one revision of it."""

import json
import secrets
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import pytest

from e2e.field.plans import filtered
from e2e.load.cpu import cpu_seconds, least_cost
from e2e.load.loops import Loops
from e2e.load.numbered_history import additions, give_history
from harness import Cluster, commits

SNAPSHOTS = 10_000


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Its frontends have two async threads, however many cores there are."""
    with Cluster(tmp_path_factory.mktemp("long"), nodes=1, env={"TOKIO_WORKER_THREADS": "2"}) as made:
        yield made


def test_small_requests_are_answered_while_simultaneous_loads_wait_for_a_large_table(cluster, warehouse):
    frontend, small = cluster.frontends[0], warehouse.create_table(name="small")
    # Noise takes longest to compress.
    large = warehouse.create_table(properties={f"p{number}": secrets.token_hex(500_000) for number in range(20)})
    probes = frontend.client().anonymous()

    def longest_silence(attempt):
        """The largest share of the loads' CPU time that passed without an answer to a probe and a small load."""
        assert large.set_properties({"attempt": str(attempt)}).status == 200
        marks = [cpu_seconds(frontend)]
        with ThreadPoolExecutor(4) as pool:
            loads = [pool.submit(large.get, "", {"accept-encoding": "gzip"}) for _ in range(4)]
            while not all(load.done() for load in loads):
                probes.get("/healthz").ok()
                small.load()
                marks.append(cpu_seconds(frontend))
        assert [load.result().status for load in loads] == [200] * 4
        return max(later - earlier for earlier, later in pairwise(marks)) / (marks[-1] - marks[0])

    assert any(longest_silence(attempt) < 0.25 for attempt in range(3))


def test_repeated_load_under_a_data_filter_costs_about_as_much_as_any(minio, make_cluster):
    cluster = make_cluster(1, 1, minio=minio)
    table = give_history(cluster.client().create_warehouse().create_table(), 2000)

    def cost_of(handle, encoding):
        def load():
            assert handle.get("", {"accept-encoding": encoding}).status == 200

        load()
        return least_cost(cluster.frontends[0], load, times=5)

    restricted = filtered(table, "id > 5")
    for encoding in ("identity", "gzip"):
        assert cost_of(restricted, encoding) < 4 * cost_of(table, encoding)


def test_long_table_is_of_one_revision_while_others_append_expire_and_rename(cluster, warehouse):
    table = give_history(warehouse.create_table(), SNAPSHOTS)
    metadata, reading = table.metadata(), cluster.frontends[1]
    names = [warehouse.table("db", "t"), warehouse.table("other", "t")]
    warehouse.create_namespace("other")

    def slide(number):
        """Changes parts at both ends of the history, and one that is stored apart from it."""
        oldest, newest = number + 1, SNAPSHOTS + number + 1
        expiry = {"action": "remove-snapshots", "snapshot-ids": [oldest]}
        note = commits.set_properties({"newest": str(newest)})
        assert table.commit([*additions(metadata, range(newest, newest + 1)), expiry, note]).status == 200
        names[0].rename(names[1]).ok()
        names[1].rename(names[0]).ok()

    def load_under_its_usual_name():
        while (reply := table.via(reading.client()).get()).status == 404:
            pass
        return reply.ok()

    with Loops([slide]) as writer:
        loads = []
        for _ in range(2):
            writer.progress(1)
            reading.kill()
            reading.start().wait_ready()
            # The first reads all of it, and the second what has changed.
            loads += [load_under_its_usual_name(), load_under_its_usual_name()]

    for load in loads:
        loaded, newest = load["metadata"], load["metadata"]["current-snapshot-id"]
        assert [one["snapshot-id"] for one in loaded["snapshots"]] == list(range(newest - SNAPSHOTS + 1, newest + 1))
        assert loaded["properties"]["newest"] == str(newest)
        is_as_written = loaded == json.loads(Path(load["metadata-location"].removeprefix("file://")).read_bytes())
        assert is_as_written
