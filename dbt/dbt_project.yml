name: rollup
version: 0.2.0
config-version: 2
require-dbt-version: [">=1.8.0", "<2.0.0"]

# dbt runs these in every project that installs the package.
on-run-start: "{{ rollup.check_before_run() }}"
on-run-end: "{{ rollup.report_after_run() }}"
