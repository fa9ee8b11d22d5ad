"""Works out what an erasure rewrites, and what it spares. It changes nothing."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from graphmem.facts.relations import built_in_relations
from graphmem.identity import resolve
from graphmem.ledger import claims, entities, outlines, runs
from graphmem.ledger.fold import family
from graphmem.ledger.lessons import Fallen
from graphmem.ledger.log import CLAIMS, TEXT_FIELDS, Entry, Snapshot, seq_of
from graphmem.ledger.outlines import Outline
from graphmem.runs.model import parsed
from graphmem.runs.secrets.masker import placeholder
from graphmem.upkeep.mentions import Mentions
from graphmem.upkeep.tombstones import TERMS, Tokens, Tombstones, terms, untyped
from graphmem.values import names, properties
from graphmem.values.names import Kind, Term, Value
from graphmem.values.receipts import Excerpt
from graphmem.values.rows import shorten

# Any field that is not listed here may hold what a user wrote. So a tombstone drops it, and a name is looked for in it.
_STRUCTURE = {"at", "observed_at", "run", "action", "previous", "number", "target", "observation", "span", "links"}
_STRUCTURE |= {"isolated", "format", "told", "status", "by", "erased", "relation", "salt", "properties", *TERMS}
_STRUCTURE |= {"account", "reading", "untimed"}
_VOCABULARY = ("kind", "tool", "outcome", "type", "domain")
_KINDS = {
    "add": "claim",
    "end": "claim",
    "observation": "text",
    "action": "step",
    "merge": "alias",
    "define": "relation",
}
_MAX_NAMELESS_DIGITS = 4  # "7" names nobody
_MAX_VALUES = 100  # that are looked for in the texts that stay
_EXCERPT = 200  # characters


class Plan:
    def __init__(self, snap: Snapshot) -> None:
        self._snap, self._tokens, self._mentions = snap, Tokens(), Mentions(())
        self._values = Mentions(())
        self._whole: set[int] = set()  # entries that become tombstones
        self._textless: set[int] = set()  # entries that stay, without their text
        self._texts: defaultdict[str, list[str]] = defaultdict(list)  # by run: what its task may repeat
        self._runs: set[str] = set()  # that lose something
        self._entities: set[int] = set()
        self._mentioning: set[range] = set()  # the segments that may name it
        self._heirs: dict[int, Term] = {}  # by erased entity: the first that was merged into it, and stays
        self._result_keys = lru_cache(maxsize=1)(self._read_keys)
        self.spared: set[str] = set()
        self.erased: list[Excerpt] = []
        self.doubtful: list[Excerpt] = []

    def take_by_id(self, targets: list[Entry]) -> None:
        """Another text may repeat an erased claim's value. It is a statement of its own, so it is only listed."""
        values = {names.spelling(each.body.get("object", "")) for each in targets if each.op in CLAIMS}
        self._values = Mentions(value for value in values if isinstance(value, str) and len(values) <= _MAX_VALUES)
        for target in targets:
            self._take(target)

    def _take(self, target: Entry) -> None:
        if target.op == "lesson":  # with its earlier revisions
            self._whole.update(e.seq for e in self._snap.by_key(target.ref or 0, "ref"))
        members = [target] if target.op in CLAIMS else family(self._snap, target)
        for member in members:
            stays = member.op == "action" and target.op != "run"  # a step keeps its place in the order
            (self._textless if stays else self._whole).add(member.seq)
        if (
            target.op in CLAIMS
            and "observation" in target.body
            and seq_of(target.body["observation"]) not in self._textless
        ):
            members.append(self._snap.entry(seq_of(target.body["observation"])))
            self._textless.add(members[-1].seq)
        for run in {member.body["run"] for member in members if "run" in member.body} - self._runs:
            self._runs.add(run)
            drafts = runs.withdrawn(self._snap, seq_of(run))  # any of which may repeat what is erased
            self._whole.update(each.seq for each in (*drafts, *runs.all_stated(self._snap, [d.seq for d in drafts])))
        for member in members:
            if "run" in member.body and member.body.get("text"):
                self._texts[member.body["run"]].append(member.body["text"])

    def take_entity(self, given: object) -> None:
        snap = self._snap
        name = str(getattr(given, "name", getattr(given, "value", given)))
        stand_in = placeholder(snap.keys, name)  # if it is a secret, this is what runs have of it
        ids = [id for each in (given, stand_in, Value(stand_in)) for id in resolve.to_read(snap, each, "subject", None)]
        meant = list(entities.several(snap, ids))
        meant = [entity for entity in meant if entity.kind == Kind.THING] or meant
        if len(distinct := [entity for entity in meant if not entity.part("scope")]) > 1:
            raise resolve.ambiguous(given, distinct)
        self._entities = {member for root in meant for member in entities.members(snap, root.id)}
        spellings = [str(e.name) for e in entities.several(snap, self._entities) if e.kind != Kind.OPAQUE]
        spellings += [name, stand_in]
        self._mentions = Mentions(each for each in spellings if len(each) > _MAX_NAMELESS_DIGITS or not each.isdigit())
        self._sort_other_names()
        self._mentioning = {outline.places for outline in outlines.every(snap) if self._may_mention(outline)}
        for entry in outlines.entries(snap, lambda outline: outline.places in self._mentioning, CLAIMS):
            naming = [term for term in terms(entry) if names.entity_id(term) in self._entities]
            if naming and all(self._is_only_a_word(entry, term, name) for term in naming):
                self.doubtful.append(_excerpt(entry, ["all"]))
            elif naming:
                self._take(entry)
                self._note_record(entry)
            elif self._in_relation(entry.body["relation"], entry):
                self._take(entry)

    def rewritten(self) -> list[Entry]:
        """The entries that change, as they will be. This also fills `erased` and `doubtful`."""
        found, fallen = [], Fallen()
        tombstones = Tombstones(self._snap, self._whole, self._entities, self._tokens, self._in_relation)
        for entry in outlines.entries(self._snap, self._may_change):
            body = self._new_body(entry, tombstones, fallen)
            for end in body.keys() & TERMS:
                body = {**body, end: self._with_clean_parts(body[end])}
            if body != entry.body:
                fallen.add(entry)
                found.append(entry._replace(body=body))
                if not entry.body.get("erased"):
                    changed = [name for name in entry.body if body.get(name) != entry.body[name]]
                    self.erased.append(_excerpt(entry, ["all"] if body.get("erased") else changed))
            left = [name for name in (*TEXT_FIELDS, "relation") if self._mentions.is_doubtful(str(body.get(name, "")))]
            left += ["properties"] * any(
                map(self._mentions.is_doubtful, _strings([*body.get("properties", {}).values()]))
            )
            left += [
                name for name in TEXT_FIELDS if name not in left and self._values.resembles(str(body.get(name, "")))
            ]
            if left and entry.op != "define":
                self.doubtful.append(_excerpt(entry, left))
        return found

    def _may_mention(self, outline: Outline) -> bool:
        """Each plain name in it is an entity's, and those have been sorted out. This looks at all its other text."""
        fields, mentions = self._snap.segment(outline.places.start).fields, self._mentions
        texts = set[str]()
        for name, column in fields.items():
            if dict in (kinds := set(map(type, column))):
                texts.update(_strings([[*cell.values()] for cell in column if isinstance(cell, dict)]))
            elif str in kinds and name not in TERMS:
                texts.update(set(column) - {None})
        vocabulary = outline.relations | {name for own in fields.get("properties", ()) if own for name in own}
        return (
            outline.names_any(self._entities)
            or any(map(mentions.may_be_in, vocabulary))
            or any(map(mentions.resembles, texts))
        )

    def _may_change(self, outline: Outline) -> bool:
        is_taken = not self._whole.isdisjoint(outline.places)
        return is_taken or outline.has_erased or outline.places in self._mentioning

    def _sort_other_names(self) -> None:
        """Some are names of other things, such as Alice Springs. Others are phrases that name the entity."""
        snap, mentions = self._snap, self._mentions
        alike = [e for e in entities.every(snap) if e.id not in self._entities and mentions.resembles(str(e.name))]
        phrases = []
        for other in alike:
            if mentions.is_other_name(name := str(other.name), is_literal=other.kind != Kind.THING):
                mentions.add_other(name, is_exact=bool(other.part("exact")))
                self.spared.add(name)
            else:
                phrases.append(other)
        said = (
            entry.body.get(label)
            for entry in snap.entries(ops=("observation", "action"))
            for label in ("speaker", "agent")
        )
        for speaker in filter(mentions.resembles, set(said) - {None}):
            if not mentions.is_own(speaker) and mentions.is_other_name(speaker):
                mentions.add_other(speaker)
                self.spared.add(speaker)
        for phrase in phrases:
            if mentions.in_text(str(phrase.name)):
                self._entities.add(phrase.id)
            else:
                self.spared.add(str(phrase.name))

    def _is_only_a_word(self, claim: Entry, term: Term, name: str) -> bool:
        """Names ignore case, so "I like ginger" was filed under Ginger. A caller's own claim means the name."""
        if not self._mentions.is_word_for(str(names.spelling(term)), name):
            return False
        if "observation" not in claim.body:
            return names.kind(term) == Kind.TEXT
        said = claims.source_of(self._snap, claim).body
        return not (self._mentions.in_text(said.get("text", "")) or self._mentions.is_speaker(said.get("speaker", "")))

    def _note_record(self, claim: Entry) -> None:
        """A record that had the name as a field, such as its `name` or its `email`, may be about the same person."""
        subject, object = claim.body["subject"], claim.body.get("object", "")
        is_field = names.kind(object) == Kind.TEXT or claim.body["relation"].lower().endswith(("name", "mail", "login"))
        if is_field and names.entity_id(subject) not in self._entities and names.kind(subject) == Kind.THING:
            if self._mentions.is_own(str(names.spelling(object))):
                self.spared.add(str(names.spelling(subject)))

    def _in_relation(self, relation: str, claim: Entry | None = None) -> bool:
        if relation in built_in_relations() or not self._mentions.may_be_in(relation):
            return False
        return self._mentions.in_relation(relation, self._result_keys(claim and claim.body.get("observation")))

    def _read_keys(self, observation: str | None) -> set[str]:
        text = self._snap.entry(seq_of(observation)).body.get("text", "") if observation else ""
        keys, waiting = set[str](), [parsed(text)]
        for value in waiting:
            if isinstance(value, dict):
                keys.update(value)
            waiting += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        return keys

    def _new_body(self, entry: Entry, tombstones: Tombstones, fallen: Fallen) -> dict[str, Any]:
        if entry.op in CLAIMS and (entry.seq in self._whole or entry.body.get("erased")):
            return tombstones.of(entry)
        if entry.op == "define":
            return tombstones.definition(entry)
        if entry.op == "lesson":
            return self._lesson(entry, fallen)
        return self._naming(entry) if entry.op in ("merge", "type") else self._scrubbed(entry)

    def _lesson(self, entry: Entry, fallen: Fallen) -> dict[str, Any]:
        """It goes whole, since it may put what it rests on in other words. It still closes those that it replaced."""
        body: dict[str, Any] = entry.body
        kept = {name: body[name] for name in ("kind", "id", "dropped") if name in body}
        said = (text for name in body.keys() - kept.keys() - {"problems"} for text in _strings(body[name]))
        if entry.seq in self._whole or fallen.bears(entry) or any(map(self._mentions.in_text, said)):
            return kept | {"erased": True}
        return body

    def _naming(self, entry: Entry) -> dict[str, Any]:
        """An alias, a merge or a type. One that loses a name stays in the log between tokens, where it does nothing."""
        body = dict(entry.body)
        ids = {end: names.entity_id(body[end]) for end in ("entity", "into") if end in body}
        gone = [end for end, id in ids.items() if id in self._entities]
        if entry.op == "type":
            if gone or self._mentions.in_label(body["type"], is_vocabulary=True):
                return {"entity": self._tokens.term(entry.seq), "type": "erased"}
        elif gone and claims.retraction(self._snap, entry.seq):  # its other name may be used nowhere else
            return {end: self._tokens.term((entry.seq, end)) for end in ids}
        elif gone == ["into"]:  # a phrase such as "Alice's husband" was the shown name of Bob, who stays
            heir = self._heirs.setdefault(ids["into"], body["entity"])
            return {
                "entity": self._tokens.term(ids["into"]) if heir is body["entity"] else body["entity"],
                "into": heir,
            }
        elif gone == ["entity", "into"] and ids["into"] in self._heirs:
            return {"entity": self._tokens.term(ids["entity"]), "into": self._heirs[ids["into"]]}
        return body | {end: self._tokens.term(ids[end]) for end in gone}

    def _scrubbed(self, entry: Entry) -> dict[str, Any]:
        whole, body, mentions = entry.seq in self._whole, dict(entry.body), self._mentions
        if mentions.in_text(body.get("text", "")) or mentions.is_speaker(body.get("speaker", "")):
            self._textless.add(entry.seq)
        for name in body.keys() - _STRUCTURE - ({"kind"} if "run" in body else set()):
            if name in TEXT_FIELDS:
                goes = whole or entry.seq in self._textless or any(map(mentions.in_text, _strings(body[name])))
            else:
                goes = whole or any(mentions.in_label(label, name in _VOCABULARY) for label in _strings(body[name]))
            if goes:
                del body[name]
        if "properties" in body:
            body["properties"] = self._without_mentions(body["properties"])
        if "task" in body and any(body["task"] in text for text in self._texts.get(entry.id, ())):
            del body["task"]
        if entry.op == "observation":
            body.setdefault("kind", "erased")
        if "links" in body:
            body["links"] = [[source, rule, self._via(body, source, rule, via)] for source, rule, via in body["links"]]
        return {**body, "erased": True} if whole else body

    def _without_mentions(self, described: dict[str, Any]) -> dict[str, Any]:
        def is_named(name: str, value: object) -> bool:
            in_name = self._mentions.may_be_in(name) and self._mentions.in_relation(name, set())
            return in_name or (isinstance(value, str) and self._mentions.in_text(value))

        left = {name: value for name, value in described.items() if not is_named(name, value)}
        token = {properties.ERASED: self._tokens["properties", properties.to_text(described)]}
        return described if left == described else dict(sorted((left | token).items()))

    def _via(self, action: dict[str, Any], source: str, rule: str, via: str) -> str:
        """A link's evidence quotes both the step's input and what the step used. A belief's is only a claim's id."""
        is_silenced = "input" not in action or seq_of(source) in self._whole or seq_of(source) in self._textless
        return "" if rule != "belief" and (is_silenced or self._mentions.in_label(via)) else via

    def _with_clean_parts(self, term: Term) -> Term:
        """Another thing stays, but not a type or a key that has the name. A token still tells it from namesakes."""
        if isinstance(term, dict) and self._mentions.in_label(term.get("key", ""), is_vocabulary=True):
            term = {**term, "key": self._tokens["key", term["key"]]}
        is_named = isinstance(term, dict) and self._mentions.in_label(term.get("type", ""), is_vocabulary=True)
        return untyped(term) if is_named else term


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)


def _excerpt(entry: Entry, parts: list[str]) -> Excerpt:
    body = entry.body
    if entry.op in CLAIMS:
        text = claims.observation_fields(entry)[2] or ""
    elif entry.op in ("merge", "type"):
        text = " = ".join([*(str(names.spelling(term)) for term in terms(entry)), *_strings(body.get("type"))])
    else:
        shown = [*parts, "text", "input", "task", "relation", "name", "outcome"]
        text = next((body[name] for name in shown if isinstance(body.get(name), str)), "")
    return Excerpt(entry.public_id, _KINDS.get(entry.op, entry.op), tuple(parts), shorten(text, _EXCERPT))
