//! What goes over the wire: templates, injected members, forms, and how many requests at once.

use super::rig::*;
use crate::harness::*;

async fn sent(rig: &Rig, payload: Value) -> (String, Request) {
    rig.go(json!({"effects": [{"kind": "send", "payload": payload}]}))
        .await;
    let effect = rig.effect(json!({"status": "succeeded"})).await;
    (
        text(&effect["id"]).to_owned(),
        rig.provider.applied().remove(0),
    )
}

#[tokio::test]
async fn values_are_escaped_into_the_url_and_never_read_as_templates() {
    let rig = Rig::start(json!({})).await;
    let url = format!(
        "{}/{{tenant}}/{{payload:/to}}?n={{payload:/n}}",
        rig.provider.origin
    );
    rig.reconfigure(
        json!({"method": "PUT", "url": url, "headers": {"X-From": "{{{workflow}/{key}}}"}}),
    )
    .await;
    let (_, request) = sent(&rig, json!({"to": "../a?b#{key}", "n": 7})).await;
    assert_eq!(
        (request.method.as_str(), &*request.target),
        ("PUT", "/acme/..%2Fa%3Fb%23%7Bkey%7D?n=7")
    );
    assert_eq!(request.header("x-from"), Some("{shop/4821}"));
    assert_eq!(request.header("content-type"), Some("application/json"));
}

#[tokio::test]
async fn a_key_as_a_path_keeps_its_slashes() {
    let (_host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let source = Source::start().await;
    let url = format!("{}/repos/{{key:path}}", source.origin);
    acme.put("sources/orders", json!({"kind": "http", "url": url}))
        .await
        .ok();
    let read = json!({"reads": [{"source": "orders", "key": "acme/my shop"}]});
    flow.instance("1").apply("go", read).await;
    assert_eq!(source.requests()[0].target, "/repos/acme/my%20shop");
}

#[tokio::test]
async fn inject_adds_members_and_overrules_the_guest() {
    let rig = Rig::start(
        json!({"inject": {"/metadata/effect": "{effect}", "/origin/key": "order {key}"}}),
    )
    .await;
    let (id, request) = sent(&rig, json!({"metadata": {"effect": "forged", "note": 1}})).await;
    assert_eq!(
        request.json(),
        json!({"metadata": {"effect": id, "note": 1}, "origin": {"key": "order 4821"}})
    );
}

#[tokio::test]
async fn a_form_nests_with_brackets() {
    let rig =
        Rig::start(json!({"encoding": "form", "inject": {"/metadata/effect": "{effect}"}})).await;
    let payload = json!({"amount": 129, "items": [{"name": "a&b=é +"}, true], "none": null});
    let (id, request) = sent(&rig, payload).await;
    assert_eq!(
        request.header("content-type"),
        Some("application/x-www-form-urlencoded")
    );
    assert_eq!(
        request.text(),
        format!(
            "amount=129&items%5B0%5D%5Bname%5D=a%26b%3D%C3%A9+%2B&items%5B1%5D=true&metadata%\
             5Beffect%5D={id}"
        )
    );
}

#[tokio::test]
async fn max_concurrent_bounds_the_attempts_in_flight() {
    let rig = Rig::start(json!({"max_concurrent": 2})).await;
    let gates: Vec<_> = (0..6).map(|_| rig.provider.hold_next_answer()).collect();
    let effects: Vec<_> = (0..6)
        .map(|label| json!({"kind": "send", "label": label.to_string()}))
        .collect();
    rig.go(json!({"effects": effects})).await;
    for (answered, pair) in gates.windows(2).enumerate() {
        pair[1].reached().await;
        let count = async |status| {
            column(&rig.instance.effects().await, "/status")
                .iter()
                .filter(|s| *s == status)
                .count()
        };
        eventually("the last answer is stored", async || {
            count("succeeded").await == answered
        })
        .await;
        assert_eq!(
            (count("attempting").await, rig.provider.requests().len()),
            (2, answered + 2)
        );
        pair[0].open();
    }
    gates[5].open();
    rig.effects(json!(vec![json!({"status": "succeeded"}); 6]))
        .await;
    rig.assert_ledger(6, 6);
}

#[tokio::test]
async fn effects_cancelled_while_they_wait_for_room_are_never_sent() {
    let rig = Rig::start(json!({"max_concurrent": 1})).await;
    let first = rig.provider.hold_next_answer();
    rig.declare("send").await;
    first.reached().await;
    let waiting = (0..80).map(|label| json!({"kind": "in_a", "label": label.to_string()}));
    for effects in Vec::from_iter(waiting).chunks(50) {
        rig.go(json!({"effects": effects})).await;
    }
    rig.go(json!({"state": "b", "effects": [{"kind": "send", "label": "last"}]}))
        .await;
    first.open();
    let sent = vec![json!({"status": "succeeded"})];
    let cancelled = vec![json!({"status": "cancelled"}); 80];
    rig.effects([&sent[..], &cancelled, &sent].concat().into())
        .await;
    rig.assert_ledger(2, 2);
}
