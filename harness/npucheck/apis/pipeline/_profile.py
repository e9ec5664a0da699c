"""What an implementation of pipelines may choose. The defaults are SynapticOS v0.4.0's."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Profile:
    """`pool_bytes` is what the jobs of one sequence may take, together, for stages' outputs."""

    max_pipelines: int = 4
    max_stages: int = 8
    max_jobs: int = 2
    pool_bytes: int = 6144
    wait_ms: int = 2000
