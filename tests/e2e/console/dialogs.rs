//! What every dialog does: it offers no Cancel that would not stop it, and drops nothing typed.

use super::*;

/// Confirms the open dialog, and tries every way out while its request is under way.
async fn confirm_and_try_to_cancel(browser: &mut Browser, confirm: &str) {
    browser.click_and_hold(confirm).await;
    browser.sees(&["Under way, and cannot be stopped"]).await;
    browser.press(&["Escape", "Escape", "Escape"]).await;
    assert_eq!(
        browser.texts("dialog[open] button:visible").await,
        [confirm]
    );
}

#[tokio::test]
async fn cancel_stops_an_upload_or_a_denial_for_as_long_as_it_is_offered() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let _mail = acme.connector("mail", json!({})).await;
    browser.sign_in(&acme, "acme/workflows/flow").await;
    browser.click("Upload a version…").await;
    let _cancelled = browser.upload("Component", &puppet()).await;
    browser.click("Cancel").await;
    browser.click("Upload a version…").await;
    let _file = browser.upload("Component", &puppet()).await;
    confirm_and_try_to_cancel(&mut browser, "Upload and activate").await;
    browser.screenshot("under-way").await;
    assert_eq!(flow.view().await["version"], 1);
    browser.release().await;
    browser.sees(&["Version 2 is active"]).await;

    flow.instance("1")
        .apply("go", json!({"effects": [{"kind": "pay"}]}))
        .await;
    let approval = acme.only_task(json!({})).await;
    browser.visit(&acme, &page_of(&approval)).await;
    browser.click("Deny…").await;
    browser.press(&["Escape"]).await;
    browser.click("Deny…").await;
    confirm_and_try_to_cancel(&mut browser, "Deny").await;
    acme.only_task(json!({"status": "open"})).await;
    browser.release().await;
    browser.sees(&["This task is done"]).await;
}

#[tokio::test]
async fn a_refusal_is_shown_even_if_the_person_has_left_the_dialog_by_the_address_bar() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    acme.put("notes/tone", json!("warm")).await.ok();
    browser.sign_in(&acme, "acme/notes").await;
    browser.click("Add a note…").await;
    browser.fill("Name", "tone").await;
    browser.click_and_hold("Save").await;
    browser.visit(&acme, "acme/contacts").await;
    browser.sees(&["No contacts yet"]).await;
    browser.release().await;
    browser.sees(&["That name is in use"]).await;
    assert_eq!(acme.get("notes/tone").await.ok()["value"], "warm");
}

#[tokio::test]
async fn every_json_field_refuses_a_member_that_is_named_twice() {
    const TWICE: &str = "{\"rules\": [{\"most\": 1, \"inner\": {},\n\"m\\u006fst\" : 2}]}";
    const ONCE_EACH: &str = r#"{"a": {"a": "a", "b": "\"a\": {"}, "b": [{"a": 1}, {"a": 2}]}"#;
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&puppet()).await;
    flow.instance("1").apply("go", json!({})).await;
    let facts = json!({"facts": {"sizes": {"kind": "preference", "value": {}}}});
    acme.put("contacts/ada", facts).await.ok();
    acme.put("notes/refunds", json!({})).await.ok();
    browser.sign_in(&acme, "acme/usage").await;

    for (page, open, field, confirm) in [
        (INSTANCE_PAGE, "Send an event…", "Data", "Send"),
        (INSTANCE_PAGE, "Repair…", "Data", "Repair"),
        ("acme/contacts/ada", "Correct…", "Value", "Save"),
        ("acme/connectors", "Add mail…", "Configuration", "Save"),
        ("acme/notes/refunds", "Edit…", "Value", "Save"),
    ] {
        browser.visit(&acme, page).await;
        browser.click(open).await;
        browser.fill(field, TWICE).await;
        browser.click(confirm).await;
        browser
            .sees(&["is named twice, the second time on line 2"])
            .await;
        assert_eq!(browser.entered(field).await, TWICE);
        browser.click("Cancel").await;
    }
    assert_eq!(acme.get("notes/refunds").await.ok()["version"], 1);

    browser.click("Edit…").await;
    browser.fill("Value", ONCE_EACH).await;
    browser.click("Save").await;
    browser.sees(&["Saved as version 2"]).await;
    let typed: Value = serde_json::from_str(ONCE_EACH).unwrap();
    assert_eq!(acme.get("notes/refunds").await.ok()["value"], typed);
}
