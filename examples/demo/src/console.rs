//! The end of the tour: the console, with all that has happened in it, and three tasks left for the
//! user.

use std::{
    io::{self, IsTerminal},
    thread,
};

use anyhow::Result;
use serde_json::json;
use stateward_rules::Span;
use tokio::sync::oneshot;

use crate::{
    screen::{heading, narrate, say},
    stage::Stage,
};

pub async fn offer(stage: &Stage) -> Result<()> {
    heading("The console");
    leave_tasks(stage).await?;
    let token = stage
        .capture("TOKEN", "token create dana --role admin")
        .await?;
    let mail = stage.mail.mail("dana", "4823").await?;
    // With nobody there, waiting would be a hang.
    if !(io::stdin().is_terminal() && io::stdout().is_terminal())
        || std::env::var_os("CI").is_some()
    {
        say("\nIn a terminal, the host would now stay up for you to see all this at /console.");
        return Ok(());
    }
    say(&format!(
        "
Open     {}/console
Token    {token}

Approve r-3, try to approve r-4, and accept the call. Then search for r-1, to see why it was not \
         paid.
You can also approve r-3 by the link in Dana's mail, which takes no token:

{}

Press Enter here when you are done.",
        stage.url(),
        mail.link()?
    ));
    stage.provider.report_requests();
    // On a thread of its own, since the runtime would wait for a blocking read after Ctrl-C.
    let (pressed, enter) = oneshot::channel();
    thread::spawn(|| pressed.send(io::stdin().read_line(&mut String::new())));
    enter.await??;
    Ok(())
}

async fn leave_tasks(stage: &Stage) -> Result<()> {
    narrate(
        "Two more refunds wait for approval, and one of their orders has changed. A buyer asks \
         for a call.",
    );
    for (key, order, amount) in [("r-3", "4823", 8900), ("r-4", "4824", 15900)] {
        stage.ask_for_refund(key, order, amount).await?;
    }
    stage
        .provider
        .change("orders/4824", json!({ "status": "fraud_review" }));

    stage.install("appointment").await?;
    let now = stage.now().await?;
    let request = json!({ "buyer": "b-7", "at": now + Span::days(3) });
    // A line's words hold no space.
    let question = json!({ "question": "Is there parking?", "at": now + Span::hours(2) })
        .to_string()
        .replace(' ', r"\u0020");
    for event in [
        format!("request {request}"),
        "confirm {}".into(),
        format!("ask_for_person {question}"),
    ] {
        stage
            .ask(&format!("send appointment visit-1 {event}"))
            .await?;
    }
    stage
        .expect("tasks --key visit-1", "/items/0/type", "handoff")
        .await?;
    stage.run("tasks").await
}
