"""Uses what the invoice and the template do not: data, refusals, handoffs, withdrawals, a cleared timer,
an answer of several members, and tiers of approval.
"""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Literal

from stateward import (
    ApprovalRule,
    Ask,
    Bounds,
    Ending,
    Event,
    Handoff,
    Kind,
    Progress,
    Prompt,
    Question,
    Refusal,
    Step,
    Timer,
    Workflow,
    handler,
)

State = Literal["idle", "asked", "taken"]


@dataclass
class Data:
    topics: list[str]
    owner: str | None = None
    denied: str | None = None


@dataclass
class Request:
    topic: Annotated[str, Bounds(most=20)]
    owner: str | None = None


@dataclass
class Nothing:
    pass


@dataclass
class Verdict:
    reasoning: str
    answer: bool


@dataclass
class Purchase:
    cents: int


BUY = Kind("buy", "shop", Purchase)
TIERS = [ApprovalRule(valid_for="1h"), ApprovalRule(needs=2, above={"/cents": 50_000}, exclude_sender=True)]
JUDGE = Prompt("judge", Verdict)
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


@handler(effects=[JUDGE])
def judge(step: Step[State, Data], _: Nothing) -> State:
    step.declare(JUDGE, "once", Ask("Judge."))
    return step.state


@handler(effects=[BUY])
def order(step: Step[State, Data], _: Nothing) -> State:
    step.declare(BUY, "desk", Purchase(90_000))
    return step.state


@handler()
def not_bought(step: Step[State, Data], failed: Ending[object]) -> State:
    if failed.denial:
        step.data.denied = f"{failed.denial.by}: {failed.denial.reason}"
    return step.state


workflow = (
    Workflow[State, Data]("idle", Data(topics=[]), revised_by=["/topics"])
    .indexed("topic", "/topics")
    .subjects(["/owner"])
    .effect(HELP, "*")
    .edge(["idle"], Event("ask", Request), ["asked"], ask)
    .effect(JUDGE, "*")
    .edge(["idle"], Event("judge", Nothing), [], judge)
    .effect(BUY, "*", approval=TIERS, summary="Buy a desk for {payload:/cents|money:EUR}")
    .edge(["idle"], Event("order", Nothing), [], order)
    .edge(["idle"], BUY.failed, [], not_bought)
    .goto(["asked"], NAG, "asked")
    .edge(["asked"], Event("drop", Nothing), ["idle"], drop)
    .edge(["asked"], HELP.accepted, ["taken"], accepted)
)
