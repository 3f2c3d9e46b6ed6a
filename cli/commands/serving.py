"""Commands that put a version to work, and ask it for its reasons."""

import json
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from apfsba import limits
from apfsba.cli import arguments
from apfsba.cli.arguments import Whole
from apfsba.cli.output import log_to_stderr, note, show, wants_json
from apfsba.cli.parser import PATH, command
from apfsba.errors import InputError, excerpt

if TYPE_CHECKING:
    from apfsba.api import Conversation

_policy = click.option(
    "--policy", metavar="SPEC", help="such as mp or tcp:depth=5,beta=0.5 (default: the one that the version serves)"
)
_seed = arguments.seed("of a policy that draws")


@command()
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="where to listen (default: 127.0.0.1)")
@click.option("--port", type=Whole(0, 65_535), default=8000, help="0 takes any free one (default: 8000)")
@click.option(
    "--token-file",
    type=PATH,
    metavar="FILE",
    help="holds the bearer token that callers must send (default: $APFSBA_TOKEN); needed off loopback",
)
def serve(host: str, port: int, token_file: str | None) -> None:
    """Answer conversations over HTTP, and queue finished ones, until stopped.

    It follows promotions and rollbacks as they happen. The page /docs describes the requests.
    """
    from apfsba.serving.http import server

    as_json = wants_json()

    def announce(url: str, port: int) -> None:
        print(json.dumps({"url": url, "port": port}) if as_json else f"listening on {url}", flush=True)

    log_to_stderr()
    server.serve(arguments.open_database(), host, port, _token(token_file), announce)


def _token(token_file: str | None) -> str | None:
    if token_file:
        with Path(token_file).open(encoding="utf-8-sig", errors="replace") as file:
            token = file.read(2_000)
    elif not (token := os.environ.get("APFSBA_TOKEN", "")):
        return None
    if not re.fullmatch(r"[!-~]{1,1000}", token.strip()):
        where = token_file or "APFSBA_TOKEN"
        raise InputError(f"{where}: a token is one word of ASCII, from 1 to 1,000 characters")
    return token.strip()


@command(json=False)
@arguments.version
@_policy
@_seed
def chat(version: str | None, policy: str | None, seed: int) -> None:
    """Talk to the manager in the terminal, as its user.

    Type acts or choose among the likely ones; `why` explains a decision. Nothing is stored unless you `submit`.
    """
    from functools import partial

    from apfsba.api import Service
    from apfsba.cli.chat import Chat

    service = Service(arguments.database_path())
    pinned = service.start(version=version).version
    Chat(partial(service.start, version=pinned, policy=policy, seed=seed)).run()


_turns = click.argument(
    "turns", nargs=-1, metavar="[TURN...]", help='such as "user: inform(day=Monday), affirm @ confidence=0.4"'
)
_file = click.option(
    "--file", type=PATH, metavar="FILE", help='the earlier turns, as a JSON object with "turns"; - for stdin'
)


@command()
@_turns
@_file
@click.option("--allowed", metavar="ACTS", help='the acts that it may say now, such as "confirm(day), request(time)"')
@arguments.version
@_policy
@_seed
def explain(
    turns: tuple[str, ...], file: str | None, allowed: str | None, version: str | None, policy: str | None, seed: int
) -> None:
    """Show what the manager would do next in a dialogue, and why.

    Give the turns so far, ending with the user's. With none, it explains the opening.
    """
    from apfsba.api import Service
    from apfsba.cli.views import explanation
    from apfsba.corpus.readers import context_cells

    record = _record_in(file) if file else {"turns": []}
    conversation = Service(arguments.database_path()).start(record["turns"], version=version, policy=policy, seed=seed)
    _play(conversation, turns)
    acts = record.get("allowed") if allowed is None else context_cells.allowed(allowed)
    show(conversation.explanation(allowed=acts), explanation.with_entry)


@command()
@_turns
@_file
@click.option("--say", required=True, metavar="ACTS", help='the right reply, such as "apologise, request(day)"')
@click.option("--when", multiple=True, metavar="TEST", help='only while this holds, such as "confidence < 0.5"')
@arguments.force
def fix(turns: tuple[str, ...], file: str | None, say: str, when: tuple[str, ...], force: bool) -> None:
    """Fix what the manager says after these turns, at once and for later versions too.

    It adds a [[reply]] to the stored task. Give the turns as for `explain`.
    """
    from apfsba.api import Service
    from apfsba.cli.views import changes
    from apfsba.corpus.context import bare_act
    from apfsba.corpus.readers import cells
    from apfsba.operations.amendment import add_reply
    from apfsba.tasks.amendments import reply_entry, unguarded
    from apfsba.tasks.signal_tests import parse_test

    conversation = Service(arguments.database_path()).start(_record_in(file)["turns"] if file else [])
    _play(conversation, turns)
    grounds = conversation.explanation().grounds
    state = grounds.state
    for test in when:
        if not parse_test(test).holds(grounds.signals):
            raise InputError(
                f'{excerpt(test)} does not hold here; add the signal, as in "user: affirm @ confidence=0.4"'
            )
    acts = cells.turn("system", say).acts
    entry = reply_entry(grounds.task, state.system, state.user, state.attributes, acts, grounds.turns, when)
    show(add_reply(arguments.open_database(), entry, force=force), changes.amend)
    known = set(map(bare_act, conversation.known_acts("system")))
    for act in (act for act in acts if bare_act(act) not in known):
        note(f"warning: no log holds {excerpt(act)}, so check that your application can carry it out")
    for act in unguarded(grounds.task, acts, state.attributes):
        note(f"warning: a fixed reply overrides the contract, so give it an `if` that keeps {excerpt(act)} to once")


def _play(conversation: "Conversation", turns: tuple[str, ...]) -> None:
    from apfsba.cli import typed
    from apfsba.corpus.dialogue import USER

    for turn in map(typed.turn, turns):
        if turn.speaker == USER:
            conversation.hear(turn.acts, signals=turn.context.signals)
        else:
            conversation.say(turn.acts)


def _record_in(name: str) -> dict[str, Any]:
    with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
        data = file.read(limits.RECORD_CHARACTERS + 1)
    limits.within(len(data), limits.RECORD_CHARACTERS, "bytes in a dialogue")
    try:
        record = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: not one JSON object: {error}") from None
    if not isinstance(record, dict) or not isinstance(record.get("turns"), list):
        raise InputError(f'{name}: a dialogue is an object with a list of "turns"')
    return record
