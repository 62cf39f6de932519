"""Stateward workflows in typed Python. The definition is derived from the handlers, and its schemas from the types."""

from .instances import CANCELLED, JOINED, MORE, Cancelled, Child, Final, Joined, More, Tell
from .parts import (
    ApprovalRule,
    Ask,
    Denial,
    Ending,
    Event,
    Handoff,
    Kind,
    Progress,
    Prompt,
    Question,
    RepeatingTimer,
    Source,
    Timer,
)
from .shape import Bounds
from .step import Fault, Group, Refusal, Step
from .workflow import Workflow, handler

__all__ = [
    "CANCELLED",
    "JOINED",
    "MORE",
    "ApprovalRule",
    "Ask",
    "Bounds",
    "Cancelled",
    "Child",
    "Denial",
    "Ending",
    "Event",
    "Fault",
    "Final",
    "Group",
    "Handoff",
    "Joined",
    "Kind",
    "More",
    "Progress",
    "Prompt",
    "Question",
    "Refusal",
    "RepeatingTimer",
    "Source",
    "Step",
    "Tell",
    "Timer",
    "Workflow",
    "handler",
]
