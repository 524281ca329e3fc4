"""These tests hold iceraft against Iceberg's Java library. Both work on the same local files."""

import pytest

from e2e.java.jvm import running_java
from harness import Standalone


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    with running_java(tmp_path_factory.mktemp("java")) as running:
        yield running


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Standalone(tmp_path_factory.mktemp("standalone")) as running:
        yield running


@pytest.fixture
def warehouse(server):
    """A `file://` warehouse of this test's own, with the namespace `db`."""
    made = server.client().signed_in().create_warehouse()
    made.create_namespace()
    return made
