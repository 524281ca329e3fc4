"""A long run of all features at ten times the usual sizes, within the memory limits of the Helm chart.

Three nodes and two frontends on MinIO serve two tenants. The leader is killed after a fifth of the time, and comes back
after a third. The run fails on a crash, a wrong answer, too many errors, a peak over a limit, or upward drift.

`run` puts it together, on a `testbed`. Each `workload` keeps a model of what it has done, and checks every answer
against it: `histories`, `writers`, `lifecycle`, `scans`, `filters`, `feed` and `transfers`. `nuisances` are the clients
that misbehave. `patience` repeats calls and counts errors, `gauges` watches the processes, and `report` judges.
"""
