//! `stateward show`: each further argument goes one level down, from workflows to one effect's
//! timeline.

use clap::Args;
use stateward::{
    EffectView, InstanceSummary, InstanceView, Page, VersionView, WaitingEvent, WorkflowView,
};
use stateward_rules::{Json, name::quote};

use crate::{
    client::{Answer, Client, ListLimit, read},
    failure::Result,
    instance_text::{describe_effect, describe_instance},
    members::effects_table,
    output::{Output, Report},
    route::Route,
    text::{compact, count, join, when},
    waiting::WaitFor,
};

/// How many of an instance's ended effects are shown without `--all`.
const LATEST_ENDED: usize = 20;
/// How many effects are read without `--all`, if the instance's groups have more members than this.
const LATEST_OF_FAN_OUT: u64 = 100;

#[derive(Args)]
#[command(mut_arg("wait", |wait| wait.requires("key").conflicts_with("effect")))]
pub struct Show {
    /// List this workflow's instances
    workflow: Option<String>,
    /// Show this instance, with its timers and effects
    #[arg(conflicts_with_all = ["state", "status", "versions", "limit"])]
    key: Option<String>,
    /// Show the effect with this id, with its timeline
    effect: Option<String>,
    /// List only the instances in this state
    #[arg(long, requires = "workflow")]
    state: Option<String>,
    /// List only the instances that are active, blocked or final
    #[arg(long, requires = "workflow")]
    status: Option<String>,
    /// List the workflow's versions instead
    #[arg(long, requires = "workflow", conflicts_with_all = ["state", "status"])]
    versions: bool,
    /// Show all of the instance's ended effects, not the latest 20
    #[arg(long, requires = "key", conflicts_with = "effect")]
    all: bool,
    #[command(flatten)]
    list_limit: ListLimit,
    #[command(flatten)]
    wait_for: WaitFor,
}

impl Show {
    pub async fn run(self, client: &Client) -> Result<Report> {
        match (&self.workflow, &self.key, &self.effect) {
            (None, ..) => self.workflows(client).await,
            (Some(workflow), None, _) if self.versions => self.versions(client, workflow).await,
            (Some(workflow), None, _) => self.instances(client, workflow).await,
            (Some(workflow), Some(key), None) => {
                self.instance(client, &client.instance(workflow, key)?)
                    .await
            }
            (Some(workflow), Some(key), Some(id)) => {
                let route = client
                    .instance(workflow, key)?
                    .at("effects")
                    .key("effect id", id)?;
                let Answer { json, view } = client.get::<EffectView>(&route).await?;
                Ok(Report {
                    json,
                    output: describe_effect(view),
                })
            }
        }
    }

    async fn workflows(&self, client: &Client) -> Result<Report> {
        let Answer { json, view } = client
            .list::<WorkflowView>(&client.tenant.at("workflows"), self.list_limit)
            .await?;
        let rows = view.into_iter().map(|item| {
            let paused = item.paused.map(|_| "paused".to_owned());
            let shadow = item
                .shadow
                .map(|it| format!("shadowed by version {}", it.version));
            let notes = join(paused.into_iter().chain(shadow));
            [
                item.name,
                item.version.to_string(),
                when(item.activated_at),
                notes,
            ]
        });
        let mut output = Output::new();
        output
            .table(["WORKFLOW", "VERSION", "ACTIVATED", "NOTES"], rows)
            .or_else(format!(
                "The tenant {} has no workflows.",
                quote(&client.tenant_name)
            ));
        Ok(Report { json, output })
    }

    async fn versions(&self, client: &Client, workflow: &str) -> Result<Report> {
        let route = client.workflow(workflow)?.at("versions");
        let Answer { json, view } = client.list::<VersionView>(&route, self.list_limit).await?;
        let rows = view.into_iter().map(|item| {
            let version = match (item.active, item.shadow) {
                (true, _) => format!("{} (active)", item.version),
                (_, true) => format!("{} (shadow)", item.version),
                _ => item.version.to_string(),
            };
            [
                version,
                when(item.uploaded_at),
                item.bytes.to_string(),
                item.digest,
            ]
        });
        let mut output = Output::new();
        output.table(["VERSION", "UPLOADED", "BYTES", "DIGEST"], rows);
        Ok(Report { json, output })
    }

    async fn instances(&self, client: &Client, workflow: &str) -> Result<Report> {
        let route = client.workflow(workflow)?.at("instances");
        let route = route
            .query("state", self.state.as_ref())
            .query("status", self.status.as_ref());
        let Answer { json, view } = client
            .list::<InstanceSummary>(&route, self.list_limit)
            .await?;
        let rows = view.into_iter().map(|item| {
            [
                item.key,
                item.state,
                item.status.to_owned(),
                item.revision.to_string(),
                when(item.updated_at),
            ]
        });
        let such = if self.state.is_some() || self.status.is_some() {
            " such"
        } else {
            ""
        };
        let mut output = Output::new();
        output
            .table(["KEY", "STATE", "STATUS", "REVISION", "UPDATED"], rows)
            .or_else(format!(
                "The workflow {} has no{such} instances.",
                quote(workflow)
            ));
        Ok(Report { json, output })
    }

    async fn instance(&self, client: &Client, route: &Route) -> Result<Report> {
        let waiting = self.wait_for.add_to(route.clone());
        let (instance, tag) = client.get_tagged::<InstanceView>(&waiting).await?;
        let members: u64 = instance.view.groups.iter().map(|it| it.declared).sum();
        let is_cut = !self.all && members > LATEST_OF_FAN_OUT;
        let effects = if is_cut {
            latest_effects(client, route).await?
        } else {
            let all = ListLimit::default();
            client.list(&route.at("effects"), all).await?
        };
        let mut json = instance.json.tree();
        json.set("/etag", Json::of(&tag).tree()).ok();
        if let Some(items) = effects.json.tree().at("/items") {
            json.set("/effects", items.clone()).ok();
        }

        let mut effects = effects.view;
        let ended = effects.iter().filter(|effect| has_ended(effect)).count();
        let hidden = if self.all {
            0
        } else {
            ended.saturating_sub(LATEST_ENDED)
        };
        effects
            .extract_if(.., |effect| has_ended(effect))
            .take(hidden)
            .for_each(drop);

        let mut output = describe_instance(&instance.view);
        if instance.view.status == "blocked"
            && let Some(data) = blocking_data(client, route).await?
        {
            output
                .gap()
                .line("Data of the event")
                .line(format!("  {}", compact(&data)));
            json.set("/stall/event/data", data.tree()).ok();
        }
        effects_table(&mut output, effects);
        if is_cut {
            output.line("--all adds the older effects, and `stateward members` lists a group's.");
        } else if hidden > 0 {
            output.line(format!(
                "--all adds {} that ended.",
                count(hidden as u64, "older effect")
            ));
        }
        let json = json.json();
        self.wait_for
            .conclude(&instance.json, Report { json, output })
    }
}

/// The data of the first event in the inbox, which only an admin is given.
async fn blocking_data(client: &Client, instance: &Route) -> Result<Option<Json>> {
    let route = instance.at("inbox").query("limit", Some(1));
    let page = client.get::<Page<WaitingEvent>>(&route).await?.view;
    Ok(page.items.into_iter().find_map(|event| event.data))
}

/// Oldest first, as the whole list is.
async fn latest_effects(client: &Client, instance: &Route) -> Result<Answer<Vec<EffectView>>> {
    let route = instance
        .at("effects")
        .query("order", Some("newest"))
        .query("limit", Some(LATEST_OF_FAN_OUT));
    let mut page = client.get::<Page<Json>>(&route).await?.view;
    page.items.reverse();
    Ok(Answer {
        view: page.items.iter().map(read).collect::<Result<_>>()?,
        json: Json::of(&page),
    })
}

fn has_ended(effect: &EffectView) -> bool {
    matches!(
        effect.status,
        "succeeded" | "failed" | "stale" | "cancelled"
    )
}
