"""A view's times, and the values that a few columns had then."""

from datetime import datetime
from typing import Any

import orjson

from graphmem.graph.cypher.catalog import Outlook
from graphmem.graph.cypher.functions import dates
from graphmem.graph.layout import PAST, TYPED_AT
from graphmem.ledger.log import Moment, or_latest


class View:
    def __init__(self, moment: Moment, outlook: Outlook) -> None:
        self.moment, self._revised = moment, outlook.revised
        (since, until), known = moment.period, or_latest(moment.known)
        times = {"known": known, "first": since, "last": until - 1, "earliest": moment.earliest}
        times["learned"] = known if moment.valid is None else min(known, moment.valid)
        self.parameters = {f"view_{name}": dates.of_micros(time) for name, time in times.items()}

    def revised(self, table: str, columns: dict[str, list[Any]]) -> dict[str, list[Any]]:
        """Given with those that `Outlook.with_sources` adds."""
        for name in self._revised.get(table, {}).keys() & columns.keys():
            match name:
                case "recorded_to":
                    values: list[Any] = [None] * len(columns[name])
                case "type":
                    values = list(map(self._type, columns[name], columns[TYPED_AT], columns[PAST]))
                case "retracted_at":
                    values = [past and self._retracted_at(past) for past in columns[PAST]]
                case _:
                    values = [self._outcome(past)[name == "reward"] for past in columns[PAST]]
            columns = columns | {name: values}
        return columns

    def _type(self, latest: str, typed_at: datetime | None, past: str | None) -> str:
        if typed_at is None or typed_at <= self.parameters["view_known"]:
            return latest
        known: list[str] = [type for recorded, type in orjson.loads(past or "[]") if self.moment.knows(recorded)]
        return known[-1] if known else "thing"

    def _retracted_at(self, past: str) -> datetime | None:
        known = or_latest(self.moment.known)
        return next((dates.of_micros(since) for since, until in orjson.loads(past) if since <= known < until), None)

    def _outcome(self, past: str) -> tuple[str | None, float | None]:
        for recorded, at, outcome, reward in reversed(orjson.loads(past)[0]):
            if self.moment.sees(recorded, at):
                return outcome, None if reward is None else float(reward)
        return None, None
