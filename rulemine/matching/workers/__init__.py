"""Where jobs run: on this machine's threads, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from rulemine.graph.arrays import Flags

Result = TypeVar("Result")
Task = Callable[[Any, Any, Flags], Result]
"""Called with what all jobs share, one job, and a flag that asks it to give up at once."""


class Workers(Protocol):
    def map(self, task: Task[Result], shared: Any, jobs: Sequence[Any]) -> Iterator[Result]:
        """The result of each job, in order."""


class InPlace:
    """For jobs within a job."""

    def map(self, task: Task[Result], shared: Any, jobs: Sequence[Any]) -> Iterator[Result]:
        return (task(shared, job, np.zeros(1, bool)) for job in jobs)


@dataclass(frozen=True)
class Threads:
    count: int = 1

    def map(self, task: Task[Result], shared: Any, jobs: Sequence[Any]) -> Iterator[Result]:
        halt = np.zeros(1, bool)
        pool = ThreadPoolExecutor(self.count)
        ahead: deque[Future[Result]] = deque()
        try:
            for job in jobs:
                ahead.append(pool.submit(task, shared, job, halt))
                if len(ahead) > 32 * self.count:  # bounds the results that wait in memory
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()
        finally:
            halt[0] = True  # after Ctrl-C, running kernels see this and return
            pool.shutdown(wait=False, cancel_futures=True)
