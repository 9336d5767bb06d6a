"""The learning rate at each step."""

from __future__ import annotations

from training.settings import Settings


def _staircase(step: int, max_steps: int) -> float:
    """argman's: 6% less after each 10,000 steps."""
    return 0.94 ** (step // 10000)


def _linear(step: int, max_steps: int) -> float:
    """Level at first, then down to nothing over the last 70% of the run."""
    return min(1, (max_steps - step) / (0.7 * max_steps))


def _paper(step: int, max_steps: int) -> float:
    """A tenth after each 27,300 steps, twice."""
    return 0.1 ** min(step // 27300, 2)


SCHEDULES = {"staircase": _staircase, "paper": _paper, "linear": _linear}


def learning_rate(step: int, settings: Settings) -> float:
    """The rate for the update that follows `step` finished ones."""
    warmth = min(1, (step + 1) / (settings.warmup_steps + 1))
    return settings.learning_rate * warmth * SCHEDULES[settings.schedule](step, settings.max_steps)
