"""The states, events, records and effects of the chase."""

from dataclasses import dataclass
from typing import Annotated, Literal

from stateward import Bounds, Event, Kind, Prompt, Source, Step, Timer

State = Literal["draft", "sent", "first_reminder", "second_reminder", "overdue", "paid"]
Chase = Step[State, None]
Cents = Annotated[int, Bounds(least=0)]


@dataclass
class Nothing:
    pass


@dataclass
class Invoice:
    paid: bool
    email: str
    amount: Cents


@dataclass
class Style:
    """The note that turns drafting on."""

    tone: str


@dataclass
class Wording:
    opening: Annotated[str, Bounds(most=600)]


@dataclass
class Reminder:
    to: str
    invoice: str
    amount: Cents
    reminder: str
    text: str


SEND = Event("send", Nothing, starts=True)
PAYMENT = Event("payment", Nothing)
DUE = Timer("due")
FOLLOW_UP = Timer("follow_up")
BOOKS = Source("invoices", Invoice)
STYLES = Source("host:notes", Style)
DRAFTING = Prompt("draft", Wording)
REMIND = Kind("remind", "mail", Reminder)
