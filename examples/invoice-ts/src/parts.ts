// The states, events, records and effects of the chase.

import * as z from "zod";
import { effect, event, prompt, source, timer } from "#stateward";

export type State = "draft" | "sent" | "first_reminder" | "second_reminder" | "overdue" | "paid";

export const sendInvoice = event("send", z.object({}), { starts: true });
export const payment = event("payment", z.object({}));
export const due = timer("due");
export const followUp = timer("follow_up");

const cents = z.int().min(0);

const Invoice = z.object({ paid: z.boolean(), email: z.string(), amount: cents });
export type Invoice = z.infer<typeof Invoice>;
export const books = source("invoices", Invoice);

/** The note that turns drafting on. */
export const styles = source("host:notes", z.object({ tone: z.string() }));

export const drafting = prompt("draft", z.object({ opening: z.string().max(600) }));

export const remind = effect(
  "remind",
  "mail",
  z.object({ to: z.string(), invoice: z.string(), amount: cents, reminder: z.string(), text: z.string() }),
);
