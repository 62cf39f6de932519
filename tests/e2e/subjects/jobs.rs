//! An erasure as a job: over many batches, through crashes, and behind an index's fill.

use super::*;

async fn many(flow: &Workflow, count: usize) {
    let create = async |number: usize| {
        let person = if number.is_multiple_of(4) { ANN } else { BOB };
        let script = merged(about(person), json!({"print": person}));
        flow.instance(&number.to_string()).apply("go", script).await
    };
    for first in (0..count).step_by(100) {
        join_all((first..first + 100).map(create)).await;
    }
}

#[tokio::test]
async fn erasure_survives_kills_and_a_rotation_and_counts_each_instance_once() {
    let mut host = Setup::fresh().await.env(KEY, &vault_key(1)).start().await;
    let acme = host.tenant("acme").await;
    let flow = acme.deploy("flow", &personal()).await;
    many(&flow, 300).await;
    let job = start_job(&acme, json!({"erase_subject": ANN})).await;
    eventually("it has begun", async || {
        host.database().count("instances").await < 300
    })
    .await;
    rotate(&mut host).await;
    assert_has(
        &finished(&acme, &job).await,
        json!({"total": 75, "done": 75, "failed": 0}),
    );
    assert_gone(&host, ANN).await;
    assert_eq!(dry_run(&acme, BOB).await["total"], 225);
}

#[tokio::test]
async fn erasure_waits_for_an_index_that_is_being_filled() {
    let mut host = Host::start().await;
    let acme = host.tenant("acme").await;
    let flow = acme.deploy("flow", &Puppet::standard().wasm()).await;
    many(&flow, 600).await;
    assert_eq!(dry_run(&acme, ANN).await["total"], 0);

    // Without workers, the fill cannot run ahead of the erasure.
    host.kill().await;
    let idle = host.database().builder().workers(false);
    let idle = idle.start().await.unwrap();
    let root = Client::serving(idle.http().router()).await;
    let there = root.tenant_at("/v1/tenants/acme").await;
    there.deploy("flow", &personal()).await;
    assert_eq!(dry_run(&there, ANN).await["subject"]["indexing"], true);
    let job = start_job(&there, json!({"erase_subject": ANN})).await;
    idle.shutdown().await;
    host.restart().await;
    assert_has(
        &finished(&acme, &job).await,
        json!({"total": 150, "done": 150}),
    );
    assert_gone(&host, ANN).await;
}

#[tokio::test]
async fn mentions_are_found_past_the_first_stretch_and_the_first_page() {
    let (host, acme, flow) = deployed(&personal()).await;
    flow.instance("1").apply("go", json!({"print": BOB})).await;
    let copy = format!(
        "INSERT INTO journal (tenant, instance, number, at, is_step, record)
         WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 9000)
         SELECT tenant, instance, number + n, at, is_step,
            CASE WHEN n < 50 OR n = 4050 OR n = 9000 THEN replace(record, '{BOB}', '{ANN}')
            ELSE record END FROM journal, copies"
    );
    host.database().execute(&copy).await;
    let erased = json!({"redacted": 51, "remaining": []});
    assert_has(&erase(&acme, ANN).await["erased"], erased);
    let mentions = format!("journal WHERE record LIKE '%{ANN}%'");
    assert_eq!(host.database().count(&mentions).await, 0);
}
