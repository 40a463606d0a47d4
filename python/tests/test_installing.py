import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from projects import rows, value

PACKAGE = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(*arguments):
    """The dependencies and the build tool are those of the test's own environment."""
    run(sys.executable, "-m", "pip", *arguments, "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")


def test_the_package_has_the_version_of_the_extension(project, db):
    assert version("pg-rollup").startswith(value(db, "SELECT extversion FROM pg_extension WHERE extname = 'rollup'"))
    assert project.run("pg-rollup", "--version").out == f"pg-rollup {version('pg-rollup')}\n"


@pytest.mark.parametrize("way", ["folder", "wheel", "git"])
def test_it_installs_and_runs_outside_the_checkout(project, db, way):
    checkout, target = project.folder / "checkout", project.folder / "installed"
    source = shutil.copytree(PACKAGE, checkout / "python", ignore=shutil.ignore_patterns("__pycache__"))
    if way == "wheel":
        pip("wheel", source, "--wheel-dir", checkout)
        (source,) = checkout.glob("*.whl")
    elif way == "git":
        for command in (["init"], ["add", "."], ["commit", "--message=Copy"]):
            run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *command, cwd=checkout)
        source = f"git+{checkout.as_uri()}#subdirectory=python"
    pip("install", source, "--target", target, "--no-compile")
    shutil.rmtree(checkout)

    def files(folder):
        return {file.relative_to(folder) for file in folder.rglob("*.py*") if file.suffix != ".pyc"}

    assert files(target / "pg_rollup") == files(PACKAGE / "src/pg_rollup")
    project.define("""
        import sys
        assert "installed" in pg_rollup.__file__ and not {"sqlalchemy", "django"} & set(sys.modules)
        @rollup
        def one():
            return "SELECT 1"
        """)
    environment = os.environ | {"PYTHONPATH": str(target)}
    run(target / "bin/pg-rollup", "apply", "summaries.py", cwd=project.folder, env=environment)
    assert rows(db, "TABLE one") == [(1,)]
