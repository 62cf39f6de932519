//! `stateward members`: the effects of one group, and how each has ended.

use clap::Args;
use stateward::{EffectView, GroupView};
use stateward_rules::name::quote;

use crate::{
    client::{Answer, Client, ListLimit},
    failure::Result,
    output::{Output, Report},
    text::join,
};

#[derive(Args)]
pub struct Members {
    /// The workflow's name
    workflow: String,
    /// The instance's key
    key: String,
    /// The group's name
    group: String,
    /// List only the members with this status, such as failed
    #[arg(long)]
    status: Option<String>,
    #[command(flatten)]
    list_limit: ListLimit,
}

impl Members {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let route = client
            .instance(&self.workflow, &self.key)?
            .at("groups")
            .name("group", &self.group)?
            .at("members")
            .query("status", self.status.as_ref());
        let Answer { json, view } = client.list::<EffectView>(&route, self.list_limit).await?;
        let such = if self.status.is_some() { " such" } else { "" };
        let mut output = Output::new();
        effects_table(&mut output, view).or_else(format!(
            "The group {} has no{such} members.",
            quote(&self.group)
        ));
        Ok(Report { json, output })
    }
}

pub fn effects_table(output: &mut Output, effects: Vec<EffectView>) -> &mut Output {
    let rows = effects.into_iter().map(|effect| {
        [
            effect.id,
            effect.kind,
            effect.label,
            effect.status.to_owned(),
            effect.explanation,
        ]
    });
    output.table(["EFFECT", "KIND", "LABEL", "STATUS", "EXPLANATION"], rows)
}

/// How far a group has come, on one line.
pub fn progress(group: &GroupView) -> String {
    let counts = [
        (group.open, "open"),
        (group.succeeded, "succeeded"),
        (group.failed, "failed"),
        (group.stale, "stale"),
        (group.cancelled, "cancelled"),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    let counts = [(group.declared, "declared")].into_iter().chain(counts);
    format!(
        "{} ({}): {}",
        group.name,
        group.status,
        join(counts.map(|(count, what)| format!("{count} {what}")))
    )
}
