"""Train EAST, with one tower on each GPU in --gpu_list, or on the CPU. The defaults are argman's recipe.

To train across hosts, run it on each with the same flags and TensorFlow's TF_CONFIG.
"""

from __future__ import annotations

import json
import os
import shlex
import sys
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Generator, Sequence

from data_util import Batch, BatchMaker, read_batches
from east import Detector
from east.dataset import Sample
from east.errors import InputError, run_command
from icdar import Spot
from training import run_folder
from training.cluster import Cluster
from training.command_line import parse_flags
from training.data import load_data
from training.run_folder import RunFolder
from training.settings import Settings
from training.stopping import StopSignal
from training.validation import mine_hard_negatives, read_hard_negatives, validate

if TYPE_CHECKING:
    from training.progress import Progress
    from training.trainer import Trainer


def main(argv: Sequence[str] | None = None) -> None:
    settings, path, restore = parse_flags(argv, __doc__)
    cluster = Cluster.from_environment()
    if cluster.is_chief:
        run_folder.check_usable(path, restore)
    training, validation = load_data(settings)
    borrows = cluster.is_chief and settings.hard_negatives_path
    borrowed = read_hard_negatives(Path(settings.hard_negatives_path), len(training)) if borrows else []
    # Only the chief writes, so the other hosts have no folder.
    with run_folder.exclusive(path, restore) if cluster.is_chief else nullcontext() as folder:
        trainer = prepare(settings, cluster, folder, len(training))
        if trainer.step < settings.max_steps:
            print(f"Training on {len(training)} images, with {len(validation)} held out for validation.")
        else:
            print(f"{path} is at step {trainer.step} already. Raise --max_steps to train further.")
        with StopSignal() as stop:
            Run(trainer, training, validation, borrowed, folder, stop).train()


def prepare(settings: Settings, cluster: Cluster, folder: RunFolder | None, images: int) -> Trainer:
    # TensorFlow loads only now, so that the readers, which import this file, stay small.
    from training.devices import choose_devices
    from training.trainer import Trainer

    trainer = Trainer(settings, choose_devices(settings.gpu_list), cluster)
    ours = {**settings.common_to_hosts, "the number of images": images, "the number of GPUs": len(trainer.devices)}
    hosts = [json.loads(trainer.hosts.share(json.dumps(ours).encode(), rank)) for rank in range(cluster.size)]
    for number, theirs in enumerate(hosts, 1):
        for name in (name for name in ours if theirs.get(name) != hosts[0].get(name)):
            trainer.hosts.leave()
            raise InputError(f"{name} is {hosts[0].get(name)} on the chief, and {theirs.get(name)} on host {number}")
    if folder and run_folder.checkpoints_in(folder.path):
        trainer.restore(folder.path)
    elif folder:
        trainer.start()
    trainer.follow_chief()
    return trainer


class Run:
    def __init__(
        self,
        trainer: Trainer,
        training: Sequence[Sample],
        validation: Sequence[Sample],
        borrowed: Sequence[Spot],
        folder: RunFolder | None,
        stop: StopSignal,
    ) -> None:
        self.trainer, self.settings = trainer, trainer.settings
        self.training, self.validation, self.folder, self.stop = training, validation, folder, stop
        self.borrowed = borrowed  # hard negatives that another run found
        self.saved_step = trainer.step

    def train(self) -> None:
        """However the run ends, its progress is saved unless a step has failed."""
        if self.folder and self.trainer.step < self.settings.max_steps:
            self.folder.save_settings(self.settings)
        try:
            self._loop()
        except BaseException as error:
            if self.trainer.is_sound:
                self._save()
            if self.folder:
                print(f"Saved up to step {self.saved_step}. To go on:\n  {self._resume_command(self.folder)}")
            if self.stop.received and isinstance(error, InputError):  # a signal to the whole job ends its readers too
                raise self.stop.error() from error
            raise
        if self.folder:
            print(f"Saved {run_folder.find_checkpoint(self.folder.path)}")
        self.trainer.hosts.leave()

    def _resume_command(self, folder: RunFolder) -> str:
        # Only the chief has the saved settings, so several hosts need the first command's flags again.
        is_alone = self.trainer.hosts.cluster.size == 1
        flags = [f"--checkpoint_path={folder.path.resolve()}"] if is_alone else sys.argv[1:]
        return " ".join(map(shlex.quote, [sys.executable, __file__, *flags, "--restore"]))

    def _loop(self) -> None:
        from training.progress import Progress

        trainer, settings = self.trainer, self.settings
        with closing(Progress(trainer, self.folder)) as progress, closing(self._batches()) as stream:
            self._validate_if_due(progress)  # a stop may have come between a step and its validation
            for batches in stream:
                with_summary = bool(self.folder) and trainer.step % settings.save_summary_steps == 0
                step = trainer.train_on(batches, with_summary, stopping=bool(self.stop.received))
                progress.add_step(step, report=self._is_due(settings.save_summary_steps))
                if self._is_due(settings.save_checkpoint_steps) or step.is_last:
                    self._save()
                if step.is_last:
                    trainer.hosts.leave()
                    raise self.stop.error()
                self._validate_if_due(progress)

    def _is_due(self, interval: int) -> bool:
        return self.trainer.step > 0 and (
            self.trainer.step % interval == 0 or self.trainer.step == self.settings.max_steps
        )

    def _validate_if_due(self, progress: Progress) -> None:
        step, folder = self.trainer.step, self.folder
        if folder and self.validation and self._is_due(self.settings.validate_steps) and not folder.has_validated(step):
            with self.stop.interruptible():
                score = validate(Detector(self.trainer.network), self.validation)
            progress.add_validation(score)
            folder.add_validation(step, score.f1, self.trainer.write)

    def _save(self) -> None:
        if self.folder and self.trainer.step > self.saved_step:
            self.folder.save(self.trainer.step, self.trainer.write)
            self.saved_step = self.trainer.step

    def _batches(self) -> Generator[list[Batch], None, None]:
        """The rest of the run's. After each search for hard negatives, the readers start again with them."""
        trainer = self.trainer
        settings = replace(self.settings, num_readers=min(self.settings.num_readers, os.cpu_count() or 1))
        stage = settings.mine_steps or settings.max_steps
        hard_negatives = self._shared(self.borrowed)
        for first in range(0, settings.max_steps, stage) if trainer.step < settings.max_steps else ():
            if first or settings.mine_at_start:
                hard_negatives += self._mine(first)
            steps = range(max(first, trainer.step), min(first + stage, settings.max_steps))
            if steps:
                maker = BatchMaker(self.training, settings, hard_negatives, len(trainer.devices), trainer.hosts.cluster)
                yield from read_batches(maker, steps, settings.num_readers)

    def _mine(self, step: int) -> list[Spot]:
        """The chief searches, unless an earlier start of this run did, and tells the other hosts."""
        found: list[Spot] = []
        if self.folder:
            detector = Detector(self.trainer.network, min_confidence=0)  # near misses teach too
            path = self.folder.path / f"hard_negatives-{step}.json"
            with self.stop.interruptible():
                found = mine_hard_negatives(detector, self.training, path, reuse=step < self.trainer.step)
        return self._shared(found)

    def _shared(self, found: Sequence[Spot]) -> list[Spot]:
        """The chief's hard negatives, on every host."""
        spots = (Spot(*spot) for spot in json.loads(self.trainer.hosts.share(json.dumps(found).encode())))
        return [spot for spot in spots if spot.sample < len(self.training)]  # a resumed run may have fewer images


if __name__ == "__main__":
    run_command(main)
