import pytest

from benchmarks import tastes as benchmark
from graphmem import Memory


@pytest.fixture
def mem():
    with Memory(embedder=False) as mem:
        yield mem


def held(mem, chat):
    """What holds after the turns of one thread, which " | " divides. "A: " marks the assistant's."""
    for minute, turn in enumerate(chat.split(" | ")):
        speaker = "assistant" if turn.startswith("A: ") else "Sam"
        said = mem.observe(
            turn.removeprefix("A: "), speaker=speaker, thread="chat", observed_at=f"2025-06-01 12:{minute:02}"
        )
        assert said.problem is None
    return {f"{fact.subject} {fact.relation} {fact.object}".removeprefix("Sam ") for fact in mem.facts()}


@pytest.mark.parametrize(
    ("chat", "expected"),
    [
        ("I've always had a soft spot for old Volvos.", {"likes old Volvos"}),
        ("It's one of the reasons I love traveling to new places, to experience a different kind of magic.", set()),
        ("Camping isn't really my thing.", {"dislikes Camping"}),
        ("I love fish and chips, jazz and cycling.", {"likes fish and chips", "likes jazz", "likes cycling"}),
        ("I love hiking but not camping.", {"likes hiking", "dislikes camping"}),
        ("I'd take mountains over beaches any day.", {"prefers mountains"}),
        ("My son is obsessed with tractors.", {"Sam's son likes tractors"}),
        ("I tried paddleboarding last weekend and loved it.", {"likes paddleboarding"}),
        ("A: Do you like jazz? | Yes, very much.", {"likes jazz"}),
        ("A: What's your favourite cuisine? | Probably Lebanese.", {"favorite_cuisine Lebanese"}),
    ],
)
def test_a_taste_is_found(mem, chat, expected):
    assert held(mem, chat) == expected


@pytest.mark.parametrize(
    ("chat", "expected"),
    [
        ("I love Robin Hobb. | I've gone off Robin Hobb's books.", set()),
        ("I love Robin Hobb's books. | I'm not into Robin Hobb any more.", set()),
        ("I love Robin Hobb. | I love Robin Hobb's books.", {"likes Robin Hobb"}),
        ("I like horror films. I like horror novels. | I've gone off horror movies.", {"likes horror novels"}),
        ("My favourite drink is a mocha. | My usual drink is a flat white now.", {"favorite_drink flat white"}),
        ("My usual drink is a cortado. | My favourite drink is chai these days.", {"usual_drink chai"}),
        ("I hate olives. | Olives have grown on me.", {"likes Olives"}),
        ("I prefer window seats. | I prefer aisle seats.", {"prefers aisle seats"}),
        ("I love hiking. | A: Are you still into hiking? | Not anymore.", set()),
    ],
)
def test_one_matter_has_one_value_however_it_is_put(mem, chat, expected):
    assert {fact.lower() for fact in held(mem, chat)} == {fact.lower() for fact in expected}


@pytest.mark.parametrize(
    "text",
    [
        "I don't like jazz when I'm working.",
        "I haven't gone off jazz.",
        "I'm tired of jazz hands.",
        "I'd love to visit Japan one day.",
        "I like that idea.",
        "I hate to bother you.",
        "Oh great, I just love waiting in queues.",
        "Tom thinks I love golf.",
        "A: Would you like a summary? | Yes.",
    ],
)
def test_a_trap_changes_no_taste(mem, text):
    assert held(mem, f"I like jazz. | {text}") == {"likes jazz"}


def test_a_value_is_whole(mem):
    assert held(mem, "I enjoy science, especially topics related to space.") == {
        "likes science",
        "likes topics related to space",
    }


@pytest.mark.slow
def test_the_sentences_that_the_rules_were_written_on_are_still_read():
    counts = benchmark.written(held_out=False, show=False)
    assert counts["found", False] <= 1 and counts["ended", False] <= 1
    assert counts["statements with no stray change", False] == counts["traps that change nothing", False] == 0
