//! A tour of Stateward through its real command line, judged by the ledger of a mock provider.
//! `./demo`, at the root of the repository, builds what this needs and runs it.

mod approvers;
mod console;
mod invoices;
mod mail;
mod provider;
mod refunds;
mod screen;
mod stage;

use std::{env, path::Path, process::ExitCode};

use anyhow::{Context, Result, bail, ensure};
use mail::MailServer;
use provider::{Entry, Provider};
use screen::{heading, say, shell_word};
use serde_json::Value;
use stage::{Build, Stage};
use tokio::signal::unix::{SignalKind, signal};

/// A line that the tour says the provider's ledger will hold.
#[derive(Clone)]
struct Claim {
    connector: &'static str,
    payload: Value,
    requests: u32,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let work = async {
        match arguments.as_slice() {
            [] => tour().await,
            [word] if word == "provider" => provider_alone().await,
            _ => bail!("usage: ./demo [provider]"),
        }
    };
    // Dropping the work stops the host and removes the scratch folder, which dying of a signal
    // would not.
    let outcome = tokio::select! {
        biased;
        signalled = interruption() => signalled,
        outcome = work => outcome.map(|()| ExitCode::SUCCESS),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("demo: {error:#}");
        ExitCode::FAILURE
    })
}

async fn interruption() -> Result<ExitCode> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(tokio::select! {
        _ = interrupt.recv() => 130.into(),
        _ = terminate.recv() => 143.into(),
    })
}

async fn provider_alone() -> Result<()> {
    let provider = Provider::start(provider::PORT).await.with_context(|| {
        format!(
            "cannot listen on 127.0.0.1:{}, which the examples name; is a provider running \
             already?",
            provider::PORT
        )
    })?;
    say(&format!(
        "The mock provider is listening on http://{}. Ctrl-C stops it.",
        provider.address
    ));
    provider.report_requests();
    std::future::pending().await
}

async fn tour() -> Result<()> {
    let build = Build::find()?;
    let provider = Provider::start(0).await?;
    heading("Start a host");
    say(
        "The tour runs in a scratch folder, on free ports. A mock provider keeps the books, \
         the orders and a\nledger of all that it was made to do. The clock is manual, so weeks \
         pass in seconds.",
    );
    let mut stage = Stage::new(&build, provider, MailServer::start().await?)?;
    stage.start_host().await?;

    invoices::play(&mut stage).await?;
    refunds::play(&stage).await?;
    approvers::play(&stage).await?;

    heading("The provider's ledger");
    say(&stage.provider.ledger_text());
    check_ledger(
        stage.provider.ledger(),
        [invoices::claims(), refunds::claims(), approvers::claims()].concat(),
    )?;
    say(
        "Checked: two reminders for inv-1, one for inv-2 and none for inv-3; one refund each for \
         orders 4822 and\n4830, and none for 4821 or 4831. Nothing was done twice.",
    );

    heading("Your turn");
    say(&next_steps(&build));
    console::offer(&stage).await
}

/// Fails unless the ledger holds exactly what was claimed, in any order.
fn check_ledger(mut ledger: Vec<Entry>, claims: Vec<Claim>) -> Result<()> {
    for Claim {
        connector,
        payload,
        requests,
    } in claims
    {
        let is_claimed = |entry: &Entry| {
            (entry.connector.as_str(), entry.requests) == (connector, requests)
                && serde_json::from_str(&entry.body).is_ok_and(|body: Value| body == payload)
        };
        let place = ledger.iter().position(is_claimed);
        ledger.remove(place.with_context(|| {
            format!("the ledger lacks {payload} on {connector}, asked {requests} times")
        })?);
    }
    ensure!(
        ledger.is_empty(),
        "the ledger holds more than the tour said: {ledger:?}"
    );
    Ok(())
}

fn next_steps(build: &Build) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .unwrap_or(Path::new("/"));
    let within =
        |path: &Path| shell_word(&path.strip_prefix(root).unwrap_or(path).to_string_lossy());
    let stateward = within(&build.stateward);
    let invoice = within(&build.guests.join("invoice.wasm"));
    let port = provider::PORT;
    format!(
        "From the root of the repository, start these two, each in a terminal of its own:

    ./demo \
         provider
    {stateward} serve --clock manual --allow-egress 127.0.0.0/8

Then, in a third:

    \
         {stateward} apply examples/invoice/stateward.toml
    {stateward} deploy {invoice}
    {stateward} \
         send invoice inv-1 send
    {stateward} clock advance 7d
    {stateward} show invoice inv-1
    \
         curl http://127.0.0.1:{port}/ledger

examples/demo/README.md shows how to change the facts and cause an outage, and docs/cli.md has \
         every command.
To write a workflow, start from examples/invoice/src/lib.rs and docs/sdk.md."
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ledger_with_more_less_or_other_than_was_claimed_fails_the_tour() {
        let paid = |body: &str, requests| Entry {
            connector: "pay".into(),
            key: "k".into(),
            body: body.into(),
            requests,
        };
        let claim = Claim {
            connector: "pay",
            payload: 5.into(),
            requests: 1,
        };
        let holds = |ledger: &[Entry]| check_ledger(ledger.into(), vec![claim.clone()]).is_ok();
        assert!(holds(&[paid("5", 1)]));
        assert!(!holds(&[]) && !holds(&[paid("5", 1), paid("5", 1)]));
        assert!(!holds(&[paid("6", 1)]) && !holds(&[paid("5", 2)]));
    }
}
