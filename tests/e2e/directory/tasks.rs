//! Who can own a task, and the tasks that are reopened when their owner goes.

use super::*;

async fn assign(by: &Tenant, task: &Value, owner: &str) -> Answer {
    by.act(task, "assign", json!({"owner": owner})).await
}

#[tokio::test]
async fn an_unknown_owner_is_refused_with_a_suggestion_once_there_are_people() {
    let company = Company::without_people().await;
    let acme = &company.acme;
    let task = company.hand_to("anybody").await;
    assign(acme, &task, "dnaa").await.ok();
    company.put("dana", &["finance"]).await;
    for (wrong, right) in [
        ("dnaa", "`dana`"),
        ("Dana", "`dana`"),
        ("finance", "`group:finance`"),
        ("group:finanse", "`group:finance`"),
    ] {
        let refusal = assign(acme, &task, wrong).await.problem(422, "invalid");
        assert_mentions(&refusal["detail"], &["did you mean", right]);
    }
    assert_eq!(company.task(&task).await["owner"], "dnaa");
    for known in ["dana", "group:finance", "lee"] {
        assert_eq!(assign(acme, &task, known).await.ok()["owner"], known);
    }
}

#[tokio::test]
async fn a_member_accepts_a_groups_handoff_and_loses_it_with_the_group() {
    let company = Company::start().await;
    let group = "Büro Köln/urn:1";
    company.put("dana", &[group]).await;
    company.put("sam", &[group]).await;
    let task = company.hand_to(&format!("group:{group}")).await;
    let outsider = company.lee.act(&task, "accept", json!({})).await;
    outsider.problem(403, "not_yours");
    let accepted = company.dana.act(&task, "accept", json!({})).await.ok();
    assert_has(&accepted, json!({"status": "accepted", "owner": "dana"}));

    assert_eq!(company.put("dana", &[]).await["reopened_tasks"], 1);
    assert_has(&company.task(&task).await, unowned());
    company.hears_of_losing("dana").await;
    let late = company.dana.act(&task, "complete", json!({})).await;
    late.problem(409, "task_conflict");
}

#[tokio::test]
async fn a_groups_handoff_is_reopened_when_its_last_member_goes() {
    let company = Company::start().await;
    let task = company.hand_to("group:finance").await;
    assert_eq!(company.remove("dana").await["reopened_tasks"], 0);
    assert_eq!(company.put("lee", &[]).await["reopened_tasks"], 1);
    assert_has(&company.task(&task).await, unowned());
    company.hears_of_losing("group:finance").await;
}

#[tokio::test]
async fn an_accepted_handoff_is_reopened_by_a_removal_and_someone_else_finishes_it() {
    let company = Company::start().await;
    let task = company.hand_to("dana").await;
    company.dana.act(&task, "accept", json!({})).await.ok();
    assert_eq!(company.put("dana", &[]).await["reopened_tasks"], 0);
    company.acme.delete("people/dana").await.expect(204);
    assert_has(&company.task(&task).await, unowned());
    company.hears_of_losing("dana").await;

    let lee = &company.lee;
    assign(lee, &task, "dana").await.problem(422, "invalid");
    assign(lee, &task, "lee").await.ok();
    lee.act(&task, "accept", json!({})).await.ok();
    lee.act(&task, "complete", json!({})).await.ok();
    let done = json!([{"status": "succeeded"}]);
    company.order.until_items("effects", done).await;
}

#[tokio::test]
async fn losing_operate_reopens_a_task_even_in_a_paused_workflow() {
    let company = Company::start().await;
    let task = company.hand_to("sam").await;
    let flow = company.acme.workflow("flow");
    flow.post("pause", json!({})).await.ok();
    let reader = json!({"roles": ["read"]});
    let change = company.acme.put("people/sam", reader).await.ok();
    assert_has(&change, json!({"reopened_tasks": 1, "reviewing": false}));
    assert_has(&company.task(&task).await, unowned());
    flow.post("resume", json!({})).await.expect(204);
    company.hears_of_losing("sam").await;
}

#[tokio::test]
async fn the_only_person_loses_a_task_from_before_they_were_one() {
    let company = Company::without_people().await;
    let task = company.hand_to("dana").await;
    company.put("dana", &[]).await;
    assert_eq!(company.remove("dana").await["reopened_tasks"], 1);
    assert_has(&company.task(&task).await, unowned());
}

#[tokio::test]
async fn tasks_of_every_type_are_reopened_and_those_of_others_are_not() {
    let company = Company::start().await;
    let Company { acme, mail, .. } = &company;
    let flow = acme.workflow("flow");
    let lees = company.hand_to("lee").await;
    let declaring = |kind| json!({"effects": [{"kind": kind}]});
    flow.instance("approval")
        .apply("go", declaring("pay"))
        .await;
    let fault = json!({"fault": "no such order"});
    flow.instance("blocked").send("go", fault).await.expect(202);
    let troubles = [
        ("doubt", Reply::apply_then_hang_up(), "needs_human"),
        ("failure", Reply::status(400), "unhandled_ending"),
        ("incident", Reply::status(401), "not_configured"),
    ];
    for (key, reply, reason) in troubles {
        mail.always(reply);
        flow.instance(key).apply("go", declaring("send")).await;
        let is_open = async || acme.items("tasks").await.to_string().contains(reason);
        eventually(reason, is_open).await;
    }
    let mut tasks = acme.items("tasks").await.as_array().unwrap().clone();
    tasks.retain(|task| task["id"] != lees["id"]);
    assert_eq!(tasks.len(), 5);
    for task in &tasks {
        assign(acme, task, "dana").await.ok();
    }

    assert_eq!(company.remove("dana").await["reopened_tasks"], 5);
    for task in &tasks {
        assert_has(&company.task(task).await, unowned());
    }
    assert_eq!(company.task(&lees).await["owner"], "lee");
}
