"""What steps are said to do to files. Each step is (input, output, exit code), with a tool before it if not bash."""

import cProfile
import json
import pstats
import shutil

import pytest

from graphmem.runs.model import as_text, parsed
from graphmem.runs.tools.effects import Sandbox
from tests.runs.tools import real_shell
from tests.support import chat, objects, saved

FAILED = object()  # in place of an exit code: the source says only that the call failed
SEEN = ("cat a.py b.py", "", 0)
EDITED = ("sed -i s/x/y/ a.py", "", 0)
DIFF = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x\n+y\n"
ENVELOPE = "*** Begin Patch\n*** Add File: n.py\n+x\n*** Update File: a.py\n*** Move to: m.py\n@@\n-x\n*** Delete File: b.py\n*** End Patch"
ENVELOPED = "n.py created, a.py deleted, m.py created, b.py deleted"


def said(*steps):
    """Of the last step."""
    sandbox = Sandbox()
    for step in steps:
        tool, input, output, code = step if len(step) == 4 else ("bash", *step)
        effects = sandbox.effects(tool, as_text(input), parsed(as_text(input)))
        sandbox.settle(effects, output, bool(code), None if code is FAILED else code)
    return ", ".join(f"{change.path} {change.status}" for change in effects.changes)


def crash(line, error="ValueError: x", file="<stdin>"):
    return f'Traceback (most recent call last):\n  File "{file}", line {line}, in <module>\n{error}\n'


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (("rm x\nmake\ncat x", "rm: cannot remove 'x': No such file or directory\nbuilt", 1), ""),
        (("rm x y", "rm: cannot remove 'x': No such file or directory", 1), "y deleted"),
        (("rm x y", "rm: x: No such file or directory", 1), "y deleted"),
        (("rm x", "", 1), ""),
        (("rsync -avn a.txt b.txt", "", 0), ""),
        (("rm x 2>/dev/null; ls", "", 0), "x possibly deleted"),
        (("rm -f x", "", 0), "x possibly deleted"),
        (("touch x && pytest", "1 failed", 1), "x created"),
        (("pytest && touch x", "1 failed", 1), ""),
        (("pytest && touch x", "1 passed", 0), "x created"),
        (("pytest && touch x; ls", "", 0), "x possibly created"),
        (("grep -q a f && touch x && echo Made; ls", "Made\nf", 0), "x created"),
        (("grep -q a f && touch x && echo Made; ls", "f", 0), ""),
        (("mkdir d || touch x", "", 0), "d created"),
        (("mkdir d || touch x", "mkdir: cannot create directory ‘d’: File exists", 0), "x created"),
        (("make > log", "", 2), "log created"),
        (("make | tee log", "", 0), "log created"),
        (("echo a > d/x", "bash: line 1: d/x: No such file or directory", 1), ""),
        (("echo a > d/x; touch y", "sh: 1: cannot create d/x: Directory nonexistent", 0), "y created"),
        (("cd d && touch x", "bash: cd: d: No such file or directory", 1), ""),
        (("cd d; touch x", "bash: cd: d: No such file or directory", 0), "x created"),
        (("(cd d && touch x); touch y", "", 0), "d/x created, y created"),
        (("cd d; cd e; cd -; touch x ../y", "", 0), "d/x created, y created"),
        (("set -e\nmake\ntouch x", "", 2), ""),
        (("make || exit 1\ntouch x", "", 1), ""),
        (("if [ -f a ]; then rm a; fi", "", 0), "a possibly deleted"),
        (("f() { rm x; }", "", 0), ""),
        (("echo 'a > b' \"c > d\" # > e", "", 0), ""),
        (("[[ a > b ]] && (( 2 > 1 ))", "", 0), ""),
        (("sed -i 's/a/b/' x", "sed: -e expression #1, char 3: unknown command", 1), ""),
        (("sed -i '' -e s/a/b/ -e s/c/d/ x", "", 0), "x modified"),
        (("sed -i.bak s/a/b/ x", "", 0), "x.bak created, x modified"),
        (("perl -pi -e s/a/b/ x", "", 0), "x modified"),
        (("sed -n 1p x > /dev/null", "", 0), ""),
        (("sed -i s/a/b/ $F", "", 0), "$F possibly modified"),
        (("grep -rl a . | xargs sed -i s/a/b/", "", 0), "(files that grep listed) possibly modified"),
        (("find . -name '*.o' -exec rm {} +", "", 0), "**/*.o possibly deleted"),
        (("black a.py && ruff check b.py", "", 0), "a.py possibly modified"),
        (("tar xzf a.tgz", "", 0), "(files in a.tgz) possibly created"),
        (("gcc a.c && ./a.out", "a.c:1:2: error: no", 1), ""),
        (("gcc -o a a.c && ./a", "boom", 1), "a created"),
        (("cat > s.sh <<'E'\nrm x\nE\nbash s.sh", "", 0), "s.sh created, x deleted"),
        (("cat > s.sh <<'E'\nrm x\nE", "", 0), "s.sh created"),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_a_line_is_believed_as_far_as_its_result_bears_it_out(step, expected):
    assert said(step) == expected


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (("sed -i 's/a/# Don\\'t(x) > the' x", "bash: -c: line 1: syntax error near unexpected token `('", 2), ""),
        (("touch x; echo 'a > b", "bash: -c: line 1: unexpected EOF while looking for matching `''", 2), ""),
        (
            ("touch x\ntouch y; echo (", "bash: -c: line 2: syntax error near unexpected token `newline'", 2),
            "x created",
        ),
        (("touch x\ncat <<< a > y", "/bin/sh: 2: Syntax error: redirection unexpected", 2), "x created"),
        (("touch x\nrm y", "Please always provide EXACTLY ONE action in triple backticks, found 2", FAILED), ""),
        (("touch x && rm y", "The user doesn't want to proceed with this tool use.", FAILED), ""),
        (("touch x && rm y", "exec command rejected by user", None), ""),
        (("touch x; make", "Not on my watch.", FAILED), "x possibly created"),
        (("touch x && make", "Exit code 2\nmake: *** [all] Error 1", FAILED), "x created"),
        (("make && touch x", "Command: make && touch x\nOutput: no\nError: (none)\nExit Code: 2", None), ""),
        (("make && touch x", '{"output": "no", "metadata": {"exit_code": 2}}', None), ""),
        (("touch x; make; touch y", "Command timed out after 2m", FAILED), "x created, y possibly created"),
        (("make && touch y", "Command running in background with ID: b1", None), "y possibly created"),
        (("touch x", None, None), "x possibly created"),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_a_line_that_was_broken_refused_or_cut_short(step, expected):
    assert said(step) == expected


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([SEEN, ("echo x > a.py", "", 0)], "a.py modified"),
        ([("ls lib", "a.py\nb.py", 0), ("echo x > lib/a.py", "", 0)], "lib/a.py modified"),
        ([SEEN, ("touch a.py", "", 0)], ""),
        ([SEEN, ("rm -f a.py", "", 0)], "a.py deleted"),
        ([SEEN, ("rm a.py", "", 0), ("rm -f a.py", "", 0)], ""),
        ([SEEN, ("rm a*", "", 0)], "a.py deleted, a* possibly deleted"),
        ([("mkdir d; touch d/x", "", 0), ("rm -r d", "", 0)], "d deleted, d/x deleted"),
        ([("mkdir d; touch d/x", "", 0), ("mv d e", "", 0)], "e created, e/x created, d deleted, d/x deleted"),
        ([("mkdir d", "", 0), ("cp a b d", "", 0)], "d/a created, d/b created"),
        ([("cp a.py /tmp/a.py", "", 0), EDITED, ("cp /tmp/a.py a.py", "", 0)], "a.py restored"),
        ([("sed -i s/x/y/ /repo/lib/a.py", "", 0), ("rm lib/a.py", "", 0)], "/repo/lib/a.py deleted"),
        ([("touch /repo/d/x", "", 0), ("rm -r d", "", 0)], "d deleted, /repo/d/x deleted"),
        ([("touch d/x", "", 0), ("rm -r /repo/d", "", 0)], "/repo/d deleted, d/x deleted"),
        ([("touch lib/a.py", "", 0), ("touch a.py", "", 0)], "a.py created"),
        ([("pwd", "/app\n", 0), ("touch /srv/a.py", "", 0), ("touch a.py", "", 0)], "a.py created"),
        ([("cd d", "", 0), ("touch x", "", 0)], "x created"),
        ([("Bash", {"command": "cd d && ls"}, "", None), ("Bash", {"command": "touch x"}, "", None)], "d/x created"),
        ([EDITED, ("git checkout a.py", "Updated 1 path from the index", 0)], "a.py restored"),
        ([EDITED, ("git checkout a.py c.py", "error: pathspec 'c.py' did not match any file(s)", 1)], ""),
        ([EDITED, ("git checkout a.py && sed -i s/x/z/ a.py", "", 0)], "a.py modified"),
        ([EDITED, ("git add a.py", "", 0), ("git checkout -- a.py", "", 0)], ""),
        ([EDITED, ("git add a.py", "", 0), ("git restore --staged a.py", "", 0)], ""),
        ([EDITED, ("git add -A", "", 0), ("git reset --hard", "", 0)], "a.py restored"),
        ([EDITED, ("git commit -am x", "", 0), ("git checkout HEAD a.py", "", 0)], ""),
        ([EDITED, ("touch new.py", "", 0), ("git -C . checkout .", "", 0)], "a.py restored"),
        ([EDITED, ("git stash && pytest; git stash pop", "Saved working directory", 0)], ""),
        ([EDITED, ("git stash && pytest && git stash pop", "Saved working directory\n1 failed", 1)], "a.py restored"),
        ([EDITED, ("git stash", "", 0), ("git stash pop", "", 0)], "a.py modified"),
        ([("git checkout -- a.py", "", 0)], "a.py possibly restored"),
        ([("git checkout -b fix", "Switched to a new branch 'fix'", 0)], ""),
        ([("git checkout v1.x", "Switched to branch 'v1.x'", 0)], "(files that differ in v1.x) possibly modified"),
        (
            [EDITED, ("git commit -am x", "", 0), ("git switch main", "", 0)],
            "a.py possibly restored, (files that differ in main) possibly modified",
        ),
        (
            [("git revert HEAD", " 2 files changed\n delete mode 100644 n", 0)],
            "n deleted, (files that git revert changed) possibly modified",
        ),
        ([("mkdir d; make && touch d/x; ls", "", 0), ("cp -r d e", "", 0)], "e created, e/x possibly created"),
        ([("git merge b", "CONFLICT (content): Merge conflict in a.py", 1)], "a.py modified"),
        ([("git clean -fd", "Removing x\nRemoving d/", 0)], "x deleted, d deleted"),
        ([("git rm --cached a.py", "", 0)], ""),
        ([("git mv a.py c.py", "", 0)], "c.py created, a.py deleted"),
        ([(f"git apply <<'E'\n{DIFF}E", "", 0)], "a.py modified"),
        ([(f"git apply --check <<'E'\n{DIFF}E", "", 0)], ""),
        ([(f"cat > p <<'E'\n{DIFF}E\ngit apply p", "error: patch failed: a.py:1", 1)], "p created"),
        ([(f"cat > p <<'E'\n{DIFF}E\ngit apply p", "", 0), ("git apply -R p", "", 0)], "a.py restored"),
        ([("git apply p", "", 0)], "(files in p) possibly modified"),
        ([(f"cat <<'E' | patch -p1\n{DIFF}E", "patching file a.py", 0)], "a.py modified"),
        ([("patch -p1 < p", "patching file a.py", 0)], "a.py modified"),
        (
            [
                (
                    "patch < p",
                    "patching file a\npatching file b\n1 out of 1 hunk FAILED -- saving rejects to file b.rej",
                    1,
                )
            ],
            "a modified, b.rej created",
        ),
    ],
    ids=lambda value: str(value[-1][-3]) if isinstance(value, list) else "",
)
def test_a_step_is_judged_by_what_the_earlier_ones_left(steps, expected):
    assert said(*steps) == expected


REPLACING = "p = 'a.py'\ns = open(p).read()\nif 'x' in s:\n    open(p, 'w').write(s)\n    print('Patched')\nelse:\n    print('Absent')"


@pytest.mark.parametrize(
    ("code", "output", "exit_code", "expected"),
    [
        (REPLACING, "Patched", 0, "a.py modified"),
        (REPLACING, "Absent", 0, ""),
        ("if input():\n    open('a', 'w')", "", 0, "a possibly created"),
        ("if input():\n    raise SystemExit(1)\nopen('a', 'w')", "", 0, "a created"),
        ("open('a', 'w')\nassert 0\nopen('b', 'w')", crash(2), 1, "a created"),
        ("open('d/a', 'w')", crash(1, "FileNotFoundError: [Errno 2] No such file or directory: 'd/a'"), 1, ""),
        ("open('a', 'w')\n(", "SyntaxError: '(' was never closed", 1, ""),
        ("# open('a', 'w')\ns = \"open('b', 'w')\"\ndef f():\n    open('c', 'w')", "", 0, ""),
        ("def f(p):\n    open(f'{p}.txt', mode='w')\nfor n in 'a', 'b':\n    f(n)", "", 0, "a.txt created, b.txt created"),
        ("from pathlib import Path as P\nd = P('d')\n(d / 'a').write_text('x'.replace('x', 'y'))", "", 0, "d/a created"),
        ("import os, shutil\nshutil.move('a', 'b')\nos.remove(os.path.join('d', 'c'))", "", 0, "b created, a deleted, d/c deleted"),
        ("import os, tempfile\nwith tempfile.TemporaryDirectory() as d:\n    open(os.path.join(d, 'a'), 'w')", "", 0, ""),
        ("open(input(), 'w')", "", 0, "(files that inline Python names as it runs) possibly modified"),
        ("try:\n    open('a', 'w')\nexcept OSError:\n    pass", "", 0, "a possibly created"),
        ("import os, shutil\nos.mkdir('d')\nshutil.copy('a.py', 'd')", "", 0, "d created, d/a.py created"),
        ("import shutil\nshutil.move('a.py', 'old/')", "", 0, "old/a.py created, a.py deleted"),
        ("import os, shutil\nos.mkdir('d')\nshutil.copytree('s', 'd', dirs_exist_ok=True)", "", 0, "d created"),
        ("import os\nos.system('rm a')", "", 0, "a possibly deleted"),
    ],
)  # fmt: skip
def test_python_that_writes_files(code, output, exit_code, expected):
    assert said((f"python3 - <<'EOF'\n{code}\nEOF", output, exit_code)) == expected


def test_a_script_writes_when_it_is_run_and_not_when_it_is_written():
    written = ("cat > fix.py <<'E'\nimport sys\nopen(sys.argv[1], 'a')\nE", "", 0)
    assert said(written) == "fix.py created"
    assert said(written, ("cd d && python ../fix.py a.py", "", 0)) == "d/a.py modified"
    assert said(written, ("sed -i 2d fix.py", "", 0), ("python fix.py a.py", "", 0)) == "a.py possibly modified"


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([("Write", {"file_path": "/r/a", "content": "x"}, "File created successfully at: /r/a", None)], "/r/a created"),
        ([("Write", {"file_path": "/r/a", "content": "x"}, "The file /r/a has been updated.", None)], "/r/a modified"),
        ([("Edit", {"file_path": "a", "old_string": "x", "new_string": "y"}, "done", None)], "a modified"),
        ([("Edit", {"file_path": "a", "old_string": "x", "new_string": "y"}, "String to replace not found", FAILED)], ""),
        ([("MultiEdit", {"file_path": "a", "edits": [{"old_string": "x", "new_string": "y"}]}, "", None)], "a modified"),
        ([("NotebookEdit", {"notebook_path": "a", "edit_mode": "delete", "new_source": ""}, "", None)], "a modified"),
        ([("Bash", {"command": "make && cp a b"}, "built", None)], "b created"),
        ([("Read", {"file_path": "a"}, "x", None)], ""),
        ([("Grep", {"pattern": "x", "path": "a"}, "x", None)], ""),
        ([("apply_patch", ENVELOPE, "Success. Updated the following files:", None)], ENVELOPED),
        ([("apply_patch", {"input": ENVELOPE}, "apply_patch verification failed: no", None)], ""),
        ([("shell", {"command": ["apply_patch", ENVELOPE]}, "Success.", 0)], ENVELOPED),
        ([("shell", {"command": ["bash", "-lc", f"apply_patch <<'E'\n{ENVELOPE}\nE"]}, "Success.", 0)], ENVELOPED),
        ([("shell", {"command": ["rm", "a b", ">", "c"], "workdir": "/r"}, "", 0)], "/r/a b deleted, /r/> deleted, /r/c deleted"),
        ([("exec_command", {"cmd": "make && touch a"}, "Wall time: 1 s\nProcess exited with code 2\nOutput:\nno", None)], ""),
        ([("apply_patch", {"operation": {"type": "delete_file", "path": "a"}}, "", None)], "a deleted"),
        ([("write_file", {"file_path": "a", "content": "x"}, "Successfully overwrote file: a.", None)], "a modified"),
        ([("replace", {"file_path": "a", "old_string": "", "new_string": "x"}, "Created new file: a", None)], "a created"),
        ([("replace", {"file_path": "a", "old_string": "x", "new_string": "y"}, "Failed to edit, 0 occurrences", None)], ""),
        ([("run_shell_command", {"command": "touch a", "dir_path": "d"}, "Output: (empty)", None)], "d/a created"),
        ([("file_editor", {"command": "view", "path": "a"}, "x", None)], ""),
        ([("file_editor", {"command": c, "path": "a"}, "", None) for c in ("insert", "undo_edit")], "a restored"),
        ([("execute_bash", {"command": "rm a", "is_input": "true"}, "", None)], ""),
        ([("execute_ipython_cell", {"code": "%cd .\nopen('a', 'w')\n!rm b"}, "", None)], "a created, b possibly deleted"),
        ([("execute_ipython_cell", {"code": "%%writefile a\nopen('b', 'w')"}, "Writing a", None)], "a created"),
        ([("open", "open a.py 10", "", None), ("edit", "edit 1:2\nx > y\nend_of_edit", "", None)], "a.py modified"),
        ([("open", "open a.py", "", None), ("edit", "edit x y", "Your proposed edit has introduced", None)], ""),
        ([("str_replace_editor", "str_replace_editor create a.py --file_text 'x\ny'", "", None)], "a.py created"),
        ([("move_file", {"source": "a", "destination": "b"}, "", None)], "b created, a deleted"),
    ],
    ids=lambda value: value[-1][0] if isinstance(value, list) else "",
)  # fmt: skip
def test_the_tools_of_common_agents(steps, expected):
    assert said(*steps) == expected


def reverted(mem, *steps):
    with mem.record("Go.", id="run") as run:
        for input, output, code in steps:
            run.step("bash", input, output, exit_code=code)
    return [
        (list(found.steps), found.message) for found in mem.trajectory("run").findings() if found.kind == "reverted"
    ]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([("git checkout a.py", "", 0)], [([1, 2], "the changes to a.py were thrown away")]),
        ([("git checkout a.py; ls", "error: pathspec 'a.py' did not match", 0)], []),
        ([("git checkout a.py && sed -i s/x/z/ a.py", "", 0)], []),
        ([("git stash", "", 0), ("git stash pop", "", 0)], []),
        ([("git stash", "", 0)], [([1, 2], "the changes to a.py were stashed, and never brought back")]),
        (
            [(f"echo {text} > b", "", 0) for text in "xyx"],
            [([3, 4], "b was written back to what step 2 had put there")],
        ),
    ],
)
def test_only_a_file_that_went_back_is_reverted(mem, steps, expected):
    assert reverted(mem, EDITED, *steps) == expected


def test_doubt_is_a_status_of_its_own(mem):
    with mem.record("Go.") as run:
        run.step("bash", "touch a.py", exit_code=0)
        run.step("bash", "make && rm a.py; ls", exit_code=0)
    assert objects(mem.history("a.py", "status")) == ["created", "possibly deleted"]


def test_a_call_with_no_result_may_have_changed_its_file(mem, tmp_path):
    call = {"id": "last", "function": {"name": "bash", "arguments": json.dumps({"command": "rm a.py"})}}
    mem.ingest(
        saved(tmp_path, [*chat(("bash", {"command": "ls"}, "a.py")), {"role": "assistant", "tool_calls": [call]}])
    )
    assert [(c.step, c.subject, c.after) for c in mem.trajectories()[0].changes()] == [(2, "a.py", "possibly deleted")]


@pytest.mark.parametrize(
    ("line", "output", "expected"),
    [
        ("cd d && pytest", "", ["failing"]),
        ("cd d && pytest", "bash: cd: d: No such file or directory", []),
        ("pytest", "bash: line 1: pytest: command not found", []),
        ("pytest; grep x f", "", []),
        ("uv run pytest -q", "", ["failing"]),
        ("poetry run python -m pytest", "", ["failing"]),
        ("npx jest", "", ["failing"]),
        ("uv pip install pytest", "", []),
    ],
)
def test_tests_fail_only_if_the_failure_is_theirs(mem, line, output, expected):
    with mem.record("Go.") as run:
        run.step("bash", line, output, exit_code=1)
    assert objects(mem.facts()) == expected


def test_a_name_that_cannot_be_stored_is_escaped(mem):
    with mem.record("Go.") as run:
        run.step("bash", r"""touch $'a\x00'; python -c "open('\ud800', 'w')" """, exit_code=0)
    assert sorted(fact.subject for fact in mem.facts()) == [r"\ud800", r"a\x00"]


def in_python(code):
    return f"python - <<'E'\nopen('a', 'w')\n{code}\nE"


HOSTILE = {
    **{
        unit: lambda n, unit=unit: unit * n for unit in ("(", "$(", "a | ", "cat <<E ", "a=(", "<", "{a,b}", "bash -c ")
    },
    "doubling": lambda n: "a=b;" + "a=$a$a;" * n,
    "recursion": lambda n: "f() { f; f; }; " + "f;" * n,
    "loops": lambda n: "for a in 1 2 3; do " * n + "rm $a" + "; done" * n,
    "long function": lambda n: "f() { echo " + "x" * 9 * n + " > a; };" + "f;" * n,
    "own script": lambda n: "cat > s.sh <<E\n" + "sh s.sh\n" * n + "E\nsh s.sh",
    "find": lambda n: "find " + "a " * n + "-exec rm " + "{} " * n + "+",
    "python sum": lambda n: in_python("'a' + " * 9 * n + "'a'"),
    "python lists": lambda n: in_python("a = [a, a]\n" * n + "open(a, 'w')"),
    "python calls": lambda n: in_python("".join(f"def f{i}(): f{i + 1}(); f{i + 1}()\n" for i in range(n)) + "f0()"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", HOSTILE)
def test_work_grows_no_faster_than_the_command(name):
    def calls(size):
        with cProfile.Profile() as profile:
            said((HOSTILE[name](size), "", 0))
        return pstats.Stats(profile).total_calls

    assert calls(400) < 5 * calls(100)


def test_a_command_too_large_to_read_says_so():
    assert said(("touch a\n" + "b | " * 2000 + "tee c", "", 0)) == (
        "a created, (files in a command too large to read) possibly modified"
    )


@pytest.mark.slow
@pytest.mark.skipif(not (shutil.which("bash") and shutil.which("git")), reason="needs bash and git")
def test_random_lines_agree_with_the_real_shell(tmp_path):
    assert [wrong for seed in range(25) if (wrong := real_shell.disagreements(seed, tmp_path / "repo", 2))] == []


@pytest.mark.slow
def test_a_real_run_with_broken_refused_and_failed_edits(mem, data):
    mem.ingest(data / "trajectories" / "mini_swe_agent" / "sphinx-doc__sphinx-9229.traj.json")
    changes = [change for change in mem.trajectories()[0].changes() if change.step in (39, 114, 137, 138)]
    assert [(change.step, change.subject, change.after) for change in changes] == [
        (138, "sphinx/ext/autodoc/__init__.py", "modified"),
        (138, "sphinx/ext/autodoc/directive.py", "restored"),
    ]
