"""The rollups' states, as the server gives them and as a table."""

from datetime import UTC, datetime
from typing import Any

import humanize
import psycopg
from psycopg.rows import dict_row
from rich import box
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from pg_rollup.cli.output import text

Status = dict[str, Any]

COLOURS = {"fresh": "green", "pending": "yellow", "unpopulated": "cyan", "paused": "magenta", "failing": "red"}
NO_ROLLUPS = "There is no rollup that you may read in this database."


def read_status(connection: psycopg.Connection[Any]) -> list[Status]:
    """The rows of `rollup.status`, each with the tables that it reads directly."""
    # psycopg reads times in these styles only.
    connection.execute("SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres'")
    query = """
        SELECT s.*, ARRAY(SELECT source::text FROM rollup.dependencies d WHERE d.name = s.name AND depth = 1 ORDER BY 1)
                    AS sources
        FROM rollup.status s ORDER BY name::text"""
    return connection.cursor(row_factory=dict_row).execute(query).fetchall()


def state_of(rollup: Status) -> Text:
    return text(rollup["state"] or "unknown", COLOURS.get(rollup["state"], ""))


def status_table(rollups: list[Status]) -> RenderableType:
    if not rollups:
        return NO_ROLLUPS
    words = [Column(heading, overflow="fold") for heading in ("Rollup", "State", "Refresh", "Strategy")]
    figures = [Column(heading, justify="right", overflow="fold") for heading in ("Pending", "Lag", "Refreshed", "Size")]
    table = Table(*words, *figures, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for rollup in rollups:
        pending, lag, at, size = (rollup[key] for key in ("pending_changes", "lag", "last_refresh_at", "stored_bytes"))
        table.add_row(
            text(rollup["name"], "bold"),
            state_of(rollup),
            text(rollup["refresh"] or ""),
            rollup["strategy"],
            "" if pending is None else f"{pending:,}",
            humanize.naturaldelta(lag) if lag else "",
            humanize.naturaltime(datetime.now(UTC) - at) if at else "never",
            "" if size is None else humanize.naturalsize(size),
        )
    errors = [text(f"{rollup['name']}: {rollup['last_error']}", "red") for rollup in rollups if rollup["last_error"]]
    return Group(table, *errors)
