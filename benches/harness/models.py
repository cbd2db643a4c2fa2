"""`benches/run models`: the command's vectors and speed, against those of timm and sentence-transformers."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from tabulate import tabulate

from harness import command, environment, log, packages
from harness.engine import compile_programs, seconds_to_run
from harness.sets import DEBS
from harness.sets.debian import unpack
from harness.sets.definitions import wordnet_records
from harness.timing import timed
from harness.vectors import Vectors

REFERENCE = (
    "pillow==13.1.0",
    "sentence-transformers==6.2.0",
    "timm==1.0.31",
    "torch==2.15.0",
    "transformers==5.23.0",
)
PICTURE_MODELS = ("timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k")
SENTENCE_MODELS = ("sentence-transformers/all-MiniLM-L6-v2",)
PICTURE_COUNT, SENTENCE_COUNT, PICTURES_PER_BATCH = 64, 1000, 8
AWKWARD_SENTENCES = (
    "Příliš žluťoučký kůň úpěl ďábelské ódy",
    "東京タワーの夜景 🗼",
    "  tabs\tand\nlines, a [SEP] and a \x00\u200b  ",
    "x" * 300,
    "A text far past the model's limit. " * 200,
)

Describe = Callable[[Sequence[str]], Vectors]


@dataclass(frozen=True)
class Case:
    model: str
    kind: str
    # Sentences, or the paths of pictures.
    inputs: list[str]
    load_reference: Callable[[str], Describe]


def load_timm(name: str) -> Describe:
    import timm
    import torch
    from PIL import Image

    source = "local-dir" if Path(name).is_dir() else "hf-hub"
    network = timm.create_model(f"{source}:{name}", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))

    def describe(paths: Sequence[str]) -> Vectors:
        squares = torch.stack([transform(Image.open(path).convert("RGB")) for path in paths])
        with torch.inference_mode():
            return np.vstack([network(batch).numpy() for batch in squares.split(PICTURES_PER_BATCH)])

    return describe


def load_sentence_transformer(name: str) -> Describe:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name, device="cpu")
    return lambda sentences: np.asarray(model.encode(list(sentences)))


def photographs(debs: Path, scratch: Path) -> dict[str, list[str]]:
    """The same ones as they are published, and as PNG, which every decoder reads alike."""
    from PIL import Image

    files = sorted(path for path in unpack(debs, "opencv-doc").rglob("*.jpg") if path.stat().st_size > 30_000)
    originals = files[:: len(files) // PICTURE_COUNT][:PICTURE_COUNT]
    copies = [scratch / f"{number}.png" for number in range(len(originals))]
    for original, copy in zip(originals, copies, strict=True):
        Image.open(original).convert("RGB").save(copy, compress_level=1)
    return {"PNG pictures": [*map(str, copies)], "JPEG pictures": [str(path.resolve()) for path in originals]}


def through_command(program: Path, case: Case, scratch: Path) -> tuple[Vectors, float, float]:
    """The vectors, the seconds of a whole `add`, and those of a whole `search` for one query."""
    index, records = scratch / "index", scratch / "records.jsonl"
    records.write_text("".join(json.dumps({"input": each}) + "\n" for each in case.inputs))
    adding = seconds_to_run(program, "add", index, records, "--similar", f"input=model({case.model})")
    searching = min(seconds_to_run(program, "search", index, "--near", f"input={case.inputs[0]}") for _ in range(3))
    documents = subprocess.check_output([program, "get", index, "--json", *map(str, range(len(case.inputs)))])
    vectors = [json.loads(line)["fields"]["input#objects"] for line in documents.splitlines()]
    return np.array(vectors, np.float32), adding, searching


def compare(program: Path, case: Case) -> dict[str, str]:
    log.info("%s on %s", case.model, case.kind)
    # The reference goes first, and leaves the model in the cache that both use.
    describe = case.load_reference(case.model)
    describe(case.inputs[:1])
    expected, reference_seconds = timed(lambda: describe(case.inputs))
    with tempfile.TemporaryDirectory() as scratch:
        found, adding, searching = through_command(program, case, Path(scratch))
    differences = np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)
    return {
        "Model": case.model,
        "Inputs": f"{len(case.inputs):,} {case.kind}",
        "Median difference": f"{np.median(differences):.1e}",
        "Largest": f"{differences.max():.1e}",
        "`add`, a second": f"{len(case.inputs) / adding:.0f}",
        "Reference, a second": f"{len(case.inputs) / reference_seconds:.0f}",
        "One `search`": f"{1000 * searching:.0f} ms",
    }


def main() -> None:
    parser = command.start("benches/run models", "Compares the neural models with their reference implementations.")
    parser.add_argument("--program", type=Path, help="a pivotry command to use instead of building one")
    parser.add_argument("--picture-models", nargs="*", default=PICTURE_MODELS, metavar="NAME")
    parser.add_argument("--sentence-models", nargs="*", default=SENTENCE_MODELS, metavar="NAME")
    options = parser.parse_args()
    program, debs = options.program or compile_programs(options.profile).command, options.work / "sets" / DEBS
    packages.install(REFERENCE)

    definitions = islice(wordnet_records(debs), 0, None, 100)
    sentences = [*(record.text for record in islice(definitions, SENTENCE_COUNT - len(AWKWARD_SENTENCES)))]
    sentences += AWKWARD_SENTENCES
    with tempfile.TemporaryDirectory() as scratch:
        pictures = photographs(debs, Path(scratch)).items()
        cases = [Case(name, kind, paths, load_timm) for name in options.picture_models for kind, paths in pictures]
        cases += [Case(name, "sentences", sentences, load_sentence_transformer) for name in options.sentence_models]
        rows = [compare(program, case) for case in cases]
    print(environment.describe(REFERENCE))
    print(tabulate(rows, headers="keys", tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
