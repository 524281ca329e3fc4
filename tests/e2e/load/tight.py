"""A frontend with the least memory that it accepts, and what its peak and its answers must be.

Test modules import the fixtures by name.
"""

import re
from pathlib import Path

import pytest

from harness import Cluster, Process, Reply, together

MIB = 1 << 20
LIMIT_MIB = 256
LIMITED = {"ICERAFT_MEMORY_MB": str(LIMIT_MIB)}


def peak_mib(process: Process) -> int:
    """Without the pages of the program itself, which are many in a debug build, and which the kernel can take back."""
    assert process.running, f"{process} has ended"
    kib = dict(re.findall(r"^(\w+):\s+(\d+) kB", Path(f"/proc/{process.pid}/status").read_text(), re.MULTILINE))
    return (int(kib["VmHWM"]) - int(kib["RssFile"])) // 1024


def assert_within_limit(process: Process) -> None:
    peak = peak_mib(process)
    assert peak < LIMIT_MIB, f"{process} took {peak} MiB"


def assert_never_fits(reply: Reply) -> None:
    assert 400 <= reply.status < 500, reply
    reply.error(reply.status, containing="--memory-mb")


def assert_settled(reply: Reply) -> None:
    """A request that has the frontend to itself is served or refused for good: trying again would not help."""
    assert reply.status < 500, reply


def served_of(calls) -> list[Reply]:
    """Makes the calls at once. Some must be served, and any other must be told to come back."""
    replies = together(calls)
    served = [reply for reply in replies if reply.status != 503]
    for reply in replies:
        assert int(reply.headers["Retry-After"]) > 0 if reply.status == 503 else reply.status in (200, 204), reply
    assert served, replies[0]
    return served


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """One node on disk, and a frontend with room to spare, through which `warehouse` and `table` make the inputs."""
    with Cluster(tmp_path_factory.mktemp("memory"), nodes=1, frontends=1, env={"ICERAFT_MEMORY_MB": "4096"}) as made:
        yield made


@pytest.fixture
def tight(cluster):
    """A new frontend, which has nothing cached and no peak yet."""
    with cluster.add_frontend(env=LIMITED) as frontend:
        yield frontend.wait_ready()
    cluster.frontends.remove(frontend)
