// The wording of a reminder. A model may write its opening; who gets it, when, and the sum are never the model's.

import { days, type Handler, minutes, type Step } from "#stateward";
import { books, drafting, followUp, type Invoice, remind, type State } from "./parts.ts";

/** How long a reminder waits for its draft. */
const PATIENCE = minutes(5);

export function draft(step: Step<State>, state: State, tone: string): void {
  const { label, grace } = terms(state);
  const instructions = `Write the opening of the ${label} reminder of an unpaid invoice. Use no figures. ${tone}`;
  step.declare(drafting, label, { instructions }, { expiresAt: step.now + PATIENCE });
  step.setTimer(followUp, step.now + grace);
}

export const drafted: Handler<State, { response: { opening: string } }> = {
  reads: [books],
  effects: [remind],
  decide(step, { response: { opening } }) {
    // A figure could contradict the books.
    const isUsable = opening.trim() !== "" && !/\p{Number}/u.test(opening);
    return sendUnlessPaid(step, isUsable ? opening : undefined);
  },
};

export const plain: Handler<State> = { reads: [books], effects: [remind], decide: (step) => sendUnlessPaid(step) };

function sendUnlessPaid(step: Step<State>, opening?: string): State {
  const invoice = step.require(books, step.key);
  if (invoice.paid) return "paid";
  send(step, step.state, invoice, opening);
  return step.state;
}

export function send(step: Step<State>, state: State, { email, amount }: Invoice, opening?: string): void {
  const { label, grace, plainOpening } = terms(state);
  const sum = `${Math.floor(amount / 100)}.${String(amount % 100).padStart(2, "0")}`;
  const text = `${opening ?? plainOpening}\n\nInvoice ${step.key}: ${sum} is due.`;
  const message = { to: email, invoice: step.key, amount, reminder: label, text };
  step.declare(remind, label, message, { expiresAt: step.now + days(1) });
  // Counted from now, not from the due date, so that reminders keep their spacing after downtime.
  step.setTimer(followUp, step.now + grace);
}

function terms(state: State): { label: string; grace: number; plainOpening: string } {
  return state === "first_reminder"
    ? { label: "first", grace: days(5), plainOpening: "We have not received your payment yet." }
    : { label: "second", grace: days(7), plainOpening: "Your payment is still outstanding." };
}
