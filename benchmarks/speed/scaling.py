"""Reads and writes that must not grow faster than their job, each at a size and at ten times it."""

from statistics import median

from benchmarks.speed.measure import report, timed
from graphmem import Memory


def orders(mem, size):
    with mem.record("List the orders") as run:
        run.step("list_orders", {}, [{"order_id": f"W-{n}", "status": "open", "total": n} for n in range(size)])
    return {"recall of one order": lambda n: mem.recall(f"order W-{n}"), "claims": lambda _: mem.claims()}


def likes(mem, size):
    mem.ingest([{"subject": "user", "relation": "likes", "object": f"thing {n}"} for n in range(size)])
    return {
        "observe among likes": lambda n: mem.observe(f"I like tea number {n}."),
        "brief among likes": lambda _: mem.brief(),
        "unknown among likes": lambda _: mem.unknown("user"),
    }


def strangers(mem, size):
    rows = (("P", n, "C", n % 100) for n in range(10 * size))
    mem.ingest([{"subject": f"{a}{b}", "relation": "in", "object": f"{c}{d}", "start": "2020"} for a, b, c, d in rows])
    then = mem.add("Ann", "knows", "Bob", valid_from="2020").recorded_at
    mem.add("Cy", "knows", "Di", valid_from="2020")
    return {
        "diff with no change": lambda _: mem.diff("2021", "2022"),
        "explore of one fact": lambda _: mem.explore("Ann"),
        "readout, as known earlier": lambda _: mem.readout("Ann", known_at=then),
    }


def followers(mem, size):
    mem.add("Ann", "lives_in", "Leeds", valid_from="2020")
    with mem.record("Write to Ann") as run, mem.batch():
        used, last = mem.facts("Ann"), []
        for number in range(size * 15 // 100):
            last = [run.step("post", {"n": number}, "sent", used=used, causes=last)]
    mem.add("Ann", "lives_in", "York", valid_from="2021")
    return {"stale_beliefs": lambda _: mem.stale_beliefs()}


def tenfold(folder, size):
    for fill in (orders, likes, strangers, followers):
        times = {}
        for count in (size // 10, size):
            with Memory(folder / f"{fill.__name__}-{count}", embedder=False) as mem:
                for what, call in fill(mem, count).items():
                    call(0)
                    times.setdefault(what, []).append([timed(call, n) for n in range(1, 6)])
        for what, (small, large) in times.items():
            report(what, large, [median(small)], "a tenth of the size")
