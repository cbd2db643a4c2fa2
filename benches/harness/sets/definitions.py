"""Definitions from WordNet and GCIDE: as text, as tf-idf vectors and as sets of words."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harness.objects import column
from harness.sets.debian import unpack
from harness.sets.layout import QUERY_COUNT, Split

SCIKIT_LEARN = "scikit-learn==1.9.1"
# Etymologies, pronunciations, authors of quotations, braces and sense numbers.
GCIDE_MARKUP = re.compile(r"\[[^]]*\]|\\[^\\]*\\|--[A-Z].*|[{}]|^\s*\d+\. ")


def wordnet_definitions(debs: Path) -> Iterator[str]:
    folder = unpack(debs, "wordnet-base") / "usr/share/wordnet"
    for part_of_speech in ("noun", "verb", "adj", "adv"):
        for line in (folder / f"data.{part_of_speech}").read_text().splitlines():
            if not line.startswith(" "):
                gloss = line.partition(" | ")[2]
                yield gloss.partition('; "')[0].strip()


def gcide_definitions(debs: Path) -> Iterator[str]:
    dictionary = gzip.decompress((unpack(debs, "dict-gcide") / "usr/share/dictd/gcide.dict.dz").read_bytes())
    past_preface = False
    for block in dictionary.decode("latin-1").split("\n\n"):
        has_headword = re.match(r"\w[^\\\n]* \\", block) is not None
        past_preface |= has_headword
        if has_headword or (past_preface and re.match(r" {3}\d+\. ", block)):
            words = GCIDE_MARKUP.sub("", block.partition("\n")[2] if has_headword else block).split()[:40]
            text = " ".join(words)
            if len(words) >= 5 and text[0].isupper() and "]" not in text:
                yield text


def shuffled_definitions(debs: Path) -> list[str]:
    distinct = list(dict.fromkeys([*wordnet_definitions(debs), *gcide_definitions(debs)]))
    return [distinct[row] for row in np.random.default_rng(3).permutation(len(distinct))]


def tfidf(debs: Path) -> Split:
    from sklearn.feature_extraction.text import TfidfVectorizer

    texts = shuffled_definitions(debs)
    vectorizer = TfidfVectorizer(stop_words="english", sublinear_tf=True, dtype=np.float32)
    base = vectorizer.fit_transform(texts[QUERY_COUNT:])
    queries = vectorizer.transform(texts[:QUERY_COUNT])
    return Split(*(rows[rows.getnnz(1) > 0] for rows in (base, queries)))


def word_sets(debs: Path) -> Split:
    """Unlike the tf-idf vectors, these keep the commonest words."""
    words = (sorted(set(re.findall(r"\w+", text.lower()))) for text in shuffled_definitions(debs))
    sets = column(filter(None, words))
    return Split(sets[QUERY_COUNT:], sets[:QUERY_COUNT])
