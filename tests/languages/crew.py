"""Both a parent and its children: runs, a group over several steps, a repeating timer and a cancellation."""

from dataclasses import dataclass
from typing import Literal

from stateward import (
    CANCELLED,
    JOINED,
    MORE,
    Child,
    Ending,
    Event,
    Final,
    Joined,
    More,
    RepeatingTimer,
    Step,
    Workflow,
    handler,
)

State = Literal["new", "hiring", "closing", "working", "done", "stopped"]


@dataclass
class Data:
    run: int = 0
    succeeded: int = 0
    last: str = ""


@dataclass
class Nothing:
    pass


WORK = Event("work", Nothing, starts=True)
WORKER = Child(WORK)
SHIFT = RepeatingTimer("shift")


def hire(step: Step[State, Data], number: int) -> State:
    crew = step.group("crew")
    step.declare(WORKER, str(number), WORKER.to("flow", f"worker-{number}", Nothing()), group=crew)
    if number < 2:
        crew.more()
    return "hiring"


@handler(effects=[WORKER])
def launch(step: Step[State, Data], _: Nothing) -> State:
    step.data.run = step.run
    return hire(step, 1)


@handler(effects=[WORKER])
def more(step: Step[State, Data], crew: More) -> State:
    return hire(step, crew.declared + 1)


@handler(effects=[WORKER])
def joined(step: Step[State, Data], crew: Joined) -> State:
    step.data.succeeded = crew.succeeded
    step.declare(WORKER, "last", WORKER.to("flow", "worker-last", Nothing()))
    return "closing"


@handler()
def finished(step: Step[State, Data], ending: Ending[Final | None]) -> State:
    step.data.last = ending.response.state if ending.response else ""
    return "done"


@handler()
def work(step: Step[State, Data], _: Nothing) -> State:
    step.repeat_timer(SHIFT, "0 17 * * *", "Europe/Berlin")
    return "working"


workflow = (
    Workflow[State, Data]("new", Data())
    .effect(WORKER, ["hiring", "closing"])
    .edge(["new"], Event("launch", Nothing, starts=True), ["hiring"], launch)
    .edge(["hiring"], MORE, [], more)
    .edge(["hiring"], JOINED, ["closing"], joined)
    .edge(["closing"], WORKER.finished, ["done"], finished)
    .goto(["hiring"], Event("stop", Nothing), "stopped")
    .edge(["new"], WORK, ["working"], work)
    .goto(["working"], SHIFT, "done")
    .goto(["working"], CANCELLED, "stopped")
    .finals(["done", "stopped"])
)
