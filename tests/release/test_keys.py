"""A source key is stored, so it is part of the format: what a release knew again, every later one must."""

import pytest

from graphmem.ledger.keys import Keys
from graphmem.values.statement import Statement
from graphmem.values.times import Period
from tests.release import keyed
from tests.release.fixtures import HERE
from tests.support import log_of


@pytest.fixture
def released(mem):
    mem.import_(HERE / "format-1" / "keys.jsonl")
    return mem


def test_each_write_that_format_1_keyed_is_known_again(released, tmp_path):
    stored = log_of(released)
    keyed.write(released, tmp_path)
    assert log_of(released)[len(stored) :] == []


def test_rows_that_were_erased_under_format_1_stay_out(released, tmp_path):
    keyed.write(released, tmp_path)
    assert released.claims(relation="diagnosis") == []


def test_the_keys_that_format_2_added():
    keys, paid = Keys("salt"), Statement("add", "Ann", "paid", "Bob", at=Period(0, 1), properties={"amount": 1})
    assert keys.row(paid, None, None) == 2858367738266994020
    assert keys.event_content(paid, "r1", None) == 5313342450153567590
    assert keys.event_row("bank", 1, 2) == 7078720435680187023
    assert keys.backlog() == 6645203464021522415
    assert keys.queued(2) == 7169158266465634732
    assert keys.secret("word") == 104844825556731
    assert keys.snapshots("cmdb") == 491916416857687504
    assert keys.snapshot_rows(1) == 5433559461843130879
    assert keys.snapshot_row(1, paid) == 2640810684323347242
    assert keys.barred(("a", "b"), 3) == 3874439704353045727
