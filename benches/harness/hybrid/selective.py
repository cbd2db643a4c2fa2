"""The vector libraries that take a filter. Their indexes are built once, and kept in a folder."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness import log
from harness.environment import CORES
from harness.peers.dense import PROBES, hnswlib_index, list_count
from harness.peers.index import BEAMS
from harness.results import K
from harness.timing import Answers
from harness.vectors import Vectors

# Whether each row passes.
Mask = NDArray[np.bool_]
# Does the work that a filter needs before its searches, which is not timed.
PeerSearch = Callable[[Vectors], Answers]
Setting = Callable[[Mask], PeerSearch]
# In order of rising cost, by their descriptions.
Sweep = dict[str, Setting]

FLAT = "Flat"
WIDE_BEAMS = (*BEAMS, 1024, 2048, 4096, 8192, 16384)
# Candidates for each hit, whose true distances follow a fast scan.
REFINED = (4, 8, 2, 16)


def kept(path: Path, build: Callable[[str], object]) -> str:
    """Builds under another name, so that an interrupted build is not taken for a whole one."""
    if not path.exists():
        log.info("building %s", path.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f"{path.name}.unfinished")
        build(str(unfinished))
        unfinished.rename(path)
    return str(path)


def sweep(name: str, setting: Callable[..., PeerSearch], knob: str, values: Iterable[int]) -> Sweep:
    return {f"{name} {knob}={value}": partial(setting, value) for value in values}


def faiss_index(base: Vectors, folder: Path, kind: str) -> Any:  # noqa: ANN401
    import faiss

    def build(path: str) -> None:
        faiss.omp_set_num_threads(CORES)
        index = faiss.index_factory(base.shape[1], kind)
        if hasattr(index, "hnsw"):
            index.hnsw.efConstruction = 100
        index.train(base[: 64 * list_count(base)])
        index.add(base)
        faiss.write_index(index, path)

    return faiss.read_index(kept(folder / f"faiss-{kind}", build))


def faiss_sweeps(base: Vectors, folder: Path) -> list[Sweep]:
    """The vectors have unit length, so l2 ranks them as the cosine does."""
    import faiss

    lists = list_count(base)
    kinds = (f"IVF{lists},PQ{base.shape[1] // 2}x4fs", f"IVF{lists},SQ8", "HNSW32,SQ8")
    fast_scan, in_bytes, graph = (faiss_index(base, folder, kind) for kind in kinds)
    faiss.omp_set_num_threads(1)
    flat = faiss.IndexFlatIP(base.shape[1])
    flat.add(base)
    vectors = faiss.IndexFlatL2(base.shape[1])
    vectors.add(base)
    refined = faiss.IndexRefine(fast_scan, vectors)

    def bitmap(mask: Mask) -> object:
        return faiss.IDSelectorBitmap(np.packbits(mask, bitorder="little"))

    def search(index: Any, parameters: object, queries: Vectors) -> Answers:  # noqa: ANN401
        return np.asarray(index.search(queries, K, params=parameters)[1])

    def scan(mask: Mask) -> PeerSearch:
        # Given an array, the flat index visits only those rows.
        return partial(search, flat, faiss.SearchParameters(sel=faiss.IDSelectorArray(np.flatnonzero(mask))))

    def probe(probes: int, mask: Mask) -> PeerSearch:
        return partial(search, in_bytes, faiss.SearchParametersIVF(sel=bitmap(mask), nprobe=probes))

    def probe_and_refine(factor: int, probes: int, mask: Mask) -> PeerSearch:
        first = faiss.SearchParametersIVF(sel=bitmap(mask), nprobe=probes)
        return partial(search, refined, faiss.IndexRefineSearchParameters(k_factor=factor, base_index_params=first))

    def walk(beam: int, mask: Mask) -> PeerSearch:
        return partial(search, graph, faiss.SearchParametersHNSW(sel=bitmap(mask), efSearch=beam))

    probes = [*(count for count in (*PROBES, 768) if 4 <= count < lists), lists]
    return [
        {FLAT: scan},
        *(sweep(f"{kinds[0]},RFlat k_factor={n}", partial(probe_and_refine, n), "nprobe", probes) for n in REFINED),
        sweep(kinds[1], probe, "nprobe", probes),
        sweep(kinds[2], walk, "efSearch", WIDE_BEAMS),
    ]


def hnswlib_sweeps(base: Vectors, folder: Path) -> list[Sweep]:
    """Its `filter` calls Python for every row. Rows marked deleted are skipped at the same place, and cost no call."""
    import hnswlib

    index = hnswlib.Index("ip", base.shape[1])
    index.load_index(kept(folder / "hnswlib", lambda path: hnswlib_index(base, "cosine").save_index(path)))
    shown = np.ones(len(base), np.bool_)

    def walk(beam: int, mask: Mask) -> PeerSearch:
        for row in np.flatnonzero(shown & ~mask).tolist():
            index.mark_deleted(row)
        for row in np.flatnonzero(mask & ~shown).tolist():
            index.unmark_deleted(row)
        shown[:] = mask
        index.set_ef(beam)
        return lambda queries: np.asarray(index.knn_query(queries, K, num_threads=1)[0])

    return [sweep("M=16", walk, "ef", WIDE_BEAMS)]
