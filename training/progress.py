"""What a run shows as it goes: a progress bar, a log, and TensorBoard's events."""

from __future__ import annotations

import sys

from tqdm import tqdm

from east.scoring import Score
from nets.tf import tf
from training.run_folder import RunFolder
from training.trainer import Step, Trainer


class Progress:
    def __init__(self, trainer: Trainer, folder: RunFolder | None) -> None:
        settings, hosts = trainer.settings, trainer.hosts.cluster.size
        crops = settings.batch_size_per_gpu * len(trainer.devices) * settings.accumulate_batches * hosts
        where = ", ".join(trainer.devices) + f" of {hosts} hosts" * (hosts > 1)
        print(f"Batches of {crops} on {where}, in {trainer.dtype.name}.", flush=True)
        redraw_seconds = 1 if sys.stderr.isatty() else 60  # a log file keeps every redraw
        self._bar = tqdm(total=settings.max_steps, initial=trainer.step, unit="step", mininterval=redraw_seconds)
        self._trainer = trainer
        self._losses: list[float] = []
        with tf.Graph().as_default():  # TensorFlow 2 makes this writer only in graph mode
            self._board = tf.summary.FileWriter(str(folder.path)) if folder else None

    def add_step(self, step: Step, report: bool) -> None:
        self._losses.append(step.loss)
        mean = f"loss {sum(self._losses) / len(self._losses):.4f}"
        self._bar.set_postfix_str(mean, refresh=False)
        self._bar.update()
        if step.summary:
            self._record(step.summary, self._trainer.step - 1)
        if report:
            self._say(mean)
            self._losses.clear()

    def add_validation(self, score: Score) -> None:
        figures = {"precision": score.precision, "recall": score.recall, "f1": score.f1}
        values = [tf.Summary.Value(tag=f"validation/{name}", simple_value=value) for name, value in figures.items()]
        self._record(tf.Summary(value=values), self._trainer.step)
        self._say(f"validation {score}")

    def close(self) -> None:
        self._bar.close()

    def _say(self, text: str) -> None:
        self._bar.write(f"step {self._trainer.step}: {text}")
        sys.stdout.flush()

    def _record(self, summary: bytes | tf.Summary, step: int) -> None:
        if self._board:
            self._board.add_summary(summary, step)
            self._board.flush()
