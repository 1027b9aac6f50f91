"""The words of a question that are worth looking for."""

import re

from Stemmer import Stemmer

from apx_ls.search.text import fold

MOST_TERMS = 16

# Thai, Lao, Khmer, kana, Han and Hangul, where spaces do not mark off a word's stem.
_UNSPACED = "\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_PIECE = re.compile(rf"([{_UNSPACED}]+)|((?:(?![{_UNSPACED}])[\w\u0900-\u0dff])+)")
_CHINESE_FILLER = re.compile("为什么|什么|怎么样?|如何|我们|你们|这个|那个|是否|[的了吗呢吧]")
_CHANGING_END = re.compile("(?<=...)[eiy]$")
_PART_OF_A_WORD = 0.3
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

    def __init__(self, stem: str, word: str | None = None) -> None:
        self.stem = stem
        self._root_of = Stemmer("english").stemWord  # One each: it is not safe between threads.
        self.root: str = self._root_of(word or stem)
        # The lookbehind follows the stem so that the search can skip ahead to it.
        self._words = re.compile(f"{re.escape(stem)}(?<![a-z]{'.' * len(stem)})[a-z]{{0,30}}")

    def count(self, folded: str) -> float:
        """A stem inside another word, as in `addToCart`, counts for a part."""
        if self.stem not in folded:
            return 0
        if not self.stem.isascii():
            return folded.count(self.stem)
        forms = sum(self._root_of(word) == self.root for word in self._words.findall(folded))
        return forms or _PART_OF_A_WORD * (len(self.stem) >= 4)


def terms_of(question: str) -> list[Term]:
    words: list[str] = []
    for unspaced, word in _PIECE.findall(fold(ends_of(question, 4000))):
        for run in _CHINESE_FILLER.split(unspaced):
            words += [run[at : at + 2] for at in range(max(len(run) - 1, 1))]
        if len(word) > 1 and word not in _STOP_WORDS:
            words.append(word[:64])
    root_of = Stemmer("english").stemWord
    words = list({root_of(word): word for word in words if word}.values())
    if len(words) > MOST_TERMS:
        words = words[: MOST_TERMS // 2] + words[-MOST_TERMS // 2 :]
    return [Term(_stem(word, root_of(word)), word) for word in words]


def ends_of(question: str, most: int) -> str:
    """What is asked stands before or after what was pasted."""
    half = most // 2
    return question if len(question) < most else f"{question[:half]} {question[-half:]}"


def _stem(word: str, root: str) -> str:
    if not word.isalpha():
        return word
    if not word.isascii():
        return word[: max(len(word) - 2, 4)]
    while not word.startswith(root):
        root = root[:-1]
    return _CHANGING_END.sub("", word[: max(len(root), 3)])
