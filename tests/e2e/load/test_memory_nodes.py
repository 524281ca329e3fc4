"""Nodes stay within their limit while large changes are replicated, caught up on and backed up."""

from contextlib import ExitStack
from functools import partial

import pytest

from e2e.load.raw_requests import has_begun_to_answer, sent, signed
from e2e.load.tight import LIMITED, MIB, assert_within_limit, served_of
from harness import commits

pytestmark = pytest.mark.slow


@pytest.fixture
def cluster(make_cluster):
    made = make_cluster(nodes=3, frontends=1, env=LIMITED, start=False)
    made.frontends[0].env["ICERAFT_MEMORY_MB"] = "4096"
    return made.start()


@pytest.fixture
def large_commits(warehouse):
    """Calls that store 5 MiB each."""
    change = commits.commit([commits.set_properties({f"k{n}": "x" * (MIB // 16) for n in range(80)})])
    tables = [warehouse.create_table(name=f"t{n}") for n in range(48)]
    return [partial(warehouse.transaction, (table, change)) for table in tables]


def test_simultaneous_large_commits(cluster, large_commits):
    served_of(large_commits)

    cluster.wait_converged()
    for node in cluster.nodes:
        assert_within_limit(node)


def test_follower_that_catches_up_on_large_commits_and_backups_that_nobody_reads(cluster, root, large_commits):
    follower = cluster.followers()[0]
    follower.kill()
    for commit in large_commits:
        commit().ok()

    follower.start()
    cluster.wait_converged()
    with ExitStack() as stack:
        for _ in range(8):
            assert has_begun_to_answer(stack.enter_context(sent(root, signed(root, "GET", "/_admin/backup"))))

        for node in cluster.nodes:
            assert_within_limit(node)
