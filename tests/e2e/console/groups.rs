//! A group's progress, and its members.

use super::*;
use crate::groups::{charges, decline_every, fanning_out};

#[tokio::test]
async fn a_groups_progress_leads_to_the_members_that_failed() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (host, acme, flow) = deployed(&fanning_out().wasm()).await;
    decline_every(&acme.connector("mail", json!({})).await, 3);
    let mut script = charges(0..5);
    script["effects"][4]["options"]["not_before"] = json!(host.now().await + span("1h"));
    script["options"] = json!({"groups": ["<b>a/b</b>"]});
    flow.instance("may").apply("go", script).await;

    let dana = acme.member("dana", &["read"]).await;
    browser
        .sign_in(&dana, "acme/workflows/flow/instances/may")
        .await;
    browser
        .sees(&["4 of 5 ended", "2 succeeded", "<b>a/b</b>"])
        .await;
    browser.click("2 failed").await;
    browser.sees(&["The members of this group"]).await;
    assert_eq!(browser.texts(".rows h3").await, ["send c0", "send c3"]);
    browser.choose("Status", "Any status").await;
    browser.sees(&["c4"]).await;
    assert_eq!(browser.texts(".rows h3").await[..2], ["send c4", "send c0"]);
    browser.choose("Status", "Stale").await;
    browser.sees(&["No member has this status"]).await;
    browser.click("may").await;
    browser.click("<b>a/b</b>").await;
    browser.sees(&["No members"]).await;
}
