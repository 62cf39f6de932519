//! A schedule whose runs a restore has lost.

use super::*;
use crate::schedules::{at_midnight, hourly};

#[tokio::test]
async fn lost_runs_come_again_without_repeating_their_effects() {
    let mut shop = Shop::open(Puppet::standard(), with_lookup()).await;
    let start = at_midnight(&shop.host).await;
    let settings = hourly(json!({"key": "4821", "data": send(Value::Null)}));
    let tick = "/v1/tenants/acme/schedules/tick";
    shop.host.put(tick, settings).await.ok();
    let backup = back_up(&mut shop.host).await;
    for count in 1..=2 {
        shop.host.advance("1h").await;
        shop.order.reaches(json!({"state": "a"})).await;
        shop.until_all(count, "succeeded").await;
    }

    let shop = shop.restore(backup).await;
    shop.host.advance("2h").await;
    shop.order.reaches(json!({"state": "a"})).await;
    release(&shop.host).await;
    let period = json!({"from": start + span("1h"), "to": start + span("2h")});
    let filled = shop.host.post(&format!("{tick}/run"), period).await.ok();
    assert_has(
        &filled,
        json!({"runs": [{"outcome": "applied"}], "already_ran": 1}),
    );
    shop.until_all(2, "succeeded").await;
    assert_eq!(shop.mail.requests().len(), 2);
}
