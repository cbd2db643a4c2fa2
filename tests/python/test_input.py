import collections
import dataclasses
import datetime
import decimal
import sqlite3
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp

import pivotry

ROWS = np.arange(24).reshape(6, 4) % 7


def unaligned(rows):
    return np.frombuffer(b"\0" + rows.astype("f4").tobytes(), "f4", offset=1).reshape(rows.shape)


LAYOUTS = {
    **{
        kind: lambda rows, kind=kind: rows.astype(kind)
        for kind in ["f2", "f4", "f8", "g", "u1", "i1", "u2", "i4", "i8", "u8", ">f4", ">f2", ">i8"]
    },
    "columns": lambda rows: np.asfortranarray(rows.astype("f4")),
    "strided": lambda rows: np.repeat(rows.astype("f4"), 2, axis=1)[:, ::2],
    "reversed": lambda rows: rows[::-1].astype("f4")[::-1],
    "unaligned": unaligned,
    "masked": lambda rows: np.ma.array(rows.astype("f4")),
    "objects": lambda rows: rows.astype(object),
    "lists": lambda rows: rows.tolist(),
    "tuples": lambda rows: [tuple(map(float, row)) for row in rows],
    "arrays": lambda rows: list(rows.astype("f4")),
}


def vectors_of(index, field="v"):
    return [index[key][field].tolist() for key in range(len(index))]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_values_and_hits(create, layout):
    index, given = create(similar={"v": "l2"}), LAYOUTS[layout](ROWS)
    assert index.add(given).keys == range(6)
    assert vectors_of(index) == ROWS.tolist()
    truth = np.sort(np.linalg.norm(ROWS[:, None] - ROWS[None], axis=2))
    assert index.search_batch("v", given, k=6)[1] == pytest.approx(truth)
    assert index.search(given[2], k=6).distances == pytest.approx(truth[2])


def test_the_first_array_settles_the_element_type(create):
    for given, kept in [("f2", "f2"), ("u1", "u1"), ("i1", "i1"), ("f8", "f4"), ("i8", "f4")]:
        index = create(similar={"v": "l2"})
        index.add(ROWS.astype(given))
        assert index[0]["v"].dtype == kept


def table_columns():
    return {
        "id": [5, 6, 7],
        "title": ["a b", None, "c"],
        "price": [1.5, None, 3.0],
        "v": [[1.0, 2.0], None, [3.0, 4.0]],
    }


TABLES = {
    "records": lambda: pa.table(table_columns()).to_pylist(),
    "columns": table_columns,
    "arrow": lambda: pa.table(table_columns()),
    "batch": lambda: pa.record_batch(table_columns()),
    "reader": lambda: pa.table(table_columns()).to_reader(max_chunksize=1),
    "arrow columns": lambda: {
        name: pa.chunked_array([one[:1], one[1:]], pa.array(one).type) for name, one in table_columns().items()
    },
    "pandas": lambda: pd.DataFrame(table_columns()),
    "pandas by key": lambda: pd.DataFrame(table_columns()).set_index("id"),
    "pandas filtered": lambda: pd.DataFrame(table_columns(), index=[9, 4, 1]),
    "pandas of arrays": lambda: pa.table(table_columns()).to_pandas(),
    "pandas of arrow": lambda: pa.table(table_columns()).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas nullable": lambda: pd.DataFrame(table_columns()).astype({"id": "Int64", "price": "Float64"}),
    "polars": lambda: pl.DataFrame(table_columns()),
    "polars arrays": lambda: pl.DataFrame(table_columns(), schema_overrides={"v": pl.Array(pl.Float32, 2)}),
    "polars lazy": lambda: pl.LazyFrame(table_columns()),
}


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.filterwarnings("ignore:.*has no value in 1 of 3")
def test_every_table_gives_the_same_documents(create, kind):
    index = create(key="id", similar={"v": "l2"})
    assert index.add(TABLES[kind]()) == (3, 0, 0, 0, range(0))
    assert index[6] == {"id": 6, "title": None, "price": None}
    assert {**index[7], "v": index[7]["v"].tolist()} == {"id": 7, "title": "c", "price": 3.0, "v": [3.0, 4.0]}
    assert index.search(text="b").keys == [5]


def test_columns_and_keys_join_records_across_chunks(create, rng):
    index, vectors = create(key="id", similar={"v": "l2:scan"}), rng.random((2500, 3), "f4")
    records = ({"n": number} for number in range(2500))
    index.add(records, columns={"v": vectors, "twice": range(0, 5000, 2)}, keys=np.arange(2500).astype(str))
    for number in (0, 1023, 1024, 2499):
        document = index[str(number)]
        assert (document["n"], document["twice"], *document["v"]) == (number, 2 * number, *vectors[number])


@pytest.mark.parametrize("records", [2, 4])
@pytest.mark.parametrize("wrap", [list, iter])
def test_a_column_of_another_length_adds_nothing(create, records, wrap):
    index = create(similar={"v": "l2"})
    with pytest.raises(pivotry.DocumentError, match="the column 'v' has 3 rows"):
        index.add(wrap([{"n": 1}] * records), columns={"v": np.ones((3, 2))})
    assert len(index) == 0


@pytest.mark.parametrize("form", [sp.csr_array, sp.csc_array, sp.coo_array, sp.csr_matrix, sp.lil_matrix])
def test_sparse_matrices(create, rng, form):
    dense = rng.random((30, 50)) * (rng.random((30, 50)) < 0.3)
    index = create(similar={"v": "dot"})
    index.add(form(dense))
    assert index[3]["v"]["indices"].tolist() == dense[3].nonzero()[0].tolist()
    truth = np.sort(-dense @ dense.T)[:, :3]
    assert index.search_batch("v", form(dense), k=3, exact=True)[1] == pytest.approx(truth, rel=1e-5)
    assert index.search(sp.csr_array(dense)[4], k=3).distances == pytest.approx(truth[4], rel=1e-5)


def test_repeated_entries_of_a_sparse_matrix_add_up_and_the_matrix_stays(create):
    index, matrix = create(similar={"v": "dot"}), sp.csr_array(([1.0, 2.0, 4.0], [5, 1, 5], [0, 3]), shape=(1, 9))
    index.add(matrix)
    assert index[0]["v"]["values"].tolist() == [2.0, 5.0]
    assert matrix.indices.tolist() == [5, 1, 5]


@pytest.mark.parametrize(
    ("distance", "objects", "query", "distances"),
    [
        ("jaccard", [{1, 2}, frozenset({2, 3}), np.array([2**60, 2])], {2, 2**60}, [0, 2 / 3, 2 / 3]),
        ("jaccard", sp.csr_array([[1, 0, 2], [0, 1, 1]]), sp.csr_array([[5, 0, 1]]), [0, 2 / 3]),
        ("jaccard", [{"a", "b"}, ["c"]], ("a",), [0.5, 1]),
        ("hamming", [b"\x00\xff", np.array([1, 0], "u1"), [3, 255]], b"\x00\xff", [0, 2, 9]),
        ("levenshtein", np.array(["kettle", "größe"]), "grösse", [2, 5]),
        ("tree-edit", ["{a{b}}", "{a}"], "{a{b}{c}}", [1, 2]),
        ("hausdorff", [np.array([[0.0, 0], [3, 4]]), [[0, 1]]], np.zeros((1, 2)), [1, 5]),
        ("l1", [np.array([[0.0, 0], [5, 5]]), [2, 2]], [5, 4], [1, 5]),
        ("z-euclidean", [np.array([0.0, 0, 1, 2, 3, 1])], [2, 4, 6], [0]),
    ],
)
def test_each_kind_of_object_goes_in_and_comes_back(create, distance, objects, query, distances):
    index = create(similar={"x": distance})
    index.add(objects)
    copy = create(**index.settings)
    copy.add(index.documents())
    assert index.search(query).distances == pytest.approx(distances, abs=1e-6)
    assert copy.search(query) == index.search(query)


@dataclasses.dataclass
class Place:
    city: str


def test_ordinary_values_are_stored_as_json(create):
    index, named = create(key="id"), collections.namedtuple("Named", "id place")
    given = {
        "id": np.int16(1),
        "big": 2**70,
        "single": np.float32(0.1),
        "truth": np.True_,
        "day": datetime.date(2026, 2, 1),
        "time": np.datetime64("2026-02-01T10:00:00"),
        "price": decimal.Decimal("39.90"),
        "uuid": uuid.UUID(int=1),
        "mixed": (1, 2.5, None, {"in": np.arange(2)}),
        "absent": pd.NA,
    }
    index.add([given, named(2, Place("Oslo"))])
    assert index[1] == {
        "id": 1,
        "big": 2**70,
        "single": 0.1,
        "truth": True,
        "day": "2026-02-01",
        "time": "2026-02-01T10:00:00",
        "price": 39.9,
        "uuid": str(uuid.UUID(int=1)),
        "mixed": [1, 2.5, None, {"in": [0, 1]}],
        "absent": None,
    }
    assert index.search(filter="place.city:Oslo").keys == [2]


def endless():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"v": [1.0]}, r'"v".* 1 .* 2'),
        ({"v": [float("nan"), 1.0]}, '"v"'),
        ({"v": np.array([1e300, 1])}, '"v"'),
        ({"v": np.array([1j, 1])}, '"v".*complex'),
        ({"v": np.ma.array([1.0, 2], mask=[0, 1])}, '"v".*null'),
        ({"v": "text"}, '"v"'),
        ({"other": object()}, '"other".*type object'),
        ({"other": b"bytes"}, '"other".*decode'),
        ({"other": "\ud800"}, '"other".*surrogate'),
        ({"other": endless()}, '"other".*nested'),
        ({3: 4}, '"3".*not a string'),
        ({"id": 1.5}, '"id".*1.5'),
        ({"id": "one"}, '"id"'),
    ],
)
def test_a_bad_record_is_named_and_adds_nothing_unless_it_is_skipped(create, bad, cause):
    index, records = create(key="id", similar={"v": "l2"}), [{"id": key, "v": [0.0, 1.0]} for key in range(4)]
    index.add(records[0])
    records[2] |= bad
    with pytest.raises(pivotry.DocumentError, match=f"row 2: .*{cause}"):
        index.add(records)
    assert len(index) == 1
    with pytest.warns(pivotry.DataWarning, match="skipped data: row 2") as caught:
        assert index.add(records, skip_bad=True)[:4] == (2, 1, 0, 1)
    assert caught[0].filename == __file__


def test_a_generator_runs_on_the_callers_thread_and_may_reuse_its_values(create):
    database, index = sqlite3.connect(":memory:"), create(key="id", similar={"v": "l2:scan"})
    numbers = "with recursive n(i) as (select 0 union all select i + 1 from n where i < 3499) select i from n"

    def records():
        record = {"v": np.zeros(2), "about": {"tags": [0]}}
        for (record["id"],) in database.execute(numbers):
            record["v"][0] = record["about"]["tags"][0] = record["id"]
            yield record

    index.add(records())
    assert [vector[0] for vector in vectors_of(index)] == list(range(3500))
    assert index[5]["about"] == {"tags": [5]}


def test_a_generators_exception_comes_back_and_nothing_is_added(create):
    index, failure = create(similar={"v": "l2"}), ZeroDivisionError()

    def records():
        yield from [[1.0]] * 3000
        raise failure

    with pytest.raises(ZeroDivisionError) as caught:
        index.add(records())
    assert caught.value is failure
    assert len(index) == 0


def test_a_series_down_the_rows_of_a_table_stays_whole(create, rng):
    index, values = create(key="id", similar={"signal": "z-euclidean"}), rng.random(20_000)
    index.add(pl.DataFrame({"id": ["a"] * 20_000, "signal": values}))
    assert index.search(values[15_000:15_050])[0].offset == 15_000


def test_files_are_read_as_the_command_reads_them(create, tmp_path):
    index = create(key="id", similar={"v": "l2"})
    (tmp_path / "a.csv").write_text("ID;v_0;v_1\n1;0,5;2\n")
    pq.write_table(pa.table({"id": [2], "v": [[1.0, 1.0]]}), tmp_path / "b.parquet")
    assert index.add(tmp_path / "a.csv").added + index.add(str(tmp_path / "b.parquet")).added == 2
    assert index[1]["v"].tolist() == [0.5, 2]
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"):
        index.add(tmp_path / "absent.csv")


@pytest.mark.parametrize(("distance", "distances"), [("jaccard", [0, 2 / 3]), ("hamming", [0, 2]), ("l1", [0, 2])])
def test_booleans_are_members_bits_or_numbers(create, distance, distances):
    index, rows = create(similar={"v": distance}), np.array([[1, 0, 1] + [0] * 7, [0, 0, 1] + [0] * 6 + [1]], bool)
    index.add(rows, columns={"kept": rows})
    assert (
        index.search(rows[0]).distances == index.search_batch("v", rows, k=2)[1][1].tolist() == pytest.approx(distances)
    )
    assert repr(index[0]["kept"]) == repr(rows[0].tolist())
    assert distance != "hamming" or index[0]["v"].tolist() == np.packbits(rows[0]).tolist()


def test_a_dict_is_never_taken_for_what_it_may_not_be(create):
    index, columns = create(similar={"v": "l2"}), {"text": ["a", "b"], "v": np.eye(2)}
    with pytest.raises(pivotry.DocumentError, match="one record or columns"):
        index.add(columns)
    with pytest.raises(pivotry.DocumentError, match="in order"):
        index.add(columns, keys={5, 6})
    forms = [([columns], None), (columns, [5, 6]), ({"text": ["a", "b"], "v": [1, 2]}, None)]
    assert [index.add(data, keys=keys).added for data, keys in forms] == [1, 2, 1]


def test_odd_columns_of_frames(create):
    index = create(key="id")
    index.add(
        pl.DataFrame({"id": [1], "none": [None], "empty": [[]], "own": pl.Series([Place("Oslo")], dtype=pl.Object)})
    )
    index.add(
        pd.DataFrame(
            {"id": [2, 3, None], "x": np.array([0.1, np.nan, 0], "f4"), "n": pd.array([2**62 + 1, None, 0])}
        ).dropna(subset="id")
    )
    assert [index[1], index[2]] == [
        {"id": 1, "none": None, "empty": [], "own": {"city": "Oslo"}},
        {"id": 2, "x": 0.1, "n": 2**62 + 1},
    ]
    assert index.search(filter="*").to_pandas()["n"][1] == 2**62 + 1


def test_nan_is_missing_and_infinity_is_a_number(create):
    index, values = create(), [np.nan, np.inf, -np.inf, 1.5]
    index.add([{"x": value} for value in values])
    index.add(pa.table({"x": values}))
    assert [index[key]["x"] for key in range(8)] == [None, np.inf, -np.inf, 1.5] * 2
    assert (index.count("x:>1"), index.count("x:*"), len(index.search(text="nan infinity"))) == (4, 6, 0)
    for kind in ("f2", "f4", "f8"):
        (key,) = index.add([{"list": np.array(values, kind)}]).keys
        assert index[key]["list"] == [None, np.inf, -np.inf, 1.5]


def test_an_archive_that_has_changed_is_read_anew(create, tmp_path):
    index = create(similar={"v": "l2"})
    for value in (1.0, 2.0):
        np.savez(tmp_path / "rows.npz", np.full((1, 2), value))
        index.add(tmp_path / "rows.npz")
    assert [index[key]["v"][0] for key in (0, 1)] == [1, 2]


def test_a_parquet_page_that_fails_its_checksum_is_refused(create, tmp_path):
    file = tmp_path / "rows.parquet"
    pq.write_table(pa.table({"word": ["kettle"]}), file, compression="none", write_page_checksum=True)
    file.write_bytes(file.read_bytes().replace(b"kettle", b"settle", 1))
    with pytest.raises(pivotry.DocumentError, match="checksum"):
        create().add(file)
