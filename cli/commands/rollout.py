"""Commands that control what live callers meet."""

import click

from apfsba.cli import arguments
from apfsba.cli.arguments import Choice, Share
from apfsba.cli.output import show
from apfsba.cli.parser import command


@command()
@click.argument("version", metavar="[N]", required=False, help="a version's number or tag")
@click.option("--share", type=Share(), help="of keyed conversations, like 0.2 or 20% (default: it grows from 10%)")
@click.option("--stop", is_flag=True, help="end the trial, and leave active as it is")
@arguments.force
def trial(version: str | None, share: float | None, stop: bool, force: bool) -> None:
    """Try a version on a share of the keyed conversations.

    Their outcomes promote or withdraw it. While active is held, one that wins waits for a promote. With no version,
    this shows the open trial.
    """
    from apfsba.cli.views import rollout as views
    from apfsba.operations import rollout

    if stop and (version or share is not None):
        raise click.UsageError("--stop takes no version and no share")
    if share is not None and not (version and share):
        raise click.UsageError("--share needs a version, and must be above 0")
    database = arguments.open_database()
    if version:
        result = rollout.start_trial(database, version, share, force=force)
    else:
        result = rollout.stop_trial(database) if stop else rollout.show(database)
    show(result, views.trial)


@command()
@click.option("--off", is_flag=True, help="let active move again")
def hold(off: bool) -> None:
    """Keep the active version where it is, while learning goes on.

    No dialogue is set aside. A trial that a session began ends.
    """
    from apfsba.cli.views import rollout as views
    from apfsba.operations import rollout

    show(rollout.hold(arguments.open_database(), not off), views.hold)


@command()
@click.option("--promotion", type=Choice(("auto", "manual")), help="with manual, only a person promotes or tries")
@click.option("--explore", type=Share(), help="the most keyed replies that may be explored, like 0.05; 0 turns it off")
def settings(promotion: str | None, explore: float | None) -> None:
    """Show or change how versions are promoted, and how much is explored."""
    from apfsba.cli.views import rollout as views
    from apfsba.operations import rollout

    database = arguments.open_database()
    unchanged = promotion is None and explore is None
    show(rollout.show(database) if unchanged else rollout.configure(database, promotion, explore), views.settings)
