//! A fan-out that the lost history has run already.

use super::*;
use crate::groups::{fanning_out, joined, serve_pages, with_more};

#[tokio::test]
async fn members_and_the_join_keep_their_ids_although_the_pages_are_cut_otherwise() {
    let mut shop = Shop::open(
        fanning_out(),
        json!({"lookup": {"settle": "100ms"}, "timeout": "1s"}),
    )
    .await;
    let acme = shop.host.tenant("acme").await;
    let pages = acme.source("orders", json!({})).await;
    pages.go_down();
    shop.order.apply("go", with_more(json!({}))).await;
    let stalled = json!({"stall": {"reason": "source_unavailable"}});
    shop.order.reaches(stalled).await;
    let backup = back_up(&mut shop.host).await;
    let finish = async |shop: &Shop| {
        shop.host.advance("10m").await;
        assert_has(&joined(&shop.order).await, json!({"succeeded": 12}));
        let join = shop.order.view().await["data"]["event"]["id"].take();
        (join, column(&shop.order.effects().await, "/id"))
    };
    serve_pages(&pages, 4, 12);
    let lost = finish(&shop).await;

    serve_pages(&pages, 3, 12);
    let shop = shop.restore(backup).await;
    release(&shop.host).await;
    assert_eq!(finish(&shop).await, lost);
    assert_eq!(shop.mail.requests().len(), 12);
}
