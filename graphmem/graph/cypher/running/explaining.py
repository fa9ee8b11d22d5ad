"""What EXPLAIN and PROFILE show."""

from collections.abc import Iterator
from time import perf_counter

from graphmem.graph.cypher.planning.handing_over import expressions
from graphmem.graph.cypher.running.pipeline import Pipeline
from graphmem.graph.cypher.running.scanning import Scanner
from graphmem.graph.cypher.steps import Apply, Body, Expr, Scan, Step, Walk


def outline(body: Body, pipeline: Pipeline) -> str:
    """The steps in order, with the statements that each scan sends to the engine."""

    def bodies(expr: Expr) -> Iterator[Body]:
        yield from (
            [expr.value] if isinstance(expr.value, Body) else (inner for each in expr.args for inner in bodies(each))
        )

    def lines(steps: list[Step]) -> Iterator[str]:
        for step in steps:
            yield type(step).__name__
            within = (
                [step.body]
                if isinstance(step, Apply)
                else [inner for each in expressions(step) for inner in bodies(each)]
            )
            inner = [line for each in within for arm in each.arms for line in lines(arm.steps)]
            if isinstance(step, Scan):
                inner += [
                    statement.text() for _, statement in Scanner(step, pipeline.graph, pipeline.evaluator).statements()
                ]
            yield from (
                f"  {line}" for line in (lines(step.ahead.of_some) if isinstance(step, Walk) and step.ahead else inner)
            )

    return "\nUnion\n".join("\n".join(lines(arm.steps)) for arm in body.arms)


def profile(body: Body, pipeline: Pipeline) -> str:
    """Runs it, and lists each statement that the engine was sent."""
    pipeline.graph.known.answers.clear()
    began = perf_counter()
    rows = sum(len(columns[0]) for columns in pipeline.rows(body))
    asked = [*pipeline.graph.asked, ("in all", rows, perf_counter() - began)]
    return "\n".join(f"{seconds * 1000:9.1f} ms {count:>11,} rows  {what}" for what, count, seconds in asked)
