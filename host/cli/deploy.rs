//! `stateward deploy`: uploads a component, or goes back to a stored version.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use stateward::WorkflowView;
use stateward_rules::{Limits, name::quote};

use crate::{
    client::{Answer, Client},
    failure::{Exit, Failure, Result},
    input,
    output::{Output, Report},
    route::{IfMatch, Route},
    terminal,
};

#[derive(Args)]
pub struct Deploy {
    /// The component, or - for standard input
    #[arg(required_unless_present = "digest")]
    file: Option<PathBuf>,
    /// The workflow's name [default: the file's, without its extension]
    #[arg(long)]
    name: Option<String>,
    /// Activate a stored version instead; `show WORKFLOW --versions` lists them
    #[arg(long, conflicts_with = "file", requires = "name")]
    digest: Option<String>,
    /// Have it decide live events beside the active version, and commit nothing
    #[arg(long)]
    shadow: bool,
    /// The part of the events that the shadow decides, such as 0.1 [default: all]
    #[arg(long, requires = "shadow")]
    share: Option<f64>,
    #[command(flatten)]
    activation: Activation,
}

/// How a version is activated.
#[derive(Args)]
pub struct Activation {
    /// Report all that the host would refuse it for, and store nothing
    #[arg(long)]
    dry_run: bool,
    /// Confirm a shorter keep_for, by which final instances are removed sooner
    #[arg(long)]
    shorten_retention: bool,
    /// Roll back even if instances have timers, open effects, waiting events or data that the
    /// version does not know
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    if_match: IfMatch,
}

impl Deploy {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let stem = || {
            Some(
                self.file
                    .as_ref()
                    .filter(|file| *file != "-")?
                    .file_stem()?
                    .to_str()?
                    .to_owned(),
            )
        };
        let name = self.name.clone().or_else(stem);
        let name = name.ok_or_else(|| {
            Failure::usage("the workflow has no name").hint("give one with --name")
        })?;
        let route = (self.activation.add_to(client.workflow(&name)?))
            .flag("shadow", self.shadow)
            .query("share", self.share);
        let answer = match &self.file {
            Some(file) => {
                let component = input::bytes(file, Limits::CEILING.component_bytes)?;
                if !self.activation.dry_run && !self.shadow {
                    client.ensure_tenant().await?;
                }
                client.upload(&route, component).await
            }
            None => client.put(&route, &json!({ "digest": self.digest })).await,
        };
        let is_dry_upload = self.activation.dry_run && self.file.is_some();
        let answer = answer.map_err(|failure| match failure.exit {
            Exit::NotFound if is_dry_upload => failure.hint("a dry run does not create the tenant"),
            _ => failure,
        });
        self.activation.report(answer)
    }
}

impl Activation {
    pub fn add_to(&self, route: Route) -> Route {
        route
            .flag("dry_run", self.dry_run)
            .flag("shorten_retention", self.shorten_retention)
            .flag("force", self.force)
            .if_match(self.if_match.tag())
    }

    pub fn report(&self, answer: Result<Answer<WorkflowView>>) -> Result<Report> {
        let Answer { json, view } = answer.map_err(with_flags)?;
        terminal::warn(&view.warnings);
        let verb = if self.dry_run { "would be" } else { "is" };
        let name = quote(&view.name);
        let active = view.version;
        let mut output = Output::of(match &view.shadow {
            Some(shadow) => format!(
                "Version {} of {name} {verb} the shadow of version {active}, which stays active.",
                shadow.version
            ),
            None => format!("Version {active} of {name} {verb} active."),
        });
        if !self.dry_run && !view.jobs.is_empty() {
            output.line("Its instances are catching up in the background.");
        }
        Ok(Report { json, output })
    }
}

/// The host names its query parameters. This adds the flags for them.
fn with_flags(mut failure: Failure) -> Failure {
    for parameter in ["shorten_retention", "force"] {
        let asks_for_it = |problem: &String| problem.ends_with(&quote(parameter));
        if failure.problems.iter().any(asks_for_it) {
            let flag = parameter.replace('_', "-");
            failure = failure.hint(format!("if you mean it, add --{flag}"));
        }
    }
    failure
}
