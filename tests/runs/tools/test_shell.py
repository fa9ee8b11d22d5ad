import pytest

from graphmem.runs.tools.shell import commands, parse


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("pip install x && pytest -q | tail -3", ["pip install x", "pytest -q", "tail -3"]),
        ("X=1 sudo -u me timeout 5 make > log 2>&1 all", ["make all"]),
        ("a | b | c\nd > f", ["a", "b", "c", "d"]),
        ("a\n\\rm x # and y", ["a", "rm x"]),
        ("r\\\nm \\\n x", ["rm x"]),
        ("cat <<A >a; cat <<'B' >b\nrm 1\nAb\n A\nA\nrm 2\nB\nls", ["cat", "cat", "ls"]),
        ("git commit -m \"$(cat <<'E'\ndon't (rm x\nE\n)\" && ls", ["cat", "git commit -m $(cat ...)", "ls"]),
        ("bash -lc 'cd a && make'", ["cd a", "make"]),
        ("echo `a` `b` $((1 << 2))\nls", ["a", "b", "echo $(a) $(b) $((1 << 2))", "ls"]),
        ('F=a.py; for d in x y; do rm "$d/$F" ${d}.{c,h}; done', ["rm x/a.py x.c x.h", "rm y/a.py y.c y.h"]),
        ("F=a; if b; then F=c; fi; rm $F", ["b", "rm $F"]),
        ("f() {\n rm $1\n}\nf a", ["rm a"]),
        ("case $x in\n a|b)\n  c\n  ;;\nesac", ["c"]),
        ("", []),
    ],
)
def test_the_simple_commands_of_a_line(text, expected):
    assert [" ".join(words) for words in commands(text)] == expected


def test_quotes_are_read_as_the_shell_reads_them():
    assert commands(r"""a 'b "c' "d \"e\" \n" f\ g $'h\ti' '' é""") == [
        ["a", 'b "c', 'd "e" \\n', "f g", "h\ti", "", "é"]
    ]


def test_a_redirection_belongs_to_the_last_command_alone():
    assert [command.outputs for command in parse("a && b >> f | c").commands] == [{}, {"f": True}, {}]
