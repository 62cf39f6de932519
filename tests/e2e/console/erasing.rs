//! Erasing from the console, and pages whose subject has been erased.

use super::*;

const GONE: &str = "This is no longer here";

#[tokio::test]
async fn an_effect_in_doubt_is_named_as_the_cause_and_the_erasure_can_be_forced() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&puppet()).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.script([Reply::hang_up()]);
    let order = flow.instance("1");
    order
        .apply("go", json!({"effects": [{"kind": "send"}]}))
        .await;
    let task = acme.only_task(json!({"reason": "needs_human"})).await;

    browser.sign_in(&acme, INSTANCE_PAGE).await;
    browser.click("Erase…").await;
    browser.click("Erase").await;
    browser
        .sees(&[
            "An effect may have been applied",
            text(&task["effect"]),
            "Settle it in its task",
        ])
        .await;
    browser.screenshot("erase-in-doubt").await;
    order.get("").await.ok();
    browser.click("Erase it even so").await;
    browser.click("Erase").await;
    browser.sees(&["No instances yet"]).await;
    order.get("").await.problem(404, "not_found");
}

#[tokio::test]
async fn a_contact_that_is_erased_leaves_every_tab() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let facts = json!({"facts": {"diet": {"kind": "constraint", "value": "no nuts"}}});
    acme.put("contacts/ada@example.com", facts).await.ok();
    for (tab, page) in ["/ada@example.com", "", "/ada@example.com"]
        .iter()
        .enumerate()
    {
        browser.switch_to_tab(tab).await;
        browser
            .sign_in(&acme, &format!("acme/contacts{page}"))
            .await;
        browser.sees(&["ada@example.com", "diet"]).await;
    }
    browser.click("Erase…").await;
    browser.click("Erase").await;

    for (tab, notice) in [(2, "No contacts yet"), (1, "No contacts yet"), (0, GONE)] {
        browser.switch_to_tab(tab).await;
        browser.sees(&[notice]).await;
        let shown = browser
            .evaluate("document.title + document.body.innerText")
            .await;
        assert!(
            !text(&shown).contains("ada@") && !text(&shown).contains("no nuts"),
            "{shown}"
        );
    }
}

#[tokio::test]
async fn the_pages_of_an_erased_instance_and_of_its_finished_task_show_nothing_of_it() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&puppet()).await;
    let _mail = acme.connector("mail", json!({})).await;
    let order = flow.instance("1");
    let effects = json!([{"kind": "pay", "label": "for Ada"}]);
    order
        .apply("go", json!({"data": "for Ada", "effects": effects}))
        .await;
    let task = acme.only_task(json!({})).await;
    acme.act(&task, "deny", json!({})).await.ok();
    let pages = [page_of(&task), INSTANCE_PAGE.to_owned()];
    for (tab, page) in pages.iter().enumerate() {
        browser.switch_to_tab(tab).await;
        browser.sign_in(&acme, page).await;
        browser.sees(&["for Ada"]).await;
    }

    order.delete("").await.expect(204);
    for tab in [1, 0] {
        browser.switch_to_tab(tab).await;
        // As when a person comes back to it. A headless tab is never hidden.
        browser
            .evaluate("document.dispatchEvent(new Event('visibilitychange'))")
            .await;
        browser.sees(&[GONE]).await;
        assert!(!browser.texts("main").await[0].contains("Ada"));
    }
}
