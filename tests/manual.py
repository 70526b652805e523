"""Classes that the manual shows."""

import functools
import re
from pathlib import Path

from compiler.harness import cell


@functools.cache
def manuals_integrators():
    text = (Path(__file__).parents[1] / "docs/integrators.md").read_text(encoding="utf-8")
    return cell(re.sub(r"(?m)^image = .*", "", "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))))
