//! Several hosts on one PostgreSQL share each limit.

use super::*;

/// Two hosts, the workflow through each, and its provider. `None` where there is no PostgreSQL.
async fn two_hosts(settings: Value) -> Option<([Host; 2], [Workflow; 2], Endpoint)> {
    let setup = Setup::fresh().await.without("--clock");
    setup.database.url()?;
    let hosts = [setup.clone().start().await, setup.start().await];
    let acme = hosts[0].tenant("acme").await;
    let provider = acme.connector("mail", settings).await;
    let first = acme.deploy("flow", &Puppet::standard().wasm()).await;
    let second = hosts[1].tenant("acme").await.workflow("flow");
    Some((hosts, [first, second], provider))
}

#[tokio::test]
async fn two_hosts_keep_to_one_rate_across_a_crash() {
    let limits = json!([{"max": 20, "per": "1s"}, {"max": 1000, "per": "1d", "sum": "/cents"}]);
    let settings = json!({"limits": limits, "timeout": "2s", "idempotency": {}});
    let Some((mut hosts, flows, provider)) = two_hosts(settings).await else {
        return;
    };
    let arrivals = Arrivals::at(&provider);
    let script = json!({"effects": [{"kind": "send", "payload": {"cents": 3}}]});
    for key in 0..100 {
        let instance = flows[key % 2].instance(&key.to_string());
        instance.apply("go", script.clone()).await;
    }
    provider.until_requests(41).await;
    hosts[0].kill().await;
    hosts[0].restart().await;

    for key in 0..100 {
        let instance = flows[1].instance(&key.to_string());
        instance.until_items("effects", json!([succeeded()])).await;
    }
    assert_eq!(provider.applied().len(), 100);
    assert!((1..=20).contains(&arrivals.most_in("1s")));
    let acme = hosts[1].tenant("acme").await;
    acme.until_items("limits", json!([{"waiting": 0}, {"spent": 300}]))
        .await;
}

#[tokio::test]
async fn max_concurrent_counts_across_hosts_and_a_dead_hosts_share_comes_back() {
    let settings = json!({"max_concurrent": 2, "timeout": "10s"});
    let Some((mut hosts, flows, provider)) = two_hosts(settings).await else {
        return;
    };
    hosts[1].stop().await;
    let hanging = Gate::closed();
    provider.script([0; 2].map(|_| Reply::usual().after(&hanging)));
    flows[0].instance("first").apply("go", many(2)).await;
    hanging.reached_by(2).await;
    hosts[1].restart().await;

    let acme = hosts[1].tenant("acme").await;
    let later = acme.workflow("flow").instance("second");
    later.apply("go", many(3)).await;
    let full = json!([{"per": null, "max": 2, "spent": 2}]);
    acme.until_items("limits", full).await;
    later
        .until_items("effects", json!([waiting(), {}, {}]))
        .await;
    assert_eq!(provider.requests().len(), 2);

    hosts[0].kill().await;
    later
        .until_items("effects", json!(vec![succeeded(); 3]))
        .await;
}
