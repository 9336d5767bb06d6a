"""Markdown tables, printed a row at a time."""

from __future__ import annotations


def head(*names: object) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def percents(*shares: float) -> list[str]:
    return [f"{100 * share:.1f}" for share in shares]
