//! From a message to a question for the model. A burst of messages is gathered, so that one reply covers it.

use stateward_sdk::contact::Contact;
use stateward_sdk::prelude::*;

use crate::State::{self, Archiving, Drafting, Gathering, Replying, WithAPerson};
use crate::Step;
use crate::answer::{self, Archive, Draft, Reply};
use crate::facts::{Order, POLICY, Policy, Thread};
use crate::person::{self, People};

const QUIET: Duration = seconds(10);
const LONGEST_GATHERING: Duration = minutes(2);
/// Ends an exchange with another robot, or one whose facts never hold still.
const MOST_UNATTENDED_ROUNDS: u32 = 10;

pub fn message(step: &mut Step, message: Announcement) -> Result<State> {
    if step.data.answered.as_ref().is_some_and(|answered| answered.last == message.id) {
        return Ok(step.state());
    }
    step.data.announced = message.id;
    let is_leaving = step.open::<Reply>().chain(step.open::<Archive>()).any(|effect| effect.may_have_been_applied());
    match step.state() {
        WithAPerson => Ok(WithAPerson),
        // Too late to call back. Its ending looks at the thread again.
        state @ (Replying | Archiving) if is_leaving => Ok(state),
        _ => Ok(gather(step)),
    }
}

pub fn start_over<Ending>(step: &mut Step, _: Ending) -> Result<State> {
    Ok(gather(step))
}

pub fn gather(step: &mut Step) -> State {
    let since = if step.state() == Gathering { step.entered_at() } else { step.now() };
    step.set_timer::<Quiet>((step.now() + QUIET).min(since + LONGEST_GATHERING));
    step.open::<Draft>().filter(|draft| !draft.may_have_been_applied()).for_each(|draft| step.withdraw(draft));
    Gathering
}

#[expect(clippy::too_many_arguments, reason = "a handler's parameters are its permissions")]
pub fn quiet(
    step: &mut Step,
    _: Fired<Quiet>,
    threads: Read<Thread>,
    contacts: MayRead<Contact>,
    orders: MayRead<Order>,
    notes: MayRead<Policy>,
    model: Emit<Draft>,
    mailbox: Emit<Archive>,
    people: People,
) -> Result<State> {
    let Some(position) = threads.get(step.key())?.and_then(|thread| thread.position(&step.data.announced)) else {
        // A mailbox can announce a message before it shows it.
        if step.now() < step.entered_at() + LONGEST_GATHERING {
            return Ok(gather(step));
        }
        return person::hand_over(step, "A message was announced, and the thread does not show it.", &threads, people);
    };
    if position.last.is_empty() || step.data.answered.as_ref() == Some(&position) {
        step.data.answered = Some(position);
        return Ok(answer::archive(step, mailbox));
    }
    // A reply goes to the sender, and must not tell them of somebody else's order.
    let is_stranger = step.data.answered.as_ref().is_some_and(|answered| answered.buyer != position.buyer);
    if is_stranger || !position.buyer.contains('@') || position.buyer.len() > 254 {
        return person::hand_over(step, "The sender is unknown, or new to this thread.", &threads, people);
    }

    let (contact, order, policy) = (contacts.get(&position.buyer)?, orders.get(&position.buyer)?, notes.get(POLICY)?);
    let needs_a_person = match policy {
        None => "There is no support policy to answer by.",
        Some(_) if contact.is_some_and(|known| known.facts.contains_key("people_only")) => {
            "This buyer deals only with people."
        }
        Some(policy) if order.is_some_and(|order| policy.person_for.contains(&order.status)) => {
            "Policy keeps this order for a person."
        }
        Some(_) if step.data.unattended_rounds >= MOST_UNATTENDED_ROUNDS => "This thread keeps going on.",
        Some(_) => {
            answer::draft(step, position, model);
            return Ok(Drafting);
        }
    };
    person::hand_over(step, needs_a_person, &threads, people)
}

/// A buyer's message has come. What it says is read from the thread.
#[derive(Deserialize, JsonSchema)]
pub struct Announcement {
    #[schemars(length(min = 1, max = 512))]
    id: String,
}
impl Event for Announcement {
    const TYPE: &str = "message";
}

pub struct Quiet;
impl Timer for Quiet {
    const NAME: &str = "quiet";
}
