"""``clickprint audit bundle`` and ``clickprint audit reconcile``."""

import json
from pathlib import Path

import click

from clickprint.commands.output import json_option
from clickprint_server.commands.options import command_actor, in_study
from clickprint_server.services.audit import reconciliation, record
from clickprint_server.storage.tables.studies import Study


@click.command()
@in_study
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="A new folder.")
def bundle(study: Study, out: Path) -> None:
    """Write the log, every form, a signed checkpoint, and views of them. It holds no browsing."""
    made = record.write_bundle(study, out)
    click.echo(
        f"Wrote {made.checkpoint.size:,} entries to {out}. Start with {out / 'index.html'}.\n"
        f"Key fingerprint: {made.key.fingerprint}"
    )


@click.command()
@in_study
@json_option
def reconcile(study: Study, as_json: bool) -> int:
    """Check every stored event against the log, and log the result. The exit status is 1 on a fault."""
    result = reconciliation.record(study, command_actor())
    if as_json:
        click.echo(json.dumps(result, indent=2))
    else:
        click.echo(f"Checked {result['events']:,} events of {result['people']:,} people.")
        faults = ["{participant}: {fault} ({count:,}).".format(**finding) for finding in result["findings"]]
        click.echo("\n".join(faults) or "Nothing is stored outside consent.")
    return 1 if result["faults"] else 0
