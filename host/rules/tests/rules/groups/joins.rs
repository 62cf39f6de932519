//! Each group gets one join, whose counts add up, and no member's failure is silent.

use super::*;

#[test]
fn a_join_counts_every_way_to_end_and_takes_the_failures() {
    let mut rig = grouping();
    let expiring = json!({"group": "g", "expires_at": rig.now + Span::seconds(5)});
    let following = json!({"group": "g", "after": {"kind": "mail", "label": "declined"}});
    let labelled = |label: &str, options| ProposedEffect {
        label: label.into(),
        ..effect("mail", options)
    };
    rig.step(declaring([
        member("g", "mail", "applied"),
        member("g", "mail", "declined"),
        member("g", "mail", "withdrawn"),
        labelled("expired", expiring),
        labelled("follower", following),
        member("g", "pay", "denied"),
        member("g", "mail", "applied"),
    ]));
    let ids = rig.open_ids();
    rig.end(&ids[0], applied());
    rig.end(&ids[1], declined());
    rig.step(Proposal {
        withdraw: vec![ids[2].to_string()],
        ..Proposal::default()
    });
    rig.pass(Span::seconds(5));
    rig.gate(&ids[3], &ConnectorTerms::default());
    assert!(rig.next().is_none());
    rig.attend(Action::Deny { reason: None });

    assert_eq!(rig.join(), counts("g", [1, 2, 1, 3]));
    assert_eq!(rig.causes(), []);
    assert_eq!(rig.snapshot.instance.counts.waiting, 1, "only the join");
}

#[test]
fn an_empty_group_joins() {
    let mut rig = grouping();
    rig.step(with_options(Proposal::default(), json!({"groups": ["g"]})));
    assert_eq!(rig.join(), counts("g", [0; 4]));
}

#[test]
fn a_member_in_doubt_holds_the_join_until_a_person_has_said() {
    let mut rig = grouping();
    rig.step(members("g", 0..1));
    let id = rig.newest();
    rig.end(&id, lost());
    rig.gate(&id, &ConnectorTerms::default());
    rig.step(Proposal {
        withdraw: vec![id.to_string()],
        ..Proposal::default()
    });
    assert!(rig.next().is_none());
    rig.attend(Action::Resolve { applied: false });
    assert_eq!(rig.join(), counts("g", [0, 0, 0, 1]));
}

#[test]
fn a_handoff_is_a_member_until_it_is_completed() {
    let mut rig = grouping();
    rig.step(declaring([member("g", "ask", "call")]));
    rig.gate(&rig.newest(), &ConnectorTerms::default());
    let owner = "ann".into();
    rig.attend(Action::Assign { owner });
    rig.attend(Action::Accept { at: None });
    assert!(rig.next().is_none());
    let answer = parsed(r#""done""#);
    rig.attend(Action::Complete { answer });
    assert_eq!(rig.join(), counts("g", [1, 0, 0, 0]));
}

#[test]
fn a_late_success_moves_its_count_and_brings_no_second_join() {
    let mut rig = grouping();
    rig.step(members("g", 0..2));
    let ids = rig.open_ids();
    rig.end_all(declined);
    rig.run(|machine| machine.receipted(&ids[0], "a receipt", None));
    assert_eq!(rig.join(), counts("g", [1, 1, 0, 0]));

    rig.run(|machine| machine.receipted(&ids[1], "a receipt", None));
    assert!(rig.next().is_none());
    assert_eq!(rig.snapshot.instance.groups[0].ended.succeeded, 2);
    assert_eq!(rig.causes(), [Cause::LateSuccess; 2]);
}

#[test]
fn a_name_that_has_joined_begins_a_new_group() {
    let mut rig = grouping();
    rig.step(members("g", 0..1));
    let earlier = rig.newest();
    rig.end_all(declined);
    assert_eq!(rig.join(), counts("g", [0, 1, 0, 0]));

    rig.step(members("g", 1..3));
    rig.run(|machine| machine.receipted(&earlier, "a receipt", None));
    rig.end_all(applied);
    assert_eq!(rig.join(), counts("g", [2, 0, 0, 0]));
}

#[test]
fn a_name_that_has_not_joined_adds_to_its_group_even_if_the_join_is_queued() {
    let mut rig = Rig::of(&taking(&[JOINED, "effect:mail:failed"]));
    rig.step(members("g", 0..1));
    rig.step(members("g", 1..2));
    let ids = rig.open_ids();
    rig.end(&ids[0], applied());
    rig.end(&ids[1], declined());
    assert_eq!(rig.snapshot.inbox.len(), 2);

    let failure = rig.offered("effect:mail:failed");
    rig.apply(failure, members("g", 2..3)).unwrap();
    assert!(rig.next().is_none());
    rig.end_all(applied);
    assert_eq!(rig.join(), counts("g", [2, 1, 0, 0]));
}

#[test]
fn failures_open_one_task_if_the_join_has_no_edge() {
    let leaving: [fn(&mut Rig); 3] = [
        |rig| rig.step(moving_to("sent")),
        |rig| rig.step(moving_to("done")),
        |rig| rig.activate(&document()),
    ];
    for leave in leaving {
        let mut rig = grouping();
        rig.step(members("g", 0..3));
        rig.end(&rig.newest(), declined());
        leave(&mut rig);
        rig.end_all(declined);
        assert!(rig.next().is_none());
        assert_eq!(rig.causes(), [Cause::UnhandledEnding]);
        assert_says(rig.questions()[0], "`g` ended with 0 succeeded, 3 failed");
    }
}

#[test]
fn a_join_without_an_edge_opens_no_task_for_what_was_handled_or_cancelled() {
    let mut rig = Rig::of(&taking(&["effect:mail:failed"]));
    rig.step(members("g", 0..2));
    let ids = rig.open_ids();
    rig.step(Proposal {
        withdraw: vec![ids[0].to_string()],
        ..Proposal::default()
    });
    rig.end(&ids[1], declined());
    let failure = rig.offered("effect:mail:failed");
    rig.apply(failure, Proposal::default()).unwrap();
    assert!(rig.next().is_none());
    assert_eq!(rig.causes(), []);
}

#[test]
fn duplicates_open_one_task_if_no_edge_takes_the_join_and_nothing_else_is_to_come() {
    for (events, causes) in [(&[JOINED][..], &[][..]), (&[], &[Cause::UnhandledEnding])] {
        let mut rig = Rig::of(&taking(events));
        for _ in 0..2 {
            rig.step(members("g", 0..3));
            rig.end_all(applied);
            if let Some(join) = rig.next() {
                rig.apply(join, Proposal::default()).unwrap();
            }
        }
        assert_eq!(rig.causes(), causes);
    }
}

#[test]
fn a_new_run_has_groups_of_its_own_and_hears_of_no_earlier_one() {
    let mut document = taking(&[JOINED]);
    document["events"] = json!({"go": {"starts": true}});
    let mut rig = Rig::of(&document);
    rig.step(members("g", 0..3));
    let earlier = rig.open_ids();
    rig.end(&earlier[0], declined());
    rig.step(moving_to("done"));

    rig.step(members("g", 0..1));
    let later = rig.newest();
    rig.end(&earlier[1], declined());
    rig.end(&earlier[2], declined());
    assert!(rig.next().is_none());
    assert_eq!(rig.causes(), [Cause::UnhandledEnding]);
    assert_says(rig.questions()[0], "0 succeeded, 3 failed");

    rig.end(&later, applied());
    assert_eq!(rig.join(), counts("g", [1, 0, 0, 0]));
}

#[test]
fn queued_failures_that_lose_their_edge_share_one_task() {
    let mut rig = Rig::of(&taking(&["effect:mail:failed"]));
    rig.step(members("g", 0..4));
    let terms = ConnectorTerms::default();
    let ids = rig.open_ids();
    ids.iter().for_each(|id| drop(rig.gate(id, &terms)));
    for id in &ids {
        rig.run(|machine| machine.answered(id, 1, &terms, declined(), None));
    }
    let first = rig.offered("effect:mail:failed");
    rig.apply(first, moving_to("done")).unwrap();
    assert!(rig.next().is_none());
    assert_eq!(rig.causes(), [Cause::UnhandledEnding]);
}

#[test]
fn leaving_the_state_cancels_the_members_and_the_new_state_takes_the_join() {
    let mut document = document();
    document["effects"]["mail"]["valid_in"] = json!(["open"]);
    let edge = json!({"from": ["sent"], "on": JOINED});
    document["edges"].as_array_mut().unwrap().push(edge);
    let mut rig = Rig::of(&document);
    rig.step(members("g", 0..3));
    rig.step(moving_to("sent"));
    assert_eq!(rig.join(), counts("g", [0, 0, 0, 3]));
}

#[test]
fn a_refused_join_opens_one_task_with_its_counts() {
    let mut rig = grouping();
    rig.step(members("g", 0..2));
    rig.end_all(declined);
    let join = rig.offered(JOINED);
    let refusal = Conclusion::Refuse(Cause::Refused.because("no"));
    rig.conclude(join, refusal).unwrap_err();
    assert!(rig.next().is_none());
    assert_eq!(rig.causes(), [Cause::Refused]);
    assert_says(rig.questions()[0], "`g` ended with 0 succeeded, 2 failed");
}

#[test]
fn the_record_holds_a_bounded_number_of_groups() {
    let mut rig = grouping();
    for number in 0..100 {
        let groups = json!({"groups": [format!("g{number}")]});
        rig.step(with_options(Proposal::default(), groups));
        rig.join();
    }
    assert_eq!(rig.snapshot.instance.groups.len(), 9);

    rig.step(declaring(
        (0..64).map(|number| member(&format!("h{number}"), "mail", number)),
    ));
    rig.step(members("h0", 0..1));
    assert_says(
        rig.rejection(members("one-more", 0..1)),
        "would be 65, and the limit is 64",
    );
}

#[test]
fn a_bad_name_or_option_is_rejected_with_its_cause() {
    let options = |options| with_options(Proposal::default(), options);
    for (proposal, cause) in [
        (members("", 0..1), "is empty"),
        (members("a\u{1b}", 0..1), "control character"),
        (options(json!({"groups": ["a:b"]})), "contains `:`"),
        (options(json!({"more": "g"})), "more"),
        (options(json!({"mroe": ["g"]})), "did you mean `more`"),
    ] {
        assert_says(grouping().rejection(proposal), cause);
    }
}
