//! `stateward erase`: shows what is held about a person or in one instance, asks, and erases it.

use clap::Args;
use serde_json::json;
use stateward::{InstanceView, JobPreview, JobRequest, SubjectView};
use stateward_rules::{Json, name::quote};

use crate::{
    client::{Answer, Client},
    erased::outcome,
    failure::{Exit, Failure, Result},
    jobs,
    output::{Output, Report},
    terminal,
    text::{count, join, when},
};

#[derive(Args)]
pub struct Erase {
    /// What names the person, such as a mail address; with --workflow, an instance's key
    value: String,
    /// Erase only this workflow's instance with that key
    #[arg(long, value_name = "NAME")]
    workflow: Option<String>,
    /// Show what would be erased, and stop
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
    /// Erase even where an effect is in doubt, which loses the record that it may have been applied
    #[arg(long)]
    force: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Erase {
    pub async fn run(self, client: &Client) -> Result<Report> {
        match &self.workflow {
            Some(workflow) => self.instance(client, workflow).await,
            None => self.person(client).await,
        }
    }

    async fn instance(&self, client: &Client, workflow: &str) -> Result<Report> {
        let route = client.instance(workflow, &self.value)?;
        let Answer { json, view } = client.get::<InstanceView>(&route).await?;
        let mut output = Output::new();
        output.fields([
            ("Instance", format!("{workflow}/{}", view.key)),
            ("State", format!("{} ({})", view.state, view.status)),
            ("Updated", when(view.updated_at)),
        ]);
        if self.dry_run {
            return Ok(Report { json, output });
        }
        self.confirm(
            &mut output,
            "Erase it, with its history, effects and tasks?",
        )?;
        client.delete(&route.flag("force", self.force)).await?;
        Ok(Report {
            json: Json::of(&json!({"workflow": workflow, "key": view.key, "erased": true})),
            output: Output::of(format!("Erased {workflow}/{}.", view.key)),
        })
    }

    async fn person(&self, client: &Client) -> Result<Report> {
        let request = JobRequest::erase_subject(&self.value, self.force);
        let dry_run = client.tenant.at("jobs").flag("dry_run", true);
        let Answer { json, view } = client.post::<JobPreview>(&dry_run, &request).await?;
        let mut output = holdings(&view.subject.unwrap_or_default());
        if self.dry_run {
            return Ok(Report { json, output });
        }
        self.confirm(&mut output, &format!("Erase {}?", quote(&self.value)))?;

        let started = jobs::start(client, request).await?;
        let Answer { json, view: job } = jobs::follow(client, started).await?;
        let erased = job.erased.unwrap_or_default();
        let report = Report {
            json,
            output: outcome(&erased),
        };
        if job.stopped.is_some() {
            let stopped = format!("the job {} was stopped before it had finished", job.id);
            return Err(Failure::refused(stopped)
                .hint("run this again")
                .after(report));
        }
        if erased.held > 0 {
            let held = format!("doubt held back {}", count(erased.held, "instance"));
            let hint = "settle each effect and run this again, or add --force";
            return Err(Failure::new(Exit::Conflict, held).hint(hint).after(report));
        }
        if !erased.remaining.is_empty() {
            let remains = Failure::new(Exit::Conflict, "other records still have the value");
            return Err(remains
                .hint("change, finish or erase them, and run this again")
                .after(report));
        }
        Ok(report)
    }

    fn confirm(&self, shown: &mut Output, question: &str) -> Result<()> {
        terminal::tell(shown.gap());
        if self.yes {
            return Ok(());
        }
        if !terminal::is_attended() {
            return Err(
                Failure::usage("there is no terminal to confirm the erasure on")
                    .hint("to erase what is shown above, add --yes"),
            );
        }
        match terminal::confirm(&format!("{question} This cannot be undone.")) {
            true => Ok(()),
            false => Err(Failure::refused("nothing was erased")),
        }
    }
}

fn holdings(held: &SubjectView) -> Output {
    let mut output = Output::of(format!(
        "Instances: {}. Contacts: {}. Deliveries: {}.",
        held.total,
        held.contacts.len(),
        held.total_deliveries
    ));
    let instances = held.instances.iter().map(|it| {
        [
            it.workflow.clone(),
            it.key.clone(),
            it.state.clone(),
            it.steps.to_string(),
            it.tasks.to_string(),
            it.in_doubt.clone().unwrap_or_default(),
        ]
    });
    let contacts = held.contacts.iter();
    let contacts = contacts.map(|it| [it.key.clone(), join(&it.facts)]);
    let deliveries = held.deliveries.iter().map(|it| {
        let event = it.event.clone().unwrap_or_default();
        [
            it.hook.clone(),
            event,
            it.status.clone(),
            when(it.received_at),
        ]
    });
    let heads = ["WORKFLOW", "KEY", "STATE", "STEPS", "TASKS", "IN DOUBT"];
    output.table(heads, instances);
    output.table(["CONTACT", "FACTS"], contacts);
    let people = held.people.iter().map(|subject| [subject.clone()]);
    output.table(["PERSON, WITH THEIR TOKENS"], people);
    let heads = ["HOOK", "EVENT", "STATUS", "RECEIVED"];
    output.table(heads, deliveries);
    let note = "Not counted: mentions in other records, which an erasure redacts for good.";
    output.gap().line(note);
    if held.indexing {
        let note = "An index is still being filled, so there may be more. An erasure waits for it.";
        output.gap().line(note);
    }
    output
}
