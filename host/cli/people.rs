//! `stateward people`: lists, adds, edits and removes a tenant's people.

use clap::{Args, Subcommand};
use serde_json::json;
use stateward::PersonView;
use stateward_rules::{
    Json, group_named,
    json::Tree,
    name::{list, quote},
};

use crate::{
    client::{Answer, Client, ListLimit, member},
    failure::{Exit, Failure, Result},
    output::{Output, Report},
    route::{IfMatch, Route},
    terminal,
    text::{count, join},
};

#[derive(Args)]
pub struct People {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Args, Default, PartialEq)]
struct Filter {
    /// Only the members of this group
    #[arg(long)]
    group: Option<String>,
    /// Only those with this text in their subject or mail address
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,
    #[command(flatten)]
    list_limit: ListLimit,
}

#[derive(Subcommand)]
enum Action {
    /// List people (the default)
    List(Filter),
    /// Show one person
    Show { subject: String },
    /// Add a person
    Add {
        /// The name that they approve and accept under, such as their mail address
        subject: String,
        /// Where their notifications go [default: the subject, if that is a mail address]
        #[arg(long, value_name = "ADDRESS")]
        email: Option<String>,
        /// A group that they are in; may be repeated
        #[arg(long = "group", value_name = "GROUP")]
        groups: Vec<String>,
        /// admin, deploy, send, operate or read; separate several with commas [default: operate]
        #[arg(long = "role", value_name = "ROLE", value_delimiter = ',')]
        roles: Option<Vec<String>>,
    },
    /// Change a person's address, groups or roles, and keep the rest
    Edit(Edit),
    /// Remove a person, revoke their tokens and unused approvals, and reopen their tasks
    Remove {
        subject: String,
        #[command(flatten)]
        if_match: IfMatch,
    },
}

#[derive(Args)]
struct Edit {
    subject: String,
    /// Where their notifications go
    #[arg(long, value_name = "ADDRESS")]
    email: Option<String>,
    /// Put them in this group; may be repeated
    #[arg(long, value_name = "GROUP")]
    join: Vec<String>,
    /// Take them out of this group; may be repeated
    #[arg(long, value_name = "GROUP")]
    leave: Vec<String>,
    /// Replace their roles; separate several with commas
    #[arg(long = "role", value_name = "ROLE", value_delimiter = ',')]
    roles: Option<Vec<String>>,
    #[command(flatten)]
    if_match: IfMatch,
}

impl People {
    pub async fn run(self, client: &Client) -> Result<Report> {
        let Some(action) = self.action else {
            return self.filter.list(client).await;
        };
        if self.filter != Filter::default() {
            return Err(Failure::usage(
                "options go after the action that they are for",
            ));
        }
        match action {
            Action::List(filter) => filter.list(client).await,
            Action::Show { subject } => show(client, &subject).await,
            Action::Add {
                subject,
                email,
                groups,
                roles,
            } => {
                let route = route(client, &subject)?.if_absent();
                client.ensure_tenant().await?;
                let body = json!({ "email": email, "groups": groups, "roles": roles });
                let hint = |failure: Failure| match failure.is_outdated() {
                    true => failure.hint("change them with `stateward people edit`"),
                    false => failure,
                };
                let answer = client.put(&route, &body).await.map_err(hint)?;
                Ok(report("Added", answer))
            }
            Action::Edit(edit) => edit.run(client).await,
            Action::Remove { subject, if_match } => {
                let route = route(client, &subject)?.if_match(if_match.tag());
                let answer = client.delete_reporting(&route.flag("report", true)).await?;
                Ok(report("Removed", answer))
            }
        }
    }
}

impl Filter {
    async fn list(self, client: &Client) -> Result<Report> {
        let nobody = match self.group.is_some() || self.search.is_some() {
            true => "Nobody matches.",
            false => "There are no people. Add one with `stateward people add`.",
        };
        let people = client.tenant.at("people");
        let route = people.query("group", self.group).query("q", self.search);
        let Answer { json, view } = client.list::<PersonView>(&route, self.list_limit).await?;
        let tree = json.tree();
        let rows = view.into_iter().enumerate().map(|(index, person)| {
            [
                person.subject,
                person.email.unwrap_or_default(),
                join(roles(&tree, &format!("/items/{index}"))),
                join(person.groups),
            ]
        });
        let mut output = Output::new();
        output
            .table(["SUBJECT", "EMAIL", "ROLES", "GROUPS"], rows)
            .or_else(nobody);
        Ok(Report { json, output })
    }
}

impl Edit {
    /// It stores only over the person as it read them, so it undoes nobody else's edit.
    async fn run(self, client: &Client) -> Result<Report> {
        let route = route(client, &self.subject)?;
        let (Answer { json, view }, tag) = client.get_tagged::<PersonView>(&route).await?;
        let mut groups = view.groups;
        for typed in &self.leave {
            let group = group_named(typed).unwrap_or(typed);
            // A misspelt name would leave them able to approve.
            let Some(at) = groups.iter().position(|it| it == group) else {
                let subject = quote(&self.subject);
                let detail = format!("{subject} is not in the group {}", quote(group));
                let failure = Failure::new(Exit::Conflict, detail);
                return Err(failure.hint(format!("their groups: {}", list(&groups))));
            };
            groups.remove(at);
        }
        groups.extend(self.join);
        let body = json!({
            "email": self.email.or(view.email),
            "groups": groups,
            "roles": self.roles.unwrap_or_else(|| roles(&json.tree(), "")),
        });
        let route = route.if_match(self.if_match.tag().or(tag));
        Ok(report("Stored", client.put(&route, &body).await?))
    }
}

fn route(client: &Client, subject: &str) -> Result<Route> {
    client.tenant.at("people").key("subject", subject)
}

/// As they were sent, since the view has only the roles that this release knows.
fn roles(answer: &Tree, person: &str) -> Vec<String> {
    member(answer, &format!("{person}/roles"))
}

async fn show(client: &Client, subject: &str) -> Result<Report> {
    let route = route(client, subject)?;
    let (Answer { json, view }, tag) = client.get_tagged::<PersonView>(&route).await?;
    let mut tree = json.tree();
    let mut output = Output::new();
    output.fields([
        ("Subject", view.subject),
        ("Email", view.email.unwrap_or_default()),
        ("Groups", join(view.groups)),
        ("Roles", join(roles(&tree, ""))),
    ]);
    tree.set("/etag", tag.map_or(Tree::Null, Tree::String)).ok();
    Ok(Report {
        json: tree.json(),
        output,
    })
}

fn report(verb: &str, Answer { json, view }: Answer<PersonView>) -> Report {
    terminal::warn(&member::<Vec<String>>(&json.tree(), "/warnings"));
    let mut output = Output::of(format!("{verb} {}.", quote(&view.subject)));
    consequences(&json, &mut output);
    Report { json, output }
}

/// Adds what a change to a person did to tokens, tasks and effects.
pub fn consequences(change: &Json, output: &mut Output) {
    let change = change.tree();
    for (verb, noun, pointer) in [
        ("Revoked", "token", "/revoked_tokens"),
        ("Reopened", "task", "/reopened_tasks"),
        ("Stopped", "approved effect", "/stale_effects"),
    ] {
        let number: u64 = member(&change, pointer);
        if number > 0 {
            output.line(format!("{verb} {}.", count(number, noun)));
        }
    }
    if member(&change, "/reviewing") {
        output.line("The host is still going through the tasks, and may reopen more.");
    }
}
