//! Starting, watching and stopping jobs.

use super::*;
use crate::bulk::{AT_ONCE, holding_after, reading, start, with_instances};

#[tokio::test]
async fn a_job_is_reviewed_started_and_shown_with_its_failures() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (host, acme, flow) = with_instances(3).await;
    for (key, state) in [("<b>closed</b>", "c"), ("open", "a")] {
        let script = json!({"state": state, "data": {"total": 50}});
        flow.instance(key).apply("go", script).await;
    }
    browser.sign_in(&acme, "acme/jobs").await;
    browser.sees(&["No jobs yet"]).await;
    let link = "/console#/acme/jobs?new=send&workflow=flow&where.total.gte=10";
    browser.open(&host, link).await;
    browser.choose("Event", "nudge").await;
    browser.fill("Data", r#"{"state": "b"}"#).await;
    browser.choose("Status", "Blocked").await;
    browser.click("Review…").await;
    browser.sees(&["No instance matches"]).await;
    browser.choose("Status", "Any").await;
    browser.screenshot("job-form").await;
    browser.click("Review…").await;
    browser
        .sees(&["selects 2 instances", "<b>closed</b>"])
        .await;
    browser.screenshot("job-review").await;
    assert_eq!(acme.items("jobs").await, json!([]));

    browser.click("Start the job").await;
    browser
        .sees(&["2 of 2", "1 failed", "No edge", "<b>closed</b>"])
        .await;
    browser.screenshot("job").await;
    let moved = flow.items("instances?state=b").await;
    assert_eq!(column(&moved, "/key"), ["open"]);

    browser.click("Jobs").await;
    browser.click("Start a job…").await;
    browser.choose("Action", "Erase instances").await;
    browser.sees(&["Also those with an effect in doubt"]).await;
    browser.choose("State", "a").await;
    browser.click("Review…").await;
    browser.click("Start the job").await;
    browser.sees(&["3 of 3"]).await;
    browser.click("Jobs").await;
    browser.sees(&["1 failed", "Erase instances of"]).await;
    browser.screenshot("jobs").await;
    browser.become_a_phone().await;
    browser.assert_fits_its_window().await;
}

#[tokio::test]
async fn an_operator_stops_a_job_and_is_offered_only_its_own_actions() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, _flow) = with_instances(AT_ONCE).await;
    let dana = acme.member("dana", &["operate"]).await;
    browser.sign_in(&dana, "acme/jobs").await;
    browser.click("Start a job…").await;
    browser.sees(&["Instance's status"]).await;
    let offered = browser.texts("select[name=new] option").await;
    assert_eq!(offered, ["Retry exceptions", "Settle tasks"]);

    let (_orders, gate) = holding_after(&acme, 0).await;
    let job = start(&acme, reading()).await;
    browser.click("Jobs").await;
    browser
        .click("Send go to instances of flow, with state a")
        .await;
    browser.sees(&["0 of 16"]).await;
    browser.click("Stop").await;
    job.until("", json!({"status": "stopped"})).await;
    gate.open();
    browser.sees(&["Stopped by dana"]).await;
}

#[tokio::test]
async fn an_erasure_that_was_held_back_says_so_first() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = with_instances(0).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.always(Reply::apply_then_hang_up());
    let sending = json!({"effects": [{"kind": "send"}]});
    flow.instance("ann@example.com").apply("go", sending).await;
    acme.only_task(json!({"reason": "needs_human"})).await;
    let request = json!({"erase_subject": "ann@example.com", "id": "held"});
    start(&acme, request).await;

    browser.sign_in(&acme, "acme/jobs/held").await;
    let warning = "Not erased: 1 instance with an effect in doubt";
    browser.sees(&["Erase a person", warning, "1 failed"]).await;
}
