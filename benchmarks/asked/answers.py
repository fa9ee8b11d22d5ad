"""Model-written answers, worked out with pandas from the raw files and without graphmem.

Each function answers one store's questions, by number. An answer is a single value, a list of values or of rows, a
series whose index is the first column, or a frame.
"""

import networkx as nx
import pandas as pd

from benchmarks.asked.files import EXAMPLES, FACTS, SNAPSHOTS, events, tallies, transcripts

NOW = pd.Timestamp.now("UTC").tz_localize(None)
SPAN = ["valid_from", "valid_to"]


def holding(rows, day):
    return rows[(rows.valid_from <= day) & ~(rows.valid_to <= day)]


def overlapping(left, right, on):
    pairs = left.merge(right, on=on, suffixes=("", "_2"))
    return pairs[~(pairs.valid_to <= pairs.valid_from_2) & ~(pairs.valid_to_2 <= pairs.valid_from)]


def days(rows):
    return (rows.valid_to.fillna(NOW) - rows.valid_from).dt.days


def top(counts, n):
    return counts.sort_index().sort_values(ascending=False, kind="stable").head(n)


def leaders(counts):
    return list(counts[counts == counts.max()].index)


def leaders_by_group(counts):
    return list(counts[counts == counts.groupby(level=0).transform("max")].index)


def hops(edges, start, end):
    return nx.shortest_path_length(nx.from_pandas_edgelist(edges, "subject", "object"), start, end)


def us():
    terms = pd.read_csv(FACTS / "us_executive.csv", parse_dates=SPAN).sort_values("valid_from")
    chief, vice = terms[terms.relation == "president"], terms[terms.relation == "vice_president"]
    both = overlapping(chief, vice, "subject")
    total = days(chief).groupby(chief.object).sum()
    spells = chief[chief.object != chief.object.shift()]
    shared = both[both.object.str.contains("Nixon") & both.object_2.str.contains("Agnew")]
    return {
        1: set(holding(chief, "1863-07-04").object),
        2: set(holding(vice, "2026-01-01").object),
        3: chief.object.nunique(),
        4: set(chief.object) & set(vice.object),
        5: len(set(vice.object) - set(chief.object)),
        6: top(total, 1),
        7: set(both[both.object == "Franklin Delano Roosevelt"].object_2),
        8: set(chief.object) - set(both.object),
        9: set(chief[(chief.valid_from < "1970") & (chief.valid_to > "1960")].object),
        10: spells[spells.object.shift() == "Abraham Lincoln"].object.item(),
        11: set(spells[spells.object.duplicated()].object),
        12: total.median(),
        13: chief[chief.object.str.contains("Obama")].valid_from.min(),
        14: list(both.groupby("object_2").object.nunique().loc[lambda n: n > 1].index),
        15: (
            shared[["valid_to", "valid_to_2"]].min(axis=1) - shared[["valid_from", "valid_from_2"]].max(axis=1)
        ).dt.days.sum(),
    }


def icews():
    rows = events()
    kinds = dict(list(rows.groupby("relation")))
    consult, visit, accuse = kinds["Consult"], kinds["Make a visit"], kinds["Accuse"]
    accused = set(zip(accuse.subject, accuse.object, strict=True))
    praised = visit.reset_index().merge(
        kinds["Praise or endorse"], left_on=["subject", "object"], right_on=["object", "subject"]
    )
    return {
        1: len(rows),
        2: top(rows.relation.str.lower().str.replace(" ", "_").value_counts(), 5),
        3: rows["at"].dt.month.value_counts(),
        4: top(rows.subject.value_counts(), 3),
        5: set(visit[visit.subject == "Barack Obama"].object),
        6: (accuse["at"].dt.month == 3).sum(),
        7: top(rows["at"].value_counts(), 1),
        8: sum({a, b} == {"China", "Japan"} for a, b in zip(rows.subject, rows.object, strict=True)),
        9: sum(a < b and (b, a) in accused for a, b in accused),
        10: len(set(rows.object) - set(rows.subject)),
        11: [tuple(consult[consult.subject == "John Kerry"]["at"].agg(["min", "max"]))],
        12: consult[consult.subject.isin(consult[consult.subject == "Barack Obama"].object)].object.nunique(),
        13: rows.subject.value_counts().median(),
        14: leaders_by_group(rows.groupby([rows["at"].dt.quarter, "subject"]).size()),
        15: praised[(praised.at_y - praised.at_x).dt.days.between(1, 30)]["index"].nunique(),
        16: (rows[rows.subject == "China"].relation == "Make statement").mean(),
        17: hops(consult, "Xi Jinping", "Mohammad Javad Zarif"),
        18: rows.subject.str.contains("Nigeria").sum(),
        19: rows[rows.subject == "Iran"]["at"].sort_values().diff().max().days,
        20: (rows["at"].dt.dayofweek >= 5).sum(),
    }


def tally():
    rows = tallies()
    consult, china = rows[rows.relation == "Consult"], rows[rows.subject == "China"]
    return {
        1: consult.tally.sum(),
        2: top(rows[rows.relation == "Make statement"].groupby("subject").tally.sum(), 3),
        3: china.groupby(china["at"].dt.quarter).tally.mean(),
        4: consult[consult.tally == consult.tally.max()][["subject", "object"]].drop_duplicates(),
    }


def sp():
    names = ["symbol", "security", "sector", "industry", "home", "added", "cik", "founded"]
    tables = {day: pd.read_csv(FACTS / "sp500" / f"{day}.csv", header=0, names=names) for day in SNAPSHOTS}
    now, then, ever = tables["2025-11-16"], tables["2023-12-30"], pd.concat(tables.values(), ignore_index=True)
    firm = now.set_index("symbol")
    west = ever.home.str.endswith("California")
    return {
        1: firm.sector["AAPL"],
        2: now.sector.value_counts(),
        3: len(then),
        4: set(then.symbol) - set(now.symbol),
        5: list(ever.groupby("symbol").sector.nunique().loc[lambda n: n > 1].index),
        6: top(now.home.value_counts(), 5),
        7: set(now[now.industry == firm.industry["NVDA"]].symbol) - {"NVDA"},
        8: ((now.sector == "Energy") & now.home.str.endswith("Texas")).sum(),
        9: [tuple(now[now.sector == "Utilities"].cik.agg(["min", "max", "mean"]))],
        10: now.cik.value_counts().loc[lambda n: n > 1],
        11: now.founded.str.extract(r"(\d{4})")[0].astype(int).groupby(now.sector).median(),
        12: ever.symbol.nunique(),
        13: set(ever[west.groupby(ever.symbol).cummax() & ~west].symbol),
        14: set(now.sector) - set(now[now.home.str.startswith("New York City")].sector),
        15: pd.to_datetime(now.added).dt.year.loc[lambda year: year >= 2020].value_counts(),
        16: leaders_by_group(now.groupby(["sector", "industry"]).size()),
    }


def eol():
    log = pd.read_csv(FACTS / "endoflife_history.csv", parse_dates=SPAN)
    log["recorded_at"] = pd.to_datetime(log.recorded_at).dt.tz_localize(None)

    def believed(day):
        seen = log[log.recorded_at <= day]
        return seen[(seen.op == "add") & ~seen.id.isin(seen[seen.op == "retract"].id)]

    rows = believed(NOW)
    python, django, ubuntu, node = (rows[rows.subject == name] for name in ["python", "django", "ubuntu", "nodejs"])
    return {
        1: set(holding(python, "2024-01-01").object),
        2: python[python.object == "python 3.12"].valid_to.item(),
        3: top(rows.groupby("subject").object.nunique(), 5),
        4: holding(rows, "2020-06-01").object.nunique(),
        5: set(holding(believed("2021-01-01"), "2024-01-01").query("subject == 'python'").object),
        6: set(log[log.object == "python 3.8"].valid_to.dropna()),
        7: days(python).mean(),
        8: rows.valid_to.isna().sum(),
        9: rows.valid_to.dt.year.loc[lambda year: year.between(2020, 2024)].value_counts(),
        10: set(overlapping(node, python[python.object == "python 3.6"], "relation").object),
        11: rows.subject.nunique() - holding(rows, "2025-01-01").subject.nunique(),
        12: log[log.object == "python 3.13"].recorded_at.min(),
        13: top(days(django).set_axis(django.object), 3),
        14: set(ubuntu[ubuntu.valid_from.dt.year == 2022].object),
    }


def yago():
    rows = pd.read_csv(FACTS / "yago11k.tsv", sep="\t", dtype=str, quoting=3)

    def number(dates, month, day):
        """A date as the number YYYYMMDD, since many are out of pandas's range."""
        parts = dates.str.extract(r"^(-?\d[\d#]*)-(..)-(..)")
        year, months, days = parts[0].str.replace("#", "0"), parts[1].replace("##", month), parts[2].replace("##", day)
        return year.astype(float) * 10000 + months.astype(float) * 100 + days.astype(float)

    rows = rows.assign(valid_from=number(rows.start, "01", "01"), valid_to=number(rows.end, "01", "01"))
    rows = rows[~(number(rows.end, "12", "31") < rows.valid_from)]  # These end before they start.
    of = dict(list(rows.groupby("relation")))
    born, died, won, plays = of["wasBornIn"], of["diedIn"], of["hasWonPrize"], of["playsFor"]
    studied, works = of["graduatedFrom"], of["worksAt"]
    married = pd.concat(
        [of["isMarriedTo"], of["isMarriedTo"].rename(columns={"subject": "object", "object": "subject"})]
    )
    home = born.set_index("subject").object
    alike = married[married.subject.map(home) == married.object.map(home)]
    graduates = studied[studied.object.isin(works[works.subject.isin(won.subject)].object)].subject
    goldwyn = married[married.subject == "Samuel_Goldwyn"]
    decades = born.valid_from // 100000 * 10
    return {
        1: born.merge(died, on="subject").query("subject == 'Howard_Hughes'")[["object_x", "object_y"]],
        2: top(born.groupby("object").subject.nunique(), 5),
        3: born.merge(died, on=["subject", "object"]).subject.nunique(),
        4: top(won.groupby("object").subject.nunique(), 3),
        5: len(alike[alike.subject < alike.object].drop_duplicates(["subject", "object"])),
        6: len(set(won.subject) - set(born.subject)),
        7: leaders(plays.groupby("subject").object.nunique()),
        8: len(
            set(overlapping(plays[plays.subject == "Marko_Ćetković"], plays, "object").subject_2) - {"Marko_Ćetković"}
        ),
        9: decades[decades.between(1900, 1950)].value_counts(),
        10: married[married.object.isin(graduates)].subject.nunique(),
        11: set(goldwyn[(goldwyn.valid_from < 19510101) & ~(goldwyn.valid_to <= 19500101)].object),
        12: studied.merge(works, on=["subject", "object"]).subject.nunique(),
        13: won[won.subject.map(home) == "London"].groupby("subject").object.nunique().mean(),
    }


def succeeding(rows, relation):
    """The rows of a relation that has one value at a time, each ended by the next."""
    rows = rows[rows.relation == relation].sort_values("valid_from")
    return rows.assign(valid_to=rows.groupby("subject").valid_from.shift(-1))


def team():
    rows = pd.read_csv(EXAMPLES / "team.csv", parse_dates=["recorded_at", "valid_from"])
    lives, works = succeeding(rows, "lives_in"), succeeding(rows, "works_at")
    city = holding(lives, NOW).set_index("subject").object
    then = succeeding(rows[rows.recorded_at <= "2024-05-01"], "works_at")
    known = rows.query("subject == 'Alice' and relation == 'knows'").object
    return {
        1: city["Alice"],
        2: set(holding(lives, "2022-06-15").query("subject == 'Alice'").object),
        3: set(works[works.object == "Northwind"].subject),
        4: set(holding(then, "2024-05-01").query("subject == 'Bob'").object),
        5: set(known[known.map(city) == city["Alice"]]),
        6: overlapping(works, works, "object").query("subject < subject_2")[["subject", "subject_2"]].drop_duplicates(),
    }


def company():
    rows = pd.read_csv(EXAMPLES / "company.csv", parse_dates=SPAN)
    reports, works = holding(succeeding(rows, "reports_to"), NOW), rows[rows.relation == "works_with"]
    colleagues = nx.from_pandas_edgelist(holding(works, NOW), "subject", "object")
    ended = works[works.valid_to <= NOW]
    return {
        1: nx.ancestors(nx.from_pandas_edgelist(reports, "subject", "object", create_using=nx.DiGraph), "Dana"),
        2: set(reports.subject) - set(reports.object),
        3: hops(holding(works, NOW), "Lena", "Sofia"),
        4: leaders(pd.Series(dict(colleagues.degree))),
        5: [tuple(sorted(trio)) for trio in nx.enumerate_all_cliques(colleagues) if len(trio) == 3],
        6: ended[["subject", "object"]].assign(days=days(ended)),
    }


def runs():
    recorded = transcripts()
    calls = pd.DataFrame(
        (number, message["name"], message["content"].startswith("Error"))
        for number, run in enumerate(recorded)
        for message in run["traj"]
        if message["role"] == "tool"
    ).set_axis(["run", "tool", "failed"], axis=1)
    return {
        1: pd.Series(["success" if run["reward"] == 1 else "failure" for run in recorded]).value_counts(),
        2: top(calls.tool.value_counts(), 5),
        3: len(calls) / len(recorded),
        4: calls[calls.failed].tool.value_counts(),
        5: top(calls[calls.groupby("run").tool.shift() == "get_user_details"].tool.value_counts(), 1),
        6: len(recorded) - calls[calls.tool == "get_order_details"].run.nunique(),
    }
