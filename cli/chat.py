"""The prompt of `apfsba chat`."""

import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from apfsba.api import Conversation, InputError
from apfsba.cli.output import note, plain, print_view
from apfsba.cli.views import chat as views
from apfsba.cli.views import explanation
from apfsba.cli.views.parts import View, line
from apfsba.corpus.context_fields import checked_signals
from apfsba.corpus.dialogue import Dialogue
from apfsba.corpus.readers import cells, context_cells
from apfsba.serving.conversation import Explanation
from apfsba.serving.typos import corrected


class Chat:
    def __init__(self, start: Callable[..., Conversation]) -> None:
        self._start, self._conversation = start, start()
        self._why: Explanation  # Of the latest decision; `run` begins with one.
        self._allowed: tuple[str, ...] | None = None
        self._likely: list[tuple[tuple[str, ...], float]] = []

    def run(self) -> None:
        """Take lines until `quit` or the end of the input."""
        if sys.stdin.isatty():
            with suppress(ImportError):
                import_module("readline")  # Gives `input` its editing and history.
        print_view(views.opening(self._conversation.version, self._conversation.policy))
        print_view(self._decide())
        with suppress(EOFError):
            while (text := self._meant(_ask())) not in ("quit", "/quit"):
                try:
                    print_view(self._take(text))
                except InputError as error:
                    note(f"error: {error}")
        print()

    def _meant(self, text: str) -> str:
        """Other words for commands count as those, unless users in the logs say them."""
        if text in self._conversation.known_acts("user"):
            return text
        return {"help": "?", "exit": "quit"}.get(text.removeprefix("/"), text)

    def _take(self, text: str) -> View:
        command = text.removeprefix("/")
        if command == "why":
            yield from explanation.decision(self._why)
        elif command == "?":
            yield from views.commands(self._conversation.known_acts("user"))
        elif command == "new":
            self._conversation = self._start()
            yield from self._decide()
        elif command == "submit":
            yield line("Queued for the next session." if self._conversation.submit() else "It is already queued.")
        elif command.startswith("system:"):
            yield from self._overrule(command.removeprefix("system:"))
        elif command.startswith("allowed:"):
            self._allowed = context_cells.allowed(command.removeprefix("allowed:"))
            yield views.allowed(self._allowed)
        elif text.startswith("/"):
            raise InputError("there is no such command; ? lists them")
        elif len(self._conversation.turns) % 2 == 0:
            raise InputError("the dialogue is over; type why, submit, new or quit")
        else:
            text, signals = context_cells.split_signals(text)
            said = self._chosen(int(text)) if text.isdecimal() and len(text) < 9 else self._typed("user", text)
            self._conversation.hear(said, signals=checked_signals(signals))
            yield from views.heard(text, said, self._conversation.known_acts("user"))
            yield from self._decide()

    def _chosen(self, number: int) -> tuple[str, ...]:
        if not 1 <= number <= len(self._likely):
            raise InputError(f"choose a number from 1 to {len(self._likely)}, or type acts")
        return self._likely[number - 1][0]

    def _typed(self, speaker: str, text: str) -> tuple[str, ...]:
        if (text := text.strip()).startswith("!"):
            return cells.turn(speaker, text[1:]).acts
        known = self._conversation.known_acts(speaker)
        return tuple(corrected(act, known) for act in cells.turn(speaker, text).acts)

    def _decide(self) -> View:
        self._why = self._conversation.explanation(allowed=self._allowed)
        if not self._why.reply.end:
            self._conversation.say(self._why.reply.acts)
        yield from views.reply(self._why.reply)
        yield from self._offer()

    def _overrule(self, text: str) -> View:
        """Replace the manager's latest turn, as an application does with its backend's news."""
        said, turns = self._typed("system", text), self._conversation.turns
        earlier = Dialogue(turns, contexts=self._conversation.contexts).to_record()["turns"]
        self._conversation = self._start(earlier[: len(turns) // 2 * 2])
        self._conversation.say(said, allowed=None if self._allowed is None else self._allowed + said)
        yield views.turn("system", said)
        yield from self._offer()

    def _offer(self) -> View:
        self._likely = self._conversation.likely() if len(self._conversation.turns) % 2 else []
        return views.choices(self._likely)


def _ask() -> str:
    try:
        text = input("you> ").strip()
    except UnicodeDecodeError:
        raise InputError("the input is not text in the terminal's encoding") from None
    if not sys.stdin.isatty():
        print(plain(text))
    return text
