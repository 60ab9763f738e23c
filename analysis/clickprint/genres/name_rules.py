"""What tells a sensitive site that no list names, as plain data for a capture policy.

The export's classifier is too large to send to a browser, and its floating-point scores could differ there.
So each kind has a small model with whole-number weights, which ``python -m benchmarks.sensitive_sites train``
fits to the built-in lists.
"""

import json
from collections.abc import Collection
from functools import cache
from importlib.resources import files
from typing import Any

from clickprint.genres.lists import listed_sites, word_lists
from clickprint.genres.taxonomy import SENSITIVE_KINDS

MODELS_FILE = "name_models.json"
_TRADES = ("banking", "health")
"""A job board for these tells a person's line of work, and nothing of their money or their health."""


def sensitive_names(kinds: Collection[str]) -> dict[str, list[Any]]:
    """The fields of a policy that judge a site by its name."""
    kinds = sorted(set(kinds))
    endings, words, labels = (
        [word for kind in kinds for word in word_lists(table).get(kind, ())]
        for table in ("endings", "names", "subdomains")
    )
    others = (sites for genre, sites in listed_sites().items() if genre not in kinds)
    return {
        "sensitive_endings": endings,
        "sensitive_words": words + [f"^{label}[0-9-]*$" for label in labels],
        "name_models": [_models()[kind] for kind in kinds],
        "ordinary_sites": sorted(site for sites in others for site in sites) if kinds else [],
        "ordinary_words": [_job_boards()] if kinds else [],
    }


def _job_boards() -> str:
    """Matches ``medicaljobs``, but not ``catholicjobs``, which still tells a faith."""
    names = word_lists("names")
    telling = [word for kind in sorted(SENSITIVE_KINDS) if kind not in _TRADES for word in names[kind]]
    return f"^(?!.*(?:{'|'.join(telling)})).*(?:{'|'.join(names['jobs'])})"


@cache
def _models() -> dict[str, dict[str, Any]]:
    models = json.loads(files("clickprint.genres").joinpath(MODELS_FILE).read_text("ascii"))
    return {model["kind"]: model for model in models}
