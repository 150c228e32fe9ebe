"""Fills in README.md from the stored results, so that no number in it is typed by hand."""

from functools import partial
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd
import xarray as xr

from framepace.fitting.judging import VRR_SLIP

HERE = Path(__file__).parent
OFFSETS, MARGIN, RACE, WAITS, ASSUMPTIONS, REFRESH, PIXELS, ANIMATION = sorted(HERE.glob("[1-8]-*"))
MISS_RATE, LOOSE_MISS_RATE = 0.001, 0.01
MOST_FRAME_RATE_LOST = MISS_RATE + VRR_SLIP
SLOW_RUN = {"period": 1, "tolerance_ms": 2, "jitter": 0.02}  # where study 6 shows a game running slow
CONSTANT = "constant"  # stands among the scalers for a resolution that never changes


def _recommended(path: Path) -> pd.DataFrame:
    """Only the settings that meet the target."""
    rows = pd.read_csv(path).query("feasible")
    return rows.assign(
        latency_ms=rows["latency_mean_us"] / 1000, animation_error_ms=rows["animation_error_us"] / 1000
    )


def _swept(path: Path, policy: str) -> xr.Dataset:
    with xr.open_datatree(path, engine="h5netcdf") as tree:
        return tree[policy].to_dataset().load()


def wait_latencies_ms() -> pd.DataFrame:
    wait, wait_x, wait_32 = (
        _recommended(WAITS / f"{name}.csv").set_index("pfp_refill_us")
        for name in ("wait", "wait-x", "wait-32")
    )
    kinds = {"Wait": wait}
    for flush_us, rows in reversed(list(wait_x.groupby("l2_flush_us"))):
        kinds[f"WaitX, {flush_us} µs flush" if flush_us else "WaitX"] = rows
    kinds["Wait32BitValueX"] = wait_32
    return pd.DataFrame({name: rows["latency_ms"] for name, rows in kinds.items()})


def lead_shifts_us() -> pd.DataFrame:
    """How much earlier each policy must start frames than in the base case. NaN where nothing will do."""
    rows = pd.read_csv(ASSUMPTIONS / "study.csv")
    rows["lead_us"] = rows["margin_us"].fillna(-rows["offset_us"]).where(rows["feasible"])
    leads_us = rows.pivot(index="change", columns="policy", values="lead_us").reindex(rows["change"].unique())
    return (leads_us - leads_us.iloc[0]).iloc[1:]


def by_display() -> pd.DataFrame:
    """Study 6's recommendations, indexed by display and jitter."""
    fixed, variable = (_recommended(REFRESH / f"{name}.csv") for name in ("fixed", "variable"))
    fixed["display"] = fixed["refresh_hz"].map("Fixed {:g} Hz".format)
    variable["display"] = variable["tolerance_ms"].map("Variable, {:g} ms tolerance".format)
    return pd.concat([fixed, variable]).set_index(["display", "jitter"])


def slow_run() -> pd.DataFrame:
    """One game under variable refresh, by offset."""
    return _swept(REFRESH / "variable.nc", "fixed").sel(SLOW_RUN).to_dataframe()


def _at_target(cells: pd.DataFrame) -> pd.Series:
    """Interpolates between the last setting on target and the next. The rows are ever bolder settings."""
    rates = cells[["miss_rate", "late_rate"]].max(axis=1).to_numpy()
    last = np.flatnonzero(rates <= LOOSE_MISS_RATE)[-1]
    figures = cells[["pixel_share_mean", "pixel_share_step", "latency_mean_us"]]
    share = np.log(LOOSE_MISS_RATE / rates[last]) / np.log(rates[last + 1] / rates[last])
    return (1 - share) * figures.iloc[last] + share * figures.iloc[last + 1]


def pixel_curves() -> pd.DataFrame:
    """Study 7's figures at equal misses, indexed by policy and scaler, with a row for each budget."""
    curves = {}
    for policy in ("fixed", "auto"):
        constant, dynamic = (_swept(PIXELS / f"{name}.nc", policy) for name in ("constant", "dynamic"))
        curves[policy, CONSTANT] = constant.to_dataframe().groupby("pixel_share").apply(_at_target)
        for scaler, cells in dynamic.to_dataframe().groupby("scaler"):
            curves[policy, scaler] = cells.groupby("budget_ms").apply(_at_target)
    rows = pd.concat(curves, names=["policy", "scaler"]).droplevel(-1)
    return rows.assign(latency_ms=rows["latency_mean_us"] / 1000)


def _at_pixel_share(curves: pd.DataFrame, column: str, pixel_share: float) -> pd.DataFrame:
    """By scaler and policy."""
    lines = curves.sort_values("pixel_share_mean").groupby(["scaler", "policy"])
    values = lines.apply(lambda line: np.interp(pixel_share, line["pixel_share_mean"], line[column]))
    return values.unstack().loc[curves.index.unique("scaler"), curves.index.unique("policy")]


def by_window() -> pd.DataFrame:
    """Study 8's recommendations, indexed by correlation and policy, with the shortest window first."""
    rows = _recommended(ANIMATION / "study.csv").sort_values(["correlation", "window", "policy"])
    return rows.set_index(["correlation", "policy"])


def table(cells: pd.DataFrame, corner: str, form: str = "{}") -> str:
    rows = [[corner, *cells.columns], ["---", *["---:"] * len(cells.columns)]]
    for name, row in cells.iterrows():
        rows.append([name, *("not met" if pd.isna(cell) else form.format(cell) for cell in row)])
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def write() -> None:
    offsets, margins = _recommended(OFFSETS / "study.csv"), _recommended(MARGIN / "study.csv")
    fixed = offsets.query("policy == 'fixed'").copy()
    fixed["call"] = [f"{row.offset_us:.0f} at period {row.period}" for row in fixed.itertuples()]
    margins_us = margins.pivot(index="jitter", columns="policy", values="margin_us")
    curves = pixel_curves()
    race = _recommended(RACE / "study.csv").pivot(index="policy", columns="correlation")
    template = jinja2.Template(
        (HERE / "README.md.jinja").read_text(encoding="utf-8"), undefined=jinja2.StrictUndefined
    )
    page = template.render(
        table=table,
        calls=fixed.pivot(index="jitter", columns="fps", values="call").add_suffix(" fps"),
        offsets_ms=offsets.pivot(index=["jitter", "fps"], columns="policy", values="latency_ms"),
        margins_us=margins_us,
        margins_ms=margins.pivot(index="jitter", columns="policy", values="latency_ms"),
        deviations=margins_us.div(
            pd.read_csv(MARGIN / "durations.csv", index_col=0)["duration_std_us"], axis=0
        ),
        curve=_swept(MARGIN / "study.nc", "mean of 8").isel(jitter=-1),
        race=race.sort_values(race[["latency_ms"]].columns[-1]),
        waits_ms=wait_latencies_ms(),
        shifts_us=lead_shifts_us(),
        displays=by_display(),
        slow_run=slow_run(),
        miss_rate=MISS_RATE,
        most_lost=MOST_FRAME_RATE_LOST,
        at_pixel_share=partial(_at_pixel_share, curves),
        windows=by_window(),
    )
    (HERE / "README.md").write_text(page + "\n", encoding="utf-8", newline="\n")
