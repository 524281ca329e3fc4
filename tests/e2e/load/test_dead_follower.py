"""A follower that is long gone costs its leader nothing."""

import pytest

CHECKPOINTS = "iceraft_raft_checkpoints_total"


@pytest.mark.parametrize("fate", ["killed", pytest.param("frozen", marks=pytest.mark.slow)])
def test_leader_makes_a_checkpoint_only_once_the_follower_answers(make_cluster, fate):
    cluster = make_cluster(frontends=1, node_flags={"--snapshot-every": 10})
    table = cluster.client().create_warehouse().create_table()
    cluster.wait_converged()
    leader, gone = cluster.leader(), cluster.followers()[0]
    if fate == "killed":
        gone.kill()
    else:
        gone.pause()
    for _ in range(40):
        table.append()

    # Reads pass the time, since changes bring checkpoints of their own. One of those may still be to come.
    before = leader.metrics().value(CHECKPOINTS)
    for _ in range(600):
        table.head().ok()
    quiet = leader.metrics().value(CHECKPOINTS)
    assert quiet - before <= 1

    gone.kill()
    gone.start().wait_ready()
    cluster.wait_converged()
    assert 1 <= leader.metrics().value(CHECKPOINTS) - quiet <= 3
