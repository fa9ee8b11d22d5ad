"""What the verb in a tool's name says that it does."""

import re
from collections.abc import Sequence

from graphmem.runs.tools.ids import words
from graphmem.values.lexical import singular

# These bring a new thing into being, whose id the result gives.
MAKING = frozenset(
    """add book buy charge create deposit insert invite make place post purchase register reserve schedule send submit
    transfer upload withdraw""".split()
)
# These change some fields, and say nothing of a thing's status.
EDITING = frozenset(
    """adjust amend append attach change detach edit modify patch put rename replace save set update upsert
    write""".split()
)
CHANGING = (MAKING | EDITING) | frozenset(
    """accept acknowledge activate apply approve archive assign ban block cancel checkin checkout close commit complete
    confirm deactivate decline decrease delete deny deploy destroy disable dismiss dispatch dispute downgrade enable
    enroll escalate exchange extend freeze fulfil fulfill fund grant increase install kill lock mark merge move pause
    pay promote provision publish reactivate reassign rebook reboot redeem refuel refund reject remove renew reopen
    reschedule reset resolve restart restore resume return revert revoke roll rollback rotate scale ship start stop
    subscribe suspend terminate toggle transition unarchive unassign unblock unfreeze uninstall unlock unsubscribe
    upgrade void waive admit allocate authorize cordon deallocate discharge drain expire forgive invalidate mute
    postpone prescribe purge redeploy refill reinstate relocate replenish rerun respond restock rsvp settle snooze
    unlink unmute unpublish unshare""".split()
)
LOOKING = frozenset(
    """browse check count describe fetch find get inspect list look lookup preview query read retrieve search show track
    view""".split()
)
# These are no look-ups, and yet seldom change what they are given.
NEUTRAL = frozenset(
    """aggregate analyse analyze assess audit authenticate benchmark calculate categorize classify compare compute
    convert correlate detect diagnose diff discover display download enumerate estimate evaluate examine explain explore
    export extract forecast generate identify investigate load locate measure monitor navigate normalize observe parse
    peek ping poll predict print probe profile quote recognize recommend render research scan screenshot simulate study
    suggest summarise summarize tail test tokenize trace translate validate verify visualize watch""".split()
)
# These are verbs where a name begins with them. The second lot may just as well begin a noun, as in `store_hours`.
_LEADING = frozenset(
    """abandon abort ack adopt annul appoint arm associate attend begin bind blacklist boost borrow bounce bring
    broadcast bump burn capture cast clean clear clone combine compress configure connect consume cool copy correct cut
    decrement deduct defer deliver demote dial dim disband discard discontinue divert donate downvote eject embed empty
    encrypt engage enlist enqueue enrol enter erase evict exclude expedite expel failover fill fix flush follow
    force forget fork forward give halt hide hire ignore import increment ingest inject join kick launch leave lend
    lift lower mint mount nudge offboard onboard override pin prepare prune punch push quarantine raise react recall
    recover reduce reimburse remind repay retire retract retry reverse scrap seal sell serve shrink shut shutdown
    silence skip spawn strike swap sweep switchover sync take throttle transmit trash trim tune turn undo upvote wake
    warn whitelist wipe""".split()
)
_LEADING_OR_NOUNS = frozenset(
    """alert appeal award backup bid bill board bookmark call claim clock comment credit debit draft drop email
    end favorite favourite feed file fire flag grade hand heat hold issue label lease like link log mail message offer
    order pack page park pick plant play pledge power process queue rate record release rent repair reply report
    request reward route seat share shift sign snapshot spend split stake star store switch tag text tip top
    trade train trigger vote water wire""".split()
)
_ALSO_ALONE = frozenset("flag hold pack release share sign".split())
# With these an agent moves about, or steers its own run.
_OF_THE_AGENT = frozenset("answer ask click delegate done final finish hover press scroll sleep think wait".split())
# What makes a verb of a word, and the nouns that end so all the same.
_MADE_A_VERB = re.compile(r"[a-z]{3,}(?:ize|ify)|[a-z]{4,}(?:ate|alise|orise|itise)")
_NOUNS_LIKE_VERBS = frozenset(
    """affiliate approximate candidate certificate climate coordinate corporate design graduate immediate intermediate
    mandate prefix preset private shopify spotify netlify template""".split()
)
_REVERSING = re.compile(r"(?:un|re|de|dis|pre)([a-z]{3,})")
_ACKNOWLEDGES = re.compile(
    r"""\W*(?:(?:status|result)\W+)?(?:done|success(?:ful)?|succeeded|ok(?:ay)?|accepted|queued)(?:\W+true)?\W*""",
    re.IGNORECASE,
)
_ALSO_NOUNS = frozenset(
    "book charge deploy discharge dispute exchange purchase refill refund restock return rsvp transfer upgrade".split()
)
# What a name ends in when such a word is a noun, as in `refund_status`.
_VIEWS = frozenset("status details detail info history summary policy eligibility options logs lookup search".split())
_READINGS = _VIEWS | frozenset(
    """availability balance body content cost data estimate fee forecast health information length level limit metadata
    price quality quote rate size state stats thread time total tracking tree usage""".split()
)
_IRREGULAR = {"pay": "paid", "send": "sent", "freeze": "frozen", "deny": "denied", "buy": "bought"}


def verb_of(name: Sequence[str]) -> str:
    """The first verb among the words of a name, or "" if there is none."""
    verb = next((word for word in name if word in CHANGING or word in LOOKING), "")
    if verb == "make" and len(name) == 1:  # the build tool
        return ""
    if verb == "check" and name[name.index(verb) + 1 :][:1] in (["in"], ["out"]):
        return f"check{name[name.index(verb) + 1]}"
    return "get" if verb in _ALSO_NOUNS and name[-1] in _VIEWS else verb


def leading_verb(name: Sequence[str], has_details: bool, answer: str) -> str:
    """The first word of a name that has no usual verb, if its form or the call's answer shows it to be one.

    `has_details` says that the call gives more than what it is about, as `rate(film_id, stars)` does.
    """
    first, last = name[0], name[-1]
    stem = found[1] if (found := _REVERSING.fullmatch(first)) else ""
    is_formed = stem in CHANGING or stem in _LEADING or stem in _LEADING_OR_NOUNS or _MADE_A_VERB.fullmatch(first)
    if first in NEUTRAL or first in _NOUNS_LIKE_VERBS or first in _OF_THE_AGENT:
        return ""
    if len(name) == 1 and first in _ALSO_ALONE:
        return first
    if first in _LEADING or (is_formed and first not in _LEADING_OR_NOUNS):
        return "" if last in _VIEWS - {"history", "logs"} else first
    is_an_object = singular(last) == last and last not in _READINGS
    if first in _LEADING_OR_NOUNS and (has_details if len(name) == 1 else is_an_object):
        return first
    done = {f"{first.removesuffix('e')}ed", f"{first}{first[-1]}ed", f"{first.removesuffix('y')}ied"}
    is_done = _ACKNOWLEDGES.fullmatch(answer) or not done.isdisjoint(words(answer))
    return first if is_done and last not in _READINGS else ""


def is_changing(tool: str) -> bool:
    """Whether a tool's name alone says that it changes something."""
    return verb_of(words(tool)) in CHANGING


def is_looking(tool: str) -> bool:
    return verb_of(words(tool)) in LOOKING


def echoes(verb: str, text: str) -> bool:
    """Whether a text has a form of the verb, as "cancelled" and "cancellation_fee" have of "cancel"."""
    root = verb.removesuffix("e")
    forms = words(text[:100]) if len(root) > 2 else []
    return any(word.startswith(root) or word == _IRREGULAR.get(verb) for word in forms)
