use stateward_sdk::testing::{Simulation, json};

use super::*;
use crate::{
    booking::{Confirm, Request, Reschedule},
    buyer::Buyer,
    callback::AskForPerson,
    reminder::Receipt,
    wish::Extraction,
};

type Sim = Simulation<State, Data>;

/// A time in March 2030, when Berlin is an hour ahead of UTC.
fn march(day: u8, clock: &str) -> Timestamp {
    format!("2030-03-{day:02}T{clock}:00+01:00")
        .parse()
        .unwrap()
}

fn confirmed_for(at: Timestamp) -> Sim {
    let mut sim = Simulation::new(workflow(), "a-1");
    sim.advance_to(march(1, "10:00"));
    let buyer = json!({"consent": "granted", "route": "sms", "address": "+15555550107", "zone": "Europe/Berlin", "owner": "dana"});
    sim.source::<Buyer>().set("b-7", buyer);
    sim.send::<Request>(json!({"buyer": "b-7", "at": at}));
    sim.send::<Confirm>(());
    sim
}

fn confirmed() -> Sim {
    confirmed_for(march(5, "15:00"))
}

/// The reminder is queued overnight, for an appointment on the 5th at 21:00.
fn in_quiet_hours() -> Sim {
    let mut sim = confirmed_for(march(5, "21:00"));
    sim.advance_to(march(5, "08:59"));
    assert_eq!(sim.statuses::<Remind>(), ["pending"]);
    sim
}

fn receipt(sim: &mut Sim, status: &str) {
    let effect = sim.effects::<Remind>().pop().unwrap().id;
    sim.send::<Receipt>(json!({"effect": effect, "status": status}));
}

fn ask_for_a_call(sim: &mut Sim, at: Option<Timestamp>) {
    sim.send::<AskForPerson>(
        json!({"question": "Can someone ring me tomorrow at four?", "at": at}),
    );
}

#[test]
fn the_reminder_goes_a_day_ahead_and_only_a_receipt_says_it_was_delivered() {
    let mut sim = confirmed();
    sim.advance_to(march(4, "14:59"));
    sim.assert_state(Confirmed);
    sim.advance(minutes(1));
    sim.assert_state(ReminderAttempted);
    let at = "2030-03-05T14:00:00Z";
    let message = json!({"route": "sms", "to": "+15555550107", "template": "reminder", "at": at, "zone": "Europe/Berlin"});
    assert_eq!(sim.received::<Remind>(), [message]);

    receipt(&mut sim, "delivered");
    sim.assert_state(ReminderDelivered);
}

#[test]
fn the_reminder_waits_for_the_buyers_morning() {
    let mut sim = in_quiet_hours();
    sim.advance(minutes(1));
    assert_eq!(sim.statuses::<Remind>(), ["succeeded"]);
}

#[test]
fn consent_revoked_overnight_stops_the_reminder_and_a_new_owner_does_not() {
    for (change, status) in [
        (json!({"consent": "revoked"}), "stale"),
        (json!({"owner": "lee"}), "succeeded"),
    ] {
        let mut sim = in_quiet_hours();
        sim.source::<Buyer>().change("b-7", change);
        sim.advance(hours(1));
        assert_eq!(sim.statuses::<Remind>(), [status]);
    }
}

#[test]
fn a_cancellation_stops_the_queued_reminder() {
    let mut sim = in_quiet_hours();
    sim.send::<Cancel>(());
    sim.advance(days(1));
    assert_eq!(sim.statuses::<Remind>(), ["cancelled"]);
}

#[test]
fn a_new_time_replaces_the_queued_reminder() {
    let mut sim = in_quiet_hours();
    sim.assert_refused::<Reschedule>(json!({"at": march(4, "12:00")}), "has passed");
    sim.send::<Reschedule>(json!({"at": march(8, "12:00")}));
    sim.advance(days(3));
    assert_eq!(sim.statuses::<Remind>(), ["cancelled", "succeeded"]);
    assert_eq!(sim.received::<Remind>()[0]["at"], json!(march(8, "12:00")));
}

#[test]
fn a_receipt_that_overtakes_a_lost_answer_is_held() {
    let mut sim = confirmed();
    sim.provider::<Remind>().lose_next_answer();
    sim.advance_to(march(4, "15:00"));
    receipt(&mut sim, "delivered");
    sim.assert_state(ReminderEligible);

    sim.advance(minutes(1));
    sim.assert_state(ReminderDelivered);
    assert_eq!(sim.received::<Remind>().len(), 1);
}

#[test]
fn a_reminder_that_twice_does_not_get_through_goes_to_a_person() {
    let mut sim = confirmed();
    sim.advance_to(march(4, "15:00"));
    receipt(&mut sim, "retryable_error");
    sim.advance(minutes(15));
    receipt(&mut sim, "retryable_error");
    assert_eq!(sim.received::<Remind>().len(), 2);
    assert!(sim.handoffs()[0].question.contains("did not get through"));
}

#[test]
fn the_buyer_hears_of_a_call_only_once_it_is_accepted_and_for_the_time_accepted() {
    let mut sim = confirmed();
    ask_for_a_call(&mut sim, Some(march(2, "16:00")));
    sim.advance(minutes(30));
    assert!(sim.handoffs()[0].overdue);
    sim.decline::<Callback>();
    assert_eq!(sim.effects::<ConfirmCallback>(), []);

    sim.accept::<Callback>("lee", march(2, "17:00"));
    assert_eq!(
        sim.received::<ConfirmCallback>()[0]["at"],
        json!(march(2, "17:00"))
    );
}

/// Dana has accepted a call for 16:00, and its confirmation is queued.
fn accepted_and_unconfirmed() -> Sim {
    let mut sim = confirmed();
    ask_for_a_call(&mut sim, Some(march(2, "16:00")));
    sim.provider::<ConfirmCallback>().pause();
    sim.accept::<Callback>("dana", None);
    sim
}

#[test]
fn a_call_that_changes_hands_is_not_confirmed_until_its_new_owner_accepts() {
    let mut sim = accepted_and_unconfirmed();
    sim.assign::<Callback>("lee");
    sim.provider::<ConfirmCallback>().resume();
    sim.assert_state(CallbackAssigned);
    assert_eq!(sim.statuses::<ConfirmCallback>(), ["cancelled"]);

    sim.accept::<Callback>("lee", march(2, "18:00"));
    let confirmations = sim.received::<ConfirmCallback>();
    assert_eq!(confirmations.len(), 1);
    assert_eq!(confirmations[0]["at"], json!(march(2, "18:00")));
}

#[test]
fn an_accepted_call_whose_time_has_passed_is_overdue_and_no_longer_confirmed() {
    let mut sim = accepted_and_unconfirmed();
    sim.advance_to(march(2, "15:59"));
    assert!(!sim.handoffs()[0].overdue);

    sim.advance_to(march(2, "16:01"));
    sim.provider::<ConfirmCallback>().resume();
    assert!(sim.handoffs()[0].overdue);
    assert_eq!(json!(sim.data())["call"]["overdue"], true);
    assert!(sim.received::<ConfirmCallback>().is_empty());
}

#[test]
fn the_reminder_waits_while_a_person_has_the_conversation() {
    let mut sim = confirmed();
    ask_for_a_call(&mut sim, Some(march(4, "17:00")));
    sim.accept::<Callback>("dana", None);
    sim.advance_to(march(4, "17:10"));
    assert_eq!(sim.effects::<Remind>(), []);

    sim.complete::<Callback>(());
    assert_eq!(sim.statuses::<Remind>(), ["succeeded"]);
}

#[test]
fn a_model_proposes_the_time_of_a_call_and_the_same_person_gets_the_task_without_one() {
    let wanted = march(2, "16:00");
    for (answer, requested_at) in [
        (json!({"at": wanted}), Some(wanted)),
        (json!({"at": "2020-01-01T10:00:00Z"}), None),
        (json!({"at": "teatime"}), None),
        (json!("not the schema"), None),
    ] {
        let mut sim = confirmed();
        sim.provider::<Extraction>().respond(answer);
        ask_for_a_call(&mut sim, None);
        sim.advance(minutes(2));
        assert_eq!(
            sim.effects::<Extraction>()[0].attached,
            [json!({"/zone": "Europe/Berlin"})]
        );
        assert_eq!(
            sim.effects::<Handoff<Callback>>()[0].payload["requested_at"],
            json!(requested_at)
        );
        assert_eq!(sim.handoffs()[0].owner.as_deref(), Some("dana"));
    }
}
