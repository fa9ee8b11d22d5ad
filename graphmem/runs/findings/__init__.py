"""What deserves a look in a run. A new kind is a new file here, named for it, with `find(story)`.

`find` yields the numbers of the steps involved, and a sentence.
"""

import importlib
import pkgutil

from graphmem.runs.story import Story
from graphmem.values.steps import Finding


def findings(story: Story) -> list[Finding]:
    found = [
        Finding(module.name, tuple(steps), message)
        for module in pkgutil.iter_modules(__path__)
        for steps, message in importlib.import_module(f"{__name__}.{module.name}").find(story)
    ]
    return sorted(found, key=lambda finding: (finding.steps, finding.kind))
