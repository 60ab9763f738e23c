"""Every command, as a new process. They run in this order, in a folder with a study and its files."""

import json
import shlex
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click

from clickprint_server.cli import root
from tests.rig.filling import Enrolled
from tests.rig.postgres import running_postgres
from tests.rig.studies import CLICKPRINT, serving

from .timing import Case, Work

_ON_FILES = """
sessions visits.parquet
sessions visits.csv
describe visits.parquet
prepare visits.parquet --duration --out prepared.parquet
summarize visits.parquet --per day --out summary.parquet
summarize visits.parquet --wave before=0 --wave after=28 --per wave --only genre news --diet --out diet.csv
compare-groups diet.csv --measure visits_per_day --survey survey.csv --group party
genres visits.parquet
sequences visits.parquet --out sequences.parquet
expand sequences.parquet --out expanded.parquet
segregation visits.parquet --survey survey.csv --group party
deidentify visits.parquet --out deidentified
risk visits.parquet
search visits.parquet
search visits.parquet --preset paper
grid visits.parquet
attribute visits.parquet --method signature
attribute visits.parquet
abstractions visits.parquet
train visits.parquet --out model.npz
recognise later.parquet --model model.npz --out recognised.csv
recognise later.parquet --model model.npz --top 3 --out candidates.csv
watch later.parquet --model model.npz --out watched.csv
replicate visits.parquet
"""
_ON_THE_STUDY = """
participants
sessions
doctor
export --out export
export --out pseudonymous --profile pseudonymous --purpose Timing
exports list
audit bundle --out bundle
audit reconcile
extension build --out extension
staff add someone --role analyst
staff appoint someone
staff list
staff reset someone
staff remove someone
study check
study packet --out packet.html
study suspend
study resume
study renew --no-expiry
backup --out backup.zip
expire --yes
take-over --yes
withdraw delete {second} --site google.com --yes
withdraw stop {second} --yes
identify {second} --reason Timing
erase {first} --yes
exports notices --out notices
exports mark {notice} sent
exports apply pseudonymous
restore backup.zip --yes
"""
_LAST = """
audit verify bundle
apply-notice {notice_file} export
study wording
init new
study approve --dir draft --protocol TIMING-1
study activate --dir draft
study new second --dir draft
demo --dir demo --no-serve
"""


def cases(scratch: Path, people: list[Enrolled]) -> Iterator[Case]:
    def prepare(line: str) -> Work:
        known = {"first": people[0].participant, "second": people[1].participant}
        if "{notice" in line:
            export = json.loads((scratch / "export" / "manifest.json").read_text())["id"]
            notice = next(scratch.glob(f"notices/notice-{export}.*.json"))
            known |= {"notice_file": str(notice), "notice": json.loads(notice.read_text())["notice"]}
        return partial(_run, scratch, *shlex.split(line.format(**known)))

    def serve() -> None:
        with serving(scratch / "study", log=subprocess.DEVNULL):
            pass

    def move() -> None:
        with running_postgres() as server:
            _run(scratch, "move-database", server.create_database(), "--dir", "study")

    on_the_study = [f"{line} --dir study" for line in _ON_THE_STUDY.strip().splitlines()]
    for line in [*_ON_FILES.strip().splitlines(), *on_the_study, *_LAST.strip().splitlines()]:
        yield Case(line, partial(prepare, line))
    yield Case("serve (until it answers)", lambda: serve)
    closing = "study close --dir study --yes"
    yield Case(closing, partial(prepare, closing))
    yield Case("move-database (with starting PostgreSQL)", lambda: move)


def names(group: click.Group = root, prefix: str = "") -> Iterator[str]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        yield from names(command, f"{name} ") if isinstance(command, click.Group) else [prefix + name]


def _run(scratch: Path, *arguments: str) -> None:
    done = subprocess.run([*CLICKPRINT, *arguments], cwd=scratch, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-500:])
