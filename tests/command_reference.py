"""Prints docs/commands.md. `make reference` rewrites that page."""

import click

from amortize_cli.cli import main


def contexts(command=main, name="amortize", parent=None):
    context = command.make_context(name, [], parent, resilient_parsing=True, terminal_width=96)
    yield context
    for child in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from contexts(command.get_command(context, child), child, context)


def reference():
    pages = (f"## `{one.command_path}`\n\n```text\n{one.get_help()}\n```\n" for one in contexts())
    return "\n".join(["# Command reference\n\nGenerated from each command's `--help`.\n", *pages])


if __name__ == "__main__":
    print(reference(), end="")
