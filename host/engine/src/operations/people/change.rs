//! Putting and removing a person. Each raises the tenant's epoch, so no approval and no attempt
//! commits on what a person has lost once the change has been answered.

use stateward_base::{Error, Result};
use stateward_rules::{
    Json, is_same_person,
    name::{list, quote},
};
use stateward_store::{Edit, Kind, encode};

use super::{
    given::{GivenPerson, check_subject, spelling},
    review::{self, Reviewed},
    warnings::warnings,
};
use crate::{
    access::Caller,
    catalog::Config,
    engine::Engine,
    person::{Account, PersonRecord},
};

/// What putting or removing a person did.
#[derive(Default)]
pub struct Stored {
    /// The person as they now are, or as they were before their removal.
    pub record: PersonRecord,
    pub warnings: Vec<String>,
    pub revoked_tokens: u64,
    pub reviewed: Reviewed,
}

/// The edits of one commit, which may change any number of people.
#[derive(Default)]
pub struct Changes {
    pub edits: Vec<Edit>,
    /// Whether someone loses something that a task may rest on.
    is_loss: bool,
    removed: Option<String>,
}

impl Changes {
    /// Adds the edits that put a person, if that changes them. `account` replaces theirs.
    pub fn put(
        &mut self,
        engine: &Engine,
        config: &Config,
        caller: &Caller,
        subject: &str,
        given: &GivenPerson,
        account: Option<Account>,
    ) -> Result<PersonRecord> {
        check_subject(subject)?;
        let old = config.people.get(subject);
        let mut record = given.record(subject, old, &engine.services.system)?;
        record.account = account.or(record.account);
        let exists = config.record(Kind::Person, subject).is_some();
        if !exists {
            admit(config, subject)?;
        }
        if old != Some(&record) {
            let path = Kind::Person.path(subject);
            let entry = engine.audit_entry(caller, "put", path, describe(&record, old));
            let put = Edit::Put(Kind::Person, subject.to_owned(), encode(&record));
            self.edits.extend([put, Edit::Audit(entry)]);
        }
        let has_lost = |old: &PersonRecord| {
            let mut groups = old.membership.groups.keys();
            old.membership.id != record.membership.id
                || groups.any(|group| !record.membership.groups.contains_key(group))
        };
        self.is_loss |= old.map_or(exists, has_lost);
        Ok(record)
    }
}

/// Stores the changes that `plan` makes of the current configuration, and then reviews the tasks if
/// someone has lost something.
pub async fn configure<T>(
    engine: &Engine,
    tenant: &str,
    plan: impl Fn(&Config, &mut Changes) -> Result<T>,
) -> Result<(T, Reviewed)> {
    loop {
        let config = engine.catalog.current(tenant).await?;
        let mut changes = Changes::default();
        let planned = plan(&config, &mut changes)?;
        if changes.edits.is_empty() {
            return Ok((planned, Reviewed::default()));
        }
        let review = match changes.is_loss {
            true => Some(review::begin(engine, &config, changes.removed).await?),
            false => None,
        };
        let edits = changes.edits;
        let services = engine.services.clone();
        let begun = review.clone();
        let write = async move {
            let store = &services.store;
            store
                .configure_people(&config.tenant, config.epoch, edits, begun)
                .await
        };
        if engine.catalog.change(tenant, write).await? {
            let reviewed = match review {
                Some(review) => review::take_turn(engine, tenant, &review).await,
                None => Reviewed::default(),
            };
            return Ok((planned, reviewed));
        }
    }
}

/// `precondition` is asked about the configuration that it changes.
pub async fn put(
    engine: &Engine,
    tenant: &str,
    caller: &Caller,
    subject: &str,
    given: &GivenPerson,
    precondition: impl Fn(&Config) -> Result<()>,
) -> Result<Stored> {
    let plan = |config: &Config, changes: &mut Changes| {
        precondition(config)?;
        let record = changes.put(engine, config, caller, subject, given, None)?;
        Ok(with_warnings(config, subject, record))
    };
    let (stored, reviewed) = configure(engine, tenant, plan).await?;
    Ok(Stored { reviewed, ..stored })
}

/// What [`put`] would store. It looks at no task.
pub fn check(
    engine: &Engine,
    config: &Config,
    caller: &Caller,
    subject: &str,
    given: &GivenPerson,
) -> Result<Stored> {
    let record = Changes::default().put(engine, config, caller, subject, given, None)?;
    Ok(with_warnings(config, subject, record))
}

fn with_warnings(config: &Config, subject: &str, record: PersonRecord) -> Stored {
    Stored {
        warnings: warnings(config, subject, &record),
        record,
        ..Stored::default()
    }
}

/// Also revokes the tokens with their subject, with which they could otherwise go on.
pub async fn remove(
    engine: &Engine,
    tenant: &str,
    caller: &Caller,
    subject: &str,
    precondition: impl Fn(&Config) -> Result<()>,
) -> Result<Stored> {
    let deletion = |kind: Kind, name: &str, detail: String| {
        let entry = engine.audit_entry(caller, "delete", kind.path(name), detail);
        [Edit::Delete(kind, name.to_owned()), Edit::Audit(entry)]
    };
    let plan = |config: &Config, changes: &mut Changes| {
        if config.record(Kind::Person, subject).is_none() {
            return Err(Error::not_found("person", subject));
        }
        precondition(config)?;
        changes.is_loss = true;
        changes.removed = Some(subject.to_owned());
        let edits = &mut changes.edits;
        edits.extend(deletion(Kind::Person, subject, String::new()));
        let mut revoked_tokens = 0;
        for (id, token) in &config.tokens {
            if is_same_person(&token.subject, subject) {
                let detail = format!("with the removal of {}", quote(subject));
                edits.extend(deletion(Kind::Token, id, detail));
                revoked_tokens += 1;
            }
        }
        Ok(Stored {
            // One that only a later release can read is removed all the same.
            record: config.people.get(subject).cloned().unwrap_or_default(),
            revoked_tokens,
            ..Stored::default()
        })
    };
    let (stored, reviewed) = configure(engine, tenant, plan).await?;
    Ok(Stored { reviewed, ..stored })
}

fn admit(config: &Config, subject: &str) -> Result<()> {
    let known = spelling(config, subject);
    if known != subject {
        return Err(Error::conflict(format!(
            "the person {} differs from {} only in letter case, and would count as a second \
             approver; use that spelling",
            quote(known),
            quote(subject)
        )));
    }
    let count = config.records.get(&Kind::Person).map_or(0, |it| it.len());
    if count as u64 >= config.limits.people {
        return Err(Error::conflict(format!(
            "the tenant has reached its limit `people` of {}; remove someone, or ask the host's \
             operator to raise it",
            config.limits.people
        )));
    }
    Ok(())
}

/// For the audit trail. It leaves out the address, since an erasure never changes such an entry.
fn describe(record: &PersonRecord, old: Option<&PersonRecord>) -> String {
    let address = match (&record.email, old.and_then(|old| old.email.as_ref())) {
        (None, _) => "no mail address",
        (Some(new), Some(old)) if new == old => "the same mail address",
        (Some(_), _) => "a new mail address",
    };
    format!(
        "with {address}, the roles {} and the groups: {}",
        Json::of(&record.roles),
        list(record.membership.groups.keys())
    )
}
