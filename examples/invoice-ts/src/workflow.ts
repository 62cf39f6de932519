// Chases an invoice until it is paid: a reminder after 7 days, a second after 5 more, overdue after 7 more.
// The books are read before each move, so a payment that sent no event still stops the chase.

import { days, type Handler, Workflow } from "#stateward";
import { books, drafting, due, followUp, payment, remind, type State, sendInvoice, styles } from "./parts.ts";
import * as reminder from "./reminder.ts";

const REMINDING = ["first_reminder", "second_reminder"] as const;

const chase: Handler<State> = {
  reads: [books],
  mayRead: [styles],
  effects: [drafting, remind],
  decide(step) {
    const invoice = step.require(books, step.key);
    if (invoice.paid) return "paid";
    // A reminder that an outage kept back has expired. It is decided afresh before the next gets its turn.
    if (step.openEffects.some((effect) => !effect.mayHaveBeenApplied)) {
      step.setTimer(followUp, step.now + days(1));
      return step.state;
    }
    if (step.state === "second_reminder") return "overdue";

    const next = step.state === "sent" ? "first_reminder" : "second_reminder";
    const style = step.get(styles, "reminder-style");
    if (style) reminder.draft(step, next, style.tone);
    else reminder.send(step, next, invoice);
    return next;
  },
};

export const workflow = new Workflow<State>("draft")
  .goto(["draft"], sendInvoice, "sent")
  .timer("sent", due, days(7))
  .edge(["sent"], due, ["first_reminder", "paid"], chase)
  .edge(["first_reminder"], followUp, ["second_reminder", "paid"], chase)
  .edge(["second_reminder"], followUp, ["overdue", "paid"], chase)
  .goto("*", payment, "paid")
  .finals(["paid"])
  .effect(remind, REMINDING)
  .effect(drafting, REMINDING, { retry: { for: "1h", attempts: 3 } })
  .edge(REMINDING, drafting.succeeded, ["paid"], reminder.drafted)
  .edge(REMINDING, drafting.failed, ["paid"], reminder.plain)
  .edge(REMINDING, drafting.stale, ["paid"], reminder.plain)
  // The books changed, or a day went by, before a reminder could leave.
  .edge(REMINDING, remind.stale, ["paid"], reminder.plain);
