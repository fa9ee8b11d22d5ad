from decimal import Decimal

import pytest

from graphmem import InputError


@pytest.mark.parametrize(("given", "stored"), [("9007199254740993", 2**53 + 1), ("12.50", 12.5), ("1E+30", 1e30)])
def test_a_decimal_keeps_its_digits(mem, given, stored):
    mem.add("Ann", "paid", "Bob", properties={"order": Decimal(given)})
    assert mem.facts()[0].properties == {"order": stored}


def test_a_whole_decimal_that_would_be_rounded_is_refused(mem):
    with pytest.raises(InputError, match="64-bit"):
        mem.add("Ann", "paid", "Bob", properties={"order": Decimal("12345678901234567891")})
