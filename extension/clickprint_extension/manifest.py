"""Each browser's manifest, which requires only what every study needs. The rest is optional."""

import re
import textwrap
from typing import Any

from .errors import BuildError

BROWSERS = ("chromium", "firefox")
PERMISSIONS = ("webNavigation", "idle", "storage", "unlimitedStorage", "alarms")
OPTIONAL_PERMISSIONS = ("tabs", "history", "notifications")
DATA_KINDS = ("browsingActivity", "websiteActivity")
"""What Firefox tells a person at the install, in Mozilla's terms."""
OPTIONAL_DATA_KINDS = ("searchTerms", "websiteContent", "technicalAndInteraction")


_NAME_LENGTH = 45
"""The limit of Firefox's store, which is the stricter."""
_VERSION = re.compile(r"(0|[1-9][0-9]{0,4})(\.(0|[1-9][0-9]{0,4})){0,3}")


def check_version(version: str) -> str:
    if not _VERSION.fullmatch(version) or max(map(int, version.split("."))) > 65535:
        raise BuildError(f"Browsers refuse the version {version!r}. Use up to four numbers, such as 1.2.0.")
    return version


def store_name(name: str) -> str:
    shortened = textwrap.shorten(name, _NAME_LENGTH, placeholder="…")
    return name[: _NAME_LENGTH - 1] + "…" if shortened == "…" else shortened


def manifest(browser: str, *, name: str, version: str, gecko_id: str) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "manifest_version": 3,
        "name": store_name(name),
        "version": version,
        "description": "__MSG_description__",
        "default_locale": "en",
        "icons": {str(size): f"icons/recording-{size}.png" for size in (16, 32, 48, 128)},
        "action": {
            "default_popup": "pages/popup.html",
            "default_icon": {str(size): f"icons/attention-{size}.png" for size in (16, 32)},
        },
        "options_ui": {"page": "pages/review.html", "open_in_tab": True},
        "permissions": PERMISSIONS,
        "optional_permissions": OPTIONAL_PERMISSIONS,
        "incognito": "not_allowed",
    }
    if browser == "chromium":
        fields["minimum_chrome_version"] = "120"  # The first whose alarms fire every 30 s.
        fields["background"] = {"service_worker": "background/main.js", "type": "module"}
    else:
        fields["action"]["default_area"] = "navbar"
        fields["background"] = {"scripts": ["background/main.js"], "type": "module"}
        fields["browser_specific_settings"] = {
            "gecko": {
                "id": gecko_id,
                "strict_min_version": "142.0",
                "data_collection_permissions": {"required": DATA_KINDS, "optional": OPTIONAL_DATA_KINDS},
            }
        }
    return fields
