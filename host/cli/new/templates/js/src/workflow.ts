// Reminds a shopper of a cart that has been left for two days. An instance's key is the cart's id.

import * as z from "zod";
import { days, effect, event, type Handler, source, timer, Workflow } from "#stateward";

type State = "new" | "waiting" | "reminding" | "closed";

// Only this creates an instance, and it begins a new run of one that is closed.
export const open = event("open", z.object({}), { starts: true });
export const checkout = event("checkout", z.object({}));
export const idle = timer("idle");

/** The host reads these members again before the reminder leaves, and does not send it if one has changed. */
const carts = source("carts", z.object({ email: z.string(), items: z.int().min(0), ordered: z.boolean() }));

const reminder = effect("remind", "mail", z.object({ to: z.string(), items: z.int() }));

/** The lists are the permission: this must read a cart, and may declare a reminder. */
const remind: Handler<State> = {
  reads: [carts],
  effects: [reminder],
  decide(step) {
    const cart = step.require(carts, step.key);
    console.log(`items in the cart: ${cart.items}`);
    if (cart.ordered) return "closed";
    step.declare(reminder, "first", { to: cart.email, items: cart.items });
    return "reminding";
  },
};

export const workflow = new Workflow<State>("new")
  .goto(["new"], open, "waiting")
  .timer("waiting", idle, days(2))
  .edge(["waiting"], idle, ["reminding", "closed"], remind)
  .effect(reminder, ["reminding"])
  // The cart changed before the reminder could leave, so decide afresh.
  .edge(["reminding"], reminder.stale, ["closed"], remind)
  .goto(["reminding"], reminder.succeeded, "closed")
  .goto(["reminding"], reminder.failed, "closed")
  .goto("*", checkout, "closed")
  .finals(["closed"]);
