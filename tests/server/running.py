"""A collector that has been running for days, without the wait."""

from clickprint_consent.states import DAY_MS
from clickprint_server.operations.tasks import RETENTION
from clickprint_server.storage.database import db, writing
from clickprint_server.storage.tables.retention import RunningTime


def run_tasks(app, *tasks):
    with app.app_context():
        for task in tasks:
            task.run()


def run_for(app, clock, *, days, tasks=(RETENTION,)):
    """Move the clock and the running time on together. The tasks run every nine days, and at both ends."""
    run_tasks(app, *tasks)
    while step := min(days, 9):
        days -= step
        clock.advance(days=step)
        with app.app_context(), writing():
            db.session.get_one(RunningTime, 1).total_ms += int(step * DAY_MS)
        run_tasks(app, *tasks)
