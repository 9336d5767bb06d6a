"""Ctrl-C and SIGTERM, turned into an exception that never lands in the middle of a step or a save."""

from __future__ import annotations

import signal
from contextlib import contextmanager
from typing import Any, Iterator

SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Stopped(SystemExit):
    """Exits with the status that the signal itself would have given."""


class StopSignal:
    """While this is entered, a signal is only noted in `received`, except within `interruptible`."""

    def __init__(self) -> None:
        self.received = 0
        self._may_raise = False

    def __enter__(self) -> StopSignal:
        self._earlier = [signal.signal(number, self._handle) for number in SIGNALS]
        return self

    def __exit__(self, *error: Any) -> None:
        for number, handler in zip(SIGNALS, self._earlier):
            signal.signal(number, handler)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """For long work that changes no weights."""
        self._may_raise = True
        try:
            if self.received:
                raise self.error()
            yield
        finally:
            self._may_raise = False

    def error(self) -> Stopped:
        return Stopped(128 + (self.received or signal.SIGTERM))

    def _handle(self, number: int, frame: Any) -> None:
        self.received = number
        if self._may_raise:
            self._may_raise = False
            raise self.error()
