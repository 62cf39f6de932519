//! When providers got their requests.

use super::*;

/// Mails on Monday at 09:00 UTC, and again after `gap`.
fn two_mails(gap: Duration) -> Sim {
    let mut sim = start(mailer(Rules::new()));
    sim.send::<Poke>(());
    sim.advance(gap);
    sim.send::<Poke>(());
    sim
}

fn daytime() -> Window {
    Window::new("Europe/Berlin", "08:00", "20:00")
}

#[test]
fn each_request_has_its_time() {
    let sim = two_mails(days(1));
    let times = Vec::from_iter(sim.requests::<Mail>().iter().map(|it| it.at.to_string()));
    assert_eq!(times, ["2024-01-01T09:00:00Z", "2024-01-02T09:00:00Z"]);
    sim.assert_received_within::<Mail>(daytime());
    sim.assert_received_apart::<Mail>(days(1));
}

#[test]
#[should_panic(
    expected = "at 2024-01-01T19:00:00Z, outside 08:00 to 20:00 in `Europe/Berlin`; it was Mon 20:00"
)]
fn a_mail_as_the_window_closes_is_not_in_daytime() {
    two_mails(hours(10)).assert_received_within::<Mail>(daytime());
}

#[test]
#[should_panic(expected = "less than 1d apart")]
fn a_second_mail_within_a_day_is_not_once_a_day() {
    two_mails(hours(23)).assert_received_apart::<Mail>(days(1));
}

#[test]
#[should_panic(expected = "no `mail` has been received")]
fn no_mail_at_all_has_no_times_to_pass_with() {
    start(mailer(Rules::new())).assert_received_apart::<Mail>(days(1));
}

#[test]
fn the_timeline_shows_the_body_of_a_rejection() {
    let mut sim = start(mailer(Rules::new()));
    sim.provider::<Mail>()
        .reject_next(json!({"code": "mailbox_full"}));
    sim.send::<Poke>(());
    assert!(
        sim.timeline()
            .contains(r#"rejected it: {"code":"mailbox_full"}"#)
    );
}
