//! The same through the library.

use stateward::{AuditQuery, Json, PageRequest, Tagged};

use super::*;

#[tokio::test]
async fn a_handle_demands_the_tag_that_http_gives() {
    let database = Database::fresh().await;
    let host = database.builder().start().await.unwrap();
    let root = Client::serving(host.http().router()).await;
    let acme = host.tenant("acme");
    acme.if_absent().put(None).await.unwrap();
    let refusal = acme.if_absent().put(None).await.unwrap_err();
    assert_eq!(
        (refusal.status(), refusal.code()),
        (412, "precondition_failed")
    );

    let config = |path: &str| {
        Json::of(&json!({"kind": "http", "url": format!("https://mail.example/{path}")}))
    };
    let first = acme.connectors().put("mail", &config("1")).await.unwrap();
    assert_eq!(
        first.etag(),
        tag_at(&root, "/v1/tenants/acme/connectors/mail").await
    );
    let as_read = acme.if_match(&first.etag()).connectors();
    as_read.put("mail", &config("2")).await.unwrap();
    assert_eq!(
        as_read
            .put("mail", &config("3"))
            .await
            .unwrap_err()
            .status(),
        412
    );
    assert_eq!(as_read.delete("mail").await.unwrap_err().status(), 412);

    let common = host.common();
    let secret = common.if_absent().put_secret("sms", "1").await.unwrap();
    let as_read = common.if_match(&secret.etag());
    as_read.put_secret("sms", "2").await.unwrap();
    assert_eq!(
        as_read.delete_secret("sms").await.unwrap_err().status(),
        412
    );

    let mut query = AuditQuery::default();
    query.action = Some("put".into());
    let trail = acme.audit_trail(&query, &PageRequest::default()).await;
    assert_eq!(trail.unwrap().items.len(), 2);
    host.shutdown().await;
}
