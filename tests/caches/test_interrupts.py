import os

import pytest

from tests.support import python

ROUNDS = 40 * int(os.environ.get("GRAPHMEM_EFFORT", 1))


@pytest.mark.slow
@pytest.mark.parametrize("call", ["cypher", "recall"])
def test_ctrl_c_leaves_no_lock_held_and_nothing_half_done(store, call):
    """Python raises KeyboardInterrupt as a function starts or a built-in returns. This raises it at a chosen one."""
    code = """
        import faulthandler, itertools, random, sys
        from concurrent.futures import ThreadPoolExecutor
        from filled import fill, opened, queried, searched
        faulthandler.enable()
        faulthandler.dump_traceback_later(180, exit=True)
        mem, chance, kept, other = opened(sys.argv[1]), random.Random(2), [], ThreadPoolExecutor(1)
        fill(mem, 5)
        queried(mem), searched(mem)
        count = "MATCH (:Entity {name: $name})-[f:FACT]->() RETURN count(*) AS n"
        ask = {
            "cypher": lambda: mem.cypher(count, {"name": "Ann"})[0]["n"],
            "recall": lambda: int(mem.recall(f"n{number}x").evidence[0].text[1:-1]),
        }[sys.argv[2]]

        def interrupted(stop):
            points = itertools.count()
            def profile(frame, event, _):
                if event in ("call", "c_return") and next(points) == stop:
                    raise KeyboardInterrupt
            try:
                sys.setprofile(profile)
                ask()
            except KeyboardInterrupt as error:
                kept.append(error)  # with its frames, as a notebook keeps them
            finally:
                sys.setprofile(None)
            return next(points)

        lengths = {}
        for number in range(1, int(sys.argv[3]) + 1):
            if sys.argv[2] == "cypher":
                mem.add("Ann", "knows", f"friend {number}")
            else:
                mem.observe(f"n{number}x", speaker=f"s{number}")
            if reopen := number % 4 == 0:
                mem._close_graphs(), mem._settings.close()
            if reopen not in lengths:
                lengths[reopen] = interrupted(-1)
            else:
                length = lengths[reopen]
                stop = chance.choice([chance.randrange(length), length - chance.randrange(40)])
                if (reached := interrupted(stop)) <= stop:
                    lengths[reopen] = reached
            assert other.submit(ask).result() == number
            assert ask() == number
        length = interrupted(-1)
        for stop in [*range(0, length, length // 100), *range(length - 100, length)]:  # and densely as it lets go
            interrupted(stop)
            assert other.submit(ask).result() == number
        assert len(mem.observations(kind="message")) == (number if sys.argv[2] == "recall" else 0)
        print(len(kept) > int(sys.argv[3]) // 2, mem.verify().problems)
    """
    assert python(code, store, call, ROUNDS) == "True ()"
