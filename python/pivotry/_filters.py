"""Values within a filter's text."""


def quote(text: str) -> str:
    """A field's name or a value, written so that a filter takes nothing in it as syntax: `f"owner:{quote(name)}"`."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
