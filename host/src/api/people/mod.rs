//! A tenant's people and their groups.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use stateward_engine::operations::people::GivenPerson;
use stateward_engine::{
    catalog::Config,
    operations::people::{self, Stored},
    person::PersonRecord,
};
use stateward_store::Kind;

use super::{
    etags::{Tagged, tag_of},
    searchable,
    token::known_roles,
};
use crate::{Error, Page, PageRequest, Result, Role, Tenant};

/// Someone who approves, takes on tasks, or signs in.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PersonView {
    /// The name that they approve and accept under.
    pub subject: String,
    /// Where their notifications go.
    pub email: Option<String>,
    /// The groups that they are in, without `group:`.
    pub groups: Vec<String>,
    /// What they may do by a link or after signing in. A token has roles of its own.
    #[serde(deserialize_with = "known_roles")]
    pub roles: Vec<Role>,
}

impl Tagged for PersonView {
    fn etag(&self) -> String {
        tag_of(self)
    }
}

/// What putting or removing a person did.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct PersonChange {
    /// The person as they now are, or as they were before their removal.
    #[serde(flatten)]
    pub person: PersonView,
    /// What is allowed, and probably not meant.
    pub warnings: Vec<String>,
    /// How many tokens a removal revoked.
    pub revoked_tokens: u64,
    /// How many unfinished tasks have lost their owner or an approval so far.
    pub reopened_tasks: u64,
    /// How many unsent effects have gone stale so far, because an approval of theirs was revoked.
    pub stale_effects: u64,
    /// Whether the host is still going through the tasks, and may reopen more.
    pub reviewing: bool,
}

/// Which people to list. The default is all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PersonQuery {
    /// Only the members of this group.
    pub group: Option<String>,
    /// Only those with this text in their subject or mail address, in any letter case.
    pub text: Option<String>,
}

impl Tenant {
    /// Adds a person, or replaces all that is said about them. If they lose a group or the role
    /// `operate`, the approvals and tasks that rested on it are revoked and reopened.
    ///
    /// ```no_run
    /// # async fn example(acme: stateward::Tenant) -> stateward::Result<()> {
    /// let mut dana = stateward::GivenPerson::default();
    /// dana.email = Some("dana@acme.example".into());
    /// dana.groups = vec!["finance".into()];
    /// acme.put_person("dana", &dana).await?;
    /// # Ok(()) }
    /// ```
    pub async fn put_person(&self, subject: &str, given: &GivenPerson) -> Result<PersonChange> {
        let tenant = self.config().await?.tenant.clone();
        let check = |config: &Config| self.check_person_tag(config, subject);
        let stored = people::put(&self.engine, &tenant, &self.caller, subject, given, check);
        Ok(change(subject, stored.await?))
    }

    /// What [`Self::put_person`] would store. It stores nothing, and counts no tasks.
    pub async fn check_person(&self, subject: &str, given: &GivenPerson) -> Result<PersonChange> {
        let config = self.config().await?;
        self.check_person_tag(&config, subject)?;
        let checked = people::check(&self.engine, &config, &self.caller, subject, given)?;
        Ok(change(subject, checked))
    }

    /// Removes a person, revokes their tokens and unused approvals, and reopens their tasks.
    pub async fn remove_person(&self, subject: &str) -> Result<PersonChange> {
        let tenant = self.config().await?.tenant.clone();
        let check = |config: &Config| self.check_person_tag(config, subject);
        let removed = people::remove(&self.engine, &tenant, &self.caller, subject, check);
        Ok(change(subject, removed.await?))
    }

    /// One person.
    pub async fn person(&self, subject: &str) -> Result<PersonView> {
        let config = self.config().await?;
        let found = config.people.get(subject).map(|it| view(subject, it));
        found.ok_or_else(|| Error::not_found("person", subject))
    }

    /// The people, by subject.
    pub async fn people(
        &self,
        query: &PersonQuery,
        page: &PageRequest,
    ) -> Result<Page<PersonView>> {
        let config = self.config().await?;
        let group = query.group.as_deref().map(people::group_name).transpose()?;
        let text = searchable("text to find", &query.text)?.map(str::to_lowercase);
        let is_wanted = |(subject, person): &(&String, &PersonRecord)| {
            let mut texts = person.email.iter().chain([*subject]);
            group.is_none_or(|group| person.membership.groups.contains_key(group))
                && (text.as_ref())
                    .is_none_or(|text| texts.any(|it| it.to_lowercase().contains(text)))
        };
        let wanted = config.people.iter().filter(is_wanted);
        let wanted = BTreeMap::from_iter(wanted.map(|(subject, it)| (subject.clone(), it)));
        page.of_map(&wanted, |subject, person| view(subject, person))
    }

    fn check_person_tag(&self, config: &Config, subject: &str) -> Result<()> {
        let tag = match config.people.get(subject) {
            Some(person) => Some(view(subject, person).etag()),
            // If this host cannot read it, no tag that it gave out matches.
            None => config.record(Kind::Person, subject).map(tag_of),
        };
        self.precondition.check("person", subject, tag)
    }
}

fn view(subject: &str, person: &PersonRecord) -> PersonView {
    PersonView {
        subject: subject.to_owned(),
        email: person.email.clone(),
        groups: person.membership.groups.keys().cloned().collect(),
        roles: person.roles.iter().copied().collect(),
    }
}

fn change(subject: &str, stored: Stored) -> PersonChange {
    PersonChange {
        person: view(subject, &stored.record),
        warnings: stored.warnings,
        revoked_tokens: stored.revoked_tokens,
        reopened_tasks: stored.reviewed.reopened_tasks,
        stale_effects: stored.reviewed.stale_effects,
        reviewing: stored.reviewed.is_unfinished,
    }
}
