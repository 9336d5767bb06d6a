"""Working on several images at once, so that no core waits while a file is decoded or written."""

from __future__ import annotations

import threading
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Callable, Collection, Generator, Iterator, NamedTuple, TypeVar

import cv2

from east.images import count_pixels

# Both bound the memory. Further cores go to the network.
MAX_WORKERS = 4
MAX_PIXELS_AT_ONCE = 26_000_000
IMAGES_PLANNED_FOR = 50  # reading every header first would hold up the first result

Result = TypeVar("Result")


class Plan(NamedTuple):
    workers: int  # images at once
    network_threads: int  # the calling worker, and a pool that the workers share

    @classmethod
    def for_images(cls, paths: Collection[Path]) -> Plan:
        cores, largest = cv2.getNumberOfCPUs(), max(map(count_pixels, islice(paths, IMAGES_PLANNED_FOR)))
        workers = max(1, min(cores, len(paths), MAX_WORKERS, MAX_PIXELS_AT_ONCE // max(largest, 1)))
        return cls(workers, cores - workers + 1)


class PixelBudget:
    """Makes large images take turns. One that is over the whole budget is worked on alone."""

    def __init__(self) -> None:
        self._in_use, self._changed = 0, threading.Condition()

    @contextmanager
    def holding(self, pixels: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._in_use or self._in_use + pixels <= MAX_PIXELS_AT_ONCE)
            self._in_use += pixels
        try:
            yield
        finally:
            with self._changed:
                self._in_use -= pixels
                self._changed.notify_all()


def side_by_side(
    work: Callable[[Path], Result], paths: Collection[Path], workers: int
) -> Generator[Future[Result], None, None]:
    """Each path's result, in order. Only a few are worked on ahead of the caller."""
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        try:
            for path in paths:
                waiting.append(pool.submit(work, path))
                if len(waiting) > 2 * workers:
                    yield waiting.popleft()
            while waiting:
                yield waiting.popleft()
        finally:
            for future in waiting:
                future.cancel()
