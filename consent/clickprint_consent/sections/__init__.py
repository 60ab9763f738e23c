"""The larger sections of ``study.toml``, each in a module of its name. ``[form]`` is in `study`.

A module defines a marshmallow schema ``Section`` or, for a section that is not one table, a field ``FIELD``,
and `study_schema` lists it.
"""
