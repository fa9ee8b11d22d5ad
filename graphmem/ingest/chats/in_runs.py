"""The chat within a run: when its user spoke, and which of those messages are for the extractor."""

from collections.abc import Callable, Iterator
from typing import Any

from graphmem.ingest.chats import dates
from graphmem.runs.model import Observation, Run
from graphmem.text.harness import own_words
from graphmem.values.errors import InputError


def prepare(run: Run, times: dates.Dates, warn: Callable[[str], None]) -> None:
    """A time that cannot be read refuses a run that only talks. Any other is stored, but makes no facts of its talk."""
    messages = [event for event in run.events if isinstance(event, Observation) and _is_heard(event)]
    try:
        _date(run, messages, times)
    except InputError as error:
        if run.only_talks:
            raise
        warn(f"{error}; so what the user says in such a run makes no facts")
        return
    # A graded try at a benchmark's task has a script for its user, or another persona each time.
    is_trial = run.reward is not None and run.label is not None and not run.only_talks
    for message in () if is_trial or run.has_unread_calls else messages:
        message.is_told = bool(own_words(message.text))


def written_times(value: Any) -> Iterator[Any]:
    """Those of every object in a document."""
    if isinstance(value, dict):
        yield dates.date_of(value)
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from written_times(item)


def _is_heard(said: Observation) -> bool:
    """From outside the run, and not from one of its agents."""
    is_own = said.action is not None and said.action.agent == said.speaker
    return said.kind == "message" and not said.boilerplate and not (is_own or said.is_from_agent)


def _date(run: Run, messages: list[Observation], times: dates.Dates) -> None:
    is_timed = any(event.at is not None for event in run.events)
    session = None if is_timed else next(filter(None, map(dates.date_of, run.wrappers)), None)
    for message in messages:
        written = (dates.date_of(record, session) for record in reversed(message.records))
        if said := times.read(next(filter(None, written), None)):
            message.said_at, message.offset = said
    if began := times.read(session):
        run.began_at = began.at
    offset = began.offset if began else next((message.offset for message in messages if message.said_at), 0)
    for message in messages:
        message.offset = offset = message.offset if message.said_at else offset
