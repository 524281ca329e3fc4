"""A client that repeats a call until it has a definite answer, so that a model always knows what was applied."""

import threading
import time
import uuid
from collections import Counter
from dataclasses import dataclass, field
from http.client import HTTPException

from harness import Admin, Reply
from harness.client import Headers

GIVE_UP_AFTER = 120
PAUSE_AFTER_ERROR = 1
# These are posted, but change nothing.
READS = ("/plan", "/tasks")


class Tally:
    """The calls of one workload. An error is a call that got a 5xx or no answer."""

    def __init__(self) -> None:
        self.seconds: list[float] = []
        self.errors: Counter[str] = Counter()
        self._lock = threading.Lock()

    @property
    def calls(self) -> int:
        return len(self.seconds) + self.errors.total()

    def reset(self) -> None:
        self.seconds.clear()
        self.errors.clear()

    def answered(self, began: float) -> None:
        self.seconds.append(time.monotonic() - began)

    def failed(self, why: str) -> None:
        with self._lock:
            self.errors[why[:200]] += 1

    def percentile_ms(self, percent: int) -> float:
        ordered = sorted(self.seconds) or [0]
        return 1000 * ordered[len(ordered) * percent // 100]


@dataclass(frozen=True)
class Patient(Admin):
    """Every change carries an `Idempotency-Key`, which its repeats share."""

    tally: Tally = field(default_factory=Tally)

    def request(self, method: str, path: str, body: object = None, headers: Headers = None) -> Reply:
        if method in ("POST", "DELETE") and not path.endswith(READS):
            headers = {"Idempotency-Key": str(uuid.uuid4()), **(headers or {})}
        deadline = time.monotonic() + GIVE_UP_AFTER
        while True:
            began = time.monotonic()
            try:
                reply = super().request(method, path, body, headers)
            except (OSError, HTTPException) as error:
                why = type(error).__name__
            else:
                if reply.status < 500:
                    self.tally.answered(began)
                    return reply
                why = f"{reply.status} {reply.text}"
            self.tally.failed(why)
            assert time.monotonic() < deadline, f"{method} {path} failed for {GIVE_UP_AFTER} s: {why}"
            time.sleep(PAUSE_AFTER_ERROR)
