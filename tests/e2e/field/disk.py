"""The files of `file://` warehouses, with the methods that an `S3Store` has for its own."""

from pathlib import Path


def local_path(location: str) -> Path:
    return Path(location.removeprefix("file:").removeprefix("//"))


class Disk:
    def read(self, location: str) -> bytes:
        return local_path(location).read_bytes()

    def write(self, location: str, content: bytes) -> None:
        local_path(location).parent.mkdir(parents=True, exist_ok=True)
        local_path(location).write_bytes(content)

    def remove(self, location: str) -> None:
        local_path(location).unlink()

    def files(self, location: str) -> list[str]:
        return sorted(f"file://{path}" for path in local_path(location).rglob("*") if path.is_file())
