"""What `answer` gives."""

from dataclasses import dataclass
from typing import Any

from graphmem.values.records import Fact
from graphmem.values.rows import Rows, Sections, cell
from graphmem.values.steps import Step


@dataclass(frozen=True, slots=True, repr=False)
class Answer(Sections):
    """The answer to a question in words. It is false if it abstains, and true even if its value is `False` or 0.

    Attributes:
        question: The question, as it was asked.
        values: Names, numbers or times; one boolean for a yes or no; and for a span, its start and end as a list.
        unit: What a number counts, such as "days" or "USD".
        reading: How the question was understood.
        reason: Why it abstains. None if it does not.
        facts: The facts that the values rest on.
        steps: For a question about a run, the steps that they rest on.
        cypher: A query whose column `answer` has the values, to edit and to run on the `Memory`.
    """

    _shown = ("question", "values", "unit", "reading", "reason")

    question: str
    values: list[Any]
    unit: str | None
    reading: str | None
    reason: str | None
    facts: Rows[Fact]
    steps: Rows[Step]
    cypher: str | None

    def __bool__(self) -> bool:
        return self.reason is None

    def __str__(self) -> str:
        return self._text if self else f"no answer: {self.reason}"

    @property
    def _text(self) -> str:
        shown = (" to ".join(cell(end) or "…" for end in v) if isinstance(v, list) else _word(v) for v in self.values)
        return ", ".join(shown) + (f" {self.unit}" if self.unit else "")

    def __repr__(self) -> str:
        return f"<Answer {self}{f' ({self.reading})' if self else ''}>"


def _word(value: object) -> str:
    return "yes" if value is True else "no" if value is False else cell(value)
