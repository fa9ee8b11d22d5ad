"""Spans to runs, one for each trace, whichever tracer wrote them.

A tool's span is a step, and so is a model's reply. A call that a model made and a span that shows it are one step,
in whatever order they end. A call that no span shows is a step too, with the result that the next prompt holds.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from graphmem.ingest import conventions
from graphmem.ingest.messages.accounts import Accounts, signature
from graphmem.ingest.messages.fields import Fields, decoded
from graphmem.ingest.messages.records import Call, Message, Result, Usage
from graphmem.ingest.messages.transcript import Transcript, Unanswered, spend
from graphmem.ingest.spans import Span
from graphmem.runs.model import Action, Run, as_text

_TOOL_ENDS, _MODEL_ANSWERS, _TOOL_STARTS = range(3)  # in this order, where they fall at one time
_MAX_DEPTH = 200


def runs_of(format: str, spans: Iterable[Span], accounts: Accounts) -> Iterator[Run]:
    members: defaultdict[str, list[Span]] = defaultdict(list)
    for span in spans:
        members[span.trace].append(span)
        accounts.read(span.node)
    traces = {id: _Trace(format, own, accounts) for id, own in members.items()}
    shown = {key for trace in traces.values() for key in trace.shown()}
    for id, trace in traces.items():
        run = trace.read(shown)
        run.id = as_text(id) or None
        if run.events:
            yield run


def run_of(format: str, spans: list[Span], accounts: Accounts, shown: set[str]) -> tuple[Run, set[str]]:
    """One trace, which may repeat calls that others have `shown`. Gives its own too."""
    trace = _Trace(format, spans, accounts)
    run = trace.read(shown | (own := set(trace.shown())))
    run.id = spans[0].trace if spans else None
    return run, own


def _keys(call: Call) -> list[str]:
    return [*filter(None, [call.id]), _signature(call)]


def _signature(call: Call) -> str:
    return signature(call.name, call.arguments)


class _Trace:
    def __init__(self, format: str, spans: list[Span], accounts: Accounts) -> None:
        self._run, self._accounts, self._by_id = Run(format), accounts, {span.id: span for span in spans}
        self._spans = sorted(spans, key=lambda span: span.start or 0)
        self._kinds = {span: conventions.kind_of(span) for span in spans}
        self._tools = self._tool_spans()
        self._models = self._model_spans()
        self._shown_by: dict[Call, Span] = {}  # the span that shows each call of a model
        self._match()
        self._actions: dict[Span, Action] = {}
        self._unanswered = Unanswered()
        self._heard: set[str] = set()
        self._briefed: set[str | None] = set()
        self._chosen: dict[Span, tuple[str, Usage]] = {}  # the thought and usage behind a tool's span
        self._unspent: dict[str | None, tuple[Span, Usage]] = {}  # by agent: a response whose content is not recorded

    def shown(self) -> Iterator[str]:
        """The keys of its calls, by which they are known in the history that a later prompt repeats."""
        requested = (call for messages in self._models.values() for message in messages for call in message.calls)
        for call in (*self._tools.values(), *requested):
            yield from _keys(call)

    def read(self, shown: set[str]) -> Run:
        moments = [(self._answered_at(span), _MODEL_ANSWERS, span.index, span) for span in self._models]
        for span in self._tools:
            start = span.start or 0
            moments += [
                (start, _TOOL_STARTS, span.index, span),
                (max(span.end or 0, start + 1), _TOOL_ENDS, span.index, span),
            ]
        prompted = any(message.role == "user" for messages in self._prompts.values() for message in messages)
        root, asked = self._outermost("input")
        if root and not prompted and moments:
            self._prompt(asked, root, None, shown)
        for _, phase, _, span in sorted(moments, key=lambda moment: moment[:3]):
            if phase == _MODEL_ANSWERS:
                self._model(span, shown)
            elif phase == _TOOL_STARTS:
                self._start(span)
            else:
                self._end(span)
        if not any(self._models.values()):
            self._conclude(shown)
        # A prompt may begin with other words in the user's name.
        self._run.task = next((m.text for m in asked if m.role == "user" and m.text in self._heard), self._run.task)
        for agent in list(self._unspent):
            self._unrecorded_reply(agent)
        self._account()
        return self._run

    def _ancestors(self, span: Span) -> list[Span]:
        found: list[Span] = []
        while (above := self._by_id.get(span.parent or "")) and len(found) < _MAX_DEPTH:
            found.append(span := above)
        return found

    def _tool_spans(self) -> dict[Span, Call]:
        found: dict[Span, Call] = {}
        for span in self._spans:
            if self._kinds[span] == "tool" and not (call := conventions.call_of(span)).name.startswith("(merged"):
                found[span] = call  # ADK adds a span for the merged results of parallel calls
        for span, call in list(found.items()):
            outer = self._by_id.get(span.parent or "")
            if outer in found and found[outer].name == call.name:  # one call, traced twice
                outer.attributes, outer.failed = span.attributes | outer.attributes, outer.failed or span.failed
                found[outer] = conventions.call_of(outer)
                del found[span]
        return found

    def _model_spans(self) -> dict[Span, list[Message]]:
        """Each response once: a span around it, or within it, may repeat it. Some have no content, only their usage."""
        candidates = (span for span in self._spans if self._kinds[span] != "tool")
        said = {span: conventions.messages_of(span, "output", self._accounts) for span in candidates}
        found = {span: messages for span, messages in said.items() if messages}
        wrappers = {above for span in found for above in self._around(span)}
        found = {span: messages for span, messages in found.items() if span not in wrappers}
        silent = [span for span in said if self._kinds[span] == "model" and span not in found and span not in wrappers]
        wrappers = {above for span in silent for above in self._around(span)}
        for span in silent if found or self._tools else ():
            if outer := next((above for above in self._around(span) if above in found), None):
                outer.attributes = span.attributes | outer.attributes
            elif span not in wrappers and not span.failed:
                found[span] = []
        return found

    def _around(self, span: Span) -> Iterator[Span]:
        """The spans that may only wrap a response. A model's span above a tool or an agent is a response of its own."""
        is_other_agent = False
        for above in self._ancestors(span):
            if self._kinds[above] == "tool" or (is_other_agent and self._kinds[above] == "model"):
                return
            is_other_agent |= self._kinds[above] == "agent"
            yield above

    def _match(self) -> None:
        """By id, by name and arguments, and by name. Last, a span that does not say what it is may have the name."""
        models = sorted(self._models, key=lambda span: span.start or 0)
        calls = [(call, span) for span in models for message in self._models[span] for call in message.calls]
        untyped = (
            {span: conventions.call_of(span) for span in self._spans if self._kinds[span] is None} if calls else {}
        )
        ids = {span: call.id or conventions.result_of(span).id for span, call in self._tools.items()}
        passes: list[tuple[Mapping[Span, str | None], Callable[[Call], str | None]]] = [
            (ids, lambda call: call.id),
            ({span: _signature(call) for span, call in self._tools.items()}, _signature),
            ({span: call.name for span, call in self._tools.items()}, lambda call: str(call.name)),
            ({span: call.name for span, call in untyped.items()}, lambda call: str(call.name)),
        ]
        taken: set[Span] = set()
        for keys, key_of in passes:
            free: defaultdict[str | None, deque[Span]] = defaultdict(deque)
            for span, key in keys.items():
                if key and span not in taken:
                    free[key].append(span)
            for call, model in calls:
                fitting = free[key_of(call)] if call not in self._shown_by else deque()
                while fitting and (fitting[0].end or fitting[0].start or 0) < (model.start or 0) and fitting[0].start:
                    fitting.popleft()  # it was over before the model was asked
                if fitting:
                    taken.add(span := fitting.popleft())
                    self._shown_by[call], own = span, self._tools.get(span) or untyped[span]
                    self._tools[span] = replace(
                        own, id=call.id or own.id, arguments=_fuller(own.arguments, call.arguments)
                    )

    def _answered_at(self, span: Span) -> int:
        """A model's span may stay open while its tools run."""
        if not self._models[span]:
            return span.start or 0
        tools = (self._shown_by.get(call) for message in self._models[span] for call in message.calls)
        return min([span.end or span.start or 0, *(tool.start or 0 for tool in tools if tool)])

    @cached_property
    def _prompts(self) -> dict[Span, list[Message]]:
        return {span: conventions.messages_of(span, "input", self._accounts) for span in self._models}

    @cached_property
    def _told(self) -> set[str | None]:
        """The ids and names of the calls whose results a prompt holds."""
        results = (result for prompt in self._prompts.values() for message in prompt for result in message.results)
        return {result.id or result.name for result in results} - {None}

    def _place(self, span: Span) -> dict[str, str | int | None]:
        """Whose step it is. An agent that runs inside a tool's span was delegated to."""
        above = self._ancestors(span)
        agent = as_text(next(filter(None, map(conventions.agent_of, (span, *above))), None))[:200] or None
        call = next((self._actions[each] for each in above if each in self._actions), None)
        if call and agent and agent != call.agent and agent not in self._briefed:
            self._briefed.add(agent)
            self._run.delegate(call, call.input, agent)
        return {"agent": agent, "source_index": span.index}

    def _start(self, span: Span) -> None:
        call, (thought, usage) = self._tools[span], self._chosen.get(span, ("", Usage()))
        details = {"at": span.start, "thought": thought, "duration": span.seconds, **self._place(span)}
        action = self._actions[span] = self._run.call(call.name, call.arguments, **details)
        self._accounts.called(call, action)
        if unspent := self._unspent.get(action.agent):
            usage, self._unspent[action.agent] = unspent[1], (unspent[0], Usage(unspent[1].model))
        spend(action, usage)

    def _end(self, span: Span) -> None:
        result, call = conventions.result_of(span), self._tools[span]
        is_told_later = result.content in ("{}", {}) and not self._told.isdisjoint((call.id, call.name))
        if result.failed or (result.content is not None and not is_told_later):
            self._run.result(self._actions[span], result.content, result.failed, result.exit_code, span.end)
        else:
            self._actions[span].has_ended = span.end is not None
            self._unanswered.add(self._actions[span], call.id)

    def _model(self, span: Span, shown: set[str]) -> None:
        place, said = self._place(span), self._models[span]
        agent = str(place["agent"]) if place["agent"] else None
        self._unrecorded_reply(agent)
        self._prompt(self._prompts[span], span, agent, shown)
        usage = conventions.usage_in(span)
        for message in said:
            usage = usage.over(message.usage)
        if not said:
            self._unspent[agent] = span, usage
            return
        parts = [part for message in said for part in message.parts]
        text, thought = ("\n".join(filter(None, (getattr(m, name) for m in said))) for name in ("text", "thought"))
        if text and not parts:
            spend(self._run.reply(text, at=span.end, thought=thought, duration=span.seconds, **place), usage)
        thought, made = "\n".join(filter(None, (thought, text))), dict[Call, Action]()
        for part in parts:
            if isinstance(part, Result):  # of a tool that the provider ran
                self._answer(part, span.end, made.get(part.call) if part.call else None)
                continue
            if part in self._shown_by:
                self._chosen[self._shown_by[part]] = thought, usage
            else:
                made[part] = action = self._run.call(part.name, part.arguments, at=span.end, thought=thought, **place)
                spend(action, usage)
                self._unanswered.add(action, part.id)
                self._accounts.called(part, action)
            thought, usage = "", Usage(usage.model)

    def _prompt(self, messages: list[Message], span: Span, agent: str | None, shown: set[str]) -> None:
        """A prompt repeats the history. Only what no span and no earlier prompt has shown is news."""
        latest = max((n for n, message in enumerate(messages) if message.role == "assistant"), default=-1)
        reused = {result.id for message in messages[latest + 1 :] for result in message.results}
        is_news = False
        for number, message in enumerate(messages):
            for part in message.parts:
                if isinstance(part, Call):
                    if is_news := shown.isdisjoint(_keys(part)) and part.name not in self._unasked:
                        shown.add(part.id or _signature(part))
                        action = self._run.call(part.name, part.arguments, agent=agent, source_index=span.index)
                        self._unanswered.add(action, part.id)
                        self._accounts.called(part, action)
                elif (is_news or number > latest or (part.id and part.id not in reused)) and not _is_offer(part):
                    self._answer(part, None if is_news else span.start, None)
            if message.role != "assistant" and message.text and message.text not in self._heard:
                self._heard.add(message.text)
                if message.role == "system":
                    self._run.instructions(message.text)
                else:
                    self._run.message(message.text, to=agent, at=span.start)

    @cached_property
    def _unasked(self) -> set[str]:
        """The tools whose spans have nothing to know their calls by in a prompt."""
        matched = set(self._shown_by.values())
        return {call.name for span, call in self._tools.items() if span not in matched and not call.id}

    def _answer(self, result: Result, at: int | None, action: Action | None) -> None:
        if action := action or self._unanswered.take(result.id, result.name):
            self._unanswered.remove(action)
            self._run.result(action, result.content, result.failed, result.exit_code, at)

    def _outermost(self, side: conventions.Side) -> tuple[Span | None, list[Message]]:
        roots = (span for span in self._spans if span.parent not in self._by_id and span not in self._tools)
        found = ((span, conventions.exchanged(span, side, self._accounts)) for span in roots)
        return next((pair for pair in found if pair[1]), (None, []))

    def _conclude(self, shown: set[str]) -> None:
        """Where no model's span has the answer, the span around them all may."""
        span, messages = self._outermost("output")
        if span and self._run.events:
            self._prompt([message for message in messages if message.parts], span, None, shown)
            if messages[-1].role == "assistant" and messages[-1].text and not messages[-1].parts:
                agent = next(reversed(self._unspent), None)
                reply = self._run.reply(messages[-1].text, at=span.end, agent=agent, source_index=span.index)
                spend(reply, self._unspent.pop(agent, (span, messages[-1].usage))[1])
        elif any(message.parts for message in messages):  # it is all that was exported
            transcript = Transcript(self._run, self._accounts)
            for message in messages:
                transcript.add(message)

    def _unrecorded_reply(self, agent: str | None) -> None:
        """A response that called no tool, and whose words were not recorded, is a reply with no text."""
        span, usage = self._unspent.pop(agent, (None, Usage()))
        if span and usage.tokens_in is not None:
            spend(self._run.reply("", at=span.end, agent=agent, source_index=span.index, duration=span.seconds), usage)

    def _account(self) -> None:
        """A span fails when one within it does, and what goes on inside a tool is the tool's own affair."""
        around_tools = {above for span in self._tools for above in self._ancestors(span)}
        failures = {span for span in self._spans if span.failed and not conventions.is_plumbing(span)}
        failures -= {above for span in failures for above in self._ancestors(span)}
        for span in self._spans:
            if self._kinds[span] == "tool" or span in self._tools:
                continue
            is_odd = span not in around_tools and span not in self._models and conventions.looks_like_a_tool(span)
            if (is_odd or span in failures) and self._tools.keys().isdisjoint(self._ancestors(span)):
                self._accounts.note(span.node, "call" if is_odd else "error")


def _fuller(own: object, requested: object) -> object:
    """A span's own account of its arguments, unless it has lost their names or has wrapped them."""
    value = decoded(own)
    if requested is None or (isinstance(value, dict) and value and list(value.values()) != [decoded(requested)]):
        return own
    return own if own and not decoded(requested) else requested


def _is_offer(result: Result) -> bool:
    """Langfuse lists the tools on offer as messages."""
    return not result.id and Fields.of(result.content).kind == "function"
