import time

import pytest

from dbt_projects import Project


@pytest.fixture
def eventually():
    """Waits until a function returns something true, and returns that."""

    def wait(condition):
        deadline = time.monotonic() + 120
        while not (result := condition()):
            assert time.monotonic() < deadline, "it never came true"
            time.sleep(0.02)
        return result

    return wait


@pytest.fixture
def slot(db, eventually):
    """For a test that captures from the WAL. A database cannot be dropped while the worker decodes in it."""
    yield
    db.execute("SELECT rollup.alter(name, capture => 'trigger') FROM rollup.status WHERE capture = 'wal'")
    eventually(
        lambda: not db.execute("SELECT 1 FROM pg_replication_slots WHERE database = current_database()").rowcount
    )


@pytest.fixture
def project(tmp_path, db, pytestconfig):
    """A dbt project with the package, as "dbt deps" leaves it, and a table to read."""
    project = Project(tmp_path, db)
    package = pytestconfig.rootpath / "dbt"
    project.write("packages.yml", {"packages": [{"local": str(package)}]})
    (tmp_path / "dbt_packages").mkdir()
    (tmp_path / "dbt_packages/rollup").symlink_to(package)
    db.execute("""CREATE TABLE usage (customer int, day date, units int);
                  INSERT INTO usage SELECT n % 3, date '2025-03-01' + n % 4, n FROM generate_series(1, 20) n""")
    return project
