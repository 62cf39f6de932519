//! What jobs and erasures ask of the index, on the database that a host has left.

use stateward_rules::{Active, Definition, Json};
use stateward_store::{Store, find::Selection};

use super::*;
use crate::deploying::hold_jobs;

async fn store_of(host: &mut Host) -> Store {
    host.stop().await;
    let database = host.database();
    Store::open(database.dir(), database.url()).await.unwrap()
}

#[tokio::test]
async fn selection_is_counted_and_walked_by_key_even_with_a_range() {
    let (mut host, _, flow) = deployed(&indexing().wasm()).await;
    for number in 1..8 {
        let totals = [20 - number, 30 - number];
        store(&flow, &number.to_string(), json!({"total": totals})).await;
    }
    let definition = flow.view().await["definition"].to_string();
    let active = Active {
        definition: Definition::parse(&definition).unwrap().into(),
        version: 1,
        generation: 1,
        renames: Default::default(),
    };
    let store = store_of(&mut host).await;
    let conditions = active.definition.conditions([("total.lt", Json::of(&18))]);
    let selection = Selection {
        tenant: "acme",
        workflow: "flow",
        active: &active,
        state: None,
        status: None,
        prefix: None,
        conditions: &conditions.unwrap(),
    };
    let mut walked = String::new();
    let mut next = Some(String::new());
    while let Some(after) = next {
        let page = store.select_keys(selection, &after, 2).await.unwrap();
        walked += &page.keys.concat();
        next = page.next;
    }
    assert_eq!(walked, "34567");
    assert_eq!(store.count_selected(selection).await.unwrap(), 5);
    let all = Selection {
        conditions: &[],
        ..selection
    };
    assert_eq!(store.count_selected(all).await.unwrap(), 7);
    store.close().await;
}

#[tokio::test]
async fn subject_is_found_in_data_and_keys_however_it_is_spelt() {
    let (mut host, acme, flow) = deployed(&indexing().wasm()).await;
    let plain = acme.deploy("plain", &Puppet::standard().wasm()).await;
    let ann = "ann@example.com";
    for (workflow, key, email) in [
        (&flow, "1", "Ann@Example.com "),
        (&flow, "2", ann),
        (&flow, "2", "bob@example.com"),
        (&flow, "3", "Ann <ann@example.com>"),
        (&flow, "ANN@example.com", "bob@example.com"),
        (&flow, ann, ann),
        (&plain, ann, "bob@example.com"),
        (&plain, "4", ann),
    ] {
        store(workflow, key, order(email, 10)).await;
    }
    let other = host.tenant("other").await;
    let upgraded = other.deploy("flow", &Puppet::standard().wasm()).await;
    hold_jobs(&host).await;
    let hold = "UPDATE jobs SET tenant = 'other'";
    host.database().execute(hold).await;
    upgraded.upload(&indexing().wasm()).await.ok();
    store(&upgraded, "5", order(ann, 10)).await;

    let store = store_of(&mut host).await;
    let mut found = Vec::new();
    let mut after = None;
    loop {
        let page = store.instances_about("acme", &["flow", "plain"], ann, after, 2);
        let page = page.await.unwrap();
        found.extend(page.iter().map(|it| format!("{} {}", it.workflow, it.key)));
        match &page[..] {
            [_, last] => after = Some(last.hash),
            _ => break,
        }
    }
    found.sort();
    let keyed = [
        "flow ANN@example.com",
        "flow ann@example.com",
        "plain ann@example.com",
    ];
    assert_eq!(found, [&["flow 1", "flow 3"][..], &keyed].concat());
    assert!(!store.is_indexing_subjects("acme").await.unwrap());
    assert!(store.is_indexing_subjects("other").await.unwrap());
    store.close().await;
}
