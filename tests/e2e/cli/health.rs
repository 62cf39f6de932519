//! `stateward health`.

use super::*;

#[tokio::test]
async fn health_names_what_is_failing_and_tries_it_again() {
    let (host, acme, flow) = start().await;
    let mail = acme.connector("mail", json!({})).await;
    let fine = run(&host, "health --check").await.ok();
    assert_mentions(fine, &["Nothing is wrong.", "connectors/mail"]);
    mail.always(Reply::status(429).body("slow \u{1b}[31mdown"));
    let instance = flow.instance("1");
    let script = json!({"effects": [{"kind": "send"}]});
    instance.apply("go", script).await;
    let retrying = json!([{"reason": "retrying"}]);
    instance.until_items("effects", retrying).await;

    let table = run(&host, "health").await.ok();
    assert!(!table.contains('\u{1b}'), "{table}");
    let words = Vec::from_iter(table.split_whitespace()).join(" ");
    let expected = [
        "Failing: connectors/mail",
        "connectors/mail failing 1 ",
        "HTTP 429: slow",
        "workflows/w ok 0",
    ];
    assert_mentions(words, &expected);
    run(&host, "health --check").await.fails(1, &["failing"]);
    let view = run(&host, "health --json").await.json();
    assert_has(&view, json!({"connectors": [{"waiting": 1}]}));

    run(&host, "health try mail").await.fails(2, &["path"]);
    let misspelt = run(&host, "health try connectors/mial").await;
    misspelt.fails(3, &["`mail`"]);
    mail.come_back();
    let tried = run(&host, "health try connectors/mail").await.ok();
    assert_mentions(tried, &["1 waiting"]);
    let sent = json!([{"status": "succeeded"}]);
    instance.until_items("effects", sent).await;
}
