"""``[dashboard]``: what participants are told, and when."""

from clickprint_consent.descriptions import about
from clickprint_consent.fields import Localised, Table, Word


class Section(Table):
    recognisability = about(
        Word(["always", "at-end"], load_default="always"),
        "When people see how recognisable their browsing is",
        "Hold it back where knowing could change how they browse.",
        options={"always": "All along", "at-end": "At the end of the study"},
    )
    debriefing = about(
        Localised(load_default=None),
        "Debriefing",
        "What you were looking for, in Markdown. It is shown once the study has ended.",
        example={"en": "What we were looking for: ...", "de": "Was wir untersucht haben: ..."},
        long=True,
    )
