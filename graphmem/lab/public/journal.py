"""Each result as a line of JSON, written when it is known, so that a run goes on from where it stopped."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from graphmem.ledger.database import create_private
from graphmem.values.errors import InputError, StoreError


class Journal:
    def __init__(self, path: Path | None, settings: dict[str, Any]) -> None:
        """Results may be reused only under the same `settings`."""
        self._path, self._results = path, dict[tuple[str, ...], Any]()
        if path is None:
            return
        try:
            content = path.read_bytes() if path.exists() else b""
            whole = content[: content.rfind(b"\n") + 1]
            first, *lines = map(json.loads, whole.splitlines()) if content else [{"settings": settings}]
            if differing := [name for name in settings if first["settings"][name] != settings[name]]:
                raise InputError(f"{path} is of a run with another {differing[0]}; name another journal")
            self._results = {tuple(line["of"]): line["result"] for line in lines}
            create_private(path)
            with path.open("r+b") as file:
                file.truncate(len(whole))  # a line that the interruption cut
        except InputError:
            raise
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{path} is no journal of a benchmark; name another") from None
        except OSError as error:
            raise StoreError(f"cannot use {path}: {error.strerror}") from None
        if not content:
            self._append(first)

    def result(self, of: tuple[str, ...], make: Callable[[], Any]) -> Any:
        if of not in self._results:
            self._results[of] = make()
            self._append({"of": of, "result": self._results[of]})
        return self._results[of]

    def _append(self, line: dict[str, Any]) -> None:
        if self._path is not None:
            try:
                with self._path.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(line, default=str) + "\n")
            except OSError as error:
                raise StoreError(f"cannot write {self._path}: {error.strerror}") from None


def identity(url: str, about: object) -> str:
    """Tells two servers apart. It is a hash, since a URL may hold a key."""
    return hashlib.sha256(json.dumps([url.rstrip("/"), about], sort_keys=True).encode()).hexdigest()[:12]
