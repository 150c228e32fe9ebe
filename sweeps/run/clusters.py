"""Runs tasks on a dask.distributed cluster (docs/clusters.md). Importing this takes half a second."""

import asyncio
import io
import logging
import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from types import FunctionType
from uuid import uuid4

import cloudpickle
from distributed import Client, Future, KilledWorker, LocalCluster, Security, Worker, as_completed
from distributed.comm.core import connect

from ..base.errors import InputError
from ..captures.recording import Recording
from ..policies.source import PolicySource
from ..simulate.execution import OnTaskResult
from ..simulate.planning import Task
from . import workers

_TASKS_A_THREAD = 3  # one running, one queued on the worker, and one on its way
_LEAST_TASKS_IN_FLIGHT = 8  # so that an adaptive cluster with no workers sees a demand
# A terminal sends Ctrl-C to the workers too. The client saves its work and then closes them.
_IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
_POLL_S, _CENSUS_S, _CONNECT_S, _GATHER_S = 0.05, 2.0, 10.0, 15.0


async def _knock(address: str) -> None:
    """A Client would hang on a malformed address, or on a port that is not Dask's, such as the dashboard."""
    linking = connect(address, _CONNECT_S, **Security().get_connection_args("client"))
    await (await asyncio.wait_for(linking, _CONNECT_S)).close()


@contextmanager
def connected(address: str) -> Iterator[Client]:
    try:
        asyncio.run(_knock(address))
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError, TypeError, ImportError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at '{address}' ({str(error) or 'no answer'}); "
            "check the address, which looks like tcp://HOST:8786, and that `dask scheduler` is running"
        ) from None
    with client:
        yield client


@contextmanager
def local_cluster(processes: int) -> Iterator[Client]:
    """Single-thread workers on this machine. Everything listens on loopback, where Dask's defaults do not."""
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=processes,
            threads_per_worker=1,
            worker_dashboard_address="127.0.0.1:0",
            preload=_IGNORE_CTRL_C,
            silence_logs=logging.CRITICAL,
            **loopback,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def _refuse_different_code(client: Client) -> None:
    # These two are nested so that they travel by value, to machines that may have no framepace.
    def describe(dask_worker: Worker) -> tuple[str, str]:
        try:
            from framepace.sweeps.run.workers import code_version

            return str(dask_worker.name), code_version()
        except ImportError as error:
            return str(dask_worker.name), f"no framepace that it can use ({error})"

    def has_framepace() -> bool:
        from importlib.util import find_spec

        return find_spec("framepace") is not None

    if not client.run_on_scheduler(has_framepace):
        raise InputError("the Dask scheduler has no framepace, and needs it to read tasks; install it there")
    wanted, found = workers.code_version(), client.run(describe, on_error="ignore")
    if others := {f"{name} ({address})": own for address, (name, own) in found.items() if own != wanted}:
        raise workers.different_code(others, wanted)


def _pickled_by_value(function: FunctionType, source: PolicySource) -> bytes:
    """Workers share no disk, so they cannot import the user's modules."""
    known = cloudpickle.list_registry_pickle_by_value()
    modules = [each for each in source.modules if each.__name__.partition(".")[0] != "framepace"]
    modules = [each for each in modules if each.__name__ not in known]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(function))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


class _Submission:
    """One batch of tasks on a cluster, with a bounded number in flight."""

    def __init__(self, client: Client, wait_s: float) -> None:
        self._client, self._wait_s, self._session = client, wait_s, f"framepace-{uuid4().hex}"
        self._shared: dict[
            int, tuple[str, object]
        ] = {}  # by id, with the value, so that the id stays its own
        self._flying: dict[Future[bytes], Task] = {}
        self._landed = as_completed(loop=client.loop)
        self._threads, self._counted_at, self._staffed_at = 0, -_CENSUS_S, time.monotonic()
        self._gather_s = _GATHER_S

    def _share(self, value: Recording | FunctionType) -> str:
        if id(value) not in self._shared:
            if isinstance(value, Recording):
                plugin = workers.SharedInput(pickle.dumps(value), None)
            else:
                source = PolicySource(value)
                plugin = workers.SharedInput(_pickled_by_value(value, source), source.digest)
            self._shared[id(value)] = (name := f"{self._session}-{len(self._shared)}", value)
            self._client.register_plugin(plugin, name)
        return self._shared[id(value)][0]

    def _submit(self, tasks: list[Task]) -> None:
        share, users = self._share, {function for task in tasks for function in task.grid.functions}

        class Pickler(pickle.Pickler):
            def reducer_override(self, value: object) -> tuple[Callable[[str], object], tuple[str]]:
                if isinstance(value, Recording) or (isinstance(value, FunctionType) and value in users):
                    return workers.shared_input, (share(value),)
                return NotImplemented  # type: ignore[no-any-return]

        def pickled(task: Task) -> bytes:
            Pickler(buffer := io.BytesIO()).dump(task)
            return buffer.getvalue()

        perform = partial(workers.perform_pickled, session=self._session, version=workers.code_version())
        futures = self._client.map(perform, list(map(pickled, tasks)), key="framepace", pure=False)
        self._flying.update(zip(futures, tasks, strict=True))
        self._landed.update(futures)

    def _count_threads(self) -> None:
        if self._client.status != "running":
            raise ConnectionError
        if (now := time.monotonic()) < self._counted_at + _CENSUS_S:
            return
        # A pause of the client itself, as when a laptop sleeps, is not time spent waiting.
        had_threads, self._threads = self._threads, sum(self._client.nthreads().values())
        self._counted_at = now
        if self._threads or had_threads:
            self._staffed_at = now
        elif now > self._staffed_at + self._wait_s:
            raise InputError(
                f"the cluster has had no workers for {self._wait_s:g} s; start some with "
                f"`dask worker {self._client.scheduler_info()['address']}`, or allow longer with --wait"
            )

    def _collect(self, on_result: OnTaskResult) -> None:
        # Good results come first, so that they are kept even if another task has failed.
        landed = self._landed.next_batch(block=False)
        good = [future for future in landed if future.status == "finished"]
        for futures in (good, *([future] for future in landed if future not in set(good))):
            gather = partial(self._client.gather, futures, asynchronous=True)
            try:
                results = self._client.sync(gather, callback_timeout=self._gather_s) if futures else []
            except TimeoutError:  # the worker died holding a result, or the link is slow
                self._landed.update(futures)
                self._gather_s *= 2
                continue
            for future, result in zip(futures, results, strict=True):
                task = self._flying.pop(future)
                future.release()
                if result:
                    on_result(task, pickle.loads(result))
                else:
                    self._submit([task])

    def perform(self, tasks: Iterator[Task], on_result: OnTaskResult) -> None:
        self._client.register_plugin(workers.StopSignal(), self._session)
        while True:
            self._count_threads()
            room = max(_TASKS_A_THREAD * self._threads, _LEAST_TASKS_IN_FLIGHT) - len(self._flying)
            if more := list(islice(tasks, max(room, 0))):
                self._submit(more)
            if not self._flying:
                return
            if not self._landed.has_ready():
                time.sleep(_POLL_S)
            self._collect(on_result)

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError, ValueError):
                self._client.cancel(list(self._flying))
                for name in (self._session, *(name for name, _ in self._shared.values())):
                    self._client.unregister_worker_plugin(name)


@dataclass(frozen=True)
class ClusterExecutor:
    """An `Executor`. It gives up when the cluster has had no workers for `wait_s`."""

    client: Client
    wait_s: float

    def __call__(self, tasks: Iterable[Task], on_result: OnTaskResult) -> None:
        if self.client.status != "running":
            raise InputError("the Dask client is closed, or has lost its scheduler; connect again")
        submission = _Submission(self.client, self.wait_s)
        try:
            _refuse_different_code(self.client)
            submission.perform(iter(tasks), on_result)
        except KilledWorker as error:
            raise InputError(
                f"one task was running on {error.allowed_failures + 1} workers as they died, last on "
                f"{error.last_worker.address}; see their logs and memory limits"
            ) from None
        except (OSError, CancelledError) as error:
            if isinstance(error, OSError) and error.errno and not isinstance(error, ConnectionError):
                raise  # from the disk
            raise InputError("lost the connection to the Dask scheduler; start it again") from None
        finally:
            submission.close()
