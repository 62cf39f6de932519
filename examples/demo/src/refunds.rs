//! Two refunds are approved at 09:12 and held up by an outage until 11:48.
//! Meanwhile one order goes into fraud review, so only the other is refunded.

use anyhow::{Context, Result, ensure};
use serde_json::json;

use crate::{
    Claim,
    provider::Mode,
    screen::{heading, narrate},
    stage::Stage,
};

/// Each request's key, order and amount.
const REQUESTS: [(&str, &str, u32); 2] = [("r-1", "4821", 12900), ("r-2", "4822", 4500)];

pub fn claims() -> Vec<Claim> {
    vec![Claim {
        connector: "payments",
        payload: json!({ "charge": "ch_4822", "amount": 4500 }),
        requests: 1,
    }]
}

pub async fn play(stage: &Stage) -> Result<()> {
    heading("An approved refund that must not be paid");
    stage.install("refund").await?;
    let dana = stage
        .capture("DANA", "token create dana --role operate")
        .await?;
    stage.next_morning().await?;

    narrate(
        "09:00. Two buyers ask for their money back. The workflow reads each order and the \
         policy, and proposes.",
    );
    for (key, order, amount) in REQUESTS {
        stage.ask_for_refund(key, order, amount).await?;
    }
    stage.run("tasks").await?;

    narrate(
        "09:12. Dana approves both. But the payment provider has an outage, and turns every \
         request away.",
    );
    stage.provider.set_mode("payments", Mode::Down);
    stage.run("clock advance 12m").await?;
    for (key, ..) in REQUESTS {
        let tasks = stage.ask(&format!("tasks --key {key}")).await?;
        let task = tasks["items"][0]["id"]
            .as_str()
            .context("the approval has gone")?;
        stage
            .run_as("DANA", &dana, &format!("tasks approve {task} --yes"))
            .await?;
    }
    turned_away(stage, 1).await?;

    narrate(
        "09:22. One more try fails. Then order 4821 goes into fraud review, and nobody tells the \
         host.",
    );
    stage.run("clock advance 10m").await?;
    turned_away(stage, 2).await?;
    stage
        .provider
        .change("orders/4821", json!({ "status": "fraud_review" }));

    narrate(
        "11:48. The provider is back, and both approvals still run. A plain retry loop would pay \
         both.",
    );
    stage.provider.set_mode("payments", Mode::Up);
    stage.run("clock advance 146m").await?;
    stage
        .expect("show refund r-2", "/state", "refunded")
        .await?;
    let held = stage.expect("show refund r-1", "/state", "on_hold").await?;
    stage.run("show refund").await?;

    narrate("Before every attempt, the host reads again what the workflow had read.");
    let payment = &held["effects"][0];
    stage.show_effect("refund r-1", payment).await?;
    let is_explained = payment["explanation"]
        .as_str()
        .is_some_and(|why| why.contains("orders/4821 changed after approval"));
    ensure!(
        payment["status"] == "stale" && is_explained,
        "the refund was not stopped by its order: {payment}"
    );
    Ok(())
}

/// Waits until the provider has turned each payment away `attempts` times, and the host has
/// recorded it.
async fn turned_away(stage: &Stage, attempts: u32) -> Result<()> {
    for (key, ..) in REQUESTS {
        let line = format!("show refund {key}");
        stage.expect(&line, "/effects/0/attempts", attempts).await?;
        stage.expect(&line, "/effects/0/status", "pending").await?;
    }
    Ok(())
}
