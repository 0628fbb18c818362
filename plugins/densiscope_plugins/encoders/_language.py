"""Telling whether texts are English, which is all that the choice of a model needs."""

import re
import unicodedata

_MOST_SAMPLED, _CHARACTERS_READ = 1000, 500
_MOST_FOREIGN_SHARE = 0.05  # The English model would put these in one topic for each language.
_WORD = re.compile(r"[^\W\d_]+")

_ENGLISH_WORDS = """
    the a an and of to in is are was were be been it its that this for with on at by from as or not
    i you he she we they my your his her our their me have has had do does did can will would what
    how why when where which who there but if about after up out get all
"""
# Frequent words of the languages that are often written without accents. None is usual in English.
_OTHER_WORDS = """
    der die das und ist nicht ein eine einen ich sie mit auf von zu den dem nach bei kann wird
    werden sich auch wie oder aber mein meine kein keine wurde sehr im zum zur
    el la los las del que por para una un es se su con al lo mi muy pero como puede hay
    le les des du et est une pas je vous pour dans sur avec ce qui ne au aux mon
    il di che non della per sono nel alla gli questo essere
    de da dos um uma em na ao foi meu minha mais ou
    het een van niet voor op te ik zijn naar bij worden wordt geen deze
    og ikke er til af av som att och inte en ett har kan med jeg jag det
    yang dan tidak untuk dengan ini itu dari ke saya ada bisa dapat akan sudah
    ei ja ole nie na jest sie ze za nije bir ve bu ile nu cu pentru
"""
_VOTES = dict.fromkeys(_OTHER_WORDS.split(), 1) | dict.fromkeys(_ENGLISH_WORDS.split(), -1)


def is_english(texts: list[str]) -> bool:
    """Whether nearly all the texts are English. The order of the texts does not matter."""
    sample = sorted(texts)[:: 1 + len(texts) // _MOST_SAMPLED]
    foreign_count = sum(_is_foreign(text[:_CHARACTERS_READ]) for text in sample)
    return foreign_count <= _MOST_FOREIGN_SHARE * len(sample)


def _is_foreign(text: str) -> bool:
    """Whether a text has more signs of another language than of English."""
    return sum(map(_vote, _WORD.findall(unicodedata.normalize("NFKC", text)))) > 0


def _vote(word: str) -> int:
    if word.isascii():
        is_abbreviation = len(word) > 1 and word.isupper() and word.lower() not in _ENGLISH_WORDS
        return 0 if is_abbreviation else _VOTES.get(word.lower(), 0)
    # Chinese, Japanese and Thai have no spaces, so a run of their letters is several words.
    return 1 + sum(letter >= "\u0e00" for letter in word) // 3
