"""The ``[exports]`` section of a study, in the analysis package's terms."""

from typing import Any

from clickprint.privacy.profiles import DEFAULT_PROFILE, PROFILES, Profile, get_profile
from clickprint_consent.sections.exports import budget_of, ceiling_of
from clickprint_server.core.errors import RefusedError
from clickprint_server.core.settings import current_deployment
from clickprint_server.storage.tables.studies import Study


def ceiling(study: Study) -> dict[str, float]:
    return ceiling_of(study.settings["exports"])


def budget(study: Study) -> float:
    return budget_of(study.settings["exports"])


def profiles_of(study: Study) -> dict[str, Profile]:
    """The built-in profiles at the study's k, and then its own. Measures are as an outsider gets them."""
    k, own = study.settings["exports"]["k"], study.settings["exports"]["profiles"]
    if taken := set(own) & set(PROFILES):
        raise RefusedError(f"study.toml defines the built-in profile {min(taken)}; give yours another name.")
    built_in = {
        name: get_profile(profile, name=name, k=k) if profile.generalised else profile
        for name, profile in PROFILES.items()
    }
    return built_in | {
        name: _own_profile(study, built_in, name, **settings) for name, settings in own.items()
    }


def _own_profile(
    study: Study, built_in: dict[str, Profile], name: str, base: str, **settings: Any
) -> Profile:
    if "classes" in settings:
        settings["classes"] = current_deployment().studies_dir / study.id / settings["classes"]
    try:
        return get_profile(built_in[base], name=name, **settings)
    except ValueError as error:
        raise RefusedError(f"study.toml, exports.profiles.{name}: {error}") from None


def profile_names(study: Study) -> list[str]:
    """The default first."""
    return list(dict.fromkeys([DEFAULT_PROFILE, *PROFILES, *study.settings["exports"]["profiles"]]))
