import sys
from pathlib import Path

import click

from matgate.errors import decide


@click.command("expect")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path), metavar="[RESULTS]...")
@click.option(
    "--suites",
    "root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The suites folder to edit. Default: the one that the runs used.",
)
@click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing.")
def command(paths: tuple[Path, ...], root: Path | None, dry_run: bool) -> None:
    """Update the expectations so that they agree with these runs.

    RESULTS is a results.json or its folder. The default is matgate-out.
    """
    from matgate.learning.expect import folder_to_edit, plan_update
    from matgate.records.results import read_results
    from matgate.reports.terminal import as_plain_text

    runs = {path: read_results(path) for path in paths or [Path("matgate-out")]}
    folder = folder_to_edit(root, list(runs.values()))
    updates, lines = [], []
    # One runner after another, since they may include the same file.
    for label in sorted({run.runner for run in runs.values()}):
        update = plan_update(folder, label, [run for run in runs.values() if run.runner == label])
        updates.append(update)
        if not dry_run:
            update.write()
        lines.append(update.diff or f"{folder.expectations_path(label)} needs no change")
        lines += [
            f"{rule.path}:{rule.line}: this rule matches nothing in these runs: {rule.reason}"
            for rule in update.unused
        ]
        lines += [
            f"{rule.path}:{rule.line}: this rule has no 'answers', so it excuses any wrong values."
            " Delete it and run expect again, to excuse only those that were seen"
            for rule in update.unpinned
        ]
        lines += [
            f"no rule can excuse {name}: it also passed, or fails only in a batch"
            for name in update.unexplained
        ]
    for path, run in runs.items():
        if flags := " ".join((*run.options.flags, *run.options.run_flags)):
            lines.append(f"{path} was run with {flags}, but its rules will hold without that too")
        if run.why_no_verdict:
            lines.append(f"no rule can give {path} a verdict: {run.why_no_verdict}")
    click.echo(as_plain_text("\n".join(lines)))
    failed = any(update.unexplained for update in updates)
    whole = not any(run.why_no_verdict for run in runs.values())
    sys.exit(decide(checked=bool(updates), failed=failed, whole=whole))
