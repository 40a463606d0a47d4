"""The commands and their options."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import psycopg
import typer

from pg_rollup import planning
from pg_rollup.catalog import Catalog
from pg_rollup.cli import output, pipeline
from pg_rollup.cli.progress import showing_progress
from pg_rollup.cli.status import read_status, status_table
from pg_rollup.errors import RollupError, from_server
from pg_rollup.loading import load

FOUND, FAILED = 1, 2

app = typer.Typer(
    help="Keeps the rollups of a PostgreSQL database as a Python file defines them.",
    epilog=f"The exit code is {FOUND} if --check finds something, and {FAILED} after an error.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

File = Annotated[str, typer.Argument(help="The definitions: a path, or a module's name.", metavar="FILE")]
Dsn = Annotated[str, typer.Option(help="A connection string or URL. libpq's variables fill in the rest.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Prune = Annotated[bool, typer.Option("--prune", help="Drop your rollups that FILE does not define.")]


def _print_version(asked: bool) -> None:
    if asked:
        print("pg-rollup", version("pg-rollup"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    pass


@app.command()
def plan(
    file: File,
    dsn: Dsn = "",
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 if anything would change.")] = False,
    prune: Prune = False,
    json: Json = False,
) -> None:
    """Say what apply would create, replace or leave."""
    with _session(dsn) as connection:
        planned = planning.plan(connection, load(file), prune=prune)
    _show(planned, json, done=False)
    raise typer.Exit(FOUND if check and planned.changes else 0)


@app.command()
def apply(file: File, dsn: Dsn = "", prune: Prune = False, json: Json = False) -> None:
    """Make the database match FILE, in one transaction."""
    with _session(dsn) as connection:
        definitions = load(file)
        with showing_progress(connection):
            applied = planning.apply(connection, definitions, prune=prune)
    _show(applied, json, done=True)


@app.command()
def status(
    dsn: Dsn = "",
    check: Annotated[bool, typer.Option("--check", help="Exit with 1 if a rollup is failing.")] = False,
    json: Json = False,
) -> None:
    """Show each rollup's state."""
    with _session(dsn) as connection:
        rollups = read_status(connection)
    output.print_json(rollups) if json else output.show(status_table(rollups))
    raise typer.Exit(FOUND if check and any(rollup["state"] == "failing" for rollup in rollups) else 0)


@app.command()
def graph(
    dsn: Dsn = "",
    file: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write a .svg, .png, .pdf or .dot file.", dir_okay=False)
    ] = None,
    json: Json = False,
) -> None:
    """Draw the pipeline, with each rollup's state."""
    with _session(dsn) as connection:
        rollups = read_status(connection)
        if file:
            pipeline.write_picture(rollups, file)
    if json:
        output.print_json([{key: rollup[key] for key in ("name", "state", "sources")} for rollup in rollups])
    elif not file:
        output.show(pipeline.tree(rollups))


@contextmanager
def _session(dsn: str) -> Iterator[psycopg.Connection[Any]]:
    """Turns any failure into one line. The server's notices are shown once each, and only after a success."""
    notices: list[str] = []
    try:
        # What the user's code prints must not get into the JSON.
        with _connect(dsn) as connection, redirect_stdout(sys.stderr):
            connection.execute("SET default_transaction_isolation = 'read committed'")
            Catalog.of(connection).require_extension()
            connection.add_notice_handler(lambda notice: notices.extend(output.worth_telling(notice)))
            yield connection
    except (RollupError, psycopg.Error) as error:
        output.tell("error", str(from_server(error) if isinstance(error, psycopg.Error) else error))
        raise typer.Exit(FAILED) from error
    for notice in dict.fromkeys(notices):
        output.tell("note", notice)


def _connect(dsn: str) -> psycopg.Connection[Any]:
    # SQLAlchemy's URLs name a driver.
    url = re.sub(r"^postgresql\+\w+:", "postgresql:", dsn.strip())
    try:
        return psycopg.connect(url, autocommit=True, client_encoding="utf8", fallback_application_name="pg-rollup")
    except psycopg.Error as error:
        cause = str(error).splitlines()[0].removeprefix("connection failed: ").removeprefix("connection is bad: ")
        raise RollupError(f"cannot connect: {cause}", "Give --dsn, or set PGHOST and PGDATABASE.") from error


def _show(result: planning.Plan, json: bool, *, done: bool) -> None:
    if result.unrehearsed:
        output.tell("note", f"The steps were not rehearsed, so apply may refuse one: {result.unrehearsed}")
    if json:
        output.print_json({"changes": len(result.changes), "steps": [asdict(step) for step in result.steps]})
    else:
        output.show(output.plan_table(result, done=done))
