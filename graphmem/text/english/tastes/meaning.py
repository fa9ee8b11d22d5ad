"""What tense and negation make of a frame that fits, and whether its value is a lasting taste."""

from collections.abc import Sequence
from typing import Literal

from graphmem.text.english.phrases import Phrases
from graphmem.text.english.tastes.frames import Fit
from graphmem.text.english.tastes.parts import is_capital
from graphmem.text.english.tastes.values import Value
from graphmem.text.english.tokens import Token
from graphmem.text.english.vocabulary import Vocabulary

# `over` ends only what is held, and `former` is "used to".
State = Literal["holds", "denied", "over", "former"]
EVENTS = ("warming", "cooling")
_ARTICLES = {"a", "an", "the"}


def state_of(fit: Fit, changed: bool, after: Sequence[Token]) -> State | None:
    """`after` is what follows the value."""
    verb = fit.verb
    if _is_compared(fit, [token.word for token in after]):
        return None
    if verb.tense == "would" and not (fit.kind == "preferring" and changed and not verb.negated):
        return None
    if fit.kind == "ordering":
        is_told = verb.tense in ("past", "perfect") if verb.lemma in ("switch", "change") else verb.tense == "present"
        return "holds" if is_told and not verb.negated else None
    if fit.kind in EVENTS:
        is_state = verb.lemma in ("be", "find", "listen", "face", "feel")
        has_happened = verb.tense != "past" if is_state else verb.tense != "present" or verb.changed
        if verb.negated or verb.tense == "former" or not has_happened:
            return None
        return "holds" if fit.kind == "warming" else "over"
    if verb.tense == "former":
        return None if verb.negated and fit.kind != "liking" else "former"
    if not verb.negated:
        return "holds"
    if fit.kind in ("liking", "disliking"):
        return None if verb.tense == "past" and changed else "denied"
    return "over" if changed else None


def _is_compared(fit: Fit, after: list[str]) -> bool:
    """ "I don't like it as much as tea" and "I used to like it more" leave the liking as it is."""
    if after[:2] in (["any", "more"], ["as", "a"], ["as", "an"]):
        return False
    if fit.verb.negated:
        return not {"as", "than", "more", "like", "less", "way"}.isdisjoint(after)
    return fit.verb.tense == "former" and not {"more", "less", "better"}.isdisjoint(after)


def describes(vocabulary: Vocabulary, phrases: Phrases, fit: Fit, said: Sequence[Token]) -> bool:
    """ "My favourite café is closed" names no favourite."""
    is_predicate = fit.person is None and fit.verb.lemma == "be" and said and fit.tokens.index(said[0]) >= fit.verb.rest
    if not is_predicate or is_capital(said[0]):
        return False
    first, has = said[0].word, vocabulary.has
    if first.endswith("ing"):
        return not any(has("pursuit", word) for word in fit.words)
    if first in _ARTICLES:
        return has("idiom", said[-1].word) or phrases.is_quality(said)
    is_state = any(has(kind, first) for kind in ("state", "weak", "particle")) and not has("variety", first)
    return is_state or "past" in vocabulary.forms.get(first, {}) or phrases.is_quality(said)


def is_lasting(vocabulary: Vocabulary, fit: Fit, value: Value, changed: bool, was_tried: bool | None) -> bool:
    """Whether it is a taste, and no passing pleasure or plan. `was_tried` is None unless a pronoun stood for it."""
    verb, words, first = fit.verb, set(fit.words), value.text.split()[0].lower()
    is_activity = first.endswith("ing") and " " in value.text and not value.text[0].isupper()
    if value.at_hand or _has_another_sense(vocabulary, fit, changed):
        return False
    if not words.isdisjoint(("interested", "keen")) and (is_activity or first == "more"):
        return False
    if first == "to" and verb.lemma not in ("like", "love", "hate", "prefer"):
        return False
    if verb.lemma in ("appreciate", "admire"):
        return value.is_name and was_tried is None and not verb.negated
    if fit.kind in (*EVENTS, "ordering") or not words.isdisjoint(("never", "always")):
        return True
    if verb.tense == "past":
        is_verdict = verb.lemma != "be" and value.is_name and fit.person is not None
        return is_verdict if was_tried is None else was_tried
    if verb.tense == "perfect" and verb.lemma == "enjoy":
        return changed or value.is_name
    if verb.tense == "ongoing" and verb.lemma in ("enjoy", "like", "love", "hate"):
        is_task = is_activity and first not in ("reading", "watching", "listening")
        return changed or was_tried is not None or (not is_task and ("been" in words or value.is_name))
    return True


def _has_another_sense(vocabulary: Vocabulary, fit: Fit, changed: bool) -> bool:
    """ "I'm digging a pond", "I'd rather have a refund", "I'm a tall person"."""
    said = fit.slots.get("x")
    if not said:
        return False
    if fit.verb.lemma in ("dig", "fall") and said[0].word in ("a", "an", "up"):
        return True
    if said[0].word in _ARTICLES and ("interested" in fit.words or ("would" in fit.words and not changed)):
        return "old" not in fit.slots
    following = fit.words[fit.tokens.index(said[-1]) + 1 :]
    if following and vocabulary.has("sort_of_person", following[0]):
        return not any(vocabulary.has(kind, said[-1].word) for kind in ("leaning", "food", "drink", "pastime"))
    return False
