"""Fixtures for every Python test. scripts/test starts the server, and names it in libpq's variables."""

import itertools
import os

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

numbers = itertools.count(1)


def pytest_configure():
    if "ROLLUP_TEST_BINDIR" not in os.environ:
        raise pytest.UsageError('These tests need a throwaway server. Run them with "scripts/test python".')


@pytest.fixture
def dsn(monkeypatch):
    """A fresh database with the extension. libpq's variables name it too, for the programs that a test starts."""
    name = f"test_{os.getpid()}_{next(numbers)}"
    server = make_conninfo(host=os.environ["PGHOST"], port=os.environ["PGPORT"], user=os.environ["PGUSER"])
    with psycopg.connect(server, dbname="postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        with psycopg.connect(server, dbname=name) as connection:
            connection.execute("CREATE EXTENSION rollup")
        monkeypatch.setenv("PGDATABASE", name)
        yield make_conninfo(server, dbname=name)
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def db(dsn):
    """A superuser's connection to that database, in which each statement commits."""
    with psycopg.connect(dsn, autocommit=True) as connection:
        yield connection
