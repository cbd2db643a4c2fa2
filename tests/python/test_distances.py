import numpy as np
import pytest

import pivotry


class RefusalError(Exception):
    pass


def test_a_function_gets_its_objects_as_they_were_given(create):
    seen = []

    def remembering(one, query):
        seen.append((one, query))
        return 1

    index = create(similar={"x": pivotry.register_distance("remembering", remembering)})
    values = ["text", b"\0", {"year": 2026, "tags": ["a"]}, [[1, 2], [3]], 2.5]
    index.add([{"x": value} for value in values])
    seen.clear()
    assert index.search({"x": {"a": 1}}).keys == list(range(5))
    assert all((value, {"a": 1}) in seen for value in values)
    assert [index[key]["x"] for key in range(5)] == values


def test_a_function_of_arrays_equals_a_scan(create, rng):
    chebyshev = pivotry.register_distance("chebyshev", lambda a, b: max(abs(a - b).tolist()), metric=True)
    index, rows = create(similar={"v": chebyshev}), rng.integers(0, 1000, (300, 3), "i2")
    index.add(rows)
    truth = np.sort(abs(rows[:5, None] - rows[None]).max(axis=2))[:, :4]
    assert index.search_batch("v", rows[:5], k=4, exact=True)[1].tolist() == truth.tolist()
    assert index.search(like=0, k=3, exact=True).distances == truth[0, 1:].tolist()
    assert index[0]["v"].dtype == "i2"


def test_a_raw_function_gets_bytes(create):
    index = create(similar={"x": pivotry.register_distance("lengths", lambda a, b: abs(len(a) - len(b)), raw=True)})
    index.add(["é", b"abcde"])
    assert index.search(b"a").distances == [1, 4]


@pytest.mark.parametrize("method", ["scan", "napp"])
def test_exceptions_come_back_as_they_were_raised(create, method):
    failure, name = RefusalError("no"), f"fickle-{method}"

    def failing(one, query):
        raise failure

    index = create(similar={"x": pivotry.register_distance(name, lambda a, b: abs(a - b)) + f":{method}"})
    index.add([{"x": number} for number in range(20)])
    pivotry.register_distance(name, failing)
    calls = [lambda: index.search(3), lambda: index.search_batch("x", [3] * 9), lambda: index.join(k=1)]
    if method == "napp":
        calls.append(lambda: index.add([{"x": number} for number in range(5000)]))
    for call in calls:
        with pytest.raises(RefusalError) as caught:
            call()
        assert caught.value is failure
    assert caught.traceback[-1].name == "failing"
    pivotry.register_distance(name, lambda a, b: "far")
    with pytest.raises(TypeError):
        index.search(3)
    pivotry.register_distance(name, lambda a, b: abs(a - b))
    index.add({"x": 3.25})
    assert (len(index), index.search(3, k=2).keys) == (21, [3, 20])
