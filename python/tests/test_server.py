from importlib.metadata import version


def test_the_package_has_the_version_of_the_extension(db):
    (extension,) = db.execute("SELECT extversion FROM pg_extension WHERE extname = 'rollup'").fetchone()
    assert version("pg-rollup").startswith(extension + ".")
