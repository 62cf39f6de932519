//! `stateward export`: writes a blocked instance as a scenario that fails in the same way.

use clap::Args;
use serde::de::IgnoredAny;
use serde_json::json;
use stateward_rules::Json;

use crate::{
    client::Client,
    failure::{Failure, Result},
    output::{Output, Report},
};

#[derive(Args)]
pub struct Export {
    /// The instance's workflow
    workflow: String,
    /// The instance's key
    key: String,
}

impl Export {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let route = client.instance(&self.workflow, &self.key)?.at("export");
        let export = client.get::<IgnoredAny>(&route).await?.json;
        let scenario = stateward_check::scenario_from_export(&export)
            .map_err(|problem| Failure::foreign(&problem))?;
        let mut output = Output::new();
        output.block(&scenario);
        Ok(Report {
            json: Json::of(&json!({ "scenario": scenario })),
            output,
        })
    }
}
