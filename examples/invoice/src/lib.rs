//! Chases an invoice until it is paid: a reminder after 7 days, a second after 5 more, overdue after 7 more.
//! The books are read before each move, so a payment that sent no event still stops the chase.

use State::*;
use stateward_sdk::prelude::*;

stateward_sdk::export!(workflow);

fn workflow() -> Workflow<State> {
    Workflow::new(Draft)
        .goto::<SendInvoice>([Draft], Sent)
        .timer::<Due>(Sent, days(7))
        .edge([Sent], [FirstReminder, Paid], due)
        .edge([FirstReminder], [SecondReminder, Paid], follow_up)
        .edge([SecondReminder], [Overdue, Paid], follow_up)
        .edge([FirstReminder, SecondReminder], [Paid], reconsider)
        .goto::<Payment>(Anywhere, Paid)
        .effect::<Remind>([FirstReminder, SecondReminder])
        .finals([Paid])
}

fn due(step: &mut Step<State>, _: Fired<Due>, books: Read<Invoice>, mail: Emit<Remind>) -> Result<State> {
    chase(step, FirstReminder, books, mail)
}

fn follow_up(step: &mut Step<State>, _: Fired<FollowUp>, books: Read<Invoice>, mail: Emit<Remind>) -> Result<State> {
    // A reminder that an outage kept back has expired. It is decided afresh before the next gets its turn.
    if step.open::<Remind>().any(|reminder| !reminder.may_have_been_applied()) {
        step.set_timer::<FollowUp>(step.now() + days(1));
        return Ok(if books.require(step.key())?.paid { Paid } else { step.state() });
    }
    let next = if step.state() == FirstReminder { SecondReminder } else { Overdue };
    chase(step, next, books, mail)
}

/// The books changed, or a day went by, before a reminder could leave.
fn reconsider(step: &mut Step<State>, _: Stale, books: Read<Invoice>, mail: Emit<Remind>) -> Result<State> {
    chase(step, step.state(), books, mail)
}

fn chase(step: &mut Step<State>, next: State, books: Read<Invoice>, mail: Emit<Remind>) -> Result<State> {
    let invoice = books.require(step.key())?;
    let (reminder, grace) = match next {
        _ if invoice.paid => return Ok(Paid),
        FirstReminder => ("first", days(5)),
        SecondReminder => ("second", days(7)),
        _ => return Ok(next),
    };
    let message = Remind { to: invoice.email, invoice: step.key().to_owned(), amount: invoice.amount, reminder };
    mail.declare(reminder, message).expires_at(step.now() + days(1));
    // Counted from now, not from the due date, so that reminders keep their spacing after downtime.
    step.set_timer::<FollowUp>(step.now() + grace);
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

#[derive(Deserialize)]
struct Invoice {
    paid: bool,
    email: String,
    amount: u64,
}
impl Record for Invoice {
    const SOURCE: &str = "invoices";
}

#[derive(Serialize, JsonSchema)]
struct Remind {
    to: String,
    invoice: String,
    amount: u64,
    reminder: &'static str,
}
impl Effect for Remind {
    const KIND: &str = "remind";
    const CONNECTOR: &str = "mail";
}

type Stale = effect::Stale<Remind>;
