//! Chases an invoice until it is paid: a reminder after 7 days, a second after 5 more, overdue
//! after 7 more. The books are read before each move, so a payment that sent no event still stops
//! the chase.

mod reminder;

use State::*;
use reminder::{Drafting, Remind, Style};
use stateward_sdk::prelude::*;

stateward_sdk::export!(workflow);

const REMINDING: [State; 2] = [FirstReminder, SecondReminder];

fn workflow() -> Workflow<State> {
    Workflow::new(Draft)
        .goto::<SendInvoice>([Draft], Sent)
        .timer::<Due>(Sent, days(7))
        .edge([Sent], [FirstReminder, Paid], chase::<Fired<Due>>)
        .edge(
            [FirstReminder],
            [SecondReminder, Paid],
            chase::<Fired<FollowUp>>,
        )
        .edge([SecondReminder], [Overdue, Paid], chase::<Fired<FollowUp>>)
        .goto::<Payment>(Anywhere, Paid)
        .finals([Paid])
        .effect::<Remind>(REMINDING)
        .effect_with::<Drafting>(
            REMINDING,
            Rules::new().retry(Retry::within(hours(1)).attempts(3)),
        )
        .edge(REMINDING, [Paid], reminder::drafted)
        .edge(
            REMINDING,
            [Paid],
            reminder::plain::<effect::Failed<Drafting>>,
        )
        .edge(
            REMINDING,
            [Paid],
            reminder::plain::<effect::Stale<Drafting>>,
        )
        // The books changed, or a day went by, before a reminder could leave.
        .edge(REMINDING, [Paid], reminder::plain::<effect::Stale<Remind>>)
}

fn chase<Timer>(
    step: &mut Step<State>,
    _: Timer,
    books: Read<Invoice>,
    notes: MayRead<Style>,
    model: Emit<Drafting>,
    mail: Emit<Remind>,
) -> Result<State> {
    let invoice = books.require(step.key())?;
    let next = match step.state() {
        _ if invoice.paid => return Ok(Paid),
        // A reminder that an outage kept back has expired. It is decided afresh before the next
        // gets its turn.
        state
            if step
                .open_effects()
                .iter()
                .any(|effect| !effect.may_have_been_applied()) =>
        {
            step.set_timer::<FollowUp>(step.now() + days(1));
            return Ok(state);
        }
        Sent => FirstReminder,
        FirstReminder => SecondReminder,
        _ => return Ok(Overdue),
    };
    match notes.get("reminder-style")? {
        Some(style) => reminder::draft(step, next, &style, model),
        None => reminder::send(step, next, invoice, None, mail),
    }
    Ok(next)
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    Draft,
    Sent,
    FirstReminder,
    SecondReminder,
    Overdue,
    Paid,
}

#[derive(Deserialize, JsonSchema)]
struct SendInvoice {}
impl Event for SendInvoice {
    const TYPE: &str = "send";
    const STARTS: bool = true;
}

#[derive(Deserialize, JsonSchema)]
struct Payment {}
impl Event for Payment {
    const TYPE: &str = "payment";
}

struct Due;
impl Timer for Due {
    const NAME: &str = "due";
}

struct FollowUp;
impl Timer for FollowUp {
    const NAME: &str = "follow_up";
}

#[derive(Deserialize, JsonSchema)]
struct Invoice {
    paid: bool,
    email: String,
    amount: u64,
}
impl Record for Invoice {
    const SOURCE: &str = "invoices";
}

#[cfg(test)]
mod tests;
