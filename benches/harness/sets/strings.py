"""English words with real misspellings, Polish words, and short reads of bacterial genomes."""

import gzip
import re
from pathlib import Path

import numpy as np

from harness.objects import column
from harness.sets.debian import unpack
from harness.sets.layout import QUERY_COUNT, Split

READS = POLISH_WORDS = 1_000_000


def words(debs: Path) -> Split:
    base = (unpack(debs, "wamerican-insane") / "usr/share/dict/american-english-insane").read_text("utf-8").split()
    corrections = next(unpack(debs, "codespell").rglob("data/dictionary.txt")).read_text("utf-8").splitlines()
    picks = np.random.default_rng(5).permutation(len(corrections))[:QUERY_COUNT]
    return Split(column(base), column(corrections[pick].partition("->")[0] for pick in picks))


def polish(debs: Path) -> Split:
    """Inflected forms, of which the list has over four million."""
    forms = column((unpack(debs, "wpolish") / "usr/share/dict/polish").read_text("utf-8").split())
    forms = np.random.default_rng(8).permutation(forms)
    return Split(forms[QUERY_COUNT : QUERY_COUNT + POLISH_WORDS], forms[:QUERY_COUNT])


def dna(debs: Path) -> Split:
    files = sorted(unpack(debs, "ragout-examples").rglob("references/*.fasta.gz"))
    lines = (line for file in files for line in gzip.decompress(file.read_bytes()).decode().splitlines())
    genome = re.sub("[^ACGT]", "", "".join(line for line in lines if not line.startswith(">")).upper())
    rng = np.random.default_rng(4)
    starts = rng.integers(0, len(genome) - 64, READS + QUERY_COUNT)
    lengths = rng.normal(32, 4, len(starts)).round().clip(16, 48).astype(int)
    reads = column(genome[start : start + length] for start, length in zip(starts, lengths, strict=True))
    return Split(reads[QUERY_COUNT:], reads[:QUERY_COUNT])
