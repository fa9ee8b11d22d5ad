from datetime import date, datetime, timedelta, timezone

import pytest

from graphmem import InputError
from graphmem.values import times
from tests.support import utc


@pytest.mark.parametrize(
    ("written", "moment"),
    [
        *[
            (text, (2024, 3, 1))
            for text in ("2024-03-01", "2024/3/1", "20240301", "2024年3月1日", "2024-03", "03/2024")
        ],
        *[
            (text, (2024, 3, 1))
            for text in ("March 2024", "1 March 2024", "Mar 1st, 2024", "01-Mar-2024", "2024-03-##")
        ],
        *[
            (text, (2024, 3, 1, 8, 30))
            for text in ("2024-03-01T09:30+01:00", "2024-03-01 08:30", "2024-03-01 8:30 AM UTC")
        ],
        *[(value, (2024, 3, 1, 8, 30)) for value in ("1709281800", "1709281800000", 1709281800.0, 1709281800 * 10**9)],
        ("Fri, 01 Mar 2024 09:30:00 GMT+1", (2024, 3, 1, 8, 30)),
        ("20240301083000", (2024, 3, 1, 8, 30)),
        ("13.03.2024", (2024, 3, 13)),
        ("3/13/2024 1:00 PM", (2024, 3, 13, 13)),
        ("1952-##-##", (1952,)),
        ("360-##-##", (360,)),
        ("19##-##-##", (1900,)),
        (1952, (1952,)),
        (date(2024, 3, 1), (2024, 3, 1)),
        (datetime(2024, 3, 1, 1, tzinfo=timezone(timedelta(hours=2))), (2024, 2, 29, 23)),
    ],
)
def test_spellings(written, moment):
    assert times.to_datetime(times.instant(written, "it")) == utc(*moment)


@pytest.mark.parametrize("written", ["", "present", "####-##-##", "N/A", float("nan")])
def test_no_time(written):
    assert times.instant(written, "it") is None


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("01/02/2024", "day-first or month-first"),
        ("2024-02-30", "not a time"),
        ("March 3", "no four-digit year"),
        ("2024-03-01 09:00 CST", "as an offset"),
        ("-405-##-##", "outside the years"),
        ("0001-01-01T00:00+05:00", "outside the years"),
        ("45352", "neither a year"),
        ("soon", "write it like"),
        (True, "give a datetime"),
    ],
)
def test_a_time_is_never_guessed(written, cause):
    with pytest.raises(InputError, match=cause):
        times.instant(written, "it")


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("1952", "1952", (1953,)),
        ("1952-06-05", "1952-06", (1952, 7)),
        ("1952-06-05T10:00", "1952-06-05", (1952, 6, 6)),
        ("1950", "1952", (1952,)),
    ],
)
def test_a_claim_that_starts_inside_its_closing_period_runs_to_its_end(mem, start, end, expected):
    mem.add("a", "r", "b", valid_from=start, valid_to=end)
    assert mem.history()[0].valid_to == utc(*expected)


@pytest.mark.parametrize(("start", "end"), [("1953", "1952"), ("1952-06-05T10:00", "1952-06-05T10:00")])
def test_any_other_backward_interval_is_refused(mem, start, end):
    with pytest.raises(InputError, match="is not after valid_from"):
        mem.add("a", "r", "b", valid_from=start, valid_to=end)


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-01/2024-04",
        "2024-03-01 09:00-17:00",
        "5 March 2024 9:00-17:00",
        "5 March 2024 9am-5pm",
        "5 March 2024 9:00-5:00 PM",
        "5 March 2024 10:00 11:00",
        "2024/03/01 10:00 2025",
    ],
)
def test_two_times_are_not_read_as_one(mem, text):
    with pytest.raises(InputError, match="is not a time"):
        mem.add("Ann", "met", "Bob", at=text)


@pytest.mark.parametrize("text", ["2024-03-05T09:30-12:00", "2024-03-05T2030-01", "March 5 2024 9:30 PM"])
def test_a_zone_is_no_range(mem, text):
    mem.add("Ann", "met", "Bob", at=text)
    assert mem.history()[0].valid_from.isoformat() == "2024-03-05T21:30:00+00:00"
