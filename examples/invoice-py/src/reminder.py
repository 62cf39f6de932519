"""The wording of a reminder. A model may write its opening; who gets it, when, and the sum are never the model's."""

import unicodedata
from datetime import timedelta
from typing import NamedTuple

from parts import BOOKS, DRAFTING, FOLLOW_UP, REMIND, Chase, Invoice, Reminder, State, Wording
from stateward import Ask, Ending, handler

# How long a reminder waits for its draft.
PATIENCE = timedelta(minutes=5)


class Terms(NamedTuple):
    label: str
    grace: timedelta
    plain_opening: str


TERMS: dict[State, Terms] = {
    "first_reminder": Terms("first", timedelta(days=5), "We have not received your payment yet."),
    "second_reminder": Terms("second", timedelta(days=7), "Your payment is still outstanding."),
}


def draft(step: Chase, state: State, tone: str) -> None:
    label, grace, _ = TERMS[state]
    task = f"Write the opening of the {label} reminder of an unpaid invoice. Use no figures. {tone}"
    step.declare(DRAFTING, label, Ask(task), expires_at=step.now + PATIENCE)
    step.set_timer(FOLLOW_UP, step.now + grace)


@handler(reads=[BOOKS], effects=[REMIND])
def drafted(step: Chase, answer: Ending[Wording]) -> State:
    opening = answer.response.opening
    # A figure could contradict the books.
    has_figure = any(unicodedata.category(character).startswith("N") for character in opening)
    return send_unless_paid(step, opening if opening.strip() and not has_figure else None)


@handler(reads=[BOOKS], effects=[REMIND])
def plain(step: Chase, _: object) -> State:
    return send_unless_paid(step)


def send_unless_paid(step: Chase, opening: str | None = None) -> State:
    invoice = step.require(BOOKS, step.key)
    if invoice.paid:
        return "paid"
    send(step, step.state, invoice, opening)
    return step.state


def send(step: Chase, state: State, invoice: Invoice, opening: str | None = None) -> None:
    label, grace, plain_opening = TERMS[state]
    whole, cents = divmod(invoice.amount, 100)
    text = f"{opening or plain_opening}\n\nInvoice {step.key}: {whole}.{cents:02} is due."
    message = Reminder(to=invoice.email, invoice=step.key, amount=invoice.amount, reminder=label, text=text)
    step.declare(REMIND, label, message, expires_at=step.now + timedelta(days=1))
    # Counted from now, not from the due date, so that reminders keep their spacing after downtime.
    step.set_timer(FOLLOW_UP, step.now + grace)
