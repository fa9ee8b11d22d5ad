"""A stored text as it is shown: the passages that matched, less the words that no longer hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from graphmem.ledger import claims, search
from graphmem.ledger.log import Entry, Moment, Snapshot
from graphmem.recall.results import Evidence
from graphmem.recall.standing import Lapse, Standing, standing
from graphmem.recall.withholding import GAP, Part, Withholding, kept, overlap
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.values import names, times
from graphmem.values.passages import MAX_WHOLE, Span

LEFT_OUT = "an outdated part is left out"

_MAX_REASONS = 3


@dataclass(eq=False)
class Text:
    snap: Snapshot
    moment: Moment
    vocabulary: Vocabulary
    entry: Entry
    matched: Sequence[Span] = ()  # in order; by default, all of it
    place: int = -1
    doubt: str | None = None
    note: str | None = None

    def __post_init__(self) -> None:
        self.text, self.row = search.text_of(self.entry), search.row_of(self.entry)
        self._whole = 0, len(self.text)
        self.matched = self.matched or [self._whole]

    @cached_property
    def quoted(self) -> str:
        """The passages that matched, with nothing withheld."""
        return self._joined(self.matched, [])

    @cached_property
    def standing(self) -> Standing:
        is_listing = not self.row.prose and len(self.text) > MAX_WHOLE
        return standing(self.snap, self.entry, self.moment, self.quoted if is_listing else None)

    @cached_property
    def parts(self) -> list[Part]:
        return list(map(self._part, self.standing.lapses))

    @cached_property
    def matched_parts(self) -> list[Part]:
        return [part for part in self.parts if any(overlap(part.words, span) for span in self.matched)]

    @cached_property
    def _withholding(self) -> Withholding:
        return Withholding(self.text, self.standing.holding, self.vocabulary)

    def _part(self, lapse: Lapse) -> Part:
        if lapse.claim is None and lapse.is_taken_back:
            return Part(lapse, self._whole, self._whole)
        if lapse.claim is None:
            (seq,) = lapse.successors
            later = "" if claims.hidden_part(self.snap, seq) else search.text_of(self.snap.entry(seq))
            return self._withholding.of_text(lapse, later)
        if self.row.prose:
            return self._withholding.of_claim(lapse)
        return Part(lapse, self._whole if self._is_record_outdated else None, self._whole)

    @cached_property
    def _is_record_outdated(self) -> bool:
        """A tool's result has no clauses. It goes whole if it is short, and all that it lists has changed."""
        changed = {names.entity_id(lapse.claim.body["subject"]) for lapse in self.standing.lapses if lapse.claim}
        others = {names.entity_id(claim.body["subject"]) for claim in self.standing.holding} - changed
        roots = others - {claims.said_object(claim) for claim in self.standing.holding}
        return len(self.text) <= MAX_WHOLE and not roots

    @cached_property
    def _withheld(self) -> list[Span]:
        return [part.withheld for part in self.parts if part.withheld]

    @cached_property
    def has_rest(self) -> bool:
        """Whether anything is left of the passages that matched."""
        rest = (stretch for span in self.matched for stretch in kept(span, self._withheld))
        return not self._withheld or any(map(self._withholding.says_anything, rest))

    def words_of(self, parts: Sequence[Part]) -> str:
        return " … ".join(dict.fromkeys(self.text[slice(*span)] for span in sorted(part.words for part in parts)))

    def rest(self, is_whole: bool = False) -> str:
        return self._joined([self._whole] if is_whole else self.matched, self._withheld)

    def _joined(self, spans: Sequence[Span], withheld: list[Span]) -> str:
        said, last = "", 0
        for span in spans:
            said += " … " if span[0] > last else ""
            said, last = said + GAP.join(self.text[slice(*part)] for part in kept(span, withheld)), span[1]
        return said if spans == [self._whole] else (said + (" …" if last < len(self.text) else "")).strip()

    def evidence(self, text: str, passage: str, reason: str | None, stale: bool) -> Evidence:
        """With no score yet."""
        entry, row = self.entry, self.row
        return Evidence(
            id=entry.public_id,
            text=text,
            score=0.0,
            stale=stale,
            reason=reason,
            speaker=row.speaker,
            kind=row.kind,
            thread=self.snap.find(entry.body["run"]).public_id if "run" in entry.body else row.thread,
            observed_at=None if claims.is_untimed(self.snap, entry) else times.to_datetime(row.observed),
            recorded_at=times.to_datetime(row.recorded),
            parts={},
            fade=1.0,
            passage=passage,
            _place=entry.seq,
        )

    def as_it_stands(self) -> Evidence:
        """Without its outdated words. Where those cannot be told from the rest, it is marked instead."""
        unplaced = [part for part in self.matched_parts if not part.withheld]
        doubt = f"in part: {reasons(unplaced)}" if unplaced else self.doubt
        reason = doubt or (LEFT_OUT if self._withheld else self.note)
        return self.evidence(self.rest(is_whole=True), self.rest(), reason, doubt is not None)

    def as_it_was_said(self) -> Evidence:
        doubt = reasons(self.matched_parts) or self.doubt
        if any(part.lapse.is_taken_back for part in self.parts if part.lapse.claim):  # never true, so no history
            withheld = [part.withheld for part in self.parts if part.lapse.is_taken_back and part.withheld]
            text, passage = (self._joined(spans, withheld) for spans in ([self._whole], self.matched))
            return self.evidence(text, passage, doubt or self.note, doubt is not None)
        return self.evidence(self.text, self.quoted, doubt or self.note, doubt is not None)

    def as_withheld(self, parts: Sequence[Part]) -> Evidence:
        return self.evidence(self.text, self.words_of(parts), reasons(parts), True)


def reasons(parts: Sequence[Part]) -> str:
    found = list(dict.fromkeys(part.lapse.reason for part in parts))
    return "; ".join(found[:_MAX_REASONS]) + ("; and more" if len(found) > _MAX_REASONS else "")
