//! Waits and streams on one host, for the steps of another.

use super::*;

fn waits(paths: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    paths.map(|key| format!("instances/{key}?wait=5m&until=b"))
}

#[tokio::test]
async fn another_hosts_steps_are_heard_through_a_pooler() {
    let Some(server) = Postgres::start().await else {
        return;
    };
    let Some(pooler) = Pooler::start(&server).await else {
        return;
    };
    let setup = Setup::on(Database::at(&pooler.url()));
    let mut one = setup.clone().start().await;
    let two = setup.start().await;
    let acme = two.tenant("acme").await;
    let order = acme
        .deploy("flow", &Puppet::standard().wasm())
        .await
        .instance("1");
    order.apply("go", json!({})).await;
    let crowd = Crowd::ask(&one, &flow(&one), waits(["1".into()].into_iter())).await;
    let mut stream = EventSource::open(&flow(&one).at("instances/1"), None).await;
    stream.expect("instance").await;

    order.apply("go", json!({"state": "b"})).await;
    order.apply("go", json!({"state": "c"})).await;
    assert_has(
        &crowd.answers().await[0],
        json!({"reached": true, "met": "b"}),
    );
    assert_eq!(stream.expect("step").await["to"], "b");
    one.kill().await;
    let mut stream = EventSource::open(&order, Some(&stream.last_id)).await;
    assert_eq!(stream.expect("step").await["to"], "c");
    stream.expect("instance").await;

    one.restart().await;
    flow(&one).delete("instances/1").await.expect(204);
    assert_eq!(stream.expect("end").await["code"], "not_found");
}

#[tokio::test]
async fn journal_alone_tells_of_a_step_that_commits_behind_a_later_one() {
    let Some(server) = Postgres::start().await else {
        return;
    };
    let host = server.setup().start().await;
    let acme = host.tenant("acme").await;
    let order = acme
        .deploy("flow", &Puppet::standard().wasm())
        .await
        .instance("1");
    order.apply("go", json!({})).await;
    let mut stream = EventSource::open(&order, None).await;
    stream.expect("instance").await;
    let pause = async || order.get("?wait=400ms&until=b").await.ok();
    pause().await;

    // These leave the stamp as it is, so comparing stamps cannot find them.
    let copy_step = |number| {
        format!(
            "INSERT INTO journal (tenant, instance, number, at, is_step, record)
             SELECT tenant, instance, {number}, at, is_step, record FROM journal WHERE number = 1"
        )
    };
    let mut slow = host.database().connect_postgres().await.unwrap();
    let mut run = async |sql: String| {
        let sql = sqlx::raw_sql(sqlx::AssertSqlSafe(sql));
        sql.execute(&mut slow).await.unwrap();
    };
    run(format!("BEGIN; {}", copy_step(3))).await;
    host.database().execute(&copy_step(2)).await;
    assert_eq!(stream.expect("step").await["number"], 2);
    run("COMMIT".into()).await;
    assert_eq!(stream.skip_to("step").await["number"], 3);
}

#[tokio::test]
async fn waiters_on_one_instance_share_their_reads_and_hold_no_connection() {
    const WAITERS: usize = 1_000;
    let Some(server) = Postgres::start().await else {
        return;
    };
    let host = server.setup().start().await;
    let acme = host.tenant("acme").await;
    let flow = acme.deploy("flow", &Puppet::standard().wasm()).await;
    let order = flow.instance("1");
    order.apply("go", json!({})).await;
    let reader = flow.with_token(acme.member("shop", &["read"]).await.token());
    let keys = std::iter::repeat_n("1".to_owned(), WAITERS);
    let crowd = Crowd::ask(&host, &reader, waits(keys)).await;
    order.get("?wait=0s&until=b").await.ok();

    let database = host.database();
    database
        .execute("ALTER SYSTEM SET log_statement = 'all'")
        .await;
    database.execute("SELECT pg_reload_conf()").await;
    eventually("statements are logged", async || {
        server.log().contains("pg_current_snapshot")
    })
    .await;
    let clients = "pg_stat_activity WHERE backend_type = 'client backend'";
    assert!(database.count(clients).await < 20);
    order.apply("go", json!({"state": "c"})).await;
    order.apply("go", json!({"state": "b"})).await;
    for answer in crowd.answers().await {
        assert_eq!(answer["reached"], true);
    }
    let log = server.log();
    let reads = |statement| log.matches(statement).count();
    assert!(
        (1..=4).contains(&reads("SELECT t.epoch, i.stamp")),
        "of the instance"
    );
    assert!(
        (1..=2).contains(&reads("SELECT number, position")),
        "of its journal"
    );
    assert!(reads("SELECT 'dedup'") + reads("SELECT epoch FROM stateward.tenants WHERE") < 20);
}

#[tokio::test]
async fn wait_outlasts_a_restart_of_the_database() {
    let Some(mut server) = Postgres::start().await else {
        return;
    };
    let one = server.setup().start().await;
    let two = one.setup.clone().start().await;
    let acme = two.tenant("acme").await;
    let order = acme
        .deploy("flow", &Puppet::standard().wasm())
        .await
        .instance("1");
    order.apply("go", json!({})).await;
    let crowd = Crowd::ask(&one, &flow(&one), waits(["1".into()].into_iter())).await;
    flow(&one).get("instances/1?wait=0s&until=b").await.ok();
    server.restart().await;
    eventually("the event is taken", async || {
        order
            .send_as("next", "go", json!({"state": "b"}))
            .await
            .status
            == 200
    })
    .await;
    assert_eq!(crowd.answers().await[0]["reached"], true);
}
