//! Reminders, overdue tasks and escalation.

use super::*;

#[tokio::test]
async fn reminders_go_only_to_those_who_have_not_approved_and_stop_at_their_number() {
    let office = Office::telling(json!({"remind": {"every": "4h", "times": 2}})).await;
    let task = office.refund("1").await;
    office.pass("239m").await;
    assert_eq!(office.sent().await.len(), 2);
    office.approve("dana", &task).await;
    office.pass("1m").await;
    let reminder = office.mails_to("lee").remove(1);
    assert_eq!(subject(&reminder), format!("Reminder: {REFUND} 1"));
    assert_mentions(
        reminder.text(),
        &["still waiting for you", "Approved by: dana"],
    );
    office.pass("2d").await;
    assert_eq!(
        ["dana", "lee"].map(|name| office.mails_to(name).len()),
        [1, 3]
    );
}

#[tokio::test]
async fn reminders_that_were_missed_come_as_one_and_end_with_the_task() {
    let office = Office::telling(json!({"remind": {"every": "1h"}})).await;
    office.handoff("1", json!({"owner": "dana"})).await;
    office.settle().await;
    office.host.advance("10h").await;
    let sent = ["dana: Call about 1", "dana: Reminder: Call about 1"];
    assert_eq!(office.sent().await, sent);
    office
        .flow
        .instance("1")
        .apply("go", json!({"state": "b"}))
        .await;
    office.pass("10h").await;
    assert_eq!(office.sent().await, sent);
}

#[tokio::test]
async fn a_task_is_overdue_when_it_is_not_accepted_and_again_when_its_time_passes() {
    let office = Office::telling(json!({"on": ["overdue"]})).await;
    let task = office
        .handoff("1", json!({"owner": "dana", "accept_within": "30m"}))
        .await;
    office.pass("29m").await;
    assert_eq!(office.sent().await, [""; 0]);
    office.pass("1m").await;
    assert_eq!(office.sent().await, ["dana: Overdue: Call about 1"]);

    let at = office.host.now().await + span("2h");
    office
        .act_as("dana", &task, "accept", json!({"at": at}))
        .await;
    office.pass("119m").await;
    assert_eq!(office.sent().await.len(), 1);
    office.pass("1d").await;
    assert_eq!(office.sent().await, ["dana: Overdue: Call about 1"; 2]);
}

#[tokio::test]
async fn escalation_tells_a_group_once_and_lets_none_of_it_approve() {
    let escalate = json!({"after": "1d", "to": "group:leads"});
    let office = Office::telling(json!({"escalate": escalate})).await;
    let task = office.refund("1").await;
    let ended = office.refund("2").await;
    office.pass("23h").await;
    office.act_as("lee", &ended, "deny", json!({})).await;
    assert_eq!(office.mails_to("sam"), []);
    office.pass("3d").await;
    let mails = office.mails_to("sam");
    assert_eq!(
        Vec::from_iter(mails.iter().map(subject)),
        [format!("Escalated: {REFUND} 1")]
    );
    assert_mentions(
        mails[0].text(),
        &["Someone else must approve it", "group:finance"],
    );

    let sam = office.acme.member("sam", &["operate"]).await;
    let approval = sam.act(&task, "approve", json!({"intent": task["intent"]}));
    approval.await.problem(403, "not_yours");
}

#[tokio::test]
async fn an_accepted_handoff_is_left_alone_until_its_time_has_passed() {
    let escalate = json!({"after": "2h", "to": "sam"});
    let settings = json!({"on": ["handoff"], "remind": {"every": "1h"}, "escalate": escalate});
    let office = Office::telling(settings).await;
    let task = office.handoff("1", json!({"owner": "dana"})).await;
    office.settle().await;
    let at = office.host.now().await + span("1d");
    office
        .act_as("dana", &task, "accept", json!({"at": at}))
        .await;
    office.pass("25h").await;
    assert_eq!(office.sent().await, ["dana: Call about 1"]);
    office.pass("2h").await;
    assert_eq!(
        office.sent().await,
        ["dana: Call about 1", "sam: Escalated: Call about 1"]
    );
}
