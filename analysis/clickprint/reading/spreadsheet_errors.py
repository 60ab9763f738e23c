"""Cells in which a spreadsheet saved the error of a formula, such as ``#DIV/0!``."""

import pandas as pd

from clickprint.reading.raw import Raw

_ENGLISH = "#DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR!"
_TRANSLATED = (
    "#WERT! #BEZUG! #ZAHL! #NV #VALEUR! #NOM? #NOMBRE! #NUL! #¡DIV/0! #¡VALOR! #¡REF! #¿NOMBRE? #¡NUM! "
    "#¡NULO! #N/D #VALORE! #RIF! #NOME? #VALOR! #NÚM! #NULO! #DEEL/0! #WAARDE! #VERW! #NAAM? #GETAL! #N/B"
)
"""Excel saves them in its own language."""
_ERRORS = [*_ENGLISH.split(), *_TRANSLATED.split(), *(f"Err:{code}" for code in range(501, 541))]


def without_errors(column: pd.Series, name: str, raw: Raw) -> pd.Series:
    """Make such cells missing, as in a workbook, and note the first. The index must be that of ``raw``."""
    broken = column.isin(_ERRORS)
    if not broken.any():
        return column
    first = column[broken].iloc[:1]
    raw.notes.append(
        f"{raw.place(first.index[0])}: '{first.iloc[0]}' in {name} is a formula's error. "
        f"Such cells are left missing ({broken.sum():,} in all)."
    )
    return column.mask(broken)
