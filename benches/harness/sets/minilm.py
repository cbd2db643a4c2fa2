"""Definitions from WordNet and GCIDE, embedded by all-MiniLM-L6-v2."""

import gzip
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from harness.sets.debian import unpack
from harness.sets.layout import QUERY_COUNT, Split
from harness.vectors import Vectors

MODEL = "Xenova/all-MiniLM-L6-v2"
WIDTH = 384
TEXTS_PER_BATCH = 32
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


def embed(texts: list[str]) -> Vectors:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    network = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))
    tokens = [encoding.ids for encoding in tokenizer.encode_batch(texts)]
    lengths = np.array([len(ids) for ids in tokens])
    vectors = np.empty((len(texts), WIDTH), np.float32)
    # Batches of one length need no padding.
    for length in np.unique(lengths):
        same_length = np.flatnonzero(lengths == length)
        for rows in np.array_split(same_length, math.ceil(len(same_length) / TEXTS_PER_BATCH)):
            ids = np.array([tokens[row] for row in rows], np.int64)
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors[rows] = network.run(None, feed)[0].mean(1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def shuffled_definitions(debs: Path) -> list[str]:
    distinct = list(dict.fromkeys([*wordnet_definitions(debs), *gcide_definitions(debs)]))
    return [distinct[row] for row in np.random.default_rng(3).permutation(len(distinct))]


def make(debs: Path) -> Split:
    texts = shuffled_definitions(debs)
    return Split(embed(texts[QUERY_COUNT:]), embed(texts[:QUERY_COUNT]))
