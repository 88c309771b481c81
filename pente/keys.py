"""Whose jobs an API key opens: its own, or those of the key that it replaced."""

import hashlib

from pente.errors import PenteError

ANYONE = "anyone"  # the owner of jobs that were made with no keys set
_NO_KEY = "none"  # stands for that owner in PENTE_REPLACED_KEYS


def digest(key: str) -> str:
    """Keys are compared and stored as digests, so neither timing nor Redis gives one away."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:32]


def owners(api_keys: tuple[str, ...], replacements: tuple[str, ...]) -> dict[str, str]:
    """The owner for each key's digest: the first key in its line of `NEW:OLD` replacements."""
    found = {}
    used: set[str] = set()
    for key in api_keys:
        first, line = key, []
        # Pairs are matched by how they start, not split, because a key may hold a colon.
        while pairs := [pair for pair in replacements if pair.startswith(f"{first}:")]:
            if len(pairs) > 1 or pairs[0] in line:
                raise PenteError("In PENTE_REPLACED_KEYS, a key can replace only one older key.")
            line += pairs
            first = pairs[0].removeprefix(f"{first}:").strip()
        used.update(line if first else ())
        found[digest(key)] = ANYONE if line and first == _NO_KEY else digest(first)
    for number, pair in enumerate(replacements, 1):
        if pair not in used:
            raise PenteError(
                f"Entry {number} of PENTE_REPLACED_KEYS must be NEW:OLD, where NEW is in "
                "PENTE_API_KEYS or is the OLD of another entry."
            )
    return found
