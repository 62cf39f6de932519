//! Filters of the audit trail.

use super::*;

async fn found(client: &Client, query: &str) -> Vec<String> {
    let entries = client.items(&format!("audit?limit=2&{query}")).await;
    let entries = entries.as_array().unwrap().iter();
    entries
        .map(|entry| format!("{} {}", text(&entry["action"]), text(&entry["resource"])))
        .collect()
}

#[tokio::test]
async fn entries_are_found_by_actor_action_resource_and_time() {
    let (host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    let dana = acme.member("Dana \"D\" 100%", &["admin"]).await;
    let headers = json!({"headers": {"Authorization": "Bearer {secret:pay}"}});
    let mail = acme.connector("mail", headers).await;
    let secret = json!({"value": "key", "workflows": ["flow"]});
    dana.put("secrets/pay", secret.clone()).await.ok();
    flow.instance("1").apply("go", sending()).await;
    let effect = mail.until_requests(1).await[0].subject();
    dana.put("notes/pay", json!(1)).await.ok();
    host.tenant("globex")
        .await
        .put("secrets/pay", secret)
        .await
        .ok();
    let [set, grant, used] = ["set", "grant", "use"].map(|it| format!("{it} secrets/pay"));
    let [set, grant, used] = [&*set, &*grant, &*used];
    let note = "put notes/pay";

    let by_dana = format!("actor={}", encode("Dana \"D\" 100%"));
    for (query, expected) in [
        (by_dana.as_str(), &[set, grant, note][..]),
        ("actor=Dana", &[]),
        (&format!("actor={effect}"), &[used]),
        ("action=put", &["put connectors/mail", note]),
        ("action=use", &[used]),
        ("action=use&uses=false", &[]),
        ("resource=secrets/pay", &[set, grant, used]),
        ("resource=secrets/pay&uses=false", &[set, grant]),
        ("resource=secrets", &[]),
        ("resource=notes/pay&uses=false", &[note]),
        ("prefix=secrets", &[set, grant, used]),
        ("prefix=secrets/p&order=newest", &[used, grant, set]),
        ("prefix=notes/", &[note]),
        ("prefix=%25", &[]),
        (&format!("{by_dana}&action=put&prefix=n"), &[note]),
    ] {
        assert_eq!(found(&acme, query).await, expected, "{query}");
    }
    let mut all = found(&acme, "").await;
    assert!(all.iter().any(|entry| entry == used));
    all.retain(|entry| entry != used);
    assert_eq!(found(&acme, "uses=false").await, all);
    assert_times_divide(&acme).await;

    let refused = acme.get("audit?since=yesterday").await;
    assert_mentions(&refused.problem(422, "invalid")["detail"], &["`since`"]);
    acme.get("audit?actor=%00").await.problem(422, "invalid");
}

/// Each entry's own time puts it in `since`, and not in `until`.
async fn assert_times_divide(tenant: &Client) {
    let all = tenant.items("audit").await;
    let all = all.as_array().unwrap();
    assert!(all.len() > 2);
    for at in all.iter().map(|entry| time(&entry["at"])) {
        let (before, from): (Vec<_>, Vec<_>) = all.iter().partition(|it| time(&it["at"]) < at);
        assert_eq!(
            tenant.items(&format!("audit?until={at}")).await,
            json!(before)
        );
        assert_eq!(
            tenant.items(&format!("audit?since={at}")).await,
            json!(from)
        );
    }
}

#[tokio::test]
async fn the_operators_trail_has_the_same_filters() {
    let host = Host::start().await;
    host.put("/v1/secrets/sms", json!({"value": "key"}))
        .await
        .ok();
    host.put("/v1/connectors/sms", endpoint("")).await.ok();
    let query = "actor=root&prefix=connectors/";
    assert_eq!(found(&host.at("/v1"), query).await, ["put connectors/sms"]);
}

#[tokio::test]
async fn entries_of_the_first_release_are_found_too() {
    let (database, _) = crate::released::fixture::restore("0.1").await;
    let host = database.builder().workers(false).start().await.unwrap();
    let root = Client::serving(host.http().router()).await;
    let acme = root.at("/v1/tenants/acme");
    assert_eq!(
        found(&acme, "actor=dana&action=activate").await,
        ["activate workflows/invoice"]
    );
    assert!(!found(&acme, "action=use").await.is_empty());
    assert_times_divide(&acme).await;
    host.shutdown().await;
}

#[tokio::test]
async fn changes_have_an_index_without_the_uses() {
    let host = Host::start().await;
    host.tenant("acme")
        .await
        .put("notes/pay", json!(1))
        .await
        .ok();
    let flood = "INSERT INTO audit (tenant, resource, action, record)
        WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
        SELECT 'acme', 'secrets/pay', 'use', '{}' FROM n; ANALYZE audit";
    host.database().execute(flood).await;
    let changes = "SELECT record FROM audit WHERE tenant = 'acme' AND action <> 'use'
        AND position < 9999 ORDER BY position DESC LIMIT 101";
    assert_mentions(host.database().plan(changes).await, &["audit_changes"]);
    let acme = host.at("/v1/tenants/acme");
    assert_eq!(
        found(&acme, "uses=false&order=newest").await,
        ["put notes/pay"]
    );
}
