"""Joins a workflow to the host. Only a component can import this."""

import json
import sys
from datetime import UTC, datetime
from typing import Any

from componentize_py_types import Err
from wit_world.imports import facts, types

from .shape import to_json
from .step import Cron, Fault, OpenEffect, Refusal, Step
from .workflow import MILLISECOND, Workflow

EPOCH = datetime.fromtimestamp(0, UTC)


class Component:
    """The interface `logic` of the WIT. Any exception but a `Refusal` or a `Fault` is a trap, and is in the log."""

    workflow: Workflow[Any, Any]

    def describe(self) -> str:
        return to_json(self.workflow.describe())

    def decide(self, now: int, instance: types.Instance, event: types.Event) -> types.Proposal:
        try:
            step = self._step(now, instance, event)
            return _proposal(step, self.workflow.decide(step, json.loads(event.data)))
        except Refusal as refusal:
            raise Err(types.Rejection_Refused(str(refusal))) from None
        except Fault as fault:
            raise Err(types.Rejection_Fault(str(fault))) from None
        finally:
            # The interpreter never exits, so nothing else would write what `print` has buffered.
            sys.stdout.flush()

    def _step(self, now: int, instance: types.Instance, event: types.Event) -> Step[Any, Any]:
        return Step(
            key=instance.key,
            state=instance.state,
            data=self.workflow.stored(json.loads(instance.data)),
            revision=instance.revision,
            entered_at=EPOCH + instance.entered_at * MILLISECOND,
            open_effects=[
                OpenEffect(it.id, it.kind, it.label, it.status, json.loads(it.extra or "{}").get("group"))
                for it in instance.open_effects
            ],
            now=EPOCH + now * MILLISECOND,
            event_id=event.id,
            event_type=event.type,
            _read=facts.read,
            run=json.loads(instance.extra or "{}").get("run", 1),
        )


def _proposal(step: Step[Any, Any], state: str) -> types.Proposal:
    more = [group.name for group in step.groups.values() if group.stays_open]
    return types.Proposal(
        state=None if state == step.state else state,
        data=None if step.data is None else to_json(step.data),
        effects=[types.Effect(it.kind, it.label, to_json(it.payload), to_json(it.options)) for it in step.effects],
        withdraw=step.withdrawn,
        timers=[_timer(name, when) for name, when in step.timers.items()],
        options=to_json({"groups": list(step.groups), "more": more}) if step.groups else None,
    )


def _timer(name: str, when: datetime | Cron | None) -> types.Timer:
    if isinstance(when, Cron):
        return types.Timer(name, None, to_json(when))
    return types.Timer(name, None if when is None else (when - EPOCH) // MILLISECOND, None)
