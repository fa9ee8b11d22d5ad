"""An id or a path that nothing had supplied: made up, guessed, or mistyped."""

from graphmem.runs.story import Found, Story


def find(story: Story) -> Found:
    for step in story.calls:
        effects = story.effects[step.number]
        # A program that opens a file has shown that it exists. A service may accept any id.
        if step.unsourced and (step.status == "error" or not (effects.is_shell or effects.reads)):
            failed = ", and the call failed" if step.status == "error" else ""
            yield [step.number], f"nothing had supplied {', '.join(step.unsourced[:3])}{failed}"
