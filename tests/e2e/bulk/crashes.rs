//! A job acts once on each item, and counts it once, whatever becomes of its host.

use super::{actions::declaring, *};

const COUNT: usize = AT_ONCE + 10;

async fn assert_sent_once(acme: &Tenant, job: &Client) {
    let counts = json!({"total": COUNT, "done": COUNT, "failed": 0, "skipped": 0});
    assert_has(&finished(job).await, counts);
    assert_eq!(acme.get("usage").await.ok()["steps"], 2 * COUNT);
    let expected = json!([{"state": "b", "count": COUNT}]);
    assert_has(&acme.items("workflows/flow/counts").await, expected);
}

#[tokio::test]
async fn a_job_goes_on_after_kill_9() {
    let (mut host, acme, flow) = with_instances(COUNT).await;
    let (_orders, gate) = holding_after(&acme, 5).await;
    let job = start(&acme, reading()).await;
    flow.until_items("instances?state=b", json!(vec![json!({}); 5]))
        .await;
    host.kill().await;
    gate.open();
    host.restart().await;
    assert_sent_once(&acme, &job).await;
}

#[tokio::test]
async fn a_host_that_wakes_after_another_took_its_job_over_changes_nothing() {
    let Some(server) = Postgres::start().await else {
        return;
    };
    let mut first = server.setup().start().await;
    let acme = first.tenant("acme").await;
    let flow = acme.deploy("flow", &puppet().wasm()).await;
    for number in 0..COUNT {
        flow.instance(&key(number)).apply("go", json!({})).await;
    }
    let (_orders, gate) = holding_after(&acme, 0).await;
    start(&acme, merged(reading(), json!({"id": "shared"}))).await;
    gate.reached_by(AT_ONCE).await;
    let second = first.setup.clone().start().await;
    let acme = second.tenant("acme").await;

    first.signal(libc::SIGSTOP);
    gate.open();
    let lapse = "UPDATE bulk_jobs SET leased_until = 1";
    second.database().execute(lapse).await;
    let job = acme.at("jobs/shared");
    finished(&job).await;
    first.signal(libc::SIGCONT);
    first.stop().await;
    assert_sent_once(&acme, &job).await;
}

#[tokio::test]
async fn what_a_lost_turn_has_done_is_counted_and_not_done_again() {
    let (mut host, acme, flow) = with_instances(0).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.always(Reply::status(400));
    let [blocked, failed] = ["blocked", "failed"].map(|key| flow.instance(key));
    let fault = blocked.send("go", json!({"fault": "for good"})).await;
    fault.queued("blocked");
    let task = acme.only_task(json!({})).await;
    failed.apply("go", declaring("send")).await;
    let ended = json!([{"status": "failed"}]);
    let effect = failed.until_items("effects", ended).await[0].take();
    for (key, state) in [("erased", "b"), ("terminated", "c")] {
        flow.instance(key)
            .apply("go", json!({"state": state}))
            .await;
    }

    let idle = Idle::replacing(&mut host).await;
    let jobs = [
        ("retry", json!({"status": "blocked"})),
        ("resend", json!({})),
        ("erase", json!({"workflow": "flow", "state": "b"})),
        ("terminate", json!({"workflow": "flow", "state": "c"})),
    ];
    for (action, select) in &jobs {
        let request = json!({"select": select, *action: true});
        idle.start(action, request).await;
    }
    // As a turn would that then lost its host, and so left its lease behind.
    let retry = stateward::TaskAction::Retry;
    idle.acme.act(text(&task["id"]), retry).await.unwrap();
    let id = text(&effect["id"]);
    idle.instance("failed").resend(id).await.unwrap();
    idle.instance("erased").erase(false).await.unwrap();
    idle.instance("terminated").terminate(None).await.unwrap();
    let abandon = "UPDATE bulk_jobs SET leased_until = 1";
    host.database().execute(abandon).await;
    idle.give_way_to(&mut host).await;

    for (action, _) in jobs {
        let job = finished(&acme.at(&format!("jobs/{action}"))).await;
        assert_has(&job, json!({"total": 1, "done": 1, "skipped": 0}));
    }
    let retried_once = json!([{"status": "completed"}, {"status": "open"}]);
    acme.until_items("tasks?key=blocked&status=all", retried_once)
        .await;
    let resent_once = json!([{"status": "failed"}, {"status": "failed"}]);
    failed.until_items("effects", resent_once).await;
    assert_eq!(mail.requests().len(), 2);
}

#[tokio::test]
async fn a_restore_stops_a_job_and_another_with_its_events_id_does_the_rest() {
    let (mut host, acme, flow) = with_instances(2).await;
    let idle = Idle::replacing(&mut host).await;
    let request = sending(json!({"state": "b"}));
    idle.start("lost", request.clone()).await;
    idle.host.shutdown().await;
    drop(idle);
    let database = host.database();
    let held = stateward::hold_sending(database.dir(), database.url());
    held.await.unwrap();
    host.restart().await;

    let stopped = json!({"status": "stopped", "done": 0, "stopped": {"reason": "restored"}});
    acme.until("jobs/lost", stopped).await;
    assert_eq!(keys(&flow, "state=a").await.len(), 2);

    let first = flow.instance(&key(0));
    first
        .send_as("job:lost", "go", json!({"state": "b"}))
        .await
        .ok();
    let rest = merged(request, json!({"send": {"id": "job:lost"}}));
    assert_has(&run(&acme, rest).await, json!({"done": 1, "skipped": 1}));
    assert_eq!(keys(&flow, "state=b").await.len(), 2);
}
