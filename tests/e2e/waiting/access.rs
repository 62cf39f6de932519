//! What a wait or a stream tells a token, and what it no longer does.

use super::*;

#[tokio::test]
async fn token_that_may_only_send_learns_whether_it_was_reached_and_no_more() {
    let (_host, acme, order) = start().await;
    let _mail = acme.connector("mail", json!({})).await;
    let shop = order.with_token(acme.member("shop", &["send"]).await.token());
    assert_eq!(
        post(&shop, LONG, "c", go("place", sending())).await.ok(),
        json!({
            "outcome": "applied", "duplicate": false, "state": "a", "revision": 0, "reached": true,
        })
    );
    assert_eq!(
        post(&shop, "0s", "done", go("place", sending())).await.ok(),
        json!({
            "outcome": "applied", "duplicate": true, "state": "a", "revision": 0, "reached": false,
        })
    );
    let misspelt = post(&shop, "0s", "dome", go("other", json!({}))).await;
    assert!(!text(&misspelt.problem(422, "invalid")["detail"]).contains("done"));
    get(&shop, "0s", "c").await.problem(403, "forbidden");
}

#[tokio::test]
async fn token_that_is_revoked_or_expires_gets_nothing_more() {
    let (host, acme, _) = start().await;
    for is_revoked in [true, false] {
        let order = acme.workflow("flow").instance(&is_revoked.to_string());
        let expires_at = host.now().await + span("1h");
        let token = json!({"subject": "shop", "roles": ["send", "read"], "expires_at": expires_at});
        let token = acme.post("tokens", token).await.ok();
        let shop = order.with_token(text(&token["token"]));
        let posted = begin_post(&host, &shop, "b", go("first", json!({}))).await;
        let got = begin_get(&host, &shop, "b").await;
        let mut stream = EventSource::open(&shop, None).await;
        stream.expect("instance").await;

        if is_revoked {
            let path = format!("tokens/{}", text(&token["id"]));
            acme.delete(&path).await.expect(204);
        } else {
            host.advance("1h").await;
        }
        order
            .apply("go", json!({"state": "b", "data": "secret"}))
            .await;
        assert_eq!(
            posted.await.unwrap().ok(),
            json!({
                "outcome": "applied", "duplicate": false, "state": "a", "revision": 0,
                "reached": false, "stopped": "unauthenticated",
            })
        );
        got.await.unwrap().problem(401, "unauthenticated");
        assert_eq!(stream.expect("end").await["code"], "unauthenticated");
        assert_eq!(stream.next().await, None);
        host.until_waiters(0).await;
    }
}

#[tokio::test]
async fn revoking_a_token_ends_its_stream_of_an_idle_instance() {
    let (_host, acme, order) = start().await;
    order.apply("go", json!({})).await;
    let dana = order.with_token(acme.member("dana", &["read"]).await.token());
    let mut stream = EventSource::open(&dana, None).await;
    let path = format!("tokens/{}", text(&acme.items("tokens").await[0]["id"]));
    acme.delete(&path).await.expect(204);
    assert_eq!(stream.skip_to("end").await["code"], "unauthenticated");
}
