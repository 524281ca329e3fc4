"""Runs the programs of dbt and dlt, which have a Python environment of their own."""

import subprocess
from pathlib import Path

import pytest

from harness import TOOLS, child_environment

PROGRAMS = TOOLS / "pipelines" / "bin"
NO_TELEMETRY = {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "RUNTIME__DLTHUB_TELEMETRY": "false"}


def run_in(project: Path, program: str, *args: str) -> None:
    """Asserts success. The project's folder is the program's home too, so it sees none of the user's settings."""
    if not PROGRAMS.exists():
        pytest.skip("`make test-engines` installs dbt and dlt")
    environment = child_environment({"HOME": str(project), **NO_TELEMETRY})
    argv = [PROGRAMS / program, *args]
    done = subprocess.run(argv, cwd=project, env=environment, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
