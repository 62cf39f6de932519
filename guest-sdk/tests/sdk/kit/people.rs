//! Approvals, handoffs and exceptions.

use stateward_sdk::{effect::Reason, testing::Recovery};

use super::*;

fn awaiting_dana() -> Sim {
    let mut sim = start(mailer(Rules::new().approval_by(["dana"], hours(1))));
    sim.send::<Poke>(());
    sim
}

#[test]
fn only_an_approver_lets_an_effect_go() {
    let mut sim = awaiting_dana();
    assert!(
        sim.try_approve::<Mail>("lee")
            .unwrap_err()
            .contains("its approvers are `dana`")
    );
    assert_eq!(
        (sim.approvals().len(), sim.received::<Mail>().len()),
        (1, 0)
    );
    sim.approve::<Mail>("dana");
    assert_eq!(
        (sim.approvals().len(), sim.received::<Mail>().len()),
        (0, 1)
    );
}

#[test]
fn an_approval_can_be_denied_outdated_or_outlived() {
    let reason = |act: fn(&mut Sim)| {
        let mut sim = awaiting_dana();
        act(&mut sim);
        assert!(sim.received::<Mail>().is_empty());
        sim.effects::<Mail>().remove(0).reason
    };
    assert_eq!(
        reason(|sim| sim.deny::<Mail>("dana")),
        Some(Reason::ApprovalDenied)
    );
    let outdated = reason(|sim| {
        sim.source::<Order>().change("k-1", json!({"paid": true}));
        assert!(
            sim.try_approve::<Mail>("dana")
                .unwrap_err()
                .contains("orders/k-1 changed")
        );
    });
    assert_eq!(outdated, Some(Reason::EvidenceChanged));
    let outlived = reason(|sim| {
        sim.provider::<Mail>().go_down();
        sim.approve::<Mail>("dana");
        sim.advance(hours(1));
    });
    assert_eq!(outlived, Some(Reason::ApprovalExpired));
}

#[test]
fn a_handoff_changes_hands_until_it_is_completed() {
    fn ask(_: &mut Step, _: Poke, people: Emit<Handoff<Call>>) -> Result {
        people.declare("", Handoff::new("Call back?").accept_within(hours(1)));
        Ok(())
    }
    fn done(step: &mut Step, call: task::Completed<Call, u64>) -> Result<State> {
        step.data.total = call.answer.unwrap_or_default();
        assert_eq!(
            (call.owner.as_deref(), call.at),
            (Some("lee"), Some(step.now() + days(1)))
        );
        Ok(Closed)
    }
    let workflow = flow()
        .stay([Open], ask)
        .goto::<task::Overdue<Call>>([Open], InReview);
    let mut sim = start(
        workflow
            .edge([InReview], [Closed], done)
            .effect::<Handoff<Call>>(Anywhere)
            .finals([Closed]),
    );
    let standing = |sim: &Sim| {
        sim.handoffs()
            .pop()
            .map(|call| (call.status, call.owner, call.overdue))
    };

    sim.send::<Poke>(());
    sim.assign::<Call>("dana");
    assert_eq!(
        standing(&sim),
        Some(("assigned", Some("dana".into()), false))
    );
    sim.decline::<Call>();
    sim.advance(hours(1));
    assert_eq!(
        (sim.state(), standing(&sim)),
        (InReview, Some(("open", None, true)))
    );
    sim.accept::<Call>("lee", sim.now() + days(1));
    sim.complete::<Call>(9);
    assert_eq!(
        (sim.state(), sim.data().total, standing(&sim)),
        (Closed, 9, None)
    );
}

/// `Poke` asks the group `support` for a call in a day. Each `Declined` adds 1, and each `Overdue`
/// adds 10.
fn asking_support() -> Sim {
    fn ask(step: &mut Step, _: Poke, people: Emit<Handoff<Call>>) -> Result {
        let call = Handoff::new("Call back?").requested_at(step.now() + days(1));
        people.declare("", call.owner("group:support"));
        Ok(())
    }
    fn count<On, const AMOUNT: u64>(step: &mut Step, _: On) -> Result {
        step.data.total += AMOUNT;
        Ok(())
    }
    let workflow = flow()
        .stay([Open], ask)
        .stay([Open], count::<task::Declined<Call>, 1>)
        .stay([Open], count::<task::Overdue<Call>, 10>)
        .effect::<Handoff<Call>>(Anywhere);
    let mut sim = start(workflow);
    sim.set_person("dana", ["support"]);
    sim.set_person("lee", []);
    sim.send::<Poke>(());
    sim.accept::<Call>("dana", None);
    sim
}

#[test]
fn an_accepted_handoff_can_be_given_to_somebody_else() {
    let mut sim = asking_support();
    sim.assign::<Call>("lee");
    let call = &sim.handoffs()[0];
    assert_eq!(
        (call.status, call.owner.as_deref()),
        ("assigned", Some("lee"))
    );
    assert_eq!(sim.data().total, 1);
}

#[test]
fn an_accepted_handoff_is_overdue_once_its_time_has_passed() {
    let mut sim = asking_support();
    sim.advance(hours(23));
    assert_eq!((sim.handoffs()[0].overdue, sim.data().total), (false, 0));
    sim.advance(hours(2));
    assert_eq!((sim.handoffs()[0].overdue, sim.data().total), (true, 10));
}

#[test]
fn removing_a_person_reopens_their_handoff() {
    let mut sim = asking_support();
    sim.remove_person("dana");
    assert_eq!((sim.handoffs()[0].status, sim.data().total), ("open", 1));
}

#[test]
#[should_panic(expected = "did you mean `lee`?")]
fn a_handoff_cannot_go_to_a_stranger_once_there_are_people() {
    asking_support().assign::<Call>("leee");
}

#[test]
fn a_persons_word_ends_a_doubt() {
    for (applied, attempts) in [(true, 1), (false, 2)] {
        let mut sim = start(mailer(Rules::new()));
        sim.provider::<Mail>()
            .recovery(Recovery::Person)
            .lose_next_request();
        sim.send::<Poke>(());
        sim.resolve::<Mail>(applied);
        let mail = &sim.effects::<Mail>()[0];
        assert_eq!((mail.status, mail.attempts), ("succeeded", attempts));
    }
}

#[test]
fn a_blocking_event_is_retried_or_skipped() {
    let blocked = || {
        let mut sim = start(mailer(Rules::new()).stay([Open], add));
        sim.allow_blocking();
        sim.source::<Order>().change("k-1", json!({"paid": "soon"}));
        sim.send::<Poke>(());
        sim.send::<Add>(Add { amount: 1 });
        assert!(sim.blocked().unwrap().contains("at `paid`"));
        assert_eq!(sim.data().total, 0);
        sim.source::<Order>().change("k-1", json!({"paid": true}));
        sim
    };
    for (act, mails) in [(Sim::retry as fn(&mut Sim), 1), (Sim::skip, 0)] {
        let mut sim = blocked();
        act(&mut sim);
        assert_eq!(
            (
                sim.blocked(),
                sim.data().total,
                sim.received::<Mail>().len()
            ),
            (None, 1, mails)
        );
    }
}
