"""What an act seems to do, from the words in its lower-case name."""

import re
from collections.abc import Callable

from apfsba.corpus.acts import Act


def _words(pattern: str) -> Callable[[Act], bool]:
    regex = re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])")
    return lambda act: bool(regex.search(act.name))


asks = _words("req|request|reqmore|ask|elicit|prompt|select|repeat")
confirms = _words("conf|confirm|verify")
agrees = _words("^(affirm|yes|confirm|agree|accept)$")
denies = _words("^(negate|deny|no|disagree|reject)$")
parts = _words("(good)?bye|farewell|hang_?up|thanks?|thankyou")
tells = _words("(inform|provide|give|tell|set)$")
chats = _words("hello|greet(ing)?|welcome(msg)?|ack|noworries|fallback|default|apology|sorry")
notes = _words("slot_was_(re)?set")
concludes = _words("offer|recommend|book(ed)?|reserved?|success|done|query|results?|submit|completed?")
refuses = _words(
    r"can(no)?t.?help|no.?(offer|book|match|result|availabilit)[a-z]*|^no[_ -](?!input|problem|worries)[a-z]+"
    r"|not.?(found|available)|unavailable|fail(ed|ure)?|sold.?out|out.?of.?stock"
)
succeeds = _words("success(ful)?|succeeded|done|ok|booked|reserved|paid|completed?|confirmed|(?<!not.)found|results?")
indifferent = _words("dont.?care")
restarts = _words("start.?over|restart")
undoes = _words("cancel|refund|undo")
_echoes = _words("echo")
_binds = _words(
    "book(ing)?|reserv(e|ation)|pay(ment)?|purchase|buy|order|charge|transfer|submit|checkout|cancel|refund"
)
_only_speaks = _words(
    "offer|utter|say|read|show|list|explain|check|status|info|help|form|loop|slot|validate|agent|human"
)


def reads_back(act: Act) -> bool:
    return confirms(act) or _echoes(act)


def commits(act: Act) -> bool:
    """Whether it binds the user or the backend, as a booking does, and is not just talk of one."""
    return _binds(act) and not any(kind(act) for kind in (asks, confirms, tells, refuses, _only_speaks))
