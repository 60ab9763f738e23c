"""Freezing a study's capture settings, with today's site lists, into a policy."""

from functools import cache
from typing import Any
from urllib.parse import urlsplit

from clickprint_consent.capture import Capture, covers
from clickprint_consent.capture.masking import current_masks
from clickprint_consent.capture.site_rules import frozen_rules
from clickprint_consent.events import KINDS
from clickprint_consent.policy import CapturePolicy
from clickprint_server.storage.database import db
from clickprint_server.storage.tables.studies import Policy

PANEL_SITES = (
    "cloudresearch.com",
    "mturk.com",
    "prolific.co",
    "prolific.com",
    "qualtrics.com",
    "sona-systems.com",
)
"""Their addresses carry the ids that would name a participant."""


def freeze_policy(settings: dict[str, Any], before: CapturePolicy | None = None) -> CapturePolicy:
    """``before`` is the study's policy so far. A file that is silent on ``versions`` keeps what that did."""
    from clickprint.genres import sensitive_names, sensitive_sites
    from clickprint.sites import suffix_rules, tenant_suffixes

    capture = settings["capture"]
    versions = capture["versions"]
    # Without history, a policy keeps the digest that it had before there was such a setting.
    left_out = {"search_engines"} if capture.get("history_days") else {"search_engines", "history_days"}
    return CapturePolicy.from_dict(
        {name: value for name, value in capture.items() if name not in left_out}
        | frozen_rules(capture)
        | sensitive_names(capture["sensitive_kinds"])
        | current_masks()
        | {
            "inner_hosts": True,
            "versions": (before is None or before.versions) if versions is None else versions,
            "excluded_sites": sorted({*capture["excluded_sites"], *PANEL_SITES, *_own_panel(settings)}),
            "sensitive_sites": sensitive_sites(capture["sensitive_kinds"]),
            "kinds": KINDS,
            "suffixes": suffix_rules(),
            "tenant_suffixes": tenant_suffixes(),
        }
    )


def _own_panel(settings: dict[str, Any]) -> set[str]:
    addresses = filter(None, (settings["recruiting"][name] for name in ("completion_url", "decline_url")))
    hosts = {(urlsplit(address).hostname or "").removeprefix("www.") for address in addresses}
    return {host for host in hosts if host and not any(covers(site, host) for site in PANEL_SITES)}


def stored_policy(digest: str) -> CapturePolicy:
    return CapturePolicy.from_dict(db.session.get_one(Policy, digest).content)


@cache
def capture_for(digest: str) -> Capture:
    # A digest names one policy for ever, so this holds for any deployment that the process opens.
    return Capture(stored_policy(digest))
