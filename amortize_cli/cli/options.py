"""The options that several commands share, and `--config`."""

from __future__ import annotations

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from amortize_cli.base.console import compiling_notice
from amortize_cli.base.errors import InputError, SettingsError, first_line
from amortize_cli.base.settings import (
    CLASSES,
    DEFAULT_MEMORY_MIB,
    MAX_JOBS,
    SCHEME_OPTIONS,
    Settings,
    applies,
)
from amortize_cli.cli.paths import OUTPUT_FOLDER, PATH, PATH_OR_STDIN
from amortize_cli.runs.options import DEFAULT_CACHE, RunOptions

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _load_config(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    """Make the file's values the defaults, so that flags win and both are checked alike."""
    if path is None:
        return
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not a TOML file of settings ({first_line(error)})") from error
    options = {
        flag[2:].replace("-", "_"): option
        for option in ctx.command.params
        for flag in option.opts
        if flag.startswith("--") and option.expose_value
    }
    ctx.default_map = {}
    for key, value in content.items():
        option = options.get(key.lower().replace("-", "_"))
        if option is None or option.name is None:
            raise SettingsError(f"{path}: unknown setting {key!r}; use {', '.join(options)}")
        values = value if isinstance(value, list) else [value]
        if len(values) != 1 and not option.multiple:
            raise SettingsError(f"{path}: {key} takes one value here, not a list")
        # As text, a value is read exactly as the flag's would be: 1.5 is no whole number.
        texts = [str(item) for item in values]
        try:
            spelled = option.type_cast_value(ctx, texts if option.multiple else texts[0])
        except click.BadParameter as error:
            raise SettingsError(f"{path}: {key}: {error.message}") from error
        ctx.default_map[option.name] = spelled


config = click.option(
    "--config",
    type=PATH,
    metavar="FILE",
    is_eager=True,
    expose_value=False,
    callback=_load_config,
    help="A TOML file of these options. Flags win over it.",
)
corpus = together(
    click.argument("corpus", nargs=-1, required=True, type=PATH_OR_STDIN),
    click.option(
        "--constraints",
        type=PATH_OR_STDIN,
        metavar="FILE",
        help="A table of constraints by class_key, for a corpus that holds none.",
    ),
    click.option(
        "--keep",
        multiple=True,
        metavar="COLUMN",
        help="Take a column for a note, and copy it to any solutions. Repeatable.",
    ),
    click.option(
        "--on-error",
        type=click.Choice(["stop", "skip"], case_sensitive=False),
        default="stop",
        help="Stop at a bad row (default), or mark it invalid and go on.",
    ),
)
scheme_tuning = together(
    click.option(
        "--top-k",
        type=int,
        help="Frequent solutions among which top-k picks one. For the k best answers, use --best."
        "  [default: 10]",
    ),
    click.option(
        "--normalize",
        is_flag=True,
        help="Let thm1, thm2 and thm3 ignore positive scaling and shifts of one-hot groups.",
    ),
    click.option(
        "--classes",
        type=click.Choice(CLASSES, case_sensitive=False),
        help="Reuse between equal constraints (default), or only if class_key is equal too.",
    ),
    click.option("--seed", type=int, help="Seeds the baseline sample and net.  [default: 0]"),
)
answers = together(
    click.option(
        "--best", type=int, metavar="K", help="Give each program's K best answers, with their rank."
    ),
    click.option(
        "--min-distance",
        type=int,
        metavar="D",
        help="The least number of variables in which any two answers of a program differ."
        "  [default: 1]",
    ),
    click.option(
        "--gap",
        type=float,
        metavar="G",
        help="Stop a program once its answer is proven within this share of its |value|, "
        "such as 0.01. Its status is then feasible.",
    ),
)
cache_folder = click.option(
    "--cache",
    type=OUTPUT_FOLDER,
    metavar="DIR",
    help=f"The cache's folder.  [default: {DEFAULT_CACHE}]",
)
no_cache = click.option("--no-cache", is_flag=True, help="Start empty, and keep nothing on disk.")
reuse_own_answers = click.option(
    "--reuse-own-answers",
    is_flag=True,
    help="Also use what earlier runs learned from this corpus. The figures are then marked.",
)
effort = together(
    click.option(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="The most that one program takes, through all its stages.",
    ),
    click.option(
        "--jobs", type=click.IntRange(1, MAX_JOBS), default=1, metavar="N", help="Cores to use."
    ),
    click.option(
        "--memory",
        type=click.IntRange(1),
        default=DEFAULT_MEMORY_MIB,
        metavar="MIB",
        show_default=True,
        help="What each job may spend on keeping classes in memory.",
    ),
    click.option("--quiet", "-q", is_flag=True, help="Show no progress, and name no slow program."),
)


def typed(name: str) -> bool:
    """Tell whether an option was given as a flag, and not by --config or by default."""
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def drop_overridden(chosen: dict[str, Any], schemes: Sequence[str]) -> None:
    """Unset the settings of --config that a flag contradicts."""
    dropped = [
        name
        for name in SCHEME_OPTIONS
        if typed("scheme") and not any(applies(name, scheme) for scheme in schemes)
    ]
    if typed("best"):
        dropped.append("eps")
    if typed("eps") and chosen["eps"] not in (0, (0,)):
        dropped += ["best", "min_distance"]
    chosen.update(dict.fromkeys(name for name in dropped if not typed(name)))


def check_cache_folder(cache: Path) -> None:
    if cache.exists() and not cache.is_dir():
        raise InputError(f"{cache} is a file: --cache names a folder")


def run_options(**values: Any) -> RunOptions:
    """Check a command's values. A flag also overrides whatever in --config contradicts it."""
    chosen = {field.name: values.pop(field.name, None) for field in fields(Settings)}
    drop_overridden(chosen, [chosen["scheme"]])
    for one, other in (("cache", "no_cache"), ("resume", "force"), ("jobs", "scheduler")):
        if typed(one) != typed(other):
            values.pop(other if typed(one) else one, None)
    cache, in_memory = values.pop("cache", None), values.pop("no_cache", False)
    if in_memory and cache is not None:
        raise SettingsError("--cache and --no-cache contradict each other: pass only one")
    if cache is not None:
        check_cache_folder(cache)
    compiling_notice.disabled = values.get("quiet", False)
    cache = None if in_memory else cache or DEFAULT_CACHE
    return RunOptions(settings=Settings.from_options(**chosen), cache=cache, **values)
