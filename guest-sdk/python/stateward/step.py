"""One step: where the instance stands, what it can read, and what it proposes."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Generic, TypeVar

from .parts import Kind, RepeatingTimer, Source, Timer
from .shape import Members, Misfit

T = TypeVar("T")
State = TypeVar("State", bound=str)
Data = TypeVar("Data")

Read = Callable[[str, str, list[str]], str | None]


class Refusal(Exception):
    """The event is not acceptable. Its sender is told why, and nothing changes."""


class Fault(Exception):
    """The workflow cannot decide. The host keeps the event, and blocks the instance."""


@dataclass(frozen=True)
class OpenEffect:
    id: str
    kind: str
    label: str
    status: str
    group: str | None = None

    @property
    def may_have_been_applied(self) -> bool:
        return self.status not in ("awaiting_approval", "pending")


@dataclass(frozen=True)
class Declared:
    kind: str
    label: str
    payload: object
    options: Members


@dataclass
class Group:
    """A group of effects. It closes with the step, unless `more` is called."""

    name: str
    stays_open: bool = False

    def more(self) -> None:
        """Keeps it open. The host sends `MORE` when there is room for further members."""
        self.stays_open = True


@dataclass(frozen=True)
class Cron:
    cron: str
    zone: str


@dataclass
class Step(Generic[State, Data]):
    key: str
    state: State
    # What the instance remembers. Change it in place, or replace it.
    data: Data
    revision: int
    entered_at: datetime
    open_effects: list[OpenEffect]
    now: datetime
    event_id: str
    event_type: str
    _read: Read
    # Which run of the instance this is, from 1.
    run: int = 1
    # What has been proposed so far.
    effects: list[Declared] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)
    timers: dict[str, datetime | Cron | None] = field(default_factory=dict)
    groups: dict[str, Group] = field(default_factory=dict)

    def get(self, source: Source[T], key: str) -> T | None:
        """The record as it is now. The read, even of nothing, is evidence for this step's effects."""
        answer = self._read(source.name, key, source.pointers)
        if answer is None:
            return None
        try:
            record: T = source.shape.read({pointer[1:]: value for pointer, value in json.loads(answer).items()}, "")
        except Misfit as misfit:
            raise Fault(f"a record of `{source.name}` cannot be read: {misfit}") from None
        return record

    def require(self, source: Source[T], key: str) -> T:
        """A record that has to exist. Without it a sender's event is refused, and the host's own is kept."""
        record = self.get(source, key)
        if record is None:
            raise (Fault if ":" in self.event_type else Refusal)(f"`{source.name}` has no record `{key}`")
        return record

    def declare(self, kind: Kind[T], label: str, payload: T, *, group: Group | None = None, **options: object) -> None:
        """Has the host send this once the step has committed, provided that what was read still holds.

        `options` are `not_before` and `expires_at`, as datetimes, and `window`, `after` and `attach`, as JSON.
        """
        written = {name: it.isoformat() if isinstance(it, datetime) else it for name, it in options.items()}
        if group is not None:
            written["group"] = group.name
        self.effects.append(Declared(kind.name, label, payload, written))

    def group(self, name: str) -> Group:
        """Opens the group, or adds to it if an earlier step kept it open. It joins even if it gets no member."""
        return self.groups.setdefault(name, Group(name))

    def withdraw(self, effect: OpenEffect) -> None:
        self.withdrawn.append(effect.id)

    def set_timer(self, timer: Timer, at: datetime) -> None:
        """Sets a timer that outlasts the state, in place of any of its name."""
        self.timers[timer.name] = at

    def repeat_timer(self, timer: RepeatingTimer, cron: str, zone: str) -> None:
        """Sets a timer to fire at each time that `cron` names in `zone`, until it is cleared or set again."""
        self.timers[timer.name] = Cron(cron, zone)

    def clear_timer(self, timer: Timer) -> None:
        self.timers[timer.name] = None
