"""The page as one document, so that the server has no files to serve."""

import base64
import hashlib
from importlib.resources import files

_SCRIPTS = ("gestures.js", "page.js")


def document() -> tuple[str, str]:
    """The HTML, and a content security policy that lets it run its own script and load nothing."""

    def read(name: str) -> str:
        return (files("hittable.viewer") / "page" / name).read_text(encoding="utf-8")

    style, script = read("page.css"), "\n".join(map(read, _SCRIPTS))
    html = read("page.html").replace("<style></style>", f"<style>{style}</style>")
    html = html.replace("<script></script>", f'<script type="module">{script}</script>')
    policy = (
        f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
    return html, policy


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
