"""Commands that leave a verdict under `--out`, where an earlier one must never pass for theirs."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import click

from matgate.errors import MatgateError

# Takes the folder and the other parameters. On entry it retracts what an earlier command left there.
Hold = Callable[[Path, dict[str, Any]], AbstractContextManager[object]]


class Publishing(click.Command):
    def __init__(self, *arguments: Any, hold: Hold, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._hold = hold

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, list(args))
        except click.UsageError:
            self._retract(args)
            raise

    def invoke(self, ctx: click.Context) -> Any:
        with self._hold(ctx.params["out"], ctx.params):
            return super().invoke(ctx)

    def _retract(self, args: list[str]) -> None:
        """As far as a command line with a mistake in it can be read."""
        lenient = click.Context(self, resilient_parsing=True, ignore_unknown_options=True)
        given, _, _ = self.make_parser(lenient).parse_args(list(args))
        default = next(option.default for option in self.params if option.name == "out")
        out = Path(str(given.get("out", default)))
        if out.is_dir():
            with suppress(MatgateError, OSError), self._hold(out, given):
                pass
