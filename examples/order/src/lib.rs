//! An order: reserve the goods, charge for them, and ship them. If a step fails, those before it
//! are undone in reverse. The caller waits for `shipped` or `failed`.

use State::*;
use stateward_sdk::{effect::Succeeded, prelude::*};

#[cfg(test)]
mod tests;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum State {
    New,
    Reserving,
    Charging,
    Shipping,
    Shipped,
    Refunding,
    Releasing,
    Failed,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Data {
    item: String,
    cents: u32,
    /// The buyer's.
    email: Option<String>,
    /// Which step failed, for the caller.
    failed_to: Option<String>,
}

type Step = stateward_sdk::Step<State, Data>;

#[derive(Deserialize, JsonSchema)]
struct Place {
    #[schemars(length(max = 100))]
    item: String,
    cents: u32,
    #[schemars(length(max = 254))]
    email: Option<String>,
}
impl Event for Place {
    const TYPE: &str = "place";
    const STARTS: bool = true;
}

/// What each provider is told. The order's key ties an undoing to what it undoes.
#[derive(Serialize, JsonSchema)]
struct Request {
    action: &'static str,
    order: String,
    item: String,
    cents: u32,
}

/// An effect whose payload is a [`Request`].
trait Action: Effect + Sized {
    fn new(request: Request) -> Self;
}

macro_rules! actions {
    ($($name:ident = $kind:literal on $connector:literal;)*) => {$(
        #[derive(Serialize, JsonSchema)]
        struct $name(Request);
        impl Effect for $name {
            const KIND: &str = $kind;
            const CONNECTOR: &str = $connector;
        }
        impl Action for $name {
            fn new(request: Request) -> Self {
                Self(request)
            }
        }
    )*};
}

actions! {
    Reserve = "reserve" on "stock";
    Charge = "charge" on "payments";
    Ship = "ship" on "carrier";
    Refund = "refund" on "payments";
    Release = "release" on "stock";
}

struct UndoByHand;
impl Task for UndoByHand {
    const KIND: &str = "undo_by_hand";
}

fn declare<A: Action>(step: &Step, emit: Emit<A>) {
    let request = Request {
        action: A::KIND,
        order: step.key().to_owned(),
        item: step.data.item.clone(),
        cents: step.data.cents,
    };
    emit.declare("once", A::new(request));
}

fn place(step: &mut Step, order: Place, reserve: Emit<Reserve>) -> Result<State> {
    // A second run would have fresh labels, and so charge again.
    if step.run() > 1 {
        return Err(refuse("this order has been placed already"));
    }
    step.data.item = order.item;
    step.data.cents = order.cents;
    step.data.email = order.email;
    declare(step, reserve);
    Ok(Reserving)
}

fn reserved(step: &mut Step, _: Succeeded<Reserve>, charge: Emit<Charge>) -> Result<State> {
    declare(step, charge);
    Ok(Charging)
}

fn charged(step: &mut Step, _: Succeeded<Charge>, ship: Emit<Ship>) -> Result<State> {
    declare(step, ship);
    Ok(Shipping)
}

fn not_reserved(step: &mut Step, _: effect::Failed<Reserve>) -> Result<State> {
    step.data.failed_to = Some(Reserve::KIND.into());
    Ok(Failed)
}

fn not_charged(
    step: &mut Step,
    _: effect::Failed<Charge>,
    release: Emit<Release>,
) -> Result<State> {
    step.data.failed_to = Some(Charge::KIND.into());
    declare(step, release);
    Ok(Releasing)
}

fn not_shipped(step: &mut Step, _: effect::Failed<Ship>, refund: Emit<Refund>) -> Result<State> {
    step.data.failed_to = Some(Ship::KIND.into());
    declare(step, refund);
    Ok(Refunding)
}

/// `T` is the refund's success, or the word of the person who made it by hand.
fn refunded<T>(step: &mut Step, _: T, release: Emit<Release>) -> Result<State> {
    declare(step, release);
    Ok(Releasing)
}

/// The order is not `failed` until all of it is undone, so a person does what a provider will not.
fn not_undone<A: Action>(
    step: &mut Step,
    _: effect::Failed<A>,
    people: Emit<Handoff<UndoByHand>>,
) -> Result {
    let question = format!(
        "The {} of order {} failed. Can you do it by hand?",
        A::KIND,
        step.key()
    );
    people.declare(A::KIND, Handoff::new(question));
    Ok(())
}

fn workflow() -> Workflow<State, Data> {
    type UndoneByHand = task::Completed<UndoByHand>;

    Workflow::new(New)
        .edge([New], [Reserving], place)
        .edge([Reserving], [Charging], reserved)
        .edge([Charging], [Shipping], charged)
        .goto::<Succeeded<Ship>>([Shipping], Shipped)
        .edge([Reserving], [Failed], not_reserved)
        .edge([Charging], [Releasing], not_charged)
        .edge([Shipping], [Refunding], not_shipped)
        .edge([Refunding], [Releasing], refunded::<Succeeded<Refund>>)
        .stay([Refunding], not_undone::<Refund>)
        .edge([Refunding], [Releasing], refunded::<UndoneByHand>)
        .goto::<Succeeded<Release>>([Releasing], Failed)
        .stay([Releasing], not_undone::<Release>)
        .goto::<UndoneByHand>([Releasing], Failed)
        .effect::<Reserve>([Reserving])
        .effect::<Charge>([Charging])
        .effect::<Ship>([Shipping])
        .effect::<Refund>([Refunding])
        .effect::<Release>([Releasing])
        .effect::<Handoff<UndoByHand>>([Refunding, Releasing])
        .finals([Shipped, Failed])
        .indexed("email", "/email")
        .indexed("cents", "/cents")
        .subjects(["/email"])
}

stateward_sdk::export!(workflow);
