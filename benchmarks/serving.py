"""Throughput over HTTP and through PostgreSQL, and how far a follower lags. Everything is on loopback."""

import http.client
import json
import multiprocessing
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from time import perf_counter

from benchmarks.speed.measure import timed
from graphmem import Memory
from tests.postgres import Cluster
from tests.serve.test_http import serving

WRITES = 500


def spread(seconds):
    return f"median {median(seconds) * 1000:.2f} ms, p99 {sorted(seconds)[len(seconds) * 99 // 100] * 1000:.1f} ms"


def over_http(folder):
    def client(number):
        connection = http.client.HTTPConnection("127.0.0.1", server.port)

        def ask(path, **body):
            connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
            response = connection.getresponse()
            assert response.read() and response.status == 200

        slot = {"subject": f"client {number}", "relation": "status"}
        return [
            s for turn in range(100) for s in (timed(ask, "/add", **slot, object=turn), timed(ask, "/facts", **slot))
        ]

    with serving(folder / "served") as server, ThreadPoolExecutor(32) as clients:
        start = perf_counter()
        seconds = [each for found in clients.map(client, range(32)) for each in found]
        rate = len(seconds) / (perf_counter() - start)
    with Memory(folder / "served") as mem:
        print(f"HTTP, 32 clients: {rate:.0f} requests/s, {spread(seconds)}; {len(mem.claims())} of 3200 writes stored")


def write(url, cache, namespace, barrier, results):
    with Memory(url, cache=cache, namespace=namespace) as mem:
        mem.add("warm", "status", "up")
        barrier.wait()
        results.put([timed(mem.add, cache.name, "status", turn) for turn in range(WRITES)])


def writers(url, folder, namespaces):
    context = multiprocessing.get_context("spawn")
    barrier, results = context.Barrier(len(namespaces) + 1), context.Queue()
    for number, namespace in enumerate(namespaces):
        context.Process(target=write, args=(url, folder / f"host{number}", namespace, barrier, results)).start()
    barrier.wait()
    start = perf_counter()
    seconds = [each for _ in namespaces for each in results.get()]
    rate = len(seconds) / (perf_counter() - start)
    print(f"{len(namespaces)} writers on {len(set(namespaces))} namespaces: {rate:.0f} writes/s, {spread(seconds)}")


def follower(url, folder):
    with Memory(url, cache=folder / "leader") as leader, Memory(url, cache=folder / "follower") as mem:
        lags = []
        for turn in range(WRITES):
            leader.add("job", "status", turn)
            lags.append(timed(mem.facts, "job"))
            assert mem.facts("job")[0].object == turn
        print(f"a read that is up to date: {spread([timed(mem.facts, 'job') for _ in range(WRITES)])}")
        print(f"a read after another host's write: {spread(lags)}")
        with leader.batch():
            for number in range(100_000):
                leader.add(f"Person {number}", "lives_in", f"City {number % 997}")
        print(f"a read that is 100,000 entries behind: {timed(mem.facts, 'job'):.1f} s")


def main():
    cluster = Cluster()
    try:
        with tempfile.TemporaryDirectory() as name:
            over_http(folder := Path(name))
            for namespaces in ("a", "bbbb", "cdef"):
                writers(cluster.url(), folder, namespaces)
            follower(cluster.url(), folder)
    finally:
        cluster.remove()


if __name__ == "__main__":
    main()
