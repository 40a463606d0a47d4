import pytest

from projects import Project


@pytest.fixture
def project(tmp_path, dsn):
    return Project(tmp_path)


@pytest.fixture
def usage(db):
    db.execute("""
        CREATE TABLE usage (id int PRIMARY KEY, customer text, at timestamptz, units int, note text);
        INSERT INTO usage VALUES (1, 'acme', '2025-03-01 09:00', 5, 'Refund please'),
                                 (2, 'acme', '2025-03-02 17:00', 7, 'all good'),
                                 (3, 'o''hare', '2025-03-02 18:00', 1, '100% :sure \\ %s'),
                                 (4, 'zeta', '2025-03-03 10:00', 3, NULL)""")


@pytest.fixture
def plpython(db):
    if not db.execute("SELECT FROM pg_available_extensions WHERE name = 'plpython3u'").rowcount:
        pytest.skip("the server lacks PL/Python")
