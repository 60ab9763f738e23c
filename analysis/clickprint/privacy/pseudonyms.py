"""Fresh names for people, devices, tabs and windows. They are random, not derived from any id."""

import secrets
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clickprint.arrays import Integers, distinct_pairs

# No vowels, so that no name is a word; no capitals, because spreadsheets match text without regard to case.
_ALPHABET = "0123456789bcdfghjkmnpqrstvwxz"
_LENGTH = 12


def fresh_name(prefix: str) -> str:
    """A name with 58 random bits, such as ``p-7k2m9qxw4hb0``."""
    return f"{prefix}-{''.join(secrets.choice(_ALPHABET) for _ in range(_LENGTH))}"


def draw_pseudonyms(people: Iterable[str]) -> dict[str, str]:
    """A pseudonym for each person, in the order of the pseudonyms, which is the order to write people in."""
    return dict(sorted(((person, fresh_name("p")) for person in people), key=lambda pair: pair[1]))


def pair_codes(owners: Integers, values: Any) -> tuple[Integers, Integers]:
    """Number the pairs of owner and value as they appear (-1 for no value). Also gives each one's owner."""
    codes = pd.factorize(values)[0]
    present = codes >= 0
    codes[present], whose, _ = distinct_pairs(owners[present], codes[present])
    return codes, whose


def count_within(owners: Integers) -> Integers:
    """1, 2, 3, … along each owner's rows."""
    return np.asarray(pd.Series(owners).groupby(owners, sort=False).cumcount() + 1)


def named_after(owners: Integers, names: pa.Array, values: pd.Series, letter: str) -> pa.Array:
    """Rename what belongs to a device, in order of appearance: its third tab is ``d-…-t3``.

    A browser's own ids keep rising over months, so they would give dates away and link two exports.
    """
    codes, owner_of = pair_codes(owners, values)
    numbers = pa.array(count_within(owner_of)).cast(pa.string())
    return take(pc.binary_join_element_wise(names.take(owner_of), numbers, f"-{letter}"), codes)


def take(values: pa.Array, codes: Integers) -> pa.Array:
    """``values[codes]``, with nothing where the code is -1."""
    return values.take(pa.array(codes, mask=codes < 0))
