//! `stateward audit`: who changed what, newest first.

use std::time::UNIX_EPOCH;

use clap::Args;
use stateward::AuditEntry;
use stateward_rules::{Span, Time};

use crate::{
    client::{Answer, Client, ListLimit},
    failure::Result,
    output::{Output, Report},
    route::Route,
    text::when,
};

#[derive(Args)]
pub struct Audit {
    /// Only what this subject or effect did
    #[arg(long)]
    actor: Option<String>,
    /// Only this action, such as put, set, grant, delete or use
    #[arg(long)]
    action: Option<String>,
    /// Only this resource, such as secrets/pay
    #[arg(long)]
    resource: Option<String>,
    /// Only resources that begin with this, such as secrets/
    #[arg(long)]
    prefix: Option<String>,
    /// Only from this time on: in RFC 3339, or how long ago, as in 24h
    #[arg(long, value_name = "TIME", value_parser = time_or_age)]
    since: Option<Time>,
    /// Only before this time
    #[arg(long, value_name = "TIME", value_parser = time_or_age)]
    until: Option<Time>,
    /// Also list the uses of secrets
    #[arg(long)]
    uses: bool,
    /// List the changes to the operator's common resources, in place of a tenant's
    #[arg(long)]
    common: bool,
    #[command(flatten)]
    list_limit: ListLimit,
}

impl Audit {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let scope = match self.common {
            true => Route::v1(),
            false => client.tenant.clone(),
        };
        let with_uses = self.uses || self.action.as_deref() == Some("use");
        let route = scope
            .at("audit")
            .query("order", Some("newest"))
            .query("actor", self.actor)
            .query("action", self.action)
            .query("resource", self.resource)
            .query("prefix", self.prefix)
            .query("since", self.since)
            .query("until", self.until)
            .query("uses", Some(with_uses));
        let Answer { json, view } = client.list::<AuditEntry>(&route, self.list_limit).await?;
        let rows = view.into_iter().map(|entry| {
            [
                when(entry.at),
                entry.actor,
                entry.action,
                entry.resource,
                entry.detail,
            ]
        });
        let mut output = Output::new();
        output
            .table(["WHEN", "ACTOR", "ACTION", "RESOURCE", "DETAIL"], rows)
            .or_else(match with_uses {
                true => "No entry matches.",
                false => "No change matches. Add --uses for the uses of secrets.",
            });
        Ok(Report { json, output })
    }
}

/// The trail is in real time, so an age does not count from the host's manual clock.
fn time_or_age(text: &str) -> std::result::Result<Time, String> {
    let now = Time::default() + Span::from(UNIX_EPOCH.elapsed().unwrap_or_default());
    match text.parse::<Span>() {
        Ok(age) => Ok(now.before(age)),
        Err(_) => text
            .parse()
            .map_err(|_| "give a time such as 2030-03-01T12:00:00Z, or an age such as 24h".into()),
    }
}
