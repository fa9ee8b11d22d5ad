"""A full disk, and a limit on descriptors."""

import subprocess

import pytest

from tests.caches.filled import fill, opened, queried, searched
from tests.support import command, python

_ON_A_FULL_DISK = """
    import os, resource, shutil, sys
    from filled import fill, opened, queried, searched
    store, way, caches = sys.argv[1] + "/store", *sys.argv[2:]
    with opened(store) as mem:
        fill(mem, 20)
        if caches != "none":
            queried(mem), searched(mem)
        fill(mem, 2)
        if caches == "closed":
            mem._close_graphs(), mem._settings.close()
        mem.backup(copy := sys.argv[1] + "-copy")
        with opened(copy) as same:
            expected = queried(same), searched(same)
        if way == "limit":
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, -1))
        else:
            with open(sys.argv[1] + "/ballast", "wb") as ballast:
                os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(store).free)
        print((queried(mem), searched(mem)) == expected, end=" ")
        mem._close_graphs(), mem._settings.close()
        print((queried(mem), searched(mem)) == expected)
"""


@pytest.mark.parametrize("caches", ["none", "open", "closed"])
def test_reads_answer_when_no_file_may_grow(tmp_path, caches):
    assert python(_ON_A_FULL_DISK, tmp_path, "limit", caches) == "True True"


@pytest.mark.slow
@pytest.mark.parametrize("caches", ["none", "open", "closed"])
def test_reads_answer_on_a_full_disk(tmp_path, caches):
    mounted = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=64m none "$0" && exec "$@"', str(tmp_path)]
    if subprocess.run(["env", *mounted, "true"], capture_output=True).returncode:
        pytest.skip("this needs the right to mount a small disk")
    code = command(_ON_A_FULL_DISK, tmp_path, "disk", caches)
    done = subprocess.run([*mounted, *code], capture_output=True, text=True, timeout=200)
    assert (done.returncode, done.stdout) == (0, "True True\n"), done.stderr


@pytest.mark.slow
def test_many_open_namespaces_need_few_descriptors_and_few_indexes(store):
    code = """
        import resource, sys
        from concurrent.futures import ThreadPoolExecutor
        from graphmem.recall import index
        from filled import opened
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

        def use(number):
            mem = opened(sys.argv[1], namespace=f"tenant {number}")
            mem.observe(text := f"amber n{number}", kind="note")
            found = mem.recall("amber").evidence, mem.brief().notes, mem.observations()
            assert [each[0].text for each in found] == [text] * 3
            if number % 5 == 0:
                assert mem.cypher("MATCH (o:Observation) RETURN o.text AS text") == [{"text": text}]
                mem.record("ship it").finish("success")
                assert len(mem.experience.similar("ship it")) == 1
            return mem

        with ThreadPoolExecutor(4) as pool:
            kept = list(pool.map(use, range(150)))
        print(kept[0].recall("amber").evidence[0].text)
        print(sum(mem._settings._index.corpus.size > 0 for mem in kept) <= index.MAX_OPEN_INDEXES)
    """
    assert python(code, store).splitlines() == ["amber n0", "True"]


@pytest.mark.parametrize("is_temporary", [False, True])
def test_an_index_that_was_closed_to_make_room_keeps_its_vectors(store, is_temporary):
    with opened(None if is_temporary else store) as mem:
        fill(mem, 10)
        expected = queried(mem), searched(mem)
        mem._settings.close()
        before = mem._settings.given_embedder.embedded
        mem.index()
        assert mem._settings.given_embedder.embedded == before
        assert (queried(mem), searched(mem)) == expected
