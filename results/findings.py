"""Fills in README.md from the stored results, so that no number in it is typed by hand."""

from pathlib import Path

import jinja2
import pandas as pd
import xarray as xr

HERE = Path(__file__).parent
OFFSETS, MARGIN, RACE, WAITS, ASSUMPTIONS = sorted(HERE.glob("[1-5]-*"))


def _recommended(path: Path) -> pd.DataFrame:
    """Only the settings that meet the target."""
    return pd.read_csv(path).query("feasible").eval("latency_ms = latency_mean_us / 1000")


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
    with xr.open_datatree(MARGIN / "study.nc", engine="h5netcdf") as tree:
        curve = tree["mean of 8"].to_dataset().isel(jitter=-1).load()
    race_ms = _recommended(RACE / "study.csv").pivot(
        index="policy", columns="correlation", values="latency_ms"
    )
    template = jinja2.Template(
        (HERE / "README.md.jinja").read_text(encoding="utf-8"), undefined=jinja2.StrictUndefined
    )
    page = template.render(
        table=table,
        calls=fixed.pivot(index="jitter", columns="fps", values="call").add_suffix(" fps"),
        offsets_ms=offsets.pivot(index=["jitter", "fps"], columns="policy", values="latency_ms"),
        margins_us=margins_us,
        deviations=margins_us.div(
            pd.read_csv(MARGIN / "durations.csv", index_col=0)["duration_std_us"], axis=0
        ),
        curve=curve,
        race_ms=race_ms.sort_values(race_ms.columns[-1]),
        waits_ms=wait_latencies_ms(),
        shifts_us=lead_shifts_us(),
    )
    (HERE / "README.md").write_text(page + "\n", encoding="utf-8", newline="\n")
