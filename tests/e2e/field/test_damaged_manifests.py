"""A manifest or list that cannot be read is an error that names it and the cause."""

import pytest

from e2e.field.avro import CODECS, SYNC, Avro, encode
from e2e.field.handmade import Handmade
from e2e.field.plans import planned

FILES = list(range(4))


def one_per_block(file):
    file.records_per_block = 1


def fill(made, habit=one_per_block):
    """Two manifests of two files each."""
    manifests = [made.manifest(made.entries(numbers), habit) for numbers in ([0, 1], [2, 3])]
    made.commit(*manifests, habit=habit, summary={"total-data-files": "4", "total-delete-files": "0"})


@pytest.fixture
def made(warehouse, disk):
    return Handmade.partitioned(warehouse, disk)


@pytest.fixture(params=["manifest", "list"])
def victim(request, made):
    """Gives the path of the file to damage, once the table is filled."""
    return lambda: made.manifest_list if request.param == "list" else made.listed[1]["manifest_path"]


def cause(made, path):
    """The message without the path, whose folders are named after the test."""
    return made.table.post("/plan", {}).error(400, containing=path).replace(path, "")


def block_ends(content):
    """The first is the end of the header."""
    return [at + len(SYNC) for at in range(len(content)) if content.startswith(SYNC, at)]


def test_file_that_is_cut_inside_its_header_or_a_block(made, victim, disk):
    fill(made)
    whole = disk.read(victim())
    ends = block_ends(whole)
    lengths = {*range(4, 24), *range(24, ends[0], 101), *range(ends[0] - 20, len(whole))} - set(ends)
    for length in sorted(lengths):
        disk.write(victim(), whole[:length])
        assert "cut short" in cause(made, victim()), length
    disk.write(victim(), whole)
    assert planned(made.table) == FILES


@pytest.mark.parametrize("blocks", [0, 1])
def test_manifest_that_is_cut_between_blocks(made, disk, blocks):
    """What is left is sound Avro. Only the list says that there was more."""
    fill(made)
    path = made.listed[1]["manifest_path"]
    whole = disk.read(path)
    disk.write(path, whole[: block_ends(whole)[blocks]])
    assert "cut short" in cause(made, path)


def test_list_that_is_cut_after_its_header(made, disk):
    """A cut after a later block is not found: only the summary could tell, and some writers overstate that."""
    fill(made)
    whole = disk.read(made.manifest_list)
    disk.write(made.manifest_list, whole[: block_ends(whole)[0]])
    assert "names no manifest" in cause(made, made.manifest_list)


DAMAGE = {
    "empty": (lambda _: b"", "empty"),
    "cut inside its first four bytes": (lambda whole: whole[:3], "Avro"),
    "text": (lambda _: b'{"a secret": "of another file"}', "Avro"),
    "wrong sync marker": (lambda whole: whole[:-1] + b"!", "sync marker"),
    "unknown codec": (lambda whole: whole.replace(b"deflate", b"squeeze"), "squeeze"),
    "schema that is not JSON": (lambda whole: whole.replace(b'{"type"', b'<"type"', 1), "schema"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_named_and_not_remembered(made, victim, disk, damage):
    fill(made)
    whole, (spoil, named) = disk.read(victim()), DAMAGE[damage]
    disk.write(victim(), spoil(whole))
    message = cause(made, victim())
    assert named in message and "secret" not in message
    disk.write(victim(), whole)
    assert planned(made.table) == FILES


def test_missing_file(made, victim, disk):
    fill(made)
    disk.remove(victim())
    assert "no such file" in cause(made, victim())


@pytest.mark.parametrize("codec", sorted(CODECS.keys() - {"null"}))
def test_block_that_does_not_decompress(made, victim, disk, codec):
    fill(made, lambda file: setattr(file, "codec", codec))
    whole = disk.read(victim())
    start = block_ends(whole)[0] + 3
    disk.write(victim(), whole[:start] + b"\xff" * (len(whole) - start - len(SYNC)) + SYNC)
    assert "decompress" in cause(made, victim())


@pytest.mark.parametrize(
    ("count", "named"), [(0, "block"), (1, "block"), (3, "cut short"), (1 << 60, "cut short"), (-2, "negative")]
)
def test_block_with_a_wrong_count_of_records(made, victim, disk, count, named):
    fill(made, lambda file: setattr(file, "codec", "null"))
    whole = disk.read(victim())
    start = block_ends(whole)[0]
    disk.write(victim(), whole[:start] + encode("long", count) + whole[start + 1 :])
    assert named in cause(made, victim())


def test_list_in_place_of_a_manifest(made, disk):
    fill(made)
    path = made.listed[0]["manifest_path"]
    disk.write(path, disk.read(made.manifest_list))
    assert "manifest" in cause(made, path)


def test_manifest_in_place_of_a_list(made, disk):
    fill(made)
    disk.write(made.manifest_list, disk.read(made.listed[0]["manifest_path"]))
    assert "manifest" in cause(made, made.manifest_list)


def test_avro_file_of_another_kind_with_no_records(made, victim, disk):
    made.append(FILES)
    made.append([4])
    schema = {"type": "record", "name": "row", "fields": [{"name": "id", "type": "long"}]}
    disk.write(victim(), bytes(Avro(schema, [], {"padding": " " * 5000})))
    assert "manifest" in cause(made, victim())


@pytest.mark.parametrize("name", ["file_path", "file_format", "record_count", "file_size_in_bytes", "partition"])
def test_manifest_without_a_required_field(made, name):
    def habit(file):
        file.fields("data_file")[:] = [field for field in file.fields("data_file") if field["name"] != name]

    made.commit(made.manifest(made.entries(FILES), habit))
    assert name in cause(made, made.listed[0]["manifest_path"])


def test_entry_with_an_unknown_status(made):
    made.commit(made.manifest([made.entry(0), made.entry(1, status=7)]))
    assert "status" in cause(made, made.listed[0]["manifest_path"])
