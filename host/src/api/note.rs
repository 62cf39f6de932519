//! Notes: policy that people write and workflows read.

use schemars::JsonSchema;
use serde::Serialize;
use stateward_rules::{Json, Time, name};
use stateward_store::{NoteRecord, StoredNote};

use super::etags::{Tagged, tag_of};
use crate::{Error, Page, PageRequest, Result, Tenant};

/// One version of a note.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct NoteView {
    /// Its name.
    pub name: String,
    /// Rises with each change, and is never used again.
    pub version: u64,
    /// What workflows read.
    pub value: Json,
    /// Who wrote it.
    pub by: String,
    /// When.
    pub at: Time,
}

impl Tagged for NoteView {
    fn etag(&self) -> String {
        tag_of(self)
    }
}

impl Tenant {
    /// The notes as they are now, by name.
    pub async fn notes(&self, page: &PageRequest) -> Result<Page<NoteView>> {
        self.config().await?;
        let found = self
            .engine
            .store()
            .notes(&self.name, &page.after()?, page.to_fetch()?)
            .await?;
        Ok(page.by_name(found, |note| &note.name).map(view))
    }

    /// One note as it is now.
    pub async fn note(&self, name: &str) -> Result<NoteView> {
        self.config().await?;
        let note = if name.contains('\0') {
            None
        } else {
            self.engine.store().note(&self.name, name).await?
        };
        note.map(view).ok_or_else(|| Error::not_found("note", name))
    }

    /// A note's last 100 versions, newest first.
    pub async fn note_versions(&self, name: &str, page: &PageRequest) -> Result<Page<NoteView>> {
        self.note(name).await?;
        let found = self
            .engine
            .store()
            .note_versions(&self.name, name, page.before_number()?, page.to_fetch()?)
            .await?;
        Ok(page.by_number(found, |note| note.version).map(view))
    }

    /// Makes `value` the note's next version, unless it says the same as the current one. Effects
    /// that rest on an earlier version become stale.
    pub async fn put_note(&self, name: &str, value: &Json) -> Result<NoteView> {
        let config = self.config().await?;
        let most = config.limits.resources;
        let store = self.engine.store();
        let record = self.note_record(name, value).await?;
        let is_same = |note: &StoredNote| {
            note.record.value.tree().canonical() == record.value.tree().canonical()
        };
        if let Some(same) = store.note(&self.name, name).await?.filter(is_same) {
            let same = view(same);
            self.precondition.check("note", name, Some(same.etag()))?;
            return Ok(same);
        }
        self.engine
            .check_storage(&config, value.as_str().len())
            .await?;
        let audit = |version| {
            self.audit_entry("put", format!("notes/{name}"), format!("version {version}"))
        };
        let check = |current| self.check_note_precondition(name, current);
        let version = store
            .add_note_version(&self.name, name, &record, most, check, audit)
            .await?;
        Ok(view(StoredNote {
            name: name.to_owned(),
            version,
            record,
        }))
    }

    /// Removes a note, with all its versions.
    pub async fn delete_note(&self, name: &str) -> Result<()> {
        self.note(name).await?;
        let audit = self.audit_entry("delete", format!("notes/{name}"), String::new());
        let check = |current| self.check_note_precondition(name, Some(current));
        let found = self
            .engine
            .store()
            .delete_note(&self.name, name, check, audit)
            .await?;
        found
            .then_some(())
            .ok_or_else(|| Error::not_found("note", name))
    }

    /// Checks a note as [`Self::put_note`] does. Its version is 0, since nothing is stored.
    #[cfg(feature = "http")]
    pub(crate) async fn check_note(&self, name: &str, value: &Json) -> Result<NoteView> {
        let record = self.note_record(name, value).await?;
        let current = self.engine.store().note(&self.name, name).await?;
        self.check_note_precondition(name, current)?;
        Ok(view(StoredNote {
            name: name.to_owned(),
            version: 0,
            record,
        }))
    }

    fn check_note_precondition(&self, name: &str, current: Option<StoredNote>) -> Result<()> {
        let tag = current.map(|note| view(note).etag());
        self.precondition.check("note", name, tag)
    }

    async fn note_record(&self, name: &str, value: &Json) -> Result<NoteRecord> {
        let limits = &self.config().await?.limits;
        name::check("note", name).map_err(Error::invalid)?;
        if value.as_str().len() as u64 > limits.payload_bytes {
            return Err(Error::too_large("the note", limits.payload_bytes));
        }
        let value = Json::parse(value.as_str(), limits.depth()).map_err(Error::invalid)?;
        Ok(NoteRecord {
            value,
            by: self.caller.subject().to_owned(),
            at: self.engine.clock().now(),
        })
    }
}

fn view(
    StoredNote {
        name,
        version,
        record: NoteRecord { value, by, at },
    }: StoredNote,
) -> NoteView {
    NoteView {
        name,
        version,
        value,
        by,
        at,
    }
}
