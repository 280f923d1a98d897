"""Runs tasks here or in worker processes, and keeps count of how far each has come."""

import queue
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from pickle import PicklingError

import numpy as np

from .contracts import Forecaster
from .errors import InputError, ModelError
from .forecast import Forecast
from .history import History
from .market import Market
from .task import Result, Task, run_task

#: Told (task number, origins done).
Progress = Callable[[int, int], object]
# Origins x assets below which starting a process costs more than it saves.
_SMALL_JOB = 10_000
_POLL_SECONDS = 0.1


def run_tasks(tasks: Sequence[Task], market: Market, workers: int | None, progress: Progress) -> list[Result]:
    """The result of each task, in order. Without `workers`, all cores are used unless the job is small."""
    if workers is None:
        from loky import cpu_count

        small = len(tasks[0].settings.origins(market)) * len(market.assets) < _SMALL_JOB
        workers = 1 if small else cpu_count()
    workers = min(workers, len(tasks))
    if workers == 1:
        return [run_task(task, market, partial(progress, at)) for at, task in enumerate(tasks)]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return _Pool(tasks, market, Path(folder, "progress")).run(workers, progress)


class _Pool:
    """Each worker is an executor of its own, so a model that kills its process takes no other with it."""

    def __init__(self, tasks: Sequence[Task], market: Market, counter_file: Path) -> None:
        self._tasks, self._market, self._counter_file = tasks, market, counter_file
        self._done = np.memmap(counter_file, np.int64, "w+", shape=len(tasks))
        self._idle: queue.SimpleQueue = queue.SimpleQueue()
        self._executors: list = []
        self._stopping = False

    def run(self, workers: int, progress: Progress) -> list[Result]:
        for _ in range(workers):
            self._add_worker()
        threads = ThreadPoolExecutor(workers)
        try:
            futures = [threads.submit(self._run_one, at) for at in range(len(self._tasks))]
            waiting = set(futures)
            while waiting:
                finished, waiting = wait(waiting, _POLL_SECONDS, "FIRST_COMPLETED")
                for future in finished:
                    future.result()
                for at, count in enumerate(self._done.tolist()):
                    progress(at, count)
            return [future.result() for future in futures]
        finally:
            self._stopping = True
            threads.shutdown(wait=False, cancel_futures=True)
            for executor in self._executors:
                executor.shutdown(kill_workers=True)

    def _add_worker(self) -> None:
        from loky import ProcessPoolExecutor

        self._executors.append(ProcessPoolExecutor(1, initializer=_ignore_interrupts))
        self._idle.put(self._executors[-1])

    def _run_one(self, at: int) -> Result:
        from loky.process_executor import TerminatedWorkerError

        task, executor = self._tasks[at], self._idle.get()
        try:
            result = executor.submit(_counted, task, self._market, self._counter_file, at).result()
        except PicklingError as error:
            raise InputError(f"{task.name} or a strategy cannot be sent to a worker. Set workers to 1.") from error
        except TerminatedWorkerError:
            if self._stopping:
                raise
            self._add_worker()
            return run_task(replace(task, forecaster=_Crashed()), self._market)
        self._idle.put(executor)
        return result


def _ignore_interrupts() -> None:
    """Ctrl-C is for the parent, which then ends the workers."""
    import signal

    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _counted(task: Task, market: Market, counter_file: Path, at: int) -> Result:
    done = np.asarray(np.memmap(counter_file, np.int64, "r+"))
    return run_task(task, market, partial(done.__setitem__, at))


class _Crashed(Forecaster):
    """Stands in for a model that took its process down, so that the run shows it as failed throughout."""

    _CAUSE = "The model's process died, from a crash or a lack of memory, and its forecasts were lost."

    def fit(self, history: History) -> None:
        raise ModelError(self._CAUSE)

    def forecast(self, history: History, horizon: int) -> Forecast:
        raise ModelError(self._CAUSE)
