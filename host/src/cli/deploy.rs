//! `stateward deploy`: uploads a component, or goes back to a stored version.

use std::path::PathBuf;

use clap::Args;
use serde::Deserialize;
use serde_json::json;
use stateward_rules::{Limits, name::quote};

use super::{Client, Failure, Page, Report, Result, client::Answer, input, terminal};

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
}

#[derive(Deserialize)]
struct Deployed {
    version: u64,
    #[serde(default)]
    warnings: Vec<String>,
}

impl Deploy {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let stem = || Some(self.file.as_ref().filter(|file| *file != "-")?.file_stem()?.to_str()?.to_owned());
        let name = self.name.clone().or_else(stem);
        let name = name.ok_or_else(|| Failure::usage("the workflow has no name").hint("give one with --name"))?;
        let route = client.workflow(&name)?;
        let Answer { json, view: Deployed { version, warnings } } = match &self.file {
            Some(file) => {
                let component = input::bytes(file, Limits::CEILING.component_bytes)?;
                client.ensure_tenant().await?;
                client.upload(&route, component).await?
            }
            None => client.put(&route, &json!({ "digest": self.digest })).await?,
        };
        terminal::warn(&warnings);
        Ok(Report { json, page: Page::of(format!("Version {version} of {} is active.", quote(&name))) })
    }
}
