//! Endings that arrive in another order, and attempts that are held in flight.

use std::{collections::BTreeSet, panic::catch_unwind};

use stateward_sdk::effect::{Failed, Succeeded};

use super::*;

#[derive(Serialize, JsonSchema)]
struct Charge {}
impl Effect for Charge {
    const KIND: &str = "charge";
    const CONNECTOR: &str = "payments";
}

#[derive(Serialize, JsonSchema)]
struct CheckCard {}
impl Effect for CheckCard {
    const KIND: &str = "check_card";
    const CONNECTOR: &str = "cards";
}

fn collect(_: &mut Step, _: Poke, charge: Emit<Charge>, card: Emit<CheckCard>) -> Result {
    charge.declare("", Charge {});
    card.declare("", CheckCard {});
    Ok(())
}

/// `total` counts the mails.
fn mail_once<On>(step: &mut Step, on: On, mail: Emit<Mail>) -> Result {
    match step.data.total {
        0 => mail_anyway(step, on, mail),
        _ => Ok(()),
    }
}

fn mail_anyway<On>(step: &mut Step, _: On, mail: Emit<Mail>) -> Result {
    step.data.total += 1;
    mail.declare(step.data.total.to_string(), Mail { text: "Please pay" });
    Ok(())
}

/// Charges a card and checks it, and mails if either fails. The careless one takes it for granted
/// that the charge ends first.
fn dunning(is_careless: bool) -> Flow {
    let declined = if is_careless {
        mail_anyway::<Failed<Charge>>
    } else {
        mail_once
    };
    flow()
        .stay([Open], collect)
        .stay([Open], declined)
        .stay([Open], mail_once::<Failed<CheckCard>>)
        .effect::<Charge>(Anywhere)
        .effect::<CheckCard>(Anywhere)
        .effect::<Mail>(Anywhere)
}

fn decline_both(sim: &mut Sim) {
    sim.provider::<Charge>().reject_next(());
    sim.provider::<CheckCard>().reject_next(());
    sim.send::<Poke>(());
}

fn failure(test: impl FnOnce() + std::panic::UnwindSafe) -> String {
    *catch_unwind(test).unwrap_err().downcast().unwrap()
}

#[test]
fn a_test_fails_if_another_order_of_endings_sends_a_second_mail() {
    fn one_mail(is_careless: bool, keeps_order: bool) {
        let mut sim = start(dunning(is_careless));
        if keeps_order {
            sim.keep_order();
        }
        decline_both(&mut sim);
        assert_eq!(sim.received::<Mail>().len(), 1);
    }
    one_mail(false, false);
    one_mail(true, true);
    let message = failure(|| one_mail(true, false));
    for words in ["has received 2 of `mail`", file!(), "effect `check_card`"] {
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_test_fails_if_another_order_leads_to_another_state_or_blocks() {
    let race = |workflow: Flow| {
        let mut sim = start(
            workflow
                .stay([Open], collect)
                .effect::<Charge>(Anywhere)
                .effect::<CheckCard>(Anywhere),
        );
        sim.send::<Poke>(());
        sim.assert_state(Closed);
    };
    let charged = || flow().goto::<Succeeded<Charge>>([Open], Closed);
    race(charged());
    let message = failure(|| race(charged().goto::<Succeeded<CheckCard>>([Open], InReview)));
    assert!(message.contains("the state is `in_review`"), "{message}");
    let too_soon = |_: &mut Step, _: Succeeded<CheckCard>| Err(fault("too soon"));
    let message = failure(|| race(charged().stay([Open], too_soon)));
    assert!(message.contains("the instance is blocked"), "{message}");
}

#[test]
fn every_order_of_three_endings_is_played() {
    fn three(_: &mut Step, _: Poke, mail: Emit<Mail>) -> Result {
        for label in ["1", "2", "3"] {
            mail.declare(label, Mail { text: "hello" });
        }
        Ok(())
    }
    fn note(step: &mut Step, sent: Succeeded<Mail>) -> Result {
        step.data.total = step.data.total * 10 + sent.label.parse::<u64>()?;
        Ok(())
    }
    let workflow = flow()
        .stay([Open], three)
        .stay([Open], note)
        .effect::<Mail>(Anywhere);
    let mut orders = BTreeSet::new();
    Sim::in_every_order(workflow, "k-1", |sim| {
        sim.send::<Poke>(());
        orders.insert(sim.data().total);
    });
    assert_eq!(orders, [123, 132, 213, 231, 312, 321].into());
}

#[test]
fn a_held_attempt_stays_in_flight_while_all_else_goes_on() {
    let mut sim = start(dunning(true));
    sim.provider::<Charge>().hold();
    decline_both(&mut sim);
    sim.advance(days(2));
    assert_eq!(sim.statuses::<Charge>(), ["attempting"]);
    assert_eq!(sim.received::<Mail>().len(), 1);

    sim.provider::<Charge>().release();
    assert_eq!(sim.statuses::<Charge>(), ["failed"]);
    assert_eq!(sim.received::<Mail>().len(), 2);
}

#[test]
fn an_attempt_in_flight_cannot_be_called_off() {
    let mut sim = start(mailer(Rules::new()).goto::<Add>([Open], Closed));
    sim.provider::<Mail>().hold_next();
    sim.send::<Poke>(());
    sim.send::<Poke>(());
    sim.send::<Add>(Add { amount: 1 });
    assert_eq!(sim.statuses::<Mail>(), ["attempting", "succeeded"]);
    sim.provider::<Mail>().release();
    assert!(sim.exceptions()[0].question.contains("was applied"));
}

#[test]
#[should_panic(expected = "no `mail` is held in flight")]
fn releasing_what_was_never_held_is_a_mistake() {
    start(mailer(Rules::new())).provider::<Mail>().release();
}
