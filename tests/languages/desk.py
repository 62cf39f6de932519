"""Uses what the invoice and the template do not: data, refusals, handoffs, withdrawals and a cleared timer."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Literal

from stateward import Bounds, Event, Handoff, Progress, Question, Refusal, Step, Timer, Workflow, handler

State = Literal["idle", "asked", "taken"]


@dataclass
class Data:
    topics: list[str]
    owner: str | None = None


@dataclass
class Request:
    topic: Annotated[str, Bounds(most=20)]
    owner: str | None = None


@dataclass
class Nothing:
    pass


NAG = Timer("nag")
HELP = Handoff("help")


@handler(effects=[HELP])
def ask(step: Step[State, Data], request: Request) -> State:
    if request.topic == "nothing":
        raise Refusal("ask about something")
    if request.topic == "bugs":
        raise RuntimeError("a bug in the handler")
    print("asked about", request.topic)
    step.data.topics.append(request.topic)
    step.declare(HELP, request.topic, Question(request.topic, owner=request.owner))
    step.set_timer(NAG, step.now + timedelta(hours=1))
    return "asked"


@handler()
def drop(step: Step[State, Data], _: Nothing) -> State:
    for effect in step.open_effects:
        step.withdraw(effect)
    step.clear_timer(NAG)
    return "idle"


@handler()
def accepted(step: Step[State, Data], task: Progress) -> State:
    step.data.owner = task.owner
    return "taken"


workflow = (
    Workflow[State, Data]("idle", Data(topics=[]), revised_by=["/topics"])
    .effect(HELP, "*")
    .edge(["idle"], Event("ask", Request), ["asked"], ask)
    .goto(["asked"], NAG, "asked")
    .edge(["asked"], Event("drop", Nothing), ["idle"], drop)
    .edge(["asked"], HELP.accepted, ["taken"], accepted)
)
