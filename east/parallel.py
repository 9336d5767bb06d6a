"""Working on several images at once, so that no core waits while a file is decoded or written."""

from __future__ import annotations

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Callable, Collection, Generator, NamedTuple, TypeVar

import cv2

from east.images import count_pixels

# Both bound the memory. Further cores go to the network.
MAX_WORKERS = 4
MAX_PIXELS_AT_ONCE = 26_000_000

Result = TypeVar("Result")


class Plan(NamedTuple):
    workers: int  # images at once
    network_threads: int  # the calling worker, and a pool that the workers share

    @classmethod
    def for_images(cls, paths: Collection[Path]) -> Plan:
        cores, largest = cv2.getNumberOfCPUs(), max(map(count_pixels, paths))
        workers = max(1, min(cores, len(paths), MAX_WORKERS, MAX_PIXELS_AT_ONCE // max(largest, 1)))
        return cls(workers, cores - workers + 1)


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
