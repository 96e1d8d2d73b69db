"""Counting on a Dask cluster. Dask runs a lost worker's jobs again on the others."""

import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from rulemine import version
from rulemine.errors import OptionError
from rulemine.matching.workers import Result, Task, Threads, Workers

BUNDLES_PER_THREAD, JOBS_PER_BUNDLE = 12, 32
"""Jobs travel in bundles: few enough to spare the scheduler, enough to even out the load."""
PATIENCE = 10
"""Seconds to wait for the scheduler, and then for a first worker."""
RESTART_PATIENCE = 30
"""Seconds to wait for a new worker once the last one is gone."""
SAME_EVERYWHERE = "Install the same rulemine on every machine, and restart the workers."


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
        _check_workers(client)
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
        size = int(np.clip(len(jobs) // (BUNDLES_PER_THREAD * threads), 1, JOBS_PER_BUNDLE))
        parcel = self._send(shared)
        futures = [
            self.client.submit(
                _run_bundle,
                _release(),
                task,
                parcel,
                _Parcel(jobs[first : first + size]),
                pure=False,
            )
            for first in range(0, len(jobs), size)
        ][::-1]
        try:
            while futures:
                yield from self._result(futures.pop())
        finally:
            if self.client.status == "running":
                with suppress(OSError):  # the scheduler may be gone
                    self.client.cancel(futures)

    def _result(self, future: Any) -> Any:
        """Dask itself would wait for a worker for ever, even for a result that was finished once.

        The timeout covers the transfer too, so it grows until a large result has time to arrive.
        """
        from distributed import KilledWorker

        try:
            for seconds in count(1):
                with suppress(TimeoutError):
                    return future.result(timeout=seconds)
                self.client.wait_for_workers(1, timeout=RESTART_PATIENCE)
        except (OSError, CancelledError, KilledWorker) as error:
            raise OptionError(
                f"--scheduler: the cluster lost its workers or its scheduler ({error}). "
                "Restart them, or leave --scheduler out."
            ) from error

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


def _run_bundle(release: str, task: Task[Result], shared: _Parcel, jobs: _Parcel) -> list[Result]:
    _check_release("a worker that joined later", _release(), release)
    return [task(shared.contents, job, np.zeros(1, bool)) for job in jobs.contents]


def _check_workers(client: Any) -> None:
    try:
        releases = client.run(_release)
    except Exception as error:  # Dask wraps a failed import on a worker in a bare Exception
        raise OptionError(
            f"--scheduler: a worker has no rulemine, or another version ({error}). "
            + SAME_EVERYWHERE
        ) from error
    for address, release in releases.items():
        _check_release(f"the worker {address}", release, _release())


def _check_release(worker: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise OptionError(
            f"--scheduler: {worker} has rulemine version {theirs}, and this machine has {ours}. "
            + SAME_EVERYWHERE
        )


def _release() -> str:
    return f"{version.__version__} (source {_source_checksum():08x})"


@cache
def _source_checksum() -> int:
    """Two clones at different commits may have the same version number."""
    sources = (path.read_text("utf-8") for path in Path(version.__file__).parent.rglob("[!.]*.py"))
    return zlib.crc32("".join(sorted(sources)).encode())
