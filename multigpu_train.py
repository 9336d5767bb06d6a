"""Train EAST, with one tower on each GPU in --gpu_list, or on the CPU. The defaults are argman's recipe."""

from __future__ import annotations

import os
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Generator, Sequence

from tqdm import tqdm

from data_util import Batch, BatchMaker, read_batches
from east import Detector
from east.dataset import Sample
from east.errors import run_command
from icdar import Spot
from training import run_folder
from training.data import load_data
from training.settings import Settings, parse_flags
from training.validation import mine_hard_negatives, validate

if TYPE_CHECKING:
    from training.trainer import Trainer


def main(argv: Sequence[str] | None = None) -> None:
    settings, folder, restore = parse_flags(argv, __doc__)
    run_folder.check_usable(folder, restore)
    training, validation = load_data(settings)
    with run_folder.exclusive(folder):
        train(settings, folder, training, validation)


def train(settings: Settings, folder: Path, training: Sequence[Sample], validation: Sequence[Sample]) -> None:
    # TensorFlow loads only now: bad input is refused at once, and the readers, which import this file, stay small.
    from training.devices import choose_devices
    from training.summaries import Board
    from training.trainer import Trainer

    devices = choose_devices(settings.gpu_list)
    trainer = Trainer(settings, devices)
    if run_folder.checkpoints_in(folder):
        trainer.restore(folder)
    else:
        trainer.start()
    if trainer.step >= settings.max_steps:
        print(f"{folder} is at step {trainer.step} already. Raise --max_steps to train further.")
        return
    run_folder.save_settings(folder, settings)
    print(f"Training on {len(training)} images, with {len(validation)} held out for validation.")
    print(f"Batches of {trainer.batch_size} on {', '.join(devices)}, in {trainer.dtype.name}.", flush=True)

    board = Board(str(folder))
    redraw_seconds = 1 if sys.stderr.isatty() else 60  # a log file keeps every redraw
    progress = tqdm(total=settings.max_steps, initial=trainer.step, unit="step", mininterval=redraw_seconds)
    losses = []

    def due(interval: int) -> bool:
        return trainer.step % interval == 0 or trainer.step == settings.max_steps

    with progress, closing(batches(trainer, training, folder)) as stream:
        for batch in stream:
            loss, summary = trainer.train_on(batch, with_summary=trainer.step % settings.save_summary_steps == 0)
            losses.append(loss)
            progress.set_postfix_str(f"loss {sum(losses) / len(losses):.4f}", refresh=False)
            progress.update()
            if summary:
                board.add(summary, trainer.step - 1)
            if due(settings.save_summary_steps):
                progress.write(f"step {trainer.step}: loss {sum(losses) / len(losses):.4f}")
                losses.clear()
            if due(settings.save_checkpoint_steps):
                saved = trainer.save(folder)
            if validation and due(settings.validate_steps):
                score = validate(Detector(trainer.network), validation)
                board.add_validation(score, trainer.step)
                progress.write(f"step {trainer.step}: validation {score}")
    print(f"Saved {saved}")


def batches(trainer: Trainer, samples: Sequence[Sample], folder: Path) -> Generator[Batch, None, None]:
    """The rest of the run's batches. After each search for hard negatives, the readers start again with them."""
    settings = replace(trainer.settings, num_readers=min(trainer.settings.num_readers, os.cpu_count() or 1))
    stage = settings.mine_steps or settings.max_steps
    hard_negatives: list[Spot] = []
    for first in range(0, settings.max_steps, stage):
        if first or settings.mine_at_start:
            path = folder / f"hard_negatives-{first}.json"
            detector = Detector(trainer.network, min_confidence=0)  # near misses teach too
            hard_negatives += mine_hard_negatives(detector, samples, path, reuse=first < trainer.step)
        steps = range(max(first, trainer.step), min(first + stage, settings.max_steps))
        if steps:
            maker = BatchMaker(samples, settings, trainer.batch_size, hard_negatives)
            yield from read_batches(maker, steps, settings.num_readers)


if __name__ == "__main__":
    run_command(main)
