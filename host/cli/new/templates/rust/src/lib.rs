//! Reminds a shopper of a cart that has been left for two days. An instance's key is the cart's id.

use State::*;
use stateward_sdk::prelude::*;

stateward_sdk::export!(workflow);

fn workflow() -> Workflow<State> {
    Workflow::new(New)
        .goto::<Open>([New], Waiting)
        .timer::<Idle>(Waiting, days(2))
        .edge([Waiting], [Reminding, Closed], remind::<Fired<Idle>>)
        .effect::<Remind>([Reminding])
        // The cart changed before the reminder could leave, so decide afresh.
        .edge([Reminding], [Closed], remind::<effect::Stale<Remind>>)
        .goto::<effect::Succeeded<Remind>>([Reminding], Closed)
        .goto::<effect::Failed<Remind>>([Reminding], Closed)
        .goto::<Checkout>(Anywhere, Closed)
        .finals([Closed])
}

/// The signature is the permission: this must read a cart, and may declare a reminder.
fn remind<On>(
    step: &mut Step<State>,
    _: On,
    carts: Read<Cart>,
    mail: Emit<Remind>,
) -> Result<State> {
    let cart = carts.require(step.key())?;
    println!("items in the cart: {}", cart.items);
    if cart.ordered {
        return Ok(Closed);
    }
    mail.declare(
        "first",
        Remind {
            to: cart.email,
            items: cart.items,
        },
    );
    Ok(Reminding)
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    New,
    Waiting,
    Reminding,
    Closed,
}

#[derive(Deserialize, JsonSchema)]
struct Open {}
impl Event for Open {
    const TYPE: &str = "open";
    // Only this creates an instance, and it begins a new run of one that is closed.
    const STARTS: bool = true;
}

#[derive(Deserialize, JsonSchema)]
struct Checkout {}
impl Event for Checkout {
    const TYPE: &str = "checkout";
}

struct Idle;
impl Timer for Idle {
    const NAME: &str = "idle";
}

/// The host reads these fields again before the reminder leaves, and does not send it if one has
/// changed.
#[derive(Deserialize, JsonSchema)]
struct Cart {
    email: String,
    items: u32,
    ordered: bool,
}
impl Record for Cart {
    const SOURCE: &str = "carts";
}

#[derive(Serialize, JsonSchema)]
struct Remind {
    to: String,
    items: u32,
}
impl Effect for Remind {
    const KIND: &str = "remind";
    const CONNECTOR: &str = "mail";
}

#[cfg(test)]
mod tests;
