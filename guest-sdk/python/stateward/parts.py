"""What a workflow names: events, timers, sources and kinds of effect."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypedDict, TypeVar

from .shape import Members, shape_of

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
R = TypeVar("R")


class Trigger(Generic[T_co]):
    """What an edge is taken on, and the data that its handler gets."""

    # The host feature that it needs.
    requires: str | None = None

    def __init__(self, event_type: str, read: Callable[[Any, str], T_co], entry: Members | None = None) -> None:
        self.type, self.read = event_type, read
        # Its entry under `events`. The host's own events have none.
        self.entry = entry


class Event(Trigger[T]):
    """An event from a sender. A dataclass with no required field may also come without data."""

    def __init__(self, event_type: str, data: type[T], **rules: object) -> None:
        """`rules` are `starts=True`, `early="hold"` and `retain=True`."""
        self.requires = "runs" if rules.get("starts") else None
        shape = shape_of(data)
        if shape.schema.get("type") != "object" or "required" in shape.schema:
            super().__init__(event_type, shape.read, rules | {"schema": shape.schema})
        else:
            entry = rules | {"schema": shape.schema | {"type": ["object", "null"]}}
            super().__init__(event_type, lambda given, path: shape.read(given or {}, path), entry)


class Timer(Trigger[None]):
    def __init__(self, name: str) -> None:
        super().__init__(f"timer:{name}", lambda *_: None)
        self.name = name


class RepeatingTimer(Timer):
    """A timer that `step.repeat_timer` can set."""

    requires = "cron_timers"


class Source(Generic[T]):
    """A source, and a dataclass of what the workflow needs of its records. No other member can make an effect stale."""

    def __init__(self, name: str, record: type[T]) -> None:
        self.name, self.shape = name, shape_of(record)
        self.pointers = [f"/{field}" for field in self.shape.schema["properties"]]


class ApprovalRule(TypedDict, total=False):
    """Who must approve an effect, and above which amount."""

    # How many different people; by default one.
    needs: int
    # The rule applies only if the payload has more than this at the JSON pointer, or has no number there.
    above: dict[str, float]
    # Subjects, and groups as `group:NAME`; by default any operator.
    approvers: list[str]
    # How long each approval lasts; by default "24h".
    valid_for: str
    # Whoever sent the event that led to the effect may not approve it.
    exclude_sender: bool


@dataclass(frozen=True)
class Denial:
    """An approver's refusal of an effect."""

    by: str
    reason: str | None = None


@dataclass(frozen=True)
class Ending(Generic[T_co]):
    id: str
    label: str
    revision: int
    reason: str | None
    response: T_co
    # Who denied it and why, if that is how it failed.
    denial: Denial | None = None


def ending(kind: str, status: str, response: object = object) -> Trigger[Ending[Any]]:
    shape = shape_of(response)
    denial_shape = shape_of(Denial | None)

    def read(data: Members, _: str) -> Ending[Any]:
        answer = shape.read(data.get("response"), "/response")
        denial = denial_shape.read(data.get("denial"), "/denial")
        return Ending(data["id"], data["label"], data["revision"], data.get("reason"), answer, denial)

    return Trigger(f"effect:{kind}:{status}", read)


class Kind(Generic[T]):
    """A kind of effect, and the events of its four endings."""

    def __init__(self, name: str, connector: str, payload: type[T]) -> None:
        self.name = name
        # Its entry under `effects`.
        self.entry: Members = {"connector": connector, "schema": shape_of(payload).schema}
        self.succeeded: Trigger[Ending[object]] = ending(name, "succeeded")
        self.failed: Trigger[Ending[object]] = ending(name, "failed")
        self.stale: Trigger[Ending[object]] = ending(name, "stale")
        self.cancelled: Trigger[Ending[object]] = ending(name, "cancelled")


@dataclass(frozen=True)
class Ask:
    instructions: str
    input: object = None


class Prompt(Kind[Ask], Generic[R]):
    """A question for a model. The host holds its answer to the type `answer`."""

    def __init__(self, name: str, answer: type[R], connector: str = "model") -> None:
        super().__init__(name, connector, Ask)
        self.entry["output"] = shape_of(answer).schema
        self.answered: Trigger[Ending[R]] = ending(name, "succeeded", answer)


@dataclass(frozen=True)
class Question:
    question: str
    requested_at: str | None = None
    owner: str | None = None
    accept_within: str | None = None


@dataclass(frozen=True)
class Progress:
    id: str
    label: str
    revision: int
    owner: str | None = None
    at: str | None = None
    answer: object = None


class Handoff(Kind[Question]):
    """An effect that opens a task for a person, and the events of its progress."""

    def __init__(self, name: str) -> None:
        super().__init__(name, "host:human", Question)
        read = shape_of(Progress).read
        self.assigned = Trigger[Progress](f"task:{name}:assigned", read)
        self.accepted = Trigger[Progress](f"task:{name}:accepted", read)
        self.declined = Trigger[Progress](f"task:{name}:declined", read)
        self.overdue = Trigger[Progress](f"task:{name}:overdue", read)
        self.completed = Trigger[Progress](f"task:{name}:completed", read)
