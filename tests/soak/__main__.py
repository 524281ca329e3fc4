"""The command line. It tests $ICERAFT_BIN, or else cargo's debug build."""

import argparse
import resource
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from .run import run


def main() -> None:
    parser = argparse.ArgumentParser(prog="soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=15, help="how long, after the set-up (%(default)s)")
    parser.add_argument("--scale", type=float, default=1, help="a factor for all sizes and crowds (%(default)s)")
    options = parser.parse_args()

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    folder = Path(tempfile.mkdtemp(prefix="iceraft-soak-"))
    try:
        failures = run(folder, options.minutes * 60, options.scale)
    finally:
        for data in filter(Path.is_dir, folder.iterdir()):
            shutil.rmtree(data)
    if failures:
        sys.exit("\n".join([*(f"FAILED: {failure}" for failure in failures), f"The logs are in {folder}"]))
    shutil.rmtree(folder)
    print("Passed")


if __name__ == "__main__":
    main()
