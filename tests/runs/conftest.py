import pytest


@pytest.fixture
def play(mem):
    """Records a run. Each step is the arguments of a call, or the text of a reply."""

    def record(*steps, task="Go.", outcome="failure"):
        with mem.record(task) as run:
            for step in steps:
                run.reply(step) if isinstance(step, str) else run.step(*step)
            run.finish(outcome)
        return mem.trajectory(run.id)

    return record
