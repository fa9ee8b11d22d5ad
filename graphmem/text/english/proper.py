"""Whether some words are one whole name, a list of names, a plain term or a figure."""

import re
from collections.abc import Sequence
from itertools import pairwise

from graphmem.text.english.prose import AMOUNT, Prose, is_capital
from graphmem.text.english.tokens import Token, words

_MAX_NAME_WORDS = 14
_MAX_TERM_WORDS = 4
_COMMON = ("ordinary", "vague", "unsaid", "idiom", "judging", "food", "attribute", "relative", "associate", "pastime")
_CODE = re.compile(r"[a-z][\w./-]*(?:\d|[_./]\w)[\w./-]*")  # "db-01", "payments_api"


class Names:
    def __init__(self, prose: Prose) -> None:
        self._prose, self._kinds, self._has = prose, prose.kinds, prose.has
        self._function = prose.vocabulary.function
        self._firsts = {next((t.start for t in each if t.kind != "mark"), 0) for each in prose.sentences}
        self._seen: set[str] = set()

    def name(self, tokens: Sequence[Token], is_title: bool = False) -> str | None:
        """`is_title` allows the small words of such as "Free as a Bird", where the sentence shows how far it goes."""
        article = tokens[0] if len(tokens) > 1 and tokens[0].word == "the" else None
        said = self._without_label(tokens[article is not None :])
        if len(said) == 1 and said[0].kind == "quote":
            is_short = len(said[0].text.split()) <= _MAX_NAME_WORDS and not said[0].text.islower()
            return said[0].text.strip(" ,") or None if is_short or _CODE.fullmatch(said[0].text) else None
        if not said or len(said) > _MAX_NAME_WORDS:
            return None
        if self._is_system(said, article is not None):
            return self._prose.spelled(said)
        tail = len(said)
        while tail and len(said) - tail < 2 and self._is_noun(said[tail - 1]):  # "Gaelic football"
            tail -= 1
        if not tail or not self._is_proper(said[:tail], is_title, article is not None or tail < len(said)):
            return None
        if tail == 1 < len(said) and said[0].start in self._firsts and self._is_common(said[0].word):
            return None
        if said[tail - 1].word == "'s" and tail < len(said):
            return None
        stop = self._prose.text[said[-1].end : said[-1].end + 1] == "." and said[-1].word in self._kinds["shortened"]
        name = self._prose.spelled(said) + "." * stop
        return self._with_article(name, article if len(said) == len(tokens) - 1 else None, is_title)

    def is_first(self, token: Token) -> bool:
        """Whether it starts a sentence, so that its capital says nothing."""
        return token.start in self._firsts

    def _without_label(self, tokens: Sequence[Token]) -> Sequence[Token]:
        """The name in "French architect Gustave Eiffel" and in "song Hey Jude"."""
        for at in range(min(len(tokens) - 1, 4), 0, -1):
            label, is_name = tokens[at - 1], is_capital(tokens[at]) or tokens[at].kind == "quote"
            is_plain = all(t.kind == "word" and t.word not in self._function for t in tokens[:at])
            if (
                is_name
                and is_plain
                and label.text.islower()
                and any(self._has(kind, label.word) for kind in ("occupation", "label", "sort"))
            ):
                return tokens[at:]
        return tokens

    def _is_system(self, said: Sequence[Token], is_definite: bool) -> bool:
        """Such as "payments-api", "db01" and "the billing service", which have no capitals."""
        if not all(
            token.kind == "word" and token.word not in self._function and token.word != AMOUNT for token in said
        ):
            return False
        parts = said[-1].word.split("-")
        if len(said) == 1:
            return bool(_CODE.fullmatch(said[0].text)) or (len(parts) > 1 and self._has("system", parts[-1]))
        is_judged = any(self._has(kind, said[0].word) for kind in ("quality", "judging", "former", "vague"))
        return is_definite and len(said) <= 3 and self._has("system", parts[-1]) and not is_judged

    def _is_noun(self, token: Token) -> bool:
        if token.kind != "word" or not token.text.islower() or token.word in self._function:
            return False
        return any(
            self._has(kind, token.word) for kind in ("sort", "label", "system", "institution", "pastime", "sport")
        )

    def _is_common(self, word: str) -> bool:
        return (
            word in self._function or word in self._kinds["no_name"] or any(self._has(kind, word) for kind in _COMMON)
        )

    def _is_part(self, token: Token) -> bool:
        return is_capital(token) or token.text[:1].isdigit() or token.text[:1].isupper()

    def _is_proper(self, said: Sequence[Token], is_title: bool, is_marked: bool) -> bool:
        """`is_marked` says that an article or a noun shows its first word to be no ordinary one."""
        first, small = (
            said[0],
            self._kinds["name_particle"] | {"and"} | (self._kinds["title_word"] if is_title else set()),
        )
        if not self._is_part(first) or not any(
            letter.isalpha() and not letter.islower() for token in said for letter in token.text
        ):
            return False
        if len(said) == 1:
            is_plain = first.start in self._firsts and not is_marked and not first.text[1:].isupper()
            is_word = first.word in self._function - {"us", "it", "who"} or first.word in self._kinds["no_name"]
            is_known = (
                self._has("place", first.word) or self._has("company", first.word) or self._has("product", first.word)
            )
            is_time = first.kind == "time" and not is_title
            return not (is_word or is_time or (is_plain and not is_known and self._is_common(first.word)))
        if first.start in self._firsts and first.word not in ("will", "may", "a"):
            is_opener = first.word in self._function or first.word in self._kinds["no_name"]
            if is_opener and not (is_title and (len(said) > 2 or first.word not in self._kinds["no_name"])):
                return False
        for at, (before, token) in enumerate(pairwise(said), 1):
            is_last, is_joined = at == len(said) - 1, before.end == token.start
            if self._prose.text[before.end : token.start].strip():  # something was taken out here
                return False
            if token.word == ",":
                fits = not is_last and self.continues(said[at + 1 :])
            elif token.kind == "mark":
                fits = token.word in "()&/'’" or (
                    not is_last and ((token.word in ("-", "–") and is_joined) or (token.word == ":" and is_title))
                )
            else:
                is_bracketed = "(" in words(said[:at]) and ")" in words(said[at:])
                fits = self._is_part(token) or is_joined or is_bracketed or (token.word in small and not is_last)
            if not fits:
                return False
        return True

    def continues(self, rest: Sequence[Token]) -> bool:
        """Whether what follows a comma belongs to the name before it: ", Jr.", ", 2nd Duke of York", ", Ohio"."""
        first = rest[0]
        if first.word in self._kinds["after_comma"] or re.fullmatch(r"\d+(?:st|nd|rd|th)", first.word):
            return self._is_part(first)
        end = next((at for at, token in enumerate(rest) if token.kind == "mark"), len(rest))
        return self.is_place(rest[:end]) or (end == 1 and re.fullmatch("[A-Z]{2}", first.text) is not None)

    def is_place(self, tokens: Sequence[Token]) -> bool:
        return " ".join(words(tokens)).removeprefix("the ") in self._kinds["place"]

    def _with_article(self, name: str, article: Token | None, is_title: bool) -> str:
        """A name keeps "The" where that is its own. It is spelled as before, so that its facts meet."""
        if article is None and not name[0].isupper():
            return name
        is_own = article is not None and article.text == "The"
        if is_own and article and article.start in self._firsts:
            is_taken = any(word in self._kinds["institution"] for word in name.lower().split())
            is_own = not is_taken and not name.isupper() and (is_title or not name.split()[-1].islower())
        spellings = [f"The {name}", name] if is_own else [name, f"The {name}"]
        known = (each for each in spellings if each.lower() in self._seen or self._prose.message.knows(each))
        chosen = next(known, spellings[0]) if article else name
        self._seen.add(chosen.lower())
        return chosen

    def names(self, tokens: Sequence[Token], are_several: bool = False, is_title: bool = False) -> list[str]:
        """One name, or those of a list. Without `are_several`, "Rick and Morty" is one."""
        said, parts = words(tokens), [list[Token]()]
        if "and" not in said or self.is_place(tokens):
            return [name] if (name := self.name(tokens, is_title)) else []
        for at, token in enumerate(tokens):
            is_inner = token.word == "," and at + 1 < len(tokens) and said[at + 1] in self._kinds["after_comma"]
            if token.word in (",", "and") and not is_inner:
                parts += [[]] if parts[-1] else []
            else:
                parts[-1].append(token)
        is_listed = [
            self.is_place(part) or any(self._has(k, " ".join(words(part))) for k in ("company", "product"))
            for part in parts
        ]
        lengths = [len(part) for part in parts]
        is_one = len(parts) == 2 and "of" in words(parts[0]) and "of" not in words(parts[1]) and not is_listed[1]
        is_one = is_one or (
            len(parts) == 2 and not any(is_listed) and (lengths[0] == 1 < lengths[1])
        )  # "Bill and Melinda Gates"
        is_body = [bool(part) and part[-1].word in self._kinds["institution"] for part in parts]
        is_one = is_one or (
            is_body == [False, True] and not is_listed[0] and said[len(parts[0]) + 1] != "the"
        )  # "Food and Drug Administration"
        if not is_one and (are_several or all(is_listed) or len(parts) > 2 or (min(lengths) > 1 and not is_title)):
            found = [self.name(part, is_title) if part else None for part in parts]
            return [name for name in found if name] if all(found) else []
        return [name] if (name := self.name(tokens, is_title)) else []

    def term(self, tokens: Sequence[Token]) -> str | None:
        """A few plain words that name a thing, such as "association football"."""
        tokens = tokens[len(tokens) > 1 and tokens[0].word == "the" :]
        if not 0 < len(tokens) <= _MAX_TERM_WORDS:
            return None
        for at, token in enumerate(tokens):
            is_inner = token.word in ("and", "of", "&") and 0 < at < len(tokens) - 1
            is_judged = any(self._has(kind, token.word) for kind in ("vague", "no_name", "degree", "former"))
            if (
                token.kind != "word"
                or token.word == AMOUNT
                or ((token.word in self._function or token.word in ("a", "an") or is_judged) and not is_inner)
            ):
                return None
        last = tokens[-1].word
        if (
            self._has("quality", last)
            or self._has("idiom", last)
            or re.search(r"\w{3}(?:ful|ous|less|able|ible|ed|ly)$", last)
        ):
            return None if not self.is_place(tokens) else self._prose.spelled(tokens)
        return self._prose.spelled(tokens)

    def figure(self, tokens: Sequence[Token]) -> str | None:
        """A number with its unit, or a date."""
        said = tokens[
            len(tokens) > 1 and tokens[0].word in ("about", "around", "roughly", "approximately", "over", "nearly") :
        ]
        is_number = bool(said) and (said[0].word == AMOUNT or said[0].text.lstrip("+-$£€")[:1].isdigit())
        is_plain = all(token.kind == "word" and token.word not in self._function for token in said[1:])
        return self._prose.spelled(tokens) if is_number and is_plain and len(said) <= 4 else None
