"""Definitions from WordNet and GCIDE: as records, as tf-idf vectors and as sets of words."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from harness.objects import column
from harness.sets.debian import unpack
from harness.sets.layout import QUERY_COUNT, Split

WORDNET, GCIDE = "wordnet", "gcide"
SCIKIT_LEARN = "scikit-learn==1.9.1"
# Etymologies, pronunciations, authors of quotations, braces and sense numbers.
GCIDE_MARKUP = re.compile(r"\[[^]]*\]|\\[^\\]*\\|--[A-Z].*|[{}]|^\s*\d+\. ")


class Record(msgspec.Struct, omit_defaults=True):
    """A definition of a headword."""

    word: str
    text: str
    source: str
    # WordNet's lexicographer file, such as 5 for animals.
    topic: int | None = None


def wordnet_records(debs: Path) -> Iterator[Record]:
    folder = unpack(debs, "wordnet-base") / "usr/share/wordnet"
    for part_of_speech in ("noun", "verb", "adj", "adv"):
        for line in (folder / f"data.{part_of_speech}").read_text().splitlines():
            if not line.startswith(" "):
                head, _, gloss = line.partition(" | ")
                _, topic, _, _, word, *_ = head.split()
                yield Record(word.replace("_", " "), gloss.partition('; "')[0].strip(), WORDNET, int(topic))


def gcide_records(debs: Path) -> Iterator[Record]:
    dictionary = gzip.decompress((unpack(debs, "dict-gcide") / "usr/share/dictd/gcide.dict.dz").read_bytes())
    word = None
    for block in dictionary.decode("latin-1").split("\n\n"):
        if head := re.match(r"(\w[^\\\n]*) \\", block):
            word = head[1]
        if word and (head or re.match(r" {3}\d+\. ", block)):
            words = GCIDE_MARKUP.sub("", block.partition("\n")[2] if head else block).split()[:40]
            text = " ".join(words)
            if len(words) >= 5 and text[0].isupper() and "]" not in text:
                yield Record(word, text, GCIDE)


def shuffled_records(debs: Path) -> list[Record]:
    """One for each distinct text."""
    by_text = {record.text: record for record in wordnet_records(debs)}
    for record in gcide_records(debs):
        by_text.setdefault(record.text, record)
    distinct = list(by_text.values())
    return [distinct[row] for row in np.random.default_rng(3).permutation(len(distinct))]


def shuffled_definitions(debs: Path) -> list[str]:
    return [record.text for record in shuffled_records(debs)]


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
