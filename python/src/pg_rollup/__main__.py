from pg_rollup.cli.commands import app

app(prog_name="pg-rollup")
