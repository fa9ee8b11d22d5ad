"""What the turn before asked about a taste, and what a short reply to it says."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from graphmem.text.english.phrases import Phrases
from graphmem.text.english.tastes.parts import CONDITIONS, OCCASIONS, is_capital, parts, without_lead
from graphmem.text.english.tastes.stances import Reader, Stance
from graphmem.text.english.tastes.values import Value, Values
from graphmem.text.english.tokens import Token, sentences
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.text.protocol import Message

_MAX_CHARACTERS = 600  # that are read of the end of the turn before, and of the start of the reply
_MAX_REPLY_TOKENS = 10
_MAX_REMARK_TOKENS = 20
_OPINION = re.compile(
    r"(?:(?:how|what) (?:do|did) you (?:feel|think|like|find|make)(?: about| of)?|(?:what|how) about"
    r"|(?:any |your )?thoughts on|what (?:is|'s|are) your (?:opinion|take|view|thoughts) (?:of|on|about)"
    r"|have you (?:ever )?(?:tried|read|seen|watched|heard|played)) "
)
_FAVOURITE = re.compile(
    r"(?:(?:what|who|which) (?:is|'s|are) your|do you have a) (?:all-time )?(?:favou?rite|fave?|go-to|usual) "
)
_OPEN = re.compile(
    r"(?:what|which|who) (?P<noun>(?:[\w-]+ ){0,4}?)(?:do|are) you (?:\w+ly |most )?"
    r"(?P<verb>like|love|enjoy|into|prefer|dislike|hate|not like)(?: to \w+| \w+ing)?(?: to)?"
    r"(?: most| best| these days| for fun| in your (?:spare|free) time)?$|what are your (?:hobbies|interests)$"
)
_RELATIONS = {"dislike": "dislikes", "hate": "dislikes", "not like": "dislikes", "prefer": "prefers"}


class Question(NamedTuple):
    topic: tuple[Value, ...] = ()  # what "it" means in the reply, or the choices
    stance: Stance | None = None  # what "yes" says
    relation: str | None = None  # of a value that is given alone


class Thread:
    """The turns before a message. They are fetched only if it needs them."""

    def __init__(self, vocabulary: Vocabulary, phrases: Phrases, message: Message) -> None:
        self._vocabulary, self._values, self._message = vocabulary, Values(vocabulary, phrases), message

    def topic(self) -> tuple[Value, ...]:
        return self._question.topic

    def answers(self, first: Sequence[Token]) -> Iterator[Stance]:
        """What the opening of the message says as a reply. `first` is the first sentence that is said in earnest."""
        text = self._message.text
        opening = next(sentences(text[:_MAX_CHARACTERS]), [])  # with its "yeah", which is a filler elsewhere
        found = parts(self._vocabulary, text, without_lead(self._vocabulary, "pausing", opening))
        if not found or "?" in opening[-1].text or first[0].start > opening[-1].end + 1:
            return
        if any(part.link in {"but", *CONDITIONS, *OCCASIONS} for part in found[1:2]):
            return
        said, quote = " ".join(found[0].words).partition(" ,")[0], text[opening[0].start : found[-1].tokens[-1].end]
        agrees = self._vocabulary.pattern("agreeing").fullmatch(said) is not None
        if agrees or self._vocabulary.pattern("disagreeing").fullmatch(said):
            if asked := self._question.stance:
                changed = not agrees and (asked.changed or self._vocabulary.finds("change_of_taste", opening))
                yield replace(asked, state="holds" if agrees else "denied", quote=quote, changed=changed, times=())
        elif (values := self._alone(found[0].tokens)) and (relation := self._question.relation):
            choices = {value.text.lower() for value in self._question.topic}
            if not choices or all(value.text.lower() in choices for value in values):
                yield Stance(self._message.speaker, relation, "holds", values, quote)

    def _alone(self, said: list[Token]) -> tuple[Value, ...]:
        """The values of a reply such as "Probably jazz and blues"."""
        tokens, has = without_lead(self._vocabulary, "guessing", said), self._vocabulary.has
        found = parts(self._vocabulary, self._message.text, tokens)
        if not found or len(tokens) > _MAX_REPLY_TOKENS or found[0].is_clause or has("no_answer", tokens[0].word):
            return ()
        ends = [tokens[-1], *(token for token, after in pairwise(tokens) if after.word == ",")]  # "That's great, Jo"
        if any(has("quality", token.word) and token.text.islower() for token in ends):
            return ()
        return tuple(value for value in self._values.of(tokens) if not value.at_hand)

    @cached_property
    def _question(self) -> Question:
        turns, speaker = self._message.thread(), self._message.speaker
        if not turns or not (last := turns[-1].text):
            return Question()
        if turns[-1].speaker == speaker:
            return Question(self._left_off(last))
        if (asked := self._asked(last[-_MAX_CHARACTERS:])) is not None:
            return asked
        if len(turns) > 1 and turns[-2].speaker == speaker and turns[-2].text:
            topic = self._left_off(turns[-2].text)
            return Question(topic if self._stays_on(last, topic) else ())
        return Question()

    def _reader(self, text: str) -> Reader:
        speaker = self._message.speaker
        phrases = Phrases(Message(text, speaker, self._message.observed_at), self._vocabulary)
        return Reader(self._vocabulary, phrases, text, lambda said: speaker if said[-1].word == "i" else None)

    def _left_off(self, text: str) -> tuple[Value, ...]:
        """What "it" would have meant at the end of the speaker's own turn."""
        reader = self._reader(text := text[-_MAX_CHARACTERS:])
        for sentence in sentences(text):
            list(reader.stances(sentence))
        return reader.topic.values

    def _stays_on(self, remark: str, topic: tuple[Value, ...]) -> bool:
        """Whether someone's remark on the speaker's turn brings up nothing else."""
        own = {word for value in topic for word in value.text.lower().split()}
        said = [token for sentence in sentences(remark[:_MAX_CHARACTERS]) for token in sentence]
        offers = any(self._vocabulary.has("offering", token.word) for token in said)
        names_another = any(is_capital(b) and a.kind != "mark" and b.word not in own for a, b in pairwise(said))
        return len(said) <= _MAX_REMARK_TOKENS and not offers and not names_another

    def _asked(self, text: str) -> Question | None:
        """Of the turn's last question. None if it asks none."""
        questions = [sentence for sentence in sentences(text) if "?" in sentence[-1].text]
        if not questions:
            return None
        tokens, values = self._without_preamble(questions[-1][:-1]), self._reader(text).values
        said = " ".join(token.word for token in tokens)
        if found := _FAVOURITE.match(said):
            noun = values.trimmed(tokens[found[0].count(" ") :])
            relation = " ".join(["favorite", *(token.word for token in noun)])
            return Question(relation=relation if values.is_matter(noun) else None)
        if found := _OPEN.match(said):
            is_at_hand = any(self._vocabulary.has("at_hand", word) for word in (found["noun"] or "").split())
            return Question(relation=None if is_at_hand else _RELATIONS.get(found["verb"], "likes"))
        if found := _OPINION.match(said):
            return Question(tuple(values.of(tokens[found[0].count(" ") :])))
        return self._yes_or_no(text, tokens)

    def _without_preamble(self, tokens: list[Token]) -> list[Token]:
        starts = [
            0,
            *(at + 1 for at, token in enumerate(tokens[:-1]) if token.kind == "mark" or token.word in ("so", "and")),
        ]
        opens = self._vocabulary.words["question"] | {"still", "thoughts"}
        return tokens[next((at for at in starts if tokens and tokens[at].word in opens), 0) :]

    def _yes_or_no(self, text: str, tokens: list[Token]) -> Question:
        """ "Are you still into jazz?" is read as "I am still into jazz"."""
        words = [token.word for token in tokens]
        if words[:1] == ["still"]:
            verb, rest = ["am"], tokens
        elif words[:2] in (["do", "you"], ["are", "you"], ["did", "you"]) and words[2:3] != ["not"]:
            verb, rest = {"do": [], "are": ["am"], "did": ["did"]}[words[0]], tokens[2:]
        else:
            return Question()
        statement = [*(tokens[0]._replace(text=word, word=word) for word in ("i", *verb)), *rest]
        stance = next(self._reader(text).stances(statement), None)
        if stance is None or stance.state != "holds":
            return Question()
        if "or" in words:
            return Question(stance.values, relation=stance.relation)
        return Question(stance.values, replace(stance, changed=stance.changed or "still" in words))
