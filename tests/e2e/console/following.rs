//! The page of an instance follows its stream.

use super::*;

const HISTORY_READS: &str =
    "performance.getEntriesByType('resource').filter(({name}) => name.includes('/history')).length";

#[tokio::test]
async fn instance_page_follows_the_stream_for_as_long_as_it_is_shown() {
    let Some(mut browser) = Browser::start().await else {
        return;
    };
    let (host, acme, flow) = deployed(&puppet()).await;
    let order = flow.instance("1");
    order.apply("go", json!({"data": "placed"})).await;
    let dana = acme.member("dana", &["read"]).await;
    browser
        .sign_in(&dana, "acme/workflows/flow/instances/1")
        .await;
    browser.sees(&["placed"]).await;
    host.until_waiters(1).await;
    order.apply("go", json!({"data": "on its way"})).await;
    browser.sees(&["on its way"]).await;

    // Longer than a page without a stream leaves between two loads.
    order.get("?wait=1s&until=final").await.ok();
    let before = browser.evaluate(HISTORY_READS).await;
    order.get("?wait=5s&until=final").await.ok();
    assert_eq!(browser.evaluate(HISTORY_READS).await, before);
    order.apply("go", json!({"data": "delivered"})).await;
    browser.sees(&["delivered"]).await;

    browser.click("flow").await;
    host.until_waiters(0).await;
}
