"""The judge's queries again: by the ways that only a large graph takes, and with none of the work handed over."""

import pytest

from graphmem.graph.projection import SandboxedEngine
from tests.graph.cypher import inside
from tests.graph.judge.running import Trial, cases
from tests.graph.judge.subject import Store, ask


@pytest.mark.parametrize("way", [inside.as_if_large, inside.plainly])
@pytest.mark.parametrize(("seed", "count"), [(2, 50), pytest.param(3, 600, marks=pytest.mark.slow)])
@pytest.mark.filterwarnings("ignore::graphmem.GraphmemWarning")
def test_every_way_gives_the_right_answer(monkeypatch, way, seed, count):
    call = SandboxedEngine.call
    monkeypatch.setattr(SandboxedEngine, "call", lambda self, _, request, **limits: call(self, way, request, **limits))
    generated, trials = list(cases(seed, range(count), "all", per_world=count)), []
    store = Store(generated[0].world)
    with store.mem:
        for case in generated:
            store.advance(case.stage)
            trials.append(Trial(case, ask(case.viewpoint.of(store.mem), case.query)))
    assert [str(trial) for trial in trials if trial.verdict in ("wrong", "crashed")] == []
    assert sum(trial.verdict == "refused" for trial in trials) <= 1 + count // 100
