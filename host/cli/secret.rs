//! `stateward secret`: stores secrets and grants them to workflows.
//! A value never comes from an argument, where the shell's history and other users could see it.

use std::{collections::BTreeSet, env, path::Path};

use clap::Subcommand;
use serde_json::json;
use stateward::SecretView;
use stateward_rules::{
    Json,
    name::{list, quote},
};

use crate::{
    client::{Answer, Client, ListLimit},
    failure::{Exit, Failure, Result},
    input,
    output::{Output, Report},
    route::{IfMatch, Route},
    terminal,
    text::{join, when},
};

/// How often grants are read and written again, when others change the secret in between.
const MOST_TRIES: u32 = 10;

#[derive(Subcommand)]
pub enum Secret {
    /// Store or rotate a secret, reading its value from standard input
    Set {
        /// What configuration calls it, in {secret:NAME}
        name: String,
        /// Caught only so that the refusal does not repeat it.
        #[arg(hide = true)]
        value: Vec<String>,
        /// Read the value from this environment variable instead
        #[arg(long, value_name = "VARIABLE")]
        from_env: Option<String>,
        /// Also grant it to this workflow, or to every one with '*'; may be repeated
        #[arg(long = "grant", value_name = "WORKFLOW")]
        workflows: Vec<String>,
        #[command(flatten)]
        if_match: IfMatch,
    },
    /// Let workflows use a secret; '*' stands for every one
    Grant {
        name: String,
        #[arg(required = true)]
        workflows: Vec<String>,
        #[command(flatten)]
        if_match: IfMatch,
    },
    /// Take a secret away from workflows
    Withdraw {
        name: String,
        #[arg(required = true)]
        workflows: Vec<String>,
        #[command(flatten)]
        if_match: IfMatch,
    },
    /// List secrets and their grants, never their values
    List,
    /// Delete a secret
    Delete {
        name: String,
        #[command(flatten)]
        if_match: IfMatch,
    },
}

impl Secret {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let route = |name: &str| client.tenant.at("secrets").name("secret", name);
        match self {
            Self::Set { value, .. } if !value.is_empty() => Err(Failure::usage(
                "a secret's value is not taken as an argument",
            )
            .hint("pipe it to standard input, or use --from-env VARIABLE")),
            Self::Set {
                name,
                from_env,
                workflows,
                if_match,
                ..
            } => {
                let route = route(&name)?.if_match(if_match.tag());
                let value = read_value(&name, from_env.as_deref())?;
                client.ensure_tenant().await?;
                // A rotation names no grants, so that it cannot undo a withdrawal made at the same
                // time.
                if workflows.is_empty() {
                    return store(client, &route, json!({ "value": value })).await;
                }
                change_grants(client, &route, Some(&value), |mut granted| {
                    granted.extend(workflows.iter().cloned());
                    Ok(granted)
                })
                .await
            }
            Self::Grant {
                name,
                workflows,
                if_match,
            } => {
                let route = route(&name)?.if_match(if_match.tag());
                change_grants(client, &route, None, |mut granted| {
                    granted.extend(workflows.iter().cloned());
                    Ok(granted)
                })
                .await
            }
            Self::Withdraw {
                name,
                workflows,
                if_match,
            } => {
                let route = route(&name)?.if_match(if_match.tag());
                change_grants(client, &route, None, |granted| {
                    withdraw(granted, &workflows)
                })
                .await
            }
            Self::List => {
                let Answer { json, view } = client
                    .list::<SecretView>(&client.tenant.at("secrets"), ListLimit::default())
                    .await?;
                let rows = view.into_iter().map(|secret| {
                    let granted = if secret.workflows.is_empty() {
                        "none".to_owned()
                    } else {
                        join(&secret.workflows)
                    };
                    [
                        secret.name,
                        when(secret.updated_at),
                        granted,
                        join(secret.origins),
                    ]
                });
                let mut output = Output::new();
                output
                    .table(["SECRET", "UPDATED", "WORKFLOWS", "ORIGINS"], rows)
                    .or_else("There are no secrets.");
                Ok(Report { json, output })
            }
            Self::Delete { name, if_match } => {
                client
                    .delete(&route(&name)?.if_match(if_match.tag()))
                    .await?;
                let output = Output::of(format!("Deleted the secret {}.", quote(&name)));
                Ok(Report {
                    json: Json::of(&json!({ "deleted": name })),
                    output,
                })
            }
        }
    }
}

/// Reads the grants, and stores what `change` makes of them unless the secret has changed since. It
/// then starts again, which keeps both changes.
async fn change_grants(
    client: &Client,
    route: &Route,
    value: Option<&str>,
    change: impl Fn(BTreeSet<String>) -> Result<BTreeSet<String>>,
) -> Result<Report> {
    let mut tries = 1;
    loop {
        let (granted, as_read) = match client.get_tagged::<SecretView>(route).await {
            Ok((secret, tag)) => (secret.view.workflows, route.clone().if_match(tag)),
            Err(failure) if failure.exit == Exit::NotFound && value.is_some() => {
                (Vec::new(), route.clone().if_absent())
            }
            Err(failure) => return Err(failure),
        };
        let body = json!({ "value": value, "workflows": change(BTreeSet::from_iter(granted))? });
        // The user's own tag is older than the read, so it covers that too.
        if route.precondition.is_some() {
            return store(client, route, body).await;
        }
        match store(client, &as_read, body).await {
            Err(failure) if failure.is_outdated() && tries < MOST_TRIES => tries += 1,
            stored => return stored,
        }
    }
}

async fn store(client: &Client, route: &Route, body: serde_json::Value) -> Result<Report> {
    let Answer { json, view: secret } = client.put::<SecretView>(route, &body).await?;
    let users = match &secret.workflows {
        granted if granted.is_empty() => "no workflow; a hook needs no grant, and for sources and \
                                          connectors there is `stateward secret grant`"
            .to_owned(),
        granted if granted.iter().any(|workflow| workflow == "*") => "every workflow".to_owned(),
        granted => list(granted),
    };
    Ok(Report {
        json,
        output: Output::of(format!(
            "The secret {} is stored, and granted to {users}.",
            quote(&secret.name)
        )),
    })
}

/// Refuses a withdrawal that would leave the workflow able to use the secret, as a misspelt name
/// would.
fn withdraw(mut granted: BTreeSet<String>, workflows: &[String]) -> Result<BTreeSet<String>> {
    if let Some(ungranted) = workflows
        .iter()
        .find(|workflow| !granted.contains(*workflow))
    {
        let detail = format!(
            "the secret has no grant to {}; its grants: {}",
            quote(ungranted),
            list(&granted)
        );
        return Err(Failure::new(Exit::Conflict, detail));
    }
    granted.retain(|workflow| !workflows.contains(workflow));
    if granted.contains("*") {
        return Err(Failure::new(
            Exit::Conflict,
            "the secret would still be granted to every workflow",
        )
        .hint("grant it to those that need it, then withdraw '*'"));
    }
    Ok(granted)
}

fn read_value(name: &str, variable: Option<&str>) -> Result<String> {
    let value = match variable {
        // Not named in the message: `--from-env $KEY` puts the value here.
        Some(variable) => env::var(variable).map_err(|_| {
            Failure::usage("the variable that --from-env names is not set, or is not text")
                .hint("export it, and give its name without a $")
        })?,
        None if terminal::is_attended() => {
            terminal::ask_hidden(&format!("Value of {}", quote(name)))?
        }
        None => without_line_end(&input::text(Path::new("-"))?).to_owned(),
    };
    if value.is_empty() {
        Err(Failure::usage("the secret's value is empty"))
    } else {
        Ok(value)
    }
}

/// `echo` and editors end a value with a line break that is no part of it.
fn without_line_end(text: &str) -> &str {
    text.strip_suffix("\r\n")
        .or(text.strip_suffix('\n'))
        .unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_line_break_is_dropped_from_a_value() {
        assert_eq!(
            ["k\n", "k\r\n", " k ", "a\nb\n\n"].map(without_line_end),
            ["k", "k", " k ", "a\nb\n"]
        );
    }

    #[test]
    fn a_withdrawal_that_would_take_nothing_away_is_refused() {
        let left = |granted: [&str; 2], gone: &str| {
            withdraw(granted.map(String::from).into(), &[gone.into()])
                .ok()
                .map(join)
        };
        assert_eq!(
            left(["invoice", "refund"], "refund").as_deref(),
            Some("invoice")
        );
        assert_eq!(left(["*", "refund"], "*").as_deref(), Some("refund"));
        assert_eq!(left(["invoice", "refund"], "refnud"), None);
        assert_eq!(left(["*", "refund"], "refund"), None);
    }
}
