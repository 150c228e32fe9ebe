"""What runs on a cluster's workers. The scheduler imports this too, so it loads the kernels late."""

import pickle
from functools import cache
from hashlib import sha256
from pathlib import Path

import numpy as np
from distributed import Worker, WorkerPlugin, get_worker

from ..base.errors import InputError

# A function is kept for the worker's life, like its compiled code, so that it is never compiled twice.
_functions: dict[str, object] = {}


@cache
def code_version() -> str:
    """Identifies the kernels, and the code that makes their jobs and turns their totals into figures."""
    from framepace.kernels.compiler.jit import source_digest

    sources = sorted(path.read_text("utf-8") for path in Path(__file__).parents[1].rglob("*.py"))
    return f"kernels {source_digest()} and sweeps {sha256(''.join(sources).encode()).hexdigest()[:16]}"


def different_code(workers: dict[str, str], wanted: str) -> InputError:
    named = "; ".join(f"worker {name} has {version}" for name, version in list(workers.items())[:5])
    more = f"; and {len(workers) - 5} more" if len(workers) > 5 else ""
    return InputError(
        f"{named}{more}, but this client has {wanted}. Install the same framepace there, or stop that worker."
    )


class StopSignal(WorkerPlugin):
    """One sweep on one worker. Removing it stops the sweep's running tasks."""

    def setup(self, worker: Worker) -> None:
        self.stop = np.zeros(1, bool)

    def teardown(self, worker: Worker) -> None:
        self.stop[0] = True


class SharedInput(WorkerPlugin):
    """A capture or a user's function. The scheduler sends it to each worker once, also to late ones."""

    def __init__(self, pickled: bytes, function_digest: str | None) -> None:
        self._pickled, self._function_digest = pickled, function_digest
        self._value: object = None

    def value(self) -> object:
        if self._value is None:
            loaded, digest = pickle.loads(self._pickled), self._function_digest
            self._value = _functions.setdefault(digest, loaded) if digest else loaded
        return self._value


def shared_input(name: str) -> object:
    plugin = get_worker().plugins[name]
    assert isinstance(plugin, SharedInput)
    return plugin.value()


def perform_pickled(task: bytes, session: str, version: str) -> bytes:
    """Bytes both ways: Dask would walk through every list and array in a task or its result."""
    worker = get_worker()
    if (own := code_version()) != version:
        raise different_code({f"{worker.name} ({worker.address})": own}, version)
    from ..simulate.execution import perform

    plugin = worker.plugins.get(session)
    result = perform(pickle.loads(task), plugin.stop) if isinstance(plugin, StopSignal) else None
    # Empty where the sweep was stopped or the worker is closing: a result cut short must never count.
    return pickle.dumps(result) if isinstance(plugin, StopSignal) and not plugin.stop[0] else b""
