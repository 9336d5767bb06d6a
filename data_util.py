"""Batches of crops and targets, made ahead of time by worker processes."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections import deque
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing.connection import Connection, wait
from typing import Generator, NamedTuple, Sequence

import cv2
import numpy as np

from east.dataset import Sample
from east.images import read_image
from icdar import SAMPLERS, Crop, Spot, Targets, draw_targets
from training.settings import Settings


class Batch(NamedTuple):
    images: np.ndarray  # (n, input_size, input_size, 3) RGB bytes
    targets: Targets  # each map with the batch as its first axis


class BatchMaker:
    """Makes the batch for any step. Each has a seed of its own, so no two workers ever draw the same crops."""

    def __init__(
        self, samples: Sequence[Sample], settings: Settings, size: int, hard_negatives: Sequence[Spot]
    ) -> None:
        self._samples, self._settings, self._size = samples, settings, size
        self._sampler = SAMPLERS[settings.sampling](samples, settings, hard_negatives, self._load_image)
        self._cache: dict[int, np.ndarray] = {}
        self._cache_room = settings.image_cache_mb * 2**20 // max(settings.num_readers, 1)

    def __call__(self, step: int) -> Batch:
        crops = self.crops(step)
        targets = [self.targets(crop) for crop in crops]
        return Batch(np.stack([crop.image for crop in crops]), Targets(*map(np.stack, zip(*targets))))

    def crops(self, step: int) -> list[Crop]:
        rng = np.random.default_rng([self._settings.seed, step])
        return [self._sampler(rng) for _ in range(self._size)]

    def targets(self, crop: Crop) -> Targets:
        least, favour = self._settings.min_text_size, self._settings.favour_small_words
        return draw_targets(crop.image.shape[:2], crop.quads, crop.ignored, least, favour_small_words=favour)

    def _load_image(self, index: int) -> np.ndarray:
        if index in self._cache:
            return self._cache[index]
        image = read_image(self._samples[index].path)
        if image.nbytes <= self._cache_room:  # draws are random, so evicting would gain nothing
            self._cache[index] = image
            self._cache_room -= image.nbytes
        return image


def read_batches(maker: BatchMaker, steps: Sequence[int], num_readers: int) -> Generator[Batch, None, None]:
    """The batches for `steps`, in order. A worker's error is raised here. With no readers, this process makes them."""
    if not num_readers:
        yield from map(maker, steps)
        return
    # Forking a process that has started TensorFlow's threads can deadlock.
    context = multiprocessing.get_context("spawn")
    lifeline, held_end = context.Pipe(duplex=False)
    with lifeline, held_end, ProcessPoolExecutor(num_readers, context, _start_worker, (maker, lifeline)) as pool:
        pending: deque[Future[Batch]] = deque()
        for step in steps:
            pending.append(pool.submit(_make_batch, step))
            if len(pending) > num_readers + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


_worker_maker: BatchMaker


def _start_worker(maker: BatchMaker, lifeline: Connection) -> None:
    global _worker_maker
    _worker_maker = maker
    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the trainer's to handle
    threading.Thread(target=_exit_with_trainer, args=(lifeline,), daemon=True).start()


def _exit_with_trainer(lifeline: Connection) -> None:
    wait([lifeline])  # returns when the other end closes, even if the trainer was killed
    os._exit(1)


def _make_batch(step: int) -> Batch:
    return _worker_maker(step)
