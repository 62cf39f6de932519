//! Runs that the lost history had begun.

use super::*;
use crate::runs::{sending, starting};

#[tokio::test]
async fn lost_runs_effect_keeps_its_key_whichever_run_its_event_now_begins() {
    let mut shop = Shop::open(starting(), json!({"idempotency": {}})).await;
    let backup = back_up(&mut shop.host).await;
    for (runs, id) in [(1, "january"), (2, "february")] {
        shop.order.send_as(id, "begin", sending("done")).await.ok();
        shop.until_all(runs, "succeeded").await;
    }
    let lost = column(&shop.order.effects().await, "/id");

    let shop = shop.restore(backup).await;
    for id in ["february", "january", "march"] {
        shop.order.send_as(id, "begin", sending("done")).await.ok();
    }
    release(&shop.host).await;
    let ids = column(&shop.until_all(3, "succeeded").await, "/id");
    assert_eq!([&ids[1], &ids[0]], [&lost[0], &lost[1]]);
    assert_eq!(shop.mail.applied().len(), 3);
}
