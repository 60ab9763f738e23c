"""What a collector works out once or seldom, and each test's app would work out again."""

from functools import partial

import jinja2
import sqlalchemy as sa
from flask import Flask
from werkzeug.routing import Rule

from clickprint_server.storage import formats, rows


def share_between_apps():
    _share_templates()
    _share_statements()
    _remember(Rule, "_compile_builder", lambda rule, *options: (rule.rule, repr(rule.defaults), *options))
    _remember(rows, "stored_tables", _schema)


def _remember(owner, name, key_of):
    """Make a function answer from memory, for arguments with the same key."""
    function, answers = getattr(owner, name), {}

    def remembering(*arguments):
        if (key := key_of(*arguments)) not in answers:
            answers[key] = function(*arguments)
        return answers[key]

    setattr(owner, name, remembering)


def _schema(connection):
    return connection.dialect.name, formats.current(connection), *sa.inspect(connection).get_table_names()


class _Templates(jinja2.BytecodeCache):
    def __init__(self):
        self.code = {}

    def load_bytecode(self, bucket):
        bucket.code = self.code.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket):
        self.code[bucket.key, bucket.checksum] = bucket.code


def _share_templates():
    Flask.jinja_options = {"bytecode_cache": _Templates()}


def _share_statements():
    """SQLAlchemy keeps compiled statements by engine and dialect, and each app makes its own of both."""
    sa.Dialect.__eq__ = lambda one, other: type(one) is type(other)
    sa.Dialect.__hash__ = lambda dialect: hash(type(dialect))
    shared = {"compiled_cache": sa.util.LRUCache(2000)}
    sa.engine_from_config = partial(sa.engine_from_config, execution_options=shared)
