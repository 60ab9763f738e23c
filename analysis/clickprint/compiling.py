"""How the hot loops are compiled.

They release the GIL, and cast their indices to unsigned, which spares Numba's check for negative ones.
Numba's cache watches only a function's own file: after editing one that others call, delete `__pycache__`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])
_OPTIONS = {"cache": True, "nogil": True, "error_model": "numpy"}


def compiled(function: _Function) -> _Function:
    return cast(_Function, numba.njit(**_OPTIONS)(function))


def inner(function: _Function) -> _Function:
    """Compile a function that allocates nothing, so it can do without reference counts and be inlined."""
    return cast(_Function, numba.njit(**_OPTIONS, _nrt=False, forceinline=True)(function))


def wide(function: _Function) -> _Function:
    """Compile a function of finite numbers whose sums may be reordered, and so done several at a time."""
    return cast(_Function, numba.njit(**_OPTIONS, fastmath=True)(function))
