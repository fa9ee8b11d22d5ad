"""Which parts of a sentence are said in earnest, by the speaker, and without a condition."""

from collections.abc import Sequence

from graphmem.text.english.tastes.parts import CONDITIONS, OCCASIONS, Part, is_capital
from graphmem.text.english.vocabulary import Vocabulary

_SETTINGS = ("in", "at", "for", "on", "during")
_MAX_TAG_WORDS = 4  # ", he said", ", don't I?"


def asserted(vocabulary: Vocabulary, parts: Sequence[Part], is_question: bool) -> int:
    """How many parts come before a question, a condition, or someone else's words."""
    if any(_is_unreal(vocabulary, part) for part in parts):
        return 0
    for at, part in enumerate(parts):
        is_tag = at == len(parts) - 1 and len(part.words) <= _MAX_TAG_WORDS
        if part.link in CONDITIONS or _follows_a_name(vocabulary, part):
            return at
        if is_question and part.words[0] in vocabulary.words["question"]:
            return 0 if is_tag and part.words[0] in vocabulary.words["auxiliary"] and "you" not in part.words else at
        if _reports(vocabulary, part):
            return 0 if is_tag else at
    return 0 if is_question else len(parts)


def _is_unreal(vocabulary: Vocabulary, part: Part) -> bool:
    """A wish or a rumour, but not the title "Field of Dreams"."""
    doubts = (span for span in vocabulary.spans("unreal", part.tokens) if not _is_title(part, span[-1]))
    return not all(vocabulary.finds("harmless", part.tokens[span.start : span.stop]) for span in doubts)


def _is_title(part: Part, at: int) -> bool:
    return at > 0 and part.tokens[at].text.istitle()


def _follows_a_name(vocabulary: Vocabulary, part: Part) -> bool:
    """ "Bob: I hate jazz"."""
    label = part.before
    if part.link != ":" or part.words[0] != "i" or label is None or label.is_clause:
        return False
    return is_capital(label.tokens[-1]) and vocabulary.words["heading"].isdisjoint(label.words)


def _reports(vocabulary: Vocabulary, part: Part) -> bool:
    at = next((at for at, word in enumerate(part.words[:5]) if word in vocabulary.words["report"]), None)
    if at is None or is_capital(part.tokens[at]) or part.words[at].startswith(("seem", "read")):
        return False
    if at == 0:
        return part.words[0] in ("said", "says")
    is_own = not {"i", "me", "you"}.isdisjoint(part.words[:at]) or part.words[0] in ("speaking", "talking")
    return not is_own or part.words[at] in ("told", "lied", "heard")


def is_passing(vocabulary: Vocabulary, part: Part) -> bool:
    """Whether what a part says is of one day, of childhood, hedged, or ironic."""
    if any(not _is_title(part, span.start) for span in vocabulary.spans("fleeting_taste", part.tokens)):
        return True
    opener = part.opener.tokens if part.opener else []
    if _is_occasion(part) or vocabulary.finds("fleeting_taste", opener):
        return True
    if part.after and part.after.link in CONDITIONS and part.after.words[0] not in ("you", "that", "anyone"):
        return True
    if any(other and other.link == "when" and other.words[1:2] in (["was"], ["were"]) for other in part.neighbours):
        return "used" not in part.words
    is_stressed = any(token.text == "LOVE" for token in part.tokens)
    is_stressed |= len(opener) == 1 and vocabulary.has("ironic", opener[0].word)
    return is_stressed and "just" in part.words  # "Great, I just love queues"


def is_qualified(vocabulary: Vocabulary, part: Part) -> bool:
    """Whether it is said of some occasions only: "when I travel", "at work"."""
    if any(other and _is_occasion(other) for other in part.neighbours):
        return True
    own = part.words[: part.words.index("i")] if "i" in part.words else []
    settings = (words for words in (own, part.opener.words if part.opener else []) if words)
    return any(words[0] in _SETTINGS and not vocabulary.has("no_setting", words[-1]) for words in settings)


def _is_occasion(part: Part) -> bool:
    return part.link in OCCASIONS and part.words[:2] != ["it", "comes"]
