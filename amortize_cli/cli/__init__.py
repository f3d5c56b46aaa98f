"""The `amortize` command. Each subcommand is a thin module that imports its work when it runs."""

from __future__ import annotations

import importlib
from typing import Any

import click

from amortize_cli import __version__
from amortize_cli.base import process
from amortize_cli.base.errors import AmortizeError, SettingsError, first_line

# Command name -> the module of this package whose `command` implements it.
COMMANDS = {
    "run": "run",
    "report": "report",
    "compare": "compare",
    "inspect": "inspect",
    "explain": "explain",
    "cache": "cache",
    "import": "import_",
    "export": "export",
    "infnet": "infnet",
    "precompile": "precompile",
}
INTERRUPTED = 130


class Commands(click.Group):
    """Loads subcommands on demand, and turns expected failures into one line and a status."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        process.configure()  # before parsing, whose errors quote the arguments
        # Without colour, click would delete the escape codes of a name that `console` spells out.
        return super().main(*args, **{**kwargs, "color": True})

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SettingsError as error:
            raise click.UsageError(first_line(error)) from error
        except BrokenPipeError:
            raise
        except (AmortizeError, OSError) as error:
            raise click.ClickException(first_line(error)) from error
        except UnicodeEncodeError as error:
            # A name of any bytes can be opened, but not stored as text.
            if error.encoding != "utf-8":
                raise
            problem = f"{error.object!r:.80} is not UTF-8, so it cannot be stored"
            raise click.ClickException(f"{problem}: spell it in UTF-8") from error
        except KeyboardInterrupt as interruption:
            click.echo(str(interruption) or "Interrupted.", err=True)
            ctx.exit(INTERRUPTED)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="amortize")
def main() -> None:
    """Solve many similar 0-1 programs exactly, almost without calling the solver.

    \b
    Example:
      amortize run corpus.parquet
      amortize report
    """
