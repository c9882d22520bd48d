"""The benchmark behind bench/run.

A row (`rows`) names a workload (`workloads`), settings and contenders (`tunnels`). Each round
gives every contender one trial (`trial`) with fresh processes in a fresh network namespace. The
trial's figures (`measures`) are reduced to medians and held against the goals (`report`).
"""


class BenchError(Exception):
    """Something that spoils a measurement, in words for the person who runs it."""
