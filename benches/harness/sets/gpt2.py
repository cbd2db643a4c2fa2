"""Definitions from WordNet and GCIDE, each as the idf-weighted mean of its rows in DistilGPT2's table of tokens."""

from pathlib import Path

import numpy as np
import scipy.sparse

from harness.sets.definitions import shuffled_definitions
from harness.sets.layout import QUERY_COUNT, Split

MODEL = "distilbert/distilgpt2"
BASE_SIZE = 100_000


def make(debs: Path) -> Split:
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open
    from tokenizers import Tokenizer

    with safe_open(hf_hub_download(MODEL, "model.safetensors"), "numpy") as weights:
        table = weights.get_tensor("transformer.wte.weight")
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).compile()
    # A word's token begins with the space before it.
    texts = [f" {text}" for text in shuffled_definitions(debs)[: QUERY_COUNT + BASE_SIZE]]
    tokens = [encoding.ids for encoding in tokenizer.encode_batch(texts, padding=None)]
    rows, ids = np.repeat(np.arange(len(texts)), [len(each) for each in tokens]), np.concatenate(tokens)
    counts = scipy.sparse.csr_matrix((np.ones(len(ids), np.float32), (rows, ids)), (len(texts), len(table)))
    rarities = np.log(len(texts) / (1 + counts.getnnz(0))).astype(np.float32)
    vectors = counts @ (rarities[:, None] * table)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return Split(vectors[QUERY_COUNT:], vectors[:QUERY_COUNT])
