"""One setting as a header needs it: the simulated job's numbers, and its policy and scaler in C."""

import math
import re
import textwrap
from dataclasses import dataclass

from framepace.export.c_source import POLICY, SCALER, Translation
from framepace.kernels.job import Machine, Scaling
from framepace.kernels.policies.catalogue import KINDS
from framepace.snippets import interval_constant, unnamed_interval_warning
from framepace.sweeps.simulate.jobs import jobs_of
from framepace.sweeps.study.grid import Grid

_COMMENT_WIDTH = 104


@dataclass(frozen=True)
class Shipped:
    """A setting to put in a header.

    Attributes
    ----------
    grid
        Its one cell.
    about
        Words for the header's opening comment.
    label
        Its part of the C names, where a header holds several settings.
    """

    grid: Grid
    about: str = ""
    label: str = ""

    @property
    def summary(self) -> str:
        """What the user is told, on stderr and in the header's opening comment."""
        [job] = jobs_of(self.grid)
        interval_us = job.machine.interval_us
        warning = "" if interval_constant(interval_us) else f" {unnamed_interval_warning(interval_us)}"
        return f"{self.label}{': ' if self.label else ''}{self.about}{warning}"


@dataclass(frozen=True)
class Mode:
    """What the templates write for one setting. Its C names start with `prefix`."""

    prefix: str
    enumerator: str
    about: list[str]
    machine: Machine
    offset_us: int
    patience_us: int
    tear_us: int
    flip_lead_us: int
    tolerance_us: int
    policy: Translation | None
    scaling: Scaling | None
    scaler: Translation | None

    @property
    def interval_constant(self) -> str | None:
        return interval_constant(self.machine.interval_us)

    @property
    def timeout_ms(self) -> str:
        """For the origin wait, which takes whole milliseconds."""
        return str(math.ceil(self.patience_us / 1000)) if self.machine.early_starts else "INFINITE"

    @property
    def tear_percent(self) -> int:
        return round(100 * self.tear_us / self.machine.refresh_us)

    @property
    def policy_needs_gpu_figures(self) -> bool:
        """A built-in policy reads them only to allow for scaling."""
        reads = self.policy.shape.frame_reads if self.policy else {}
        if self.scaling:
            return "gpu_us" in reads or "pixel_share" in reads
        return "gpu_us" in reads and not _is_built_in(self.machine)

    @property
    def scaler_needs_deadline(self) -> bool:
        return self.scaler is not None and "remaining_us" in self.scaler.shape.frame_reads


def _is_built_in(machine: Machine) -> bool:
    return machine.policy is None or machine.policy.__module__ == KINDS["auto"].__module__


def _comment_lines(text: str) -> list[str]:
    """Printable ASCII that cannot end a comment, open one, or join lines (as a trigraph can)."""
    return textwrap.wrap(re.sub(r"[^ -~]|[*?\\]", "_", text), _COMMENT_WIDTH, max_lines=40)


def mode_of(shipped: Shipped, name: str) -> Mode:
    """Translates a setting for a header whose shared C names start with `name`."""
    [job] = jobs_of(shipped.grid)
    settings, scaling, policy = job.settings, job.scaling, job.machine.policy
    prefix = f"{name}_{shipped.label}" if shipped.label else name
    return Mode(
        prefix=prefix,
        enumerator=f"{name}_mode_{shipped.label or 'only'}",
        about=_comment_lines(shipped.summary),
        machine=job.machine,
        offset_us=int(settings.offset_us[0]),
        patience_us=int(settings.patience_us[0]),
        tear_us=int(settings.tear_us[0]),
        flip_lead_us=int(settings.flip_lead_us[0]),
        tolerance_us=int(settings.tolerance_us[0]),
        policy=Translation(policy, settings.parameters[0], POLICY, name, prefix) if policy else None,
        scaling=scaling,
        scaler=(
            Translation(scaling.scaler, scaling.parameters[0], SCALER, name, prefix)
            if scaling and scaling.scaler
            else None
        ),
    )
