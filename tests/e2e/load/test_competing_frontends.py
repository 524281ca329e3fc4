"""Frontends that commit to one table take turns: little work is thrown away, and nobody starves."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from http.client import HTTPException
from statistics import median

import pytest

from e2e.load.loops import Loops
from harness import Cluster, commits, together, unique_name
from harness.store_proxy import StoreProxy

PUT_SECONDS = 0.03


def is_held_put(call):
    """To the table `held`, whose PUTs are left for a test to hold."""
    return call.method == "PUT" and "/held/" in call.location


def is_other_put(call):
    return call.method == "PUT" and not is_held_put(call)


def slowly(forward):
    time.sleep(PUT_SECONDS)
    return forward()


@pytest.fixture(scope="module")
def proxies(minio):
    """One for each frontend, with PUTs as slow as a cloud's."""
    with ExitStack() as stack:
        made = [stack.enter_context(StoreProxy(minio)) for _ in range(2)]
        for proxy in made:
            stack.enter_context(proxy.intercepting(is_other_put, slowly))
        yield made


@pytest.fixture(scope="module")
def own_cluster(tmp_path_factory, minio, proxies):
    made = Cluster(tmp_path_factory.mktemp("competing"), minio=minio)
    for frontend, proxy in zip(made.frontends, proxies, strict=True):
        frontend.flags |= proxy.flags
    with made:
        yield made


@pytest.fixture
def cluster(own_cluster):
    """With whatever the last test has stopped running again."""
    for process in own_cluster.processes:
        if process.running and process.paused:
            process.resume()
    return own_cluster.start()


class Contested:
    """A table in which each commit sets a property of its own."""

    def __init__(self, cluster, proxies, table):
        self.table = table
        self.through = [table.via(frontend.client()) for frontend in cluster.frontends]
        self.acknowledged = set()
        self.landed_files = set()
        self._proxies = proxies
        self._location = table.metadata()["location"]
        self._earlier = [len(proxy.calls) for proxy in proxies]

    def commit(self, frontend, _round=None):
        name = unique_name("commit")
        self.landed_files.add(self.through[frontend].set_properties({name: "set"}).ok()["metadata-location"])
        self.acknowledged.add(name)

    def writers(self, *frontends):
        return Loops(partial(self.commit, frontend) for frontend in frontends)

    def files(self, frontends=(0, 1)):
        """How many metadata files they have written for commits, whether or not those landed."""
        calls = [call for n in frontends for call in self._proxies[n].calls[self._earlier[n] :]]
        return sum(call.writes_metadata_under(self._location) for call in calls)

    def stored(self):
        return {name for name, value in self.through[1].metadata()["properties"].items() if value == "set"}


@pytest.fixture
def contested(cluster, proxies, warehouse):
    return lambda name="t": Contested(cluster, proxies, warehouse.create_table(name=name))


def transact(frontend, *tables):
    name = unique_name("transaction")
    body = commits.commit([commits.set_properties({name: "set"})])
    tables[0].through[frontend].warehouse.transaction(*((one.table, body) for one in tables)).ok()
    for one in tables:
        one.acknowledged.add(name)


def retries(cluster):
    return sum(frontend.metrics().value("iceraft_commit_retries_total") for frontend in cluster.frontends)


def test_of_two_simultaneous_commits_at_most_one_is_written_again(contested):
    for attempt in range(5):
        table = contested(f"t{attempt}")

        together(partial(table.commit, frontend) for frontend in (0, 1))

        assert table.files() <= 3
        assert table.stored() == table.acknowledged


def test_writers_on_two_frontends_need_hardly_more_files_than_on_one(cluster, contested):
    alone, shared = contested("alone"), contested("shared")
    with alone.writers(*[0] * 8) as writers:
        writers.progress(20)
    before = retries(cluster)

    with shared.writers(*[0, 1] * 4) as writers:
        writers.progress(30)

    assert shared.stored() == shared.acknowledged
    assert shared.files() <= 1.15 * len(shared.landed_files)
    assert retries(cluster) - before <= 0.15 * len(shared.landed_files)
    # A table takes one file at a time, so the commits in a file are its rate.
    assert len(shared.acknowledged) / shared.files() >= 0.8 * len(alone.acknowledged) / alone.files()


def test_lone_writer_is_not_outrun_by_the_many_of_another_frontend(contested):
    table = contested()

    with table.writers(0, *[1] * 7) as writers:
        writers.progress(15)

    assert writers.rounds[0] >= max(writers.rounds) / 3


def test_transaction_does_not_starve_behind_another_frontends_commits(contested):
    busy, idle = contested("busy"), contested("idle")
    passed_by = []

    with busy.writers(*[1] * 4) as writers:
        for _ in range(10):
            writers.progress()
            before = busy.files([1])
            transact(0, busy, idle)
            passed_by.append(busy.files([1]) - before)

    assert idle.files() <= 2 * 10
    assert median(passed_by) <= 4, passed_by
    assert (busy.stored(), idle.stored()) == (busy.acknowledged, idle.acknowledged)


def test_transaction_does_not_starve_while_both_its_tables_are_busy_on_both_frontends(contested):
    first, second, idle = contested("first"), contested("second"), contested("idle")

    with first.writers(0, 1, 1) as some, second.writers(0, 1, 1) as others:
        some.progress()
        others.progress()
        for _ in range(10):
            transact(0, first, second, idle)

    assert idle.files() <= 2 * 10
    assert (first.stored(), second.stored()) == (first.acknowledged, second.acknowledged)


def test_table_can_be_replaced_by_register_while_another_frontend_commits_to_it(cluster, proxies, contested):
    table = contested()
    first_file = table.table.load()["metadata-location"]

    with table.writers(*[1] * 4) as writers, proxies[0].intercepting(lambda call: call.method == "GET", slowly):
        writers.progress()
        before = retries(cluster)
        for _ in range(5):
            table.through[0].register(first_file, overwrite=True).ok()

    assert retries(cluster) - before <= 5 * 4


def test_transactions_that_overlap_in_a_ring_all_get_through(contested):
    a, b, c = tables = [contested(name) for name in "abc"]
    ring = [(0, a, b), (1, b, c), (0, c, a), (1, b, a)]

    with Loops(lambda _, one=one: transact(*one) for one in ring) as loops:
        loops.progress(8)

    assert [table.stored() for table in tables] == [table.acknowledged for table in tables]
    assert sum(table.files() for table in tables) <= 1.25 * 2 * sum(loops.rounds)


@pytest.mark.parametrize("fate", ["killed", "frozen", "kept waiting by its store"])
def test_frontend_that_stops_in_its_turn_holds_up_nobody_and_loses_nothing(cluster, proxies, contested, fate):
    table, stopping = contested("held"), cluster.frontends[0]

    with table.writers(1, 1) as others, ThreadPoolExecutor(1) as pool:
        for _ in range(3):
            table.commit(0)
        with proxies[0].holding(is_held_put) as hold:
            interrupted = pool.submit(table.commit, 0)
            hold.wait()
            if fate == "killed":
                stopping.kill()
            elif fate == "frozen":
                stopping.pause()
            # Too many for the deadline, if each had to wait for the stopped frontend.
            others.progress(35)
        if fate == "killed":
            with suppress(OSError, HTTPException):
                interrupted.result()
        else:
            stopping.resume()
            interrupted.result()

    assert table.stored() == table.acknowledged


def test_turns_go_on_under_a_new_leader(cluster, contested):
    table = contested()

    with table.writers(0, 0, 1, 1) as writers:
        writers.progress()
        cluster.leader().kill()
        writers.progress(5)
        before = table.files() - len(table.landed_files)
        writers.progress(15)

    assert table.files() - len(table.landed_files) - before <= 5
    assert table.stored() == table.acknowledged
