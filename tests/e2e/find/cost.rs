//! A page reads little, however much there is. The plans that count are those of the host's own
//! statements, so this measures what the database reads for them.

use super::*;

const COPIES: i64 = 24_000;

/// The copies are the bulk, and alternate between two states that have a tag each. The needles are
/// in a third.
async fn crowded() -> (Host, Tenant, Workflow) {
    let (mut host, acme, flow) = deployed(&indexing().wasm()).await;
    let _mail = acme.connector("mail", json!({})).await;
    for (key, state, total) in [("0", "a", 10), ("1", "b", 10), ("needle", "c", 99)] {
        let data = json!({"tags": [state], "total": total});
        let script = json!({"state": state, "data": data, "effects": [{"kind": "send"}]});
        let instance = flow.instance(key);
        instance.apply("go", script).await;
        let sent = json!([{"status": "succeeded"}]);
        instance.until_items("effects", sent).await;
    }
    host.stop().await;
    let hash = match host.database().url() {
        Some(_) => "decode(md5(CAST(n AS TEXT)), 'hex')",
        None => "randomblob(16)",
    };
    let script = format!(
        "BEGIN;
         CREATE TEMPORARY TABLE copies AS
             WITH RECURSIVE numbers (n) AS
                 (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {COPIES})
             SELECT 'order-' || n AS name, {hash} AS hash, instance AS model
             FROM numbers JOIN instances ON key = CAST(n % 2 AS TEXT);
         INSERT INTO instances SELECT tenant, hash, stamp, workflow, name, state, status,
             data_version, remove_at, record FROM copies JOIN instances ON instance = model;
         INSERT INTO index_entries SELECT tenant, hash, field, value, name
             FROM copies JOIN index_entries ON instance = model;
         INSERT INTO effects (tenant, id, instance, number, doubt, is_open, record,
                 status, connector, workflow, kind, reason, declared_at)
             SELECT tenant, name, hash, number, doubt, is_open, record,
                 status, connector, workflow, kind, reason, declared_at
             FROM copies JOIN effects ON instance = model;
         COMMIT;"
    );
    host.database().execute(&script).await;
    (host, acme, flow)
}

/// The rows that PostgreSQL has read of these tables. A connection reports its own as it ends.
async fn rows_read(database: &Database) -> i64 {
    let others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    eventually("it is alone", async || database.count(others).await == 0).await;
    let select = "SELECT CAST(sum(seq_tup_read
            + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes i WHERE i.relid = t.relid)) AS BIGINT)
        FROM pg_stat_user_tables t WHERE relname IN ('instances', 'index_entries', 'effects')";
    let mut postgres = database.connect_postgres().await.unwrap();
    let rows = sqlx::query_scalar(select).fetch_one(&mut postgres).await;
    rows.unwrap()
}

/// The bytes that the host has read from any file. SQLite has no cache but that of its process.
fn bytes_read(host: &Host) -> i64 {
    let counters = std::fs::read_to_string(format!("/proc/{}/io", host.pid())).unwrap();
    counters.split_whitespace().nth(1).unwrap().parse().unwrap()
}

/// The first pages of each list, and one from the middle of a range.
async fn browse(acme: &Tenant, mut check: impl FnMut(&str)) {
    let range = "workflows/flow/instances?where.total.gte=0&limit=2";
    let next = acme.get(range).await.ok()["next"].clone();
    let position = String::from_utf8(hex::decode(text(&next)).unwrap()).unwrap();
    let (value, _) = position.split_once('\t').unwrap();
    let middle = hex::encode(format!("{value}\torder-5"));
    let instances = [
        "where.tag=a",
        "where.tag=c",
        "where.tag=a&prefix=order-9",
        "where.total=10&where.tag=c",
        "where.total=10&state=c",
        "where.total=10&state=b&status=active",
        "where.total.gt=10",
        "where.total.gte=0&state=c",
        "where.total.gte=0&where.tag=c",
        &format!("where.total.gte=0&cursor={middle}"),
    ];
    let instances = instances.map(|query| format!("workflows/flow/instances?{query}"));
    let effects = [
        "",
        "order=newest",
        "status=failed",
        "kind=send",
        "reason=rejected",
    ];
    let effects = effects.map(|query| format!("effects?{query}"));
    for path in instances.iter().chain(&effects) {
        let mut cursor = String::new();
        // PostgreSQL changes to a generic plan on a statement's sixth run.
        for _ in 0..if path.contains("cursor") { 1 } else { 7 } {
            let page = acme.get(&format!("{path}&limit=2{cursor}")).await.ok();
            let next = page["next"].as_str();
            cursor = next.map_or_else(String::new, |next| format!("&cursor={next}"));
        }
        check(path);
    }
}

#[tokio::test]
async fn no_page_walks_the_instances_or_their_effects() {
    let (mut host, acme, _) = crowded().await;
    if host.database().url().is_none() {
        host.restart().await;
        acme.get("workflows/flow/instances?limit=1").await.ok();
        let mut before = bytes_read(&host);
        let check = |path: &str| {
            let read = bytes_read(&host) - before;
            before += read;
            // Walking the smallest index takes twice as much.
            assert!(read < COPIES * 25, "{path} read {read} bytes");
        };
        return browse(&acme, check).await;
    }
    // The plans come from statistics, or from their absence.
    for preparation in ["", "ANALYZE"] {
        host.database().execute(preparation).await;
        let before = rows_read(host.database()).await;
        host.restart().await;
        browse(&acme, |_| ()).await;
        host.stop().await;
        let read = rows_read(host.database()).await - before;
        assert!(
            (100..COPIES / 4).contains(&read),
            "{preparation}: {read} rows"
        );
    }
}

#[tokio::test]
async fn conditions_that_never_meet_give_short_pages_instead_of_a_long_read() {
    let (mut host, _, flow) = crowded().await;
    host.restart().await;
    let query = "where.tag=a&state=b";
    let first = flow.get(&format!("instances?{query}")).await.ok();
    assert_eq!(first["items"], json!([]));
    assert!(first["next"].is_string());
    let last = json!({"state": "b", "data": {"tags": "a"}});
    flow.instance("the last").apply("go", last).await;
    assert_eq!(keys(&flow, query).await, ["the last"]);
}
