"""JSON that Python's own cannot spell, and the ways in which one member of a document can be a little off."""

import json
import re
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

Place = tuple[str | int, ...]
ABSENT = object()


def raw(text: str) -> str:
    """A value that `encode` writes as exactly this text, such as `1e400`."""
    return f"<raw {text}>"


def again(name: str) -> str:
    """A key that `encode` writes as `name`, so that an object can hold that twice."""
    return f"<again {name}>"


def encode(document: object) -> bytes:
    text = re.sub(r'"<again (.*?)>"', r'"\1"', json.dumps(document))
    return re.sub(r'"<raw (.*?)>"', r"\1", text).encode()


def places(document: Any, above: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Every member and element at any depth, with its value."""
    if isinstance(document, dict | list):
        for step, value in document.items() if isinstance(document, dict) else enumerate(document):
            yield (*above, step), value
            yield from places(value, (*above, step))


def edited(document: Any, place: Place, value: object) -> Any:
    """A copy with `value` at `place`, or with nothing there for `ABSENT`."""
    copy = holder = deepcopy(document)
    for step in place[:-1]:
        holder = holder[step]
    if value is ABSENT:
        del holder[place[-1]]
    else:
        holder[place[-1]] = value
    return copy


def respellings(value: Any) -> dict[str, object]:
    """By name, what a lax writer might put in place of `value`."""
    ways: dict[str, object] = {"absent": ABSENT, "null": None}
    if isinstance(value, bool):
        ways |= {"quoted": json.dumps(value), "capitalized": str(value), "number": int(value)}
    elif isinstance(value, int):
        ways |= {"quoted": str(value), "fraction": raw(f"{value}.0")}
    elif isinstance(value, str):
        if value.isdigit() or value in ("true", "false"):
            ways["unquoted"] = raw(value)
        elif value != value.upper():
            ways["upper"] = value.upper()
    elif isinstance(value, dict):
        ways |= {"empty": {}, "extended": value | {"x-vendor": "1"}}
    elif isinstance(value, list):
        ways["empty"] = []
    return ways


def variants(document: Any) -> Iterator[tuple[str, Place, object]]:
    """Each respelling of each member, under a label such as `fields.0.id quoted`."""
    for place, value in places(document):
        for way, replacement in respellings(value).items():
            yield f"{'.'.join(map(str, place))} {way}", place, replacement
