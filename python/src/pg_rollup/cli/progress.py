"""A progress bar for a fill, from what a second connection sees in `rollup.progress`."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn, TimeElapsedColumn

from pg_rollup.cli.output import printable

_SECONDS_BETWEEN_LOOKS = 0.2


@contextmanager
def showing_progress(working: psycopg.Connection[Any]) -> Iterator[None]:
    """Shows nothing unless the standard error is a terminal."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield
        return
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    ended = threading.Event()
    with Progress(*columns, TimeElapsedColumn(), console=console, transient=True) as bar:
        arguments = (working.info.dsn, working.info.password, working.info.backend_pid, bar, ended)
        watcher = threading.Thread(target=_watch, args=arguments)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()


def _watch(dsn: str, password: str, pid: int, bar: Progress, ended: threading.Event) -> None:
    task = bar.add_task("applying", total=None)
    # The work goes on without a bar if the server has no room for another connection.
    with suppress(psycopg.OperationalError), psycopg.connect(dsn, password=password, autocommit=True) as watching:
        while not ended.wait(_SECONDS_BETWEEN_LOOKS):
            query = "SELECT name::text, phase, rows_done, rows_expected FROM rollup.progress WHERE pid = %s"
            for name, phase, done, expected in watching.execute(query, [pid]):
                # Until it is committed, a new rollup shows as a number.
                subject = "a new rollup" if name.isdigit() else printable(name)
                bar.update(task, description=f"{subject}: {phase}, {done:,} rows", completed=done, total=expected + 1)
