"""Writes to the terminal. Names and messages go through `text`, so none is read as markup or as an escape sequence."""

import json
from datetime import datetime, timedelta

import psycopg
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from pg_rollup.planning import Plan

# For each action: its sign, its colour and its past tense.
_ACTIONS = {
    "create": ("+", "green", "created"),
    "replace": ("~", "yellow", "replaced"),
    "alter": ("~", "yellow", "altered"),
    "rebuild": ("~", "yellow", "rebuilt"),
    "fill": ("~", "yellow", "filled"),
    "refresh": ("~", "yellow", "refreshed"),
    "drop": ("-", "red", "dropped"),
    "leave": ("=", "dim", "left"),
}
_ALREADY_EXISTS = "42710"
_UNLIMITED = 10_000


def printable(words: str) -> str:
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in words)


def text(words: str, style: str = "") -> Text:
    return Text(printable(words), style=style)


def show(result: RenderableType) -> None:
    """A pipe or a log gets whole lines, whatever their length."""
    Console(width=None if Console().is_terminal else _UNLIMITED).print(result)


def tell(label: str, message: str) -> None:
    line = Text.assemble((f"{label}: ", "bold red" if label == "error" else "yellow"), text(message))
    Console(stderr=True).print(line, soft_wrap=True)


def worth_telling(notice: psycopg.errors.Diagnostic) -> list[str]:
    if notice.sqlstate == _ALREADY_EXISTS:
        return []
    return [". ".join(filter(None, [notice.message_primary, notice.message_hint]))]


def print_json(result: object) -> None:
    def plain(value: datetime | timedelta) -> str | float:
        return value.isoformat() if isinstance(value, datetime) else value.total_seconds()

    print(json.dumps(result, indent=2, default=plain))


def plan_table(plan: Plan, *, done: bool) -> RenderableType:
    table = Table.grid(padding=(0, 2))
    for step in plan.steps:
        sign, colour, past = _ACTIONS[step.action]
        action = Text(f"{sign} {past if done else step.action}", colour)
        table.add_row(action, step.kind, text(step.name, "bold"), text(step.reason, "dim"))
    for column in table.columns:
        column.overflow = "fold"
    count = len(plan.changes)
    total = f"{count} change{'s' * (count > 1)} {'made' if done else 'to make'}." if count else "Nothing to change."
    return Group(table, Text(total))
