// Both a parent and its children: runs, a group over several steps, a repeating timer and a cancellation.

import * as z from "zod";
import { child, event, host, repeatingTimer, type Step, Workflow } from "#stateward";

type State = "new" | "hiring" | "closing" | "working" | "done" | "stopped";
const Data = z.object({ run: z.int(), succeeded: z.int(), last: z.string() });
type Data = z.infer<typeof Data>;

const work = event("work", z.object({}), { starts: true });
const worker = child(work, Data);
const shift = repeatingTimer("shift");

function hire(step: Step<State, Data>, number: number): State {
  const crew = step.group("crew");
  step.declare(worker, `${number}`, worker.to("flow", `worker-${number}`, {}), { group: crew });
  if (number < 2) crew.more();
  return "hiring";
}

export const workflow = new Workflow<State, Data>("new", { type: Data, initial: { run: 0, succeeded: 0, last: "" } })
  .effect(worker, ["hiring", "closing"])
  .edge(["new"], event("launch", z.object({}), { starts: true }), ["hiring"], {
    effects: [worker],
    decide(step) {
      step.data.run = step.run;
      return hire(step, 1);
    },
  })
  .edge(["hiring"], host.more, [], { effects: [worker], decide: (step, { declared }) => hire(step, declared + 1) })
  .edge(["hiring"], host.joined, ["closing"], {
    effects: [worker],
    decide(step, { succeeded }) {
      step.data.succeeded = succeeded;
      step.declare(worker, "last", worker.to("flow", "worker-last", {}));
      return "closing";
    },
  })
  .edge(["closing"], worker.succeeded, ["done"], {
    decide(step, { response }) {
      step.data.last = response?.state ?? "";
      return "done";
    },
  })
  .goto(["hiring"], event("stop", z.object({})), "stopped")
  .edge(["new"], work, ["working"], {
    decide(step) {
      step.repeatTimer(shift, "0 17 * * *", "Europe/Berlin");
      return "working";
    },
  })
  .goto(["working"], shift, "done")
  .goto(["working"], host.cancelled, "stopped")
  .finals(["done", "stopped"]);
