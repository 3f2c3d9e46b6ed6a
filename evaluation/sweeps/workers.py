"""Where a sweep's cells run: in this process, in others on this machine, or on a Dask cluster."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from importlib import import_module
from typing import TypeVar

from apfsba.errors import InputError, excerpt
from apfsba.evaluation.simulated import Evaluation
from apfsba.evaluation.sweeps.cells import Job, evaluate_whole, measure
from apfsba.evaluation.sweeps.snapshot import Snapshot
from apfsba.figures import Figures

Outcome = TypeVar("Outcome")
_CELLS_IN_JOB = 16
_DIALOGUES_IN_JOB = 2_000_000  # So that an interruption loses little.
_WORTH_PROCESSES = 500_000  # Fewer dialogues than this are over before other processes have started.
_CONNECT_SECONDS = 10


@dataclass
class Workers:
    jobs: int | None = None  # By default one for each core, if there is work enough.
    cluster: str | None = None
    _started: int = 1  # Processes that are already there, with their models built.

    def run(
        self,
        rows: Sequence[tuple[Snapshot, Sequence[str]]],
        dialogues: int,
        seed: int,
        finished: Callable[[str, dict[str, Figures]], None],
    ) -> None:
        """Measure rows of cells. As some finish, in any order, `finished` gets their snapshot's name and figures."""
        size = min(_CELLS_IN_JOB, max(1, _DIALOGUES_IN_JOB // dialogues))
        jobs = [Job(one, row[i : i + size], dialogues, seed) for one, row in rows for i in range(0, len(row), size)]
        self._each(measure, jobs, lambda outcome: finished(*outcome))

    def evaluate(self, snapshot: Snapshot, cells: Iterable[str], dialogues: int, seed: int) -> dict[str, Evaluation]:
        found: dict[str, Evaluation] = {}
        self._each(
            evaluate_whole, [Job(snapshot, [cell], dialogues, seed) for cell in dict.fromkeys(cells)], found.update
        )
        return found

    def _each(self, work: Callable[[Job], Outcome], jobs: Sequence[Job], finished: Callable[[Outcome], None]) -> None:
        if not jobs:
            return
        from joblib import Parallel, delayed

        with _killed_explained(), self._backend(jobs) as count, warnings.catch_warnings(), ExitStack() as cleanup:
            warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # Said on any interruption.
            parallel = Parallel(count, batch_size=1, return_as="generator_unordered")
            with _ctrl_c_deferred() if count > 1 and os.name == "posix" else nullcontext():
                outcomes = cleanup.enter_context(closing(parallel(map(delayed(work), jobs))))
            for outcome in outcomes:
                finished(outcome)

    @contextmanager
    def _backend(self, jobs: Sequence[Job]) -> Iterator[int]:
        """Choose joblib's backend, and give its `n_jobs`."""
        from joblib import cpu_count, parallel_config

        if self.cluster:
            with _dask(self.cluster):
                yield -1
            return
        large = sum(len(job.cells) * job.dialogues for job in jobs) >= _WORTH_PROCESSES
        with parallel_config("loky", initializer=_end_with, initargs=(os.getpid(),)), _quiet_stop():
            wanted = min(self.jobs or (cpu_count() if large else 1), len(jobs))
            self._started = max(self._started, wanted)
            yield self._started


@contextmanager
def _killed_explained() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise InputError(
            "a worker process was killed, most likely for want of memory; all that was stored is safe. "
            "Try again with a lower --jobs"
        ) from error


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """Hold Ctrl-C back until the block ends, and for good from the processes that start in it.

    A terminal sends it to the workers too, and one that is still importing would print a traceback. They inherit the
    blocked signal instead, and this process stops them.
    """
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # Starting it later would unblock the signal.
    pressed: list[int] = []
    handler = signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))  # Other threads still take it.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
    if pressed:
        signal.raise_signal(signal.SIGINT)


@contextmanager
def _quiet_stop() -> Iterator[None]:
    """Stopped just after it took a job, loky kills its workers and then fails to find that job. Nothing is lost."""
    report = threading.excepthook

    def report_others(failure: threading.ExceptHookArgs) -> None:
        in_loky = failure.thread is not None and failure.thread.name == "ExecutorManagerThread"
        if not (in_loky and failure.exc_type is KeyError):
            report(failure)

    threading.excepthook = report_others
    try:
        yield
    finally:
        threading.excepthook = report


def _end_with(parent: int) -> None:
    """Left alone, the workers of a killed sweep would linger for minutes and hold its pipes open."""

    def watch() -> None:
        while os.getppid() == parent or os.name != "posix":
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _dask(address: str) -> Iterator[None]:
    from joblib import parallel_config

    try:
        from distributed import Client
    except ImportError:
        raise InputError("--cluster needs Dask: pip install 'apfsba[cluster]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {excerpt(address)}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
            client.run(import_module, measure.__module__)
        except TimeoutError:
            raise InputError(f"the Dask cluster at {excerpt(address)} has no workers") from None
        except ImportError:
            raise InputError(f"the workers at {excerpt(address)} need this release of apfsba installed") from None
        with parallel_config("dask", client=client):
            yield
