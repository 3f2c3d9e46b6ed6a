"""Commands that look into versions."""

import click

from apfsba import limits
from apfsba.cli import arguments
from apfsba.cli.arguments import Choice, Whole, number
from apfsba.cli.json_output import as_json
from apfsba.cli.output import progress_bar, show, wants_json
from apfsba.cli.parser import command

_AS_MADE = "(default: as when the newer version was made)"


@command()
@click.argument("a", help="the version to start from, by its number or tag")
@click.argument("b", help="the version to compare with it")
@click.option("--policy", metavar="SPEC", help="one policy for both (default: the one that each serves)")
@number("--top", Whole(0), 5, "decisions and edges to list")
@arguments.users
@click.option(
    "--dialogues", type=Whole(1, limits.SIMULATED_DIALOGUES), help=f"dialogues to simulate with each {_AS_MADE}"
)
@click.option("--seed", type=Whole(0), help=f"the seed of the simulation {_AS_MADE}")
def diff(
    a: str, b: str, policy: str | None, top: int, users: str | None, dialogues: int | None, seed: int | None
) -> None:
    """Show what changed between two versions, and what it did to simulated TC and ADL."""
    from apfsba.cli.views import difference
    from apfsba.operations import inspection

    database = arguments.open_database()
    with progress_bar() as progress:
        result = inspection.diff(database, (a, b), policy, users, dialogues, seed, top, progress)
    show(result, difference.diff)


@command()
@arguments.version
@click.option("--policy", metavar="SPEC", help="such as mp (default: the one that the version serves)")
@arguments.users
@number("--dialogues", Whole(1, 10_000), 3, "how many")
@click.option("--failures", is_flag=True, help="show only dialogues that fail the task")
@arguments.seed()
def simulate(
    version: str | None, policy: str | None, users: str | None, dialogues: int, failures: bool, seed: int
) -> None:
    """Print sample dialogues with simulated users."""
    from apfsba.cli.views import samples
    from apfsba.operations import inspection

    result = inspection.simulate(arguments.open_database(), version, policy, users, dialogues, seed, failures)
    show(result, samples.simulation)


@command()
@arguments.version
@number("--edges", Whole(1), 30, "how many to draw")
@click.option("--model", type=Choice(("manager", "user")), default="manager", help="which (default: manager)")
def graph(version: str | None, edges: int, model: str) -> None:
    """Print the most travelled part of a version as Graphviz DOT.

    To draw it: apfsba graph | dot -Tsvg > graph.svg
    """
    from apfsba.cli.views import dot
    from apfsba.operations import inspection

    result = inspection.graph(arguments.open_database(), version, model, edges)
    print(as_json(result) if wants_json() else "\n".join(dot.graph(result)))
