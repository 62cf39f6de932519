//! The file of records and answers. It is read again whenever it is used, and a broken one leaves
//! the last good one.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use serde::Deserialize;
use stateward::Tenant;
use stateward_rules::{
    Json, NOTES,
    json::{self, MAX_DEPTH},
    name::quote,
};

use crate::{
    failure::{Failure, Result},
    input,
    terminal::{self, say},
};

#[derive(Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    expecting = "an object with `records`, `answers` and `declines`"
)]
pub struct Content {
    /// By source, and then by key.
    pub records: BTreeMap<String, BTreeMap<String, Json>>,
    /// By effect kind.
    pub answers: BTreeMap<String, Json>,
    /// The bodies with which providers refuse effects, by kind. They go before `answers`.
    pub declines: BTreeMap<String, Json>,
}

pub struct Facts {
    path: PathBuf,
    is_required: bool,
    last: Mutex<LastRead>,
    /// The notes that came from this file, as they were stored.
    notes: Mutex<BTreeMap<String, Json>>,
}

struct LastRead {
    /// The text, or why there was none.
    seen: std::result::Result<String, String>,
    good: Arc<Content>,
}

impl Facts {
    pub fn open(path: PathBuf, is_required: bool) -> Result<Self> {
        let text = text(&path, is_required)?;
        let last = LastRead {
            good: Arc::new(parse(&path, &text)?),
            seen: Ok(text),
        };
        Ok(Self {
            path,
            is_required,
            last: Mutex::new(last),
            notes: Mutex::default(),
        })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn current(&self) -> Arc<Content> {
        let mut last = self.last.lock();
        let seen = text(&self.path, self.is_required).map_err(|failure| failure.detail);
        if seen != last.seen {
            match seen
                .clone()
                .map_err(Failure::usage)
                .and_then(|text| parse(&self.path, &text))
            {
                Ok(content) => {
                    last.good = Arc::new(content);
                    say(format!("Read {} again.", input::title(&self.path)));
                }
                Err(failure) => terminal::tell(
                    &failure
                        .hint("until it is mended, the facts stay as they were")
                        .output(),
                ),
            }
            last.seen = seen;
        }
        last.good.clone()
    }

    /// The host keeps notes itself, so those in the file are copied there.
    pub async fn store_notes(&self, tenant: &Tenant) {
        let notes = self
            .current()
            .records
            .get(NOTES)
            .cloned()
            .unwrap_or_default();
        let before = std::mem::replace(&mut *self.notes.lock(), notes.clone());
        for name in before.keys().filter(|name| !notes.contains_key(*name)) {
            tenant.delete_note(name).await.ok();
        }
        for (name, note) in notes
            .iter()
            .filter(|(name, note)| before.get(*name) != Some(note))
        {
            if let Err(error) = tenant.put_note(name, note).await {
                terminal::warn(&[format!(
                    "the note {} was not stored: {}",
                    quote(name),
                    error.detail()
                )]);
            }
        }
    }
}

fn text(path: &Path, is_required: bool) -> Result<String> {
    if is_required || path.exists() {
        input::text(path)
    } else {
        Ok("{}".into())
    }
}

fn parse(path: &Path, text: &str) -> Result<Content> {
    let unusable = |problem: String| {
        Failure::usage(format!("{} cannot be used: {problem}", input::title(path)))
    };
    let content: Content = Json::parse(text, MAX_DEPTH)
        .and_then(|file| json::read(&file))
        .map_err(unusable)?;
    match content
        .records
        .keys()
        .find(|source| source.contains(':') && *source != NOTES)
    {
        Some(source) => Err(unusable(format!(
            "the host keeps {} itself; write to it through the API",
            quote(source)
        ))),
        None => Ok(content),
    }
}
