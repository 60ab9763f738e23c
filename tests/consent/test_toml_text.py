"""Changing a TOML text's data keeps its comments and its other lines."""

import re
import tomllib
from copy import deepcopy
from random import Random

import pytest

from clickprint_consent.toml_text import Row, rewritten

BY_HAND = '''\
# top
dashboard.recognisability = "at-end"   # dotted
arms = [
  { name = "a" },  # first arm
  { name = "b" },
]

[ study ]   # heading
name='It # is' # ours
"board" = """Line one
[not.a.heading]
days = "2" """
purpose.en = "Why"
purpose.de = "Warum"
# ends = 2030-12-31
contact = "x"

[[surveys]]
name = "pre"
[surveys.title]
en = "Before"

# The panel asked for this.
[capture]
excluded_sites = [
    # banks
    "a.com",   # ours
    "b.com",
]

[[surveys]]
name = "post"  # last
title = { en = "After" }

# On profiles
[exports.profiles."my own"]
k = 3
'''


def changed(text, change):
    data = tomllib.loads(text)
    data["surveys"] = [Row(row, index) for index, row in enumerate(data["surveys"])]
    change(data)
    result = rewritten(text, data)
    assert tomllib.loads(result) == data
    return result


def comments(text):
    return re.findall(r"# [\w ]+$", text.replace("\r", ""), re.MULTILINE)


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        (lambda data: None, "", ""),
        (lambda data: data["study"].update(name="New"), "'It # is' #", '"New" #'),
        (lambda data: data["study"].update(ends="soon"), "2030-12-31\n", '2030-12-31\nends = "soon"\n'),
        (
            lambda data: data["study"]["purpose"].update(fr="Car"),
            '"Warum"\n',
            '"Warum"\npurpose.fr = "Car"\n',
        ),
        (lambda data: data["study"].pop("name"), "name='It # is' ", ""),
        (lambda data: data["capture"]["excluded_sites"].pop(), '    "b.com",\n', ""),
        (lambda data: data["capture"]["excluded_sites"].append("c"), '"b.com",\n', '"b.com",\n    "c",\n'),
        (
            lambda data: data["surveys"].pop(0),
            '\n[[surveys]]\nname = "pre"\n[surveys.title]\nen = "Before"\n',
            "",
        ),
        (
            lambda data: data["surveys"].append({"name": "x"}),
            '"After" }\n',
            '"After" }\n\n[[surveys]]\nname = "x"\n',
        ),
        (lambda data: data["exports"].update(k=2), "k = 3\n", "k = 3\n\n[exports]\nk = 2\n"),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_change_touches_only_its_own_lines(change, old, new, newline):
    expected = BY_HAND.replace(old, new).replace("\n", newline)
    assert changed(BY_HAND.replace("\n", newline), change) == expected


def tables_of(value):
    if isinstance(value, dict):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from tables_of(inner)


@pytest.mark.parametrize("seed", range(4))
def test_any_changes_give_the_data_and_keep_the_comments(seed):
    random = Random(seed)
    values = [
        '"#\n\\',
        7,
        [],
        ["a" * 50, "]" * 50],
        {},
        {"en": "x"},
        {"p": {"k": 1}},
        [{"name": "n", "t": {"a": 1}}],
    ]

    def change(data):
        for _ in range(3):
            table = random.choice(list(tables_of(data)))
            key = random.choice([*table, "new key"])
            if key in ("arms", "excluded_sites"):
                continue
            if key in table and random.random() < 0.4:
                del table[key]
            else:
                table[key] = deepcopy(random.choice(values))

    for _ in range(40):
        kept = comments(changed(BY_HAND.rstrip() if seed % 2 else BY_HAND, change))
        assert set(kept) >= set(comments(BY_HAND)) - {"# banks", "# first arm"}
