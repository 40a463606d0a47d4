"""Names and values, as they go into SQL."""

import re
import string
from dataclasses import dataclass
from typing import Self

from psycopg import sql

from pg_rollup.errors import RollupError

_IDENTIFIER = r'\s*("(?:[^"]|"")+"|[^\s."]+)\s*'
_QUALIFIED = re.compile(rf"(?:{_IDENTIFIER}\.)?{_IDENTIFIER}")
# The server folds only these letters.
_FOLDING = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def literal(value: object) -> str:
    text = sql.Literal(value).as_string().strip()
    # A cast binds more tightly than a minus sign, and two minus signs begin a comment.
    return f"({text})" if text.startswith("-") else text


def block(code: str) -> str:
    """A DO statement. Dollar quotes keep it readable in a migration's script."""
    tag = "$rollup$"
    while tag in code:
        tag = tag[:-1] + "_$"
    return f"DO {tag}\n{code}\n{tag}"


def mentions(text: str, name: str) -> bool:
    """Whether the name is one of the text's words. That is a hint only: the server says what a query reads."""
    spellings = [word for word in (name, name.replace('"', '""')) if word.lower() in text.lower()]
    return any(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text, re.IGNORECASE) for word in spellings)


@dataclass(frozen=True)
class Name:
    """A name as the catalog holds it. Without a schema, it is in the first one of the search path."""

    name: str
    schema: str | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _QUALIFIED.fullmatch(text)
        if not match:
            raise RollupError(f"{text!r} is not a name", """Write it as in SQL: 'daily' or 'billing."Daily use"'.""")
        schema, name = match.groups()
        return cls(_unquoted(name), schema and _unquoted(schema))

    def __str__(self) -> str:
        """The shortest text that `parse` reads back. It leaves keywords unquoted, so statements use `sql`."""
        plain = re.compile(r"[a-z_][a-z0-9_]*")
        return ".".join(part if plain.fullmatch(part) else sql.Identifier(part).as_string() for part in self._parts)

    @property
    def sql(self) -> str:
        return sql.Identifier(*self._parts).as_string()

    @property
    def live(self) -> "Name":
        return Name(self.name + "_live", self.schema)

    def within(self, default_schema: str | None) -> "Name":
        return Name(self.name, self.schema or default_schema)

    @property
    def _parts(self) -> list[str]:
        return [self.schema, self.name] if self.schema else [self.name]


def _unquoted(word: str) -> str:
    return word[1:-1].replace('""', '"') if word.startswith('"') else word.translate(_FOLDING)
