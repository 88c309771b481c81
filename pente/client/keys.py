"""The text that names an item of a batch, from the key that a caller has for it."""

from collections.abc import Callable, Iterable
from typing import Any

import orjson

from pente.client.encoding import table_cell


def key_of_cells(cells: Iterable[Any]) -> str:
    """The key of the item that has these cells, as JSON holds them, in the `group_by` columns."""
    texts = [
        cell.strip() if type(cell) is str else "" if cell is None else orjson.dumps(cell).decode()
        for cell in cells
    ]
    return texts[0] if len(texts) == 1 else orjson.dumps(texts).decode()


def key_text(key: Any, first_key: Callable[[], str]) -> str:
    """`fit_batch` spells a key as Python does, and a table as JSON spells its cells.

    The batch's `first_key` shows which, and is asked for only where the two differ.
    """
    if isinstance(key, tuple | list):
        is_cells = not first_key().endswith(",)") if len(key) == 1 else first_key().startswith('["')
        return key_of_cells(map(table_cell, key)) if is_cells else str(key)
    is_flag = not isinstance(key, str) and str(key) in ("True", "False")  # NumPy's too
    return str(key).lower() if is_flag and first_key() in ("true", "false") else str(key)
