//! A shadow decides the live events too, commits and sends nothing, and tells where it differs.

use std::time::Duration;

use crate::harness::*;

/// It notes the event, and reads the instance's order.
fn live() -> Puppet {
    let script = json!({"reads": [{"source": "orders"}], "data": {"seen": 1}});
    Puppet::standard().on("go", script)
}

/// Like [`live`], and it refunds an order that is late.
pub fn generous() -> Puppet {
    let refund = json!({"kind": "send", "label": "refund", "payload": {"amount": 5}});
    let refunds = json!({"state": "b", "data": {"seen": 1, "refunded": 5}, "effects": [refund]});
    let script = json!({
        "reads": [{"source": "orders"}],
        "when": [{"read": "/late", "is": true, "then": refunds}],
        "data": {"seen": 1.0},
    });
    Puppet::standard().on("go", script)
}

async fn upload(flow: &Workflow, query: &str, puppet: &Puppet) -> Answer {
    Answer::to(flow.request(Method::PUT, query).body(puppet.wasm())).await
}

pub struct Shadowed {
    pub host: Host,
    pub acme: Tenant,
    pub flow: Workflow,
    orders: Source,
}

impl Shadowed {
    /// The orders `late-1` and `late-2` are late.
    pub async fn by(shadow: &Puppet) -> Self {
        let (host, acme, flow) = deployed(&live().wasm()).await;
        let orders = acme.source("orders", json!({})).await;
        orders.set("late-1", json!({"late": true}));
        orders.set("late-2", json!({"late": true}));
        let view = upload(&flow, "?shadow=true", shadow).await.ok();
        assert_has(
            &view,
            json!({"version": 1, "shadow": {"version": 2, "share": 1.0}}),
        );
        Self {
            host,
            acme,
            flow,
            orders,
        }
    }

    pub async fn go(&self, keys: &[&str]) {
        for key in keys {
            self.flow.instance(key).apply("go", json!({})).await;
        }
    }

    pub async fn until(&self, expected: Value) -> Value {
        self.flow.until("shadow", expected).await
    }
}

#[tokio::test]
async fn it_tells_how_many_more_it_would_have_refunded_and_sends_nothing() {
    let mut rig = Shadowed::by(&generous()).await;
    let mail = rig.acme.connector("mail", json!({})).await;
    rig.go(&["late-1", "on-time", "late-2"]).await;

    let shadow = rig.until(json!({"steps": 3})).await;
    let difference = |key| {
        json!({
            "key": key,
            "event_type": "go",
            "differs_in": ["state", "effects", "data"],
            "live": {"outcome": "applied", "state": "a", "effects": []},
            "shadow": {"outcome": "applied", "state": "b", "effects": ["send"]},
            "changes": [
                {"path": "/state", "live": "a", "shadow": "b"},
                {"path": "/effects/send", "live": null, "shadow": {"refund": {"payload": {"amount": 5}}}},
                {"path": "/data/refunded", "live": null, "shadow": 5},
            ],
        })
    };
    let expected = json!({
        "differing": 2,
        "skipped": 0,
        "differing_in": {"state": 2, "data": 2, "effects": 2, "timers": 0, "faults": 0},
        "effects": {"send": {"live": 0, "shadow": 2}},
        "differences": [difference("late-2"), difference("late-1")],
    });
    assert_has(&shadow, expected);
    let late = rig.flow.instance("late-1");
    assert_has(&late.view().await, json!({"state": "a", "version": 1}));
    assert_eq!((mail.requests().len(), rig.orders.requests().len()), (0, 3));
    let deployer = rig.acme.member("ci", &["deploy"]).await;
    let counts = deployer.get("workflows/flow/shadow").await.ok();
    assert_has(&counts, json!({"differing": 2, "differences": []}));

    rig.host.restart().await;
    assert_eq!(rig.flow.get("shadow").await.ok(), shadow);
    let promoted = rig.flow.post("shadow/promote", json!({})).await.ok();
    assert_has(&promoted, json!({"version": 2, "shadow": null}));
    rig.flow.get("shadow").await.problem(404, "not_found");
    assert_eq!(rig.host.database().count("shadow_differences").await, 0);
    rig.go(&["late-1"]).await;
    mail.until_requests(1).await;
}

#[tokio::test]
async fn its_faults_are_differences_and_block_nothing() {
    let when = json!([{"read": "/late", "is": true, "then": {"state": "nowhere"}}]);
    for (script, clue) in [
        (json!({"panic": "out of cheese"}), "out of cheese"),
        (json!({"misbehave": "spin"}), "fuel"),
        (
            json!({"reads": [{"source": "orders"}], "when": when}),
            "nowhere",
        ),
    ] {
        let rig = Shadowed::by(&Puppet::standard().on("go", script)).await;
        rig.acme.limit(json!({"fuel": 20_000_000})).await;
        rig.go(&["late-1", "late-1"]).await;
        let shadow = rig.until(json!({"steps": 2, "differing": 2})).await;
        let difference = &shadow["differences"][0];
        assert_has(
            difference,
            json!({"differs_in": ["faults"], "shadow": {"outcome": "blocked"}}),
        );
        assert_mentions(&difference["shadow"], &[clue]);
        assert_eq!(rig.acme.items("tasks").await, json!([]));
    }
}

#[tokio::test]
async fn live_steps_go_on_while_it_is_stuck_and_what_it_has_no_room_for_is_counted() {
    let reads = json!({"reads": [{"source": "policies"}], "data": {"seen": 1}});
    let rig = Shadowed::by(&Puppet::standard().on("go", reads)).await;
    let policies = rig.acme.source("policies", json!({"timeout": "1m"})).await;
    let answer = policies.hold_next_answer();
    rig.go(&["1"]).await;
    answer.reached().await;
    for _ in 0..45 {
        let large = json!({"note": "x".repeat(200_000)});
        rig.flow.instance("1").apply("go", large).await;
    }

    answer.open();
    let shadow = rig.until(json!({"steps": 43, "skipped": 3})).await;
    assert_eq!(shadow["differing"], 0);
}

/// A shadow that differs in its data once `policies` has answered.
fn slow() -> Puppet {
    let script = json!({"reads": [{"source": "policies"}], "data": {"seen": 2}});
    Puppet::standard().on("go", script)
}

#[tokio::test]
async fn what_it_has_yet_to_decide_is_counted() {
    let rig = Shadowed::by(&slow()).await;
    let policies = rig.acme.source("policies", json!({"timeout": "1m"})).await;
    let first = policies.hold_next_answer();
    rig.go(&["1"]).await;
    first.reached().await;
    rig.go(&["2", "3"]).await;
    let second = policies.hold_next_answer();
    // It reports after a quarter of a second's work.
    tokio::time::sleep(Duration::from_millis(300)).await;
    first.open();
    rig.until(json!({"steps": 1, "undecided": 2})).await;
    second.open();
    rig.until(json!({"steps": 3, "undecided": 0})).await;
}

#[tokio::test]
async fn a_step_that_waits_for_it_brings_no_erased_person_back() {
    const ANN: &str = "ann.lee@example.com";
    let (host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let policies = acme.source("policies", json!({"timeout": "1m"})).await;
    upload(&flow, "?shadow=true", &slow()).await.ok();
    let answer = policies.hold_next_answer();
    for email in [ANN, "bob.ray@example.com"] {
        let script = json!({"data": {"email": email}});
        flow.instance("1").apply("go", script).await;
    }
    answer.reached().await;

    let job = acme.post("jobs", json!({"erase_subject": ANN})).await;
    let job = format!("jobs/{}", text(&job.json["id"]));
    acme.until(&job, json!({"status": "done"})).await;
    answer.open();
    let withheld = json!({"key": null, "changes": []});
    let expected = json!({"differing": 2, "differences": [withheld, withheld]});
    flow.until("shadow", expected).await;
    assert!(!host.database().holds(ANN).await);

    host.advance("1s").await;
    flow.instance("2").apply("go", json!({})).await;
    let shadow = flow.until("shadow", json!({"differing": 3})).await;
    assert_eq!(shadow["differences"][0]["key"], "2");
}

#[tokio::test]
async fn force_does_not_promote_a_version_that_was_never_active() {
    let rig = Shadowed::by(&generous()).await;
    rig.go(&["1"]).await;
    let strict = live().with(json!({"data_schema": {"required": ["other"]}}));
    upload(&rig.flow, "?shadow=true", &strict).await.ok();
    let promoted = rig.flow.post("shadow/promote?force=true", json!({})).await;
    let refusal = promoted.problem(422, "would_strand").to_string();
    assert!(!refusal.contains("force"), "{refusal}");
    let uploaded = upload(&rig.flow, "?force=true", &strict).await;
    uploaded.problem(422, "would_strand");
}

#[tokio::test]
async fn a_read_of_its_own_spends_nothing_of_a_limit() {
    let reads = json!({"reads": [{"source": "policies"}]});
    let rig = Shadowed::by(&Puppet::standard().on("go", reads)).await;
    let limits = json!({"limits": [{"max": 5, "per": "1h"}]});
    let policies = rig.acme.source("policies", limits).await;
    rig.go(&["1"]).await;
    rig.until(json!({"steps": 0, "skipped": 1})).await;
    assert_eq!(policies.requests().len(), 0);
}

#[tokio::test]
async fn it_sees_the_instance_under_its_own_names_and_rules() {
    let states = json!({"a": null, "first": {}, "b": {"timers": {"tick": "1h"}}});
    let edge = |on| json!({"from": "*", "on": on, "to": ["first", "b", "c", "done"]});
    let renamed = live()
        .with(json!({"initial": "first", "states": states, "renamed": {"a": "first"}}))
        .edge(edge("go"))
        .edge(edge("timer:tick"))
        .edge(edge("new"));
    let rig = Shadowed::by(&renamed).await;
    rig.go(&["1", "1"]).await;
    rig.until(json!({"steps": 2, "differing": 0})).await;

    for key in ["1", "nobody"] {
        let sent = rig
            .flow
            .instance(key)
            .send("new", json!({"state": "b", "data": 7}))
            .await;
        sent.problem(409, "no_edge");
    }
    let shadow = rig.until(json!({"steps": 4})).await;
    let paths = column(&shadow["differences"][1]["changes"], "/path");
    assert_eq!(paths, ["/state", "/timers/tick", "/data"]);
    let outcomes = json!({"live": {"outcome": "refused"}, "shadow": {"outcome": "applied"}});
    let anonymous = json!({"key": null, "differs_in": ["refusals"], "changes": []});
    assert_has(&shadow["differences"][0], outcomes);
    assert_has(&shadow["differences"][0], anonymous);
}

#[tokio::test]
async fn a_share_takes_some_of_the_events_and_only_the_latest_differences_are_kept() {
    let rig = Shadowed::by(&Puppet::standard().on("go", json!({"data": 2}))).await;
    let digest = json!({"digest": rig.flow.view().await["shadow"]["digest"]});
    rig.flow
        .put("?shadow=true&share=0.5", digest.clone())
        .await
        .ok();
    rig.go(&["1"; 200]).await;
    rig.flow.put("?shadow=true", digest).await.ok();
    rig.go(&["last"]).await;

    let mut shadow = Value::Null;
    eventually("the last event is compared", async || {
        shadow = rig.flow.get("shadow").await.ok();
        shadow["differences"][0]["key"] == "last"
    })
    .await;
    assert!(
        (55..=145).contains(&shadow["steps"].as_u64().unwrap()),
        "{shadow}"
    );
    assert_eq!(shadow["differences"].as_array().unwrap().len(), 50);
}

#[tokio::test]
async fn an_erased_instance_leaves_no_difference() {
    let rig = Shadowed::by(&generous()).await;
    rig.go(&["late-1", "late-2"]).await;
    rig.until(json!({"steps": 2})).await;
    rig.flow.instance("late-1").delete("").await.expect(204);
    rig.until(json!({"differing": 2, "differences": [{"key": "late-2"}]}))
        .await;
    assert!(!rig.host.database().holds("late-1").await);
}

#[tokio::test]
async fn one_that_would_strand_instances_runs_with_a_warning_and_is_not_promoted() {
    let rig = Shadowed::by(&generous()).await;
    rig.go(&["late-1"]).await;
    rig.until(json!({"differing": 1})).await;
    let edge = |on| json!({"from": "*", "on": on, "to": ["b", "c", "done"]});
    let without_a = live().with(json!({"initial": "b", "states": {"a": null}}));
    let without_a = without_a.edge(edge("go")).edge(edge("timer:tick"));

    let view = upload(&rig.flow, "?shadow=true", &without_a).await.ok();
    assert_mentions(&view["warnings"], &["promotion would be refused", "`a`"]);
    assert_has(
        &rig.flow.get("shadow").await.ok(),
        json!({"version": 3, "steps": 0}),
    );
    let refused = rig.flow.post("shadow/promote", json!({})).await;
    refused.problem(422, "would_strand");
    let versions = json!([{"active": true}, {"shadow": false}, {"active": false, "shadow": true}]);
    assert_has(&rig.flow.items("versions").await, versions);

    rig.flow.delete("shadow").await.expect(204);
    assert_has(
        &rig.flow.view().await,
        json!({"version": 1, "shadow": null}),
    );
}

#[tokio::test]
async fn an_activation_ends_it_and_a_wrong_request_changes_nothing() {
    let rig = Shadowed::by(&generous()).await;
    let other = Puppet::standard();
    for query in [
        "?share=0.1",
        "?shadow=true&share=0",
        "?shadow=true&share=10%25",
        "?shadow&share=NaN",
    ] {
        let problem = upload(&rig.flow, query, &other)
            .await
            .problem(422, "invalid");
        assert_mentions(problem, &["`share`"]);
    }
    let first = upload(&rig.acme.workflow("new"), "?shadow=true", &other).await;
    assert_mentions(first.problem(409, "conflict"), &["first version"]);
    let dry_run = upload(&rig.flow, "?shadow=true&dry_run=true", &other).await;
    assert_has(
        &dry_run.ok(),
        json!({"dry_run": true, "shadow": {"version": 3}}),
    );
    assert_has(
        &rig.flow.view().await,
        json!({"version": 1, "shadow": {"version": 2}}),
    );

    let activated = upload(&rig.flow, "", &other).await.ok();
    assert_has(&activated, json!({"version": 3, "shadow": null}));
    let promoted = rig.flow.post("shadow/promote", json!({})).await;
    promoted.problem(404, "not_found");

    let itself = upload(&rig.flow, "?shadow=true", &other).await.ok();
    assert_mentions(&itself["warnings"], &["the active version itself"]);
    let same = rig.flow.post("shadow/promote", json!({})).await.ok();
    assert_has(&same, json!({"version": 3, "shadow": null}));
}

#[tokio::test]
async fn with_its_tag_only_the_shadow_that_was_looked_at_is_promoted() {
    let rig = Shadowed::by(&generous()).await;
    let flow = &rig.flow;
    let tag = async |path| flow.get(path).await.header("etag").unwrap().to_owned();
    let request = |method, path, tag: &str| flow.request(method, path).header("if-match", tag);
    let old = tag("shadow").await;
    assert_eq!(old, tag("").await);
    upload(flow, "?shadow=true", &Puppet::standard()).await.ok();
    for stale in [
        request(Method::POST, "shadow/promote", &old),
        request(Method::DELETE, "shadow", &old),
        request(Method::DELETE, "", &old),
        request(Method::PUT, "", &old).body(generous().wasm()),
    ] {
        Answer::to(stale).await.problem(412, "precondition_failed");
    }

    let promoted = Answer::to(request(Method::POST, "shadow/promote", &tag("").await)).await;
    assert_eq!(promoted.ok()["version"], 3);
    assert_eq!(promoted.header("etag"), Some(&*tag("").await));
}
