"""`matgate checkout`: a suites folder from another repository, in the cache."""

from pathlib import Path

import click

from matgate.cli.options import cache_option


@click.command("checkout")
@click.argument("source", metavar="GIT_URL[@REF]")
@cache_option
def command(source: str, cache: Path | None) -> None:
    """Check out a suites folder, and show how to name its commit.

    With that commit, --suites works offline.
    """
    from matgate.caches.folder import cache_folder
    from matgate.packages.checkout import checkout_suites

    found = checkout_suites(source, cache_folder(cache))
    click.echo(f"The suites are in {found.folder}\nUse them with --suites {found.pin or found.source}")
