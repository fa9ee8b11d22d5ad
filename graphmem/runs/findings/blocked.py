"""An action that the world refused, as opposed to one that broke."""

import re

from graphmem.runs.story import Found, Story, gist

_REFUSAL = re.compile(
    r"""permission|denied|forbidden|unauthori[sz]ed|not\ (?:allowed|permitted|authori[sz]ed|eligible)|read-only|locked
      | rate.limit|quota|too\ many\ requests|\b(?:401|403|429)\b|blocked|rejected|refused|insufficient|policy
      | can(?:not|'t)\ be|(?:should|must)\ be\ (?:either|pending|the)|invalid\ action|nothing\ happens
      | not\ been\ read""",
    re.VERBOSE | re.IGNORECASE,
)


def find(story: Story) -> Found:
    for step in story.errors:
        reason = gist(step.result, 300)
        if _REFUSAL.search(reason) and not reason.startswith(("SyntaxError", "TypeError", "AssertionError")):
            earlier = [link.step for link in step.links if link.rule == "resource" and link.step]
            after = f", after step {earlier[0]} had changed it" if earlier else ""
            yield [step.number], f"{step.tool} was refused{after}: {gist(reason)}"
