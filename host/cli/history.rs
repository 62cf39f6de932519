//! `stateward history`: an instance's steps, oldest first, with what each read and declared.

use std::time::Duration;

use clap::Args;
use stateward::{InstanceView, Page, StepView};
use stateward_rules::{Json, Time};

use crate::{
    client::{Answer, Client, ListLimit, member, read},
    failure::{Exit, Result},
    output::{Output, Report},
    route::Route,
    terminal,
    text::{compact, declared, later_run, notes, reads, when},
};

#[derive(Args)]
pub struct History {
    /// The instance's workflow
    workflow: String,
    /// The instance's key
    key: String,
    #[command(flatten)]
    list_limit: ListLimit,
    /// Print each step on a line, and new ones as they are taken, until the instance is final
    #[arg(long, short, conflicts_with = "limit")]
    follow: bool,
}

/// The pause before it asks again, when it has no stream to tell it of a change.
const POLL: Duration = Duration::from_millis(300);

/// How far a history has been printed.
#[derive(Default)]
struct Printed {
    last_number: u64,
    steps: u64,
    /// The time and the event of the last block that it has told of.
    block: Option<(Time, String)>,
}

impl History {
    pub fn follows(&self) -> bool {
        self.follow
    }

    /// Prints as it goes, and rides out a host that is away for a time.
    pub async fn follow(self, client: &Client, as_json: bool) -> Result<()> {
        let instance = client.instance(&self.workflow, &self.key)?;
        let mut printed = Printed::default();
        let mut is_final = printed.catch_up(client, &instance, as_json).await?;
        let mut is_away = false;
        let mut stream = None;
        while !is_final {
            if stream.is_none() || is_away {
                tokio::time::sleep(POLL).await;
                stream = client.stream(&instance).await;
            }
            // The stream says only when to look, since its events lack a step's details.
            if let Some(open) = &mut stream
                && !matches!(open.chunk().await, Ok(Some(_)))
            {
                stream = None;
            }
            match printed.catch_up(client, &instance, as_json).await {
                Ok(has_ended) => {
                    is_final = has_ended;
                    is_away = false;
                }
                Err(failure) if failure.exit != Exit::Unavailable => return Err(failure),
                Err(_) if is_away => {}
                Err(failure) => {
                    terminal::warn(&[format!("{}; still trying", failure.detail)]);
                    is_away = true;
                }
            }
        }
        Ok(())
    }

    pub async fn run(self, client: &Client) -> Result<Report> {
        let route = client.instance(&self.workflow, &self.key)?.at("history");
        let Answer { json, view } = client.list::<StepView>(&route, self.list_limit).await?;
        let mut json = json.tree();
        let mut steps = view;
        let first = client.get::<Json>(&route.query("limit", Some(1))).await?;
        if let Some(blocked) = first.json.tree().at("/blocked") {
            steps.push(read(&blocked.json())?);
            json.set("/blocked", blocked.clone()).ok();
        }
        let json = json.json();
        let mut output = Output::new();
        // Steps are counted here, because the gaps in the API's numbers would look like lost steps.
        output
            .table(
                ["STEP", "AT", "EVENT", "STATE", "NOTES"],
                steps
                    .iter()
                    .zip(1..)
                    .map(|(step, number)| row(step, number)),
            )
            .or_else("The instance has taken no step yet.");
        for (step, number) in steps.iter().zip(1..) {
            output.log(&format!("Log of step {number}"), &step.log);
        }
        Ok(Report { json, output })
    }
}

impl Printed {
    /// Prints the new steps, and says whether they were the last, or nobody reads them any more.
    async fn catch_up(&mut self, client: &Client, instance: &Route, as_json: bool) -> Result<bool> {
        // Asked first, so that no step falls between the two answers.
        let is_final = client.get::<InstanceView>(instance).await?.view.status == "final";
        loop {
            let route = instance
                .at("history")
                .query("cursor", Some(self.last_number));
            let Answer { json, view: page } = client.get::<Page<Json>>(&route).await?;
            for json in &page.items {
                let step: StepView = read(json)?;
                self.last_number = step.number;
                self.steps += 1;
                let lines = if as_json {
                    Output::json(json)
                } else {
                    lines(&step, self.steps)
                };
                if !terminal::offer(lines.as_str().as_bytes())? {
                    return Ok(true);
                }
            }
            if page.next.is_none() {
                self.tell_of_block(member(&json.tree(), "/blocked"));
                return Ok(is_final);
            }
        }
    }

    /// It goes beside the output, since the step is not taken yet.
    fn tell_of_block(&mut self, blocked: Option<StepView>) {
        let block = blocked
            .as_ref()
            .map(|step| (step.at, step.event.id.clone()));
        if let Some(step) = blocked.filter(|_| block != self.block) {
            terminal::tell(&lines(&step, self.steps + 1));
        }
        self.block = block;
    }
}

fn lines(step: &StepView, number: u64) -> Output {
    let mut output = Output::of(row(step, number).join("  ").trim_end());
    output.printed(&step.log);
    output
}

fn row(step: &StepView, number: u64) -> [String; 5] {
    let state = match step.outcome {
        "applied" if step.from == step.to => step.to.clone(),
        "applied" => format!("{} -> {}", step.from, step.to),
        outcome => format!("{} ({outcome})", step.from),
    };
    let event = &step.event;
    // Only the host's own types have a colon, and their ids tell a person nothing.
    let id = Some(&event.id).filter(|_| !event.event_type.contains(':'));
    let notes = notes([
        ("run ", later_run(step.run)),
        ("id ", id.cloned().unwrap_or_default()),
        (
            "data ",
            event.data.as_ref().map(compact).unwrap_or_default(),
        ),
        ("read ", reads(&step.evidence)),
        ("declared ", declared(&step.effects)),
        ("", step.detail.clone().unwrap_or_default()),
    ]);
    [
        number.to_string(),
        when(step.at),
        event.event_type.clone(),
        state,
        Vec::from_iter(notes).join("; "),
    ]
}
