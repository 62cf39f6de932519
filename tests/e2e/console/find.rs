//! The search, the conditions on the list of instances, and the list of effects.

use super::*;
use crate::find::{indexing, order, store};

async fn search(browser: &mut Browser, text: &str) {
    browser.fill("Search", text).await;
    browser.press(&["Enter"]).await;
}

async fn link(browser: &mut Browser, text: &str) -> Value {
    let find = format!("[...document.links].find(a => a.textContent.startsWith('{text}'))?.hash");
    browser.evaluate(&format!("{find} ?? null")).await
}

#[tokio::test]
async fn search_lists_its_hits_and_opens_a_single_one_at_once() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&indexing().wasm()).await;
    store(&flow, "order-1", order("ann@example.com", 10)).await;
    store(&flow, "<b>order-2", order("ann@example.com", 20)).await;
    let broken = flow.instance("broken");
    let sent = broken.send_as("evt-7", "go", json!({"panic": "!"})).await;
    sent.queued("blocked");
    let task = acme.only_task(json!({"key": "broken"})).await;

    let reader = acme.member("rita", &["read"]).await;
    browser.sign_in(&reader, "acme/instances").await;
    search(&mut browser, "Ann@Example.com").await;
    browser.sees(&["Value of", "<b>order-2", "order-1"]).await;
    browser.screenshot("search").await;
    search(&mut browser, "evt-7").await;
    browser.sees(&["This instance is blocked"]).await;
    search(&mut browser, "nobody").await;
    browser.sees(&["Nothing was found"]).await;
    search(&mut browser, text(&task["id"])).await;
    let page = format!("#/{}", page_of(&task));
    let has_arrived = async || browser.evaluate("location.hash").await == page;
    eventually("the task opens", has_arrived).await;
}

#[tokio::test]
async fn instances_are_filtered_by_their_values_and_lead_to_a_job() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&indexing().wasm()).await;
    store(&flow, "order-1", order("ann@example.com", 300)).await;
    store(&flow, "order-2", order("ann@example.com", 20)).await;
    store(&flow, "order-3", order("bob@example.com", 100)).await;

    let dana = acme.member("dana", &["operate"]).await;
    browser.sign_in(&dana, "acme/instances?workflow=flow").await;
    browser.sees(&["order-3", "bob@example.com"]).await;
    for (index, comparison, value, gone) in [
        ("email", "is", "ann@example.com", "order-3"),
        ("total", "is at least", "100", "order-2"),
    ] {
        browser.choose("Index", index).await;
        browser.choose("Comparison", comparison).await;
        browser.fill("Indexed value", value).await;
        browser.click("Filter").await;
        browser
            .sees(&[&format!("{index} {comparison} {value}")])
            .await;
        browser.loses(gone).await;
    }
    browser.sees(&["order-1"]).await;
    browser.screenshot("conditions").await;
    assert_eq!(
        link(&mut browser, "Act on these").await,
        "#/acme/jobs?workflow=flow&where.email=ann%40example.com&where.total.gte=100&new=send"
    );
    browser.click("Remove email is ann@example.com").await;
    browser.sees(&["order-3"]).await;

    browser.choose("Comparison", "is above").await;
    browser.fill("Indexed value", "soon").await;
    browser.click("Filter").await;
    browser.sees(&["must be a number"]).await;
    browser.click("Remove due is above soon").await;
    browser.sees(&["order-3"]).await;
    browser.fill("Key starts with", "order-1").await;
    browser.press(&["Enter"]).await;
    browser.sees(&["A job cannot select by"]).await;
    assert_eq!(link(&mut browser, "Act on these").await, Value::Null);
    browser.become_a_phone().await;
    browser.assert_fits_its_window().await;
}

#[tokio::test]
async fn effects_of_all_instances_are_listed_and_failed_ones_lead_to_a_job() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (_host, acme, flow) = deployed(&indexing().wasm()).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.script([Reply::status(400)]);
    for (key, status) in [("order-1", "failed"), ("order-2", "succeeded")] {
        let instance = flow.instance(key);
        instance
            .apply("go", json!({"effects": [{"kind": "send"}]}))
            .await;
        let ended = json!([{"status": status}]);
        instance.until_items("effects", ended).await;
    }

    let admin = acme.member("ada", &["admin"]).await;
    browser.sign_in(&admin, "acme/effects?connector=mail").await;
    browser.sees(&["order-1", "order-2", "rejected"]).await;
    browser.screenshot("effects").await;
    assert_eq!(link(&mut browser, "Send these").await, Value::Null);
    browser.choose("Status", "Failed").await;
    browser.sees(&["Send these again"]).await;
    browser.loses("order-2").await;
    let job = "#/acme/jobs?connector=mail&new=resend";
    assert_eq!(link(&mut browser, "Send these").await, job);
    for (kind, shown) in [("sent", "did you mean"), ("send", "order-1")] {
        browser.fill("Kind", kind).await;
        browser.press(&["Enter"]).await;
        browser.sees(&[shown]).await;
    }
    browser.click("order-1").await;
    browser.sees(&["Payload and evidence"]).await;
}
