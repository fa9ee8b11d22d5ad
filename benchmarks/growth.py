"""Looks for text on which graphmem takes more than linear time.

    python -m benchmarks.growth patterns [FILE...]   every regular expression, on input made from its own parts
    python -m benchmarks.growth calls [NAME...]      the public calls, on one repeated text at two sizes

A part of a file's path, or the start of a call's name, narrows the search. Both print what grows too fast, and
exit with 1 if anything does. The input is seeded, and the time is CPU time. Each takes several minutes or more.
"""

import ast
import gc
import importlib
import json
import random
import re
import signal
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path
from re import _parser
from unittest import mock

import graphmem
from graphmem import GraphmemError, Memory

PACKAGE = Path(graphmem.__file__).parent
METHODS = {"match", "fullmatch", "search", "findall", "finditer", "sub", "subn", "split", "compile"}
ALPHABET = "aZ1_ \t\n.,:;/\\-+'\"`()[]{}<>@#=$*?!|&é中"
CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w", "NOT_DIGIT": r"\D", "NOT_SPACE": r"\S", "NOT_WORD": r"\W"}
TAILS = ("", "\0", " x\n\0")

# Patterns that are not linear on every text, but never see such a text: a file, a part of the pattern, and why not.
BOUNDED = [
    ("experience/failures.py", r"<(\w+)>", "one line of 200 characters"),
    ("graph/cypher/tokens.py", "<unclosed>", "the first quote that is not closed ends the search"),
    ("graph/loading.py", "", "the package's own schema"),
    ("ingest/formats/mini_swe_agent.py", "```", "the text ends at a closing fence"),
    ("ingest/formats/team_chat.py", "->", "a name of 200 characters"),
    ("runs/values.py", "[+-](?= )", "runs of blank lines are cut first"),
    ("runs/values.py", "view_range", "500 characters"),
    ("runs/values.py", "install", "500 characters"),
    ("runs/values.py", r"\w+\.[a-z]\w{0,3}", "500 characters"),
    ("text/english/dates.py", "(?<=in )", "a question's first 4,000 characters"),
    ("text/english/tokens.py", "<quote>", "every « is closed"),
    ("text/english/vocabulary.py", "please", "a sentence of 120 words"),
]


def written_patterns():
    """Each pattern in the source, as (file, pattern, the methods that it is used with)."""
    trees = {file: ast.parse(file.read_text(encoding="utf-8")) for file in sorted(PACKAGE.rglob("*.py"))}
    for file, tree in trees.items():
        calls = [n for n in ast.walk(tree) if isinstance(n, ast.Call) and isinstance(n.func, ast.Attribute)]
        calls = [call for call in calls if ast.unparse(call.func.value) == "re" and call.func.attr in METHODS]
        if not calls:
            continue
        parts = file.relative_to(PACKAGE.parent).with_suffix("").parts
        scope = vars(importlib.import_module(".".join(parts).removesuffix(".__init__")))
        named = {node.value: node.targets[0] for node in tree.body if isinstance(node, ast.Assign)}
        for call in calls:
            rest = [*call.args[1:], *(keyword.value for keyword in call.keywords)]
            flags = [text for text in map(ast.unparse, rest) if re.fullmatch(r"(re\.[A-Z]+( \| )?)+", text)]
            with suppress(NameError):  # one that is built at run time is caught by `built_patterns`
                pattern = eval(f"re.compile({', '.join([ast.unparse(call.args[0]), *flags])})", scope)
                uses = {call.func.attr}
                if call in named:
                    name = ast.unparse(named[call])
                    users = [tree] if name.startswith("_") else trees.values()
                    attributes = (n for user in users for n in ast.walk(user) if isinstance(n, ast.Attribute))
                    uses = {n.attr for n in attributes if ast.unparse(n.value).endswith(name)} & METHODS
                yield str(file.relative_to(PACKAGE)), pattern, uses


def built_patterns():
    """The patterns that the package compiles while each call runs, which include those made from data."""
    found, compile = {}, re._compile

    def noting(pattern, flags):
        compiled, face = compile(pattern, flags), sys._getframe(1)
        if (file := Path(face.f_back.f_code.co_filename)).is_relative_to(PACKAGE):
            found[compiled] = str(file.relative_to(PACKAGE)), face.f_code.co_name
        return compiled

    with mock.patch.object(re, "_compile", noting):
        for call in CALLS.values():
            run(call, "I moved to York in May, Ann. See src/app.py")
    for pattern, (file, method) in found.items():
        yield file, pattern, {method}


def allows(op, argument, character):
    match str(op):
        case "LITERAL":
            return ord(character) == argument
        case "NOT_LITERAL":
            return ord(character) != argument
        case "RANGE":
            return argument[0] <= ord(character) <= argument[1]
        case "CATEGORY":
            return bool(re.match(CATEGORIES[str(argument).removeprefix("CATEGORY_")], character))
        case "IN":
            is_negated = str(argument[0][0]) == "NEGATE"
            return is_negated != any(allows(*item, character) for item in argument[is_negated:])
    return True


def sample(tree, chance, favourite):
    """The pieces of a text that the pattern may match. A class gives the favourite character where it can."""
    for op, argument in tree:
        match str(op):
            case "LITERAL":
                yield chr(argument)
            case "IN" | "ANY" | "NOT_LITERAL":
                fitting = [character for character in ALPHABET if allows(op, argument, character)] or ["\0"]
                yield favourite if favourite in fitting else chance.choice(fitting)
            case "BRANCH":
                yield from sample(chance.choice(argument[1]), chance, favourite)
            case "SUBPATTERN":
                yield from sample(argument[-1], chance, favourite)
            case "ATOMIC_GROUP":
                yield from sample(argument, chance, favourite)
            case "ASSERT" if argument[0] < 0 or chance.random() < 0.5:
                yield from sample(argument[1], chance, favourite)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, body = argument
                for _ in range(max(least, min(most, chance.choice((0, 1, 1, 2))))):
                    yield from sample(body, chance, favourite)


def pumps(pattern, most=700):
    """Pairs of a beginning and a unit to repeat: each stretch of a match, after what precedes it, and alone."""
    tree, chance = _parser.parse(pattern.pattern, pattern.flags), random.Random(pattern.pattern)
    found = set()
    for favourite in ALPHABET * 2:
        pieces = list(sample(tree, chance, favourite))
        for end in range(1, len(pieces) + 1):
            found.add(("", "".join(pieces[:end])))
            starts = range(max(end - 3, 0), end)
            found.update(("".join(pieces[:start]), "".join(pieces[start:end])) for start in starts)
    return [*(("", character) for character in ALPHABET), *chance.sample(sorted(found), min(most, len(found)))]


class TooSlow(BaseException):
    pass


def seconds(work, *arguments, limit):
    def stop(*_):
        raise TooSlow

    signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, limit)
    gc.disable()  # its cost follows the size of the heap, and would pass for growth
    started = time.thread_time()
    with suppress(TooSlow):
        work(*arguments)
        signal.setitimer(signal.ITIMER_PROF, 0)
    taken = time.thread_time() - started
    gc.enable()
    return taken


def slow_input(pattern, uses):
    """A pump on which four times the text takes over nine times as long, if there is one."""
    anchored = [getattr(pattern, use) for use in uses] if uses and uses <= {"match", "fullmatch"} else None
    for apply in anchored or [pattern.findall]:
        for start, unit in pumps(pattern):
            for tail in TAILS:

                def cost(size, text=lambda size, s=start, u=unit, t=tail: s + u * (size // len(u)) + t, apply=apply):
                    return seconds(apply, text(size), limit=1)

                if cost(2_000) > 0.0004 and (large := cost(16_000)) > 0.01:
                    if large > 0.9 or min(large, cost(16_000)) > 9 * cost(4_000):
                        return start, unit, tail, large
    return None


def search_patterns(words):
    every = {pattern: (file, uses) for file, pattern, uses in [*built_patterns(), *written_patterns()]}
    chosen, failures = {pattern: about for pattern, about in every.items() if any(w in about[0] for w in words)}, 0
    for pattern, (file, uses) in sorted(chosen.items(), key=lambda item: item[1][0]):
        if any(file == where and part in pattern.pattern for where, part, _ in BOUNDED):
            continue
        if found := slow_input(pattern, uses):
            start, unit, tail, taken = found
            print(
                f"{file}: {pattern.pattern[:70]!r}\n    {start!r} + {unit!r} * n + {tail!r}: {taken:.2f} s", flush=True
            )
            failures += 1
    print(f"{len(chosen)} patterns, of which {failures} grow too fast")
    return failures


def analyse(mem):
    for run in mem.trajectories():
        run.suspects(), run.state(), run.divergence(run), run.to_html(), run.to_svg(), repr(run.steps)
    mem.claims(), mem.explore()
    mem.experience.consolidate()
    mem.experience.errors()


def steps(tool, input, result, **details):
    """A call that records a step twice, with one between, and asks all that can be asked of the run."""

    def call(mem, text):
        with mem.record("Mend the build") as run:
            run.step(tool, input(text), result(text), **details)
            run.step("bash", {"command": "ls src/app.py"}, "src/app.py")
            run.step(tool, input(text), result(text), failed=False)
            run.finish("success")
        analyse(mem)

    return call


def ingests(name, content):
    def call(mem, text):
        with tempfile.TemporaryDirectory() as folder:
            made = content(text)
            (file := Path(folder) / name).write_text(made if isinstance(made, str) else json.dumps(made), "utf-8")
            mem.ingest(file)
        analyse(mem)

    return call


def talks(mem, text):
    with mem.record(text) as run:
        run.reply(text)
        run.message(text)
        run.reply(text, thought=text)
    analyse(mem)


def remembers(mem, text):
    mem.observe(f"I live in York. {text}", speaker="Ann")
    mem.observe(f"I moved to Leeds. {text}", speaker="Ann")
    mem.recall("Where does Ann live? York?").to_prompt(500)
    mem.brief().to_prompt(500)


def names(mem, text):
    for piece in (text[:32_000], text[:32_000] + "x"):
        mem.add(piece, "knows", piece)
    mem.facts(), mem.why_empty(text[:32_000] + "y"), mem.duplicates(), repr(mem.facts()), mem.history().to_svg()
    mem.recall("Who knows whom?")


def said(role, text, **more):
    return {"role": role, "content": text, **more}


def pieces(text):
    return enumerate(text[start : start + 20] for start in range(0, len(text), 20))


def same(text):
    return text


CALLS = {
    "result": steps("bash", lambda _: {"command": "cat notes.txt"}, same),
    "result of a search": steps("bash", lambda _: {"command": "grep -rn TODO ."}, same),
    "result of tests": steps("bash", lambda _: {"command": "pytest"}, lambda text: f"1 failed\n{text}"),
    "result that is an error": steps("deploy", lambda _: {"id": "A-17"}, lambda text: f"Error: {text}", failed=True),
    "result in JSON": steps("get_order", lambda _: {"id": "A-17"}, lambda text: {"id": "A-17", "a": text, text: 1}),
    "input to a shell": steps("bash", lambda text: {"command": text}, lambda _: "no", exit_code=1),
    "input of code": steps("python", lambda text: {"code": text}, lambda _: "ok"),
    "input of a file": steps("write_file", lambda text: {"path": "a.py", "content": text}, lambda _: "ok"),
    "input of a path": steps("write_file", lambda text: {"path": text, "content": "x"}, lambda _: "ok"),
    "input of a patch": steps("apply_patch", same, lambda _: "ok"),
    "input as text": steps("search", same, same),
    "input in JSON": steps("update_order", lambda text: {"id": text, text + "_id": "A-17"}, lambda _: "ok"),
    "input and result": steps("bash", same, lambda text: text.upper().replace("V", "W")),
    "input of a script, often run": steps(
        "bash", lambda text: f"cat > a.py <<E\n{text}\nE\n" + "python a.py;" * (len(text) // 12), lambda _: "ok"
    ),
    "input of many files": steps(
        "bash", lambda text: f"touch {text}; git checkout {text}; rm {text}", same, failed=True
    ),
    "input of many fields": steps("update", lambda text: {f"a{n}": f"An {w}" for n, w in pieces(text)}, same),
    "result of many fields": steps(
        "get_order",
        lambda _: "",
        lambda text: {"id": "A-17"} | {f"a{n}": w if n % 2 else None for n, w in pieces(text)},
    ),
    "result of many rows": steps(
        "get_order",
        lambda text: {f"a{n}_id": n for n, _ in pieces(text)},
        lambda text: {"id": "A-17", "lines": [{"text": w, "by": f"user-{n}"} for n, w in pieces(text)]},
    ),
    "result of many orders": steps(
        "list_orders",
        lambda _: {},
        lambda text: [
            {"order_id": f"O-{n}", "paid": [{"card_id": "c-10", "amount": n}], w: {w: n}} for n, w in pieces(text)
        ],
    ),
    "result of many ids": steps(
        "ship",
        lambda text: {f"a{n}_id": n for n, _ in pieces(text)},
        lambda text: {f"b{n}_id": n for n, _ in pieces(text)},
    ),
    "input of a request": steps("bash", lambda text: f"curl -d '{text}' https://x.test/{text}", same),
    "replies": talks,
    "fixes": lambda mem, text: (mem.experience.add_fix(text[:32_000], "Retry"), mem.experience.fixes(text)),
    "similar runs": lambda mem, text: (talks(mem, "Ship it"), mem.experience.context(text)),
    "observe": remembers,
    "recall": lambda mem, text: (mem.observe("I live in York."), mem.recall(text)),
    "speaker": lambda mem, text: (mem.observe("I live in York.", speaker=text[:32_000]), mem.recall("Who?")),
    "names": names,
    "relations": lambda mem, text: (mem.add("Ann", text[:32_000], "Bob"), mem.recall("What of Ann?")),
    "dates": lambda mem, text: mem.add("Ann", "knows", "Bob", valid_from=text),
    "paths": lambda mem, text: mem.ingest(text),
    "Cypher": lambda mem, text: mem.cypher(f"MATCH (n:Entity) RETURN n.name {text[:99_000]}", timeout=1),
    "Cypher in brackets": lambda mem, text: mem.cypher(f"RETURN [{text[:99_000]}]", timeout=1),
    "file of CSV, heading": ingests("a.csv", lambda text: f"subject,relation,object,{text}\na,b,c,d\n"),
    "file of CSV, cell": ingests("a.csv", lambda text: f"subject,relation,object,start\na,b,c,{text}\n"),
    "file of JSON, broken": ingests("a.json", lambda text: f'[{{"a": 1}}, {text}'),
    "file of a chat": ingests("a.json", lambda text: [{"speaker": "Ann", "text": text, "time": text, text: 1}]),
    "file of a team": ingests("a.json", lambda text: [said("assistant", text, name=n) for n in ("A", "B", text)]),
    "file of SWE-agent": ingests(
        "a.traj",
        lambda text: {
            "history": [said("user", f"ISSUE:{text}")],
            "trajectory": [{"action": text, "observation": text}],
        },
    ),
    "file of mini-swe-agent": ingests(
        "a.json",
        lambda text: [
            said("user", text),
            said("assistant", f"```bash\nls\n```{text}"),
            said("user", f"<returncode>0</returncode><output>{text}"),
        ],
    ),
}
UNITS = [
    *"\n a1A.,/-_(['\"`<@#中",
    *("\r\n", " \n", "a ", "a\n", "a.", "a/", "a:", "1.", "1,", "a-", "aB", "a=", "A. ", "'a", "a@", "::a", "\x1b["),
    *("<a>", "```", "```bash\n", "a/a:\n", "ISSUE:", "</output>", "File ", "sh: ", "/*", "a<<b ", "<<a\n", "a;"),
    *("sed -a ", "open(", "Error", "I live in York. ", "in May ", "my a's ", "{a}", '{"error":'),
    *(
        "I like v{n}x. ",
        "I live in York{n}. ",
        "I moved to York{n} in May. ",
        "«",
        "a.WHERE,",
        "ORDER BY 1 LIMIT 1,",
        "open(a,'w');'a/{n}';",
    ),
    *("v{n}x ", "{n}\n", "src/f{n}.py ", "cd d{n};", "touch f{n}.py;", "t.py::t{n} FAILED\n", "Name{n} "),
]


def pumped(unit, size):
    """The unit, repeated to this many characters. `{n}` in it counts up."""
    return "".join(unit.replace("{n}", str(number)) for number in range(size // len(unit) + 1))[:size]


def run(call, text):
    with Memory(embedder=False) as mem, warnings.catch_warnings(action="ignore"), suppress(GraphmemError):
        call(mem, text)


def search_calls(words, size=3_000):
    chosen, failures = {name: call for name, call in CALLS.items() if name.startswith(tuple(words))}, 0
    for name, call in chosen.items():
        run(call, "warm up")
        for unit in UNITS:
            small, large = (f"x{pumped(unit, length)}!" for length in (size, 10 * size))
            if (taken := seconds(run, call, large, limit=60)) > 0.25:
                base = seconds(run, call, small, limit=60)
                if taken > 59 or (taken > 15 * base and seconds(run, call, large, limit=60) > 15 * base):
                    print(f"{name}: {unit!r}: {base:.2f} s, and {taken:.2f} s for ten times as much", flush=True)
                    failures += 1
    print(f"{len(chosen)} calls on {len(UNITS)} texts, of which {failures} grow too fast")
    return failures


if __name__ == "__main__":
    search = {"patterns": search_patterns, "calls": search_calls}[sys.argv[1]]
    sys.exit(1 if search(sys.argv[2:] or [""]) else 0)
