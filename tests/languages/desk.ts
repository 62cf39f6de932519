// Uses what the invoice and the template do not: data, refusals, handoffs, withdrawals, a cleared timer,
// an answer of several members, and tiers of approval.

import * as z from "zod";
import { effect, event, handoff, hours, prompt, Refusal, timer, Workflow } from "#stateward";

type State = "idle" | "asked" | "taken";
const Data = z.object({ topics: z.array(z.string()), owner: z.string().nullish(), denied: z.string().nullish() });

const ask = event("ask", z.object({ topic: z.string().max(20), owner: z.string().optional() }));
const nag = timer("nag");
const help = handoff("help");
const judge = prompt("judge", z.object({ reasoning: z.string(), answer: z.boolean() }));
const buy = effect("buy", "shop", z.object({ cents: z.int() }));

export const workflow = new Workflow<State, z.infer<typeof Data>>("idle", { type: Data, initial: { topics: [] } })
  .with({ revised_by: ["/topics"] })
  .indexed("topic", "/topics")
  .subjects(["/owner"])
  .effect(help, "*")
  .edge(["idle"], ask, ["asked"], {
    effects: [help],
    decide(step, { topic, owner }) {
      if (topic === "nothing") throw new Refusal("ask about something");
      if (topic === "bugs") throw new Error("a bug in the handler");
      console.log("asked about", topic);
      step.data.topics.push(topic);
      step.declare(help, topic, { question: topic, owner });
      step.setTimer(nag, step.now + hours(1));
      return "asked";
    },
  })
  .effect(judge, "*")
  .edge(["idle"], event("judge", z.object({})), [], {
    effects: [judge],
    decide(step) {
      step.declare(judge, "once", { instructions: "Judge." });
      return step.state;
    },
  })
  .effect(buy, "*", {
    summary: "Buy a desk for {payload:/cents|money:EUR}",
    approval: [{ valid_for: "1h" }, { needs: 2, above: { "/cents": 50_000 }, exclude_sender: true }],
  })
  .edge(["idle"], event("order", z.object({})), [], {
    effects: [buy],
    decide(step) {
      step.declare(buy, "desk", { cents: 90_000 });
      return step.state;
    },
  })
  .edge(["idle"], buy.failed, [], {
    decide(step, { denial }) {
      step.data.denied = denial && `${denial.by}: ${denial.reason}`;
      return step.state;
    },
  })
  .goto(["asked"], nag, "asked")
  .edge(["asked"], event("drop", z.object({})), ["idle"], {
    decide(step) {
      for (const effect of step.openEffects) step.withdraw(effect);
      step.clearTimer(nag);
      return "idle";
    },
  })
  .edge(["asked"], help.accepted, ["taken"], {
    decide(step, { owner }) {
      step.data.owner = owner;
      return "taken";
    },
  });
