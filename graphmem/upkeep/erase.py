"""Erasure: the one rewrite of the log, after which everything derived is folded and written afresh."""

import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from graphmem.facts import receipts, taking_back
from graphmem.graph import cache
from graphmem.identity import resolve
from graphmem.ledger import bodies, entities, facts, search
from graphmem.ledger.entities import Known
from graphmem.ledger.fold import family
from graphmem.ledger.lessons import Fallen
from graphmem.ledger.log import CLAIMS, TEXT_FIELDS, Entry, seq_of
from graphmem.ledger.transaction import Ledger, Transaction
from graphmem.values import names
from graphmem.values.errors import InputError, NotFoundError, quoted
from graphmem.values.names import Kind, Term
from graphmem.values.records import Receipt

_LABELS = ("source", "speaker", "thread", "id", "agent", "outcome", "tool", "task_id", "domain")
_TERMS = ("subject", "object", "entity", "into")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")


def erase(ledger: Ledger, ids: Sequence[object], entity: object, close_graphs: Callable[[], None]) -> Receipt:
    if not ids and entity is None:
        raise InputError("erase needs an id, or entity=name")
    if ledger.in_transaction:
        raise InputError("erase rewrites the store's files, so it cannot be part of a batch")
    with ledger.write() as tx:
        erasure = _Erasure(tx)
        for id in ids:
            erasure.take(taking_back.target(tx, id, "erase"))
        if entity is not None:
            erasure.take_entity(entity)
        entry = erasure.apply()
    close_graphs()
    uncleared = clear_copies(ledger)  # even if nothing was left to erase: an earlier call may have died just here
    ledger.reclaim()
    if entry is None:
        raise NotFoundError(f"nothing names {quoted(entity)}")
    return replace(receipts.bare(entry), uncleared=tuple(uncleared), spared=tuple(sorted(erasure.spared)))


def clear(ledger: Ledger, close_graphs: Callable[[], None]) -> list[str]:
    if ledger.in_transaction:
        raise InputError("clear rewrites the store's files, so it cannot be part of a batch")
    with ledger.write(begin_log=False) as tx:
        tx.clear()
    close_graphs()
    ledger.reclaim()
    return clear_copies(ledger)


def clear_copies(ledger: Ledger) -> list[str]:
    """Leave nothing that the log has lost in any file. Gives those that would not be cleared."""
    with ledger.read(follow=False) as snap:
        ns = snap.ns
    # The file first: that waits for every reader of an older commit, so none can build a graph afterwards.
    return ledger.database.scrub() + cache.clear(ledger.database.folder, ns) + search.purge(ledger)


class _Erasure:
    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._asked = False
        self.spared: list[str] = []
        self._whole: set[int] = set()  # entries that become tombstones
        self._textless: set[int] = set()  # entries that stay, without their text
        self._texts: defaultdict[str, list[str]] = defaultdict(list)  # by run: what its task may repeat
        self._entities: set[int] = set()
        self._naming: Callable[[str], bool] = lambda text: False
        self._tokens: defaultdict[object, dict[str, str]] = defaultdict(lambda: {"opaque": secrets.token_hex(8)})

    def take(self, target: Entry) -> None:
        self._asked = True
        if target.op == "lesson":  # with its earlier revisions
            self._whole.update(e.seq for e in self._tx.by_key(target.ref or 0, "ref"))
        members = family(self._tx, target)
        for member in members:
            stays = member.op == "action" and target.op != "run"  # a step keeps its place in the order
            (self._textless if stays else self._whole).add(member.seq)
        if target.op in CLAIMS and "observation" in target.body:
            members.append(self._tx.entry(seq_of(target.body["observation"])))
            self._textless.add(members[-1].seq)
        for member in members:
            if "run" in member.body and member.body.get("text"):
                self._texts[member.body["run"]].append(member.body["text"])

    def take_entity(self, given: object) -> None:
        tx = self._tx
        meant = list(entities.several(tx, resolve.to_read(tx, given, "subject", None)))
        meant = [entity for entity in meant if entity.kind == Kind.THING] or meant
        if len(distinct := [entity for entity in meant if not entity.part("scope")]) > 1:
            raise resolve.ambiguous(given, distinct)
        self._entities = {member for root in meant for member in entities.members(tx, root.id)}
        spellings = [str(e.name) for e in entities.several(tx, self._entities) if e.kind != Kind.OPAQUE]
        spellings.append(str(getattr(given, "name", getattr(given, "value", given))))
        pattern = _pattern(name for name in spellings if len(name) > 4 or not name.isdigit())  # "7" names nobody
        others = [e for e in entities.every(tx) if e.id not in self._entities and pattern.search(_plain(str(e.name)))]
        # "Alice Springs" is something else, but "lunch with Alice" is text that names Alice.
        self._entities |= {other.id for other in others if not _is_own_name(other)}
        self.spared = [str(e.name) for e in others if _is_own_name(e) and not pattern.fullmatch(_plain(str(e.name)))]
        spared = _pattern(self.spared)
        self._naming = lambda text: bool(pattern.search(spared.sub(" ", _plain(text))))
        for entry in tx.entries(ops=CLAIMS):
            if not self._entities.isdisjoint(map(names.entity_id, _terms(entry))):
                self.take(entry)

    def apply(self) -> Entry | None:
        tx, rewritten, fallen = self._tx, [], Fallen()
        tombstones = _Tombstones(tx, self._whole, self._entities, self._tokens)
        for entry in tx.entries():
            if any(self._naming(entry.body.get(part) or "") for part in ("text", "speaker")):
                self._textless.add(entry.seq)
            if entry.op in CLAIMS and (entry.seq in self._whole or entry.body.get("erased")):
                body = tombstones.of(entry)
            elif entry.op == "lesson":
                body = self._lesson(entry, fallen)
            else:
                body = self._scrubbed(entry)
            if body != entry.body:
                fallen.add(entry)
                rewritten.append(entry._replace(body=body))
        if not rewritten and not self._asked:
            return None
        for entry in rewritten:
            tx.rewrite(entry)
        entry = tx.append("erase", bodies.Erase(rewrote=[entry.seq for entry in rewritten]))
        tx.refold()
        return entry

    def _lesson(self, entry: Entry, fallen: Fallen) -> dict[str, Any]:
        """It goes whole, since it may put what it rests on in other words. It still closes those that it replaced."""
        body: dict[str, Any] = entry.body
        said = [body.get(name) or "" for name in ("name", "text", "domain")] + body.get("actions", [])
        if entry.seq in self._whole or fallen.bears(entry) or any(map(self._naming, said)):
            return {name: body[name] for name in ("kind", "id", "dropped") if name in body} | {"erased": True}
        return body

    def _scrubbed(self, entry: Entry) -> dict[str, Any]:
        whole, body = entry.seq in self._whole, dict(entry.body)
        silenced = whole or entry.seq in self._textless
        for name in (*TEXT_FIELDS, *_LABELS):
            if name in body and (whole or (silenced and name in TEXT_FIELDS) or self._naming(str(body[name]))):
                del body[name]
        if "task" in body and any(body["task"] in text for text in self._texts.get(entry.id, ())):
            del body["task"]
        if "links" in body:
            body["links"] = [
                [
                    source,
                    rule,
                    via
                    if rule == "belief" or not ("input" not in body or self._silenced(source) or self._naming(via))
                    else "",
                ]
                for source, rule, via in body["links"]
            ]
        for name in ("entity", "into"):
            if name in body and names.entity_id(body[name]) in self._entities:
                body[name] = self._tokens[names.entity_id(body[name])]
                if "type" in body:
                    body["type"] = "erased"
        return {**body, "erased": True} if whole else body

    def _silenced(self, id: str) -> bool:
        return seq_of(id) in self._whole or seq_of(id) in self._textless


class _Tombstones:
    """An erased claim keeps its times and its place in its slot, so that nothing older comes back.

    It keeps a name only while some surviving entry has that name too. It keeps its object only where a
    surviving claim of the same slot depends on the two being alike.
    """

    def __init__(self, tx: Transaction, erased: set[int], gone: set[int], tokens: dict[object, dict[str, str]]) -> None:
        self._tx, self._tokens = tx, tokens
        self._erased = erased | {e.seq for e in tx.entries(ops=CLAIMS) if e.body.get("erased")}
        claims = [entry for entry in map(tx.entry, self._erased) if entry.op in CLAIMS]
        subjects = {names.entity_id(claim.body["subject"]) for claim in claims} - gone
        self._alike: dict[tuple[int, str, int], list[Entry]] = {self._value(claim): [] for claim in claims}
        self._subjects: dict[int, Term] = {}
        self._relations: set[str] = set()
        relations = {claim.body["relation"] for claim in claims}
        for entry in tx.entries(ops=("add", "end", "define", "merge", "type")):
            if entry.seq not in self._erased:
                self._relations.update([entry.body.get("relation", ""), *entry.body.get("depends_on", ())])
                for term in _terms(entry):
                    if (id := names.entity_id(term)) in subjects:
                        self._subjects.setdefault(id, _untyped(term))
                if entry.op in CLAIMS and entry.body["relation"] in relations:
                    self._alike.get(self._value(entry), []).append(entry)

    def of(self, claim: Entry) -> dict[str, Any]:
        old, subject, relation = claim.body, claim.body["subject"], claim.body["relation"]
        kept = ("valid_from", "valid_to", "at", "observed_at", "status", "observation")
        body = {name: old[name] for name in kept if name in old} | {"erased": True}
        body["subject"] = self._subjects.get(names.entity_id(subject)) or self._opaque(
            subject, names.entity_id(subject)
        )
        if relation not in self._relations and not re.fullmatch(r"\?[0-9a-f]{16}", relation):
            relation = "?" + self._tokens["relation", relation]["opaque"]
        body["relation"] = relation
        if "object" in old:
            alike = self._alike[self._value(claim)]
            needed = alike and self._interacts(claim, alike)
            body["object"] = (
                _untyped(alike[0].body["object"]) if needed else self._opaque(old["object"], self._value(claim))
            )
        return body

    def _interacts(self, claim: Entry, alike: list[Entry]) -> bool:
        if any(entry.op == "end" or "valid_to" in entry.body for entry in (claim, *alike)):
            return True
        return facts.ever_shared(self._tx, claim.seq, [entry.seq for entry in alike])

    def _opaque(self, term: Term, identity: object) -> Term:
        return term if names.kind(term) == Kind.OPAQUE else self._tokens[identity]

    def _value(self, claim: Entry) -> tuple[int, str, int]:
        subject, *object = (entities.canonical(self._tx, names.entity_id(term)) for term in _terms(claim))
        return subject, claim.body["relation"], object[0] if object else 0


def _terms(entry: Entry) -> Iterator[Term]:
    return (entry.body[name] for name in _TERMS if name in entry.body)


def _untyped(term: Term) -> Term:
    if isinstance(term, dict) and "type" in term:
        rest = {part: value for part, value in term.items() if part != "type"}
        return rest if len(rest) > 1 else str(rest["name"])
    return term


def _is_own_name(entity: Known) -> bool:
    """Whether this is the name of some other thing, as opposed to a phrase or a literal."""
    name = str(entity.name)
    proper = all(not word[0].islower() for word in name.split()) and not re.search(r"['’]s\b", name)
    return entity.kind != Kind.TEXT and (proper or len(name.split()) == 1) and not re.search("[@:/]", name)


def _plain(text: str) -> str:
    """Folded, and with JSON's escapes undone: a tool result may spell Zoë as Zo\\u00eb."""
    if "\\" in text:
        decoded = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
        text += " " + decoded.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return names.fold(text)


def _pattern(spellings: Iterable[str]) -> re.Pattern[str]:
    """Matches any of the names as whole words, however the words are joined."""

    def edge(character: str) -> str:
        # Scripts from Thai onward write words without spaces, or attach particles to them.
        return (
            ""
            if not character.isalnum() or character >= "\u0e00"
            else r"[^\W\d_]"
            if character.isalpha()
            else r"[^\W_]"
        )

    choices = []
    for name in sorted({names.fold(spelling) for spelling in spellings} - {""}, key=len, reverse=True):
        before, after = edge(name[0]), edge(name[-1])
        words = r"[\W_]*".join(map(re.escape, name.split()))
        choices.append(f"(?<!{before})" * bool(before) + words + f"(?!{after})" * bool(after))
    return re.compile("|".join(choices) or "(?!)")
