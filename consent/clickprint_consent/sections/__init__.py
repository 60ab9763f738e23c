"""Further sections of ``study.toml``, one module each, named as the section is.

A module defines a marshmallow schema ``Section`` or, for a section that is not one table, a field ``FIELD``,
and `study_schema` lists it.
"""
