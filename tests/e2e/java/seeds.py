"""The seeds of the random tests: ICERAFT_JAVA_SEEDS is one, or a range such as `0..500`."""

import os


def seeds(by_default: int) -> range:
    first, dots, end = os.environ.get("ICERAFT_JAVA_SEEDS", f"0..{by_default}").partition("..")
    return range(int(first), int(end) if dots else int(first) + 1)
