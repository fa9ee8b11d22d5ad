import os
import stat
import sys
import threading

import pytest

from graphmem.graph import projection
from graphmem.recall import vectors
from tests.caches.filled import fill, opened, queried, searched
from tests.support import python

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")


def modes(store):
    """Each mode under the caches, with whether it is a folder's."""
    found = set()
    for parent, _, files in (each for cache in ("graph-cache", "search-cache") for each in os.walk(store / cache)):
        for path in [parent, *(os.path.join(parent, name) for name in files)]:
            try:
                mode = os.stat(path).st_mode
            except FileNotFoundError:
                continue
            found.add((stat.S_ISDIR(mode), stat.S_IMODE(mode)))
    return found


@pytest.fixture(params=[0o000, 0o077], ids=oct)
def umask(request):
    before = os.umask(request.param)
    yield
    os.umask(before)


@pytest.mark.parametrize(("file", "folder"), [(0o600, 0o700), (0o640, 0o750), (0o660, 0o770)], ids=oct)
def test_caches_have_the_mode_of_the_log_and_never_more(store, umask, monkeypatch, file, folder):
    monkeypatch.setattr(vectors, "MAX_EXACT_VECTORS", 5)
    monkeypatch.setattr(projection, "CHANGES_PER_CHECKPOINT", 10)
    seen, done = set(), threading.Event()

    def watch():
        while not done.wait(0.0005):
            seen.update(modes(store))

    with opened(store) as mem:
        (store / "log.sqlite").chmod(file)
        (watcher := threading.Thread(target=watch)).start()
        try:
            for texts in (10, 1, 3, 1):
                fill(mem, texts)
                mem.cypher("RETURN 1")
                mem.recall("amber")
                assert modes(store) == {(False, file), (True, folder)}
            mem.close()
        finally:
            done.set()
            watcher.join()
    assert modes(store) == {(False, file), (True, folder)}
    if sys.platform == "linux":  # elsewhere, only its folder guards a file that the engine has just made
        assert [oct(mode) for is_folder, mode in seen if mode & ~(folder if is_folder else file)] == []


@pytest.mark.parametrize("reopen", [False, True])
def test_existing_caches_are_tightened_in_every_namespace(store, reopen):
    with opened(store, namespace="other") as other, opened(store) as mem:
        (store / "log.sqlite").chmod(0o644)
        for each in (other, mem):
            fill(each, 3)
            queried(each), searched(each)
        assert modes(store) == {(False, 0o644), (True, 0o755)}
        (store / "log.sqlite").chmod(0o600)
        with opened(store) as again:
            queried(again if reopen else mem), searched(again if reopen else mem)
        assert modes(store) == {(False, 0o600), (True, 0o700)}


@pytest.mark.skipif(not hasattr(os, "setresuid") or os.getuid() != 0, reason="only root can act as two users")
def test_a_group_that_shares_the_log_shares_the_caches():
    code = """
        import logging, os, shutil, tempfile
        from filled import fill, opened, queried, searched
        from graphmem.graph import projection, sandbox
        from users import become
        projection.MIN_ENTRIES_ON_DISK = 1
        sandbox.SPARE_SECONDS = 600
        store = tempfile.mkdtemp()
        with opened(store) as mem:
            fill(mem, 30)
        for path, mode in ((store, 0o2770), (store + "/log.sqlite", 0o660)):
            os.chown(path, 60001, 60000), os.chmod(path, mode)
        for user in (60001, 60002):
            sandbox._kill_all()
            with opened(None) as mem:  # both processes load all that is needed, while they may still read it
                fill(mem, 3), queried(mem), searched(mem)
                mem._graph()._sandbox.ask("write", become, [user])
            become(None, user)
            with opened(store) as mem:
                mem.observe("amber")
                mem.index(), queried(mem)
                print(mem._settings.given_embedder.embedded, mem._graph()._slot.file.stat().st_uid)
            os.setresuid(0, 0, 0)
        shutil.rmtree(store)
    """
    assert python(code).splitlines() == ["31 60001", "1 60001"]
