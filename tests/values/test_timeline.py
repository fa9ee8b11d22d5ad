import re
from pathlib import Path

import pytest

from graphmem.values.timeline import ANY, Claim, Stretch, Tail, follow, resolve
from graphmem.values.times import OPEN, UNKNOWN
from tests.support import years

TEXT = (Path(__file__).parents[2] / "docs" / "time.md").read_text()
EXAMPLES = re.findall(r"^\| (.*\.\..*) \| (.*) \|$", TEXT.partition("### Examples")[2], re.MULTILINE)


def say(mem, claims):
    receipts = []
    for claim in claims.split(", "):
        *words, when = claim.split()
        if words[0] == "end":
            receipts.append(mem.end("Alice", "lives_in", *words[1:], at=when))
        else:
            start, to = when.split("..")
            also = words[0] == "also"
            relation, object = ["lives_in", *words[also:]][-2:]
            receipts.append(
                mem.add("Alice", relation, object, valid_from=start or None, valid_to=to or None, also=also)
            )
    return receipts


def timeline(mem, **options):
    return years(
        f for relation in ("lives_in", "likes", "local_gym") for f in mem.history("Alice", relation, **options)
    )


def test_the_examples_were_found():
    assert len(EXAMPLES) == 24


@pytest.mark.parametrize(("claims", "facts"), EXAMPLES)
@pytest.mark.filterwarnings("ignore:.*ended nothing")
def test_documented_example(mem, claims, facts):
    say(mem, claims)
    assert timeline(mem) == facts


def test_late_news_leaves_the_earlier_belief_as_it_was(mem):
    _, berlin, _ = say(mem, "London 2020.., Berlin 2024.., Oslo 2022..")
    assert timeline(mem, known_at=berlin.recorded_at) == "London 2020..2024, Berlin 2024.."


def test_retracting_a_move_reopens_the_home_and_what_depended_on_it(mem):
    *_, berlin = say(mem, "London 2020.., local_gym Ironworks 2021.., Berlin 2024..")
    mem.retract(berlin.id)
    assert timeline(mem) == "London 2020.., Ironworks 2021.."


def test_a_dependent_with_no_parent_yet_lapses_with_the_first_to_come(mem):
    say(mem, "local_gym Ironworks 2019.., London 2020.., Berlin 2024..")
    assert years(mem.history("Alice", "local_gym")) == "Ironworks 2019..2024"


@pytest.mark.parametrize(
    ("second", "facts"),
    [
        pytest.param((7, 9), [(1, 2, 6), (2, 7, 9)], id="before"),
        pytest.param((6, 9), [(1, 2, 6), (2, 6, 9)], id="meets"),
        pytest.param((4, 9), [(1, 2, 4), (2, 4, 9)], id="overlaps"),
        pytest.param((3, 4), [(1, 2, 3), (2, 3, 4), (1, 4, 6)], id="contains"),
        pytest.param((2, 4), [(2, 2, 4), (1, 4, 6)], id="started by"),
        pytest.param((4, 6), [(1, 2, 4), (2, 4, 6)], id="finished by"),
        pytest.param((2, 6), [(2, 2, 6)], id="equals"),
    ],
)
def test_two_bounded_claims(second, facts):
    claims = [Claim(2, 0, 1, 1, 6), Claim(second[0], 0, 2, 2, second[1])]
    assert [(f.object, f.start, f.stop) for f in resolve(claims, one=True)] == facts


@pytest.mark.parametrize(
    "claim",
    [Claim(5, 0, 2, 1), Claim(5, 0, 2, 2), Claim(5, 0, 2, 2, 7), Claim(5, 0, 2, ANY, is_end=True)],
    ids=["reaffirms", "supersedes", "covers", "ends"],
)
def test_a_claim_that_sorts_last_needs_no_earlier_claim(claim):
    followed = follow(Tail(Stretch(1, 2, OPEN, [1]), (2, 0), UNKNOWN, UNKNOWN), claim)
    resolved = resolve([Claim(2, 0, 1, 1), claim], one=True)
    assert [(f.object, f.start, f.stop) for f in followed] == [(f.object, f.start, f.stop) for f in resolved]
