"""Which hosts a policy keeps out: by its lists, by their names, and inside another site's address."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from clickprint_consent.capture.hosts import Suffixes, sites_of
from clickprint_consent.policy import CapturePolicy, NameModel

_PRIVATE_ENDINGS = ("arpa", "onion")
_INTRANET_LABELS = frozenset({"corp", "internal", "intranet"})

_ESCAPED_SLASH = re.compile(r"%(?:25)*2f")
_ESCAPED_COLON = re.compile(r"%(?:25)*3a")
_NAME = r"((?:[a-z0-9_-]{1,63}\.){1,20}[a-z0-9-]{1,63})"
_IN_PATH = re.compile(rf"/{_NAME}\.?(?=[/:;]|$)")
_IN_QUERY = re.compile(rf"(?://|cache:|(?:^|&)(?:u|url|qurl)=){_NAME}")
_SEPARATORS = re.compile(r"[.-]+")
_CACHED_HOSTS = 10_000


class Exclusions:
    """A policy's lists and guesses, indexed."""

    def __init__(self, policy: CapturePolicy, suffixes: Suffixes) -> None:
        self._policy, self._suffixes = policy, suffixes
        self._only = frozenset(policy.only_sites)
        self._listed = frozenset(
            policy.excluded_sites + policy.sensitive_sites + policy.sensitive_endings + _PRIVATE_ENDINGS
        )
        self._ordinary = frozenset(policy.ordinary_sites)
        self._words = re.compile("|".join(policy.sensitive_words) or "(?!)")
        self._excused = re.compile("|".join(policy.ordinary_words) or "(?!)")
        self._is_out = lru_cache(_CACHED_HOSTS)(self._judge)

    def admits(self, host: str) -> bool:
        """Whether anything on this host may be recorded."""
        return not (self._only and self._only.isdisjoint(sites_of(host))) and not self._judge(host)

    def is_wrapped_in(self, tail: str) -> bool:
        """Whether a path and query name a host that is kept out, as those of an archive or translator do."""
        if not self._policy.inner_hosts:
            return False
        path, _, query = tail.lower().partition("?")
        inner = _IN_PATH.findall(_unescaped(path)) + (_IN_QUERY.findall(_unescaped(query)) if query else [])
        return any(self._suffixes.knows(host) and self._is_out(host) for host in inner)

    def _judge(self, host: str) -> bool:
        if not self._listed.isdisjoint(sites_of(host)):
            return True
        subdomain = host.removesuffix(self._suffixes.domain(host))
        if not _INTRANET_LABELS.isdisjoint(subdomain.split(".")) or self._sounds_sensitive(host):
            return True
        return self._policy.inner_hosts and any(
            not self._flattened.isdisjoint(sites_of(inner)) or self._sounds_sensitive(inner)
            for inner in self._spelt_in(subdomain)
        )

    def _sounds_sensitive(self, host: str) -> bool:
        """Of a site that is known to be ordinary, only the subdomain is read."""
        if not (self._policy.sensitive_words or self._policy.name_models):
            return False
        for site, subdomain in self._suffixes.listings(host):
            if site in self._ordinary:
                return any(map(self._has_word, subdomain.split(".")))
        suffix = self._suffixes.domain(host).partition(".")[2]
        labels = host.removesuffix(f".{suffix}").split(".")
        if any(map(self._has_word, labels)):
            return True
        return _is_flagged(labels[-1], self._policy.name_models) and not self._excused.search(labels[-1])

    def _has_word(self, label: str) -> bool:
        return bool(self._words.search(label)) and not self._excused.search(label)

    def _spelt_in(self, subdomain: str) -> Iterator[str]:
        """The hosts that a proxy may have spelt in front of its own, as in ``www-clinic-com.proxy.edu``."""
        pieces = _SEPARATORS.split(subdomain.strip(".-"))
        hosts = (".".join(pieces[:end]) for end in range(2, len(pieces) + 1))
        return filter(self._suffixes.knows, hosts)

    @cached_property
    def _flattened(self) -> frozenset[str]:
        """The listed sites with dots for hyphens, since proxies write the two alike."""
        return frozenset(_SEPARATORS.sub(".", site) for site in self._listed)


def _unescaped(text: str) -> str:
    return _ESCAPED_COLON.sub(":", _ESCAPED_SLASH.sub("/", text)) if "%" in text else text


def runs_of_letters(name: str) -> set[str]:
    """What a name model reads: each run of three to five characters, with the name's two ends marked."""
    marked = f"^{name}$"
    return {marked[start : start + size] for size in (3, 4, 5) for start in range(len(marked) - size + 1)}


def _is_flagged(name: str, models: Iterable[NameModel]) -> bool:
    runs = runs_of_letters(name)
    scores = ((sum(model["weights"].get(run, 0) for run in runs), model["threshold"]) for model in models)
    # This is score / √runs > threshold in whole numbers, so that JavaScript gets the very same answer.
    return any(score > 0 and score**2 > threshold**2 * len(runs) for score, threshold in scores)
