"""Commands that put a version to work, and ask it for its reasons."""

import json
import os
import re
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from apfsba import limits
from apfsba.cli import arguments
from apfsba.cli.arguments import Commands, whole
from apfsba.cli.output import log_to_stderr, show
from apfsba.errors import InputError, excerpt

if TYPE_CHECKING:
    from apfsba.api import Conversation


def register(commands: Commands) -> None:
    parser = commands.add("serve", serve)
    parser.add_argument("--host", default="127.0.0.1", metavar="ADDRESS", help="where to listen (default: 127.0.0.1)")
    port = "0 takes any free one (default: 8000)"
    parser.add_argument("--port", type=whole(0, 65_535), default=8000, metavar="N", help=port)
    token = "holds the bearer token that callers must send (default: $APFSBA_TOKEN); needed off loopback"
    parser.add_argument("--token-file", metavar="FILE", help=token)
    _add_manager(commands.add("chat", chat, json=False))
    parser = commands.add("explain", explain)
    parser.add_argument("turns", nargs="*", metavar="TURN", help='such as "user: inform(day=Monday), affirm"')
    parser.add_argument("--file", metavar="FILE", help='the earlier turns, as a JSON object with "turns"; - for stdin')
    _add_manager(parser)


def _add_manager(parser: ArgumentParser) -> None:
    arguments.add_version(parser)
    policy = "such as mp or tcp:depth=5,beta=0.5 (default: the one that the version serves)"
    parser.add_argument("--policy", metavar="SPEC", help=policy)
    arguments.add_seed(parser, "of a policy that draws")


def serve(args: Namespace) -> None:
    """Answer conversations over HTTP, and queue finished ones, until stopped.

    It follows promotions and rollbacks as they happen. The page /docs describes the requests.
    """
    from apfsba.serving.http import server

    def announce(url: str, port: int) -> None:
        print(json.dumps({"url": url, "port": port}) if args.json else f"listening on {url}", flush=True)

    log_to_stderr()
    server.serve(arguments.open_database(args), args.host, args.port, _token(args), announce)


def _token(args: Namespace) -> str | None:
    if args.token_file:
        with Path(args.token_file).open(encoding="utf-8-sig", errors="replace") as file:
            token = file.read(2_000)
    elif not (token := os.environ.get("APFSBA_TOKEN", "")):
        return None
    if not re.fullmatch(r"[!-~]{1,1000}", token.strip()):
        where = args.token_file or "APFSBA_TOKEN"
        raise InputError(f"{where}: a token is one word of ASCII, from 1 to 1,000 characters")
    return token.strip()


def chat(args: Namespace) -> None:
    """Talk to the manager in the terminal, as its user.

    Type acts or choose among the likely ones; `why` explains a decision. Nothing is stored unless you `submit`.
    """
    from functools import partial

    from apfsba.api import Service
    from apfsba.cli.chat import Chat

    service = Service(arguments.database_path(args))
    version = service.start(version=args.version).version
    Chat(partial(service.start, version=version, policy=args.policy, seed=args.seed)).run()


def explain(args: Namespace) -> None:
    """Show what the manager would do next in a dialogue, and why.

    Give the turns so far, ending with the user's. With none, it explains the opening.
    """
    from apfsba.cli.views import explanation

    show(args, _so_far(args).explanation(), explanation.decision)


def _so_far(args: Namespace) -> "Conversation":
    from apfsba.api import Service
    from apfsba.corpus.dialogue import SYSTEM
    from apfsba.corpus.readers import cells

    earlier = _turns_in(args.file) if args.file else []
    service = Service(arguments.database_path(args))
    conversation = service.start(earlier, version=args.version, policy=args.policy, seed=args.seed)
    for text in args.turns:
        speaker, colon, acts = text.partition(":")
        if not colon:
            raise InputError(f'{excerpt(text)} names no speaker; write a turn like "user: affirm" or "system: welcome"')
        turn = cells.turn(speaker, acts)
        (conversation.say if turn.speaker == SYSTEM else conversation.hear)(turn.acts)
    return conversation


def _turns_in(name: str) -> list[Any]:
    with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
        data = file.read(limits.RECORD_CHARACTERS + 1)
    limits.within(len(data), limits.RECORD_CHARACTERS, "bytes in a dialogue")
    try:
        record = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name}: not one JSON object: {error}") from None
    if not isinstance(record, dict) or not isinstance(turns := record.get("turns"), list):
        raise InputError(f'{name}: a dialogue is an object with a list of "turns"')
    return turns
