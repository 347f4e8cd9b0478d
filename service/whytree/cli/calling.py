"""What the commands that call the service share: the client, options and exit codes."""

import json
import re
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from whytree.cli.output import harmless
from whytree.client.client import DEFAULT_URL, Client
from whytree.client.errors import ServiceError, Unreachable, WhytreeError

Command = Callable[..., None]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
served_version = click.option(
    "--version", help="A number or an alias.  [default: production, or else latest]"
)
latest_version = click.option("--version", default="latest", show_default=True, help="A number or an alias.")
member = click.option("--tree", type=int, help="Which tree of an ensemble, from 0.")
output = click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="A file to write."
)

_REFUSED, _UNREACHABLE, _INTERRUPTED = 1, 3, 130


def calls_service(command: Command) -> Command:
    """Pass the command a client and the options that were given, and turn errors into exit codes."""

    @click.option("--url", help=f"The service.  [default: WHYTREE_URL, or else {DEFAULT_URL}]")
    @wraps(command)
    def run(url: str | None, **options: Any) -> None:
        given = {
            name: list(value) if isinstance(value, tuple) else value
            for name, value in options.items()
            if value not in (None, (), {})
        }
        try:
            with Client(url) as client:
                command(client, **given)
        except Unreachable as error:
            raise _failure(str(error), _UNREACHABLE) from error
        except ServiceError as error:
            hint = " Put the key in WHYTREE_KEY." if error.status == 401 else ""
            raise _failure(error.detail + hint, _REFUSED) from error
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough
        except (WhytreeError, OSError) as error:
            raise _failure(str(error), _REFUSED) from error
        except KeyboardInterrupt as interrupt:
            raise _failure("Interrupted.", _INTERRUPTED) from interrupt

    return run


def _failure(message: str, exit_code: int) -> click.ClickException:
    failure = click.ClickException(harmless(message))
    failure.exit_code = exit_code  # type: ignore[misc]
    return failure


def pairs(*names: str, help: str, read: Callable[[str], Any] = str) -> Callable[[Command], Command]:
    """A repeatable option NAME=VALUE, which arrives as a dict."""

    def collect(_context: click.Context, _option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
        return read_pairs(texts, read)

    return click.option(*names, multiple=True, metavar="NAME=VALUE", callback=collect, help=help)


def read_pairs(texts: Iterable[str], read: Callable[[str], Any]) -> dict[str, Any]:
    values = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(f"Write '{harmless(text)}' as NAME=VALUE.")
        if name in values:
            raise click.BadParameter(f"'{harmless(name)}' is given twice. Keep one.")
        values[name] = read(value)
    return values


def json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def json_file(_context: click.Context, _option: click.Parameter, file: Path | None) -> dict[str, Any] | None:
    """A callback that gives the object in a JSON file."""
    try:
        document = None if file is None else json.loads(file.read_bytes())
    except ValueError as error:
        raise click.BadParameter(f"It is not JSON: {harmless(str(error))}") from error
    if file is not None and not isinstance(document, dict):
        raise click.BadParameter("It must hold one JSON object.")
    return document


dictionary = click.option(
    "--dictionary",
    type=FILE,
    callback=json_file,
    help="A JSON file of columns' labels, units and reason codes.",
)
description = click.option("--description", help="A note on the new version.")
params = pairs(
    "-p", "--param", "params", read=json_or_text, help="A parameter, such as max_depth=3. Repeatable."
)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator. The help lists them in this order."""

    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def _moment(time_of_day: str) -> Callable[[str], str]:
    return lambda text: f"{text}T{time_of_day}" if re.fullmatch(r"\d{4}-\d\d-\d\d", text) else text


period = together(
    click.option(
        "--since", type=_moment("00:00:00"), metavar="TIME", help="From this day or time on, in UTC."
    ),
    click.option(
        "--until", type=_moment("23:59:59.999999"), metavar="TIME", help="Up to and including this one."
    ),
)

# The overrides for how a file is read.
reading_options = together(
    click.option("--encoding", help="The file's encoding, such as cp1251."),
    click.option("--delimiter", help="One character, `tab` or `space`."),
    click.option("--quote", help="' if single quotes enclose cells too, or else \"."),
    click.option("--decimal", help="The decimal mark."),
    click.option("--header-row", type=int, help="The line with the names, from 1; 0 for none."),
    click.option("--header-rows", type=int, help="How many rows the header has."),
    click.option("--keep-all", is_flag=True, default=None, help="Take notes and totals as data."),
    click.option("--sheet", help="A workbook's sheet."),
    click.option("--date-order", help="dmy or mdy."),
    click.option("--last-year", type=int, help="The latest year that two digits stand for."),
    click.option(
        "--missing", multiple=True, help="Text that means missing, or COLUMN:TEXT for one column. Repeatable."
    ),
    click.option("--type", multiple=True, metavar="COLUMN:TYPE", help="A column's type. Repeatable."),
)
