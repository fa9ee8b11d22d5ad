"""How a call ended, from its result: whether it ran at all, whether it finished, and what it printed."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from graphmem.runs.model import OUTPUT_FIELDS, exit_code_in, parsed

_REFUSED = re.compile(
    r"""\W{0,3}(?:(?:error|tool_use_error)\W{1,3})?(?:
        please\ always\ provide\ exactly\ one\ action | tool\ call\ error | cannot\ execute\ multiple\ commands
      | the\ user\ (?:doesn't\ want|denied|rejected|declined) | user\ (?:rejected|denied|declined|did\ not\ allow)
      | (?:exec\ command|patch|command|action|tool\ (?:use|call|execution))\ (?:was\ |has\ been\ )?
            (?:rejected|denied|blocked|declined|refused|not\ allowed)
      | claude\ requested\ permission | permission\ (?:to\ use|for\ this) | this\ command\ requires\ approval
      | command\ was\ cancelled\ by\ user\ before\ it\ could\ start | operation\ cancelled | blocked(?::|\ by)
      | pretooluse\b | inputvalidationerror | sibling\ tool\ call | cancelled:\ parallel | rejected\(
      | failed\ to\ parse\ function\ arguments | your\ command\ (?:contained\ syntax\ errors|[^\n]{0,500}is\ not\ exec)
      | your\ (?:proposed\ )?edit\ (?:has\ introduced|was\ not\ applied) | no\ replacement\ was\ performed
    )""",
    re.VERBOSE | re.IGNORECASE,
)
_UNFINISHED = re.compile(
    r"""timed\ out\ and\ has\ been\ killed | ^\W{0,3}(?:the\ )?command\ timed\ out | ^process\ running\ with\ session
      | ^command\ (?:running\ in|moved\ to)\ background | ^command\ was\ (?:automatically\ )?cancelled
      | ^\[the\ command\ has\ no\ new\ output | ^\[request\ interrupted | ^aborted\ by\ user
      | was\ cancelled\ because\ it\ took\ more""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_EXIT_CODE = re.compile(
    r"\A(?:Error: |(?:(?:Chunk ID|Wall time): .*\n){0,2})(?:Exit code:?|Process exited with code) (-?\d{1,4})$"
    r"|^(?:Exit Code: |\[(?:The c|C)ommand (?:finished|completed) with exit code )(-?\d{1,4})\b",
    re.MULTILINE,
)
_FOLDER = re.compile(
    r"^(?:\(Current directory: |\[Current working directory: |Shell cwd was reset to )(/[^\n)\]]*)", re.MULTILINE
)
_CUT = re.compile(r"(?i)\btruncated\b|\belided\b|output (?:of your last command was )?too long|lines omitted|clipped>")
_LABEL = re.compile(r"^(?:Output|Stdout|Stderr): |^<(?:error|bash-std(?:out|err))>|\x1b\[[\d;?]*[a-zA-Z]|\r", re.M)
_MAX_OUTPUT = 100_000  # characters that are read of each end of a result
_MAX_FOOTER = 500  # characters that a harness puts after the output
_MAX_REFUSAL_LINES = 4


@dataclass(frozen=True)
class Ending:
    output: str = ""
    failed: bool = False
    exit_code: int | None = None
    is_refused: bool = False  # none of it ran
    is_unfinished: bool = False  # it was killed, or went on after its result
    is_cut: bool = False  # not all that it printed is here

    @classmethod
    def of(cls, text: str, failed: bool, exit_code: int | None) -> "Ending":
        """Some harnesses give the exit code, a refusal or a timeout in the text alone."""
        if isinstance(wrapper := parsed(text), dict) and (texts := _texts(wrapper)):
            text, exit_code = "\n".join(texts), exit_code_in(wrapper) if exit_code is None else exit_code
        is_long = len(text) > 2 * _MAX_OUTPUT
        text = _LABEL.sub("", f"{text[:_MAX_OUTPUT]}\n{text[-_MAX_OUTPUT:]}" if is_long else text)
        if exit_code is None and (said := _EXIT_CODE.match(text) or _EXIT_CODE.search(text[-_MAX_FOOTER:])):
            exit_code = int(said[1] or said[2])
        is_refused = exit_code != 0 and (exit_code is None or exit_code < 0) and bool(_REFUSED.match(text))
        if exit_code is not None and exit_code < 0:
            return cls(text, failed, None, is_refused, True, True)
        is_unfinished = exit_code in (None, 124, 130, 137, 143) and bool(_UNFINISHED.search(text))
        is_cut = is_long or is_unfinished or bool(_CUT.search(text))
        return cls(
            text, failed or bool(exit_code), None if is_unfinished else exit_code, is_refused, is_unfinished, is_cut
        )

    @property
    def may_be_refused(self) -> bool:
        """It failed, with no exit code, in a few words that are not known."""
        is_short = self.output.strip().count("\n") < _MAX_REFUSAL_LINES
        return self.failed and self.exit_code is None and not self.is_unfinished and is_short

    @cached_property
    def lines(self) -> dict[str, None]:
        return dict.fromkeys(line.strip() for line in self.output.split("\n"))

    @property
    def folder(self) -> str | None:
        """Where the harness says that its shell now is."""
        return next(reversed(_FOLDER.findall(self.output[-_MAX_FOOTER:])), None)


NO_RESULT = Ending(is_unfinished=True, is_cut=True)


def _texts(wrapper: dict[str, Any]) -> list[str]:
    return [wrapper[name] for name in OUTPUT_FIELDS if isinstance(wrapper.get(name), str)]
