//! From a message to a question for the model. A burst of messages is gathered, so that one reply
//! covers it.

use stateward_sdk::{contact::Contact, mail::Message, prelude::*};

use crate::{
    State::{self, Archiving, Drafting, Gathering, Replying, WithAPerson},
    Step,
    answer::{self, Archive, Draft, Reply},
    facts::{Order, PEOPLE_ONLY, POLICY, Policy, Position, Thread},
    person::{self, People},
};

const QUIET: Duration = seconds(10);
const ANNOUNCEMENTS_KEPT: usize = 20;
const LONGEST_GATHERING: Duration = minutes(2);
/// Ends an exchange with another robot, or one whose facts never hold still.
const MOST_UNATTENDED_ROUNDS: u32 = 10;

pub fn message(step: &mut Step, message: Announcement) -> Result<State> {
    if step
        .data
        .answered
        .as_ref()
        .is_some_and(|answered| answered.last == message.id)
    {
        return Ok(step.state());
    }
    step.data.announced.drain(
        ..step
            .data
            .announced
            .len()
            .saturating_sub(ANNOUNCEMENTS_KEPT - 1),
    );
    step.data.announced.push(message.id);
    let is_leaving = step
        .open::<Reply>()
        .chain(step.open::<Archive>())
        .any(|effect| effect.may_have_been_applied());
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
    let since = if step.state() == Gathering {
        step.entered_at()
    } else {
        step.now()
    };
    step.set_timer::<Quiet>((step.now() + QUIET).min(since + LONGEST_GATHERING));
    step.open::<Draft>()
        .filter(|draft| !draft.may_have_been_applied())
        .for_each(|draft| step.withdraw(draft));
    Gathering
}

#[expect(
    clippy::too_many_arguments,
    reason = "a handler's parameters are its permissions"
)]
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
    let Some(thread) = threads
        .get(step.key())?
        .filter(|thread| is_up_to_date(step, thread))
    else {
        // A mailbox can announce a message before it shows it.
        if step.now() < step.entered_at() + LONGEST_GATHERING {
            return Ok(gather(step));
        }
        return person::hand_over(
            step,
            "A message was announced, and the thread does not show it.",
            &threads,
            people,
        );
    };
    let Some(position) = unanswered(step, &thread) else {
        return Ok(answer::archive(step, mailbox));
    };
    let question = thread
        .last_word()
        .filter(|message| message.from == position.buyer);
    if let Some(doubt) = doubt(step, question) {
        return person::hand_over(step, doubt, &threads, people);
    }

    let contact = contacts.get(&position.buyer)?;
    let order = orders.get(&position.buyer)?;
    let policy = notes.get(POLICY)?;
    let needs_a_person = match policy {
        None => "There is no support policy to answer by.",
        Some(policy) if policy.address.as_ref() == Some(&position.buyer) => {
            "The message is the shop's own."
        }
        Some(_) if contact.is_some_and(|known| known.facts.contains_key(PEOPLE_ONLY)) => {
            "This buyer deals only with people."
        }
        Some(policy) if order.is_some_and(|order| policy.person_for.contains(&order.status)) => {
            "Policy keeps this order for a person."
        }
        Some(_) if step.data.unattended_rounds >= MOST_UNATTENDED_ROUNDS => {
            "This thread keeps going on."
        }
        Some(_) => {
            answer::draft(step, position, model);
            return Ok(Drafting);
        }
    };
    person::hand_over(step, needs_a_person, &threads, people)
}

pub fn is_up_to_date(step: &Step, thread: &Thread) -> bool {
    step.data.announced.last().is_none_or(|id| thread.shows(id))
}

pub fn unanswered(step: &Step, thread: &Thread) -> Option<Position> {
    thread
        .position(&step.data.announced)
        .filter(|position| step.data.answered.as_ref() != Some(position))
}

/// Why the thread's last word is not one for a model to answer.
fn doubt(step: &Step, question: Option<&Message>) -> Option<&'static str> {
    let Some(Message {
        from,
        reply_to,
        text,
        ..
    }) = question
    else {
        return Some("Somebody else has written since.");
    };
    // A reply goes to the sender, and must not tell them of somebody else's order.
    let is_stranger = step
        .data
        .answered
        .as_ref()
        .is_some_and(|answered| answered.buyer != *from);
    if is_stranger || !from.contains('@') || from.len() > 254 {
        Some("The sender is unknown, or new to this thread.")
    } else if reply_to.is_some() {
        Some("The sender asks for replies to go to another address.")
    } else {
        text.trim().is_empty().then_some("The message has no text.")
    }
}

/// A buyer's message has come. What it says is read from the thread.
#[derive(Deserialize, JsonSchema)]
pub struct Announcement {
    #[schemars(length(min = 1, max = 512))]
    id: String,
}
impl Event for Announcement {
    const TYPE: &str = "message";
    const STARTS: bool = true;
}

pub struct Quiet;
impl Timer for Quiet {
    const NAME: &str = "quiet";
}
