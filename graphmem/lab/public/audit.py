"""Which claims a run of a benchmark supports, and what is missing for the others."""

from collections.abc import Iterator, Sequence
from typing import Any

from graphmem.lab.public.contenders import BASELINES
from graphmem.lab.public.results import ALL, MIN_CLUSTERS, Audited, Measure, Probe, signed

_LOWER_IS_BETTER = ("stale_exposed", "irrelevant_state", "answered_wrong")
_PEERS = ("mem0ai", "graphiti-core")


def audit(
    tested: str, measures: Sequence[Measure], probes: Sequence[Probe], manifest: dict[str, Any]
) -> Iterator[Audited]:
    overall = [each for each in measures if each.category == ALL and each.difference]
    recalled = [each for each in overall if each.measure == "evidence_recall"]
    yield _beats("It recalls more of the evidence than each simple baseline", recalled, BASELINES, "")
    for mechanism in manifest["without"]:
        yield _helps(mechanism, [each for each in overall if each.system == f"without {mechanism}"], tested)
    if not manifest["without"]:
        yield Audited("Each mechanism earns its place", False, "none was switched off; add --without all")
    yield _real_peers(recalled, manifest["peers"])
    accuracies = [each for each in overall if each.measure.startswith("accuracy")]
    answered = _beats("A model answers better with it", accuracies, BASELINES, "add --answer-model and --judge")
    if unjudged := sum(probe.marks.get("unjudged", 0) > 0 for probe in probes):
        answered = Audited(answered.claim, False, f"{unjudged:,} replies were cut off, or got no yes or no")
    yield answered
    lacking = [
        f"a second {what}" for what in ("answer model", "judge") if len(manifest[what.replace(" ", "_") + "s"]) < 2
    ]
    because = f"it needs {' and '.join(lacking)}" if lacking else answered.because
    yield Audited("That holds whichever model answers or judges", answered.supported and not lacking, because)
    yield _comparable(manifest, len({probe.case for probe in probes}))
    yield _repeatable(manifest)


def _is_worse(other: Measure) -> bool:
    """Than the system under test, over the whole interval."""
    assert other.difference is not None
    low, high = other.difference.low, other.difference.high
    return low is not None and high is not None and (low > 0 if other.measure in _LOWER_IS_BETTER else high < 0)


def _beats(claim: str, measures: Sequence[Measure], systems: Sequence[str], advice: str) -> Audited:
    theirs = [each for each in measures if each.system in systems]
    if missing := [name for name in systems if name not in {each.system for each in theirs}]:
        return Audited(claim, False, advice or f"there is no such figure for {', '.join(missing)}")
    closest = max(theirs, key=lambda each: (not _is_worse(each), each.rate.value))
    return Audited(
        claim, all(map(_is_worse, theirs)), f"the closest is {closest.system}: {signed(closest.difference)} points"
    )


def _helps(mechanism: str, measures: Sequence[Measure], tested: str) -> Audited:
    claim = f"The mechanism `{mechanism}` helps"
    if tested != "graphmem":
        return Audited(claim, False, "it can be switched off only where graphmem is the system under test")
    losses = [f"{each.measure} {signed(each.difference)}" for each in measures if _is_worse(each)]
    return Audited(
        claim, bool(losses), f"without it, {'; '.join(losses)}" if losses else "no measure is clearly worse without it"
    )


def _real_peers(recalled: Sequence[Measure], peers: dict[str, dict[str, Any]]) -> Audited:
    claim = "It recalls more than Mem0 and Graphiti"
    running = {about.get("package"): name for name, about in peers.items()}
    gaps = [f"{package} did not run, and no baseline stands in for it" for package in _PEERS if package not in running]
    gaps += [f"{name} is a stand-in: {about['stand_in']}" for name, about in peers.items() if about.get("stand_in")]
    return (
        Audited(claim, False, "; ".join(gaps))
        if gaps
        else _beats(claim, recalled, [running[each] for each in _PEERS], "")
    )


def _comparable(manifest: dict[str, Any], stories: int) -> Audited:
    gaps = ["the file has only the evidence, and not its conversations"] * manifest["lacks_haystack"]
    gaps += ["only some cases were played"] * (manifest["cases"] is not None or manifest["category"] is not None)
    gaps += [f"with under {MIN_CLUSTERS} stories, the intervals are over questions, and too narrow"] * (
        stories < MIN_CLUSTERS
    )
    whole = "each case of the file was played; the prompts are graphmem's own, and not the benchmark's"
    return Audited("The figures stand for the whole benchmark", not gaps, "; ".join(gaps) or whole)


def _repeatable(manifest: dict[str, Any]) -> Audited:
    gaps = [
        f"{name} does not give its package and version"
        for name, about in manifest["peers"].items()
        if "version" not in about
    ]
    if manifest["answer_models"]:
        gaps += ["the prompts and replies were not kept; add --journal"] * (manifest["journal"] is None)
        gaps += ["the models sample their replies"] * (manifest["options"].get("temperature") != 0)
    gaps += ["the extractor is not the built-in one, so say how it was set up"] * (
        manifest["set_up"]["extractor"] != "built-in"
    )
    return Audited(
        "Someone else can repeat it", not gaps, "; ".join(gaps) or "the manifest has the file's hash and each setting"
    )
