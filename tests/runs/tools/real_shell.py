"""Random command lines, run by the real shell in a small repository, to compare with what is said of them."""

import os
import random
import shutil
import subprocess
import sys
from fnmatch import fnmatch

from graphmem.runs.tools.effects import Sandbox

TRACKED = ["a.py", "b.py", "lib/c.py", "lib/d.txt"]
NAMES = [*TRACKED, "a.py", "new.py", "lib/new.txt", "gone/x.py", "c.py"]
SIMPLE = """echo {word} > {a}
echo {word} >> {a}
printf '{word}\\n' | tee {a}
cat {a} > {b}.copy
touch {a}
rm {a}
rm {a} {b}
rm -f {a}
rm {a} 2>/dev/null
rm -rf lib
rm lib/*.py
mkdir gone
mkdir -p gone
cp {a} {b}
cp {a} lib/
mv {a} {b}
mv lib gone
sed -i '1i {word}' {a}
sed -i.bak '1i {word}' {a} {b}
sed -i 's/x' {a}
cd lib
cd nowhere
grep -q {word} {a}
test -f {a}
true
false
exit 3
nosuchprogram {a}
nosuchprogram > {a}
echo "said {word}"
cat {a}
find . -name '*.txt' -delete
for f in {a} {b}; do echo {word} > $f; done
git checkout {a}
git checkout -- {a} {b}
git checkout .
git restore {a}
git add -A
git commit -qam {word}
git stash
git stash pop
git reset --hard
git clean -fd
git rm {a}
git mv {a} {b}
python -c "open('{a}', 'w').write('{word}')"
python -c "import os; os.remove('{a}')"
python -c "t = open('{a}').read(); open('{b}', 'w').write(t + '{word}')\"""".splitlines()
SEVERAL_LINES = [
    "cat > {a} <<'EOF'\nrm {b} > '{word}\nEOF",
    "cat <<EOF > {a} && rm {b}\n{word}\nEOF",
    "python - <<'EOF'\nt = open('{a}').read()\nif 'first' in t:\n    open('{a}', 'w').write('{word}')\n    print('Replaced {word}')\nEOF",
    "python - <<'EOF'\nfrom pathlib import Path\nPath('{a}').write_text('{word}')\nPath('{b}').unlink()\nPath('z.txt').write_text('{word}')\nEOF",
    "git apply <<'EOF'\n--- a/{a}\n+++ b/{a}\n@@ -1 +1 @@\n-first\n+{word}\nEOF",
    "echo it's {word} > {a}",
    "echo {word}(x) > {a}",
    "set -e",
]
SHAPES = [
    "{} && {}",
    "{} && {}",
    "{} || {}",
    "{}; {}",
    "({}); {}",
    "{{ {}; }} && {}",
    "if {}; then {}; fi",
    "! {} && {}",
]


def line(chance):
    def filled(templates):
        a, b = chance.sample(NAMES, 2)
        return chance.choice(templates).format(a=a, b=b, word=f"w{chance.randrange(10**6)}")

    def statement(depth):
        if depth == 0 or chance.random() < 0.4:
            return filled(SIMPLE)
        return chance.choice(SHAPES).format(statement(depth - 1), statement(depth - 1))

    return "\n".join(
        filled(SEVERAL_LINES) if chance.random() < 0.2 else statement(2) for _ in range(chance.randint(1, 2))
    )


def run(text, folder):
    environment = {
        "PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}",
        "HOME": str(folder),
        "LC_ALL": "C",
    }
    done = subprocess.run(
        ["bash", "-c", text],
        cwd=folder,
        env=environment | {"GIT_CEILING_DIRECTORIES": str(folder.parent)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=30,
    )
    return done.stdout, done.returncode


def snapshot(folder):
    files = (path for path in folder.rglob("*") if ".git" not in path.parts)
    return {
        str(path.relative_to(folder)): (path.read_text() if path.is_file() else None, path.stat().st_ctime_ns)
        for path in files
    }


def disagreements(seed, folder, steps=6):
    """What was said for certain and is untrue, and what changed without a word."""
    chance, sandbox, told = random.Random(seed), Sandbox(), []
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "lib").mkdir(parents=True)
    for name in TRACKED:
        (folder / name).write_text("first\n")
    run("git init -q; git config user.name t; git config user.email t@example.com; git add .; git commit -qm 1", folder)
    for text in ["find . -name '*.*' -type f -not -path './.git/*'", *(line(chance) for _ in range(steps))]:
        before, (output, code), after = snapshot(folder), run(text, folder), snapshot(folder)
        sandbox.settle(effects := sandbox.effects("bash", text, None), output, code != 0, code)
        told.append((text, output, code, [(change.path, change.status) for change in effects.changes]))
        wrong = [
            f"invented: {c.path} {c.kind}" for c in effects.changes if c.is_certain and not holds(c, before, after)
        ]
        for name in before | after:
            was, now = before.get(name, [None])[0], after.get(name, [None])[0]
            if was != now and not any(covers(change.path, name) for change in effects.changes):
                wrong.append(f"dropped: {name}")
        if wrong:
            return [*wrong, *told]
    return []


def holds(change, before, after):
    if "*" in change.path:
        return True
    if change.kind == "deleted":
        return change.path not in after
    return change.path in after and after[change.path] != before.get(change.path)


def covers(said, name):
    return said.startswith("(") or name.startswith(f"{said}/") or fnmatch(name, said.replace("**/", "*"))
