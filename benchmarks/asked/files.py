"""The raw data that both the stores and the pandas answers start from."""

import json
from pathlib import Path

import pandas as pd

from benchmarks.datasets import DATA

FACTS = DATA / "facts"
EXAMPLES = Path(__file__).parents[2] / "examples" / "data"
SNAPSHOTS = ["2023-04-16", "2023-12-30", "2024-12-10", "2025-11-16"]


def events() -> pd.DataFrame:
    names = ["subject", "relation", "object", "at"]
    return pd.read_csv(FACTS / "icews14_events.tsv", sep="\t", names=names, parse_dates=["at"])


def tallies() -> pd.DataFrame:
    """The events counted by month, since no other file has a number on its edges."""
    monthly = events().assign(at=lambda rows: rows["at"].dt.to_period("M").dt.start_time)
    return monthly.value_counts(sort=False).rename("tally").reset_index()


def transcripts() -> list[dict]:
    return json.loads((DATA / "trajectories" / "tau_retail" / "runs.json").read_text(encoding="utf-8"))[:40]
