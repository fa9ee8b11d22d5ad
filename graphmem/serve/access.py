"""Who may call the HTTP server: by the name that they call it, the page that they come from, and their token."""

import hashlib
import ipaddress
import os
import socket
from collections.abc import Collection
from pathlib import Path
from urllib.parse import urlsplit

import orjson

from graphmem.values.errors import InputError

_MIN_TOKEN_LENGTH = 16


class Access:
    """`tokens` gives each token's namespaces, or None for all."""

    def __init__(self, address: str, tokens: dict[str, list[str] | None], hosts: Collection[str] = ()) -> None:
        self._is_loopback = address == "localhost" or ((ip := _ip(address)) is not None and ip.is_loopback)
        self._hosts = {"localhost", address.lower(), *(host.lower() for host in hosts)} - {""}
        if not tokens and not self._is_loopback:
            raise InputError(f"serving on {address!r} needs a token: set GRAPHMEM_TOKEN, or give --tokens FILE")
        if not tokens and hosts:
            raise InputError("--allow-host lets others in through a proxy, so it needs a token too")
        if any(len(token) < _MIN_TOKEN_LENGTH or not token.isascii() or token.split() != [token] for token in tokens):
            raise InputError(f"a token needs at least {_MIN_TOKEN_LENGTH} ASCII characters, and no space")
        self._hosts |= set() if self._is_loopback else {socket.gethostname().lower()}
        self._tokens = {_digest(token): namespaces for token, namespaces in tokens.items()}

    @property
    def needs_token(self) -> bool:
        return bool(self._tokens)

    def knows_host(self, header: str) -> bool:
        """A page can point a name of its own at this server, and so get round the browser's rules. It cannot do so
        with an address."""
        try:
            parts = urlsplit(f"//{header}")
            name, _ = parts.hostname or "", parts.port  # a port that is not a number raises here
        except ValueError:
            return False
        if parts.netloc != header or "@" in header:
            return False
        return name in self._hosts or ((ip := _ip(name)) is not None and (ip.is_loopback or not self._is_loopback))

    def grant(self, authorization: str) -> list[str] | None:
        """The namespaces that the bearer may use, or None for all. Raises a KeyError for a stranger."""
        if not self._tokens:
            return None
        scheme, _, token = authorization.partition(" ")
        return self._tokens[_digest(token.strip() if scheme.lower() == "bearer" else "")]


def read_tokens(file: str | None) -> dict[str, list[str] | None]:
    tokens: dict[str, list[str] | None] = {token: None} if (token := os.environ.get("GRAPHMEM_TOKEN")) else {}
    if file is None:
        return tokens
    try:
        given = orjson.loads(Path(file).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    except ValueError:
        given = None
    if not isinstance(given, dict) or not given or not all(map(_is_grant, given.values())):
        raise InputError(f'{file} must be UTF-8 JSON such as {{"TOKEN": ["a namespace"], "OTHER TOKEN": "*"}}')
    return tokens | {token: None if names == "*" else names for token, names in given.items()}


def _is_grant(names: object) -> bool:
    return names == "*" or (isinstance(names, list) and all(isinstance(name, str) for name in names))


def _digest(token: str) -> bytes:
    """Looked up by its hash, so that the time of the look-up tells nothing of it."""
    return hashlib.sha256(token.encode(errors="replace")).digest()


def _ip(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None
