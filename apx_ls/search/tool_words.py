"""Tools repeat themselves, so the index has each word of a message's steps once, in any order."""

_MARKS = b"(){}[]<>,;:=*&|/\\\"'`"
_AS_SPACES = bytes.maketrans(_MARKS, b" " * len(_MARKS))


def words_of(text: str) -> str:
    """The distinct ones, between spaces. A word of a part of the text is part of one of them."""
    words = text.encode(errors="replace").translate(_AS_SPACES).split()
    return b" ".join(dict.fromkeys(words)).decode()


def is_within_a_word(trigram: str) -> bool:
    return " " not in trigram and words_of(trigram) == trigram
