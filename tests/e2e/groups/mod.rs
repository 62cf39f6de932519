//! Groups, their joins and their pages, through a real host.

mod children;
mod members;
mod pages;

use std::ops::Range;

use crate::harness::*;

/// It takes each page's script from the source `orders`, and ends with the join as its data.
pub fn fanning_out() -> Puppet {
    Puppet::standard()
        .with(json!({"effects": {"send": {"evidence": []}}}))
        .edge(json!({"from": "*", "on": "host:more", "effects": ["send"]}))
        .edge(json!({"from": "*", "on": "host:joined", "to": ["b"]}))
        .on("host:more", json!({"page_from": "orders"}))
        .on("host:joined", json!({"state": "b", "echo": true}))
}

/// A script that gives the group `charges` a member for each number.
pub fn charges(numbers: Range<u64>) -> Value {
    let charge = |number: u64| {
        json!({
            "kind": "send",
            "label": format!("c{number}"),
            "payload": {"customer": number},
            "options": {"group": "charges"},
        })
    };
    json!({"effects": Vec::from_iter(numbers.map(charge))})
}

pub fn with_more(script: Value) -> Value {
    merged(script, json!({"options": {"more": ["charges"]}}))
}

/// Has `source` serve `total` customers, `size` on each page.
pub fn serve_pages(source: &Source, size: u64, total: u64) {
    source.respond_with(move |request| {
        let declared: u64 = request.subject().parse().unwrap();
        let end = total.min(declared + size);
        let page = charges(declared..end);
        Reply::status(200).json(if end < total { with_more(page) } else { page })
    });
}

pub fn decline_every(mail: &Endpoint, nth: u64) {
    mail.respond_with(
        move |request| match request.json()["customer"].as_u64().unwrap() % nth {
            0 => Reply::status(402),
            _ => Reply::usual(),
        },
    );
}

/// Waits for the join, and returns its data.
pub async fn joined(run: &Instance) -> Value {
    run.reaches(json!({"state": "b"})).await["data"]["event"]["data"].take()
}
