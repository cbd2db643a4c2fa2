"""A sharded index on a cluster of several nodes, against a single index."""

import datetime
import hashlib
import json
import os
import pickle
import signal
import subprocess
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
import scipy.sparse
import test_docs

import pivotry
from harness.ray.cluster import add_node, local_cluster
from pivotry.ray import ShardedIndex, ShardError, _loading

SETTINGS = {"key": "id", "similar": {"v": "l2"}, "fields": {"title": "text"}}
WORDS = ["blue", "steel", "kettle", "wool", "socks", "large", "green", "teapot", "old", "glass"]
PATIENCE_SECONDS = 120
# A dead node refuses the check at once, while one that is only slow has a long time to answer.
HEALTH_CHECKS = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 300,
    "health_check_failure_threshold": 2,
    "health_check_timeout_ms": 1000 * PATIENCE_SECONDS,
}


@pytest.fixture(scope="module", autouse=True)
def cluster():
    with local_cluster([1, 1], _system_config=HEALTH_CHECKS) as cluster:
        yield cluster


@pytest.fixture
def sharded(tmp_path):
    return lambda shards=3, **settings: ShardedIndex.create(tmp_path / uuid.uuid4().hex, shards=shards, **settings)


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    """The same rows in two shards of two replicas, and in one index. Each shard has enough to choose pivots."""
    folder, rows = tmp_path_factory.mktemp("catalogue"), products(range(9000))
    rows[17]["rare"] = "yes"
    single = pivotry.Index.create(folder / "single", **SETTINGS)
    single.add(rows)
    with ShardedIndex.create(folder / "sharded", shards=2, replicas=2, **SETTINGS) as index:
        index.add(rows)
        yield index, single


def products(keys, seed=0):
    rng = np.random.default_rng(seed)
    return [
        {
            "id": key,
            "title": " ".join(rng.choice(WORDS, rng.integers(1, 6))),
            "price": int(rng.integers(100)),
            "v": rng.normal(size=8).astype(np.float32).tolist(),
        }
        for key in keys
    ]


def contents(index):
    """Reads the folders, with no actor, and checks on the way that each key is where the manual says."""
    folders = index.shards if isinstance(index, ShardedIndex) else [index.path]
    field, found = index.settings.get("key") or "#key", {}
    for number, folder in enumerate(folders):
        for document in pivotry.Index.open(folder).documents():
            digest = hashlib.blake2b(str(document[field]).encode(), digest_size=8).digest()
            assert int.from_bytes(digest, "little") % len(folders) == number
            found[document[field]] = json.dumps(document, default=np.ndarray.tolist, sort_keys=True)
    assert len(found) == len(index)
    return found


def leftovers(index):
    return {each for each in index.path.iterdir() if each.is_dir()} - set(index.shards)


def assert_same_hits(found, expected):
    assert found.keys == expected.keys
    assert found.distances == expected.distances
    assert found.scores == pytest.approx(expected.scores, rel=1e-4)
    assert [hit.fields for hit in found] == [hit.fields for hit in expected]
    assert found.facets == expected.facets


def trap(file):
    """A field's value. The first process that reads it reports its number and its node, and then hangs."""

    class Trap:
        def __array__(self, *_, **__):
            if not file.exists():
                file.with_suffix(".next").write_text(f"{os.getpid()} {ray.get_runtime_context().get_node_id()}")
                file.with_suffix(".next").rename(file)
                time.sleep(PATIENCE_SECONDS)
            return np.zeros(8, np.float32)

    return Trap()


def wait_until(condition):
    give_up = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)


def caught_in(file):
    wait_until(file.exists)
    process, node = file.read_text().split()
    return int(process), node


def whereabouts(index, shard, replica=0):
    actor = ray.get_actor(f"{index.path}:{shard}:{replica}", namespace="pivotry")
    ask = actor.__ray_call__.options(max_task_retries=-1)
    return ray.get(ask.remote(lambda _: (os.getpid(), ray.get_runtime_context().get_node_id())))


@contextmanager
def meanwhile(check):
    """Repeats the check on another thread, and once more after the block."""
    done = Event()

    def repeat():
        while not done.wait(0.01):
            check()
        check()

    with ThreadPoolExecutor() as pool:
        checking = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
        checking.result()


QUERY = np.linspace(-1, 1, 8)


@pytest.mark.parametrize(
    "options",
    [
        {"near": QUERY},
        {"near": {"v": QUERY}, "k": 30, "offset": 7, "filter": "price:<20"},
        {"near": QUERY, "radius": 1.5},
        {"like": 17},
        {"text": "blue teapot", "k": 25},
        {"near": QUERY, "text": "green glass", "filter": "price:>50"},
        {"near": QUERY, "text": "green glass", "weight": {"text": 2}},
        {"filter": "rare:yes"},
    ],
    ids=lambda options: "-".join(options),
)
def test_exact_answers_are_those_of_one_index(catalogue, options):
    index, single = catalogue
    expected = single.search(**options, exact=True)
    assert len(expected) > 0
    assert_same_hits(index.search(**options, exact=True), expected)


def test_batches_are_exact_or_meet_their_recall(catalogue, rng):
    index, single = catalogue
    queries = rng.normal(size=(300, 8))
    keys, distances = single.search_batch("v", queries, exact=True)
    np.testing.assert_equal(index.search_batch("v", queries, exact=True), (keys, distances))
    found, _ = index.search_batch("v", queries, recall=0.9)
    assert np.mean([np.isin(true, row) for true, row in zip(keys, found, strict=True)]) >= 0.9


def test_documents_counts_and_restrictions(catalogue):
    index, single = catalogue
    assert index.settings == single.settings
    for key in (0, np.int16(17), 8999):
        np.testing.assert_equal(index[key], single[key])
    assert (len(index), 17 in index, 9000 in index, index.get(-1)) == (9000, True, False, None)
    assert index.count("price:<9") == single.count("price:<9")
    cheap, expected = index.restricted("price:<9"), single.restricted("price:<9")
    assert len(cheap) == len(expected)
    assert cheap.get(single.search(filter="price:50").keys[0]) is None
    assert_same_hits(cheap.search(QUERY, exact=True), expected.search(QUERY, exact=True))


def test_a_restriction_may_name_a_field_that_only_some_shards_have(catalogue):
    index, single = catalogue
    expected = single.search(filter="rare:yes").keys
    for searcher in (index.restricted("rare:yes"), index.restricted("*").restricted("rare:yes")):
        assert (sorted(searcher.search(QUERY, exact=True).keys), len(searcher)) == (expected, len(expected))
    for wrong in ("colour:red", "", None):
        with pytest.raises(pivotry.QueryError):
            index.restricted(wrong)


def test_a_bad_query_raises_its_own_error(catalogue):
    index, _ = catalogue
    with pytest.raises(pivotry.QueryError, match="8"):
        index.search([1.0, 2.0])
    with pytest.raises(pivotry.QueryError, match="colour"):
        index.count("colour:red")
    with pytest.raises(pivotry.KeyNotFoundError):
        index.search(like=-5)


def test_a_copy_in_a_task_shares_the_actors(catalogue):
    index, single = catalogue
    copy = pickle.loads(pickle.dumps(index))
    actor = whereabouts(index, 0)
    search = ray.remote(lambda index: index.search(QUERY.tolist(), exact=True))
    assert_same_hits(ray.get(search.remote(copy)), single.search(QUERY, exact=True))
    assert whereabouts(index, 0) == actor


def test_reads_go_on_when_the_actors_owner_closes(sharded):
    first = sharded(1, **SETTINGS)
    assert (first.search(QUERY).keys, first.get(1)) == ([], None)
    first.add(products([1]))
    second = ShardedIndex.open(first.path)
    assert 1 in second
    process = whereabouts(first, 0)[0]
    first.close()
    wait_until(lambda: 1 in second and not Path(f"/proc/{process}").exists())
    assert (1 in second, 1 in first) == (True, True)


def as_parquet(rows, folder):
    for start in range(0, len(rows), 40):
        (part := folder / "parts" / f"batch={start:03}x").mkdir(parents=True)
        pq.write_table(pa.Table.from_pylist(rows[start : start + 40]), part / "rows.parquet", row_group_size=15)
    return {"data": folder / "parts"}


def as_columns(rows, _):
    return {"keys": np.array([row["id"] for row in rows], np.uint16), "data": np.array([row["v"] for row in rows])}


@pytest.mark.parametrize(
    "form",
    [
        pytest.param(lambda rows, _: {"data": iter(rows)}, id="records"),
        pytest.param(lambda rows, _: {"data": pa.Table.from_pylist(rows)}, id="arrow"),
        pytest.param(lambda rows, _: {"data": pd.DataFrame(rows).set_index("id")}, id="pandas"),
        pytest.param(lambda rows, _: {"data": pl.DataFrame(rows)}, id="polars"),
        pytest.param(as_columns, id="arrays"),
        pytest.param(as_parquet, id="parquet"),
    ],
)
def test_each_input_makes_what_it_makes_of_one_index(sharded, create, tmp_path, form):
    rows = products([*range(90), 5, 80, 5])
    index, single = sharded(**SETTINGS), create(**SETTINGS)
    assert index.add(**form(rows, tmp_path / "a")) == single.add(**form(rows, tmp_path / "b"))
    assert contents(index) == contents(single)
    assert index.settings == single.settings


def test_a_dataset_keeps_its_order_and_its_tensors(sharded, create, rng):
    keys, passages = np.arange(120) % 100, rng.normal(size=(120, 2, 4)).astype(np.float32)

    def embed(batch):
        return {"id": keys[batch["id"]], "v": passages[batch["id"]]}

    index, single = sharded(**SETTINGS), create(**SETTINGS)
    # The later rows are ready first.
    early, late = (ray.data.from_arrow(pa.table({"id": rows})) for rows in (range(100), range(100, 120)))
    dataset = early.map_batches(embed, batch_size=None).union(late.map_batches(embed, batch_size=None).materialize())
    assert index.add(dataset) == single.add(passages, keys=keys)
    assert contents(index) == contents(single)


def test_text_keys_of_any_type_and_sparse_rows(sharded, create):
    keys = ["007", "7", "Häuser", "", uuid.UUID(int=5), Path("a/b"), datetime.date(2026, 1, 31), np.str_("x")]
    matrix = scipy.sparse.random_array((len(keys), 50), density=0.3, rng=1)
    index, single = (make(key="id", similar={"v": "cosine"}) for make in (sharded, create))
    assert index.add(matrix, keys=keys) == single.add(matrix, keys=keys)
    assert contents(index) == contents(single)
    assert index.delete("007") == single.delete("007") == 1
    assert contents(index) == contents(single)


def test_automatic_keys_are_never_reused(sharded, create, rng):
    index, single = sharded(similar={"v": "l2"}), create(similar={"v": "l2"})
    vectors = rng.integers(256, size=(9, 4), dtype=np.uint8)
    for each in (index, single):
        assert each.add(vectors[:1]).keys == range(1)
        assert each.add(vectors).keys == range(1, 10)
        each.add(vectors[:1], keys=[50])
        each.delete(50)
    index.reshard(2)
    assert index.add(vectors).keys == single.add(vectors).keys == range(51, 60)
    assert contents(index) == contents(single)
    assert all(pivotry.Index.open(folder).settings == single.settings for folder in index.shards)
    with pytest.raises(pivotry.DocumentError, match="own key"):
        index.add([{"#key": 3, "v": vectors[0]}, {"v": vectors[1]}])


def test_a_random_history_follows_one_index(sharded, create, rng):
    index, single = sharded(**SETTINGS), create(**SETTINGS)
    for step in range(20):
        keys = rng.integers(-20, 20, size=rng.integers(1, 12)).tolist()
        write = [
            lambda each, step=step, keys=keys: each.add(products(keys, step), marker=f"step {step}"),
            lambda each, keys=keys: each.add([{"id": key, "price": 1} for key in keys], update=True),
            lambda each, keys=keys: each.delete(keys),
            lambda each, step=step: each.delete(filter=f"price:>{100 - 2 * step}"),
        ][rng.integers(4) if step else 0]
        assert write(index) == write(single)
        if step % 8 == 7:
            index.reshard(count := int(rng.integers(1, 6)))
            assert len(index.shards) == count
        if step % 9 == 8:
            index.merge(purge=step > 10)
        assert (contents(index), index.marker, leftovers(index)) == (contents(single), single.marker, set())


def test_a_bad_row_on_one_shard_changes_none(sharded, tmp_path):
    index, rows = sharded(**SETTINGS), products(range(60), seed=1)
    index.add(products(range(30)))
    before = contents(index)
    rows[47]["v"] = [1.0, 2.0]
    with pytest.raises(pivotry.DocumentError, match=r'data: row 47: field "v"'):
        index.add(rows)
    with pytest.raises(pivotry.DocumentError, match=r'040x/rows.parquet: row 7: field "v"'):
        index.add(**as_parquet(rows, tmp_path))
    for key in (None, 1.5, True, 2**70, "12", b"12"):
        with pytest.raises(pivotry.DocumentError, match="row 3"):
            index.add([*rows[:3], {**rows[3], "id": key}])
    (tmp_path / "rows.csv").write_text("id\n1\n")
    with pytest.raises(pivotry.DocumentError, match=r"rows\.csv"):
        index.add(tmp_path / "rows.csv")
    pq.write_table(pa.table({"id": [b"12"]}), tmp_path / "binary.parquet")
    with pytest.raises(pivotry.DocumentError, match=r"binary\.parquet.*cast keys"):
        index.add(tmp_path / "binary.parquet")
    assert (contents(index), leftovers(index)) == (before, set())
    with pytest.warns(pivotry.DataWarning, match="row 47"):
        assert index.add(rows, skip_bad=True) == pivotry.Changes(added=29, replaced=30, skipped=1)


def test_a_field_that_one_shard_alone_gets(sharded, create):
    rows = [{"id": key} for key in range(12)] + [{"id": 12, "v": np.ones(3, np.float16)}]
    index, single = sharded(**SETTINGS), create(**SETTINGS)
    for each in (index, single):
        with pytest.warns(pivotry.DataWarning, match="value in"):
            each.add(rows)
    assert (contents(index), index.settings) == (contents(single), single.settings)


def test_a_filter_on_a_field_that_one_shard_alone_has(sharded):
    index = sharded(2, key="id")
    index.add([{"id": key} for key in range(12)] + [{"id": 12, "rare": "yes"}])
    with pytest.raises(pivotry.QueryError, match="colour"):
        index.delete(filter="colour:red")
    assert (index.count("rare:yes"), index.count("-rare:yes"), index.count("rare:no")) == (1, 12, 0)
    assert index.delete(filter="-rare:yes") == 12
    assert list(contents(index)) == [12]


def test_a_purge_leaves_one_set_of_pinned_pivots(sharded, rng):
    index = sharded(2, similar={"v": "l2:surrogate-text"})
    index.add(rng.random((300, 8)))
    index.delete(range(0, 300, 2))
    before, settings = contents(index), index.settings
    index.merge(purge=True)
    assert (contents(index), leftovers(index)) == (before, set())
    assert all(pivotry.Index.open(folder).settings == index.settings != settings for folder in index.shards)


def test_a_late_retry_leaves_a_newer_write(sharded):
    index = sharded(similar={"v": "l2"})
    first = index.add(np.eye(4), once="load")
    assert index.delete([0, 1], once="tidy") == 2
    index.add(np.ones((1, 4)), keys=[1])
    after, again = contents(index), ShardedIndex.open(index.path)
    assert (again.add(np.eye(4), once="load"), again.delete([0, 1], once="tidy")) == (first, 2)
    assert contents(index) == after


def test_readers_see_whole_commits_and_a_searcher_keeps_its_own(sharded):
    index = sharded(2, **SETTINGS)

    def write(price):
        index.add([{**row, "price": price} for row in products(range(20))])

    def prices(searcher):
        hits = searcher.search(QUERY, text="blue", k=50)
        assert len(hits) == 20
        return {hit["price"] for hit in hits}

    def check():
        assert len(prices(index)) == 1

    write(0)
    old = index.searcher()
    with meanwhile(check):
        for price in range(1, 8):
            write(price)
            assert prices(index) == {price}
        index.reshard(1)
    assert (prices(old), prices(index)) == ({0}, {7})
    del old
    index.delete([])
    assert leftovers(index) == set()


def test_a_killed_build_runs_again(sharded, create, tmp_path):
    index, single, rows = sharded(**SETTINGS), create(**SETTINGS), products(range(60))
    index.add(rows[:20])
    rows[-1]["v"] = trap(tmp_path / "trap")
    with ThreadPoolExecutor() as pool:
        adding = pool.submit(index.add, rows[10:])
        os.kill(caught_in(tmp_path / "trap")[0], signal.SIGKILL)
        assert adding.result() == pivotry.Changes(added=40, replaced=10)
    single.add(rows)
    assert (contents(index), leftovers(index)) == (contents(single), set())


def test_a_second_driver_waits_and_a_dead_one_leaves_nothing(sharded, tmp_path):
    index, rows = sharded(**SETTINGS), products(range(60))
    index.add(rows[:20])
    before = contents(index)
    rows[-1]["v"] = trap(tmp_path / "trap")

    @ray.remote(num_cpus=0, max_retries=0)
    def drive(path):
        (tmp_path / "driver").write_text(str(os.getpid()))
        ShardedIndex.open(path).add(rows, once="rest")

    driving = drive.remote(index.path)
    caught_in(tmp_path / "trap")
    with pytest.raises(pivotry.LockedError):
        index.delete(1)
    os.kill(int((tmp_path / "driver").read_text()), signal.SIGKILL)
    with pytest.raises(ray.exceptions.WorkerCrashedError):
        ray.get(driving)
    assert contents(index) == before
    assert index.add(rows, once="rest", wait=PATIENCE_SECONDS) == pivotry.Changes(added=40, replaced=20)


def test_queries_outlive_an_actor(catalogue):
    index, single = catalogue
    options = {"text": "old wool", "exact": True}
    expected = single.search(QUERY, **options)
    assert len(index) == index.count("price:>=0")
    with meanwhile(lambda: assert_same_hits(index.search(QUERY, **options), expected)):
        os.kill(process := whereabouts(index, 1)[0], signal.SIGKILL)
        assert whereabouts(index, 1)[0] != process


def test_a_build_and_queries_outlive_a_node(cluster, sharded, create, tmp_path):
    node, there = add_node(cluster, resources={"spot": 10}), {"resources": {"spot": 1}}
    index, single = sharded(2, actor_options=there, task_options=there, **SETTINGS), create(**SETTINGS)
    rows = products(range(80))
    assert index.add(rows[:40]) == single.add(rows[:40])
    before = single.search(QUERY, k=100).keys
    rows[-1]["v"] = trap(tmp_path / "trap")

    def check():
        assert index.search(QUERY, k=100).keys == before or index.marker == "after"

    check()
    with meanwhile(check), ThreadPoolExecutor() as pool:
        adding = pool.submit(index.add, rows[40:], marker="after")
        assert caught_in(tmp_path / "trap")[1] == whereabouts(index, 0)[1] == node.node_id
        cluster.remove_node(node, allow_graceful=False)
        add_node(cluster, resources={"spot": 10})
        assert adding.result() == single.add(rows[40:])
    assert_same_hits(index.search(QUERY, k=100), single.search(QUERY, k=100))
    assert whereabouts(index, 0)[1] != node.node_id


def test_a_shard_that_cannot_answer_fails_the_query(sharded):
    def gap(one, query):
        if query == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        return {"raise": lambda: 1 / 0}.get(query, lambda: abs(len(one) - len(query)))()

    similar = {"word": pivotry.register_distance("gap", gap)}
    index = sharded(1, similar=similar, actor_options={"max_restarts": 0})
    index.add(["a", "abcde", "abcdefg"])
    with pytest.raises(ShardError, match="shard 0"):
        index.search("die")
    assert index.search("four").keys == [1, 0, 2]
    with pytest.raises(ZeroDivisionError):
        index.search("raise")
    nowhere = sharded(1, similar=similar, actor_options={"resources": {"absent": 1}})
    with pytest.raises(pivotry.DeadlineError):
        nowhere.search("four", deadline=0.2)


def test_rows_that_were_dealt_anew_with_other_keys_are_refused(create, tmp_path):
    index = create(key="id", key_type="integer")
    dealer = _loading.Dealer(index.path, tmp_path, "id", {}, shards=1, next_key=0, wants_sample=False)
    first, same, other = (
        dealer.deal(dealer.blocks({"id": keys}, [], "data", 0), 0) for keys in ([1, 2], [1, 2], [1, 3])
    )
    with index.writer() as writer:
        with pytest.raises(ShardError, match="other rows"):
            _loading.add(writer, first[0].shards[0], *other[1])
        _loading.add(writer, first[0].shards[0], *same[1])
    assert index.search(filter="*").keys == [1, 2]


@pytest.mark.parametrize("form", [pa.table, lambda columns: [{"n": n} for n in columns["n"]]])
def test_rows_with_automatic_keys_that_were_shuffled_anew_are_refused(create, tmp_path, form):
    index = create()
    dealer = _loading.Dealer(index.path, tmp_path, None, {}, shards=1, next_key=0, wants_sample=False)
    first, same, other = (
        dealer.deal(dealer.blocks(form({"n": rows}), [], "data", 0), 0) for rows in ([5, 6], [5, 6], [6, 5])
    )
    with index.writer() as writer:
        with pytest.raises(ShardError, match="other rows"):
            _loading.add(writer, first[0].shards[0], *other[1])
        _loading.add(writer, first[0].shards[0], *same[1])
    assert [index[key]["n"] for key in (0, 1)] == [5, 6]


def test_each_shard_is_an_ordinary_index(sharded, tmp_path):
    index = sharded(2, **SETTINGS)
    index.add(products(range(30)))
    index.delete(range(5), marker="kept")
    for arguments in (["check", index.shards[0]], ["backup", index.shards[1], tmp_path / "one"]):
        home = {"PYTHONPATH": os.pathsep.join(sys.path)}
        subprocess.run([sys.executable, "-m", "pivotry", *arguments], check=True, env=os.environ | home)
    index.backup(tmp_path / "all")
    copy = ShardedIndex.open(tmp_path / "all")
    assert (contents(copy), copy.marker, copy.check()) == (contents(index), "kept", [])

    file = next(index.shards[1].glob("*.pivotry"))
    file.unlink()
    assert [damage["file"] for damage in index.check()] == [str(file)]
    with pytest.raises(pivotry.DamageError):
        index.search(QUERY)
    with pytest.raises(pivotry.DamageError):
        index.reshard(3)
    assert len(index.shards) == 2


def test_folders_that_are_not_what_they_should_be(sharded, tmp_path):
    index = sharded(**SETTINGS)
    with pytest.raises(pivotry.NotEmptyError):
        ShardedIndex.create(index.path, shards=2, **SETTINGS)
    with pytest.raises(pivotry.NoIndexError):
        ShardedIndex.open(index.shards[0])
    with pytest.raises(pivotry.SchemaError, match="shards"):
        ShardedIndex.create(tmp_path / "none", shards=0, **SETTINGS)
    file, folders = index.path / "shards.json", index.shards
    file.write_text(file.read_text().replace("shard-001", "shard-004"))
    with pytest.raises(pivotry.DamageError, match="checksum"):
        index.delete(1)
    assert all(folder.exists() for folder in folders)


def test_the_manuals_examples_run_in_order(tmp_path, monkeypatch):
    test_docs.test_a_pages_examples_run_in_order("ray.md", tmp_path, monkeypatch)
