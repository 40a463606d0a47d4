name: rollup
version: 0.2.0
config-version: 2
# Before 1.9, a run goes on after check_before_run has refused it.
require-dbt-version: [">=1.9.0", "<2.0.0"]

# dbt runs these in every project that installs the package.
on-run-start: "{{ rollup.check_before_run() }}"
on-run-end: "{{ rollup.report_after_run() }}"
