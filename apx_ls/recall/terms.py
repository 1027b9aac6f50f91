"""The words of a question that are worth looking for."""

import re

from apx_ls.search.text import fold

MOST_TERMS = 16

# Thai, Lao, Khmer, kana, Han and Hangul, where spaces do not mark off a word's stem.
_UNSPACED = "\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_PIECE = re.compile(rf"([{_UNSPACED}]+)|((?:(?![{_UNSPACED}])[\w\u0900-\u0dff])+)")
_CHINESE_FILLER = re.compile("为什么|什么|怎么样?|如何|我们|你们|这个|那个|是否|[的了吗呢吧]")
_ENDING = re.compile(r"(?<=...)(?:ations?|ings?|ions?|ments?|ie[sd]|(?<!e)ed|es|e|y|(?<![sui])s)$")
_DOUBLED = re.compile(r"(?<=..([bdgmnprt]))\1$")
_ENDING_OR_NONE = r"(?:\w?(?:ing|ed|er)|e?s|e|y)?(?![a-z])"
_FILLER = """
a about after again all also am an and any are as at be because been before being but by can could
did didn do does doesn doing don for from get got had has have he her here him his how i if in into
is isn it its just let ll me more most much my no not now of on once only or other our out over
please re said say she should so some such tell than that the their them then there these they this
those to too up us ve very was wasn we were what when where which while who whom why will with would
you your
como con cual de del el en es la las los para por que se un una das der die ist und warum wie
des est et le les pourquoi une
"""
_STOP_WORDS = frozenset(_FILLER.split())


class Term:
    """A folded stem: the start that a word's forms have in common."""

    def __init__(self, stem: str) -> None:
        self.stem = stem
        ending = _ENDING_OR_NONE if len(stem) < 4 else ""
        # The lookbehind follows the stem so that the search can skip ahead to it.
        self._word = re.compile(f"{re.escape(stem)}(?<![a-z]{'.' * len(stem)}){ending}")

    def count(self, folded: str) -> float:
        """A stem inside a longer name, as in `addToCart`, counts for half."""
        if self.stem not in folded:
            return 0
        if not self.stem.isascii():
            return folded.count(self.stem)
        return len(self._word.findall(folded)) or 0.5 * (len(self.stem) >= 4)


def terms_of(question: str) -> list[Term]:
    pieces = _PIECE.findall(fold(question if len(question) < 4000 else _ends(question)))
    stems: list[str] = []
    for unspaced, word in pieces:
        for run in _CHINESE_FILLER.split(unspaced):
            stems += [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
        if len(word) > 1 and word not in _STOP_WORDS:
            stems.append(_stem(word))
    stems = [stem for stem in dict.fromkeys(stems) if stem]
    if len(stems) > MOST_TERMS:
        # What is asked stands before or after what was pasted.
        stems = stems[: MOST_TERMS // 2] + stems[-MOST_TERMS // 2 :]
    return list(map(Term, stems))


def _ends(text: str) -> str:
    return f"{text[:2000]} {text[-2000:]}"


def _stem(word: str) -> str:
    if not word.isalpha():
        return word[:64]
    if not word.isascii():
        return word[: max(len(word) - 2, 4)]
    stem = _ENDING.sub("", word[:64])
    return stem if stem == word else _DOUBLED.sub("", stem)
