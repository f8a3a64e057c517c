"""The typer application: its own options, its commands, and their help in sections.

Typer draws sections only with rich, which is slow to import, so they are written here as plain
text. It has no public names for the contexts and formatters that it passes.
"""

import os
from collections import defaultdict
from importlib import import_module
from typing import Any

import typer
from typer.completion import completion_init, get_completion_script
from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption
from typer.main import get_command

import steerdex
from steerdex.cli import options
from steerdex.cli.conversion import PlainCommand

COMMANDS = {
    "Build an index": ("add", "update", "remove", "init", "merge"),
    "Find pictures": ("search", "duplicates", "serve", "compare", "eval"),
    "Ask about a collection": ("classify", "audit", "outliers", "clusters"),
    "Look after an index": ("status", "list", "check", "compact"),
}


class _SectionedCommand(PlainCommand, TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = (it for it in self.params if isinstance(it, TyperArgument))
        return ["[OPTIONS]", *(str(it.metavar) for it in arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections = defaultdict(list)
        for it in self.get_params(ctx):
            if isinstance(it, TyperOption) and (record := it.get_help_record(ctx)):
                sections[it.rich_help_panel or options.GENERAL].append(record)
        for name, records in sections.items():
            with formatter.section(name):
                formatter.write_dl(records)


class _LazyGroup(PlainCommand, TyperGroup):
    """Imports only the command that is run: the function `run` of its module in `commands`."""

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for names in COMMANDS.values() for name in names]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"steerdex.cli.commands.{cmd_name}")
        single = typer.Typer(add_completion=False, rich_markup_mode=None)
        single.command(cmd_name, cls=_SectionedCommand)(module.run)
        return get_command(single)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for section, names in COMMANDS.items():
            rows = [(f"{it:10}", self.get_command(ctx, it).get_short_help_str(80)) for it in names]
            with formatter.section(section):
                formatter.write_dl(rows)


def _print_version(context: typer.Context, is_wanted: bool) -> None:
    if is_wanted and not context.resilient_parsing:
        typer.echo(f"steerdex {steerdex.__version__}")
        raise typer.Exit


def _print_completion(context: typer.Context, shell: str | None) -> None:
    if shell and not context.resilient_parsing:
        script = get_completion_script(prog_name="idx", complete_var="_IDX_COMPLETE", shell=shell)
        typer.echo(script)
        raise typer.Exit


completion_init()  # typer calls it only if it adds completion options of its own
app = typer.Typer(
    cls=_LazyGroup,
    add_completion=False,
    rich_markup_mode=None,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback()
def idx(
    index: str | None = options.INDEX,
    version: bool = typer.Option(
        False,
        "--version",
        help="Show the version and exit.",
        callback=_print_version,
        is_eager=True,
    ),
    completion: str | None = options.choice(
        ["bash", "zsh", "fish"],
        'Print the shell completion script, as in: eval "$(idx --completion bash)"',
        callback=_print_completion,
        is_eager=True,
    ),
) -> None:
    """Index pictures, and find those that show the same surface or object.

    Example: idx add ./images && idx search query.jpg
    """
    if index:
        os.environ["IDX_INDEX"] = index
