"""The `matgate` command: finds the subcommands, and turns errors into exit codes."""

import atexit
import gc
import importlib
import pkgutil
import signal
import sys
import traceback
from typing import NoReturn

import click

from matgate.cli import commands
from matgate.errors import ExitCode, MatgateError
from matgate.streams import abandon_stdout, protect_streams, tell


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except BrokenPipeError:
            # Left to click this would be exit 1, which means that IREE failed.
            abandon_stdout()
            sys.exit(ExitCode.INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="matgate")
def matgate() -> None:
    """Tells whether an IREE package's matmuls are right, and no slower than before.

    \b
    Exit codes: 0 as expected, 1 unexpected results, 2 wrong usage,
    3 no verdict, 130 interrupted.
    """


def main() -> NoReturn:
    # Cases and results hold no cycles. Looking for them would slow long lists, and every exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    protect_streams()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    try:
        sys.exit(matgate.main(prog_name="matgate", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(ExitCode.USAGE)
    except (click.Abort, KeyboardInterrupt):
        _stop("interrupted", ExitCode.INTERRUPTED)
    except MatgateError as error:
        _stop(str(error), error.exit_code)
    except OSError as error:
        abandon_stdout()
        _stop(str(error), ExitCode.NO_VERDICT)
    except Exception:
        traceback.print_exc()
        _stop("this is a fault in matgate, and says nothing about IREE", ExitCode.NO_VERDICT)


def _stop(message: str, code: ExitCode) -> NoReturn:
    tell(message)
    sys.exit(code)
