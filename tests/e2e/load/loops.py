"""Clients that repeat a step in the background while a test does something else."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from harness import eventually


class Loops:
    """A thread for each step, which is given the number of its round. A step that raises fails the test."""

    def __init__(self, steps: Iterable[Callable[[int], object]]) -> None:
        self._steps = list(steps)
        self._done = threading.Event()
        self._pool = ThreadPoolExecutor(len(self._steps))
        self.rounds = [0] * len(self._steps)

    def __enter__(self) -> Self:
        self._running = [self._pool.submit(self._repeat, index) for index in range(len(self._steps))]
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._done.set()
        self._pool.shutdown(wait=failure is None)
        if failure is None:
            for loop in self._running:
                loop.result()

    def progress(self, rounds: int = 2) -> None:
        """Waits until each has done that many more rounds."""
        goals = [done + rounds for done in self.rounds]

        def reached() -> bool:
            return self._done.is_set() or all(done >= goal for done, goal in zip(self.rounds, goals, strict=True))

        eventually(reached, f"{rounds} more rounds")
        if self._done.is_set():
            self.__exit__(None)

    def _repeat(self, index: int) -> None:
        try:
            while not self._done.is_set():
                self._steps[index](self.rounds[index])
                self.rounds[index] += 1
        finally:
            self._done.set()
