//! Two large refunds each need two people, who approve from the links in their mail.
//! One order goes into fraud review between the two approvals, so only the other is refunded.

use anyhow::{Result, ensure};
use reqwest::StatusCode;
use serde_json::json;

use crate::{
    Claim,
    screen::{heading, narrate},
    stage::Stage,
};

const AMOUNT: u32 = 750_000;

pub fn claims() -> Vec<Claim> {
    vec![Claim {
        connector: "payments",
        payload: json!({ "charge": "ch_4830", "amount": AMOUNT }),
        requests: 1,
    }]
}

pub async fn play(stage: &Stage) -> Result<()> {
    heading("Two signatures, from two phones");
    narrate("Dana and Lee get a mail for each approval. A refund above €5,000 needs them both.");
    stage.run("apply examples/demo/stateward.toml").await?;

    stage.ask_for_refund("r-5", "4830", AMOUNT).await?;
    let mail = stage.mail.mail("dana", "4830").await?;
    mail.show();
    narrate("Opening a link changes nothing. Dana taps twice, and still counts once.");
    let page = mail.open().await?;
    expect(page.approve().await?, StatusCode::OK)?;
    expect(page.approve().await?, StatusCode::CONFLICT)?;
    let page = stage.mail.mail("lee", "4830").await?.open().await?;
    expect(page.approve().await?, StatusCode::OK)?;
    stage
        .expect("show refund r-5", "/state", "refunded")
        .await?;

    narrate("The same again. But while Lee reads the page, order 4831 goes into fraud review.");
    stage.ask_for_refund("r-6", "4831", AMOUNT).await?;
    let page = stage.mail.mail("dana", "4831").await?.open().await?;
    expect(page.approve().await?, StatusCode::OK)?;
    let page = stage.mail.mail("lee", "4831").await?.open().await?;
    stage
        .provider
        .change("orders/4831", json!({ "status": "fraud_review" }));
    expect(page.approve().await?, StatusCode::CONFLICT)?;
    stage.expect("show refund r-6", "/state", "on_hold").await?;
    stage.run("show refund").await
}

fn expect(status: StatusCode, expected: StatusCode) -> Result<()> {
    ensure!(status == expected, "the page is {status}, not {expected}");
    Ok(())
}
