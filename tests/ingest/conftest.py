import pytest


@pytest.fixture
def load(mem, tmp_path):
    def ingest(content, name="f.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return mem.ingest(tmp_path / name, **options)

    return ingest
