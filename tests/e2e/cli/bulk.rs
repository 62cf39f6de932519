//! `stateward jobs`.

use super::*;
use crate::bulk::{AT_ONCE, holding_after, key, with_instances};

#[tokio::test]
async fn a_job_is_tried_out_confirmed_followed_and_listed() {
    let (host, acme, flow) = with_instances(3).await;
    let script = json!({"state": "c", "data": {"total": 50}});
    flow.instance("big").apply("go", script).await;
    assert_mentions(run(&host, "jobs").await.ok(), &["no jobs"]);

    let erase = "jobs erase flow --where total.gte=10";
    let preview = run(&host, &format!("{erase} --dry-run")).await.ok();
    assert_mentions(preview, &["selects 1", "big"]);
    run(&host, erase).await.fails(2, &["selects 1", "--yes"]);
    run(&host, &format!("{erase} --where total.gte=0 --yes"))
        .await
        .fails(2, &["twice"]);
    assert_eq!(acme.items("jobs").await, json!([]));

    let nudge = r#"jobs send flow nudge {"state":"b"} --id march --yes"#;
    let nudged = run(&host, nudge).await.fails(1, &["1 of 4 failed"]);
    assert_mentions(nudged.out, &["[##########] 4/4", "1 no_edge", "big"]);
    let erased = run(&host, &format!("{erase} --yes --json")).await.json();
    assert_has(&erased, json!({"status": "done", "done": 1}));
    for line in [
        "terminate flow --state b --reason retired",
        "retry --reason trap",
        "resend flow --connector mail",
        "settle resolve --applied false --type exception",
    ] {
        run(&host, &format!("jobs {line} --yes")).await.ok();
    }
    let terminated = json!({"terminated": {"reason": "retired"}});
    assert_has(&flow.instance(&key(0)).view().await, terminated);
    assert_mentions(
        run(&host, "jobs").await.ok(),
        &[
            "march",
            "reason `trap`",
            "connector `mail`",
            "as not applied",
        ],
    );
    assert_eq!(run(&host, "jobs show march --json").await.json()["done"], 3);
}

#[tokio::test]
async fn following_a_job_that_is_stopped_fails() {
    let (host, acme, _flow) = with_instances(AT_ONCE).await;
    let (_orders, gate) = holding_after(&acme, 0).await;
    let send = r#"jobs send flow go {"reads":[{"source":"orders"}]} --id slow --yes --detach"#;
    assert_mentions(run(&host, send).await.ok(), &["running", "[----------]"]);
    gate.reached().await;

    let follow = async {
        let followed = run(&host, "jobs follow slow").await;
        gate.open();
        followed
    };
    let (followed, stopped) = tokio::join!(follow, run(&host, "jobs stop slow"));
    followed.fails(1, &["was stopped"]);
    assert_mentions(stopped.ok(), &["stopped by `root`"]);
}
