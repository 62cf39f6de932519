//! The charts, the metrics, and counts that are too large for a request.

use super::*;

const MANUAL: &str = include_str!("../../../docs/health.md");

/// The 72 periods of a chart, which are zero but for these, counted back from the present one.
fn chart(periods: &[(usize, u64)]) -> Value {
    let mut chart = [0; 72];
    for (ago, value) in periods {
        chart[71 - ago] = *value;
    }
    json!(chart.as_slice())
}

#[tokio::test]
async fn charts_add_up_all_hosts_outlive_a_restart_and_end_after_six_hours() {
    let mut rig = Rig::start().await;
    rig.host.set_clock("2100-01-01T06:00:00Z").await;
    let mail = rig.acme.connector("mail", json!({})).await;
    mail.script([Reply::status(400)]);
    rig.run(0..2, send()).await;
    rig.until_ok("connectors").await;
    let failed = json!({"failed_effects": chart(&[(0, 1)])});
    rig.acme.until("health/history", failed).await;

    rig.host.advance("1h").await;
    mail.always(Reply::status(401));
    rig.run(2..3, send()).await;
    rig.until_resting(1).await;
    rig.host.stop().await;
    rig.host.restart().await;
    let mut steps = 1;
    if rig.host.database().url().is_some() {
        let mut other = rig.host.setup.clone().start().await;
        let flow = other.tenant("acme").await.workflow("flow");
        flow.instance("other").apply("go", json!({})).await;
        other.stop().await;
        steps += 1;
    }
    let expected = json!({
        "from": "2100-01-01T01:05:00Z",
        "period": "5m",
        "steps": chart(&[(12, 2), (0, steps)]),
        "failed_effects": chart(&[(12, 1)]),
        "resources": {"connectors/mail": {"done": chart(&[(12, 2)])}},
    });
    let history = rig.acme.until("health/history", expected).await;
    assert_ne!(history["failed_calls"][71], 0);
    let has_waited = async || rig.acme.get("health/history").await.ok()["waiting"][71] == 1;
    eventually("what waits is charted", has_waited).await;

    rig.host.restart_after("7h").await;
    let steps = json!({"steps": chart(&[])});
    assert_has(&rig.acme.get("health/history").await.ok(), steps);
    let old = "health_samples WHERE done > 0";
    let are_gone = async || rig.host.database().count(old).await == 0;
    eventually("old samples are removed", are_gone).await;
}

#[tokio::test]
async fn hosts_metrics_have_totals_and_only_a_tenants_own_have_names() {
    let rig = Rig::start().await;
    rig.run(0..3, send()).await;
    rig.until_resting(3).await;
    let odd = rig.acme.deploy("a\"b", &Puppet::standard().wasm()).await;
    let stuck = odd
        .instance("1")
        .send("go", json!({"fault": "stuck"}))
        .await;
    stuck.queued("blocked");
    odd.post("pause", json!({})).await.ok();
    rig.host.advance("90s").await;

    let public = async || rig.host.without_token().get("/metrics").await.text;
    let totals = [
        r#"stateward_resources_failing{work="effects"} 1"#,
        r#"stateward_resources_failing{work="deliveries"} 0"#,
        r#"stateward_resources_paused{work="steps"} 1"#,
        r#"stateward_resources_waiting{work="effects"} 3"#,
        r#"stateward_resources_failing_seconds{work="effects"} 90"#,
    ];
    let has_totals = async || {
        let text = public().await;
        totals.iter().all(|line| text.contains(line))
    };
    eventually("the metrics have the totals", has_totals).await;
    let public = public().await;
    assert!(
        !public.contains("acme") && !public.contains("mail"),
        "{public}"
    );

    let own = rig.acme.get("health/metrics").await.text;
    let named = [
        r#"stateward_health_failing{tenant="acme",kind="connector",name="mail"} 1"#,
        r#"stateward_health_waiting{tenant="acme",kind="connector",name="mail"} 3"#,
        r#"stateward_health_failing_seconds{tenant="acme",kind="connector",name="mail"} 90"#,
        r#"stateward_health_paused{tenant="acme",kind="workflow",name="a\"b"} 1"#,
    ];
    assert_mentions(&own, &named);
    let words = MANUAL.split(|c: char| !c.is_ascii_lowercase() && c != '_');
    let metrics = Vec::from_iter(words.filter(|word| word.starts_with("stateward_")));
    assert_ne!(metrics, [""; 0]);
    for metric in metrics {
        assert_mentions(format!("{public}{own}"), &[&format!("# TYPE {metric} ")]);
    }
}

#[tokio::test]
async fn backlog_that_a_request_does_not_count_to_its_end_is_still_reported_whole() {
    let rig = Rig::start().await;
    rig.run(0..1, send()).await;
    rig.until_resting(1).await;
    let copies = "INSERT INTO agenda (tenant, instance, effect, lane, is_real, due_at,
            awaits_config, trouble, trouble_since, failed_at)
        WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 12000)
        SELECT tenant, instance, effect || n, lane, is_real, due_at, 0, trouble, trouble_since, 0
        FROM copies, agenda WHERE trouble IS NOT NULL";
    rig.host.database().execute(copies).await;
    let failing = rig.until_failing("connectors", 12_001).await;
    assert_has(&failing["last_error"], json!({"reason": "not_configured"}));
}
