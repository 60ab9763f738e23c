"""``[dashboard]``: what participants are told, and when."""

from clickprint_consent.fields import Localised, Word
from clickprint_consent.study_schema import Table


class Section(Table):
    recognisability = Word(["always", "at-end"], load_default="always")
    debriefing = Localised(load_default=None)
