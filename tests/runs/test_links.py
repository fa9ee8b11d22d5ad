import pytest

from tests.support import chat, objects, saved


def links(step):
    return [(link.step, link.rule) for link in step.links]


def test_look_ups_from_one_list_depend_on_the_list_and_not_on_each_other(mem):
    with mem.record("Check my orders.") as run:
        run.step("list_orders", {}, {"orders": ["A-100", "A-101", "A-102"]})
        looks = [
            run.step(
                "get_order", {"order_id": f"A-10{n}"}, "Error: gone" if n == 0 else {"id": f"A-10{n}", "next": "A-102"}
            )
            for n in range(3)
        ]
    assert [[(k.step, k.rule, k.via) for k in step.links] for step in looks] == [
        [(1, "value", f"A-10{n}")] for n in range(3)
    ]


@pytest.mark.parametrize(
    ("result", "input"),
    [
        ({"tickets": [{"id": 45}]}, {"ticket_id": 45}),
        ({"reservations": ["ZFAQRY"]}, {"reservation_id": "ZFAQRY"}),
        ({"name": "Ann Lee"}, {"to": "Ann Lee"}),
        ("./src/deep/mod.py", "cat /repo/src/deep/mod.py"),
        ("./src/deep:\nmod.py\nother.py\n", "cat src/deep/mod.py"),
        ("[Back] [Sky Blue] [Buy]", "click[Sky Blue]"),
        ({"price": 481.5}, "It costs $481.50 in all."),
    ],
)
def test_a_value_links_to_the_result_that_introduced_it(mem, result, input):
    with mem.record("Go.") as run:
        run.step("look", "", result)
        run.step("look", "", result)
        assert links(run.step("act", input)) == [(1, "value")]


def test_two_commands_are_not_alike_for_the_json_around_them(mem):
    with mem.record("Go.") as run:
        run.step("bash", {"command": "make docs"}, "Error 2", exit_code=2)
        assert links(run.step("bash", {"command": "date"}, "Monday")) == []


def test_echoes_instructions_and_boilerplate_link_nothing(mem, tmp_path):
    steps = [
        ("make", {"name": "draft-77"}, "Made draft-77 under policy-12, in utf-8."),
        ("send", {"name": "draft-77", "policy": "policy-12", "as": "utf-8"}, "ok"),
    ]
    mem.ingest(saved(tmp_path, [{"role": "system", "content": "Follow policy-12."}, *chat(*steps)]))
    assert mem.trajectories()[0].steps[1].links == ()


def test_a_users_message_is_a_source(mem):
    with mem.record("My order is A-100.") as run:
        run.reply("What is your name?")
        run.message("It is Yusuf.")
        assert links(run.step("find", {"order": "A-100", "name": "Yusuf"})) == [(None, "value"), (1, "value")]


@pytest.mark.parametrize(
    "change",
    [
        ("bash", "echo 'x = 1' > lib/conf.py"),
        ("bash", "cd lib && cat <<'EOF' > conf.py\nrm other.py > not_this.py\nEOF"),
        ("bash", "sed -i 's/a/b/' ./lib/conf.py"),
        ("bash", "cp /tmp/conf.py lib/"),
        ("bash", "python -c \"open('lib/conf.py', 'w').write('')\""),
        ("bash", "git apply <<EOF\n--- a/lib/conf.py\n+++ b/lib/conf.py\nEOF"),
        ("shell", {"command": ["bash", "-lc", "printf x | sudo tee -a /repo/lib/conf.py"]}),
        ("Edit", {"file_path": "/repo/lib/conf.py", "old_string": "a", "new_string": "b"}),
        ("apply_patch", "*** Begin Patch\n*** Update File: lib/conf.py\n*** End Patch"),
    ],
    ids=str,
)
def test_reading_a_file_depends_on_the_step_that_last_changed_it(mem, change):
    with mem.record("Go.") as run:
        run.step("bash", "touch lib/conf.py")
        run.step(*change)
        assert links(run.step("bash", "cat other.py not_this.py app/conf.py")) == []
        assert links(run.step("bash", "head lib/conf.py 2>/dev/null")) == [(2, "file")]


def test_an_edit_that_failed_changed_nothing(mem):
    with mem.record("Go.") as run:
        run.step("Write", {"file_path": "a.py", "content": "x"}, "Error: denied")
        assert (1, "file") not in links(run.step("bash", "cat a.py"))
    assert mem.facts() == []


def test_a_fix_repairs_a_failure_and_the_retry_tests_the_fix(mem):
    with mem.record("Fix it.") as run:
        run.step("bash", "pytest -q", "lib/calc.py:3: TypeError\nFAILED t.py::test_add\n1 failed", exit_code=1)
        fix = run.step("bash", "sed -i s/-/+/ lib/calc.py", exit_code=0)
        again = run.step("bash", "pytest -q", "1 passed", exit_code=0)
    assert (links(fix), links(again)) == ([(1, "repair")], [(1, "retry"), (2, "file")])
    assert objects(mem.history("t.py::test_add", "status")) == ["failing", "passing"]
    assert [s.number for s in mem.readout("pytest -q")[0].chain] == [1, 2, 3]


def test_files_of_unrelated_runs_do_not_collide(mem):
    for command in ("touch main.py", "rm main.py"):
        with mem.record("Go.") as run:
            run.step("bash", command)
    assert sorted(objects(mem.facts("main.py", "status"))) == ["created", "deleted"]


def test_reading_a_resource_depends_on_the_call_that_changed_it(mem):
    with mem.record("Cancel A-100.") as run:
        run.step("get_order", {"order_id": "A-100"})
        run.step("cancel_order", {"order_id": "A-100"})
        assert links(run.step("get_order", {"order_id": "A-100"})) == [(2, "resource"), (None, "value")]
