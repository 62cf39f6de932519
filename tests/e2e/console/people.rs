//! The page of a tenant's people.

use super::*;
use crate::directory::Company;

#[tokio::test]
async fn an_admin_adds_edits_and_removes_people() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let company = Company::start().await;
    let acme = &company.acme;
    company.hand_to("dana").await;
    browser.sign_in(acme, "acme/people").await;
    browser.click("Add a person…").await;
    browser.fill("Subject", "ana@acme.example").await;
    browser.fill("Email", "ana").await;
    browser.fill("Groups", "<b>Legal</b>\n\nfinance\n").await;
    browser.click("Save").await;
    browser.sees(&["not one address"]).await;
    browser.screenshot("people-add").await;
    browser.fill("Email", "").await;
    browser.click("Save").await;
    browser.loses("One on each line").await;
    browser.screenshot("people").await;

    browser.click("<b>Legal</b>").await;
    browser.loses("dana@acme.example").await;
    browser.click("Edit…").await;
    browser.fill("Groups", "<b>Legal</b>\nfinance\neu").await;
    let ana = "people/ana@acme.example";
    let meanwhile = json!({"groups": ["<b>Legal</b>"]});
    acme.put(ana, meanwhile).await.ok();
    browser.click("Save").await;
    browser.click("Make my change on top of these").await;
    browser.click("Save").await;
    let merged = json!({"email": "ana@acme.example", "groups": ["<b>Legal</b>", "eu"]});
    acme.until(ana, merged).await;
    browser.loses("One on each line").await;

    browser.become_a_phone().await;
    browser.visit(acme, "acme/people?q=dana").await;
    browser.sees(&["dana@acme.example"]).await;
    browser.assert_fits_its_window().await;
    browser.click("Remove…").await;
    browser.click("Remove").await;
    let outcome = ["1 token revoked", "1 task reopened", "Nobody matches"];
    browser.sees(&outcome).await;
}

#[tokio::test]
async fn an_operator_sees_the_people_and_cannot_change_them() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let company = Company::start().await;
    browser.sign_in(&company.dana, "acme/people").await;
    browser.sees(&["sam@acme.example", "support"]).await;
    assert_eq!(browser.texts("main button").await, [""; 0]);
}
