"""Runs one step under plain Python, with no host. For time, providers and the host's rules, write a scenario."""

import json
from dataclasses import replace
from datetime import UTC, datetime

from .parts import Trigger
from .shape import Members, to_json
from .step import Data, OpenEffect, State, Step
from .workflow import Workflow

MONDAY = datetime(2024, 1, 1, 9, tzinfo=UTC)


def propose(
    workflow: Workflow[State, Data],
    key: str,
    on: Trigger[object],
    event_data: object = None,
    *,
    state: State | None = None,
    data: Data | None = None,
    run: int = 1,
    now: datetime = MONDAY,
    open_effects: list[OpenEffect] | None = None,
    records: dict[str, dict[str, Members]] | None = None,
) -> Step[State, Data]:
    """The step once it is decided, in its next state. `records` are by source, and then by key."""

    def read(source: str, key: str, _: list[str]) -> str | None:
        record = (records or {}).get(source, {}).get(key)
        return None if record is None else to_json({f"/{name}": value for name, value in record.items()})

    stored = workflow.stored(json.loads(to_json(data)))
    step = Step(key, state or workflow.initial, stored, 0, now, open_effects or [], now, "event-1", on.type, read, run)
    following = workflow.decide(step, json.loads(to_json(event_data)))
    return replace(step, state=following)
