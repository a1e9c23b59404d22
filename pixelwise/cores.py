"""How many threads are worth starting."""

import os
from functools import cache

import loky


@cache
def usable_cores() -> int:
    """The cores that this process may really use: affinity, a container's quota, and a Space's ``CPU_CORES``."""
    limits = [loky.cpu_count(only_physical_cores=True)]
    limits += [int(value) for name in ("CPU_CORES", "OMP_NUM_THREADS") if (value := os.getenv(name, "")).isdigit()]
    return max(1, min(limits))
