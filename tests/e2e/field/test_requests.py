"""Requests as real clients send them, where they depart from the spec and their meaning is plain."""

import pytest

from harness import commits
from harness.policies import bind

CHANGE = [commits.set_properties({"k": "v"})]


def test_commit_may_name_its_namespace_as_one_dotted_level(warehouse):
    table, namesake = warehouse.create_table("a.b"), warehouse.create_table(["a.b"])
    with namesake.unchanged():
        table.post("", {"identifier": {"namespace": ["a.b"], "name": "t"}, **commits.commit(CHANGE)}).ok()
    assert table.metadata()["properties"]["k"] == "v"


@pytest.mark.parametrize(("namespace", "name"), [(["a.c"], "t"), (["a"], "t"), (["a.b"], "u")])
def test_commit_that_names_another_table_is_refused(warehouse, namespace, name):
    table = warehouse.create_table("a.b")
    with table.unchanged():
        table.post("", {"identifier": {"namespace": namespace, "name": name}, **commits.commit(CHANGE)}).error(400)


def test_commit_needs_no_requirements(table):
    assert table.post("", {"updates": CHANGE}).ok()["metadata"]["properties"]["k"] == "v"
    table.warehouse.transaction((table, {"updates": [commits.set_properties({"k": "w"})]})).ok()
    assert table.metadata()["properties"]["k"] == "w"


@pytest.mark.parametrize(("word", "status"), [("true", 404), ("false", 204)])
def test_stage_create_may_be_a_string(warehouse, word, status):
    warehouse.create_namespace()
    warehouse.table().create(stage_create=word).ok()
    assert warehouse.table().head().status == status


def test_stage_create_that_is_neither_true_nor_false_is_refused(warehouse):
    warehouse.create_namespace()
    warehouse.table().create(stage_create="perhaps").error(400)
    assert warehouse.table_names() == []


@pytest.fixture
def writers(warehouse):
    """The warehouse as each of two users calls it, who may both create tables in `db`."""
    users = [warehouse.client.create_user() for _ in range(2)]
    warehouse.create_namespace()
    bind(warehouse, "TableWriter", *(user.arn for user in users))
    return [warehouse.via(user.client) for user in users]


def stage(table, **fields):
    return table.create(stage_create=True, **fields).ok()["metadata"]


def finish(table, staged, location):
    return table.post("", commits.finish_create(staged | {"location": location}))


def test_staged_table_is_finished_one_folder_inside_its_location(writers):
    table = writers[0].table()
    staged = stage(table)
    inner = f"{staged['location']}/16384"

    created = finish(table, staged, inner).ok()

    assert created["metadata"]["location"] == inner and created["metadata-location"].startswith(f"{inner}/")
    table.append()
    writers[1].table(name="u").create(location=f"{inner}/u").error(400, containing="overlaps")


@pytest.mark.parametrize("name", ["t", "u"])
@pytest.mark.parametrize("uuid_of", ["own", "theirs"])
@pytest.mark.parametrize("below", ["", "/16384"])
def test_finishing_takes_nothing_of_another_callers_reservation(writers, name, uuid_of, below):
    theirs, mine = writers[0].table(), writers[1].table(name=name)
    reserved, own = stage(theirs), stage(mine)

    finish(mine, own if uuid_of == "own" else reserved, reserved["location"] + below).error(400, containing="overlaps")

    finish(theirs, reserved, reserved["location"]).ok()


def test_finishing_around_ones_own_reservation_takes_no_other_with_it(writers, warehouse):
    folder, mine = f"{warehouse.location}/db/shared", writers[1].table(name="u")
    stage(writers[0].table(), location=f"{folder}/theirs")
    finish(mine, stage(mine, location=f"{folder}/mine"), folder).error(400, containing="overlaps")


def test_finishing_inside_a_live_table_is_refused(writers):
    live, mine = writers[0].create_table(), writers[0].table(name="u")
    finish(mine, stage(mine), f"{live.metadata()['location']}/16384").error(400, containing="overlaps")
