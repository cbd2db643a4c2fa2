import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = {
    path.name: re.findall(r"^```python\n(.*?)^```", path.read_text(), re.M | re.S)
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}


# The page on Ray needs a cluster, and runs with the tests that have one.
@pytest.mark.parametrize("page", sorted(name for name, blocks in PAGES.items() if blocks and name != "ray.md"))
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for number, block in enumerate(PAGES[page], 1):
        exec(compile(block, f"{page}, example {number}", "exec"), names)
