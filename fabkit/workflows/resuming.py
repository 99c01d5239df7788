"""Whether a run's folder may be written, and the checkpoint there to go on from."""

from pathlib import Path

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.formats import run_folder
from fabkit.formats.atomic import check_new_folder
from fabkit.formats.run_folder import Checkpoint
from fabkit.formats.stack_folder import CHECKPOINT_FILE
from fabkit.training.team import Team


def refuse_other_settings(run: Path, saved: Design, asked: Design) -> None:
    before, now = saved.model_dump(), asked.model_dump()
    for values in (before, now):
        values |= {f"training.{key}": value for key, value in values.pop("training").items()}
    if differing := [key for key in now if now[key] != before[key]]:
        raise FabkitError(
            f"{run} was started with another {', '.join(differing)}; to resume it leave those as "
            f"they were, or train a new run from its layers with --start {run}"
        )


def is_finished(run: Path) -> bool:
    """Results that are older than the checkpoint belong to a run that it was to replace."""
    summary, checkpoint = run / run_folder.SUMMARY_FILE, run / CHECKPOINT_FILE
    return summary.is_file() and summary.stat().st_mtime >= checkpoint.stat().st_mtime


def _refuse_used_folder(run: Path, resume: bool, force: bool) -> None:
    stopped = (run / CHECKPOINT_FILE).is_file()
    if stopped and not (resume or force or is_finished(run)):
        raise FabkitError(f"{run} holds a stopped run; pass --resume, or --force to start again")
    check_new_folder(run, force or (resume and stopped))


def open_run(team: Team, run: Path, resume: bool, force: bool) -> Checkpoint | None:
    """Only the leader looks in the folder, which other machines may not share."""
    path, refusal, content = run / CHECKPOINT_FILE, "", b""
    if team.leads:
        try:
            _refuse_used_folder(run, resume, force)
        except FabkitError as error:
            refusal = str(error)
        if resume and path.is_file():
            content = path.read_bytes() or b"empty"
    if refusal := team.from_leader(refusal.encode()).decode():
        raise FabkitError(refusal)
    content = team.from_leader(content)
    return run_folder.parse_checkpoint(content, path) if content else None
