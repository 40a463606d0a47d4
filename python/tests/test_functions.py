import pytest

from projects import assert_holds, rollups, rows, value

pytestmark = pytest.mark.usefixtures("usage", "plpython")

CLASSIFIER = """
    import re
    from words import ANGRY, tidy

    UNUSED = 1
    PATTERN = re.compile(r"\\d+%")

    def score(words: list[str], weight: int = 2) -> int:
        "Counts the angry words."
        found = [word for word in words if word in ANGRY]
        return weight * len(found)

    @function(immutable=True)
    def mood(note: str) -> str:
        if PATTERN.search(note):
            return "sure '$$\\n%s"
        return "angry" if score(tidy(note).split()) > 1 else "calm"

    @rollup(refresh="manual")
    def moods():
        return "SELECT mood(note), count(*) AS n FROM usage GROUP BY 1"
    """
MOODS = "SELECT mood(note), count(*) FROM usage GROUP BY 1"


@pytest.fixture
def classifier(project):
    project.write("words.py", "ANGRY = {'refund', 'broken', 'late'}\ndef tidy(text):\n    return text.lower()")
    project.define(CLASSIFIER)
    assert project.apply() == ["create mood", "create moods"]


def test_a_function_runs_on_the_server_with_its_helpers(project, db, classifier):
    assert dict(db.execute("TABLE moods")) == {"angry": 1, "calm": 1, "sure '$$\n%s": 1, None: 1}
    db.execute("INSERT INTO usage (id, note) VALUES (5, 'LATE again'); SELECT rollup.refresh('moods')")
    assert_holds(db, "moods", MOODS)
    project.python("from summaries import mood\nassert mood('so late') == 'angry'")


def test_only_a_change_to_what_it_does_rebuilds(project, db, classifier):
    for old, new in [
        ("Counts the angry words.", "Counts."),
        ("UNUSED = 1", "UNUSED = 2  # a comment"),
        ("weight: int = 2", "weight: float = 1 + 1"),
        ("weight * len(found)", "(\n        weight*len( found ))"),
        ("found", "hits"),
        ("score", "anger"),
        ("PATTERN", "PERCENT"),
    ]:
        project.edit("summaries.py", old, new)
    project.edit("words.py", "'refund', 'broken'", "'broken', 'refund'")
    assert project.steps("plan") == []

    for file, old, new in [
        ("words.py", "'late'", "'good'"),
        ("words.py", "lower", "upper"),
        ("summaries.py", "\\d+%", "good"),
    ]:
        before = rows(db, "TABLE moods")
        project.edit(file, old, new)
        assert project.apply() == ["replace mood", "rebuild moods"]
        assert rows(db, "TABLE moods") != before or old == "\\d+%"
        assert_holds(db, "moods", MOODS)


def test_a_builtin_is_not_taken_for_a_renamed_variable(project):
    project.define("def f():\n    max = 1\n    return max\n@function\ndef g(a: int) -> int:\n    return max(a, f())")
    project.apply()
    project.edit("summaries.py", "max", "min")
    assert project.apply() == ["replace g"]


def test_its_types_can_change_under_a_rollup(project, db):
    project.define("""
        @function(immutable=True)
        def half(units: int) -> int:
            return units // 2
        @rollup
        def halves():
            return "SELECT id, half(units) FROM usage"
        """)
    project.apply()
    project.edit("summaries.py", "int) -> int:\n    return units // 2", "float) -> float:\n    return units / 2")
    assert project.apply() == ["replace half", "replace halves"]
    assert_holds(db, "halves", "SELECT id, units / 2::float8 FROM usage")
    assert value(db, "SELECT count(*) FROM pg_proc WHERE pronamespace = 'public'::regnamespace") == 1


def test_a_function_that_now_fails_is_not_applied(project, db, classifier):
    project.edit("words.py", "text.lower()", "text[99]")
    assert "rollup moods: IndexError" in project.error()
    assert_holds(db, "moods", MOODS)


def test_a_volatile_function_is_called_once_for_each_row(project, db):
    project.define("""
        import uuid
        @function
        def ticket(note: str | None) -> uuid.UUID:
            return uuid.uuid4()
        @rollup(refresh="manual")
        def tickets():
            return "SELECT id, ticket(note) FROM usage"
        """)
    project.apply()
    before = rows(db, "TABLE tickets")
    db.execute("INSERT INTO usage (id) VALUES (5); SELECT rollup.refresh('tickets')")
    assert project.apply() == []
    assert rows(db, "SELECT * FROM tickets WHERE id < 5") == before
    assert value(db, "SELECT count(DISTINCT ticket) FROM tickets") == 5


def test_values_cross_with_their_types(project, db):
    project.define("""
        from datetime import date, datetime, timedelta
        from decimal import Decimal
        from typing import Optional
        from uuid import UUID
        @function
        def kinds(a: float, b: bool, c: bytes, d: Decimal, e: date, f: datetime, g: UUID, h: dict[str, int],
                  i: list[int], j: Optional[date]) -> dict:
            return {"types": " ".join(type(x).__name__ for x in (a, b, c, d, e, f, g, h, i, j)), "at": f.isoformat()}
        @function
        def week(first: date) -> list[str]:
            return [str(first + timedelta(days)) for days in (0, 6)]
        """)
    project.apply()
    db.execute("SET DateStyle = 'German'; SET TimeZone = 'Asia/Tokyo'")
    call = "kinds(1, true, 'x', 1.5, current_date, '2025-03-01 09:00', gen_random_uuid(), '{}', '{1}', NULL)"
    assert value(db, f"SELECT {call}") == {
        "types": "float bool bytes Decimal date datetime UUID dict list NoneType",
        "at": "2025-03-01T00:00:00+00:00",
    }
    assert value(db, "SELECT week('2025-03-01')") == ["2025-03-01", "2025-03-07"]


def test_the_server_gives_what_python_gives(project, db):
    project.define('''
        import datetime, functools, urllib.parse, zoneinfo
        import os.path as paths
        from collections import Counter
        from decimal import Decimal
        from math import floor, inf

        RATES = {"a": Decimal("0.10"), "b": (inf, None, b"\\0", frozenset({1}))}
        START = datetime.datetime(2025, 3, 1, tzinfo=zoneinfo.ZoneInfo("Europe/Paris"))
        _model = None

        def twice(inner):
            @functools.wraps(inner)
            def wrapper(*given):
                return 2 * inner(*given)
            return wrapper

        @twice
        def size(text):
            return len(text)

        @functools.cache
        def fibonacci(n):
            return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

        def model():
            global _model
            _model = _model or Counter("banana")
            return _model

        def is_short(text):
            return len(text) < len(RULES)

        RULES = [
            is_short,
            lambda text: text.isupper(),
        ]

        @function
        def other(n: int) -> int:
            return n + 1

        @function
        def report(text: str) -> str:
            lines = """one
            two {}""".format(text)
            return repr([RATES, START, size(text), size.__name__, fibonacci(60), model()["a"], other(1), lines,
                         [(rule.__name__, rule(text)) for rule in RULES], floor(2.5), paths.basename("a/b"),
                         urllib.parse.quote(text), f"{text!r:>9}\\n"])
        ''')
    project.apply()
    here = project.python("from summaries import report\nprint(report('A B'), end='')").out
    assert value(db, "SELECT report('A B')") == here


@pytest.mark.parametrize(
    ("before", "signature", "body", "words"),
    [
        ("", "(a) -> int", "a", "parameter a has no type annotation"),
        ("", "(a: int)", "a", "its result has no type annotation"),
        ("", "(a: set) -> int", "1", "parameter a has the type set"),
        ("", "(a: int = 1) -> int", "a", "has a default"),
        ("", "(a: int) -> int", "(yield a)", "generator"),
        ("", "(a: int) -> int", "missing", "uses missing, which is not defined"),
        ("", "(a: str) -> int", "eval(a)", "calls eval()"),
        ("import threading\nLOCK = threading.Lock()", "() -> int", "LOCK", "it uses LOCK, and a lock cannot be"),
        ("from os import environ", "() -> str", "environ['HOME']", "it uses environ"),
        ("class Rule: pass", "() -> int", "Rule()", "Rule is a class of the project's own"),
        ("import words", "() -> int", "words.LIMIT", 'Write "from words import ..."'),
        ("from words import limit\nLIMIT = 2", "() -> int", "limit() + LIMIT", "LIMIT has two values"),
        ("LOOP = []\nLOOP.append(LOOP)", "() -> int", "LOOP", "contains itself"),
        ("import contextlib\n@contextlib.contextmanager\ndef c(): yield", "() -> int", "c()", "c has a decorator from"),
        ("args = 1", "() -> int", "args", "its own use for the name args"),
        ("import humanize", "(a: int) -> str", "humanize.intword(a)", "No module named 'humanize'"),
    ],
)
def test_what_cannot_be_shipped_is_refused_with_the_reason(project, db, before, signature, body, words):
    project.write("words.py", "LIMIT = 1\ndef limit():\n    return LIMIT")
    project.define(
        before, f"@function\ndef f{signature}:\n    return {body}", "@rollup\ndef r():\n    return 'SELECT 1'"
    )
    error = project.error()
    assert error.startswith("error: function f") and words in error
    assert rollups(db) == {}
