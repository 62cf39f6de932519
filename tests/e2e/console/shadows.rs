//! Uploading a shadow, reading what it has found, and promoting or ending it.

use super::*;
use crate::shadows::{Shadowed, generous};

#[tokio::test]
async fn a_shadow_shows_what_it_would_have_done_and_is_promoted() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let rig = Shadowed::by(&generous()).await;
    rig.go(&["late-1", "on-time", "late-2"]).await;
    rig.until(json!({"steps": 3})).await;

    browser
        .sign_in(&rig.acme, "acme/workflows/flow/shadow")
        .await;
    browser.sees(&["2 more", "late-1", "/data/refunded"]).await;
    browser.screenshot("shadow").await;
    browser.become_a_phone().await;
    browser.assert_fits_its_window().await;
    browser.click("Promote…").await;
    browser.click("Promote").await;
    browser.sees(&["No version is in the shadow"]).await;
    assert_has(&rig.flow.view().await, json!({"version": 2}));
}

#[tokio::test]
async fn an_upload_goes_to_the_shadow_for_a_share_of_the_events_until_it_is_ended() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    browser.sign_in(&acme, "acme/workflows/flow").await;
    browser.click("Try in the shadow…").await;
    let _file = browser.upload("Component", &puppet()).await;
    browser.fill("Share of events", "10").await;
    browser.click("Upload to the shadow").await;
    browser.sees(&["Version 2 in the shadow"]).await;
    assert_has(
        &flow.view().await,
        json!({"version": 1, "shadow": {"version": 2, "share": 0.1}}),
    );
    browser.click("Versions").await;
    browser.sees(&["Digest"]).await;
    assert_eq!(
        browser.texts("td .badge").await,
        ["In the shadow", "Active"]
    );

    browser.click("Shadow").await;
    browser.sees(&["10% of the events"]).await;
    browser.click("End…").await;
    browser.click("End the shadow").await;
    browser.sees(&["No version is in the shadow"]).await;
    assert_has(&flow.view().await, json!({"version": 1, "shadow": null}));
}
