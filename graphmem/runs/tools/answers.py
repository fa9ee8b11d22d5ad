"""Whether a structured answer says that its call failed, or only describes a thing that did.

`charge_card` has failed if it gives `"status": "failed"`, and `get_payment` has not. A framework's flag does not settle
that, since it only says that the tool raised nothing.
"""

import re
from enum import Enum, auto
from typing import Any

from graphmem.runs.model import Action, Observation, Run, exit_code_in, looks_failed
from graphmem.runs.tools import envelopes, ids, verbs
from graphmem.runs.tools.calls import Call, call_of
from graphmem.runs.tools.effects import runs_code
from graphmem.runs.tools.records import Record

_FLAGS = {"ok", "success", "successful", "succeeded", "is_success", "is_successful"}
_CODES = {"status", "status_code", "http_status", "http_status_code", "httpstatus_code", "http_code", "response_code"}
_STATUSES = {"status", "state", "result", "outcome"}
_ERRORS = {"error", "errors", "error_message", "error_code", "err", "exception", "fault"}
_SPELLINGS = dict.fromkeys(("errcode", "err_code", "errno", "error_no", "errorcode"), "error_code")
_SPELLINGS |= dict.fromkeys(("errmsg", "err_msg", "error_msg", "error_description"), "message")
_ABOUT_THE_CALL = {"meta", "response_metadata", "status"}  # these may hold its code, whatever else is there
_HOLDERS = {"result", "response", "outcome", "data"}
_REASONS = _ERRORS | {"message", "msg", "detail", "details", "reason", "failure_reason"}
# The fields of an answer that is about nothing but the call.
_OF_THE_CALL = (_FLAGS | _CODES | _STATUSES | _REASONS) | frozenset(
    """attempt attempts body code description documentation_url duration duration_ms elapsed error_type headers hint
    failed instance jsonrpc method path request_id retry retry_after retryable status_text text timestamp title
    trace_id type url""".split()
)
_BROKE = re.compile(
    r"""(?:\w+_)?(?:error|exception) | errored | not_found | unauthori[sz]ed | forbidden | bad_request | rate_limited
      | (?:request|access|permission)_denied | invalid_(?:request|argument|input|param)\w* | over_\w+_limit
      | (?:quota|deadline|rate_limit)_exceeded | resource_exhausted | unauthenticated | service_unavailable""",
    re.VERBOSE,
)
_PRINTED = re.compile(r"""(\w{1,30})(?:=|: )(?:'([^'\n]*)'|"([^"\n]*)"|([\w-]+))""")
_MAX_PRINTED = 1_000  # characters
_FAILED = re.compile(r"(?:\w+_)?fail(?:ed|ure)?|unsuccessful|timeout|timed_out|declined|denied|refused|rejected")
# The status of what these leave behind is how they went.
_ATTEMPTS = frozenset(
    """authorize book buy capture charge deploy deposit execute pay process publish purchase refund reserve retry run
    send submit sync transfer upload withdraw""".split()
)
_ASKS_HOW_IT_IS = frozenset("status state health healthcheck result outcome progress poll wait check ping".split())
_JUDGES = frozenset("review validate verify evaluate decide moderate screen".split())
_REMARKS = {"note", "comment", "label", "tag"}
_NAMES_A_FILE = ("path", "file_path", "filename", "file")
_MAX_PLACES = 5


class Verdict(Enum):
    WORKED = auto()
    FAILED = auto()
    UNCLEAR = auto()


def settle(run: Run) -> list[int]:
    """Marks the results that say that their calls failed. Gives the steps of which that cannot be told."""
    numbers = {action: n for n, action in enumerate((e for e in run.events if isinstance(e, Action)), 1)}
    results = (event for event in run.events if isinstance(event, Observation))
    return [numbers[result.action] for result in results if result.action and settle_result(result) is Verdict.UNCLEAR]


def settle_result(result: Observation) -> Verdict:
    """What a program prints, or a file holds, is not the outcome of running or reading it."""
    action = result.action
    if action is None or result.speaker or result.failed or result.exit_code is not None:
        return Verdict.FAILED if result.failed else Verdict.WORKED
    if runs_code(action.tool, action.input):
        return Verdict.WORKED
    call = call_of(action.tool, action.input, result.text)
    if not call.changes and not call.is_request and any(name in call.arguments for name in _NAMES_A_FILE):
        return Verdict.WORKED
    result.failed = (found := _verdict(call, _answers(call, result.text))) is Verdict.FAILED
    return found


def unclear(places: list[str]) -> str:
    """The warning for steps of which it cannot be told."""
    more = f", and {len(places) - _MAX_PLACES:,} more" if len(places) > _MAX_PLACES else ""
    return (
        f"cannot tell whether the call failed, or only the thing that its result describes, and took it to have "
        f"worked: {', '.join(places[:_MAX_PLACES])}{more}"
    )


def says_no(call: Call, text: str) -> bool:
    return _verdict(call, _answers(call, text)) is Verdict.FAILED


def made_a_failed_thing(call: Call, text: str) -> bool:
    """A charge that is declined leaves a payment, of which the answer is a true record."""
    records = [_plain(answer) for answer in _answers(call, text)[-1:]] if call.changes else []
    return any(_has_new_id(call, record) and _failed_status(call, record) for record in records)


def is_complaint(answer: Any) -> bool:
    """Whether it is nothing but a service's refusal, such as `{"message": "Not Found"}`."""
    record = _plain(answer) if isinstance(answer, dict) else {}
    said = (text for name in ("message", "detail", "title") if isinstance(text := record.get(name), str))
    complains = any(map(looks_failed, said))
    if not all(name in _OF_THE_CALL or (complains and _is_error_code(value)) for name, value in record.items()):
        return False
    has_code = any(_is_error_code(record.get(name)) for name in (_CODES | {"code"} if len(record) > 1 else _CODES))
    has_error = any(record.get(name) not in (None, 0, "0") for name in _ERRORS)
    is_raised = re.search(r"(?:Exception|Error|_error)$", str(record.get("type"))) is not None
    is_no = record.get("status") is False and not _REASONS.isdisjoint(record)
    is_no = is_no or record.get("failed") is True or ("failed" not in record and 0 in map(record.get, _FLAGS))
    return has_code or complains or has_error or is_raised or is_no


def _answers(call: Call, text: str) -> list[Record]:
    """The object that a result is, and the one inside that if it is a wrapper. A look-up's only row is neither."""
    outer = envelopes.decoded(text) or _printed(text)
    match outer:
        case [dict(row)] if call.changes and _is_bare(row) and "text" not in row:
            outer = row
    inner = envelopes.opened(outer)
    return [each for each in ([outer] if inner is outer else [outer, inner]) if isinstance(each, dict)]


def _printed(text: str) -> Record | None:
    """An answer that is written out and begins with its status, as YAML or as Python prints an object."""
    start = _PRINTED.match(text, len(name[0]) if (name := re.match(r"\w{1,40}\(", text)) else 0)
    if len(text) > _MAX_PRINTED or not start or "_".join(ids.words(start[1])) not in _FLAGS | _CODES:
        return None
    found = ((name, "".join(value)) for name, *value in _PRINTED.findall(text))
    return {name: {"true": True, "false": False, "none": None}.get(value.lower(), value) for name, value in found}


def _verdict(call: Call, answers: list[Record]) -> Verdict:
    found = {_of_answer(call, answer) for answer in answers}
    return next((each for each in (Verdict.FAILED, Verdict.UNCLEAR) if each in found), Verdict.WORKED)


def _of_answer(call: Call, answer: Record) -> Verdict:
    record, named = _plain(answer), set(ids.words(call.name))
    is_look_up = call.verb in verbs.LOOKING or (not call.changes and named & (_ASKS_HOW_IT_IS | _JUDGES))
    if exit_code_in(answer) and not is_look_up:
        return Verdict.FAILED
    status = _failed_status(call, record)
    is_flagged = any(record.get(name) is False or record.get(name) == "false" for name in _FLAGS)
    is_flagged = is_flagged or any(_is_error_code(record.get(name)) for name in _CODES)
    content = {name: value for name, value in record.items() if name not in _OF_THE_CALL and not _is_given(call, value)}
    names_a_thing = any(ids.is_id_field(name) and not ids.is_plumbing(name) for name in record)
    if not (status or is_flagged):
        has_worked = any(record.get(name) is True for name in _FLAGS)
        has_worked = has_worked or (call.verb in verbs.LOOKING and not _ERRORS.isdisjoint(call.nouns))  # asked for
        return Verdict.FAILED if not has_worked and is_complaint(answer) else Verdict.WORKED
    if is_look_up:
        if names_a_thing and (content or not is_flagged):
            return Verdict.WORKED
        is_broken = is_flagged or _BROKE.fullmatch(status)
        if named & (_ASKS_HOW_IT_IS | _JUDGES):
            is_plain = not is_broken and (content or not named.isdisjoint(_STATUSES))
            return Verdict.WORKED if is_plain else Verdict.UNCLEAR
        if is_broken and (not content or not _REASONS.isdisjoint(record) or envelopes.is_wrapper(answer)):
            return Verdict.FAILED
        if call.targets:
            return Verdict.WORKED if content else Verdict.UNCLEAR
        return Verdict.UNCLEAR if content else Verdict.FAILED
    if not call.changes and names_a_thing and not named & _ATTEMPTS:  # it may be a look-up
        return Verdict.FAILED if is_flagged and not content else Verdict.UNCLEAR
    if is_flagged or not names_a_thing or named & _ATTEMPTS or _has_new_id(call, record):
        return Verdict.FAILED
    # It may give back what it changed, or made a remark on, which had failed before.
    return Verdict.UNCLEAR if content or not _REMARKS.isdisjoint(call.nouns) else Verdict.FAILED


def _plain(answer: Record) -> Record:
    """With its keys in one spelling, without its empty fields, and with what it says of the call at the top."""
    record = _spelled(answer)
    for name in sorted(record.keys() & (_ABOUT_THE_CALL | _HOLDERS)):
        if not isinstance(record[name], dict):
            continue
        if name in _ABOUT_THE_CALL:
            inner = {key: value for key, value in _spelled(record[name]).items() if key in _CODES | {"code"}}
            codes = [*filter(_is_error_code, inner.values())]
            record = {k: v for k, v in record.items() if k != name} | {"status_code": codes[0]} if codes else record
        elif len(record) == 1 and _is_bare(record[name]):
            record = _spelled(record[name])
    return {name: value for name, value in record.items() if name != "id" or "jsonrpc" not in record}


def _spelled(answer: Record) -> Record:
    filled = (("_".join(ids.words(name)), value) for name, value in answer.items() if value not in (None, "", [], {}))
    return {_SPELLINGS.get(name, name): value for name, value in filled}


def _is_bare(answer: Record) -> bool:
    return _spelled(answer).keys() <= _OF_THE_CALL


def _failed_status(call: Call, record: Record) -> str:
    """A word for failure that the call did not ask for, as `reject_claim` and `set_status(status="failed")` do."""
    for name in sorted(_STATUSES & record.keys()):
        status = "_".join(ids.words(value)) if isinstance(value := record[name], str) and len(value) < 40 else ""
        if _BROKE.fullmatch(status) or _FAILED.fullmatch(status):
            given = (value for value in call.arguments.values() if isinstance(value, str) and " " not in value)
            asked = ids.words(" ".join([call.name, *given])[:1000])
            is_asked = call.changes and any(w == status or (len(w) > 3 and verbs.echoes(w, status)) for w in asked)
            if not is_asked or status.rpartition("_")[0] in asked:  # but `payment_failed` is asked for by none
                return status
    return ""


def _is_error_code(value: Any) -> bool:
    return isinstance(value, int | str) and re.fullmatch(r"[45]\d\d", str(value)) is not None


def _is_given(call: Call, value: Any) -> bool:
    return ids.can_be_id(value) and str(value) in call.given


def _has_new_id(call: Call, record: Record) -> bool:
    """Of a thing that the call made, and not of one that its target points to."""
    new = [name for name, value in record.items() if ids.is_id_field(name) and not _is_given(call, value)]
    kinds = [ids.kind_of(name) for name in new if not ids.is_plumbing(name)]
    is_attempt = call.verb in _ATTEMPTS
    return (call.makes or is_attempt) and any(
        not kind or call.is_named_for(kind) or (is_attempt and ids.PARTIES.isdisjoint(kind)) for kind in kinds
    )
