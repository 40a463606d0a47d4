"""The package's one exception."""

import traceback

import psycopg


class RollupError(Exception):
    """Says in one line what is wrong and, if there is a hint, what to do about it."""

    def __init__(self, cause: str, hint: str = "") -> None:
        sentences = f"{cause.rstrip().removesuffix('.')}. {hint}" if hint else cause
        super().__init__(" ".join(line.strip() for line in sentences.splitlines()))


def from_server(error: psycopg.Error, subject: str = "") -> RollupError:
    report = error.diag
    cause = report.message_primary or str(error)
    if report.internal_query and report.internal_position:
        line = report.internal_query.count("\n", 0, int(report.internal_position) - 1) + 1
        cause += f" (line {line} of the query)"
    advice = " ".join(filter(None, [report.message_detail, report.message_hint]))
    return RollupError(f"{subject}: {cause}" if subject else cause, advice)


def from_user_code(error: BaseException, subject: str, file: str | None) -> RollupError:
    """Names the last line of the user's file that the error passed through."""
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    place = f" ({file}, line {lines[-1]})" if lines else ""
    kind = "" if isinstance(error, RollupError) else f"{type(error).__name__}: "
    return RollupError(f"{subject}{place}: {kind}{error}")
