"""Offline HTML pages. Stored text reaches a page only as JSON, and its scripts only ever set `textContent`."""

import base64
import hashlib
import html
import json
import os
from pathlib import Path

from graphmem.display import masking
from graphmem.ledger.database import create_private
from graphmem.runs.secrets.fields import PLACEHOLDER
from graphmem.runs.secrets.masker import Masker
from graphmem.runs.trajectory import Trajectory
from graphmem.values import limits
from graphmem.values.errors import StoreError
from graphmem.values.rows import cell, plain

_HERE = Path(__file__).parent
_MAX_STEP_CHARACTERS = 12_000_000  # on one page


class Page(str):
    """The HTML of an offline page. A notebook shows it in a frame of its own."""

    def _repr_html_(self) -> str:
        style = "width:100%;height:620px;border:1px solid #8886;border-radius:6px"
        source = html.escape(self)
        return f'<iframe title="graphmem" sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'

    def __repr__(self) -> str:
        return f"<an offline page of {len(self):,} characters>"


def page(name: str, title: str, data: object, path: str | os.PathLike[str] | None) -> str:
    """`name`.js and `name`.css, on top of the shared look. The policy lets the page load and send nothing."""

    def joined(suffix: str) -> str:
        return "".join((_HERE / f"{part}.{suffix}").read_text(encoding="utf-8") for part in ("shared", name))

    script = joined("js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    text = f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'">
<title>{html.escape(title)} · graphmem</title><style>{joined("css")}</style></head>
<body><noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">{_embedded(data)}</script><script>{script}</script></body></html>
"""
    if path is not None:
        try:
            create_private(file := limits.path(path, "the page"))
            file.write_text(text, encoding="utf-8", newline="")
        except OSError as error:
            raise StoreError(f"cannot write {path}: {error.strerror}") from error
    return text


def _embedded(data: object) -> str:
    return json.dumps(plain(data), default=cell, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def trajectory_page(run: Trajectory, path: str | os.PathLike[str] | None) -> str:
    with run._ledger.read(even_closed=True) as snap:
        masker = Masker(snap.keys)
    run = masking.masked(run, masker)
    steps = run.steps
    most = min(20_000, max(300, _MAX_STEP_CHARACTERS // (3 * len(steps) + 1)))

    def cut(text: str | None) -> str | None:
        if text is None or len(text) <= most:
            return text
        return f"{text[: most // 2]}\n… {len(text) - most:,} characters left out …\n{text[-most // 2 :]}"

    shown = [
        {**step.to_dict(), **{part: cut(getattr(step, part)) for part in ("input", "result", "thought")}}
        for step in steps
    ]
    ranked = [{"number": step.number, "score": step.score, "reasons": step.reasons} for step in run.suspects()]
    data = {"run": {**run.to_dict(), "task": cut(run.task)}, "steps": shown}
    changes = [change.to_dict() for change in run.changes()]
    for change in changes:
        change |= {side: masker.hide({change["relation"]: change[side]}).popitem()[1] for side in ("before", "after")}
    derived = {"suspects": ranked, "findings": run.findings(), "changes": changes}
    data |= masker.mask(json.loads(_embedded(derived)))
    return page("trajectory", run.id, data | {"secrets": len(set(PLACEHOLDER.findall(_embedded(data))))}, path)
