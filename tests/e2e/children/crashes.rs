//! Whatever a host had stored when it was killed gives one start and one ending.

use super::*;

#[tokio::test]
async fn reports_cancellations_and_erasures_outlast_the_host_that_stored_them() {
    let mut family = Family::new().await;
    let names = ["finished", "withdrawn", "erased", "orphaned"];
    let parents = names.map(|name| family.flow.instance(&format!("{name}-parent")));
    let children = names.map(|name| family.flow.instance(name));
    for (parent, name) in parents.iter().zip(names) {
        parent.apply("go", declare(start(name, json!({})))).await;
        parent.until_items("effects", json!([waiting()])).await;
    }

    // A host without workers stores what it is asked to, and leaves what follows on the agenda.
    family.host.stop().await;
    let builder = family.host.database().builder().workers(false);
    let host = builder.start().await.unwrap();
    let flow = host.tenant("acme").workflow("flow");
    for (key, script) in [
        ("finished", finish(json!(1))),
        ("withdrawn-parent", json!({"withdraw": ["child"]})),
    ] {
        let data = stateward::Json::of(&script);
        flow.instance(key).send("last", "go", data).await.unwrap();
    }
    for key in ["erased", "orphaned-parent"] {
        flow.instance(key).erase(false).await.unwrap();
    }
    for name in &names[..3] {
        let parent = flow.instance(&format!("{name}-parent"));
        assert_eq!(parent.get().await.unwrap().children[0].key, *name);
    }
    host.shutdown().await;

    family.host.restart().await;
    family.until_idle().await;
    for (parent, status) in parents.iter().zip(["succeeded", "cancelled", "failed"]) {
        let mut heard = event_types(parent).await;
        heard.retain(|event| event != "go");
        assert_eq!(heard, [format!("effect:start:{status}")]);
    }
    for child in [&children[1], &children[3]] {
        assert_eq!(event_types(child).await, ["go", "host:cancelled"]);
    }
}

#[tokio::test]
async fn start_whose_answer_is_lost_is_found_and_one_that_is_lost_is_sent_again() {
    let mut family = Family::new().await;
    let child_reads = family.orders.hold_next_answer();
    family.declare(start("child", slowly(json!({})))).await;
    child_reads.reached().await;
    let _parent_reads = family.hold_parent(json!({})).await;
    child_reads.open();
    family.child.reaches(json!({"state": "a"})).await;

    let [lost, unwanted] = ["lost", "unwanted"].map(|name| family.flow.instance(name));
    for (parent, child) in [(&lost, "again"), (&unwanted, "never")] {
        let reads = family.orders.hold_next_answer();
        let script = declare(start(child, slowly(json!({}))));
        parent.apply("go", script).await;
        reads.reached().await;
    }
    unwanted.apply("go", json!({"withdraw": ["child"]})).await;
    family.host.restart().await;

    let waits_after = |attempts: u32| merged(waiting(), json!({"attempts": attempts}));
    family.until(waits_after(1)).await;
    lost.until_items("effects", json!([waits_after(2)])).await;
    let cancelled = json!([{"status": "cancelled", "child": null}]);
    unwanted.until_items("effects", cancelled).await;
    assert_eq!(event_types(&family.child).await, ["go"]);
    assert_eq!(event_types(&family.flow.instance("again")).await, ["go"]);
    let never = family.flow.instance("never");
    never.get("").await.problem(404, "not_found");
}

#[tokio::test]
async fn children_on_two_hosts_that_are_killed_each_start_and_report_once() {
    const PARENTS: usize = 4;
    const CHILDREN: usize = 30;
    let Some(server) = Postgres::start().await else {
        return;
    };
    let first = server.setup().start().await;
    let second = first.setup.clone().start().await;
    let acme = first.tenant("acme").await;
    let flow = acme.deploy("flow", &kin().wasm()).await;
    let mut hosts = [first, second];
    let key = |parent: usize, child: usize| format!("{parent}-{child}");
    for parent in 0..PARENTS {
        let effects = Value::from_iter((0..CHILDREN).map(|child| {
            let effect = start(&key(parent, child), finish(json!(child)));
            merged(effect, json!({"label": child.to_string()}))
        }));
        let instance = flow.instance(&parent.to_string());
        instance.apply("go", json!({"effects": effects})).await;
        eventually("the starts are on their way", async || {
            instance.effects().await[0]["attempts"] != 0
        })
        .await;
        hosts[parent % 2].restart().await;
    }
    for parent in 0..PARENTS {
        let instance = flow.instance(&parent.to_string());
        let all = json!(vec![json!({"status": "succeeded"}); CHILDREN]);
        let effects = instance.until_items("effects", all).await;
        instance.reaches(json!({"queued": 0})).await;
        assert_eq!(event_types(&instance).await.len(), 1 + CHILDREN);
        for child in 0..CHILDREN {
            let history = flow.instance(&key(parent, child)).history().await;
            assert_has(&history, json!([{"event": {"id": effects[child]["id"]}}]));
        }
    }
    assert_eq!(acme.items("tasks").await, json!([]));
}
