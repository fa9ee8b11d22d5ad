"""A message as the readers of open relations, events and tasks see it: sentences, and which of them are meant.

They read around one word, such as an amount, wherever it stands in a sentence, and so need no clauses.
"""

import re
from bisect import bisect
from collections.abc import Sequence
from functools import cached_property

from graphmem.text.english import amounts, dates
from graphmem.text.english.clauses import MAX_JEST, MAX_SENTENCE_TOKENS, MAX_STORY
from graphmem.text.english.tokens import Token, sentences, words
from graphmem.text.english.vocabulary import Vocabulary
from graphmem.text.protocol import Message

AMOUNT = "¤"  # the word of a token that is an amount

# A full stop that ends no sentence: that of "Inc. was", of "Sr.'s", of "Mt. Fuji" and of "I. M. Pei".
_INNER_STOP = re.compile(
    r"\b(?:Jr|Sr|Inc|Ltd|Co|Corp|Bros|Univ|Dept|Ave|Ph\.D|[A-Z])(?P<stop>\.)(?=[,'’]| [a-z(&])"
    r"|\b(?:Mt|Ft|Gen|Sen|Rep|Gov|Rev|Capt|Lt|Col|Sgt|Vol|Bros(?=\. (?:Pictures|Records|Studios))"
    r"|I(?=\. [A-Z]\.)|No(?=\. \d))"
    r"(?P<title>\.)(?= \w)|\b[A-Z]\w{1,20}(?P<mark>!)(?= (?:is|was|has)\b|['’]s\b)"
)

Sentence = list[Token]


def is_capital(token: Token) -> bool:
    """Whether a word has a capital, as "Paris" and "iPhone" do, or is in a script that has none."""
    return (
        token.kind == "word"
        and token.word not in (AMOUNT, "i")
        and not token.text.islower()
        and token.text[0].isalpha()
    )


class Prose:
    def __init__(self, message: Message, vocabulary: Vocabulary) -> None:
        self.message, self.vocabulary, self.text = message, vocabulary, message.text
        self.kinds, self.has, self.finds = vocabulary.words, vocabulary.has, vocabulary.finds
        self.amounts = {amount.start: amount for amount in amounts.find(self.text)}
        self.sentences = [
            [self._restored(token) for token in sentence] if len(sentence) <= MAX_SENTENCE_TOKENS else []
            for sentence in sentences(self._masked())
        ]

    def _masked(self) -> str:
        """The text with each amount as one word, and with no full stop inside a sentence."""
        letters = list(self.text)
        for found in _INNER_STOP.finditer(self.text):
            letters[found.end() - 1] = "_"
        for start, amount in list(self.amounts.items()):
            if re.match(r" (?:ago|back|later|earlier)\b", self.text[amount.end : amount.end + 9]):
                del self.amounts[start]
            else:
                letters[start : amount.end] = "_" * (amount.end - start)
        return "".join(letters)

    def _restored(self, token: Token) -> Token:
        said = self.text[token.start : token.end]
        if token.kind == "quote":
            return token._replace(text=said[1:-1]) if said[1:-1].strip() else token._replace(text=said, kind="mark")
        if token.start in self.amounts:
            return token._replace(text=said, word=AMOUNT)
        if token.word == AMOUNT:
            return token._replace(word="*")
        return token if said == token.text else token._replace(text=said, word=said.lower())

    def spelled(self, tokens: Sequence[Token]) -> str:
        return " ".join(self.quote(tokens).split())

    def quote(self, tokens: Sequence[Token]) -> str:
        said = [token for token in tokens if token.kind != "mark" or token.word == ")"] or tokens
        return self.text[said[0].start : said[-1].end]

    def opening(self, kind: str, tokens: Sequence[Token]) -> int:
        """How many of the first tokens are an entry of a list."""
        found = self.vocabulary.pattern(kind).match(" ".join(words(tokens)))
        length, count = found.end() if found else 0, 0
        while length > 0:
            length, count = length - len(tokens[count].word) - 1, count + 1
        return count

    def timing(self, token: Token, lean: dates.Lean) -> dates.Timing | None:
        return dates.timing(token.text, self.message.observed_at, lean)

    def is_meant(self, index: int, upto: int | None = None) -> bool:
        """Whether a sentence, as far as a token, is no joke, story, rumour or quotation, and is not taken back."""
        start, following = self.sentences[index][0].start, self.sentences[index + 1 : index + 2]
        if following and self.finds("denial", following[0]) and AMOUNT not in words(following[0]):
            return False  # "No wait, it was $12" only amends it
        jests, stories = self._silencing
        is_jest = bisect(jests, start - MAX_JEST) != bisect(jests, start + MAX_JEST)
        is_story = bisect(stories, start - MAX_STORY) != bisect(stories, start)
        return not (is_jest or is_story or self._says("unreal", self.sentences[index][:upto]))

    @cached_property
    def _silencing(self) -> tuple[list[int], list[int]]:
        """Where the sentences start that mark a joke, and those that begin a story or words that are only shown."""
        said = [sentence for sentence in self.sentences if sentence]
        stories = [each[0].start for each in said if self._says("fiction", each) or self.finds("showing", each)]
        return [each[0].start for each in said if self._says("jest", each)], stories

    def _says(self, kind: str, tokens: Sequence[Token]) -> bool:
        """Titles do not count: "Pulp Fiction" starts no story."""
        titled = {at for at in range(1, len(tokens)) if tokens[at].text.istitle() and tokens[at].word != "i"}
        titled |= {0} if 1 in titled and tokens[1].kind == "word" and not self.opening("framing", tokens) else set()
        said = " ".join("_" if at in titled else token.word for at, token in enumerate(tokens))
        return self.vocabulary.pattern(kind).search(self.vocabulary.pattern("no_story").sub("_", said)) is not None

    def is_asserted(self, before: Sequence[Token]) -> bool:
        """Whether the words before a clause leave it the speaker's own statement."""
        return not self.finds("embedding", before)
