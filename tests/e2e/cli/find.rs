//! `stateward find`.

use super::*;
use crate::find::{indexing, order, store};

#[tokio::test]
async fn find_searches_and_lists_instances_and_effects() {
    let (host, _, flow) = deployed(&indexing().wasm()).await;
    store(&flow, "order-1", order("ann@example.com", 10)).await;
    store(&flow, "order-2", order("bob\u{1b}@example.com", 200)).await;
    let sending = json!({"effects": [{"kind": "send"}]});
    flow.instance("order-2").apply("go", sending).await;

    let found = run(&host, "find Ann@example.com").await.ok();
    assert_mentions(found, &["flow", "order-1", "value of email"]);
    let cut = run(&host, "find order --limit 1").await;
    assert_mentions(&cut.err, &["there are more"]);
    assert_mentions(cut.ok(), &["start of key"]);
    assert_mentions(run(&host, "find zed").await.ok(), &["Nothing was found"]);

    let large = "find --workflow flow --where total.gte=100 --status active";
    let listed = run(&host, large).await.ok();
    assert_mentions(&listed, &["order-2", "total=200"]);
    assert!(!listed.contains("order-1") && !listed.contains('\u{1b}'));
    let pending = run(&host, "find --effects --connector mail --json").await;
    assert_has(&pending.json()["items"], json!([{"key": "order-2"}]));
    let failed = run(&host, "find --effects --workflow flow --status failed").await;
    assert_mentions(failed.ok(), &["No effect matches"]);

    let misspelt = run(&host, "find --workflow flow --where emial&x=a").await;
    assert_mentions(&misspelt.err, &["no index `emial&x`"]);
    for (line, hint) in [
        ("--workflow flow --state don", "did you mean `done`?"),
        ("--workflow flow --where total>=1", "`total.gte`"),
        ("--effects --workflow nope", "known: `flow`"),
    ] {
        let refused = run(&host, &format!("find {line}")).await;
        assert_ne!(refused.code, 0);
        assert_mentions(&refused.err, &[hint]);
    }
    let none = run(&host, "find --workflow flow --state done").await;
    assert_mentions(none.ok(), &["No instance matches"]);
    for line in [
        "find",
        "find --where email=a",
        "find order --state a",
        "find order --kind send",
        "find --workflow flow --kind send",
        "find --workflow flow --where email",
    ] {
        run(&host, line).await.fails(2, &[]);
    }
}
