//! A page ends at about 4 MiB, whatever its `limit`, and its `next` leads on to the rest.

use std::collections::BTreeSet;

use super::*;

/// Twelve such items are more than a page.
const LARGE: usize = 450_000;
const COUNT: usize = 12;

fn large(mark: usize) -> String {
    format!("{mark}{}", "x".repeat(LARGE))
}

/// Asserts that the list at `path` takes several pages, which give each of its `count` items once.
async fn assert_cut(client: &Client, path: &str, count: usize) {
    let first = client.get(path).await;
    let on_first = first.ok()["items"].as_array().unwrap().len();
    assert!(
        (1..count).contains(&on_first) && first.text.len() < 5 * MIB,
        "{path}: {on_first} items"
    );
    let all = client.items(path).await;
    let all = all.as_array().unwrap();
    assert_eq!(
        (
            all.len(),
            BTreeSet::from_iter(all.iter().map(Value::to_string)).len()
        ),
        (count, count),
        "{path}"
    );
}

/// The host's allocator gives back at once what is freed. Otherwise its peak memory depends on how
/// much passes through within the allocator's delay.
async fn measured(puppet: Puppet) -> (Host, Tenant, Workflow) {
    let setup = Setup::fresh().await.env("MIMALLOC_PURGE_DELAY", "0");
    let host = setup.start().await;
    let acme = host.tenant("acme").await;
    let flow = acme.deploy("flow", &puppet.wasm()).await;
    (host, acme, flow)
}

async fn retaining() -> (Host, Tenant, Instance) {
    let puppet = Puppet::standard().with(json!({"events": {"go": {"retain": true}}}));
    let (host, acme, flow) = measured(puppet).await;
    (host, acme, flow.instance("1"))
}

#[tokio::test]
async fn history_is_cut_in_either_order() {
    let (_host, _, order) = retaining().await;
    for mark in 0..COUNT {
        order.apply("go", json!({"note": large(mark)})).await;
    }
    assert_cut(&order, "history?limit=1000", COUNT).await;
    assert_cut(&order, "history?order=newest", COUNT).await;
    // As many as fit, so that both cuts fall together.
    assert_cut(&order, "history?limit=9", COUNT).await;
}

#[tokio::test]
async fn item_that_is_larger_than_a_page_has_one_to_itself() {
    let (_host, acme, order) = retaining().await;
    acme.limit(json!({"event_bytes": 8 * MIB})).await;
    order
        .apply("go", json!({"note": "x".repeat(4 * MIB + 1)}))
        .await;
    order.apply("go", json!({})).await;
    assert_cut(&order, "history", 2).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn host_reads_no_more_of_a_history_than_the_page() {
    let (mut host, _, order) = retaining().await;
    order
        .apply("go", json!({"note": "x".repeat(1_000_000)}))
        .await;
    host.stop().await;
    let copies = "WITH RECURSIVE copies (step) AS (SELECT 1 UNION ALL SELECT step + 1 FROM copies \
                  WHERE step < 120)
        INSERT INTO journal (tenant, instance, number, at, is_step, record)
        SELECT tenant, instance, number + step, at, is_step, record FROM journal, copies";
    host.database().execute(copies).await;
    host.restart().await;
    order.view().await;

    let before = host.memory("VmHWM");
    assert_eq!(
        order.get("history?limit=1000").await.ok()["items"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
    host.get("/v1/feed?limit=1000").await.ok();
    let grown = host.memory("VmHWM").saturating_sub(before);
    assert!(grown < 80 * MIB as u64, "it grew by {grown} bytes");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn host_sorts_no_more_instances_in_memory_than_the_page() {
    let (mut host, acme, flow) = measured(Puppet::standard()).await;
    acme.limit(json!({"data_bytes": MIB})).await;
    flow.instance("1")
        .apply("go", json!({"data": "x".repeat(1_000_000)}))
        .await;
    host.stop().await;
    let bytes = if host.database().url().is_some() {
        "BYTEA"
    } else {
        "BLOB"
    };
    let copies = format!(
        "WITH RECURSIVE copies (copy) AS (SELECT 1 UNION ALL SELECT copy + 1 FROM copies WHERE \
         copy < 120)
         INSERT INTO instances (tenant, instance, stamp, workflow, key, state, status, \
         data_version, record)
         SELECT tenant, CAST('0123456789abc' || (copy + 100) AS {bytes}), stamp, workflow, key || copy, state, status, \
         data_version, record
         FROM instances, copies"
    );
    host.database().execute(&copies).await;
    host.restart().await;

    let before = host.memory("VmHWM");
    assert_eq!(
        flow.get("instances?limit=1000").await.ok()["items"]
            .as_array()
            .unwrap()
            .len(),
        121
    );
    let grown = host.memory("VmHWM").saturating_sub(before);
    assert!(grown < 80 * MIB as u64, "it grew by {grown} bytes");
}

#[tokio::test]
async fn feed_is_cut() {
    let (host, _, order) = retaining().await;
    for mark in 0..COUNT {
        order.apply("go", json!({"note": large(mark)})).await;
    }
    let mut numbers = Vec::new();
    let mut path = "/v1/feed".to_owned();
    eventually("the feed has given every step", async || {
        let page = host.get(&path).await.ok();
        let items = page["items"].as_array().unwrap();
        assert!(items.len() < COUNT);
        numbers.extend(items.iter().map(|item| item["number"].as_u64().unwrap()));
        path = format!("/v1/feed?cursor={}", text(&page["next"]));
        numbers.len() >= COUNT
    })
    .await;
    assert!(
        numbers.len() == COUNT && numbers.is_sorted_by(|a, b| a < b),
        "{numbers:?}"
    );
}

#[tokio::test]
async fn instances_are_all_listed_however_much_data_they_hold() {
    let (_host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    acme.limit(json!({"data_bytes": MIB})).await;
    for mark in 0..COUNT {
        flow.instance(&mark.to_string())
            .apply("go", json!({"data": large(mark)}))
            .await;
    }
    assert_eq!(
        BTreeSet::from_iter(column(&flow.items("instances").await, "/key")).len(),
        COUNT
    );
}

#[tokio::test]
async fn effects_are_cut() {
    let (_host, acme, flow) = deployed(
        &Puppet::standard()
            .with(json!({"effects": {"send": {"retain": true}}}))
            .wasm(),
    )
    .await;
    acme.connector("mail", json!({}))
        .await
        .always(Reply::usual().json(json!({"receipt": large(0)})));
    let order = flow.instance("1");
    let effects: Value = (0..COUNT)
        .map(|label| json!({"kind": "send", "label": label.to_string()}))
        .collect();
    order.apply("go", json!({"effects": effects})).await;
    order
        .until_items(
            "effects",
            vec![json!({"status": "succeeded"}); COUNT].into(),
        )
        .await;
    assert_cut(&order, "effects", COUNT).await;
}

#[tokio::test]
async fn tasks_are_cut() {
    let (_host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    acme.limit(json!({"log_bytes": 64 << 10})).await;
    // Each of these takes six bytes in JSON.
    let fault = json!({"print": "\u{1}".repeat(64 << 10), "fault": "the ledger is off"});
    for key in 0..COUNT {
        flow.instance(&key.to_string())
            .send("go", fault.clone())
            .await
            .queued("blocked");
    }
    assert_cut(&acme, "tasks", COUNT).await;
}

#[tokio::test]
async fn notes_and_their_versions_are_cut() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    acme.limit(json!({"payload_bytes": MIB})).await;
    for mark in 0..COUNT {
        acme.put(&format!("notes/note-{mark}"), large(mark).into())
            .await
            .ok();
        acme.put("notes/policy", large(mark).into()).await.ok();
    }
    assert_cut(&acme, "notes", COUNT + 1).await;
    assert_cut(&acme, "notes/policy/versions", COUNT).await;
}

#[tokio::test]
async fn audit_trail_is_cut() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    for mark in 0..COUNT {
        acme.put("notes/policy", mark.into()).await.ok();
    }
    let lengthen = format!(
        "UPDATE audit SET record = replace(record, 'version ', '{}')",
        large(0)
    );
    host.database().execute(&lengthen).await;
    assert_cut(&acme, "audit?resource=notes/policy", COUNT).await;
}

#[tokio::test]
async fn resources_are_cut() {
    const SOURCES: usize = 75;
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let source = Source::start().await;
    let config = merged(
        source.config(),
        json!({"headers": {"X-Large": "x".repeat(60_000)}}),
    );
    acme.put("sources/source", config).await.ok();
    let copies = format!(
        "WITH RECURSIVE copies (copy) AS (SELECT 2 UNION ALL SELECT copy + 1 FROM copies WHERE \
         copy < {SOURCES})
         INSERT INTO resources SELECT tenant, kind, name || copy, record FROM resources, copies \
         WHERE kind = 'source'"
    );
    host.database().execute(&copies).await;
    // A change makes the host read its configuration again.
    acme.limit(json!({"resources": 999})).await;
    assert_cut(&acme, "sources", SOURCES).await;
}

#[tokio::test]
async fn contacts_are_cut() {
    const CONTACTS: usize = 45;
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let fact = json!({"kind": "preference", "value": "x".repeat(1000)});
    let facts: Value = (0..100)
        .map(|number| (format!("fact-{number}"), fact.clone()))
        .collect();
    for number in 0..CONTACTS {
        acme.put(&format!("contacts/{number}"), json!({"facts": facts}))
            .await
            .ok();
    }
    assert_cut(&acme, "contacts", CONTACTS).await;
}
