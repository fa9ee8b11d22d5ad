"""Which facts to give where not all fit: each next one is that which adds most to those before it."""

from collections import Counter
from collections.abc import Callable, Iterable

from graphmem.ledger.facts import Named
from graphmem.ledger.log import Snapshot
from graphmem.recall import topics

# To overlook one of these does harm, however many there are.
_VITAL = ("name", "allergic_to", "condition", "takes", "diet")
_OF_THE_VITAL, _OF_A_SOLE_VALUE = 1.5, 1.3
_OF_A_REPEAT = 0.6  # what a fact adds, beside one of its subject, relation and topic
_OF_THE_SAME_SLOT = 0.9  # and beside one of another topic


def gains(snap: Snapshot, found: Iterable[Named], weight: Callable[[Named], float]) -> dict[Named, float]:
    """What each fact adds to those that come before it in `found`."""
    seen, result = Counter[object](), dict[Named, float]()
    for fact in found:
        slot, relation = fact.version.slot, fact.version.relation
        if relation in _VITAL:
            result[fact] = weight(fact) * _OF_THE_VITAL
            continue
        is_taste = topics.is_of_any_topic(relation)
        topic = (slot, *sorted(topics.by_words(str(fact.object)[:200]) if is_taste else ()))
        worth = _OF_A_SOLE_VALUE if snap.is_one(relation) and not is_taste else 1
        result[fact] = weight(fact) * worth * _OF_A_REPEAT ** seen[topic] * _OF_THE_SAME_SLOT ** seen[slot]
        seen.update([slot, topic])
    return result
