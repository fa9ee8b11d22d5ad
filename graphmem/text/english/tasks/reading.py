"""What a message does to its speaker's tasks."""

from collections.abc import Iterator

from graphmem.text.english.phrases import Phrases
from graphmem.text.english.prose import Prose
from graphmem.text.english.tasks.adding import Adding
from graphmem.text.english.tasks.closing import Closing
from graphmem.text.english.tasks.held import Held
from graphmem.text.english.tasks.wording import Wording
from graphmem.text.protocol import Proposal


def of_tasks(prose: Prose, phrases: Phrases) -> Iterator[Proposal]:
    held = Held(prose, phrases, wording := Wording(prose))
    adding, closing = Adding(prose, wording, held), Closing(prose, wording, held)
    for index, sentence in enumerate(prose.sentences):
        plain = [t for t in sentence if t.word not in prose.kinds["manner"] or t.word in ("later", "too")]
        if plain:
            yield from adding.listed(index, plain) or adding.added(index, plain) or closing.closed(index, plain)
