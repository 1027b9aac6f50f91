"""The words of a question that are worth looking for."""

import re

from Stemmer import Stemmer

from apx_ls.db.text import fold

MOST_TERMS = 16

# Thai, Lao, Khmer, kana, Han and Hangul, where spaces do not mark off a word's stem.
_UNSPACED = "\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"
_PIECE = re.compile(rf"([{_UNSPACED}]+)|((?:(?![{_UNSPACED}])[\w\u0900-\u0dff])+)")
_CHINESE_FILLER = re.compile("为什么|什么|怎么样?|如何|我们|你们|这个|那个|是否|[的了吗呢吧]")
_CHANGING_END = re.compile("(?<=...)[eiy]$")
_PART_OF_A_WORD = 0.3
_FILLER = """
a about above after again against all also am among an and any anything are aren as at be because
been before being below between both but by can could couldn did didn do does doesn doing don during
each either else ever every everything few for from further get got had hadn has hasn have haven
having he her here him his how i if in instead into is isn it its itself just let ll may me might
more most much must my no nor not now of on once one ones only or other our out over own please
rather re said same say shall she should shouldn so some something still such tell than that the
their them themselves then there these they this those though through to too under until up upon us
ve very was wasn we were weren what when where whether which while who whom whose why will with
within without won would wouldn yet you your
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
