"""Consumers that wait for events cost commits nothing, and each still gets every event."""

import select
from contextlib import ExitStack
from functools import partial

import pytest

from e2e.history import feed
from e2e.load.cpu import least_cost
from e2e.load.loops import Loops
from e2e.operations.unfinished import Unfinished
from harness import Cluster, eventually, unique_name
from harness.tenant import Tenant


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("consumers"), nodes=1) as made:
        yield made


def test_waiting_consumers_hardly_add_to_what_a_commit_costs_the_leader(cluster, root, root2, table):
    (leader,), watched = cluster.nodes, root.create_warehouse().create_table()

    def commit():
        table.set_properties({"changed": unique_name("by")}).ok()

    alone = least_cost(leader, commit, times=20)
    with ExitStack() as stack:
        path = f"/_admin/events?after={feed.now(root)}&wait=25&warehouse={watched.warehouse.name}"
        consumers = [stack.enter_context(Unfinished(root2, "GET", path)) for _ in range(300)]
        watched_by_many = least_cost(leader, commit, times=20)
        assert watched_by_many < 3 * alone
        assert not select.select([consumer.socket for consumer in consumers], [], [], 0)[0]

        snapshot = watched.append()
        for consumer in consumers:
            assert [event["snapshot_id"] for event in consumer.reply().ok()["events"]] == [snapshot]


class Consumer:
    def __init__(self, clients, after, **query):
        self.clients, self.start, self.after, self.query = clients, after, after, query
        self.seen = []

    def poll(self, number):
        page = feed.page(self.clients[number % len(self.clients)], after=self.after, wait=1, **self.query)
        assert page["next"] >= self.after
        self.seen += page["events"]
        self.after = page["next"]


def test_consumers_that_share_a_frontend_each_get_their_own_events_once_and_in_order(root, root2):
    tenant = Tenant.create(root)
    warehouses = [root.create_warehouse(tenant=tenant.name), root.create_warehouse()]
    tables = [warehouse.create_table() for warehouse in warehouses]
    start = feed.now(root)
    appended = [[], []]

    def append(index, _round):
        appended[index].append(tables[index].via([root, root2][index]).append())

    def consumers_from(after):
        return [
            Consumer([root], after),
            Consumer([root, root2], after),
            Consumer([root], after, warehouse=warehouses[1].name),
            Consumer([tenant.client], after),
        ]

    def polling(consumers):
        return Loops(consumer.poll for consumer in consumers)

    with ExitStack() as stack:
        early = consumers_from(start)
        stack.enter_context(polling(early))
        with Loops(partial(append, index) for index in range(2)) as writers:
            writers.progress(20)
            # Some join far behind the others, and some ahead of them.
            late = consumers_from(start) + consumers_from(feed.now(root))
            stack.enter_context(polling(late))
            writers.progress(40)
        end = feed.now(root)
        eventually(lambda: all(consumer.after >= end for consumer in early + late), "the consumers to catch up")

    for consumer in early + late:
        assert consumer.seen == feed.events(consumer.clients[0], consumer.start, **consumer.query)
    assert [event["snapshot_id"] for event in early[3].seen] == appended[0]
    assert [event["snapshot_id"] for event in early[2].seen] == appended[1]
