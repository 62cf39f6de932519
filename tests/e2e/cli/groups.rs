//! A group's progress in `show`, and `members`.

use super::*;
use crate::groups::{decline_every, fanning_out, joined, serve_pages, with_more};

#[tokio::test]
async fn show_gives_a_groups_progress_and_members_lists_its_failures() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let may = acme.deploy("w", &fanning_out().wasm()).await.instance("k");
    serve_pages(&acme.source("orders", json!({})).await, 60, 120);
    decline_every(&acme.connector("mail", json!({})).await, 50);
    let script = with_more(json!({}));
    assert_mentions(
        run(&host, &format!("send w k go {script} --dry-run"))
            .await
            .ok(),
        &["charges (more to come)"],
    );
    may.apply("go", script).await;
    joined(&may).await;

    let shown = run(&host, "show w k").await.ok();
    let progress = "charges (joined): 120 declared, 117 succeeded, 3 failed";
    assert_mentions(shown, &[progress, "c119", "stateward members"]);
    for (line, effects) in [("show w k --json", 100), ("show w k --json --all", 120)] {
        let shown = run(&host, line).await.json();
        assert_eq!(shown["effects"].as_array().unwrap().len(), effects);
        assert_eq!(shown["effects"][effects - 1]["label"], "c119");
    }

    let failed = run(&host, "members w k charges --status failed").await.ok();
    assert_eq!(failed.lines().count(), 1 + 3);
    assert_mentions(failed, &["c50", "402"]);
    run(&host, "members w k chargse")
        .await
        .fails(3, &["no group `chargse`"]);
}
