"""The times in a table's cells. The order of day and month, and the unit of epoch time, are settled by the column."""

import re
from datetime import datetime, time, timedelta
from typing import Any

from graphmem.ingest.survey import Survey, epoch_number
from graphmem.values import times
from graphmem.values.errors import InputError, quoted
from graphmem.values.times import AmbiguousDateError, DateOrder, Period

_SMALL_NUMBER = re.compile(r"(\d{3,5})(\.\d+)?")
_REMEMBERED = 50_000  # dates


class TimeReader:
    def __init__(self, survey: Survey, order: DateOrder | None) -> None:
        self._survey, self._order = survey, order
        self._serials: dict[str, bool] = {}
        self._read: dict[tuple[str, str], Period | None] = {}
        self.has_overruled = False  # whether a column's unit has differed from what a cell's size implies

    def read(self, field: str, value: Any, label: str) -> Period | None:
        if type(value) is not str:
            return None if value is None else self._by_column(field, value, label)
        if (found := self._read.get((field, value))) is None:
            if len(self._read) > _REMEMBERED:
                self._read.clear()
            found = self._read[field, value] = self._by_column(field, value, label)
        return found

    def _by_column(self, field: str, value: Any, label: str) -> Period | None:
        number = 0.0 if str(value) in ("0", "0.0") else epoch_number(value)
        if number is None or field not in self._survey.epoch_units:
            return self._alone(field, value, label)
        if (unit := self._survey.epoch_units[field]) is None:
            raise AmbiguousDateError(
                f"{label} {quoted(value)} is epoch time, but the column seems to have two units, such as seconds and "
                "milliseconds; write it in one"
            )
        if not times.FIRST <= (moment := round(number * unit)) <= times.LAST:
            raise InputError(f"{label} {quoted(value)} is outside the years 1 to 9999")
        self.has_overruled |= by_size(value, found := Period(moment, moment)) != found
        return found

    def _alone(self, field: str, value: Any, label: str) -> Period | None:
        if isinstance(value, datetime) and value.tzinfo is None and value.time() == time():
            value = value.date()  # spreadsheets and data frames have no other way to hold a day
        elif number := _SMALL_NUMBER.fullmatch(text := str(value)):
            is_serial = len(number[1]) == 5
            if self._serials.setdefault(field, is_serial) != is_serial:
                what = "may be a year or a spreadsheet's day number: the column has both"
                raise InputError(f"{label} {quoted(value)} {what}")
            if is_serial:
                day = datetime(1899, 12, 30) + timedelta(seconds=round(float(text) * 86_400))
                value = day.date() if day.time() == time() else day
        try:
            return times.period(value, label, self._order)
        except AmbiguousDateError as error:
            orders = self._survey.date_orders
            proven = orders.get(field) or set[DateOrder]().union(*orders.values())
            if len(proven) != 1:
                why = "the column has both orders" if proven else "no other date settles it"
                raise AmbiguousDateError(f"{error}, and {why}; pass --date-order dmy or mdy") from None
            return times.period(value, label, next(iter(proven)))


def by_size(value: Any, read: Period | None) -> Period | None:
    """What a cell says whatever else its column holds, for the key of its row."""
    try:
        return read if epoch_number(value) is None else times.period(value, "it")
    except InputError:
        return read
