"""What a collector compiles once in its life, and each test's app would compile again."""

from functools import cache, partial

import jinja2
import sqlalchemy as sa
from flask import Flask
from werkzeug.routing import Rule


class _Templates(jinja2.BytecodeCache):
    def __init__(self):
        self.code = {}

    def load_bytecode(self, bucket):
        bucket.code = self.code.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket):
        self.code[bucket.key, bucket.checksum] = bucket.code


def share_templates():
    Flask.jinja_options = {"bytecode_cache": _Templates()}


def share_statements():
    """SQLAlchemy keeps compiled statements by engine and dialect, and each app makes its own of both."""
    sa.Dialect.__eq__ = lambda one, other: type(one) is type(other)
    sa.Dialect.__hash__ = lambda dialect: hash(type(dialect))
    shared = {"compiled_cache": sa.util.LRUCache(2000)}
    sa.engine_from_config = partial(sa.engine_from_config, execution_options=shared)


def compile_routes_lazily():
    """Werkzeug compiles two functions for each route of each app, and a test calls few of them."""
    compile_builder = Rule._compile_builder

    def lazily(rule, append_unknown=True):
        builder = cache(lambda: compile_builder(rule, append_unknown))
        return lambda *arguments, **values: builder()(*arguments, **values)

    Rule._compile_builder = lazily
