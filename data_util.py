"""Batches of crops and targets, made ahead of time by worker processes."""

from __future__ import annotations

import multiprocessing
import signal
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Generator, NamedTuple, Sequence

import cv2
import numpy as np

from east.dataset import Sample
from east.errors import InputError
from east.images import read_image
from icdar import SAMPLERS, Crop, Spot, Targets, draw_targets
from training.cluster import ONE_HOST, Cluster
from training.settings import Settings
from training.stopping import SIGNALS


class Batch(NamedTuple):
    images: np.ndarray  # (n, input_size, input_size, 3) RGB bytes
    targets: Targets  # each map with the batch as its first axis
    sources: list[Path]
    seed: int  # for dropout in its first tower; the next tower's is one more


class BatchMaker:
    """Makes this host's batches for any step.

    Each tower's crops have a seed of their own, so they are the same whichever reader or host makes them.
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        settings: Settings,
        hard_negatives: Sequence[Spot] = (),
        towers: int = 1,
        cluster: Cluster = ONE_HOST,
    ) -> None:
        self._samples, self._settings, self._towers, self._cluster = samples, settings, towers, cluster
        self._sampler = SAMPLERS[settings.sampling](samples, settings, hard_negatives, self._load_image)
        self._cache: dict[int, np.ndarray] = {}
        self._cache_room = settings.image_cache_mb * 2**20 // max(settings.num_readers, 1)

    def __call__(self, step: int) -> list[Batch]:
        """One batch, or one for each round of gradient accumulation."""
        rounds = range(self._settings.accumulate_batches)
        return [self._batch(step, (turn * self._cluster.size + self._cluster.rank) * self._towers) for turn in rounds]

    def crops(self, step: int, tower: int = 0) -> list[Crop]:
        rng = np.random.default_rng([self._settings.seed, step, tower])
        return [self._sampler(rng) for _ in range(self._settings.batch_size_per_gpu)]

    def _batch(self, step: int, first_tower: int) -> Batch:
        crops = [crop for tower in range(self._towers) for crop in self.crops(step, first_tower + tower)]
        targets = [draw_targets(crop.image.shape[:2], crop.quads, crop.ignored, self._settings) for crop in crops]
        images, sources = np.stack([crop.image for crop in crops]), [crop.source for crop in crops]
        return Batch(images, Targets(*map(np.stack, zip(*targets))), sources, seed=step * 2**16 + first_tower)

    def _load_image(self, index: int) -> np.ndarray:
        if index in self._cache:
            return self._cache[index]
        image = read_image(self._samples[index].path)
        if image.nbytes <= self._cache_room:  # draws are random, so evicting would gain nothing
            self._cache[index] = image
            self._cache_room -= image.nbytes
        return image


def read_batches(maker: BatchMaker, steps: range, num_readers: int) -> Generator[list[Batch], None, None]:
    """The batches for `steps`, in order. A reader's error is raised here. With no readers, this process makes them."""
    if not num_readers:
        yield from map(maker, steps)
        return
    with ThreadPoolExecutor(1) as receiver, ExitStack() as stack:
        readers = [_Reader() for _ in steps[:num_readers]]
        for reader in readers:
            stack.callback(reader.kill)
        for number, reader in enumerate(readers):
            reader.assign(maker, steps[number::num_readers])
        arriving = receiver.submit(readers[0].receive)
        for number in range(1, len(steps) + 1):
            batches = arriving.result()
            if number < len(steps):
                arriving = receiver.submit(readers[number % num_readers].receive)
            yield batches


class _Reader:
    """A process with a pipe of its own, which closes when either side dies. A pool's shared queue can hang instead."""

    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # forking a process with TensorFlow's threads can deadlock
        self._pipe, their_end = context.Pipe()
        self._process = context.Process(target=_read, args=(their_end,), daemon=True)
        self._process.start()
        their_end.close()

    def assign(self, maker: BatchMaker, steps: range) -> None:
        with suppress(ConnectionError):  # `receive` says why
            self._pipe.send((maker, steps))

    def receive(self) -> list[Batch]:
        try:
            answer = self._pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            raise InputError(f"a reader process died: {_cause(self._process.exitcode or 0)}") from None
        if isinstance(answer, Exception):
            raise answer
        return answer

    def kill(self) -> None:
        self._process.kill()
        self._process.join()


def _cause(status: int) -> str:
    if status >= 0:
        return f"it exited with status {status}"
    advice = ". If memory ran out, lower --num_readers or --image_cache_mb" if -status == signal.SIGKILL else ""
    return f"it was killed by {signal.Signals(-status).name}{advice}"


def _read(pipe: Connection) -> None:
    for number in SIGNALS:  # the trainer's to handle, which may need one more batch first
        signal.signal(number, signal.SIG_IGN)
    cv2.setNumThreads(1)
    with suppress(ConnectionError, EOFError):  # the trainer has gone
        maker, steps = pipe.recv()
        for step in steps:
            try:
                answer = maker(step)
            except InputError as error:
                answer = error
            except Exception:
                answer = RuntimeError(f"a reader failed on step {step + 1}:\n{traceback.format_exc()}")
            pipe.send(answer)
