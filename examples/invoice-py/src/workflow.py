"""Chases an invoice until it is paid: a reminder after 7 days, a second after 5 more, overdue after 7 more.

The books are read before each move, so a payment that sent no event still stops the chase.
"""

from datetime import timedelta

import reminder
from parts import BOOKS, DRAFTING, DUE, FOLLOW_UP, PAYMENT, REMIND, SEND, STYLES, Chase, State
from stateward import Workflow, handler

REMINDING: list[State] = ["first_reminder", "second_reminder"]


@handler(reads=[BOOKS], may_read=[STYLES], effects=[DRAFTING, REMIND])
def chase(step: Chase, _: None) -> State:
    invoice = step.require(BOOKS, step.key)
    if invoice.paid:
        return "paid"
    # A reminder that an outage kept back has expired. It is decided afresh before the next gets its turn.
    if any(not effect.may_have_been_applied for effect in step.open_effects):
        step.set_timer(FOLLOW_UP, step.now + timedelta(days=1))
        return step.state
    if step.state == "second_reminder":
        return "overdue"

    following: State = "first_reminder" if step.state == "sent" else "second_reminder"
    if style := step.get(STYLES, "reminder-style"):
        reminder.draft(step, following, style.tone)
    else:
        reminder.send(step, following, invoice)
    return following


workflow = (
    Workflow[State, None]("draft", None)
    .goto(["draft"], SEND, "sent")
    .timer("sent", DUE, timedelta(days=7))
    .edge(["sent"], DUE, ["first_reminder", "paid"], chase)
    .edge(["first_reminder"], FOLLOW_UP, ["second_reminder", "paid"], chase)
    .edge(["second_reminder"], FOLLOW_UP, ["overdue", "paid"], chase)
    .goto("*", PAYMENT, "paid")
    .finals(["paid"])
    .effect(REMIND, REMINDING)
    .effect(DRAFTING, REMINDING, retry={"for": "1h", "attempts": 3})
    .edge(REMINDING, DRAFTING.answered, ["paid"], reminder.drafted)
    .edge(REMINDING, DRAFTING.failed, ["paid"], reminder.plain)
    .edge(REMINDING, DRAFTING.stale, ["paid"], reminder.plain)
    # The books changed, or a day went by, before a reminder could leave.
    .edge(REMINDING, REMIND.stale, ["paid"], reminder.plain)
)
