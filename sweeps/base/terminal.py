"""Users' text, made safe to print."""


def printable(text: object) -> str:
    """A user's name on one line, with nothing that a terminal would obey."""
    return "".join(letter if letter.isprintable() else "?" for letter in str(text))
