"""Messages between a sandbox and its process: a pickle, and after it the large buffers of its Arrow tables."""

import pickle
import socket
import struct
from typing import Any

Message = list[memoryview]

_HEADER = struct.Struct("<QQ")  # the size of the pickle, and how many buffers follow it
_MAX_COPIED_BYTES = 2**16
_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)


def encode(value: object) -> Message:
    buffers: Message = []

    def is_copied(buffer: pickle.PickleBuffer) -> bool:
        if len(view := buffer.raw()) > _MAX_COPIED_BYTES:
            buffers.append(view)
        return len(view) <= _MAX_COPIED_BYTES

    pickled = pickle.dumps(value, 5, buffer_callback=is_copied)
    header = _HEADER.pack(len(pickled), len(buffers)) + struct.pack(f"<{len(buffers)}Q", *map(len, buffers))
    if len(pickled) <= _MAX_COPIED_BYTES:
        return [memoryview(header + pickled), *buffers]
    return [memoryview(header), memoryview(pickled), *buffers]


def decode(parts: Message) -> Any:
    """Of what `receive` gave."""
    return pickle.loads(parts[0], buffers=parts[1:])


def send(channel: socket.socket, message: Message) -> None:
    for part in message:
        channel.sendall(part, _NO_SIGPIPE)


def receive(channel: socket.socket) -> Message:
    """Raises EOFError where the other end has closed."""
    size, count = _HEADER.unpack(_read(channel, _HEADER.size))
    sizes = struct.unpack(f"<{count}Q", _read(channel, 8 * count))
    return [_read(channel, each) for each in (size, *sizes)]


def _read(channel: socket.socket, size: int) -> memoryview:
    view, filled = memoryview(bytearray(size)), 0
    while filled < size:
        if not (received := channel.recv_into(view[filled:])):
            raise EOFError
        filled += received
    return view
