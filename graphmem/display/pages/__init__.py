"""Offline HTML pages. Stored text reaches a page only as JSON, and its scripts only ever set `textContent`."""

import base64
import hashlib
import html
import json
import os
from collections.abc import Sequence
from pathlib import Path

from graphmem.ledger.database import create_private
from graphmem.values import limits
from graphmem.values.errors import StoreError
from graphmem.values.rows import cell, plain

_HERE = Path(__file__).parent


class Page(str):
    """The HTML of an offline page. A notebook shows it in a frame of its own."""

    def _repr_html_(self) -> str:
        style = "width:100%;height:620px;border:1px solid #8886;border-radius:6px"
        source = html.escape(self)
        return f'<iframe title="graphmem" sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'

    def __repr__(self) -> str:
        return f"<an offline page of {len(self):,} characters>"


def page(name: str, title: str, data: object, path: str | os.PathLike[str] | None, uses: Sequence[str] = ()) -> str:
    """`name`.js and any `name`.css, on top of what it `uses`. The policy lets the page load and send nothing."""

    def joined(suffix: str) -> str:
        files = (_HERE / f"{part}.{suffix}" for part in ("shared", *uses, name))
        return "".join(file.read_text(encoding="utf-8") for file in files if file.exists())

    script = joined("js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    text = f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'">
<title>{html.escape(title)} · graphmem</title><style>{joined("css")}</style></head>
<body><noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">{embedded(data)}</script><script>{script}</script></body></html>
"""
    if path is not None:
        try:
            create_private(file := limits.path(path, "the page"))
            file.write_text(text, encoding="utf-8", newline="")
        except OSError as error:
            raise StoreError(f"cannot write {path}: {error.strerror}") from error
    return text


def embedded(data: object) -> str:
    return json.dumps(plain(data), default=cell, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
