"""A listing costs what its names cost, however large their records are, and a whole one is of one revision."""

import pytest

from e2e.load.cpu import least_cost
from e2e.load.loops import Loops
from harness import Cluster

# More than the leader reads for one page.
NAMES = [f"m{number:02}" for number in range(40)]
LARGE = {"padding": "x" * 1_000_000}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("listings"), nodes=1) as made:
        yield made


def with_namespaces(cluster, names, properties):
    warehouse = cluster.client().create_warehouse()
    for name in names:
        warehouse.create_namespace(name, properties)
    return warehouse


@pytest.fixture(scope="module")
def bulky(cluster):
    return with_namespaces(cluster, NAMES, LARGE)


def listed(warehouse, query=""):
    return [name for (name,) in warehouse.get(f"/namespaces{query}").ok()["namespaces"]]


@pytest.mark.parametrize("query", ["", "?pageToken=&pageSize=100"])
def test_large_records_do_not_travel_to_the_frontend_for_their_names(cluster, bulky, query):
    def cost_of(warehouse):
        assert listed(warehouse, query) == NAMES
        return least_cost(cluster.frontends[0], lambda: listed(warehouse, query), times=3)

    assert cost_of(bulky) < 8 * cost_of(with_namespaces(cluster, NAMES, {}))


def test_whole_listing_is_of_one_revision_while_names_come_and_go_at_both_its_ends(bulky, root2):
    def name(number):
        return f"{'az'[number % 2]}{number}"

    def move(number):
        """There is always one such name, or two in a row."""
        bulky.create_namespace(name(number + 1))
        bulky.delete(f"/namespaces/{name(number)}").ok()

    def check(_round):
        names = listed(bulky.via(root2))
        moving = sorted(int(one[1:]) for one in names if one not in NAMES)
        assert len(names) == len(NAMES) + len(moving) and names == sorted(names)
        assert len(moving) in (1, 2) and moving[-1] - moving[0] == len(moving) - 1, moving

    bulky.create_namespace(name(0))
    with Loops([move, check]) as loops:
        loops.progress(40)
    bulky.delete(f"/namespaces/{name(loops.rounds[0])}").ok()


@pytest.mark.slow
def test_560_namespaces_of_1_mb_are_listed_whole(make_cluster):
    names = [f"n{number:03}" for number in range(560)]

    assert listed(with_namespaces(make_cluster(1, 1), names, LARGE)) == names
