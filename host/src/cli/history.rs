//! `stateward history`: an instance's steps, oldest first, with what each read and declared.

use clap::Args;
use serde::Deserialize;
use stateward_rules::{Json, Time};

use super::{
    Client, Page, Report, Result,
    client::{Answer, Extent},
    text::{compact, join, when},
    views::{Evidence, Identity},
};

#[derive(Args)]
pub struct History {
    /// The instance's workflow
    workflow: String,
    /// The instance's key
    key: String,
    #[command(flatten)]
    extent: Extent,
}

#[derive(Deserialize)]
struct Step {
    at: Time,
    event: Event,
    outcome: String,
    from: String,
    to: String,
    detail: Option<String>,
    evidence: Vec<Evidence>,
    effects: Vec<Identity>,
    log: Option<String>,
}

#[derive(Deserialize)]
struct Event {
    id: String,
    #[serde(rename = "type")]
    event_type: String,
    data: Option<Json>,
}

impl History {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let route = client.instance(&self.workflow, &self.key)?.at("history");
        let Answer { json, view: steps } = client.list::<Step>(&route, self.extent).await?;
        let mut page = Page::new();
        // Steps are counted here, because the gaps in the API's numbers would look like lost steps.
        page.table(
            ["STEP", "AT", "EVENT", "STATE", "NOTES"],
            steps.iter().zip(1..).map(|(step, number)| step.row(number)),
        )
        .or_else("The instance has taken no step yet.");
        for (step, number) in steps.iter().zip(1..) {
            page.log(&format!("Log of step {number}"), step.log.as_deref());
        }
        Ok(Report { json, page })
    }
}

impl Step {
    fn row(&self, number: u64) -> [String; 5] {
        let state = match self.outcome.as_str() {
            "applied" if self.from == self.to => self.to.clone(),
            "applied" => format!("{} -> {}", self.from, self.to),
            outcome => format!("{} ({outcome})", self.from),
        };
        // Only the host's own types have a colon, and their ids tell a reader nothing.
        let is_from_host = self.event.event_type.contains(':');
        let notes = [
            ("id ", if is_from_host { String::new() } else { self.event.id.clone() }),
            ("data ", self.event.data.as_ref().map(compact).unwrap_or_default()),
            ("read ", join(&self.evidence)),
            ("declared ", join(&self.effects)),
            ("", self.detail.clone().unwrap_or_default()),
        ];
        let notes: Vec<_> =
            notes.iter().filter(|(_, note)| !note.is_empty()).map(|(lead, note)| format!("{lead}{note}")).collect();
        [number.to_string(), when(self.at), self.event.event_type.clone(), state, notes.join("; ")]
    }
}
