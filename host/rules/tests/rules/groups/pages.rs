//! When the host asks for more, and what becomes of a group that does not get it.

use super::*;

/// What a fan-out has cost.
#[derive(Default)]
struct Work {
    steps: u64,
    /// The open effects that the rules were handed, over all their inputs.
    scanned: usize,
    most_open: usize,
    record_bytes: usize,
}

/// Decides each `host:more` with `page` and applies each member, until the instance rests.
fn drive(rig: &mut Rig, mut page: impl FnMut(&str, u64) -> Proposal) -> (Vec<Value>, Work) {
    let mut joins = Vec::new();
    let mut work = Work::default();
    loop {
        let open = rig.snapshot.effects.len();
        work.scanned += open;
        work.most_open = work.most_open.max(open);
        if let Some(undecided) = rig.next() {
            let data = data_of(&undecided);
            let proposal = match data["declared"].as_u64() {
                Some(declared) => page(data["group"].as_str().unwrap(), declared),
                None => {
                    joins.push(data);
                    Proposal::default()
                }
            };
            rig.apply(undecided, proposal).unwrap();
            work.steps += 1;
            let record = Json::of(&rig.snapshot.instance);
            work.record_bytes = work.record_bytes.max(record.as_str().len());
        } else if let Some(at) = rig.snapshot.wake_at() {
            rig.now = at;
        } else if let Some(id) = rig.snapshot.effects.keys().next().cloned()
            && !rig.snapshot.instance.is_blocked()
        {
            rig.end(&id, applied());
        } else {
            return (joins, work);
        }
    }
}

/// The page of up to `size` members that follows the first `declared` of `total`.
fn page(group: &str, declared: u64, size: u64, total: u64) -> Proposal {
    let end = total.min(declared + size);
    let page = members(group, declared..end);
    if end < total {
        with_more(group, page)
    } else {
        page
    }
}

fn asking(mut rig: Rig) -> Rig {
    rig.step(with_more("g", Proposal::default()));
    rig
}

fn with_cursor(cursor: u64, proposal: Proposal) -> Proposal {
    Proposal {
        data: Some(json!({"cursor": cursor}).to_string()),
        ..proposal
    }
}

#[test]
fn ten_times_the_members_are_ten_times_the_work_in_the_same_room() {
    let [small, large] = [1_000, 10_000].map(|total| {
        let mut rig = asking(grouping());
        let (joins, work) = drive(&mut rig, |group, declared| page(group, declared, 50, total));
        assert_eq!(joins, [counts("g", [total, 0, 0, 0])]);
        assert_eq!(work.steps, total / 50 + 1);
        work
    });
    assert!(large.scanned <= 12 * small.scanned);
    assert_eq!(large.most_open, small.most_open);
    assert!(large.record_bytes <= small.record_bytes + 20);
}

#[test]
fn the_next_page_is_asked_for_while_the_lane_still_has_work() {
    let mut rig = asking(grouping());
    let mut declared = 0;
    while let Some(more) = rig.next() {
        rig.apply(more, page("g", declared, 64, 1_000)).unwrap();
        declared += 64;
    }
    assert_eq!(rig.snapshot.effects.len(), 128);
    let ids = rig.open_ids();
    rig.gate(&ids[0], &ConnectorTerms::default());
    assert_eq!(rig.snapshot.inbox.len(), 1);
    // Its siblings do not wait for that step.
    rig.end(&ids[1], applied());
    assert_eq!(
        data_of(&rig.offered(MORE)),
        json!({"group": "g", "declared": 128})
    );
}

#[test]
fn members_that_wait_for_people_hold_back_pages_only_at_the_limit() {
    let mut rig = asking(grouping());
    rig.limits.open_members = 300;
    let mut labels = 0..;
    while let Some(more) = rig.next() {
        let page = labels.by_ref().take(50);
        let page = declaring(page.map(|label| member("g", "pay", label)));
        rig.apply(more, with_more("g", page)).unwrap();
    }
    assert_eq!(rig.snapshot.effects.len(), 300);
}

#[test]
fn groups_take_turns_within_small_limits() {
    for (open_effects, effects_per_step) in [(10, 4), (4, 4), (4, 64)] {
        let mut rig = grouping();
        rig.limits.open_effects = open_effects;
        rig.limits.effects_per_step = effects_per_step;
        let all = json!({"more": ["a", "b", "c"]});
        rig.step(with_options(Proposal::default(), all));
        let mut turns = String::new();
        let (joins, _) = drive(&mut rig, |group, declared| {
            turns += group;
            page(group, declared, 4, 80)
        });
        assert_eq!(turns, "abc".repeat(20));
        assert_eq!(
            joins,
            ["a", "b", "c"].map(|group| counts(group, [80, 0, 0, 0]))
        );
    }
}

#[test]
fn a_request_whose_room_is_gone_comes_again_later() {
    let mut rig = Rig::of(&taking(&[JOINED, MORE, "effect:mail:failed"]));
    rig.limits.open_effects = 2;
    rig.limits.effects_per_step = 2;
    rig.step(page("g", 0, 1, 3));
    rig.end_all(declined);
    assert_eq!(rig.snapshot.inbox.len(), 2);
    let failure = rig.offered("effect:mail:failed");
    rig.apply(failure, declaring([effect("mail", json!({}))]))
        .unwrap();
    assert!(rig.next().is_none());
    let (joins, _) = drive(&mut rig, |group, declared| page(group, declared, 2, 3));
    assert_eq!(joins, [counts("g", [2, 1, 0, 0])]);
}

#[test]
fn more_needs_an_edge_where_the_step_ends() {
    let cause = "no edge takes `host:more` in";
    let stays = with_more("g", Proposal::default());
    assert_says(Rig::of(&taking(&[JOINED])).rejection(stays), cause);
    assert_says(
        grouping().rejection(with_more("g", moving_to("sent"))),
        cause,
    );
}

/// A group that has more, and no room for it until its only member has ended.
fn awaiting_room(document: &Value) -> Rig {
    let mut rig = Rig::of(document);
    rig.limits.open_effects = 1;
    rig.step(page("g", 0, 1, 2));
    rig
}

#[test]
fn leaving_the_state_closes_an_open_group_with_a_task() {
    for state in ["sent", "done"] {
        let mut rig = awaiting_room(&taking(&[JOINED, MORE]));
        rig.step(moving_to(state));
        rig.end_all(applied);
        assert!(rig.next().is_none());
        assert_eq!(rig.snapshot.instance.groups[0].status, GroupStatus::Joined);
        assert_eq!(rig.causes(), [Cause::NoEdge]);
        assert_says(rig.questions()[0], "`g` was closed after 1 members");
    }
}

#[test]
fn a_step_that_names_an_open_group_closes_it_without_a_task() {
    let mut rig = awaiting_room(&taking(&[JOINED, MORE]));
    rig.step(with_options(moving_to("done"), json!({"groups": ["g"]})));
    rig.end_all(applied);
    assert!(rig.next().is_none());
    assert_eq!(rig.causes(), []);
}

#[test]
fn a_held_request_pauses_the_fan_out() {
    let mut document = taking(&[JOINED, MORE]);
    document["events"] = json!({MORE: {"early": "hold"}});
    document["edges"][0]["to"] = json!(["open", "sent", "done"]);
    let mut rig = awaiting_room(&document);
    rig.step(moving_to("sent"));
    rig.end_all(applied);
    assert!(rig.next().is_none());
    rig.step(moving_to("open"));
    let (joins, _) = drive(&mut rig, |group, declared| page(group, declared, 1, 2));
    assert_eq!(joins, [counts("g", [2, 0, 0, 0])]);
    assert_eq!(rig.causes(), []);
}

#[test]
fn a_refused_request_closes_the_group_with_a_task() {
    let mut rig = asking(grouping());
    let more = rig.offered(MORE);
    let refusal = Conclusion::Refuse(Cause::Refused.because("no"));
    rig.conclude(more, refusal).unwrap_err();
    assert_eq!(rig.join(), counts("g", [0; 4]));
    assert_says(rig.questions()[0], "`g` was closed after 0 members");
}

#[test]
fn a_blocked_request_can_be_retried_or_skipped() {
    let mut rig = asking(grouping());
    for action in [Action::Retry, Action::Skip] {
        let more = rig.offered(MORE);
        let fault = Conclusion::Fault(Cause::Trap.because("it went wrong"));
        rig.conclude(more, fault).unwrap();
        assert!(rig.next().is_none());
        rig.attend(action);
    }
    assert_eq!(rig.join(), counts("g", [0; 4]));
}

#[test]
fn pages_that_are_filtered_to_nothing_are_not_slowed_while_the_cursor_moves() {
    let mut rig = asking(grouping());
    let started = rig.now;
    let mut cursor = 0;
    let (joins, _) = drive(&mut rig, |group, _| {
        cursor += 1;
        match cursor {
            ..500 => with_cursor(cursor, with_more(group, Proposal::default())),
            _ => members(group, 0..1),
        }
    });
    assert_eq!(joins, [counts("g", [1, 0, 0, 0])]);
    assert_eq!(rig.now, started);
}

#[test]
fn groups_that_keep_each_other_open_are_not_slowed() {
    let mut rig = grouping();
    let both = json!({"more": ["a", "b"]});
    rig.step(with_options(Proposal::default(), both.clone()));
    let started = rig.now;
    let mut pages = 0;
    let (joins, _) = drive(&mut rig, |group, declared| {
        pages += 1;
        let page = members(group, declared..declared + 1);
        match pages {
            ..50 => with_options(page, both.clone()),
            _ => page,
        }
    });
    assert_eq!((joins.len(), rig.now), (2, started));
}

#[test]
fn asking_for_ever_without_progress_blocks_the_instance() {
    type Guest = fn(u64) -> Proposal;
    let guests: [(Guest, u64); 3] = [
        (|_| Proposal::default(), 20),
        (|_| members("g", 0..3), 20),
        (|step| with_cursor(step, Proposal::default()), 10_020),
    ];
    for (guest, most_steps) in guests {
        let mut rig = asking(grouping());
        let mut steps = 0;
        drive(&mut rig, |group, _| {
            steps += 1;
            assert!(steps < most_steps);
            with_more(group, guest(steps))
        });
        assert!(rig.snapshot.instance.is_blocked());
        assert_eq!(rig.causes(), [Cause::Loop]);
    }
}

#[test]
fn answering_each_join_with_a_group_is_a_loop_unless_members_succeed() {
    for (has_members, is_blocked) in [(false, true), (true, false)] {
        let mut rig = grouping();
        let batch = |number: u64| {
            let batch = members("g", number..number + u64::from(has_members));
            with_cursor(number, with_options(batch, json!({"groups": ["g"]})))
        };
        rig.step(batch(0));
        for number in 1..50 {
            rig.end_all(applied);
            let join = rig.next().or_else(|| {
                rig.pass(Span::hours(1));
                rig.next()
            });
            if let Some(join) = join {
                rig.apply(join, batch(number)).unwrap();
            }
        }
        assert_eq!(rig.snapshot.instance.is_blocked(), is_blocked);
    }
}
