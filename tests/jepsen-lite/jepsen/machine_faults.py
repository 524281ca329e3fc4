"""Faults of processes and their disks, and changes of membership.

They run one at a time, and each ends only once the cluster is whole again. So no second disk goes before the first has
been replaced.
"""

import asyncio
import re
import signal
from collections.abc import Sequence

from harness import Node
from harness.server import Server
from harness.shim import USUAL_SYNC_US

from .deadline import until
from .history import ViolationError
from .stage import Stage


async def _kill(stage: Stage, server: Server) -> None:
    stage.note(f"SIGKILL {server.name}")
    stage.bed.kill(server)
    await stage.hold()
    stage.bed.start(server)


async def _pause(stage: Stage, server: Server) -> None:
    stage.note(f"SIGSTOP {server.name}")
    server.pause()
    await stage.hold()
    server.resume()


async def _exit_code(server: Server) -> int:
    async def ended() -> bool:
        return not server.running

    await until(ended, f"{server.name} to stop")
    return server.wait()


async def kill_leader(stage: Stage) -> None:
    await _kill(stage, await stage.bed.leader())


async def kill_follower(stage: Stage) -> None:
    await _kill(stage, await stage.follower())


async def kill_frontend(stage: Stage) -> None:
    await _kill(stage, stage.rng.choice(stage.bed.frontends))


async def pause_leader(stage: Stage) -> None:
    await _pause(stage, await stage.bed.leader())


async def pause_follower(stage: Stage) -> None:
    await _pause(stage, await stage.follower())


async def pause_frontend(stage: Stage) -> None:
    await _pause(stage, stage.rng.choice(stage.bed.frontends))


async def stop_leader(stage: Stage) -> None:
    leader = await stage.bed.leader()
    stage.note(f"SIGTERM {leader.name}")
    stage.bed.excused.add(leader)
    leader.signal(signal.SIGTERM)
    if code := await _exit_code(leader):
        raise ViolationError("crash", f"{leader.name} exited with {code} on SIGTERM: {leader.log()[-600:]}")
    stage.bed.start(leader)


def _spoil_unsynced(stage: Stage, node: Node) -> None:
    disk, rng = stage.bed.shims[node], stage.rng
    if rng.random() < 0.4:
        stage.note(f"{node.name} has {disk.damage_unsynced(rng)} bytes damaged")
    else:
        stage.note(f"{node.name} loses {disk.lose_unsynced(rng if rng.random() < 0.3 else None)} bytes")


async def power_cut(stage: Stage) -> None:
    """On all nodes at once, or on some. Slow disks beforehand leave more that is written but not synced."""
    bed, rng = stage.bed, stage.rng
    nodes = bed.members if rng.random() < 0.7 else rng.sample(bed.members, rng.randint(1, len(bed.members) - 1))
    for node in nodes:
        bed.shims[node].set_sync_time(rng.choice([USUAL_SYNC_US, 20_000, 100_000]))
    await bed.leader()
    await asyncio.sleep(stage.seconds / 2)
    bed.excused.update(nodes)
    for node in nodes:
        node.signal(signal.SIGKILL)
    for node in nodes:
        node.wait()
        _spoil_unsynced(stage, node)
        bed.shims[node].set_sync_time(USUAL_SYNC_US)
    for node in rng.sample(nodes, len(nodes)):
        bed.start(node)
        await asyncio.sleep(rng.uniform(0, 0.3))
    await bed.settle()


async def identity_of(stage: Stage, node: Node) -> str:
    members = (await stage.bed.settle())["members"]
    return next(str(member["id"]) for member in members if member["address"] == node.advertised)


async def replace_disk(stage: Stage, node: Node, identity: str) -> None:
    stage.note(f"wipe {node.name}")
    stage.bed.kill(node)
    node.wipe()
    stage.bed.start(node)
    await stage.bed.settle(retired=identity)


async def wipe_disk(stage: Stage) -> None:
    node = await stage.any_member()
    await replace_disk(stage, node, await identity_of(stage, node))


async def expect_clear_stop(stage: Stage, node: Node, log_start: int, cause: str) -> None:
    code = await _exit_code(node)
    last_words = node.log(log_start)[-2000:]
    stage.note(f"{node.name} exits with {code}")
    if code <= 0 or not re.search(cause, last_words, re.IGNORECASE):
        raise ViolationError("unclear stop", f"{node.name} exited with {code} and did not say {cause!r}: {last_words}")


async def fill_disk(stage: Stage) -> None:
    """The node must stop and say why. With space freed, it must come back as the member that it was."""
    bed, node = stage.bed, await stage.any_member()
    stage.note(f"{node.name} is full")
    bed.excused.add(node)
    log_start = node.log_path.stat().st_size
    bed.shims[node].set_full(True)
    await expect_clear_stop(stage, node, log_start, "no space left")
    bed.shims[node].set_full(False)
    bed.start(node)
    await bed.settle()


async def corrupt_file(stage: Stage) -> None:
    """Flips bits in a stopped node's file. It may run until it reads them, but then must stop and say why."""
    bed, rng, node = stage.bed, stage.rng, await stage.any_member()
    identity = await identity_of(stage, node)
    bed.kill(node)
    patterns = ("log/*.log", "log/*.sst", "state/*.sst", "*/MANIFEST-*")
    groups = [[path for path in sorted(node.data_dir.glob(pattern)) if path.stat().st_size] for pattern in patterns]
    path = rng.choice(rng.choice([group for group in groups if group]))
    content = bytearray(path.read_bytes())
    offsets = sorted(rng.randrange(len(content)) for _ in range(rng.choice([1, 1, 8])))
    for offset in offsets:
        content[offset] ^= 1 << rng.randrange(8)
    path.write_bytes(content)
    stage.note(f"{path.relative_to(bed.cluster.folder)} of {len(content)} bytes is flipped at {offsets}")

    log_start = node.log_path.stat().st_size
    bed.start(node)
    bed.excused.add(node)
    await stage.hold()
    # Hashing reads the whole state.
    await bed.session.administer("GET", "/_admin/cluster?hash=true")
    if not node.running:
        await expect_clear_stop(stage, node, log_start, "corrupt")
    await replace_disk(stage, node, identity)


async def _set_members(stage: Stage, wanted: Sequence[Node]) -> None:
    bed, before = stage.bed, stage.bed.members
    # An empty node at the head of its --peers may found a cluster, so those who hold the data come first.
    bed.members = sorted(wanted, key=lambda node: node not in before)
    stage.note(f"members: {bed.members}")
    for node in bed.members:
        if node not in before:
            bed.start(node)
    body = {"peers": [node.advertised for node in bed.members]}

    async def declared() -> bool:
        return await bed.session.administer("PUT", "/_admin/cluster/peers", body) is not None

    await until(declared, f"the peers to be set to {bed.members}")
    await bed.settle()
    for node in before:
        if node not in wanted:
            bed.kill(node)
            # Otherwise it comes back one day with its old log.
            if stage.rng.random() < 0.5:
                node.wipe()


async def change_members(stage: Stage) -> None:
    """To any three or five nodes with one in common, at times by way of a single node."""
    bed, rng = stage.bed, stage.rng
    await bed.settle()
    if rng.random() < 0.25:
        await _set_members(stage, [rng.choice(bed.members)])
    wanted = bed.members
    while set(wanted) == set(bed.members):
        wanted = rng.sample(bed.cluster.nodes, rng.choice([3, 3, 5]))
        wanted = wanted if set(wanted) & set(bed.members) else bed.members
    await _set_members(stage, wanted)


ALL = (
    kill_leader,
    kill_follower,
    kill_frontend,
    pause_leader,
    pause_follower,
    pause_frontend,
    stop_leader,
    power_cut,
    wipe_disk,
    fill_disk,
    corrupt_file,
    change_members,
)
