//! A parent's page and its child's link to each other.

use super::*;
use crate::children::{Family, declare, start};

#[tokio::test]
async fn parent_and_child_link_to_each_other_and_keys_stay_text() {
    const KEY: &str = "<b>parcel</b> /?#";
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let family = Family::started().await;
    let script = declare(start(KEY, json!({"fault": "stuck"})));
    family.child.apply("go", script).await;
    let blocked = json!({"children": [{"status": "blocked"}]});
    family.child.reaches(blocked).await;

    browser
        .sign_in(&family.acme, "acme/workflows/flow/instances/parent")
        .await;
    browser.click("flow / child").await;
    browser.sees(&["Parents", "the child is blocked"]).await;
    assert!(browser.texts("main b").await.is_empty());
    browser.click(&format!("flow / {KEY}")).await;
    browser.sees(&["This instance is blocked"]).await;
    assert_eq!(browser.texts("h1").await, [KEY]);
    browser.click("flow / child").await;
    browser.sees(&["flow / parent"]).await;
    assert_eq!(browser.texts("h1").await, ["child"]);
}
