"""What an act seems to do, from the words in its lower-case name."""

import re
from collections.abc import Callable

from apfsba.corpus.acts import Act

UNLISTED = "unlisted_act"
"""Stands for an act that was kept out of the alphabet. No policy may say it."""


def _words(pattern: str) -> Callable[[Act], bool]:
    regex = re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])")
    return lambda act: bool(regex.search(act.name))


asks = _words("req|request|reqmore|ask|elicit|prompt|select|repeat")
confirms = _words("conf|confirm|verify")
agrees = _words("^(affirm|yes|confirm|agree|accept)$")
denies = _words("^(negate|deny|no|disagree|reject)$")
leaves = _words("(good)?bye|farewell|hang_?up")
thanks = _words("thanks?|thankyou")
suggests = _words("offer|suggest|propose|recommend|alternative")
tells = _words("(inform|provide|give|tell|set)$")
chats = _words("hello|greet(ing)?|welcome(msg)?|ack|noworries|fallback|default|apology|sorry")
notes = _words("slot_was_(re)?set")
concludes = _words("offer|recommend|book(ed)?|reserved?|success|done|query|results?|submit|completed?")
forgets = _words("slot_was_reset")
indifferent = _words("dont.?care")
restarts = _words("start.?over|restart")
undoes = _words("cancel|refund|undo")
hands_over = _words("hand.?(off|over)$|escalate|(transfer|connect|route)(.to)?.(agent|human|operator|call)|^transfer$")
asks_again = _words("(repeat|rephrase|say.?again|pardon|not.?understood|fallback|utter_default)$")
declines = _words("can(no)?t|unable|unsupported|out.of.scope")
_bad_news = _words(
    r"can(no)?t.?help|no.?(offer|book|match|result|availabilit)[a-z]*"
    r"|^((utter|action|notify|say).)?no[_ -](?!input|problem|worries|thanks|speech|response)[a-z]+"
    r"|not.?(found|available|booked|reserved|paid|accepted|approved)|unavailable|fail(ed|ure)?|unsuccessful"
    r"|sold.?out|out.?of.?stock|fully.?booked|declined|denied|rejected|refused|insufficient"
)
_of_hearing = _words("asr|nlu|recognition|understand(ing)?")
_good_news = _words(
    "success(ful)?|succeeded|done|ok|booked|reserved|paid|completed?|confirmed|accepted|approved|granted|placed"
    "|received|sent|cancell?ed|refunded"
)
_findings = _words("found|results?|match(es)?|available|free|in.?stock|ready|offer|recommend|inform")
_negated = _words("no|not|none|nothing|never|zero|empty|already|error")
_echoes = _words("echo")
_binds = _words(
    "book(ing)?|offerbooked|reserv(e|ation)|pay(ment)?|purchase|buy|order|charge|transfer|submit|checkout|cancel|refund"
    "|(make|create|schedule).appointment"
)
_only_speaks = _words(
    "offer|utter|say|read|show|list|explain|check|status|info|help|form|loop|slot|validate|agent|human"
    "|find|search|look.?up|get|track|suggest|summary|details?|options?|policy|history"
)


def parts(act: Act) -> bool:
    return leaves(act) or thanks(act)


def reads_back(act: Act) -> bool:
    return confirms(act) or _echoes(act)


def refuses(act: Act) -> bool:
    """Whether it is the backend's bad news. A failure to understand the user is not."""
    return _bad_news(act) and not _of_hearing(act)


def succeeds(act: Act) -> bool:
    """Whether it says that something has been carried out."""
    return _good_news(act) and not (_negated(act) or _bad_news(act))


def finds(act: Act) -> bool:
    """Whether it gives what was looked for."""
    return _findings(act) and not (_negated(act) or _bad_news(act))


def commits(act: Act) -> bool:
    """Whether it binds the user or the backend, as a booking does, and is not just talk of one."""
    others = asks, confirms, tells, refuses, declines, hands_over, _only_speaks
    return _binds(act) and not any(kind(act) for kind in others)
