"""Threads, signals, forks and the end of the interpreter."""

import multiprocessing
import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pivotry


def run(script, folder):
    preamble = "import os, signal, threading, numpy as np, pivotry\n"
    command = [sys.executable, "-c", preamble + textwrap.dedent(script)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120, check=False)


def use(index):
    added = index.add(np.full((300, 4), 9.0), wait=60).added
    return added, index.search([0, 0, 0, 0], k=1), index.search_batch("v", np.zeros((50, 4)), k=1)[0].sum()


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_an_index_is_pickled_and_used_in_other_processes(create, start):
    index = create(similar={"v": "l2"})
    index.add(np.array([[1.0] * 4, [0.0] * 4]))
    own = use(index)
    with multiprocessing.get_context(start).Pool(2) as pool:
        assert pool.map_async(use, [index] * 2).get(60) == [own] * 2
    assert len(index) == 902


def test_a_child_uses_its_parents_objects_but_leaves_its_writer_alone(tmp_path):
    script = """
        index = pivotry.Index.create("index", similar={"v": "l2"})
        index.add(np.ones((300, 2)))
        searcher = index.searcher()
        searcher.search_batch("v", np.ones((99, 2)))
        with index.writer() as writer:
            writer.add(np.zeros((300, 2)))
            if os.fork() == 0:
                for each in (index, searcher):
                    print(each.search_batch("v", np.ones((99, 2)), exact=True)[0].shape, len(each))
                try:
                    writer.commit()
                except pivotry.StateError:
                    raise SystemExit
            os.wait()
            try:
                index.writer()
            except pivotry.LockedError:
                print("locked")
        print(len(index), index.check())
    """
    assert run(script, tmp_path).stdout.splitlines() == ["(99, 10) 300"] * 2 + ["locked", "600 []"]


def test_threads_take_turns_to_write_and_search_meanwhile(create):
    index = create(key="id", similar={"v": "l2"})

    def add_and_find(key):
        index.add({"id": key, "v": [key]})
        return index.search([key], k=1).keys[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(add_and_find, range(16))) == list(range(16))


def test_other_threads_run_while_a_call_waits(shop):
    holder = shop.writer()
    threading.Timer(0.1, holder.close).start()
    assert shop.delete("A", wait=60) == 1


# Each would take minutes at least.
ENDLESS = {
    "search": "series.search(np.random.rand(8000), exact=True)",
    "batch": "series.search_batch('s', np.random.rand(8, 8000))",
    "add": "vectors.add(iter(lambda: [1.0, 2.0], None))",
    "commit": "slow.add([{'t': '{a' * 300 + '{%d}' % n + '}' * 300} for n in range(30_000)])",
    "lock": "with vectors.writer(): pivotry.Index.open('vectors').writer(wait=1e6)",
}


def test_ctrl_c_ends_long_calls_and_leaves_the_indexes_as_they_were(tmp_path):
    script = f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        series = pivotry.Index.create("series", similar={{"s": "dtw(band=0.5)"}})
        series.add(np.random.rand(1, 500_000))
        vectors = pivotry.Index.create("vectors", similar={{"v": "l2"}})
        slow = pivotry.Index.create("slow", similar={{"t": "tree-edit:napp"}})
        for name, call in {ENDLESS!r}.items():
            threading.Timer(1 if name == "commit" else 0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                exec(call)
            except KeyboardInterrupt:
                print(name)
        slow.add(["{{a}}"])
        print(len(vectors), len(slow), slow.check())
    """
    outcome = run(script, tmp_path)
    assert outcome.stdout.splitlines() == [*ENDLESS, "0 1 []"], outcome.stderr


def test_the_interpreter_ends_with_a_writer_open(tmp_path):
    script = """
        index = pivotry.Index.create("index", similar={"x": pivotry.register_distance("gap", lambda a, b: abs(a - b))})
        writer = index.writer()
        for first in range(0, 600, 50):
            writer.add([{"x": x} for x in range(first, first + 50)])
            writer.commit()
        writer.add({"x": 0})
    """
    outcome = run(script, tmp_path)
    assert (outcome.returncode, len(pivotry.Index.open(tmp_path / "index"))) == (0, 600)
    assert "had not committed" in outcome.stderr


def test_the_command_has_its_exit_codes_and_dies_of_ctrl_c(shop):
    command = [sys.executable, "-m", "pivotry"]
    codes = [
        subprocess.run(command + more, capture_output=True).returncode
        for more in (["--version"], ["stats", os.devnull], ["stats"])
    ]
    assert codes == [0, 1, 2]
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        [*command, "add", shop.path, "-", "--format", "jsonl"], stdin=subprocess.PIPE, preexec_fn=heed
    ) as adding:
        # More than a pipe holds, so the command has begun to read.
        adding.stdin.write(b"\n" * 200_000)
        adding.stdin.flush()
        adding.send_signal(signal.SIGINT)
        assert adding.wait(60) == -signal.SIGINT
