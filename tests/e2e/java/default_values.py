"""Column defaults in right and wrong spellings, and what each means."""

from dataclasses import dataclass

from e2e.java.odd_json import raw

UUID = "0a1b2c3d-4e5f-4a6b-8c7d-9e0f1a2b3c4d"
NOON = "2031-03-04T12:05:06"


@dataclass(frozen=True)
class Spellings:
    """`right` are as Java writes them. Each of `loose` may be refused, or else means the value beside it."""

    right: list
    loose: list[tuple[object, object]]
    wrong: list


def _floats(too_large: str) -> Spellings:
    return Spellings(
        [1.5, -0.0, 0.0, 1e20],
        [(1, 1.0), (raw("-0"), -0.0), (raw("1E2"), 100.0), (raw("25e-1"), 2.5), ("1.5", 1.5), (10**20, 1e20)],
        ["NaN", "Infinity", "-inf", raw(too_large), "", "one", True, [1.5]],
    )


def _timestamps(zone: str, fraction: str) -> Spellings:
    """`zone` ends each value, and `fraction` has as many digits as the type keeps."""
    loose = [
        (f"2031-03-04 12:05:06{zone}", NOON + zone),
        (f"2031-03-04t12:05:06{zone}", NOON + zone),
        (f"2031-3-4T12:5:6{zone}", NOON + zone),
        (f"2031-03-04T12:05{zone}", f"2031-03-04T12:05:00{zone}"),
        (f"{NOON}.500{zone}", f"{NOON}.5{zone}"),
        (f"{NOON}.5000000000{zone}", f"{NOON}.5{zone}"),
        (f" {NOON}{zone}", NOON + zone),
        # Java too cuts off what is finer than the type.
        (f"{NOON}.{fraction}1{zone}", f"{NOON}.{fraction}{zone}"),
    ]
    wrong = [f"2031-02-30T00:00:00{zone}", f"2031-03-04T23:59:60{zone}", "", 17, "now()"]
    if zone:
        loose += [(NOON + utc, NOON + zone) for utc in ("Z", "z", "+00", "+0000", "-00:00", " +00:00")]
        loose += [("2031-03-04T14:05:06+02:00", NOON + zone), ("2031-03-04T06:35:06-05:30", NOON + zone)]
        wrong += [NOON]
    else:
        wrong += [f"{NOON}+02:00"]
    if len(fraction) == 9:
        wrong += [f"2300-01-01T00:00:00{zone}", f"1600-01-01T00:00:00{zone}"]
    else:
        loose += [(f"{year}-01-01T00:00:00{zone}",) * 2 for year in ("0001", "9999", "+10000", "-0001")]
    return Spellings([NOON + zone, f"{NOON}.{fraction}{zone}", f"1969-12-31T23:59:59.5{zone}"], loose, wrong)


SPELLINGS = {
    "boolean": Spellings([True, False], [("true", True), ("False", False), (1, True)], ["", "maybe", 2]),
    "int": Spellings(
        [0, -(2**31), 2**31 - 1],
        [("7", 7), (7.0, 7), (raw("1e2"), 100), (raw("-0"), 0)],
        [2**31, 1.5, True, "", {}],
    ),
    "long": Spellings([-(2**63), 2**63 - 1, 2**53 + 1], [("7", 7), (7.0, 7)], [2**63, 1.5, "seven"]),
    "float": _floats("1e39"),
    "double": _floats("1e400"),
    "decimal(9, 2)": Spellings(
        ["14.20", "-0.01", "9999999.99"],
        [
            *((text, "14.20") for text in ("14.2", "14.200", "+14.20", "014.20", "1.42E+1", "1420e-2", " 14.20", 14.2)),
            *[("14", "14.00"), (14, "14.00"), (".50", "0.50"), ("5.", "5.00"), ("-0.00", "0.00")],
        ],
        ["14.205", "10000000.00", "1e400", "1e-400", "NaN", "14,20", "", ".", "-"],
    ),
    "decimal(38, 0)": Spellings(["9" * 38, "-1"], [("1E+3", "1000"), ("1.0", "1")], ["1" + "0" * 38, "0.5"]),
    "decimal(38, 38)": Spellings(["0." + "1" * 38], [("1E-38", "0." + "0" * 37 + "1"), ("0", "0." + "0" * 38)], ["1"]),
    "date": Spellings(
        ["2031-03-04", "1969-12-31", "0001-01-01", "9999-12-31"],
        [
            *[("2031-3-4", "2031-03-04"), (" 2031-03-04", "2031-03-04"), ("2031- 03-04", "2031-03-04")],
            *[("+2031-03-04", "2031-03-04"), ("+12031-03-04", "+12031-03-04"), ("-0001-01-01", "-0001-01-01")],
            (1, "1970-01-02"),
        ],
        ["2031-02-30", "04/03/2031", NOON, ""],
    ),
    "time": Spellings(
        ["00:00:00", "23:59:59.999999"],
        [("12:05", "12:05:00"), ("1:2:3", "01:02:03"), ("12:05:06.5000001", "12:05:06.5")],
        ["24:00:00", "23:59:60", "12:05:06+02:00", "noon"],
    ),
    "timestamp": _timestamps("", "123456"),
    "timestamptz": _timestamps("+00:00", "123456"),
    "timestamp_ns": _timestamps("", "123456789"),
    "timestamptz_ns": _timestamps("+00:00", "123456789"),
    "string": Spellings(["", "null", 'a "b" \\ \n \0', "żółw 🐢"], [(7, "7"), (True, "true")], [[], {}]),
    "uuid": Spellings(
        [UUID],
        [(UUID.upper(), UUID), (UUID.replace("-", ""), UUID), (f"{{{UUID}}}", UUID), (f"urn:uuid:{UUID}", UUID)],
        [UUID[:-1], "z" * 36, 7],
    ),
    "fixed[2]": Spellings(["00FF"], [("00ff", "00FF"), ("0x00ff", "00FF")], ["00", "00FF00", "zzzz", "", 255]),
    "binary": Spellings(["", "00FF10"], [("00ff", "00FF")], ["0", "AP8=", [0, 255]]),
    "unknown": Spellings([], [], [1, "a"]),
    "variant": Spellings([], [], [1, "a", {}]),
    "geometry": Spellings([], [], ["POINT (1 2)", "0101000000"]),
    "geography": Spellings([], [], ["POINT (1 2)"]),
}

# Java's library can load no default of a nested type.
NESTED = [
    ({"type": "list", "element-id": 90, "element": "int", "element-required": False}, [[], [1], ["a"]]),
    (
        {"type": "map", "key-id": 90, "key": "string", "value-id": 91, "value": "int", "value-required": False},
        [{}, {"keys": [], "values": []}, {"keys": ["a"], "values": [1]}, {"a": 1}],
    ),
    (
        {"type": "struct", "fields": [{"id": 90, "name": "x", "type": "int", "required": False, "write-default": 1}]},
        [{}, {"90": 1}, {"x": 1}],
    ),
]
