//! A person's own instances, contacts and tasks.

use super::*;

/// Gives `person` an instance by their key, one by its data with all that an instance can have, and
/// a contact. Returns the key of the second.
async fn populate(acme: &Tenant, person: &str) -> String {
    let key = format!("order-{}", &person[..3]);
    let order = acme.workflow("flow").instance(&key);
    let question = json!({"question": format!("Call {person}?")});
    let script = json!({
        "print": format!("hello {person}"),
        "effects": [remember(person), {"kind": "ask", "payload": question}],
    });
    let script = merged(about(&person.to_uppercase()), script);
    order.send_as(person, "go", script).await.ok();
    let contact = format!("contacts/{person}");
    acme.until(&contact, json!({"key": person})).await;
    let effects = json!([{"status": "succeeded"}, {"status": "pending"}]);
    order.until_items("effects", effects).await;
    let fault = json!({"fault": format!("no account for {person}")});
    order.send("go", fault).await.queued("blocked");
    let by_key = acme.workflow("plain").instance(person);
    by_key.apply("go", json!({"state": "done"})).await;
    key
}

#[tokio::test]
async fn person_is_listed_and_then_nowhere_and_others_are_untouched() {
    let (host, acme, flow) = deployed(&personal()).await;
    let plain = acme.deploy("plain", &Puppet::standard().wasm()).await;
    let anns = populate(&acme, ANN).await;
    let bobs = populate(&acme, BOB).await;
    let shouted = format!("contacts/{}", ANN.to_uppercase());
    let facts = json!({"facts": {"size": {"kind": "preference", "value": 38}}});
    acme.put(&shouted, facts).await.ok();
    let bobs_history = flow.instance(&bobs).history().await;

    let held = json!({
        "instances": [
            {"workflow": "flow", "key": anns, "status": "blocked", "effects": 2, "tasks": 2, "events": 1},
            {"workflow": "plain", "key": ANN, "status": "final", "steps": 1, "in_doubt": null},
        ],
        "contacts": [{"facts": ["size"]}, {"key": ANN, "facts": ["tone"]}],
    });
    let listed = dry_run(&acme, " Ann.Lee@Example.com").await;
    assert_has(&listed, json!({"total": 2, "subject": held}));
    let before = traces(&host, ANN).await;
    assert_mentions(before.join(" "), &[ANN, "hash: id", "hash: plain"]);

    let job = erase(&acme, ANN).await;
    let erased = json!({"instances": 2, "contacts": 2, "held": 0, "remaining": []});
    assert_has(
        &job,
        json!({"total": 2, "done": 2, "failed": 0, "erased": erased}),
    );
    assert_gone(&host, ANN).await;
    assert_eq!(dry_run(&acme, ANN).await["total"], 0);

    assert_eq!(keys(&flow).await, [bobs.as_str()]);
    assert_eq!(keys(&plain).await, [BOB]);
    assert_eq!(column(&acme.items("contacts").await, "/key"), [BOB]);
    assert_eq!(
        column(&acme.items("tasks?status=all").await, "/key"),
        [&*bobs; 2]
    );
    assert_eq!(flow.instance(&bobs).history().await, bobs_history);
    let of_others = "index_entries WHERE instance NOT IN (SELECT instance FROM instances)";
    assert_eq!(host.database().count(of_others).await, 0);
    let again = flow.instance(&anns).send_as(ANN, "go", json!({})).await;
    assert_has(&again.ok(), json!({"outcome": "erased", "duplicate": true}));
}

#[tokio::test]
async fn another_tenant_keeps_the_same_person() {
    let wasm = personal();
    let (host, acme, flow) = deployed(&wasm).await;
    let globex = host.tenant("globex").await;
    let theirs = globex.deploy("flow", &wasm).await.instance("1");
    let script = merged(about(ANN), json!({"print": ANN}));
    for instance in [&flow.instance("1"), &theirs] {
        instance.apply("go", script.clone()).await;
    }
    let history = theirs.history().await;
    assert_has(
        &erase(&acme, ANN).await["erased"],
        json!({"instances": 1, "remaining": []}),
    );
    assert_eq!(theirs.history().await, history);
    assert_eq!(dry_run(&globex, ANN).await["total"], 1);
}

#[tokio::test]
async fn write_that_was_decided_before_does_not_bring_the_contact_back() {
    let (host, acme, flow) = deployed(&personal()).await;
    let later = json!({"options": {"not_before": host.now().await + span("1h")}});
    let other = flow.instance("other");
    let script = json!({"effects": [merged(remember(ANN), later)]});
    other.apply("go", script).await;
    let remaining =
        json!([{"what": "effect", "workflow": "flow", "count": 1, "examples": ["other"]}]);
    assert_eq!(erase(&acme, ANN).await["erased"]["remaining"], remaining);
    host.advance("1h").await;
    other
        .until_items("effects", json!([{"status": "failed"}]))
        .await;
    assert_eq!(acme.items("contacts").await, json!([]));
    assert_eq!(erase(&acme, ANN).await["erased"]["remaining"], json!([]));
    assert_gone(&host, ANN).await;
}

#[tokio::test]
async fn bad_value_is_refused_without_being_quoted_and_only_an_admin_may_ask() {
    let (_host, acme, _) = deployed(&personal()).await;
    for value in [
        String::new(),
        " ".into(),
        format!("{ANN}\0"),
        ANN.repeat(40),
    ] {
        for path in ["jobs", "jobs?dry_run=true"] {
            let refused = acme.post(path, json!({"erase_subject": value})).await;
            refused.problem(422, "invalid");
            assert!(!refused.text.contains(ANN), "{refused:?}");
        }
    }
    let operator = acme.member("olga", &["operate"]).await;
    for path in ["jobs", "jobs?dry_run=true"] {
        let refused = operator.post(path, json!({"erase_subject": ANN})).await;
        refused.problem(403, "forbidden");
    }
    assert_eq!(acme.items("jobs").await, json!([]));
}

#[tokio::test]
async fn key_in_any_spelling_goes_in_a_workflow_without_subjects() {
    let (host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let spellings = [
        (ANN, [ANN, "Ann.Lee@Example.com", "ANN.LEE@EXAMPLE.COM"]),
        (
            "+15550100000",
            ["+15550100000", "+1 (555) 010-0000", "+1 555 0100000"],
        ),
    ];
    flow.instance(BOB).apply("go", json!({})).await;
    for (value, keys) in spellings {
        for key in keys {
            flow.instance(key).apply("go", json!({})).await;
        }
        assert_eq!(dry_run(&acme, value).await["total"], 3);
        let erased = json!({"instances": 3, "remaining": []});
        assert_has(&erase(&acme, value).await["erased"], erased);
        for key in keys {
            assert_gone(&host, key).await;
        }
    }
    assert_eq!(keys(&flow).await, [BOB]);
}

#[tokio::test]
async fn instance_that_has_yet_to_take_the_persons_event_goes_and_a_started_one_is_named() {
    let (host, acme, flow) = deployed(&personal()).await;
    let faulty = merged(about(ANN), json!({"fault": "no"}));
    flow.instance("blocked")
        .send("go", faulty)
        .await
        .queued("blocked");
    flow.instance("started").apply("go", about(BOB)).await;
    flow.post("pause", json!({})).await.ok();
    for (key, person) in [("anns", ANN), ("bobs", BOB), ("started", ANN)] {
        let event = flow.instance(key).send("go", about(person)).await;
        event.queued("paused");
    }
    let listed = dry_run(&acme, ANN).await["subject"]["instances"].take();
    assert_eq!(column(&listed, "/key"), ["anns", "blocked"]);
    let remaining = json!([{"what": "event", "examples": ["started"]}]);
    let erased = json!({"instances": 2, "remaining": remaining});
    assert_has(&erase(&acme, ANN).await["erased"], erased);
    assert_eq!(keys(&flow).await, ["bobs", "started"]);

    flow.post("resume", json!({})).await.expect(204);
    flow.instance("started").reaches(json!({"queued": 0})).await;
    assert_eq!(erase(&acme, ANN).await["done"], 1);
    assert_gone(&host, ANN).await;
}
