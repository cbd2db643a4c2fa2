"""Definitions from WordNet and GCIDE, embedded by all-MiniLM-L6-v2."""

import json
import math
from pathlib import Path

import msgspec
import numpy as np

from harness.sets.definitions import Record, shuffled_definitions, shuffled_records
from harness.sets.layout import QUERY_COUNT, Split
from harness.vectors import Vectors

MODEL = "Xenova/all-MiniLM-L6-v2"
WIDTH = 384
TEXTS_PER_BATCH = 32


def embed(texts: list[str]) -> Vectors:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    network = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))
    tokens = [encoding.ids for encoding in tokenizer.encode_batch(texts, padding=None)]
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


def make(debs: Path) -> Split:
    texts = shuffled_definitions(debs)
    return Split(embed(texts[QUERY_COUNT:]), embed(texts[:QUERY_COUNT]))


def records(folder: Path, debs: Path) -> tuple[list[Record], list[Record]]:
    """Those of the base and of the queries, row for row. They are written beside the vectors if they are absent."""
    base_file, query_file = folder / "base.jsonl", folder / "query.jsonl"
    if not query_file.exists():
        everything = shuffled_records(debs)
        for path, part in (base_file, everything[QUERY_COUNT:]), (query_file, everything[:QUERY_COUNT]):
            lines = (json.dumps({"id": row, **msgspec.to_builtins(record)}) + "\n" for row, record in enumerate(part))
            path.write_text("".join(lines))
    decoder = msgspec.json.Decoder(Record)
    return decoder.decode_lines(base_file.read_bytes()), decoder.decode_lines(query_file.read_bytes())
