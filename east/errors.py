"""The one error that is the user's to mend, and how commands report it."""

from __future__ import annotations

import sys
from typing import Callable, NoReturn


class InputError(ValueError):
    """A file, folder or setting that cannot be used. The message names it and says why."""


def run_command(main: Callable[[], None]) -> NoReturn:
    """Run a command, so that bad input ends in one line and a non-zero exit instead of a traceback."""
    try:
        main()
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0)
