"""A source key is stored, so it is part of the format: what a release knew again, every later one must."""

import pytest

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
