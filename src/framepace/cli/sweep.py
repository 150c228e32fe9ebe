"""framepace sweep and framepace demo"""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from framepace.sweeps.base.errors import InputError

if TYPE_CHECKING:
    import xarray as xr

    from framepace.sweeps.simulate.execution import Executor
    from framepace.sweeps.study.study import Study

_WHERE = "Where it runs"
_MOST_THREADS = 1024
_STOPPED_STATUS = 130
_NO_DASHBOARD = 'none. For one, run pip install "framepace[dashboard]".'

MissRate = Annotated[str, typer.Option(metavar="RATE", help="The target miss rate, as 0.001 or 0.1%.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the result that DIR holds.")]
_OUTPUT = typer.Option("--output", "-o", metavar="DIR", help="The result folder.")


@contextmanager
def _stoppable(folder: Path, overwrite: bool) -> Iterator[None]:
    """Ctrl-C, or the SIGTERM of a batch system's time limit, ends with word of how to go on."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        again = "the same command without --overwrite" if overwrite else "the same command"
        sys.stdout.flush()
        print(f"\nStopped. Finished work is kept in {folder}; run {again} to resume.", file=sys.stderr)
        os._exit(_STOPPED_STATUS)  # an orderly exit would wait for any thread that is compiling
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _executor(
    scheduler: str | None, processes: int | None, threads: int | None, wait_s: float
) -> Iterator["Executor"]:
    import dask.config

    from framepace.sweeps.simulate.execution import run_on_threads

    if scheduler is None and processes is None:
        with dask.config.set(num_workers=threads) if threads else nullcontext():
            yield run_on_threads
        return
    from framepace.sweeps.run.clusters import ClusterExecutor, connected, local_cluster

    with local_cluster(processes) if processes else connected(scheduler or "") as client:
        if processes:
            dashboard = client.dashboard_link if find_spec("bokeh") else _NO_DASHBOARD
            print(f"Dashboard: {dashboard}", file=sys.stderr)
        yield ClusterExecutor(client, wait_s)


def _target(miss_rate: str) -> float:
    from framepace.fitting.options import target_of

    return target_of(miss_rate)


def _recommend(folder: Path, tree: "xr.DataTree", study: "Study", target: float, run: "Executor") -> None:
    from framepace.fitting.options import Options
    from framepace.fitting.recommending import fit_source
    from framepace.fitting.sources import Source
    from framepace.report.output import write_fit
    from framepace.sweeps.store import changed_rules

    source = Source(study, tree, changed_rules=changed_rules(tree.attrs))
    fitted = fit_source(source, Options(miss_rate=target), run, progress=True)
    write_fit(fitted, source, folder)  # first, since a reader such as `head` may close stdout
    print(f"{fitted}\n\nReport: {folder / 'report.html'}")


def sweep(
    source: Annotated[
        Path, typer.Argument(metavar="STUDY", help="A study file, or a result folder to run again.")
    ],
    folder: Annotated[Path | None, _OUTPUT] = None,
    miss_rate: MissRate = "0.1%",
    fit: Annotated[
        bool, typer.Option(help="After the sweep, recommend settings and write the report.")
    ] = True,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say how big and long it would be.")
    ] = False,
    overwrite: Overwrite = False,
    run_stored_code: Annotated[
        bool, typer.Option("--run-stored-code", help="Allow the policy code that came with a result folder.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use this Dask cluster.", rich_help_panel=_WHERE)
    ] = None,
    processes: Annotated[
        int | None,
        typer.Option(
            min=1, max=_MOST_THREADS, help="Start a local cluster, with a dashboard.", rich_help_panel=_WHERE
        ),
    ] = None,
    threads: Annotated[
        int | None,
        typer.Option(min=1, max=_MOST_THREADS, help="Use this many, not one a core.", rich_help_panel=_WHERE),
    ] = None,
    wait: Annotated[
        float,
        typer.Option(
            min=0, metavar="SECONDS", help="How long a cluster may have no workers.", rich_help_panel=_WHERE
        ),
    ] = 30,
) -> None:
    """Sweep a study, recommend settings and write a report. Run again, it resumes."""
    if sum(choice is not None for choice in (scheduler, processes, threads)) > 1:
        raise InputError("give only one of --scheduler, --processes and --threads")
    from framepace.sweeps.run.sources import study_at

    study = study_at(source, run_stored_code=run_stored_code)
    from framepace.sweeps.run.sweeping import check_policies, sweep_into

    check_policies(study)
    if dry_run:
        from framepace.sweeps.simulate.estimating import estimate_sweep

        print(estimate_sweep(study).in_words(threads or processes))
        return
    if folder is None:
        raise InputError("give a folder for the result, with -o DIR")
    from framepace.sweeps.store.folder import check_fit_files, claimed

    target = _target(miss_rate) if fit else None
    with (
        _stoppable(folder, overwrite),
        claimed(folder),
        _executor(scheduler, processes, threads, wait) as run,
    ):
        if fit:
            check_fit_files(folder)
        left_unfinished: list[str] = []
        tree = sweep_into(study, folder, run, overwrite, progress=True, warn=left_unfinished.append)
        for reason in left_unfinished:
            print(f"framepace: {reason}", file=sys.stderr)
        if target is not None:
            _recommend(folder, tree, study, target, run)
        else:
            swept = "the other policies" if left_unfinished else f"{study.cells():,} cells"
            print(f"Swept {swept} into {folder}. For settings, run: framepace fit {folder}")


def demo(
    folder: Annotated[Path, _OUTPUT] = Path("framepace-demo"),
    miss_rate: MissRate = "0.1%",
    overwrite: Overwrite = False,
) -> None:
    """Run the bundled study of offsets, margins and jitter, as `sweep` would."""
    sweep(Path(str(files("framepace.cli") / "demo.toml")), folder, miss_rate, overwrite=overwrite)
