"""Where things are, and the environment that keeps a test run apart from its user's own settings."""

import os
from collections.abc import Mapping
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
SHARED = PROJECT.parent / "shared"
TOOLS = Path(os.environ.get("ICERAFT_TOOLS") or Path.home() / ".cache" / "iceraft")
REGION = "us-east-1"

# No AWS library may look for keys or a region anywhere but where a test points it.
LOOPBACK_ONLY = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_REGION": REGION,
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "DO_NOT_TRACK": "1",
}


def debug_binary(name: str) -> Path:
    return PROJECT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / name


def iceraft_binary() -> Path:
    """$ICERAFT_BIN, or else cargo's debug build."""
    return Path(os.environ.get("ICERAFT_BIN") or debug_binary("iceraft")).absolute()


def child_environment(extra: Mapping[str, str | None] | None = None) -> dict[str, str]:
    """The user's environment without their iceraft, PyIceberg and AWS settings, plus `extra` (None unsets)."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("ICERAFT_", "PYICEBERG_", "AWS_"))}
    merged = {**inherited, **LOOPBACK_ONLY, **(extra or {})}
    return {name: value for name, value in merged.items() if value is not None}
