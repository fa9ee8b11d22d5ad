"""Answers a question about a stored run from its steps."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from graphmem.answers import words
from graphmem.answers.words import UnanswerableError
from graphmem.runs.trajectory import Trajectory
from graphmem.values import names, quoting
from graphmem.values.lexical import words_of
from graphmem.values.names import Scalar
from graphmem.values.records import Fact
from graphmem.values.steps import Step

_AT = r"(?P<side>at|in|on|during|by|after|before|as of) step (?P<n>\d{1,9})"
_DONE = re.compile(
    rf"what (?:was done|happened|(?:action |tool )?did (?:the agent|it|we|you) (?:do|take|call|run|use)"
    rf"|(?:action|tool|command) was \w+) {_AT}"
    r"|what (?:was|is|did) step (?P<m>\d{1,9})(?: do)?"
)
_RESULT = re.compile(
    r"what (?:was|is) the (?:result|output|observation) (?:of|at|in|from) step (?P<n>\d{1,9})"
    r"|what did step (?P<m>\d{1,9}) (?:return|give|print)"
)
_CHANGED = re.compile(
    r"(?:(?:at|in) )?(?:which|what) steps? (?:(?P<order>first|last) )?"
    r"(?:changed|modified|updated|edited|set|altered) (?P<thing>.+)"
    r"|(?:at|in) (?:which|what) steps? (?:was|did) (?P<it>.+) (?:changed?|modified|updated|edited)"
)
_STATE = re.compile(rf"what (?:was|is) (?P<thing>.+) {_AT}")
_FAILED = re.compile(
    r"how (?:often|many times) (?:did|has|was) (?:the |a )?(?:calls? (?:to|of) )?(?P<tool>.+?)(?: calls?| tool)? "
    r"(?P<verb>fail(?:ed)?|errored|called|used|run)"
    r"|how many (?:(?P<named>.+?) )?(?:calls|steps)(?: (?:to|of) (?P<to>.+?))? failed"
)


class Found(NamedTuple):
    values: list[Any]
    steps: list[Step]
    facts: list[Fact]
    reading: str
    cypher: str


def answer(question: str, every: Callable[[], list[Trajectory]]) -> Found | None:
    """None if it is not about steps."""
    text = " ".join(names.fold(question).replace("’", "'").rstrip("?.! ").split())
    text = re.sub(r"\bwhich (tool|action|command)\b", r"what \1", re.sub(r"step (?:number |no\.? |#)", "step ", text))
    if not re.search(r"\bstep \d|\b(?:which|what) steps?\b|\bfail|\b(?:called|calls?)\b", text) or not (
        runs := every()
    ):
        return None
    for run in sorted(runs, key=lambda run: -len(run.id)):
        id = rf"[\"'`]?{re.escape(names.fold(run.id))}[\"'`]?"
        if names.fold(run.id) in text and (
            named := re.search(
                rf"(?:^| )(?:in|of|during|for) (?:the )?(?:run |trajectory )?{id}(?: run)?(?:,|(?= )|$)", text
            )
        ):
            text, runs = f"{text[: named.start()]}{text[named.end() :]}".strip(), [run]
            break
    if latest := re.search(r"(?:^| )(?:in|of) the (?:last|latest) run,?", text):
        text, runs = f"{text[: latest.start()]}{text[latest.end() :]}".strip(), runs[-1:]
    for pattern, read in (
        (_DONE, _done),
        (_RESULT, _result),
        (_CHANGED, _changed),
        (_STATE, _state),
        (_FAILED, _failed),
    ):
        if (found := pattern.fullmatch(text)) and (result := read(found, runs)):
            return result
    return None


def _step(found: re.Match[str], runs: list[Trajectory]) -> Step:
    number = int(found["n"] or found["m"]) + {"after": 1, "before": -1}.get(found.groupdict().get("side") or "", 0)
    if len(runs) > 1:
        raise UnanswerableError(f"there are {len(runs):,} runs; name one, as in 'in run {runs[-1].id}'")
    if not 1 <= number <= len(runs[0].steps):
        raise UnanswerableError(f"run {runs[0].id} has steps 1 to {len(runs[0].steps)}")
    return runs[0].step(number)


def _action(step: Step) -> str:
    return f"(a:Action {{trajectory: {quoting.text(step.trajectory)}, step: {step.number}}})"


def _done(found: re.Match[str], runs: list[Trajectory]) -> Found:
    step, only_tool = _step(found, runs), found[0].startswith("what tool")
    value, column = (step.tool, "a.tool") if only_tool else (f"{step.tool} {step.input}", "a.tool + ' ' + a.input")
    reading = f"step {step.number} of {step.trajectory}"
    return Found([value], [step], [], reading, f"MATCH {_action(step)}\nRETURN {column} AS answer")


def _result(found: re.Match[str], runs: list[Trajectory]) -> Found:
    if (step := _step(found, runs)).result is None:
        raise UnanswerableError(f"step {step.number} has no result")
    cypher = f"MATCH {_action(step)}-[:CAUSED]->(o)\nRETURN o.text AS answer"
    return Found([step.result], [step], [], f"the result of step {step.number} of {step.trajectory}", cypher)


def _names(said: str, subject: Scalar, relation: str) -> bool:
    """Whether the words are those of a thing, or of one of its fields."""
    name = names.fold(names.as_text(subject))
    found = re.search(rf"(?<![\w/-])(?:{re.escape(name)}|{re.escape(name.rpartition('/')[2])})(?![\w/-])", said)
    if found is None:
        return False
    kind = re.search(rf"(\w+) [\"'`#]?{re.escape(found[0])}", said)  # "the order W-17"
    idle = {*words.listed("small"), "state", "value", "file", kind and kind[1]}
    rest = [word for word in words_of(said.replace(found[0], " ")) if word not in idle]
    return all(any(words.likeness(word, own) for own in words_of(relation)) for word in rest)


def _only_run(having: dict[str, Any], what: str) -> str:
    if len(having) != 1:
        raise UnanswerableError(
            f"several runs {what}; name one, as in 'in run {max(having)}'" if having else f"no run {what}"
        )
    return next(iter(having))


def _changed(found: re.Match[str], runs: list[Trajectory]) -> Found:
    said = found["thing"] or found["it"]
    having = {
        run.id: (run, own) for run in runs if (own := [c for c in run.changes() if _names(said, c.subject, c.relation)])
    }
    run, changes = having[_only_run(having, f"changed {said}")]
    numbers = sorted({change.step for change in changes})
    numbers = {"first": numbers[:1], "last": numbers[-1:]}.get(found["order"], numbers)
    cypher = f"MATCH (a:Action {{trajectory: {quoting.text(run.id)}}})\nWHERE a.step IN {numbers}\n"
    cypher += "RETURN a.step AS answer, a.tool, a.input"
    return Found(
        numbers, list(map(run.step, numbers)), [], f"the steps of {run.id} that changed {changes[0].subject}", cypher
    )


def _state(found: re.Match[str], runs: list[Trajectory]) -> Found:
    """At a step, it is as that step left it."""
    said, last = found["thing"], int(found["n"]) - (found["side"] == "before")
    states = (
        (run, run.state(last + 1 if last < len(run.steps) else None))
        for run in runs
        if 0 < int(found["n"]) <= len(run.steps)
    )
    having = {
        run.id: own for run, state in states if (own := [f for f in state if _names(said, f.subject, f.relation)])
    }
    facts = having[run := _only_run(having, f"had seen {said} by step {last}")]
    if len({fact.relation for fact in facts}) > 1:
        exact = [
            fact
            for fact in facts
            if set(words_of(fact.relation)) <= set(words_of(said.replace("state", "state status")))
        ]
        facts = exact or facts
    if len({(fact.subject, fact.relation) for fact in facts}) > 1:
        raise UnanswerableError(f"name one of its fields: {', '.join(sorted({fact.relation for fact in facts})[:20])}")
    tests = f"e.id = '{facts[0].subject_id}' AND f.relation = {quoting.text(facts[0].relation)} AND a.step <= {last}"
    name = "x.number" if all(type(fact.object) in (int, float) for fact in facts) else "x.name"
    cypher = (
        f"MATCH (a:Action {{trajectory: {quoting.text(run)}}})-[:CAUSED]->()-[s:SUPPORTS]->(e)-[f:FACT]->(x)\n"
        f"WHERE f.id = s.fact AND {tests}\n"
        f"RETURN {name} AS answer, a.step AS step ORDER BY step DESC LIMIT {len(facts)}"
    )
    reading = f"{facts[0].subject} {facts[0].relation}, as {run} had seen it after step {last}"
    return Found([fact.object for fact in facts], [], facts, reading, cypher)


def _failed(found: re.Match[str], runs: list[Trajectory]) -> Found | None:
    said = found["tool"] or found["named"] or found["to"] or "call"
    fails = found["verb"] not in ("called", "used", "run")
    is_of_a_tool = said not in ("call", "tool", "step", "any call", "calls", "steps")
    steps = [step for run in runs for step in run.steps]
    tests = [f"a.trajectory = {quoting.text(runs[0].id)}"] if len(runs) == 1 else []
    if is_of_a_tool:
        if not (steps := [step for step in steps if words_of(step.tool) == words_of(said)]):
            return None
        tests.append(f"a.tool IN [{', '.join(map(quoting.text, sorted({step.tool for step in steps})))}]")
    elif not fails:
        return None
    steps = [step for step in steps if step.status == "error" or not fails]
    where = f"WHERE {' AND '.join(tests)}\n" if tests else ""
    failing = "-[:CAUSED]->(:Observation {status: 'error'})" if fails else ""
    cypher = f"MATCH (a:Action){failing}\n{where}RETURN count(*) AS answer"
    within = runs[0].id if len(runs) == 1 else f"{len(runs):,} runs"
    reading = f"how many {'failed ' if fails else ''}calls{f' of {said}' if is_of_a_tool else ''}, in {within}"
    return Found([len(steps)], steps, [], reading, cypher)
