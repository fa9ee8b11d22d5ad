"""What the verb in a tool's name says that it does."""

from collections.abc import Sequence

from graphmem.runs.tools.ids import words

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
    """analyze calculate compare compute display download estimate explain export load print quote render summarize test
    validate verify""".split()
)
# These are often nouns, and are taken for verbs where they are the whole name.
CHANGING_ALONE = frozenset("finalize flag hold pack release retry reverse share sign".split())
_ALSO_NOUNS = frozenset(
    "book charge deploy discharge dispute exchange purchase refill refund restock return rsvp transfer upgrade".split()
)
# What a name ends in when such a word is a noun, as in `refund_status`.
_VIEWS = frozenset("status details detail info history summary policy eligibility options logs lookup search".split())
_IRREGULAR = {"pay": "paid", "send": "sent", "freeze": "frozen", "deny": "denied", "buy": "bought"}


def verb_of(name: Sequence[str]) -> str:
    """The first verb among the words of a name, or "" if there is none."""
    verb = next((word for word in name if word in CHANGING or word in LOOKING), "")
    if verb == "make" and len(name) == 1:  # the build tool
        return ""
    if verb == "check" and name[name.index(verb) + 1 :][:1] in (["in"], ["out"]):
        return f"check{name[name.index(verb) + 1]}"
    return "get" if verb in _ALSO_NOUNS and name[-1] in _VIEWS else verb


def is_changing(tool: str) -> bool:
    """Whether a tool's name says that it changes something."""
    return verb_of(words(tool)) in CHANGING


def is_looking(tool: str) -> bool:
    return verb_of(words(tool)) in LOOKING


def echoes(verb: str, text: str) -> bool:
    """Whether a text has a form of the verb, as "cancelled" and "cancellation_fee" have of "cancel"."""
    root = verb.removesuffix("e")
    forms = words(text[:100]) if len(root) > 2 else []
    return any(word.startswith(root) or word == _IRREGULAR.get(verb) for word in forms)
