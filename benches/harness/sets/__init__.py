"""The data sets: what each one is, and how it gets into the work folder."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from harness import log, packages
from harness.objects import Suffix
from harness.sets import colours, definitions, fashion, generated, gpt2, minilm, shapes, sift, speech, strings
from harness.sets.definitions import SCIKIT_LEARN
from harness.sets.layout import DataSet, Split
from harness.sets.photos import OPENCV
from harness.vectors import Distance

SAMPLE_SIZE = 100_000
TRIAL_QUERIES = 100
DEBS = ".debs"
HUB_AND_TOKENIZERS = ("huggingface_hub==2.10.0", "tokenizers==1.0.1")

# Takes the folder in which Debian packages are unpacked, which lies among the sets.
Make = Callable[[Path], Split]


@dataclass(frozen=True)
class Recipe:
    distance: Distance
    make: Make
    requirements: tuple[str, ...] = ()
    generated: bool = False
    suffix: Suffix = ".npy"
    has_truth: bool = True


def seeded(distance: Distance, generate: Callable[[np.random.Generator], Split], seed: int) -> Recipe:
    return Recipe(distance, lambda _: generate(np.random.default_rng(seed)), generated=True)


def derived(source: str, convert: Callable[[Split], Split] = lambda split: split) -> Make:
    def make(debs: Path) -> Split:
        data = prepare(source, debs.parent)
        return convert(Split(data.base, data.queries))

    return make


def thinned(split: Split, size: int) -> Split:
    rows = np.random.default_rng(7).permutation(split.base.shape[0])[:size]
    return Split(split.base[np.sort(rows)], split.queries)


def sample(distance: Distance, make: Make, suffix: Suffix = ".npy") -> Recipe:
    return Recipe(distance, lambda debs: thinned(make(debs), SAMPLE_SIZE), suffix=suffix, has_truth=False)


def from_sift(distance: Distance, convert: Callable[[Split], Split], suffix: Suffix = ".npy") -> Recipe:
    return Recipe(distance, derived("sift", convert), suffix=suffix, has_truth=False)


def sign_bits(split: Split) -> Split:
    return Split(*(np.packbits(vectors > 0, axis=1) for vectors in split))


# A cosine set holds unit vectors, so a peer may rank it by dot product or by l2.
DENSE_SETS = {
    "sift": Recipe("l2", sift.make, (OPENCV,)),
    "minilm": Recipe("cosine", minilm.make, (*HUB_AND_TOKENIZERS, "onnxruntime==1.32.0")),
    "fashion": Recipe("l2", fashion.make),
    "gpt2": Recipe("cosine", gpt2.make, (*HUB_AND_TOKENIZERS, "safetensors==0.8.0")),
    "speech": Recipe("l2", speech.make),
    "weak": seeded("l2", generated.weak, seed=1),
    "uneven": seeded("l2", generated.uneven, seed=2),
    "dot": seeded("dot", generated.dot, seed=3),
    "smoke": seeded("l2", generated.smoke, seed=4),
}
DEFAULT_SETS = ["sift", "minilm", "fashion"]
SETS = DENSE_SETS | {
    "colours": Recipe("kl", colours.make, (OPENCV,)),
    "words": Recipe("levenshtein", strings.words, suffix=".txt"),
    "polish": Recipe("levenshtein", strings.polish, suffix=".txt", has_truth=False),
    "dna": Recipe("normalized-levenshtein", strings.dna, suffix=".txt"),
    "tfidf": Recipe("cosine", definitions.tfidf, (SCIKIT_LEARN,), suffix=".npz"),
    "tfidf-terms": Recipe("jaccard", derived("tfidf"), suffix=".npz"),
    "sift-sample": sample("l2", derived("sift")),
    "minilm-sample": sample("cosine", derived("minilm")),
    "colours-sample": sample("kl", derived("colours")),
    "words-sample": sample("levenshtein", derived("words"), ".txt"),
    "tfidf-sample": sample("cosine", derived("tfidf"), ".npz"),
    "minilm-bits": sample("hamming", derived("minilm", sign_bits)),
    "coarse-colours": sample("emd", derived("colours", colours.coarsened)),
    "word-sets": sample("jaccard", definitions.word_sets, ".jsonl"),
    "signatures": sample("sqfd", derived("fashion", shapes.signatures), ".jsonl"),
    "point-sets": sample("hausdorff", derived("signatures", shapes.point_sets), ".jsonl"),
    "syntax-trees": sample("tree-edit", shapes.trees, ".txt"),
    "sift-quarters": from_sift("kl", sift.quarters),
    "sift-bits": from_sift("hamming", sift.bits),
    "sift-points": from_sift("hausdorff", sift.point_sets, ".jsonl"),
    "sift-signatures": from_sift("sqfd", sift.signatures, ".jsonl"),
    "bags": replace(seeded("cosine", generated.bags, seed=5), suffix=".npz", has_truth=False),
    "trees": replace(seeded("tree-edit", generated.trees, seed=6), suffix=".txt", has_truth=False),
    "walks": replace(seeded("z-euclidean", generated.walks, seed=7), has_truth=False),
}


def prepare(name: str, sets_folder: Path) -> DataSet:
    """Builds the set unless it is already there."""
    recipe = SETS[name]
    data = DataSet(sets_folder / name, recipe.distance, recipe.suffix, recipe.has_truth)
    if not data.is_complete():
        log.info("%s: making the set", name)
        packages.install(recipe.requirements)
        data.save(recipe.make(sets_folder / DEBS))
    return data


def cut_down(data: DataSet, size: int, query_count: int = TRIAL_QUERIES) -> DataSet:
    """A random part of the set, with exact answers of its own."""
    small = replace(data, folder=data.folder / f"part-{size}-{query_count}")
    if not small.is_complete():
        small.save(thinned(Split(data.base, data.queries[:query_count]), size))
    return small
