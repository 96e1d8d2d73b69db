"""Counting on a Dask cluster. Dask runs a lost worker's jobs again on the others."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import numpy as np

from rulemine.errors import OptionError
from rulemine.rules.workers import Result, Task, Threads, Workers

BUNDLES_A_THREAD, JOBS_A_BUNDLE = 12, 32
"""Jobs travel in bundles: few enough to spare the scheduler, enough to even out the load."""
PATIENCE = 10
"""Seconds to wait for the scheduler, and then for a first worker."""


@contextmanager
def open_workers(scheduler: Any, threads: int) -> Iterator[Workers]:
    """Threads, or the cluster of an address or of a `distributed.Client`, which stays open."""
    if scheduler is None:
        yield Threads(threads)
        return
    try:
        from distributed import Client
    except ImportError:
        raise OptionError(
            '--scheduler needs Dask. In the project: pip install ".[cluster]"'
        ) from None
    if not isinstance(scheduler, str | Client):
        raise OptionError("scheduler must be an address or a distributed.Client.")
    client, sent = scheduler, []  # type: Any, list[Any]
    try:
        try:
            if isinstance(scheduler, str):
                client = Client(scheduler, timeout=PATIENCE, set_as_default=False)
            client.wait_for_workers(1, timeout=PATIENCE)
        except (OSError, ValueError) as error:
            raise OptionError(
                f"--scheduler {scheduler}: no scheduler with workers answers ({error})."
            ) from error
        yield Cluster(client, sent)
    finally:
        sent.clear()
        if client is not scheduler:
            client.close()


@dataclass(frozen=True)
class Cluster:
    client: Any
    sent: list[tuple[Any, Any]] = field(default_factory=list)
    """What jobs have shared so far, each with its future, which keeps it on the workers."""

    def map(self, task: Task[Result], shared: Any, jobs: Sequence[Any]) -> Iterator[Result]:
        threads = max(1, sum(self.client.nthreads().values()))
        size = int(np.clip(len(jobs) // (BUNDLES_A_THREAD * threads), 1, JOBS_A_BUNDLE))
        parcel = self._send(shared)
        futures = [
            self.client.submit(
                _run_bundle, task, parcel, _Parcel(jobs[first : first + size]), pure=False
            )
            for first in range(0, len(jobs), size)
        ][::-1]
        try:
            while futures:
                yield from futures.pop().result()
        finally:
            self.client.cancel(futures)

    def _send(self, shared: Any) -> Any:
        """A task, not scattered data: the scheduler can make it again if its worker is lost."""
        for known, future in self.sent:
            if known is shared:
                return future
        future = self.client.submit(_Parcel.same, _Parcel(shared), key=f"graph-{uuid4().hex}")
        self.sent.append((shared, future))
        return future


class _Parcel:
    """Keeps Dask from searching its contents for tasks."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents

    def same(self) -> "_Parcel":
        return self


def _run_bundle(task: Task[Result], shared: _Parcel, jobs: _Parcel) -> list[Result]:
    return [task(shared.contents, job, np.zeros(1, bool)) for job in jobs.contents]
