"""A workflow's edges, from which both its definition and its decisions follow."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, Generic, Literal, Self, TypeVar

from .instances import JOINED, Child
from .parts import ApprovalRule, Kind, Source, Timer, Trigger
from .shape import Members, Misfit, shape_of
from .step import Data, Fault, Refusal, State, Step

T = TypeVar("T")
T_contra = TypeVar("T_contra", contravariant=True)

MILLISECOND = timedelta(milliseconds=1)

# "*" is every state that is not final, or for an effect every state.
States = list[State] | Literal["*"]


@dataclass(frozen=True)
class Handler(Generic[State, Data, T_contra]):
    decide: Callable[[Step[State, Data], T_contra], State]
    reads: Sequence[Source[Any]] = ()
    may_read: Sequence[Source[Any]] = ()
    effects: Sequence[Kind[Any]] = ()


def handler(
    reads: Sequence[Source[Any]] = (), may_read: Sequence[Source[Any]] = (), effects: Sequence[Kind[Any]] = ()
) -> Callable[[Callable[[Step[State, Data], T], State]], Handler[State, Data, T]]:
    """Says what the host will let a function do: the sources that it must read and may read, and what it may declare.

    The function returns the next state, or `step.state` to stay.
    """
    return lambda decide: Handler(decide, reads, may_read, effects)


@dataclass(frozen=True)
class _Edge(Generic[State, Data]):
    start: States[State]
    on: Trigger[Any]
    to: list[State]
    handler: Handler[State, Data, Any]


class Workflow(Generic[State, Data]):
    def __init__(self, initial: State, data: Data, **members: object) -> None:
        """`data` is what a new instance remembers: a dataclass, or None.

        `members` are more for the definition, such as `revised_by`, `renamed` and `keep_for`.
        """
        self.initial: State = initial
        self._data, self._shape = data, shape_of(type(data))
        self._members: Members = members
        self._edges: list[_Edge[State, Data]] = []
        self._states: dict[str, Members] = {initial: {}}
        self._effects: dict[str, Members] = {}

    def edge(self, start: States[State], on: Trigger[T], to: list[State], handler: Handler[State, Data, T]) -> Self:
        for state in to if start == "*" else start + to:
            self._states.setdefault(state, {})
        self._edges.append(_Edge(start, on, to, handler))
        return self

    def goto(self, start: States[State], on: Trigger[object], to: State) -> Self:
        """An edge that needs no handler."""
        return self.edge(start, on, [to], Handler(lambda *_: to))

    def timer(self, state: State, timer: Timer, after: timedelta) -> Self:
        """A timer that is armed on entering the state, and disarmed on leaving."""
        self._states.setdefault(state, {}).setdefault("timers", {})[timer.name] = f"{after // MILLISECOND}ms"
        return self

    def finals(self, states: list[State]) -> Self:
        for state in states:
            self._states.setdefault(state, {})["final"] = True
        return self

    def effect(
        self,
        kind: Kind[Any],
        valid_in: States[State],
        *,
        approval: ApprovalRule | list[ApprovalRule] | None = None,
        summary: str | None = None,
        **rules: object,
    ) -> Self:
        """Leaving `valid_in` cancels the kind's effects. `rules` are more of its members, such as `retry`.

        Every rule of `approval` that applies must be met, so a list makes tiers. `summary` is what approvers read, such
        as `"Refund {payload:/cents|money:EUR} for order {key}"`.
        """
        if approval is not None:
            rules["approval"] = approval
        if summary is not None:
            rules["summary"] = summary
        self._effects[kind.name] = kind.entry | rules | {"valid_in": valid_in}
        return self

    def indexed(self, name: str, pointer: str) -> Self:
        """Instances can be found by the value at this JSON pointer, as in `?where.NAME=VALUE`."""
        self._members["indexed"] = {**self._members.get("indexed", {}), name: pointer}
        return self

    def subjects(self, pointers: list[str]) -> Self:
        """The values at these JSON pointers say whom an instance is about. Erasing such a person erases it."""
        self._members["subjects"] = [*self._members.get("subjects", []), *pointers]
        return self

    def describe(self) -> Members:
        records: dict[str, list[Members]] = {}
        for source in dict.fromkeys(it for edge in self._edges for it in (*edge.handler.reads, *edge.handler.may_read)):
            records.setdefault(source.name, []).append(source.shape.schema)
        definition: Members = {
            "format": 1,
            "initial": self.initial,
            "states": self._states,
            "events": {edge.on.type: edge.on.entry for edge in self._edges if edge.on.entry},
            "edges": [_describe(edge) for edge in self._edges],
            "sources": sorted(records),
            "records": {name: each[0] if len(each) == 1 else {"allOf": each} for name, each in records.items()},
            "effects": self._effects,
        }
        if self._data is not None:
            definition["data_schema"] = self._shape.schema
        # Left out when empty, so that the workflow also runs on a host that does not know it.
        if requires := self._requires():
            definition["requires"] = requires
        return definition | self._members

    def _requires(self) -> list[str]:
        features = {edge.on.requires for edge in self._edges if edge.on.requires}
        if any(kind["connector"] == Child.connector for kind in self._effects.values()):
            features.add("children")
        return sorted(features)

    def stored(self, data: object) -> Data:
        """An instance's data, from its parsed JSON."""
        if data is None or self._data is None:
            return deepcopy(self._data)
        try:
            stored: Data = self._shape.read(data, "")
        except Misfit as misfit:
            raise Fault(f"the instance's data cannot be read: {misfit}") from None
        return stored

    def decide(self, step: Step[State, Data], event_data: object) -> State:
        """Takes one step, or raises a `Refusal` or a `Fault`."""
        for edge in self._edges:
            if edge.on.type == step.event_type and (edge.start == "*" or step.state in edge.start):
                try:
                    data = edge.on.read(event_data, "")
                except Misfit as misfit:
                    raise (Refusal if edge.on.entry else Fault)(f"the event's data cannot be read: {misfit}") from None
                following = edge.handler.decide(step, data)
                # That edge is how the definition comes to require groups.
                if step.groups and all(it.on is not JOINED for it in self._edges):
                    raise Fault("the step opens a group; add an edge on `JOINED`")
                return following
        raise Refusal(f"no edge takes `{step.event_type}` in `{step.state}`")


def _describe(edge: _Edge[Any, Any]) -> Members:
    must_read, effects = _names(edge.handler.reads), _names(edge.handler.effects)
    return {"from": edge.start, "on": edge.on.type, "to": edge.to, "must_read": must_read, "effects": effects}


def _names(parts: Iterable[Source[Any] | Kind[Any]]) -> list[str]:
    return sorted({part.name for part in parts})
