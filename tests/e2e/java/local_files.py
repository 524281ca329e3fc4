"""The files of a `file://` warehouse."""

from pathlib import Path


def path_of(location: str) -> Path:
    return Path(location.removeprefix("file://"))


def write(location: str, content: bytes) -> str:
    path_of(location).parent.mkdir(parents=True, exist_ok=True)
    path_of(location).write_bytes(content)
    return location
