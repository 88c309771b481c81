"""Match a table's keys and levels to a fit's, where another program spelt the same value.

One gap makes floats of a data frame's whole numbers, a boolean is `true`, `True` or `TRUE`, and a
date may come with its midnight. Spellings that can be two things, such as 007 and 7, stay apart.
"""

import polars as pl

_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TO_PLAINEST = {
    r"^(-?[0-9]+)\.0+$": "$1",
    r"(?i)^true$": "true",
    r"(?i)^false$": "false",
    rf"^({_DAY})T": "$1 ",
    rf"^({_DAY} [0-9:]{{8}})\.0+($|[-+Z])": "$1$2",
    rf"^({_DAY}) 00:00(:00)?$": "$1",
}


def as_known(texts: pl.Series, known: pl.Series) -> dict[str, str]:
    """For each text that is not known, the one known text that means the same, if there is one."""
    strangers = texts.filter(~texts.is_in(known.implode())).unique()
    if strangers.is_empty():
        return {}
    known = known.unique()
    meanings = _plainest(known)
    is_clear = meanings.is_unique()
    by_meaning = dict(zip(meanings.filter(is_clear), known.filter(is_clear), strict=True))
    pairs = zip(strangers, _plainest(strangers), strict=True)
    return {text: by_meaning[meaning] for text, meaning in pairs if meaning in by_meaning}


def _plainest(texts: pl.Series) -> pl.Series:
    texts = texts.str.strip_chars()
    for pattern, plainer in _TO_PLAINEST.items():
        texts = texts.str.replace(pattern, plainer)
    return texts
