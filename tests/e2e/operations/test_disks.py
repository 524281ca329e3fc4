"""A node whose disk is full, damaged or not its own stops and says why. The others go on.

Damage to what was never synced is no reason to stop, since none of that was acknowledged.
"""

import random
import shutil

import pytest

from e2e.operations.writers import Writers, snapshot_ids
from harness import Cluster, eventually
from harness.shim import Shim


def last_words(node):
    assert node.wait() == 1
    return node.log().splitlines()[-1]


def flip_a_bit(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


def largest(node, pattern):
    return max(node.data_dir.glob(pattern), key=lambda path: path.stat().st_size)


def test_leader_with_a_full_disk_stops_and_rejoins_once_there_is_room(make_cluster, tmp_path):
    cluster = make_cluster(frontends=1, start=False)
    disks = {node: Shim(tmp_path, node.name, disk=node.data_dir) for node in cluster.nodes}
    for node in cluster.nodes:
        node.env |= disks[node].env
    before = cluster.start().wait_converged()

    with Writers(cluster, cluster.client().create_warehouse()) as writers:
        writers.progress()
        full = cluster.leader()
        disks[full].set_full(True)
        assert "No space left on device" in last_words(full)
        writers.progress()
        assert "No space left on device" in last_words(full.start())
        disks[full].set_full(False)
        full.start().wait_ready()

    assert [m["id"] for m in cluster.wait_converged()["members"]] == [m["id"] for m in before["members"]]


def tear_the_log(node):
    """As a damaged length near its end does, this makes acknowledged writes look like one that was torn."""
    path = largest(node, "log/*.log")
    path.write_bytes(path.read_bytes()[:-3])


def noise(length):
    return random.Random(length).randbytes(length)


def overwrite(path, offsets, filler):
    with path.open("r+b") as file:
        file.seek(offsets.start)
        file.write(filler(len(offsets)))


def overwrite_the_logs_end(node, filler):
    path = largest(node, "log/*.log")
    overwrite(path, range(path.stat().st_size)[-20:], filler)


def recycled_type(_length):
    """The type of a record in a log that RocksDB reuses. It is one bit away from the usual type."""
    return b"\x05"


def retype_the_second_record(node):
    """A record's header is a checksum of 4 bytes, a length of 2, and a type."""
    path = largest(node, "log/*.log")
    second = 7 + int.from_bytes(path.read_bytes()[4:6], "little")
    overwrite(path, range(second + 6, second + 7), recycled_type)


DAMAGE = {
    "a record's type": (retype_the_second_record, "corrupt"),
    "the log's end zeroed": (lambda node: overwrite_the_logs_end(node, bytes), "corrupt"),
    "the log's end scrambled": (lambda node: overwrite_the_logs_end(node, noise), "corrupt"),
    "the log's end torn off": (tear_the_log, "end of its log is corrupt"),
    "a bit in the log": (lambda node: flip_a_bit(largest(node, "log/*.log"), 200), "corrupt"),
    "a bit in the state": (lambda node: flip_a_bit(largest(node, "state/*.sst"), 200), "corrupt"),
    "a file of the state gone": (lambda node: largest(node, "state/*.sst").unlink(), "corrupt"),
    "the log's folder gone": (lambda node: shutil.rmtree(node.data_dir / "log"), "log is missing"),
    "the log's newest file gone": (lambda node: largest(node, "log/*.log").unlink(), "log is missing"),
    "the state's folder gone": (lambda node: shutil.rmtree(node.data_dir / "state"), "state is missing"),
}


@pytest.fixture(scope="module")
def stopped_disk(tmp_path_factory):
    """The data directory of a node that has restarted once, and has purged the start of its log."""
    with Cluster(tmp_path_factory.mktemp("disk"), 1, 1, node_flags={"--snapshot-every": 10}) as cluster:
        table = cluster.client().create_warehouse().create_table()
        for _ in range(2):
            cluster.start()
            for _ in range(15):
                table.append()
            assert cluster.nodes[0].stop() == 0
        return cluster.nodes[0].data_dir


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_node_stops_rather_than_be_backed_up(make_cluster, stopped_disk, tmp_path, damage):
    cluster = make_cluster(1, 1, frontend_flags={"--request-timeout": "2s"}, start=False)
    (spoil, cause), (node,), (frontend,) = DAMAGE[damage], cluster.nodes, cluster.frontends
    shutil.copytree(stopped_disk, node.data_dir)
    spoil(node)

    node.start()
    eventually(lambda: not node.running or node.ready(), "the node to stop or serve")
    if node.running:
        # It has not read the damage yet. A backup reads everything.
        frontend.start().wait_until(lambda: frontend.probes.get("/healthz"), "it was up")
        cluster.cli().fails("backup", "create", tmp_path / "backup")
        assert not (tmp_path / "backup").exists()

    assert cause in last_words(node)


def cut_power_before_a_sync(node, shim, table, pool):
    """Returns the log's file, and the offsets of a record at its end that was written but not synced."""
    path = largest(node, "log/*.log")
    with shim.disk_stalled():
        pool.submit(table.set_properties, {"unacknowledged": "x" * 2000})
        eventually(lambda: len(shim.unsynced().get(path, ())) > 2000, "the commit to be in the log")
        node.kill()
    return path, shim.unsynced()[path]


@pytest.fixture
def lone_node(make_cluster, tmp_path):
    """A cluster that has no other copy to turn to, the shim of its node, and a table."""
    cluster = make_cluster(1, 1, start=False)
    (node,) = cluster.nodes
    shim = Shim(tmp_path, disk=node.data_dir)
    node.env |= shim.env
    return cluster, shim, cluster.start().client().create_warehouse().create_table()


UNSYNCED_DAMAGE = {
    "zeroed": (slice(None), bytes),
    "scrambled": (slice(None), noise),
    "its type": (slice(6, 7), recycled_type),
    "its end zeroed": (slice(-1000, None), bytes),
    "its middle scrambled": (slice(500, 1000), noise),
}


@pytest.mark.parametrize("damage", UNSYNCED_DAMAGE)
def test_node_starts_though_the_record_that_it_never_synced_is_damaged(lone_node, pool, damage):
    cluster, shim, table = lone_node
    (node,), (frontend,) = cluster.nodes, cluster.frontends
    part, filler = UNSYNCED_DAMAGE[damage]
    acknowledged = [table.append() for _ in range(3)]
    path, record = cut_power_before_a_sync(node, shim, table, pool)
    # Or it would send the commit again.
    frontend.kill()
    overwrite(path, record[part], filler)

    cluster.start()

    assert "unacknowledged" not in table.metadata()["properties"]
    acknowledged.append(table.append())
    # What is written after the damage must outlast the next crash too.
    node.kill()
    shim.lose_unsynced()
    cluster.start()
    assert snapshot_ids(table) == acknowledged


def test_node_starts_after_power_cuts_that_damage_the_unsynced_part_of_every_file(lone_node, pool):
    cluster, shim, table = lone_node
    acknowledged = []
    for _ in range(2):
        acknowledged.append(table.append())
        cut_power_before_a_sync(cluster.nodes[0], shim, table, pool)
        cluster.kill()
        for path, end in shim.unsynced().items():
            overwrite(path, end[len(end) // 2 :], noise)

        cluster.start()

        assert snapshot_ids(table) == acknowledged


def test_node_stops_each_time_if_the_damage_reaches_back_into_a_synced_record(lone_node, pool):
    cluster, shim, table = lone_node
    (node,) = cluster.nodes
    path, record = cut_power_before_a_sync(node, shim, table, pool)
    overwrite(path, range(record.start - 20, record.stop), noise)

    for _ in range(2):
        assert "corrupt" in last_words(node.start())


def test_node_put_back_to_an_earlier_copy_of_its_disk_catches_up(make_cluster, tmp_path):
    cluster = make_cluster(frontends=1)
    table = cluster.client().create_warehouse().create_table()
    node = cluster.followers()[0]
    node.stop()
    shutil.copytree(node.data_dir, tmp_path / "copy")
    node.start()
    acknowledged = [table.append() for _ in range(3)]
    cluster.wait_converged()

    node.wipe()
    shutil.copytree(tmp_path / "copy", node.data_dir)
    node.start()

    cluster.wait_converged()
    assert snapshot_ids(table) == acknowledged


@pytest.mark.parametrize("name", ["scratch", "state", "log"])
def test_somebody_elses_folder_in_the_data_directory_is_left_alone(make_cluster, name):
    (node,) = make_cluster(1, 0, start=False).nodes
    precious = node.data_dir / name / "precious"
    precious.parent.mkdir(parents=True)
    precious.write_text("not the catalog's")

    node.start()

    eventually(lambda: not node.running or node.ready(), "the node to stop or serve")
    assert list(precious.parent.iterdir()) == [precious]
    assert str(node.data_dir) in last_words(node)
