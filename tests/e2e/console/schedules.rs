//! Schedules, and their tasks.

use super::*;
use crate::schedules::{at_midnight, hourly};

#[tokio::test]
async fn a_schedule_is_added_run_mended_paused_and_deleted() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (host, acme, flow) = deployed(&puppet()).await;
    at_midnight(&host).await;
    browser.sign_in(&acme, "acme/schedules").await;
    browser.click("Add a schedule…").await;
    browser.fill("Name", "tick").await;
    browser
        .fill("Settings", &hourly(json!({"zone": "Berlin"})).to_string())
        .await;
    browser.click("Save").await;
    browser.sees(&["IANA"]).await;
    let refusing = hourly(json!({"data": {"refuse": "<b>closed</b>"}}));
    browser.fill("Settings", &refusing.to_string()).await;
    browser.click("Save").await;
    browser.sees(&["Every 1h", "None yet"]).await;

    host.advance("3h").await;
    let task = acme.only_task(json!({})).await;
    browser.reload().await;
    browser
        .sees(&["Runs were refused", "<b>closed</b>", "Passed over"])
        .await;
    browser.click("Edit…").await;
    browser
        .fill("Settings", &hourly(json!({"key": "one"})).to_string())
        .await;
    browser.click("Save").await;
    browser.loses("Edit tick").await;
    browser.click("Run now…").await;
    browser.click("Run").await;
    browser.sees(&["Runs: 1 applied"]).await;
    browser.click("Backfill…").await;
    browser.fill("From", "2099-12-31T00:00").await;
    browser.fill("To", "2099-12-31T01:00").await;
    browser.click("Backfill").await;
    browser.sees(&["Runs: 2 applied"]).await;
    assert_eq!(
        column(&flow.instance("one").history().await, "/event/id").len(),
        3
    );

    browser
        .open(&host, &format!("/console#/{}", page_of(&task)))
        .await;
    browser.sees(&["A schedule's event was refused"]).await;
    browser.click("Skip…").await;
    browser.click("Skip the runs").await;
    acme.until("schedules/tick", json!({"refused": 0})).await;
    browser.click("schedules/tick").await;
    browser.click("Pause").await;
    acme.until("schedules/tick", json!({"paused": true})).await;
    browser.click("Delete…").await;
    browser.click("Delete").await;
    browser.sees(&["No schedules yet"]).await;
}
