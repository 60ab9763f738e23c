"""A study's site rules: the ready ones for search engines, and the check that none reaches private pages."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from clickprint_consent.capture.exclusions import Exclusions
from clickprint_consent.capture.hosts import Suffixes
from clickprint_consent.capture.scopes import RuleIndex
from clickprint_consent.errors import ConsentError
from clickprint_consent.policy import RULE_LISTS, CapturePolicy

_SEARCH_ENGINES = (
    # Sites, subdomains, paths and the key of the search terms.
    ("google.* bing.com ecosia.org", ("www", ""), "/search", "q"),
    ("search.brave.com", ("",), "/search", "q"),
    ("duckduckgo.com qwant.com", ("www", ""), "/", "q"),
    ("search.yahoo.*", (), "/search", "p"),
    ("startpage.com", ("www",), "/sp/search /do/search", "query"),
    ("yandex.*", ("www", ""), "/search", "text"),
    ("baidu.com", ("www",), "/s", "wd"),
)
_MAIL_AND_DOCUMENTS = """
    mail.google.com docs.google.com drive.google.com calendar.google.com photos.google.com outlook.live.com
    onedrive.live.com outlook.office.com outlook.office365.com www.office.com teams.microsoft.com
    outlook.cloud.microsoft my.sharepoint.com www.outlook.com www.gmail.com mail.yahoo.com mail.yahoo.co.jp
    mail.aol.com www.icloud.com mail.proton.me drive.proton.me app.fastmail.com app.tuta.com mail.zoho.com
    navigator.gmx.net navigator.web.de email.t-online.de mail.yandex.ru mail.yandex.com disk.yandex.ru
    e.mail.ru mail.qq.com mail.163.com mail.naver.com pan.baidu.com mail.orange.fr www.dropbox.com
    app.box.com mega.nz www.notion.so www.evernote.com www.overleaf.com app.slack.com wetransfer.com
    app.docusign.com
"""


def frozen_rules(capture: Mapping[str, Any]) -> dict[str, list[dict[str, Any]]]:
    """The rules of a ``[capture]`` section, as a policy's two lists of them."""
    given = [*capture["site_rules"], *(_search_engine_rules() if capture["search_engines"] else ())]
    lists: dict[str, list[dict[str, Any]]] = {name: [] for name in RULE_LISTS}
    for written, rule in zip(given, CapturePolicy.from_dict({"site_rules": given}).rules, strict=True):
        lists["scoped_rules" if rule.is_scoped else "site_rules"].append(written)
    return lists


def _search_engine_rules() -> Iterator[dict[str, Any]]:
    for sites, subdomains, paths, key in _SEARCH_ENGINES:
        scope = {"sites": sites.split(), "subdomains": list(subdomains), "paths": paths.split()}
        yield scope | {"url_detail": "url", "query_keys": [key]}


def refuse_private_hosts(policy: CapturePolicy, earlier: Iterable[CapturePolicy]) -> None:
    """Refuse an unscoped ``url`` rule for mail or documents, unless the study has had it before."""
    reached = _private_hosts_in_full(policy)
    known = {host for other in earlier for host in _private_hosts_in_full(other)} if reached else set()
    if new := [host for host in reached if host not in known]:
        raise ConsentError(
            f"A site rule that keeps the whole path would record addresses of mail or documents on {new[0]}. "
            "Limit it to subdomains such as www and paths such as /search, or use search_engines.",
            ("capture", "site_rules"),
        )


def _private_hosts_in_full(policy: CapturePolicy) -> list[str]:
    """The known hosts of mail and documents on which the policy keeps the whole of every path."""
    suffixes = Suffixes(policy.suffixes)
    rules, exclusions = RuleIndex(policy, suffixes), Exclusions(policy, suffixes)
    return [
        host
        for host in _MAIL_AND_DOCUMENTS.split()
        if [*rules.rules_for(host)][-1].url_detail == "url" and exclusions.admits(host)
    ]
