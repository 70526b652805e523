import re
from pathlib import Path

import pytest
from compiler.harness import cell


def test_the_examples_of_the_manual_run():
    manual = (Path(__file__).parents[2] / "docs" / "extending.md").read_text(encoding="utf-8")
    names = cell("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)))
    assert names["hit"].t == pytest.approx(3)
    red, _, blue = names["image"].rgb[32, 32]
    assert red > 0.5 and blue == 0  # the sky, in a gold mirror
