"""Batches of crops and targets, made ahead of time by reader processes. Nothing here loads TensorFlow."""

from __future__ import annotations

import multiprocessing
import signal
import sys
import traceback
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Generator, Iterator, NamedTuple, Sequence

import cv2
import numpy as np

from east.datasets.dataset import Sample
from east.errors import InputError
from east.geometry.quads import STRIDE
from east.io.images import lift_pillows_limit
from icdar import ArgmanSampler, Targets, targets_for
from sampling.image_store import ImageStore
from sampling.sampler import Crop, CropAnchor, Sampler
from sampling.word_crops import WordSampler
from settings import Settings

SAMPLERS: dict[str, type[Sampler]] = {"argman": ArgmanSampler, "words": WordSampler}
MEMORY_IS_FREE = "free"  # the message with which the trainer lets a reader overwrite its last batches


class Batch(NamedTuple):
    """The crops for all of one host's towers."""

    images: np.ndarray  # (n, input_size, input_size, 3) RGB bytes
    targets: Targets  # each map with the batch as its first axis
    sources: list[Path]
    seed: int  # for dropout in its first tower; the next tower's is one more


class Towers(NamedTuple):
    """Which of a run's towers are on this host."""

    per_host: int = 1
    host: int = 0
    hosts: int = 1


class BatchMaker:
    """Makes this host's batches for any step.

    Each tower's crops have a seed of their own, so they are the same whichever reader or host makes them.
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        settings: Settings,
        hard_negatives: Sequence[CropAnchor] = (),
        towers: Towers = Towers(),  # noqa: B008  # a tuple cannot be changed
        tile_folder: Path | None = None,
    ) -> None:
        self.settings = settings
        self.towers = towers
        cache_bytes = settings.image_cache_mb * 2**20 // max(settings.num_readers, 1)
        images = ImageStore([sample.path for sample in samples], cache_bytes, tile_folder)
        self._sampler = SAMPLERS[settings.sampling](samples, images, settings, hard_negatives)

    def __call__(self, step: int) -> list[Batch]:
        """Return a step's batches. There is one, unless gradients are accumulated over several."""
        batches = []
        for number in range(self.settings.accumulate_batches):
            first_tower = (number * self.towers.hosts + self.towers.host) * self.towers.per_host
            batches.append(self._make_batch(step, first_tower))
        return batches

    def crops(self, step: int, tower: int = 0) -> list[Crop]:
        rng = np.random.default_rng([self.settings.seed, step, tower])
        return [self._sampler(rng) for _ in range(self.settings.batch_size_per_gpu)]

    def _make_batch(self, step: int, first_tower: int) -> Batch:
        crops = []
        for tower in range(first_tower, first_tower + self.towers.per_host):
            crops += self.crops(step, tower)
        targets = [targets_for(crop, self.settings) for crop in crops]
        return Batch(
            images=np.stack([crop.image for crop in crops]),
            targets=Targets(*(np.stack(maps) for maps in zip(*targets))),
            sources=[crop.source for crop in crops],
            seed=step * 2**16 + first_tower,
        )


def batch_layout(settings: Settings, towers: int) -> np.dtype:
    """Return the names, types and shapes of a batch's arrays: its images, and then each target map."""
    count, side = towers * settings.batch_size_per_gpu, settings.input_size
    arrays: list[tuple[str, type, tuple[int, ...]]] = [("images", np.uint8, (count, side, side, 3))]
    for name, channels in zip(Targets._fields, Targets.channels(settings.geometry)):
        arrays.append((name, np.float32, (count, side // STRIDE, side // STRIDE, channels)))
    return np.dtype(arrays)


def read_batches(maker: BatchMaker, steps: range, num_readers: int) -> Generator[list[Batch], None, None]:
    """Yield each step's batches, in order. With no readers, this process makes them. A reader's error is raised here.

    The arrays lie in memory that is shared with their reader, so they are valid only until the next step is asked for.
    """
    if not num_readers:
        for step in steps:
            yield maker(step)
        return
    with ExitStack() as stack:
        readers = []
        for _ in range(min(num_readers, len(steps))):
            readers.append(_Reader(maker))
            stack.callback(readers[-1].kill)
        for number, reader in enumerate(readers):
            reader.send((maker, steps[number::num_readers]))
        for number in range(len(steps)):
            reader = readers[number % num_readers]
            yield reader.receive()
            reader.send(MEMORY_IS_FREE)


class _Reader:
    """A process that puts batches into shared memory, so that the trainer spends no time on receiving them.

    It has a pipe of its own, which closes when either side dies. A pool's shared queue can hang instead.
    """

    def __init__(self, maker: BatchMaker) -> None:
        context = multiprocessing.get_context("spawn")  # forking a process with TensorFlow's threads can deadlock
        layout = batch_layout(maker.settings, maker.towers.per_host)
        memory = context.RawArray("B", maker.settings.accumulate_batches * layout.itemsize)
        self._slots = np.frombuffer(memory, layout)
        self._pipe, readers_end = context.Pipe()
        self._process = context.Process(target=_run_reader, args=(readers_end, memory, layout), daemon=True)
        with _as_main_module():
            self._process.start()
        readers_end.close()

    def send(self, message: object) -> None:
        with suppress(ConnectionError):  # the reader has finished, or has died, and then `receive` says why
            self._pipe.send(message)

    def receive(self) -> list[Batch]:
        try:
            answer = self._pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            raise InputError(f"a reader process died: {_cause_of_death(self._process.exitcode or 0)}") from None
        if isinstance(answer, Exception):
            raise answer
        return [
            Batch(slot["images"], Targets(*(slot[name] for name in Targets._fields)), sources, seed)
            for slot, (sources, seed) in zip(self._slots, answer)
        ]

    def kill(self) -> None:
        self._process.kill()
        self._process.join()


def _run_reader(pipe: Connection, memory: Any, layout: np.dtype) -> None:
    """Make each step's batches while the trainer still uses the last ones, and then copy them into shared memory."""
    # These signals are for the trainer to handle, and it may need one more batch first.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    lift_pillows_limit()
    cv2.setNumThreads(1)
    slots = np.frombuffer(memory, layout)
    with suppress(ConnectionError, EOFError):  # the trainer has gone
        maker, steps = pipe.recv()
        for step in steps:
            batches = _batches_or_error(maker, step)
            if step != steps[0]:
                pipe.recv()  # wait for MEMORY_IS_FREE
            if isinstance(batches, Exception):
                pipe.send(batches)
                return
            for slot, batch in zip(slots, batches):
                for name, array in zip(layout.names or (), [batch.images, *batch.targets]):
                    slot[name][:] = array
            pipe.send([(batch.sources, batch.seed) for batch in batches])


def _batches_or_error(maker: BatchMaker, step: int) -> list[Batch] | Exception:
    try:
        return maker(step)
    except (InputError, OSError) as error:
        return error
    except Exception:
        return RuntimeError(f"a reader failed on step {step + 1}:\n{traceback.format_exc()}")


@contextmanager
def _as_main_module() -> Iterator[None]:
    """Pass this module off as the main one, which a spawned process imports. The real one loads TensorFlow."""
    main_module = sys.modules["__main__"]
    sys.modules["__main__"] = sys.modules[__name__]
    try:
        yield
    finally:
        sys.modules["__main__"] = main_module


def _cause_of_death(exit_code: int) -> str:
    if exit_code >= 0:
        return f"it exited with status {exit_code}"
    if -exit_code == signal.SIGKILL:
        return "it was killed by SIGKILL. If memory ran out, lower --num_readers or --image_cache_mb"
    return f"it was killed by {signal.Signals(-exit_code).name}"
