"""`matgate cache`: what is cached, and making room."""

import time
from pathlib import Path

import click

_cache_option = click.option(
    "--cache",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The cache folder. Default: MATGATE_CACHE, or the user's cache folder.",
)


@click.group("cache")
def command() -> None:
    """List or prune cached packages, suites and compiled code."""


@command.command("list")
@_cache_option
def list_entries(cache: Path | None) -> None:
    """Show what is cached, least recently used first."""
    from rich.filesize import decimal

    from matgate.caches import folder as caches

    folder = caches.cache_folder(cache)
    entries = caches.entries(folder)
    compiled = [entry for entry in entries if entry.kind == caches.COMPILED_CODE]
    rows = [
        ([entry], f"{entry.kind}/{entry.path.name}")
        for entry in entries
        if entry.kind != caches.COMPILED_CODE
    ]
    if compiled:
        rows.append((compiled, f"{caches.COMPILED_CODE}/ (files: {len(compiled)})"))
    for group, name in rows:
        last_used = time.strftime("%Y-%m-%d %H:%M", time.localtime(group[-1].last_used))
        click.echo(f"{decimal(caches.total_size(group)):>10}  {last_used}  {name}")
    click.echo(f"{decimal(caches.total_size(entries))} of {decimal(caches.size_limit())} in {folder}")


@command.command()
@_cache_option
@click.option("--to", metavar="SIZE", help="The size to shrink to, such as 2GB. Default: the size limit.")
@click.option("--all", "everything", is_flag=True, help="Remove everything that is not in use.")
def prune(cache: Path | None, to: str | None, everything: bool) -> None:
    """Remove the least recently used entries, but none that a running matgate uses."""
    from rich.filesize import decimal

    from matgate.caches import folder as caches

    if everything and to is not None:
        raise click.UsageError("give either --to or --all")
    limit = caches.size_limit() if to is None else caches.parse_size(to, "--to")
    if everything:
        limit = 0
    folder = caches.cache_folder(cache)
    removed = caches.total_size(caches.prune(folder, limit))
    left = caches.total_size(caches.entries(folder))
    click.echo(f"removed {decimal(removed)}; {decimal(left)} left{', in use' if left > limit else ''}")
