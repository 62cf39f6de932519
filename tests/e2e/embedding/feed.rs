//! The feed: everything once, in order, however the commits land.

use sqlx::{Connection, PgConnection};

use super::sending;
use crate::harness::*;

/// Follows the feed, a few items at a time.
#[derive(Default)]
struct Follower {
    cursor: String,
    items: Vec<Value>,
}

impl Follower {
    async fn poll(&mut self, host: &Host) -> usize {
        let page = host
            .get(&format!("/v1/feed?limit=7&cursor={}", self.cursor))
            .await
            .ok();
        self.cursor = text(&page["next"]).to_owned();
        self.items
            .extend(page["items"].as_array().unwrap().iter().cloned());
        self.items.len()
    }

    async fn until(&mut self, host: &Host, count: usize) -> Value {
        eventually("the feed has it all", async || {
            self.poll(host).await >= count
        })
        .await;
        self.items.iter().cloned().collect()
    }
}

#[tokio::test]
async fn the_feed_tells_of_steps_endings_and_tasks_and_resumes_after_a_restart() {
    let wasm = Puppet::standard().wasm();
    let (mut host, acme, flow) = deployed(&wasm).await;
    let _mail = acme.connector("mail", json!({})).await;
    let mut follower = Follower::default();
    assert_eq!(follower.poll(&host).await, 0);
    flow.instance("1")
        .send_as(
            "e-1",
            "go",
            merged(sending(), json!({"state": "b", "print": "ann"})),
        )
        .await
        .ok();
    follower.until(&host, 2).await;
    host.restart().await;
    let globex = host.tenant("globex").await;
    globex
        .deploy("other", &wasm)
        .await
        .instance("2")
        .send("go", json!({"fault": "no"}))
        .await
        .queued("blocked");

    let items = follower.until(&host, 3).await;
    let effects = flow.instance("1").effects().await;
    let tasks = globex.items("tasks").await;
    assert_has(
        &items,
        json!([
            {
                "type": "step",
                "tenant": "acme",
                "workflow": "flow",
                "key": "1",
                "event": "e-1",
                "from": "a",
                "to": "b",
            },
            {
                "type": "ending",
                "tenant": "acme",
                "effect": effects[0]["id"],
                "kind": "send",
                "status": "succeeded",
            },
            {
                "type": "task",
                "tenant": "globex",
                "key": "2",
                "task": tasks[0]["id"],
                "task_type": "exception",
            },
        ]),
    );
    assert!(
        !items.to_string().contains("ann"),
        "it holds no payload and no log"
    );
}

#[tokio::test]
async fn a_follower_gets_each_step_once_and_in_order_while_senders_race() {
    let (host, _, flow) = deployed(&Puppet::standard().wasm()).await;
    let ids: Vec<_> = (0..10).map(|number| format!("e-{number}")).collect();
    let sender = async |key: u32| {
        for id in &ids {
            flow.instance(&key.to_string())
                .send_as(id, "go", json!({}))
                .await
                .ok();
        }
    };
    let mut follower = Follower::default();
    tokio::join!(join_all((0..12).map(sender)), follower.until(&host, 120));
    assert_eq!(follower.poll(&host).await, 120);
    for key in 0..12 {
        let own = follower
            .items
            .iter()
            .filter(|item| text(&item["key"]) == key.to_string());
        assert_eq!(column(&own.cloned().collect(), "/event"), ids);
    }
}

#[tokio::test]
async fn cursor_outlives_the_erasure_of_its_item() {
    let (host, _, flow) = deployed(&Puppet::standard().wasm()).await;
    let mut follower = Follower::default();
    flow.instance("erased").apply("go", json!({})).await;
    follower.until(&host, 1).await;
    flow.instance("erased").delete("").await.expect(204);
    flow.instance("kept").apply("go", json!({})).await;
    assert_eq!(
        column(&follower.until(&host, 3).await, "/key"),
        ["erased", "", "kept"]
    );
    assert_eq!(
        column(&Follower::default().until(&host, 2).await, "/key"),
        ["", "kept"]
    );
    for cursor in [
        "nonsense",
        "7",
        "-1-1",
        "999999999999-999999999999",
        "99999999999999999999-0",
    ] {
        host.get(&format!("/v1/feed?cursor={cursor}"))
            .await
            .problem(422, "invalid");
    }
}

/// Only PostgreSQL has two writers at once. The test plays a host that is slow to commit.
#[tokio::test]
async fn a_commit_that_lands_late_is_not_skipped() {
    const ADD_STEP: &str = "INSERT INTO stateward.journal (tenant, instance, number, at, is_step, \
                            record)
        SELECT tenant, instance, $1, at, is_step, record FROM stateward.journal ORDER BY position \
                            LIMIT 1";
    let Some(postgres) = Postgres::start().await else {
        return;
    };
    let host = postgres.setup().start().await;
    let flow = host
        .tenant("acme")
        .await
        .deploy("flow", &Puppet::standard().wasm())
        .await;
    let mut follower = Follower::default();
    flow.instance("slow").apply("go", json!({})).await;
    follower.until(&host, 1).await;

    let mut connection = PgConnection::connect(&postgres.url()).await.unwrap();
    let mut open = connection.begin().await.unwrap();
    sqlx::query(ADD_STEP)
        .bind(100_i64)
        .execute(&mut *open)
        .await
        .unwrap();
    flow.instance("quick").apply("go", json!({})).await;
    sqlx::query(ADD_STEP)
        .bind(101_i64)
        .execute(&mut *open)
        .await
        .unwrap();
    assert_eq!(follower.poll(&host).await, 1);
    open.commit().await.unwrap();
    assert_eq!(
        column(&follower.until(&host, 4).await, "/key"),
        ["slow", "slow", "slow", "quick"]
    );
}
