"""Click's commands as this program has them: `--db` anywhere, help by purpose, and short complaints."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from apfsba.cli.output import JSON, plain

DATABASE = "apfsba.db"
"""The key in a context's `meta` for the last `--db` on the line."""

PATH = click.Path(readable=False)
"""Completes as a path. Whatever opens it says what is wrong with it."""
PATH_OBJECT = click.Path(readable=False, path_type=Path)

_NEGATIVE_NUMBER = re.compile(r"-\d*\.?\d+")


class LogOption(click.Option):
    """An option that help lists under "Options for logs"."""


class ArgumentsFlag(click.Option):
    """A flag to which the command's arguments belong, so that `--flag=x` means `--flag x`."""


class Command(click.Command):
    def __init__(self, name: str, *, json: bool = True, exclusive: Sequence[str] = (), **settings: Any) -> None:
        super().__init__(name, add_help_option=False, **settings)
        self.exclusive = exclusive
        database = "the database (default: $APFSBA_DB, or apfsba.db)"
        self.params.append(_shared("--db", DATABASE, type=PATH, metavar="FILE", help=database))
        if json:
            self.params.append(_shared("--json", JSON, is_flag=True, help="print the result as JSON"))
        self.params.append(printing(["-h", "--help"], click.Context.get_help, "show this help and exit"))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if ctx.resilient_parsing:  # The shell is completing an unfinished line.
            return super().parse_args(ctx, args)
        ctx.allow_extra_args = True
        extra = super().parse_args(ctx, self._options_first(ctx, args))
        if extra and not isinstance(self, click.Group):
            ctx.fail(f"unrecognized arguments: {' '.join(extra)}")
        given = [name for name in self.exclusive if ctx.get_parameter_source(name) is click.ParameterSource.COMMANDLINE]
        if len(given) > 1:
            ctx.fail(f"--{given[1]} is not allowed with --{given[0]}")
        return extra

    def _options_first(self, ctx: click.Context, args: list[str]) -> list[str]:
        """The same line as `OPTIONS -- ARGUMENTS`.

        Left alone, Click would take the id -5 for an option, and `--db --paper` for a file named "--paper".
        """
        known = {flag: param for param in self.params if isinstance(param, click.Option) for flag in param.opts}
        options: list[str] = []
        arguments: list[str] = []
        words = iter(args)
        for word in words:
            flag, equals, value = word.partition("=")
            option = known.get(flag)
            if word == "--":
                arguments.extend(words)
            elif option is None and not _is_option(word):
                arguments.append(word)
                if not ctx.allow_interspersed_args:  # The rest is a subcommand's.
                    arguments.extend(words)
            elif equals and isinstance(option, ArgumentsFlag):
                options.append(flag)
                arguments.append(value)
            elif option is None or option.is_flag or equals:
                options.append(word)
            elif _is_option(value := next(words, "--")):
                ctx.fail(f"{flag} needs a value")
            else:
                options += [flag, value]
        return [*options, "--", *arguments]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [param for param in self.params if isinstance(param, click.Option)]
        for heading, for_logs in (("Options", False), ("Options for logs", True)):
            rows = [option.get_help_record(ctx) for option in options if isinstance(option, LogOption) == for_logs]
            _write_section(formatter, heading, list(filter(None, rows)))


class Group(Command, click.Group):
    """Commands under headings that say what they are for."""

    def __init__(self, name: str, sections: Mapping[str, Sequence[click.Command]], **settings: Any) -> None:
        super().__init__(
            name,
            commands=[command for section in sections.values() for command in section],
            callback=_require_command,
            invoke_without_command=True,
            subcommand_metavar="COMMAND ...",
            json=False,
            **settings,
        )
        self.sections = sections

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_options(ctx, formatter)
        width = max(map(len, self.commands))
        for heading, commands in self.sections.items():
            rows = [(f"{command.name:{width}}", (command.help or "").partition("\n")[0]) for command in commands]
            _write_section(formatter, heading, rows)


def command(
    name: str | None = None, *, json: bool = True, exclusive: Sequence[str] = ()
) -> Callable[[Callable[..., None]], Command]:
    """Make a function a command, with `--db` and `--json`. The first line of its docstring is its summary.

    At most one of the options named in `exclusive` may be given.
    """
    return click.command(name, cls=Command, json=json, exclusive=exclusive)


def printing(flags: Sequence[str], text: Callable[[click.Context], str], help: str) -> click.Option:
    """A flag that prints a text instead of running the command."""

    def print_and_exit(ctx: click.Context, _: click.Parameter, given: bool) -> None:
        if given and not ctx.resilient_parsing:
            print(text(ctx), flush=True)  # `click.echo` would bypass the stand-ins for an ASCII terminal.
            ctx.exit()

    return click.Option(flags, is_flag=True, is_eager=True, expose_value=False, callback=print_and_exit, help=help)


def complaint(error: click.UsageError) -> str:
    """The cause of a mistake, without the screenful of usage that would bury it."""
    if isinstance(error, click.exceptions.NoArgsIsHelpError):
        return error.format_message()
    return f"error: {plain(_cause(error))}\nSee `{error.ctx.command_path if error.ctx else 'apfsba'} --help`."


def _cause(error: click.UsageError) -> str:
    if isinstance(error, click.NoSuchCommand):
        return f"there is no command '{error.command_name}'{_closest(error.possibilities)}"
    if isinstance(error, click.NoSuchOption):
        return f"there is no option '{error.option_name}'{_closest(error.possibilities)}"
    if isinstance(error, click.BadParameter) and error.param:
        name = error.param.opts[0] if isinstance(error.param, click.Option) else error.param.human_readable_name
        if isinstance(error, click.MissingParameter):
            return f"an argument is required: {name}"
        return f"argument {name}: {error.message}"
    return error.format_message()


def _closest(names: Sequence[str] | None) -> str:
    return f"; the closest is '{names[0]}'" if names else ""


def _shared(flag: str, key: str, **settings: Any) -> click.Option:
    """An option whose value goes to `meta`, which a command shares with the groups before it."""

    def keep(ctx: click.Context, _: click.Parameter, value: object) -> None:
        if value is not None:
            ctx.meta[key] = value

    return click.Option([flag], expose_value=False, callback=keep, **settings)


def _require_command() -> None:
    ctx = click.get_current_context()
    if ctx.invoked_subcommand is None:
        raise click.exceptions.NoArgsIsHelpError(ctx)


def _is_option(word: str) -> bool:
    return word.startswith("-") and word != "-" and " " not in word and not _NEGATIVE_NUMBER.fullmatch(word)


def _write_section(formatter: click.HelpFormatter, heading: str, rows: Sequence[tuple[str, str]]) -> None:
    if rows:
        with formatter.section(heading):
            formatter.write_dl(rows)
