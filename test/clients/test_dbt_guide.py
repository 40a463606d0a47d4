"""Follows docs/dbt.md as a reader would.

A "yaml" or "jinja" block is the file that its first line names, "sh" has dbt's commands, and "text" is the result of
the "pgsql" block before it. A block marked "sql" would be run by test/cluster/docs_test.cpp, which has no dbt.
"""

import re

from dbt_projects import Project


def test_the_guide(tmp_path, db, pytestconfig):
    (tmp_path / "rollup").symlink_to(pytestconfig.rootpath)
    project = Project(tmp_path / "shop", db)
    page = (pytestconfig.rootpath / "docs/dbt.md").read_text()
    printed = None
    results = 0
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if language in ("yaml", "jinja"):
            project.write(text.split()[1], text)
        elif language == "sh":
            for command in text.splitlines():
                assert not project.dbt(*command.removeprefix("dbt ").split()).warnings
        elif language == "pgsql":
            cursor = db.execute(text)
            while cursor.nextset():
                pass
            printed = cursor.description and [[column.name for column in cursor.description], *cursor.fetchall()]
        else:
            assert language == "text"
            shown = [[cell.strip() for cell in line.split("|")] for line in text.splitlines() if line.strip("-+")]
            assert [[str(cell) for cell in row] for row in printed] == shown
            results += 1
    assert results
    assert not project.rows("SELECT * FROM rollup.status, rollup.verify(name)")
