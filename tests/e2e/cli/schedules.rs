//! `[schedules.NAME]` in a file, and `stateward schedule`.

use super::*;
use crate::schedules::at_midnight;

const FILE: &str = r#"
[schedules.daily]
cron = "0 9 * * *"
zone = "Europe/Berlin"
workflow = "w"
key = "run-{date}"
type = "go"
data = { state = "done" }
"#;

#[tokio::test]
async fn a_schedule_is_applied_shown_run_backfilled_paused_and_deleted() {
    let (host, acme, _) = start().await;
    at_midnight(&host).await;
    pipe(&host, FILE.replace("0 9", "0 29"), "apply -")
        .await
        .fails(1, &["schedule `daily`", "out of bounds"]);
    for _ in 0..2 {
        assert_mentions(
            pipe(&host, FILE, "apply -").await.ok(),
            &["Stored the schedule `daily`."],
        );
    }
    let listed = run(&host, "schedule list").await.ok();
    assert_mentions(
        listed,
        &["0 9 * * * (Europe/Berlin)", "2100-01-01T08:00:00Z"],
    );

    assert_mentions(
        run(&host, "schedule run daily --id a").await.ok(),
        &["run-2100-01-01", "applied"],
    );
    assert_mentions(
        run(&host, "schedule run daily --id a").await.ok(),
        &["Not sent again: 1 run."],
    );
    run(&host, "schedule run daily")
        .await
        .fails(1, &["refused 1 of 1 run", "final"]);

    assert_mentions(run(&host, "schedule pause daily").await.ok(), &["paused"]);
    assert_mentions(pipe(&host, FILE, "apply -").await.err, &["stays paused"]);
    host.advance("3d").await;
    let resumed = run(&host, "schedule resume daily").await.ok();
    assert_mentions(resumed, &["PASSED OVER FROM", "2100-01-03T08:00:00Z  3"]);
    let backfill = "schedule backfill daily --from 2100-01-02T00:00:00Z --to 2100-01-04T00:00:00Z";
    assert_mentions(
        run(&host, backfill).await.ok(),
        &["run-2100-01-02", "run-2100-01-03"],
    );
    assert_mentions(
        run(&host, backfill).await.ok(),
        &["Not sent again: 2 runs."],
    );
    let runs = run(&host, "schedule runs daily --json").await.json();
    assert_eq!(
        column(&runs["items"], "/outcome"),
        ["applied", "applied", "refused", "applied"]
    );

    run(&host, "schedule delete daily").await.ok();
    run(&host, "schedule show daily")
        .await
        .fails(3, &["no schedule `daily`"]);
    assert_eq!(acme.items("schedules").await, json!([]));
}

#[tokio::test]
async fn show_says_by_what_a_timer_repeats() {
    let (host, _, workflow) = start().await;
    at_midnight(&host).await;
    let timers = json!({"timers": [{"name": "tick", "options": {"cron": "@daily"}}]});
    workflow.instance("1").apply("go", timers).await;
    let shown = run(&host, "show w 1").await.ok();
    assert_mentions(
        shown,
        &["tick at 2100-01-02T00:00:00Z and then by `@daily`"],
    );
}
