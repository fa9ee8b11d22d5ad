"""A service's export as a whole: its zip, or the folder that this was unpacked into."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import cast

from graphmem.ingest import jsonstream
from graphmem.ingest.chats import documents, notes, slack, whatsapp
from graphmem.ingest.chats.turns import Chat, Reading, Turn
from graphmem.ingest.report import first_few
from graphmem.ingest.text import TextFile
from graphmem.values.errors import InputError, LimitError
from graphmem.values.rows import counted

MAX_UNPACKED_BYTES = 2_000_000_000  # of the JSON and text in a zip
_CHATS = re.compile(rf"conversations(?:-\d+)?\.json|result\.json|message_\d+\.json|{slack.DAY.pattern}")
_USED = {"users.json", "org_users.json", "channels.json"}  # by the readers, for names
# A folder is an export if it has a chat where the first pattern says, and one of the others beside it.
_LAYOUTS = {
    "conversations*.json": ("chat.html", "user.json", "users.json", "export_manifest.json", "projects.json"),
    "*/????-??-??.json": (*_USED, "dms.json"),
    "????-??-??.json": ("../users.json", "../channels.json"),
    "result.json": ("chats", "files", "photos", "stickers", "profile_pictures", "video_files", "voice_messages"),
    "inbox/*/message_1.json": ("inbox",),
    "messages/inbox/*/message_1.json": ("messages",),
    "your_*_activity/messages/inbox/*/message_1.json": ("your_facebook_activity", "your_instagram_activity"),
    "_chat.txt": ("_chat.txt",),
}


def is_unpacked(folder: Path, encoding: str | None) -> bool:
    patterns = (pattern for pattern, beside in _LAYOUTS.items() if any((folder / name).exists() for name in beside))
    return any(_chat_in(file, encoding) for pattern in patterns for file in islice(folder.glob(pattern), 3))


def is_chat(file: Path, encoding: str | None) -> bool:
    return _chat_in(file, encoding) is not None


def is_zip(path: Path) -> bool:
    """And not a workbook."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())
    except zipfile.BadZipFile:
        return path.suffix.lower() == ".zip"


def holds_chats(path: Path, encoding: str | None) -> bool:
    """Whether a zip that was met in a folder is a chat's export."""
    with suppress(InputError), _opened(path) as files:
        return any(
            _chat_in(file, encoding) for file in files.values() if file.suffix == ".txt" or _CHATS.fullmatch(file.name)
        )
    return False


def read_folder(folder: Path, reading: Reading) -> Iterator[Turn]:
    files = {file.relative_to(folder).as_posix(): file for file in folder.absolute().rglob("*") if file.is_file()}
    return _read(files, reading)


def read_zip(path: Path, reading: Reading) -> Iterator[Turn]:
    with _opened(path) as files:
        yield from _read(files, reading)


@contextmanager
def _opened(path: Path) -> Iterator[dict[str, Path]]:
    """Its members stream, and nothing is unpacked to the disk."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            texts = [member for member in members if member.filename.lower().endswith((".json", *notes.SUFFIXES))]
            if sum(member.file_size for member in texts) > MAX_UNPACKED_BYTES:
                raise LimitError(
                    f"{path} has over {MAX_UNPACKED_BYTES:,} bytes of text; unpack it, and load the folder"
                )
            if any(member.flag_bits & 1 for member in texts):
                raise InputError(f"{path} is protected by a password; unpack it, and load the folder")
            root = zipfile.Path(archive)
            yield {member.filename: cast(Path, root / member.filename) for member in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"{path} cannot be read as a zip: {error}") from None


def _read(files: dict[str, Path], reading: Reading) -> Iterator[Turn]:
    """The chats among its files. Only where it has none are its texts notes, and not attachments."""
    export, others, has_chats = reading.name, [], False
    names = sorted(name for name in files if not any(part.startswith((".", "__MACOSX")) for part in name.split("/")))
    for name in names:
        reading.name, reading.path = f"{export}/{name}", files[name]
        if chat := _chat_in(files[name], reading.encoding):
            has_chats = True
            yield from chat(reading)
        else:
            others.append(name)
    if not has_chats:
        texts = {name for name in others if name.lower().endswith(notes.SUFFIXES)}
        if not texts or any(name.lower().endswith((".json", ".jsonl", ".html")) for name in others):
            services = ", ".join(service.NAME for service in (*documents.SERVICES, whatsapp))
            raise InputError(
                f"{export} holds no export of {services}, in JSON or text; if it holds other files, unpack it first"
            )
        for name in sorted(texts):
            reading.name, reading.path = f"{export}/{name}", files[name]
            yield from notes.read(TextFile(files[name], reading.encoding), reading)
        others = [name for name in others if name not in texts]
    if unread := [name for name in others if name.rpartition("/")[2] not in _USED]:
        reading.warn(f"{export}: left out {counted(len(unread), 'file')} with no chat: {first_few(unread)}")


def _chat_in(file: Path, encoding: str | None) -> Chat | None:
    """An attachment may be anything. But a file that has the name of a chat, and is broken, is refused."""
    text, suffix = TextFile(file, encoding), file.suffix.lower()
    is_expected = file.name == "_chat.txt" or _CHATS.fullmatch(file.name) is not None
    try:
        if suffix == ".txt":
            return partial(whatsapp.read, text) if whatsapp.matches(next(text.blocks(), "")) else None
        first = list(islice(jsonstream.items(text), 3)) if suffix == ".json" else []
    except InputError:
        if is_expected:
            raise
        return None
    if service := documents.service_of([item.value for item in first]):
        return partial(documents.read, documents.kept(first, partial(jsonstream.items, text)), service)
    if is_expected and (broken := next((item for item in first if item.problem), None)):
        raise InputError(f"{file} line {broken.line}, {broken.problem}")
    return None
