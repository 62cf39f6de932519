//! Metering: what a tenant has used, and what it stores.

use super::*;

async fn figure(tenant: &Tenant, name: &str) -> u64 {
    tenant.get("usage").await.ok()[name].as_u64().unwrap()
}

#[tokio::test]
async fn usage_counts_each_step_effect_and_attempt_once_and_survives_a_crash() {
    let mut host = Host::start().await;
    let acme = host.tenant("acme").await;
    let other = host.tenant("other").await;
    acme.connector("mail", json!({}))
        .await
        .script([Reply::status(429)]);
    let order = orders(&acme).await.instance("1");
    order.apply("go", json!({})).await;
    order.send_as("twice", "go", sending()).await.ok();
    order.send_as("twice", "go", sending()).await.ok();
    order
        .until_items("effects", json!([{"reason": "retrying"}]))
        .await;
    host.advance("1m").await;
    until_sent(&order).await;

    let usage = acme.get("usage").await.ok();
    assert_has(
        &usage,
        json!({"steps": 2, "effects": 1, "attempts": 2, "instances": 1}),
    );
    assert!(figure(&acme, "fuel").await > 0);
    host.restart().await;
    assert_eq!(acme.get("usage").await.ok(), usage);
    let nothing = json!({
        "steps": 0,
        "fuel": 0,
        "effects": 0,
        "attempts": 0,
        "instances": 0,
        "storage_bytes": 0,
    });
    assert_has(&other.get("usage").await.ok(), nothing);
}

#[tokio::test]
async fn fuel_is_counted_whatever_came_of_it() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let order = orders(&acme).await.instance("1");
    order
        .send("go", json!({"refuse": "no"}))
        .await
        .problem(422, "refused");
    let refusing = figure(&acme, "fuel").await;
    assert!(refusing > 0);
    acme.limit(json!({"fuel": 5_000_000})).await;
    order
        .send("go", json!({"misbehave": "spin"}))
        .await
        .queued("blocked");
    assert_has(
        &acme.get("usage").await.ok(),
        json!({"steps": 0, "fuel": refusing + 5_000_000}),
    );
}

#[tokio::test]
async fn storage_rises_with_what_is_stored_and_falls_with_erasure() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let order = orders(&acme).await.instance("1");
    let deployed = figure(&acme, "storage_bytes").await;
    assert!(deployed >= Puppet::standard().wasm().len() as u64);
    order.apply("go", json!({"data": "x".repeat(50_000)})).await;
    assert!((50_000..55_000).contains(&(figure(&acme, "storage_bytes").await - deployed)));
    order.delete("").await.expect(204);
    // A tombstone and the feed's entry remain.
    assert!(figure(&acme, "storage_bytes").await < deployed + 200);
}
