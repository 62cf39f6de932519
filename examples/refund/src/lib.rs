//! Refunds an order: read the order and the policy, propose a payment, have it approved, pay.
//! The host pays only while both still read as they did. If not, the plan is dropped and made
//! afresh.

use State::*;
use stateward_sdk::{
    effect::{Denial, Reason, Stale, Succeeded},
    prelude::*,
};

type Step = stateward_sdk::Step<State, Data>;

stateward_sdk::export!(workflow);

/// In cents. A larger refund needs two different people.
const ONE_PERSON_UP_TO: u64 = 500_000;

fn workflow() -> Workflow<State, Data> {
    let large = ApprovalRule::needs(2).above("/amount", ONE_PERSON_UP_TO);
    let payment = Rules::new()
        .once_per_instance()
        .summary("Refund {payload:/amount|money:EUR} for order {label}")
        .approval(hours(4))
        .approval_rule(large.valid_for(hours(4)));

    Workflow::new(New)
        .edge([New], [Proposed, OnHold, Declined], request)
        .edge([Proposed], [OnHold, Declined], decide::<Stale<Pay>>)
        .edge([Proposed], [Refunded, Unpaid], paid)
        .edge([Proposed], [Declined, Unpaid], not_paid)
        .edge([OnHold], [Proposed, Declined], decide::<OrderChanged>)
        .ignore::<OrderChanged>([Proposed])
        .timer::<HoldOver>(OnHold, days(7))
        .edge([OnHold], [Proposed, Declined], end_hold)
        .goto::<Cancel>([Proposed, OnHold], Cancelled)
        .effect_with::<Pay>([Proposed], payment)
        .effect::<Handoff<Investigate>>([Unpaid])
        .finals([Refunded, Declined, Cancelled, Unpaid])
}

fn request(
    step: &mut Step,
    ask: Request,
    orders: Read<Order>,
    policy: Read<Policy>,
    pay: Emit<Pay>,
) -> Result<State> {
    // A new run has fresh labels, so it could pay again.
    if step.run() > 1 {
        return Err(refuse("this refund has been decided; use another key"));
    }
    step.data = Data {
        order: ask.order,
        amount: ask.amount,
        note: None,
    };
    decide(step, (), orders, policy, pay)
}

/// Makes the plan from the facts as they are now, whatever led here.
fn decide<On>(
    step: &mut Step,
    _: On,
    orders: Read<Order>,
    policy: Read<Policy>,
    pay: Emit<Pay>,
) -> Result<State> {
    let order = orders.require(&step.data.order)?;
    let policy = policy.require("refunds")?;
    let amount = step.data.amount;
    let (next, note) = if order.status == "fraud_review" {
        (OnHold, "the order is in fraud review".to_owned())
    } else if amount > order.refundable {
        (Declined, "the order has less left to refund".to_owned())
    } else if amount > policy.max_amount {
        (
            Declined,
            format!("over the limit of policy v{}", policy.version),
        )
    } else {
        pay.declare(
            &step.data.order,
            Pay {
                charge: order.charge,
                amount,
            },
        );
        (Proposed, format!("allowed by policy v{}", policy.version))
    };
    Ok(noted(step, next, note))
}

fn end_hold(
    step: &mut Step,
    timer: Fired<HoldOver>,
    orders: Read<Order>,
    policy: Read<Policy>,
    pay: Emit<Pay>,
) -> Result<State> {
    Ok(match decide(step, timer, orders, policy, pay)? {
        OnHold => noted(
            step,
            Declined,
            "the order is still in fraud review after a week",
        ),
        next => next,
    })
}

/// A provider can take the request and still report that the refund failed.
fn paid(
    step: &mut Step,
    paid: Succeeded<Pay, Receipt>,
    people: Emit<Handoff<Investigate>>,
) -> Result<State> {
    Ok(
        match paid.response.and_then(|receipt| receipt.status).as_deref() {
            Some("failed" | "canceled") => {
                escalate(step, "the provider could not complete it", people)
            }
            _ => Refunded,
        },
    )
}

fn not_paid(
    step: &mut Step,
    failed: effect::Failed<Pay>,
    people: Emit<Handoff<Investigate>>,
) -> Result<State> {
    Ok(match failed.reason {
        Some(Reason::ApprovalDenied) => noted(step, Declined, why_denied(failed.denial)),
        _ => escalate(
            step,
            failed.detail.as_deref().unwrap_or("the payment failed"),
            people,
        ),
    })
}

fn why_denied(denial: Option<Denial>) -> String {
    let Some(Denial { by, reason, .. }) = denial else {
        return "it was not approved".to_owned();
    };
    match reason {
        Some(reason) => format!("denied by {by}: {reason}"),
        None => format!("denied by {by}"),
    }
}

fn escalate(step: &mut Step, cause: &str, people: Emit<Handoff<Investigate>>) -> State {
    let Data { order, amount, .. } = &step.data;
    let question =
        format!("An approved refund of {amount} cents for order {order} was not paid: {cause}");
    people.declare("unpaid", Handoff::new(question));
    noted(step, Unpaid, cause)
}

fn noted(step: &mut Step, next: State, note: impl Into<String>) -> State {
    step.data.note = Some(note.into());
    next
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    New,
    Proposed,
    OnHold,
    Refunded,
    Declined,
    Cancelled,
    Unpaid,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Data {
    order: String,
    amount: u64,
    /// Why the last decision went as it did.
    note: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Request {
    #[schemars(length(min = 1, max = 128))]
    order: String,
    /// In cents.
    #[schemars(range(min = 1))]
    amount: u64,
}
impl Event for Request {
    const TYPE: &str = "request";
    const STARTS: bool = true;
}

#[derive(Deserialize, JsonSchema)]
struct OrderChanged {}
impl Event for OrderChanged {
    const TYPE: &str = "order_changed";
}

#[derive(Deserialize, JsonSchema)]
struct Cancel {}
impl Event for Cancel {
    const TYPE: &str = "cancel";
}

struct HoldOver;
impl Timer for HoldOver {
    const NAME: &str = "hold_over";
}

#[derive(Deserialize, JsonSchema)]
struct Order {
    status: String,
    charge: String,
    refundable: u64,
}
impl Record for Order {
    const SOURCE: &str = "orders";
}

#[derive(Deserialize, JsonSchema)]
struct Policy {
    version: u64,
    max_amount: u64,
}
impl Record for Policy {
    const SOURCE: &str = "policies";
}

#[derive(Serialize, JsonSchema)]
struct Pay {
    charge: String,
    /// In cents.
    amount: u64,
}
impl Effect for Pay {
    const KIND: &str = "pay";
    const CONNECTOR: &str = "payments";
}

#[derive(Deserialize)]
struct Receipt {
    status: Option<String>,
}

struct Investigate;
impl Task for Investigate {
    const KIND: &str = "investigate";
}

#[cfg(test)]
mod tests;
