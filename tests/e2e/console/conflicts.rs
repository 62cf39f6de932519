//! A page that is out of date overwrites nothing. It keeps what was typed, and shows what has changed.

use super::*;
use crate::schedules::hourly;

const CHANGED: &str = "This has changed since you opened it";
const ON_TOP: &str = "Make my change on top of these";

/// Signs in to `page` in two tabs, and leaves the second in front.
async fn open_twice(browser: &mut Browser, person: &Client, page: &str, first_clicks: &str) {
    browser.sign_in(person, page).await;
    browser.click(first_clicks).await;
    browser.switch_to_tab(1).await;
    browser.sign_in(person, page).await;
}

#[tokio::test]
async fn an_edit_from_an_older_tab_does_not_remove_a_newer_approval_rule() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let pay = acme.connector("pay", json!({})).await;
    open_twice(&mut browser, &acme, "acme/connectors", "Edit…").await;
    let approval = json!({"approval": {"valid_for": "1h"}});
    browser.click("Edit…").await;
    browser
        .fill("Configuration", &pay.config(approval.clone()).to_string())
        .await;
    browser.click("Save").await;
    browser.sees(&["Any operator, valid for 1h"]).await;

    browser.switch_to_tab(0).await;
    let headers = json!({"headers": {"X-Shop": "north"}});
    let typed = pay.config(headers.clone()).to_string();
    browser.fill("Configuration", &typed).await;
    browser.click("Save").await;
    browser.sees(&[CHANGED, "approval was added"]).await;
    browser.screenshot("conflict").await;
    assert_eq!(
        browser.texts(".changes ins").await,
        [r#"{"valid_for":"1h"}"#]
    );
    assert_eq!(browser.entered("Configuration").await, typed);
    // Pressing again is no consent.
    browser.click("Save").await;
    browser.sees(&[CHANGED]).await;
    assert_has(&acme.get("connectors/pay").await.ok(), approval.clone());

    let both = merged(approval, headers);
    browser
        .fill("Configuration", &pay.config(both.clone()).to_string())
        .await;
    browser.click("Save my text over these changes").await;
    browser.click("Save").await;
    acme.until("connectors/pay", both).await;
}

#[tokio::test]
async fn rotating_a_secret_in_an_older_tab_does_not_restore_a_withdrawn_grant() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&puppet()).await;
    let headers = json!({"headers": {"Authorization": "{secret:pay}"}});
    let mail = acme.connector("mail", headers).await;
    let secret = json!({"value": "old", "workflows": ["flow", "legacy"]});
    acme.put("secrets/pay", secret).await.ok();
    open_twice(&mut browser, &acme, "acme/secrets", "Edit…").await;
    browser.click("Edit…").await;
    browser.click("legacy").await;
    browser.click("Save").await;
    acme.until("secrets/pay", json!({"workflows": ["flow"]}))
        .await;

    browser.switch_to_tab(0).await;
    browser.fill("Value", "rotated").await;
    browser.click("Save").await;
    browser.sees(&[CHANGED, "granted to was changed"]).await;
    browser.click(ON_TOP).await;
    browser.click("Save").await;
    browser.loses("Edit pay").await;
    assert_eq!(
        acme.get("secrets/pay").await.ok()["workflows"],
        json!(["flow"])
    );
    flow.instance("1")
        .apply("go", json!({"effects": [{"kind": "send"}]}))
        .await;
    assert_eq!(
        mail.until_requests(1).await[0].header("authorization"),
        Some("rotated")
    );
}

#[tokio::test]
async fn saving_a_contact_keeps_a_fact_that_a_workflow_has_just_written() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let remembering = Puppet::standard()
        .edge(json!({"from": "*", "on": "go", "to": ["a", "b", "c", "done"], "effects": ["send", "remember"]}))
        .with(json!({"effects": {"remember": {"connector": "host:contacts", "valid_in": "*"}}}));
    let (_host, acme, _) = deployed(&remembering.wasm()).await;
    let facts = json!({"facts": {"channel": {"kind": "preference", "value": "sms"}}});
    acme.put("contacts/ada", facts).await.ok();
    open_twice(&mut browser, &acme, "acme/contacts/ada", "Correct…").await;
    let fact = json!({"contact": "ada", "name": "language", "kind": "preference", "value": "de"});
    let script = json!({"effects": [{"kind": "remember", "payload": fact}]});
    browser.visit(&acme, "acme/workflows/flow").await;
    browser.click("Send an event…").await;
    browser.fill("Key", "1").await;
    browser.fill("Data", &script.to_string()).await;
    browser.click("Send").await;
    acme.until(
        "contacts/ada",
        json!({"facts": {"language": {"value": "de"}}}),
    )
    .await;

    browser.switch_to_tab(0).await;
    browser.fill("Value", "mail").await;
    browser.click("Save").await;
    browser.sees(&[CHANGED, "language was added"]).await;
    browser.click(ON_TOP).await;
    browser.click("Save").await;
    let language = json!({"value": "de", "origin": {"workflow": "flow"}});
    acme.until(
        "contacts/ada",
        json!({"facts": {"channel": {"value": "mail"}, "language": language}}),
    )
    .await;

    browser.click("Add a fact…").await;
    browser.fill("Name", "channel").await;
    browser.fill("Value", "post").await;
    browser.click("Save").await;
    browser.sees(&["The contact has a fact of that name"]).await;
}

#[tokio::test]
async fn a_note_a_schedule_a_version_and_a_task_are_not_changed_unseen() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    acme.put("notes/tone", json!("warm")).await.ok();
    acme.put("schedules/tick", hourly(json!({}))).await.ok();

    browser.sign_in(&acme, "acme/notes/tone").await;
    browser.click("Delete…").await;
    acme.put("notes/tone", json!("curt")).await.ok();
    browser.click("Delete").await;
    browser.sees(&[CHANGED, "value was changed"]).await;
    browser.click("Cancel").await;
    browser.click("Edit…").await;
    acme.delete("notes/tone").await.expect(204);
    browser.click("Save").await;
    browser
        .sees(&["This has been deleted since you opened it"])
        .await;
    assert_eq!(browser.entered("Value").await, r#""curt""#);
    acme.get("notes/tone").await.problem(404, "not_found");

    browser.visit(&acme, "acme/schedules/tick").await;
    browser.sees(&["Every 1h"]).await;
    browser.click("Edit…").await;
    acme.post("schedules/tick/pause", json!({})).await.ok();
    browser.click("Save").await;
    browser.sees(&[CHANGED, "paused was changed"]).await;
    assert_eq!(acme.get("schedules/tick").await.ok()["paused"], true);

    browser.visit(&acme, "acme/workflows/flow").await;
    browser.click("Upload a version…").await;
    let _file = browser
        .upload("Component", &Puppet::standard().wasm())
        .await;
    flow.upload(&puppet()).await.ok();
    browser.click("Upload and activate").await;
    browser.sees(&[CHANGED, "version was changed"]).await;
    assert_eq!(flow.view().await["version"], 2);

    let script = json!({"effects": [{"kind": "ask", "payload": {"question": "Call back"}}]});
    flow.instance("1").apply("go", script).await;
    let task = acme.only_task(json!({})).await;
    browser.visit(&acme, &page_of(&task)).await;
    browser.click("Assign…").await;
    browser.fill("Assignee", "lee").await;
    acme.act(&task, "assign", json!({"owner": "dana"}))
        .await
        .ok();
    browser.click("Assign").await;
    browser.sees(&[CHANGED, "assignee was changed"]).await;
    acme.only_task(json!({"owner": "dana"})).await;
}
