"""Measures berth against its peers, in one run on one machine. Start it with `./dev bench`.

A row is a function in `rows/`, listed in `rows.ROWS`. A workload is a project to build, listed
in `workloads.WORKLOADS`.
"""
