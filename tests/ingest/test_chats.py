"""Chats as their services export them."""

import json
import shutil
import warnings
import zipfile
from pathlib import Path

import pytest

from graphmem import GraphmemWarning, InputError, LimitError, Memory
from graphmem.ingest.chats import exports, plain
from graphmem.ingest.jsonstream import items
from graphmem.ingest.text import TextFile
from graphmem.text import storing
from tests.support import objects, saved, utc, years

pytestmark = pytest.mark.filterwarnings("ignore::graphmem.GraphmemWarning")
SAMPLES = Path(__file__).with_name("chats")
MAY = utc(2024, 5, 1, 10)
SLACK = utc(2023, 11, 14, 22, 13, 20, 100)
RIGHT = {
    "chatgpt_conversations.json": ("user", "Graz", MAY.replace(microsecond=500_000)),
    "claude_blocks.json": ("user", "Graz", MAY),
    "claude_empty_first.json": ("user", "Graz", MAY),
    "messages_with_time.json": ("user", "Graz", MAY),
    "messenger.json": ("Inês", "Málaga", SLACK.replace(microsecond=0)),
    "sessions_newest_first.json": ("user", "Graz", MAY),
    "slack_day.json": ("Ines Rocha", "R&D Labs", SLACK),
    "slack_export": ("ines", "Graz", SLACK),
    "telegram_forward.json": ("Ines", "Graz", utc(2024, 1, 1, 10)),
    "telegram_styled.json": ("Ines", "Graz", utc(2024, 1, 1, 10)),
    "telegram_unixtime.json": ("Ines", "Graz", utc(2024, 1, 1, 10)),
    "whatsapp.txt": ("Ines", "Graz", utc(2024, 5, 13, 9, 15)),
}


def held(mem):
    return sorted((fact.subject, fact.object) for fact in mem.facts())


def said(mem):
    return [(each.speaker, each.text) for each in reversed(mem.observations())]


def written(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return folder


def zipped(folder):
    return Path(shutil.make_archive(str(folder), "zip", folder))


@pytest.mark.parametrize("name", RIGHT)
def test_an_export_loads_once_is_undone_and_stays_erased(mem, name):
    with warnings.catch_warnings(action="error"):
        report = mem.ingest(SAMPLES / name)
    assert [(fact.subject, fact.object, fact.valid_from) for fact in mem.facts()] == [RIGHT[name]]
    entries = mem.status()["log_entries"]
    assert mem.ingest(SAMPLES / name).known
    assert mem.status()["log_entries"] == entries
    mem.retract(report)
    assert mem.facts() == []
    mem.ingest(SAMPLES / name)
    assert held(mem) == [RIGHT[name][:2]]
    mem.erase(entity=RIGHT[name][1])
    mem.ingest(SAMPLES / name)
    assert RIGHT[name][1] not in str([*objects(mem.facts()), *said(mem)])


@pytest.mark.parametrize("name", [name for name in RIGHT if name.endswith(".json")])
def test_in_memory_it_loads_as_its_file_does(mem, name):
    mem.ingest(json.loads((SAMPLES / name).read_text()))
    assert [(fact.subject, fact.object, fact.valid_from) for fact in mem.facts()] == [RIGHT[name]]
    assert mem.ingest(SAMPLES / name).claims == 0


@pytest.mark.parametrize("name", ["slack_day.json", "messenger.json", "telegram_styled.json"])
def test_what_the_first_release_stored_is_known_again(mem, name):
    (item,) = items(TextFile(SAMPLES / name))
    (found,) = plain.find(item.value, f"{Path(name).stem}-0")
    with mem._ledger.write() as tx:
        key = tx.keys.turn(tx.keys.turn_content(*found.former), 1)
        storing.store(tx, found.former.text, 0, {"speaker": found.former.speaker}, key=key)
    report = mem.ingest(SAMPLES / name)
    assert (report.known, report.observations) == (1, 0)
    assert "an earlier version stored 1 turn with another speaker or text" in report.warnings[0]


def node(parent, role, *parts, kind="text", at=1_714_557_600, **more):
    content = {"content_type": kind, "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role}, "create_time": at, "content": content, **more}}


TREE = {
    "root": {"parent": None, "message": None},
    "about": node("root", "user", "I live in Oslo.", metadata={"is_visually_hidden_from_conversation": True}),
    "typo": node("about", "user", "I live in Gaza."),
    "edit": node("about", "user", {"asset_pointer": "file-1"}, "I live in Graz.", kind="multimodal_text", at=None),
    "call": node("edit", "assistant", "search('Graz')", recipient="web"),
    "result": node("call", "tool", "Ann lives in Rome."),
    "answer": node("result", "assistant", "Bob lives in Linz. \ue200cite\ue202turn0search1\ue201"),
    "other": node("result", "assistant", "A second try."),
    "spoken": node("answer", "user", {"content_type": "audio_transcription", "text": "I work at Acme."}),
}
CHATGPT = {"id": "c1", "title": None, "create_time": 1_714_557_000, "current_node": "spoken", "mapping": TREE}


@pytest.mark.parametrize("packed", [zipped, Path])
def test_chatgpt_gives_the_branch_that_was_shown(mem, tmp_path, packed):
    files = {"conversations-000.json": [CHATGPT], "user.json": {"id": "u"}, "chat.html": "<html>", "file-1.txt": "x"}
    report = mem.ingest(packed(written(tmp_path / "export", files)))
    assert said(mem) == [("user", "I live in Graz."), ("assistant", "Bob lives in Linz."), ("user", "I work at Acme.")]
    assert held(mem) == [("user", "Acme"), ("user", "Graz")]
    assert mem.facts("user", "lives_in")[0].valid_from == utc(2024, 5, 1, 9, 50)
    assert report.warnings[0].endswith("left out 3 files with no chat: chat.html, file-1.txt, user.json")
    assert "left out 5 messages: 2 replaced by an edit or another answer; 2 of the assistant's" in report.warnings[1]


def test_a_grown_export_adds_only_its_new_turns(mem, tmp_path):
    mem.ingest(saved(tmp_path, [CHATGPT], "conversations.json"))
    mem.erase(entity="Acme")
    grown = CHATGPT | {"mapping": TREE | {"new": node("spoken", "user", "I moved to Linz.", at=1_750_000_000)}}
    del grown["current_node"]
    newer = {"id": "c2", "mapping": {"a": node(None, "user", "Hello.")}}
    report = mem.ingest(saved(tmp_path, [newer, grown], "conversations (1).json"))
    assert (report.observations, report.known) == (2, 3)
    assert held(mem) == [("user", "Linz")]


def claude(id, parent, sender, text, **more):
    blocks = [{"type": "text", "text": text}]
    message = {"uuid": id, "parent_message_uuid": parent, "sender": sender, "text": text, "content": blocks}
    return message | {"created_at": f"2024-05-01T10:00:0{id}Z"} | more


def test_claude_with_tools_branches_and_attachments(mem, tmp_path):
    work = [{"type": "thinking", "thinking": "Hm."}, {"type": "tool_use", "name": "search", "input": {"q": "Graz"}}]
    messages = [
        claude("1", "0", "human", "I live in Gaza."),
        claude("2", "0", "human", "I live in Graz.", attachments=[{"extracted_content": "I work at Acme."}]),
        claude("3", "2", "assistant", "Hm. Nice.", content=[*work, {"type": "text", "text": "Nice."}]),
    ]
    mem.ingest([{"uuid": "c", "chat_messages": messages}])
    assert said(mem) == [("attachment", "I work at Acme."), ("user", "I live in Graz."), ("assistant", "Nice.")]
    assert held(mem) == [("user", "Graz")]


def test_an_organisations_export_of_claude_has_many_users(mem, tmp_path):
    chats = [
        {"uuid": city, "account": {"uuid": id}, "chat_messages": [claude("1", None, "human", f"I live in {city}.")]}
        for id, city in (("a", "Graz"), ("b", "Porto"))
    ]
    users = [{"uuid": "a", "full_name": "Ines"}, {"uuid": "b", "full_name": "Ravi"}]
    mem.ingest(written(tmp_path, {"conversations.json": chats, "users.json": users}))
    assert held(mem) == [("Ines", "Graz"), ("Ravi", "Porto")]


def slack(second, user, text, **more):
    return {"type": "message", "user": user, "text": text, "ts": f"17000000{second:02}.000100", **more}


USERS = [
    {"id": "U1", "name": "alex", "profile": {"real_name": "Alex Kim"}},
    {"id": "U2", "name": "alex2", "real_name": "Alex Kim"},
    {"id": "U3", "name": "deploy", "is_bot": True},
]
DAY = [
    slack(0, "U1", "<@U1> has joined the channel", subtype="channel_join"),
    slack(1, "U1", "I live in *Graz*.", thread_ts="1700000001.000100"),
    slack(2, "U2", "I live in Porto.", thread_ts="1700000001.000100"),
    slack(3, "U3", "I live in Oslo."),
    slack(4, "U1", "<!here> <@U2> see <#C1>, <https://a.example|this> &amp;lt; <mailto:a@b.example|a@b.example>"),
    slack(5, "U1", "", attachments=[{"is_share": True, "author_name": "Ravi", "text": "I moved to Perth."}]),
    slack(6, "U1", "", files=[{"name": "cat.png"}]),
]


@pytest.mark.parametrize("packed", [zipped, Path, lambda folder: folder / "general", lambda f: next(f.glob("*/*"))])
def test_slack_whole_or_in_part(mem, tmp_path, packed):
    files = {"users.json": USERS, "channels.json": [{"id": "C1", "name": "general"}], "general/2023-11-14.json": DAY}
    report = mem.ingest(packed(written(tmp_path / "export", files)))
    assert held(mem) == [("Alex Kim", "Graz"), ("Alex Kim (U2)", "Porto")]
    assert said(mem)[2:] == [
        ("deploy", "I live in Oslo."),
        ("Alex Kim", "@here @Alex Kim (U2) see #general, this (https://a.example) &lt; a@b.example"),
        ("Ravi", "I moved to Perth."),
    ]
    assert {each.thread for each in mem.observations()} == {"general", "general/1700000001.000100"}
    assert "several accounts have the name Alex Kim" in report.warnings[0]
    assert "left out 2 messages: 1 from the system" in report.warnings[1]
    assert mem.ingest(tmp_path / "export").observations == 0


def test_namesakes_stay_apart_across_loads_and_a_renamed_account_stays_one(mem):
    mem.ingest([slack(1, "U1", "I live in Graz.", user_profile={"real_name": "Alex"})])
    copy = slack(2, "U2", "I live in Porto.", user_profile={"real_name": "Alex"})
    mem.ingest([copy, slack(3, "U1", "I moved to Linz.", user_profile={"real_name": "Alexandra"})])
    assert held(mem) == [("Alex", "Linz"), ("Alex (U2)", "Porto")]
    assert mem.verify().ok


def test_an_edit_revises_the_stored_turn_unless_that_was_erased(mem):
    first = slack(1, "U1", "I am allergic to nuts.")
    edited = first | {"text": "I am allergic to eggs.", "edited": {"ts": "1700000050.000000"}}
    mem.ingest([first])
    report = mem.ingest([edited])
    assert objects(mem.facts()) == ["eggs"]
    assert [mem.ingest([each]).observations for each in (first, edited)] == [0, 0]
    mem.retract(report)
    assert objects(mem.facts()) == ["nuts"]
    mem.erase(entity="nuts")
    assert mem.ingest([edited]).observations == 0


def test_slacks_log_of_edits(mem):
    first = slack(1, "U1", "I am allergic to nuts.")
    change = {"type": "message", "subtype": "message_changed", "ts": "1700000050.000000"}
    log = [first, change | {"message": first | {"text": "I am allergic to eggs."}}]
    mem.ingest(log)
    assert objects(mem.facts()) == ["eggs"]
    assert mem.ingest(log).observations == 0


def telegram(id, name, account, text, **more):
    times = {"date": "2024-01-01T08:00:00", "date_unixtime": "1704063600"}
    return {"id": id, "type": "message", "from": name, "from_id": account, "text": text, **times, **more}


def test_a_whole_telegram_account(mem):
    messages = [
        {"id": 1, "type": "service", "date": "2024-01-01T08:00:00", "actor": "Ines", "text": ""},
        telegram(2, "Ines", "user1", ["I live in ", {"type": "italic", "text": "Graz"}, "."]),
        telegram(3, "Weather", "user7", "I live in Oslo."),
        telegram(4, "Ines", "user1", "I moved to Perth.", forwarded_from=None),
    ]
    chats = [{"name": "Weather", "type": "bot_chat", "id": 7, "messages": messages}]
    left = [{"name": "Old", "id": 8, "messages": [telegram(1, "Ines", "user2", "I live in Porto.")]}]
    mem.ingest({"personal_information": {"user_id": 1}, "chats": {"list": chats}, "left_chats": {"list": left}})
    assert held(mem) == [("Ines", "Graz"), ("Ines (user2)", "Porto")]
    assert {each.observed_at for each in mem.observations()} == {utc(2023, 12, 31, 23)}


def test_discord(mem):
    def message(id, type, content, is_bot=False, **more):
        author = {"id": str(is_bot), "name": "ines9", "nickname": "Bot" if is_bot else "Ines", "isBot": is_bot}
        return {"id": id, "type": type, "timestamp": "2024-05-01T12:00:00+02:00", "content": content} | {
            "author": author,
            **more,
        }

    messages = [
        message("1", "GuildMemberJoin", "Joined the server."),
        message("2", "Reply", "I live in Graz."),
        message("3", "Default", "I live in Oslo.", True),
        message("4", "Default", "", forwardedMessage={"content": "I moved to Perth."}),
    ]
    assert (
        mem.ingest({"guild": {"id": "1"}, "channel": {"id": "2", "name": "a"}, "messages": messages}).observations == 3
    )
    assert [(fact.subject, fact.object, fact.valid_from) for fact in mem.facts()] == [("Ines", "Graz", MAY)]


@pytest.mark.parametrize(
    "start",
    [
        "13/05/2024, 21:15 - ",
        "5/13/24, 9:15\u202fPM - ",
        "[13/05/2024, 21:15:00] ",
        "\u200e[5/13/24, 9:15:00\u202fPM] ~\u202f",
        "13.05.24, 9:15 abends - ",
        "13/5/24 9:15\xa0p.\xa0m. - ",
        "13-05-2024 21:15 - ",
        "[13.5.2024 klo 21.15.00] ",
        "13/05/2024 à 21:15 - ",
        "2024-05-13, 9:15 p.m. - ",
        "2024/5/13 晚上9:15 - ",
        "24. 5. 13. 오후 9:15 - ",
        "[2024/05/13 午後9:15:00] ",
        "١٣\u200f/٥\u200f/٢٠٢٤، ٩:١٥ م - ",
        "13/5/67 21:15 - ",
        "13.05.24 21:15:00: ",
        "[21:15, 13/05/2024] ",
    ],
)
def test_whatsapp_in_many_locales(mem, tmp_path, start):
    mem.ingest(written(tmp_path, {"chat.txt": f"{start}Ines: I live in Graz.\n"}) / "chat.txt")
    assert [(f.subject, f.object, f.valid_from) for f in mem.facts()] == [("Ines", "Graz", utc(2024, 5, 13, 21, 15))]


ANDROID = """\
5/13/24, 12:05 AM - Messages and calls are end-to-end encrypted.
5/13/24, 12:05 AM - Ravi created group "Trip: Graz"
5/13/24, 12:06 AM - Ines: To pack:

[09:15, 01/02/2024] Bo: socks
5/13/24, 12:07 PM - Ravi: <Media omitted>
5/13/24, 12:08 PM - Ravi: This message was deleted
5/13/24, 12:09 PM - Ravi: IMG-1.jpg (file attached)
The view <This message was edited>
"""
IOS = """\
[13/05/2024, 00:05:00] Trip: \u200eMessages and calls are end-to-end encrypted.
[13/05/2024, 00:05:00] Ravi: \u200eRavi created this group
[13/05/2024, 00:06:00] Ines: To pack:

[09:15, 01/02/2024] Bo: socks
\u200e[13/05/2024, 12:07:00] Ravi: \u200eimage omitted
[13/05/2024, 12:08:00] Ravi: \u200eThis message was deleted.
\u200e[13/05/2024, 12:09:00] Ravi: The view \u200e<attached: 00000012-PHOTO.jpg>
"""


@pytest.mark.parametrize("files", [{"WhatsApp Chat with Trip.txt": ANDROID}, {"_chat.txt": IOS}])
def test_whatsapps_zip_with_notices_media_and_several_lines(mem, tmp_path, files):
    report = mem.ingest(zipped(written(tmp_path / "WhatsApp Chat - Trip", files)))
    assert said(mem) == [("Ines", "To pack:\n\n[09:15, 01/02/2024] Bo: socks"), ("Ravi", "The view")]
    assert [(each.thread, each.observed_at.hour) for each in mem.observations()] == [("Trip", 12), ("Trip", 0)]
    assert "left out 4 messages: 2 from the system" in report.warnings[0]


@pytest.mark.parametrize(
    ("days", "order", "first"),
    [
        (["01/02/24", "13/02/24"], None, utc(2024, 2, 1)),
        (["01/02/24", "02/13/24"], None, utc(2024, 1, 2)),
        (["11/01/24", "02/02/24"], None, utc(2024, 1, 11)),
        (["01.02.24"], None, utc(2024, 2, 1)),
        (["24/05/30", "24/06/01"], None, utc(2024, 5, 30)),
        (["01/02/24"], "mdy", utc(2024, 1, 2)),
    ],
)
def test_whatsapps_order_of_day_and_month(mem, tmp_path, days, order, first):
    written(tmp_path, {"chat.txt": "".join(f"{day}, 00:00 - Ines: Hi\n" for day in days)})
    mem.ingest(tmp_path / "chat.txt", date_order=order)
    assert mem.observations()[-1].observed_at == first


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "01/02/24, 09:00 - Al: Hi\n01/03/24, 09:00 - Al: Hi",
            r"line 1.*'01/02/24' could be day-first or .*--date-order",
        ),
        ("13/02/24, 09:00 - Al: Hi\n31/02/24, 09:00 - Al: Hi", "line 2, the time .* is no date"),
        ("13/02/24, 9:00 xyz - Al: Hi", "unknown part of the day"),
    ],
)
def test_whatsapps_times_that_cannot_be_read_are_refused(mem, tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        mem.ingest(written(tmp_path, {"chat.txt": text}) / "chat.txt")
    assert mem.observations() == []


def test_a_zip_that_is_too_large_damaged_or_of_other_files_is_refused(mem, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"holds no export of ChatGPT.*unpack it"):
        mem.ingest(zipped(written(tmp_path / "other", {"facts.csv": "subject,relation,object\n"})))
    with pytest.raises(InputError, match=r"conversations\.json line 1, not valid JSON"):
        mem.ingest(zipped(written(tmp_path / "broken", {"conversations.json": "[{]"})))
    archive = zipped(written(tmp_path / "export", {"conversations.json": [CHATGPT]}))
    (tmp_path / "cut.zip").write_bytes(archive.read_bytes()[:-30])
    with pytest.raises(InputError, match="cannot be read as a zip"):
        mem.ingest(tmp_path / "cut.zip")
    with zipfile.ZipFile(archive) as opened:
        monkeypatch.setattr(exports, "MAX_UNPACKED_BYTES", opened.infolist()[0].file_size - 1)
    with pytest.raises(LimitError, match="unpack it, and load the folder"):
        mem.ingest(archive)


def test_a_folder_of_notes_takes_its_dates_from_front_matter_and_names(mem, tmp_path):
    files = {
        "a.md": "---\ndate: 2024-05-01T12:00:00+02:00\ntags: [home]\n---\n[[Home]]\n\nInes lives in Graz.",
        "diary/2021-03-04.txt": "Ines lives in Porto.",
        "b.markdown": '+++\ndate = "2020-01-01"\nauthor = "Ravi"\n+++\nI work at Acme.',
    }
    mem.ingest(written(tmp_path, files))
    assert years(mem.history("Ines", "lives_in")) == "Porto 2021..2024, Graz 2024.."
    assert said(mem)[::2] == [("Ravi", "I work at Acme."), ("user", "tags: [home]\n\n[[Home]]\n\nInes lives in Graz.")]
    assert {each.kind for each in mem.observations()} == {"note"}
    assert mem.ingest(zipped(tmp_path)).known == 3
    with pytest.raises(InputError, match="'soon' is not a time"):
        mem.ingest(written(tmp_path, {"c.md": "---\ndate: soon\n---\nHi"}))


def test_a_changed_note_revises_the_stored_one_unless_that_was_erased(mem, tmp_path):
    for food in ("nuts", "eggs", "nuts"):
        mem.ingest(written(tmp_path, {"me.md": f"I am allergic to {food}.", "other/me.md": "I live in Graz."}))
        assert sorted(objects(mem.facts())) == ["Graz", food]
    mem.erase(entity="nuts")
    report = mem.ingest(written(tmp_path, {"me.md": "I am allergic to nuts. More."}))
    assert report.observations == 0
    assert "1 edited since an earlier version was taken back" in report.warnings[0]


@pytest.mark.parametrize("text", ["Ann\tknows\tBob\t2014-01-01\n", "a,b,c\nd,e,f\n", "1 2\n3 4\n"])
def test_a_table_with_no_header_is_no_note(mem, tmp_path, text):
    with pytest.raises(InputError, match="has no header"):
        mem.ingest(written(tmp_path, {"a.txt": text}) / "a.txt")


def test_texts_beside_tables_are_left_out_aloud(mem, tmp_path):
    files = {"README.md": "Bo lives in Rome.", "a.csv": "subject,relation,object\nAl,likes,tea\n", "chat.txt": ANDROID}
    with pytest.warns(GraphmemWarning, match="left out 1 text beside tables or runs"):
        assert mem.ingest(written(tmp_path, files)).observations == 2
    assert held(mem) == [("Al", "tea")]


@pytest.mark.parametrize(
    "time",
    [
        {"date": "2024-05-01", "time": "10:00"},
        {"timestamp": None, "created_at": "2024-05-01T10:00Z"},
        {"sentOn": "2024-05-01T12:00+02:00"},
        {"createdAt": {"$date": "2024-05-01T10:00:00Z"}},
        {"timestamp": {"_seconds": 1_714_557_600}},
        {"date_unixtime": "1714557600", "start": 1.5},
    ],
)
@pytest.mark.parametrize(
    "turn", [{"speaker": "Al", "text": "I live in Graz."}, {"role": "user", "content": "I live in Graz."}]
)
@pytest.mark.parametrize("is_the_sessions", [False, True])
def test_a_time_however_it_is_spelled(mem, time, turn, is_the_sessions):
    mem.ingest([{"messages": [turn], **time}] if is_the_sessions else [turn | time])
    assert mem.facts()[0].valid_from == MAY


def test_a_turn_with_no_time_takes_its_neighbours(mem):
    turns = [("a", None), ("a", "2021-01-01"), ("b", "2022-01-01"), ("a", None), ("c", None)]
    mem.ingest(
        [{"speaker": "Al", "text": str(n), "thread": thread, "time": at} for n, (thread, at) in enumerate(turns)]
    )
    dated = {each.text: each.observed_at.year for each in mem.observations()}
    assert dated == {"0": 2021, "1": 2021, "2": 2022, "3": 2021, "4": 2021}


@pytest.mark.parametrize("keys", [("speaker", "text"), ("role", "content")])
def test_sessions_that_are_added_at_the_top_add_only_themselves(mem, tmp_path, keys):
    def session(year, city):
        turn = dict(zip(keys, ("user", f"I live in {city}."), strict=True))
        return {"id": city, "started_at": f"{year}-01-01", "messages": [turn]}

    empty = [{"id": str(number), "messages": []} for number in range(4)]
    mem.ingest(saved(tmp_path, [session(2022, "Graz"), session(2021, "Porto")]))
    report = mem.ingest(saved(tmp_path, [*empty, session(2024, "Linz"), session(2022, "Graz"), session(2021, "Porto")]))
    assert (report.claims, report.known) == (1, 2)
    assert years(mem.history("user", "lives_in")) == "Porto 2021..2022, Graz 2022..2024, Linz 2024.."


NEW_YEAR, MOVED = "2024-01-01T08:00+09:00", "I moved to Graz last year."


@pytest.mark.parametrize(
    "chat",
    [
        [{"speaker": "Al", "text": "Hi.", "time": NEW_YEAR}, {"speaker": "Al", "text": MOVED}],
        [{"role": "user", "content": MOVED, "time": NEW_YEAR}],
        {"created_at": NEW_YEAR, "messages": [{"role": "user", "content": MOVED}]},
        {"id": 1, "messages": [telegram(1, "Al", "user1", MOVED)]},
    ],
)
def test_relative_dates_count_in_the_sources_zone(mem, chat):
    mem.ingest(chat)
    assert mem.facts()[0].valid_from == utc(2022, 12, 31, 15)  # as 2023 began there


def test_a_frame_of_turns_loads_as_its_csv_would(mem):
    import pandas

    frame = pandas.DataFrame({"speaker": ["Al", "Bo"], "text": ["I live in Graz.", None], "time": [MAY, None]})
    assert mem.ingest(frame).observations == 1
    assert mem.facts()[0].valid_from == MAY


def test_bots_and_assistants_of_a_plain_log_make_no_facts(mem):
    turns = [{"speaker": "Aria", "role": "assistant"}, {"author": {"name": "Helper", "bot": True}}, {"speaker": "Al"}]
    mem.ingest([turn | {"text": "I live in Graz."} for turn in turns])
    assert held(mem) == [("Al", "Graz")]


def test_an_export_survives_a_copy(mem, tmp_path):
    mem.ingest([slack(1, "U1", "I live in Graz.", user_profile={"real_name": "Alex"})])
    mem.export(tmp_path / "copy.jsonl")
    with Memory(embedder=False) as copy:
        copy.import_(tmp_path / "copy.jsonl")
        copy.ingest([slack(2, "U2", "I live in Porto.", user_profile={"real_name": "Alex"})])
        assert held(copy) == [("Alex", "Graz"), ("Alex (U2)", "Porto")]
