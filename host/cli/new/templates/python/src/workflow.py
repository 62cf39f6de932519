"""Reminds a shopper of a cart that has been left for two days. An instance's key is the cart's id."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from stateward import Event, Kind, Source, Step, Timer, Workflow, handler

State = Literal["new", "waiting", "reminding", "closed"]


@dataclass
class Nothing:
    pass


@dataclass
class Cart:
    """The host reads these fields again before the reminder leaves, and does not send it if one has changed."""

    email: str
    items: int
    ordered: bool


@dataclass
class Reminder:
    to: str
    items: int


# Only this creates an instance, and it begins a new run of one that is closed.
OPEN = Event("open", Nothing, starts=True)
CHECKOUT = Event("checkout", Nothing)
IDLE = Timer("idle")
CARTS = Source("carts", Cart)
REMIND = Kind("remind", "mail", Reminder)


# The lists are the permission: this must read a cart, and may declare a reminder.
@handler(reads=[CARTS], effects=[REMIND])
def remind(step: Step[State, None], _: object) -> State:
    cart = step.require(CARTS, step.key)
    print(f"items in the cart: {cart.items}")
    if cart.ordered:
        return "closed"
    step.declare(REMIND, "first", Reminder(to=cart.email, items=cart.items))
    return "reminding"


workflow = (
    Workflow[State, None]("new", None)
    .goto(["new"], OPEN, "waiting")
    .timer("waiting", IDLE, timedelta(days=2))
    .edge(["waiting"], IDLE, ["reminding", "closed"], remind)
    .effect(REMIND, ["reminding"])
    # The cart changed before the reminder could leave, so decide afresh.
    .edge(["reminding"], REMIND.stale, ["closed"], remind)
    .goto(["reminding"], REMIND.succeeded, "closed")
    .goto(["reminding"], REMIND.failed, "closed")
    .goto("*", CHECKOUT, "closed")
    .finals(["closed"])
)
