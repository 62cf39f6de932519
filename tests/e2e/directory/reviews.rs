//! A review of the tasks comes to its end, however many there are and whatever becomes of its host.

use super::*;

#[tokio::test]
async fn a_review_is_finished_after_kill_9_by_any_host() {
    let mut company = Company::without_people().await;
    let task = company.hand_to("dana").await;
    for subject in ["dana", "lee"] {
        company.put(subject, &[]).await;
    }
    // A step that waits for its source holds up the review of its instance's task.
    let orders = company.acme.source("orders", json!({})).await;
    let gate = Gate::closed();
    orders.always(Reply::usual().after(&gate));
    let event = json!({"id": "slow", "type": "go", "data": {"reads": [{"source": "orders"}]}});
    let step = company.order.request(Method::POST, "events").json(&event);
    tokio::spawn(step.send());
    gate.reached().await;
    tokio::spawn(company.acme.request(Method::DELETE, "people/dana").send());
    let gone = json!({"code": "not_found"});
    company.acme.until("people/dana", gone).await;

    company.host.kill().await;
    let owned = "tasks WHERE owner = 'dana'";
    assert_eq!(company.host.database().count(owned).await, 1);
    gate.open();
    company.host.restart().await;
    let _second = match company.host.database().url() {
        Some(_) => Some(company.host.setup.clone().start().await),
        None => None,
    };
    company.hears_of_losing("dana").await;
    assert_has(&company.task(&task).await, unowned());
    assert_review_ends(&company.host).await;
    let events = column(&company.order.history().await, "/event/type");
    let declined = events.iter().filter(|it| *it == "task:ask:declined");
    assert_eq!(declined.count(), 1);
}

#[tokio::test]
async fn a_request_reopens_a_thousand_tasks_and_leaves_the_rest_to_the_workers() {
    let Company { mut host, acme, .. } = Company::without_people().await;
    let flow = acme.workflow("flow");
    flow.upload(&deaf_puppet()).await.ok();
    let payload = json!({"question": "Call?", "owner": "dana"});
    let ask = |label: u32| json!({"kind": "ask", "label": label.to_string(), "payload": payload});
    let script = json!({"effects": Vec::from_iter((0..10).map(ask))});
    for key in 0..101 {
        let instance = flow.instance(&key.to_string());
        instance.apply("go", script.clone()).await;
    }
    let owned = "tasks WHERE owner = 'dana'";
    let are_open = async || host.database().count(owned).await == 1010;
    eventually("all tasks are open", are_open).await;
    for subject in ["dana", "lee"] {
        acme.put(&path(subject), json!({})).await.ok();
    }
    host.stop().await;

    let builder = host.database().builder().workers(false);
    let front = builder.start().await.unwrap();
    let change = front.tenant("acme").remove_person("dana").await.unwrap();
    assert_eq!((change.reopened_tasks, change.reviewing), (1000, true));
    front.shutdown().await;
    drop(front);
    assert_eq!(host.database().count(owned).await, 10);

    host.restart().await;
    assert_review_ends(&host).await;
    assert_eq!(host.database().count(owned).await, 0);
}

#[tokio::test]
async fn a_new_review_takes_over_what_an_unfinished_one_had_left() {
    let company = Company::without_people().await;
    let task = company.hand_to("gone").await;
    company.put("lee", &[]).await;
    let review = json!({
        "epoch": 1, "removed": ["gone"], "cursor": {"task": "z"}, "has_missed": false,
        "leased_until": "2999-01-01T00:00:00Z",
    });
    let insert = format!(
        "INSERT INTO jobs (tenant, workflow, number, kind, done, record)
         VALUES ('acme', 'host:tasks', 1, 'task_review', 0, '{review}')"
    );
    company.host.database().execute(&insert).await;
    assert_eq!(company.remove("lee").await["reopened_tasks"], 1);
    assert_has(&company.task(&task).await, unowned());
    assert_review_ends(&company.host).await;
}

#[tokio::test]
async fn a_review_finds_the_approved_effects_among_many_that_wait() {
    let company = Company::start().await;
    company.acme.limit(json!({"effects_per_step": 300})).await;
    let later = json!({"not_before": "2041-01-01T00:00:00Z"});
    let effect = |number: u32| {
        let kind = if number < 5 { "pay" } else { "send" };
        json!({"kind": kind, "label": number.to_string(), "options": later})
    };
    let script = json!({"effects": Vec::from_iter((0..300).map(effect))});
    for key in ["1", "2"] {
        let instance = company.acme.workflow("flow").instance(key);
        instance.apply("go", script.clone()).await;
    }
    let ten = json!(vec![json!({}); 10]);
    let tasks = company.acme.until_items("tasks", ten).await;
    for task in tasks.as_array().unwrap() {
        approve(&company.dana, task).await.ok();
    }
    for key in ["1", "2"] {
        let instance = company.acme.workflow("flow").instance(key);
        let waiting = json!(vec![json!({"reason": "not_before"}); 300]);
        instance.until_items("effects?limit=1000", waiting).await;
    }
    let change = company.put("dana", &[]).await;
    assert_has(&change, json!({"stale_effects": 10, "reviewing": false}));
}

/// It takes no step for news of its handoffs.
fn deaf_puppet() -> Vec<u8> {
    let ask = json!({"connector": "host:human", "valid_in": "*"});
    Puppet::standard()
        .with(json!({"effects": {"ask": ask}}))
        .edge(json!({"from": "*", "on": "go", "to": ["a"], "effects": ["send", "ask"]}))
        .wasm()
}

async fn assert_review_ends(host: &Host) {
    let reviews = "jobs WHERE kind = 'task_review'";
    let has_ended = async || host.database().count(reviews).await == 0;
    eventually("the review has ended", has_ended).await;
}
