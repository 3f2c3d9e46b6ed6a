"""Commands that look into versions."""

from argparse import Namespace

from apfsba import limits
from apfsba.cli import arguments
from apfsba.cli.arguments import Commands, whole
from apfsba.cli.json_output import as_json
from apfsba.cli.output import progress_bar, show


def register(commands: Commands) -> None:
    parser = commands.add("diff", diff)
    parser.add_argument("a", metavar="A", help="the version to start from, by its number or tag")
    parser.add_argument("b", metavar="B", help="the version to compare with it")
    parser.add_argument("--policy", metavar="SPEC", help="one policy for both (default: the one that each serves)")
    parser.add_argument("--top", type=whole(0), default=5, metavar="N", help="decisions and edges to list (default: 5)")
    arguments.add_users(parser)
    as_made = "(default: as when the newer version was made)"
    size = whole(1, limits.SIMULATED_DIALOGUES)
    parser.add_argument("--dialogues", type=size, metavar="N", help=f"dialogues to simulate with each {as_made}")
    parser.add_argument("--seed", type=whole(0), metavar="N", help=f"the seed of the simulation {as_made}")
    parser = commands.add("simulate", simulate)
    arguments.add_version(parser)
    parser.add_argument("--policy", metavar="SPEC", help="such as mp (default: the one that the version serves)")
    arguments.add_users(parser)
    parser.add_argument("--dialogues", type=whole(1, 10_000), default=3, metavar="N", help="how many (default: 3)")
    parser.add_argument("--failures", action="store_true", help="show only dialogues that fail the task")
    arguments.add_seed(parser)
    parser = commands.add("graph", graph)
    arguments.add_version(parser)
    parser.add_argument("--edges", type=whole(1), default=30, metavar="N", help="how many to draw (default: 30)")
    parser.add_argument("--model", choices=("manager", "user"), default="manager", help="which (default: manager)")


def diff(args: Namespace) -> None:
    """Show what changed between two versions, and what it did to simulated TC and ADL."""
    from apfsba.cli.views import difference
    from apfsba.operations import inspection

    database, names = arguments.open_database(args), (args.a, args.b)
    with progress_bar() as bar:
        result = inspection.diff(database, names, args.policy, args.users, args.dialogues, args.seed, args.top, bar)
    show(args, result, difference.diff)


def simulate(args: Namespace) -> None:
    """Print sample dialogues with simulated users."""
    from apfsba.cli.views import samples
    from apfsba.operations import inspection

    options = args.version, args.policy, args.users, args.dialogues, args.seed, args.failures
    show(args, inspection.simulate(arguments.open_database(args), *options), samples.simulation)


def graph(args: Namespace) -> None:
    """Print the most travelled part of a version as Graphviz DOT.

    To draw it: apfsba graph | dot -Tsvg > graph.svg
    """

    from apfsba.cli.views import dot
    from apfsba.operations import inspection

    result = inspection.graph(arguments.open_database(args), args.version, args.model, args.edges)
    print(as_json(result) if args.json else "\n".join(dot.graph(result)))
