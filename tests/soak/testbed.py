"""The servers of a run, with the memory limits that the Helm chart gives them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness import PROJECT, Cluster, Minio
from harness.server import Server

CHART_VALUES = PROJECT / "deploy/k8s/iceraft/values.yaml"


@dataclass(frozen=True)
class Testbed:
    cluster: Cluster
    minio: Minio


def limit_mib(server: Server) -> int:
    return int(str(server.env["ICERAFT_MEMORY_MB"]))


def _chart_limit_mib(section: str) -> int:
    pattern = rf"^{section}:\n(?:(?: .*)?\n)*? +limits: {{memory: (\d+)([MG])i}}"
    found = re.search(pattern, CHART_VALUES.read_text(), re.MULTILINE)
    assert found, f"{CHART_VALUES} has no memory limit for {section}"
    return int(found[1]) * (1024 if found[2] == "G" else 1)


@contextmanager
def started(folder: Path) -> Iterator[Testbed]:
    # By default MinIO keeps what is deleted for five minutes, which would be gigabytes.
    with Minio(folder, {"MINIO_API_DELETE_CLEANUP_INTERVAL": "5s"}) as minio:
        cluster = Cluster(folder, minio=minio)
        for node in cluster.nodes:
            node.env["ICERAFT_MEMORY_MB"] = str(_chart_limit_mib("nodes"))
        for frontend in cluster.frontends:
            frontend.env["ICERAFT_MEMORY_MB"] = str(_chart_limit_mib("frontends"))
        with cluster:
            yield Testbed(cluster, minio)
