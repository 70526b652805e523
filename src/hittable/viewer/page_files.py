"""Reading the page's markup, style and scripts, which the server and the notebook's widget share."""

from importlib.resources import files


def page_file(name: str) -> str:
    return (files("hittable.viewer") / "page" / name).read_text(encoding="utf-8")


def page_script(transport: str) -> str:
    """Return the page's code as one module, which ends with the file that connects it to a session."""
    return "\n".join(map(page_file, ("gestures.js", "viewer.js", transport)))
