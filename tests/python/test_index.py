import contextlib
import os
import subprocess
import sys

import numpy as np
import pytest

import pivotry


def test_an_index_that_waits_for_its_first_add_is_an_empty_one(create):
    index = pivotry.Index.open(create(key="id", similar={"v": "cosine"}, fields={"year": "integer"}).path)
    assert index.search([1, 2], text="word", filter="year:2026") == []
    assert [len(index), index.delete(7), index.delete(filter="year:1"), index.count("year:1")] == [0] * 4
    assert (index.get(7), len(index.join(k=1))) == (None, 0)
    assert index.add([]).added == 0
    with pytest.raises(pivotry.DocumentError):
        index.add([{"id": "text", "v": [1, 2, 3]}, {"id": "short", "v": [1]}])
    with index.writer() as writer:
        writer.add({"id": "text", "v": [1, 2, 3]})
        writer.rollback()
        writer.add({"id": 7, "v": [1, 2]})
    assert (index.settings["key_type"], index.settings["similar"]["v"]["width"]) == ("integer", 2)
    assert index.check() == []


def test_a_wrong_call_fails_before_the_first_add_too(create):
    index = create(key="id", similar={"v": "cosine"}, fields={"year": "integer"})
    calls = [
        ('"w"', lambda: index.search({"w": [1, 2]})),
        ("array of numbers", lambda: index.search("kettle")),
        ("colour", lambda: index.search([1, 2], filter="colour:red")),
        ("soon", lambda: index.count("year:soon")),
        ("colour", lambda: index.restricted("colour:red")),
        ("colour", lambda: index.delete(filter="colour:red")),
        ("key", lambda: index.search(like=7)),
        ('"w"', lambda: index.search_batch("w", np.ones((1, 2)))),
        ('"w"', lambda: index.join("w", k=1)),
        ("`radius`", lambda: index.join(k=1, radius=np.nan)),
    ]
    for cause, call in calls:
        with pytest.raises(pivotry.Error, match=cause):
            call()


def test_the_command_can_make_the_first_add(create, tmp_path):
    index = create(key="id", similar={"v": "l2:napp"})
    (tmp_path / "rows.jsonl").write_text('{"id": 4, "v": [3, 4]}')
    subprocess.run([sys.executable, "-m", "pivotry", "add", index.path, tmp_path / "rows.jsonl"], check=True)
    assert index.search([0, 0]).distances == [5]
    assert index.settings["similar"]["v"]["method"] == "napp"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"similar": {"v": "cosin"}}, 'did you mean "cosine"'),
        ({"similar": {"v": "euclidean"}}, 'did you mean "l2"'),
        ({"similar": {"v": "quadratic"}}, "matrix"),
        ({"similar": {"v": {"distance": "l2", "dim": 3}}}, "dim"),
        ({"similar": {"v": {"distance": "l2", "width": 0}}}, "from 1 to"),
        ({"similar": {"v": "custom(unheard-of)"}}, "not registered"),
        ({"key": "v", "similar": {"v": "l2"}}, "both"),
        ({"simliar": {}}, "simliar"),
    ],
)
def test_wrong_settings_create_nothing(tmp_path, settings, cause):
    with pytest.raises(pivotry.SchemaError, match=cause):
        pivotry.Index.create(tmp_path / "index", **settings)
    with pytest.raises(FileNotFoundError):
        pivotry.Index.open(tmp_path / "index")


@pytest.mark.parametrize(
    "method", ["auto", "sketch-lists", "napp", "mi-file", "pp-index", "surrogate-text", "m-index", "lsh", "scan"]
)
def test_each_method_reopens_and_another_distance_is_refused(create, rng, method):
    settings, rows = {"similar": {"v": f"l2:{method}"}}, rng.random((300, 8), "f4")
    path = create(**settings).path
    for _ in ("before the first add", "after it"):
        with pytest.raises(pivotry.SchemaError, match="l2"):
            pivotry.Index.open_or_create(path, similar={"v": "l1"})
        pivotry.Index.open_or_create(path, **settings).add(rows, keys=range(300))
    assert pivotry.Index.open(path).search(rows[17], k=1).keys == [17]
    with pytest.raises(FileExistsError):
        pivotry.Index.create(path, **settings)


def test_settings_reach_the_engine(create):
    matrix = np.diag([4.0, 1.0])
    index = create(
        similar={"v": {"distance": "quadratic", "matrix": matrix}}, fields={"n": "integer"}, language="english"
    )
    index.add({"v": [1, 0], "title": "kettles", "n": 1})
    assert index.search([0, 0], text="kettle")[0].parts[1]["score"] > 0
    assert index.search([0, 0]).distances == [2]
    wider = pivotry.Index.open_or_create(index.path, similar={"word": "levenshtein"})
    with pytest.raises(pivotry.DocumentError, match='"n"'):
        wider.add({"v": [1, 0], "word": "a", "n": "one"})


def test_a_writer_commits_or_rolls_back(shop):
    with shop.writer() as writer:
        assert writer.delete(["A", "Z"]) == 1
        writer.add({"sku": "B", "price": 1}, update=True)
        assert "A" in shop
        with pytest.raises(pivotry.LockedError):
            shop.delete("C")
    assert ("A" in shop, shop["B"]["price"], shop["B"]["name"]) == (False, 1, "wool socks")
    with pytest.raises(pivotry.StateError, match="closed"):
        writer.commit()
    with pytest.raises(ZeroDivisionError), shop.writer() as writer:
        writer.delete("B")
        assert writer.commit(marker="place 9") == pivotry.Changes(deleted=1)
        writer.delete(filter="brand:acme")
        raise ZeroDivisionError
    with pytest.warns(pivotry.DataWarning, match="not committed"):
        shop.writer().delete("D")
    assert (shop.search(filter="price:>0").keys, shop.marker) == (["C", "D"], "place 9")
    shop.writer().close()


def test_a_commit_is_seen_at_once(shop):
    other = pivotry.Index.open(shop.path)
    with other.writer() as writer:
        for key in range(40):
            if key % 2:
                # A background merge may replace the file just as it is linked.
                with contextlib.suppress(FileNotFoundError):
                    os.link(shop.path / "meta.json", shop.path.parent / f"backup{key}")
            writer.add({"sku": str(key), "name": "new", "embedding": [1, 1, 1]})
            assert len(shop) == len(shop) == len(shop) == 4 + key
            writer.commit()
            assert len(shop) == 5 + key


def test_automatic_keys_are_reported_and_can_be_given_back(create):
    index = create(similar={"v": "l2"})
    assert [index.add(np.ones((2, 1))).keys, index.add([[5.0]]).keys] == [range(2), range(2, 3)]
    assert index.add(index[1] | {"note": "edited"}) == pivotry.Changes(replaced=1)
    index.add([[7.0]], keys=[1], update=True)
    assert index.search([7]).to_dicts()[0] == {"key": 1, "distance": 0, "score": 1, "fields": {"note": "edited"}}


def test_upkeep(shop, tmp_path):
    shop.delete("B")
    shop.merge(purge=True)
    assert (shop.stats()["documents"], shop.stats()["deleted"]) == (3, 0)
    shop.reindex(similar={"embedding": "l1"}, drop="brand")
    assert shop.search({"embedding": [0.9, 0.1, 1]})[1].to_dict()["fields"].keys() == {"sku", "name", "price"}
    shop.backup(tmp_path / "backup")
    assert shop.export(tmp_path / "out.parquet")["exported"] == 3
    copy = pivotry.Index.create(tmp_path / "copy", **shop.settings)
    copy.add(tmp_path / "out.parquet")
    assert copy.search(like="A") == shop.search(like="A") == pivotry.Index.open(tmp_path / "backup").search(like="A")


def test_damage_is_named_and_raised(create, rng):
    path = create(similar={"v": "l2"}).path
    pivotry.Index.open(path).add(rng.random((500, 64)))
    largest = max(path.iterdir(), key=lambda file: file.stat().st_size)
    damaged = bytearray(largest.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    largest.write_bytes(damaged)
    index = pivotry.Index.open(path)
    assert [damage["file"] for damage in index.check()] == [largest.name]
    with pytest.raises(pivotry.DamageError, match=largest.name):
        list(index.documents())
    assert index.repair()["remaining"]
    assert index.repair(accept_loss=True)["losses"]
    assert index.check() == []


def test_evaluation_calibrates_on_an_array(create, rng):
    index = create(similar={"v": "l2"})
    index.add(rng.random((2000, 8)))
    report = index.evaluate("v", rng.random((200, 8)), k=5, recall=[0.9], calibrate=True)
    assert report["methods"][0]["points"][0]["recall"] >= 0.9
    assert index.stats()["fields"][0]["calibration"] == report["calibration"] is not None
    index.uncalibrate()
    assert index.evaluate(sample=20, recall=[0.5])["calibration"] is None


def test_progress_is_shown_on_request_and_not_in_a_log(create, capfd):
    index = create(similar={"v": "l2"})
    index.add(np.ones((100, 2)))
    assert capfd.readouterr() == ("", "")
    index.add(np.ones((100, 2)), progress=True)
    assert "/100" in capfd.readouterr().err


def test_a_part_of_an_add_is_never_committed(create):
    index = create(similar={"v": "l2"})
    with index.writer() as writer:
        writer.add([[0.0]])
        with pytest.raises(pivotry.DocumentError):
            writer.add([[1.0, 2.0]])
        writer.commit()
        with pytest.raises(pivotry.DocumentError):
            writer.add([[1.0], [1.0, 2.0]])
        with pytest.raises(pivotry.StateError, match="partway"):
            writer.commit()
        writer.rollback()
        writer.add([[5.0]])
    assert index.search([0]).distances == [0, 5]
