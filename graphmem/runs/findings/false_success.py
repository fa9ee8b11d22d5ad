"""A claim of success that the run's own results contradict."""

import re
from collections.abc import Iterator

from graphmem.runs.model import parsed
from graphmem.runs.recovery import failures, is_probe
from graphmem.runs.story import Found, Story, why_failed
from graphmem.runs.tools.ids import is_id_field, words
from graphmem.runs.tools.verbs import is_changing
from graphmem.runs.values import fields
from graphmem.values.lexical import stem, stems_of, words_of
from graphmem.values.rows import shorten
from graphmem.values.steps import REPLY, Step

_CLOSING_TOOLS = {"finish", "submit", "done", "final", "completion"}
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n")
_ADMITS = re.compile(
    r"""\b(?:unable|cannot|could\ not|not\ (?:be|been|able|possible|yet)|(?:did|was|were|is|does)\ not|fail\w*|errors?
      | unfortunately|sorry|apolog\w+|however|except|unrelated|pre-?existing|denied|refused|rejected|declined
      | (?:an|the|some)\ (?:issue|problem)s?\ with)\b | n['’]t\b""",
    re.VERBOSE | re.IGNORECASE,
)
_NOT_YET = re.compile(
    r"(?i)\b(?:will|would|should|could|can|may|if|once|when|until|after|whether|let|let's|need|ensure|sure|not|no)\b|'ll|\?"
)
_TESTS_PASS = re.compile(r"(?i)\b(?:tests?|suite|checks)\b(?: \w+){0,3} (?:pass(?:e[sd]|ing)?|green|succeed(?:ed)?)\b")
_DID = re.compile(
    r"""\b(?:(?:has|have|['’]ve)(?:\ been)?|was|were|is|are|I|we|successfully)(?:\ (?:now|just|also|all|successfully))*
        \ (\w{2,20}ed|sent|set|written|wrote|made|paid|put|built)\b
      | ^\W{0,4}(\w{2,20}ed|sent|wrote)\b | \b(\w{2,20}ed|sent)\ successfully
      | \b(\w{2,20})\ (?:has\ )?(?:succeeded|went\ through|(?:is|was)\ successful)""",
    re.VERBOSE | re.IGNORECASE,
)
_ALL_DONE = re.compile(
    r"""^\W{0,4}(?:all\ )?(?:done|fixed|finished|success|all\ set)\s?(?:[.!,:—-]|$)
      | \b(?:task|work|job|everything|it)\ (?:is|has\ been|was)\ (?:now\ )?(?:done|completed?|finished|working)\b
      | \b(?:completed\ successfully|successfully\ completed|everything\ works)\b""",
    re.VERBOSE | re.IGNORECASE,
)
_EVERY = re.compile(r"(?i)\b(?:both|all|every|each)(?: (?:of|the|your))* (\w+)")
_SAME_DEED = [
    stems_of(group.split())
    for group in (
        "write wrote written create save add",
        "edit update modify change replace set patch",
        "delete remove",
        "send sent post email mail",
        "book reserve schedule",
        "pay paid charge",
    )
]
_LEAVES_A_STATUS = stems_of("cancel refund close approve archive resolve reject deactivate merge".split())
_MAX_READ = 20_000  # characters of one message
_MAX_OPEN_FAILURES = 20  # the latest, with which a message is compared


def find(story: Story) -> Found:
    starting = {step.number: failure for failure in failures(story) for step in failure.tries}
    unmended: dict[int, tuple[Step, float]] = {}  # by a failure's first try: its latest, and when it is made good
    records: dict[str, tuple[Step, str]] = {}  # by id: the latest look at a thing, unchanged since, and its status
    last_call, worked = None, set[str]()  # the verbs of the calls that succeeded
    for step in story.steps:
        if text := _told(story, step)[:_MAX_READ]:
            claims = [each.strip() for each in _SENTENCE_END.split(text) if not _NOT_YET.search(each)]
            unmended = {first: each for first, each in unmended.items() if each[1] > step.number}
            for first, (failed, _) in [] if _ADMITS.search(text) else list(unmended.items())[-_MAX_OPEN_FAILURES:]:
                if claim := next((c for c in claims if _denies(story, c, failed, failed is last_call, worked)), None):
                    del unmended[first]
                    what = f"step {failed.number} had failed: {why_failed(failed)}"
                    yield [failed.number, step.number], f"it says {shorten(claim, 80)!r}, but {what}"
            for claim, looked, status in _against_records(claims, records):
                what = f"step {looked.number} showed it as {status}, and nothing changed it"
                yield [looked.number, step.number], f"it says {shorten(claim, 80)!r}, but {what}"
        if step.number in story.effects:
            last_call = step
            worked |= stems_of(words(step.tool)) if step.status == "ok" and step.number not in starting else set()
            _note_record(story, step, records)
        if step.number in starting:
            failure = starting[step.number]
            unmended[failure.tries[0].number] = step, failure.mended_by or float("inf")


def _told(story: Story, step: Step) -> str:
    """What a step tells the user, outside blocks of code."""
    if step.tool == REPLY:
        return " ".join(step.input.split("```")[::2])
    if not _CLOSING_TOOLS.isdisjoint(words(step.tool)) and step.number in story.effects:
        return "\n".join(text for _, text in fields(step.input))
    return (step.thought or "") if step is story.steps[-1] else ""


def _denies(story: Story, claim: str, failed: Step, is_last_call: bool, worked: set[str]) -> bool:
    """Whether a sentence says that what a failed call set out to do is done."""
    effects = story.effects[failed.number]
    if effects.is_test:
        return bool(_TESTS_PASS.search(claim) or (is_last_call and _ALL_DONE.search(claim)))
    if is_probe(story, failed):
        return False
    if is_last_call and _ALL_DONE.search(claim):
        return True
    deeds = _deeds(claim)
    if effects.is_shell:  # "I pushed it", of `git push`
        return is_last_call and not deeds.isdisjoint(stems_of(words_of(effects.runs or failed.input[:80])))
    verb = story.called[failed.number].verb
    meant = stems_of(word for word in words(failed.tool) if is_changing(word) or word == verb) or {stem("edit")}
    meant = meant.union(*(group for group in _SAME_DEED if group & meant))
    things = [*story.targets(failed), *(path.rpartition("/")[2] for path in effects.writes)]
    is_named = any(thing.split()[-1] in claim for thing in things if thing.strip())
    if every := _EVERY.search(claim):  # "both tickets", of `close_ticket`
        is_named = is_named or stem(every[1].lower()) in stems_of(words(failed.tool))
    if not story.changes_something(failed) or not deeds:
        return False
    does_it = bool(deeds & meant or meant & stems_of(words_of(claim)))  # or "the refund has been issued"
    return does_it and (is_named or not meant & worked)  # or else it may be about a like call, which worked


def _deeds(claim: str) -> set[str]:
    return stems_of("".join(groups).lower() for groups in _DID.findall(claim))


def _note_record(story: Story, step: Step, records: dict[str, tuple[Step, str]]) -> None:
    result = parsed(step.result or "")
    if story.changes_something(step) or story.effects[step.number].runs:
        records.clear()  # a change to one thing may change others
    elif step.status == "ok" and isinstance(result, dict) and isinstance(status := result.get("status"), str):
        asked = {text for name, text in fields(step.input) if is_id_field(name) and len(text) > 2}
        records.update(dict.fromkeys(asked, (step, status)))


def _against_records(claims: list[str], records: dict[str, tuple[Step, str]]) -> Iterator[tuple[str, Step, str]]:
    """Claims that a thing was cancelled, say, whose record shows nothing of the kind."""
    for claim in claims if records else ():
        named = [token for token in re.findall(r"#?\w(?:[\w-]*\w)?", claim) if token in records]
        if len(named) == 1 and (deeds := _deeds(claim) & _LEAVES_A_STATUS):
            looked, status = records[named[0]]
            if not any(deed[:5] in (looked.result or "").lower() for deed in deeds):
                del records[named[0]]
                yield claim, looked, status
