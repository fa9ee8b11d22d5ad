import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def filled_is_importable(monkeypatch):
    """In the processes that these tests start."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
