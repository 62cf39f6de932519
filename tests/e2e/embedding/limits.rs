//! Limits on an embedder's connector and source.

use stateward::{
    Connector, EffectRequest, Json, Limit, Outcome, PageRequest, ReadRequest, Record, SourceError,
    Terms,
};

use super::*;

/// It allows each tenant this many effects a day.
struct Mail(u64);

impl Connector for Mail {
    fn terms(&self) -> Terms {
        Terms::default().limit(Limit::count(self.0, Span::days(1)).by("{tenant}"))
    }

    async fn send(&self, _: EffectRequest) -> Outcome {
        Outcome::Applied(Json::null())
    }
}

struct Orders;

impl stateward::Source for Orders {
    fn limits(&self) -> Vec<Limit> {
        vec![Limit::count(1, Span::hours(1))]
    }

    async fn read(&self, _: ReadRequest) -> Result<Option<Record>, SourceError> {
        Ok(None)
    }
}

#[tokio::test]
async fn limits_in_code_hold_and_a_start_with_looser_ones_wakes_what_waits() {
    let database = Database::fresh().await;
    let start = async |most| {
        let builder = database.builder().connector("mail", Mail(most));
        Embedded::start(builder.source("orders", Orders)).await
    };
    let embedded = start(1).await;
    let expected = [json!({"status": "succeeded"}), json!({"reason": "limited"})];
    for (key, expected) in ["1", "2"].into_iter().zip(expected) {
        let instance = embedded.flow.instance(key);
        instance.apply("go", sending()).await;
        instance.until_items("effects", json!([expected])).await;
    }
    embedded.flow.instance("3").apply("go", reading()).await;
    let second = embedded.flow.instance("4").send("go", reading()).await;
    second.queued("limited");
    let common = embedded.host.common();
    let views = common.rate_limits(&PageRequest::default()).await.unwrap();
    assert_has(
        &json!(views.items),
        json!([
            {"resource": "connectors/mail", "spent": 1, "values": 1, "waiting": 1},
            {"resource": "sources/orders", "spent": 1, "waiting": 1},
        ]),
    );

    embedded.host.shutdown().await;
    let instance = start(2).await.flow.instance("2");
    instance
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;
}

#[tokio::test]
async fn a_limit_that_cannot_be_kept_is_refused_at_the_start() {
    let builder = Database::fresh().await.builder().connector("mail", Mail(0));
    let refusal = builder.start().await.err().unwrap();
    assert_mentions(refusal, &["the connector `mail`", "`max` of 0"]);
}
