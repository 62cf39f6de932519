//! A billing run: charge every customer once, a page at a time, and then mail one summary.
//! The schedule that starts it and the limit on its rate are in `stateward.toml`.

use State::*;
use stateward_sdk::prelude::*;

#[cfg(test)]
mod tests;

const FIRST_PAGE: &str = "first";

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    New,
    Charging,
    Done,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Data {
    report_to: String,
    /// The key of the page to read next.
    cursor: String,
}

type Step = stateward_sdk::Step<State, Data>;

#[derive(Deserialize, JsonSchema)]
struct Start {
    report_to: String,
}
impl Event for Start {
    const TYPE: &str = "start";
    const STARTS: bool = true;
}

#[derive(Deserialize, JsonSchema)]
struct Page {
    /// A step may declare 64 effects.
    #[schemars(length(max = 64))]
    customers: Vec<Customer>,
    next: Option<String>,
}
impl Record for Page {
    const SOURCE: &str = "customers";
}

#[derive(Deserialize, JsonSchema)]
struct Customer {
    #[schemars(regex(pattern = "^[A-Za-z0-9_]{1,64}$"))]
    id: String,
    cents: u32,
}

#[derive(Serialize, JsonSchema)]
struct Charge {
    customer: String,
    cents: u32,
}
impl Effect for Charge {
    const KIND: &str = "charge";
    const CONNECTOR: &str = "payments";
}

#[derive(Serialize, JsonSchema)]
struct Summary {
    to: String,
    text: String,
}
impl Effect for Summary {
    const KIND: &str = "summary";
    const CONNECTOR: &str = "mail";
}

fn start(step: &mut Step, start: Start, pages: Read<Page>, pay: Emit<Charge>) -> Result<State> {
    // A second run would have fresh labels, and so charge everybody again.
    if step.run() > 1 {
        return Err(refuse("this date has been billed already"));
    }
    step.data.report_to = start.report_to;
    step.data.cursor = FIRST_PAGE.into();
    charge_page(step, &pages, &pay)?;
    Ok(Charging)
}

fn more(step: &mut Step, _: group::More, pages: Read<Page>, pay: Emit<Charge>) -> Result {
    charge_page(step, &pages, &pay)
}

fn charge_page(step: &mut Step, pages: &Read<Page>, pay: &Emit<Charge>) -> Result {
    let page = pages.require(&step.data.cursor)?;
    let charges = step.group("charges");
    for Customer { id, cents } in page.customers {
        // With the customer as its label, one who is on two pages is still charged once.
        let label = id.clone();
        let charge = Charge {
            customer: id,
            cents,
        };
        pay.declare(label, charge).group(&charges);
    }
    if let Some(next) = page.next.filter(|next| !next.is_empty()) {
        step.data.cursor = next;
        charges.more();
    }
    Ok(())
}

fn joined(step: &mut Step, charges: group::Joined, mail: Emit<Summary>) -> Result<State> {
    let summary = Summary {
        to: step.data.report_to.clone(),
        text: format!(
            "{}: {} charged, {} failed, {} not sent",
            step.key(),
            charges.succeeded,
            charges.failed,
            charges.stale + charges.cancelled
        ),
    };
    mail.declare("summary", summary);
    Ok(Done)
}

fn workflow() -> Workflow<State, Data> {
    Workflow::new(New)
        .edge([New], [Charging], start)
        .stay([Charging], more)
        .edge([Charging], [Done], joined)
        // With its page as evidence, a change to one customer would stop the charges of all on it.
        .effect_with::<Charge>([Charging], Rules::new().no_evidence())
        .effect::<Summary>([Done])
        .finals([Done])
}

stateward_sdk::export!(workflow);
