//! Who has a handoff: groups, suggestions, and an assignee who does not come.

use super::*;

at_both_sizes!(
    an_accepted_handoff_becomes_overdue_and_is_assigned_again,
    a_groups_handoff_is_for_its_members_and_one_accepts_it,
);

async fn an_accepted_handoff_becomes_overdue_and_is_assigned_again(mut desk: Desk) {
    desk.add_people().await;
    let tomorrow = desk.host.now().await + span("1d");
    let call = json!({"question": "Call back", "owner": "lee", "requested_at": tomorrow});
    let task = desk.handoff("1", call).await;
    let lee = desk.acme.member("lee", &["operate"]).await;
    lee.act(&task, "accept", json!({})).await.ok();
    desk.host.advance("2d").await;

    desk.open("acme/tasks").await;
    desk.browser.sees(&["with lee"]).await;
    assert_eq!(desk.browser.texts("main h2").await, ["Overdue"]);
    desk.browser.click("Call back").await;
    (desk.browser)
        .sees(&["This has not been completed in time", "lee accepted it for"])
        .await;
    desk.browser.click("Assign…").await;
    let suggested =
        "[...document.querySelector('[name=owner]').list.options].map((it) => it.value)";
    let all = json!(["group:finance", "group:support", "dana", "lee", "sam"]);
    let is_suggested = async || desk.browser.evaluate(suggested).await == all;
    eventually("people and groups are suggested", is_suggested).await;
    desk.browser.fill("Assignee", "samm").await;
    desk.browser.click("Assign").await;
    desk.browser.sees(&["did you mean sam"]).await;
    desk.browser.fill("Assignee", "sam").await;
    desk.browser.click("Assign").await;
    desk.browser.sees(&["sam has not accepted this yet"]).await;

    let order = desk.flow.instance("1");
    let is_told = async || {
        let events = column(&order.history().await, "/event/type");
        events.ends_with(&["task:ask:declined".into(), "task:ask:assigned".into()])
    };
    eventually("the workflow is told", is_told).await;
}

async fn a_groups_handoff_is_for_its_members_and_one_accepts_it(mut desk: Desk) {
    desk.add_people().await;
    for (question, owner) in [("Books", "group:finance"), ("Phones", "group:support")] {
        let payload = json!({"question": question, "owner": owner});
        desk.handoff(question, payload).await;
    }
    desk.open("acme/tasks").await;
    desk.browser.sees(&["Phones"]).await;
    desk.browser.click("For me").await;
    desk.browser.loses("Phones").await;
    desk.browser.click("Books").await;
    (desk.browser)
        .sees(&["group:finance, which you are in", "dana, lee"])
        .await;
    desk.browser.click("Accept").await;
    desk.browser.sees(&["You have accepted this"]).await;
    assert_eq!(desk.task_of("Books").await["owner"], "dana");
}
