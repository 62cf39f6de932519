//! Lists, a page at a time.

use std::{collections::BTreeMap, ops::Bound};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_store::{Fetched, PageCursor, encode};

use crate::{Error, Result};

/// Which page of a list is wanted. The default is the first 100 items.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PageRequest {
    /// From 1 to 1,000. A page of large items has fewer: it ends at about 4 MiB.
    pub limit: Option<u64>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// Turns round a list that is oldest first: history, effects, tasks or the audit trail. Other
    /// lists ignore it.
    pub newest_first: bool,
}

/// A part of a list.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
#[non_exhaustive]
pub struct Page<T> {
    /// The items, in the list's order.
    pub items: Vec<T>,
    /// The cursor of the next page, unless this is the last.
    pub next: Option<String>,
}

impl PageRequest {
    pub(crate) const USUAL: u64 = 100;
    pub(crate) const LARGEST: u64 = 1000;
    /// Of a page's records, unless its first alone has more.
    pub(crate) const MOST_BYTES: u64 = stateward_store::MOST_PAGE_BYTES;

    /// The page of up to `limit` items that follows `cursor`, or the first.
    pub fn new(limit: u64, cursor: Option<String>) -> Self {
        Self {
            limit: Some(limit),
            cursor,
            newest_first: false,
        }
    }

    /// One more than the limit, which shows whether there is another page.
    pub(crate) fn to_fetch(&self) -> Result<u64> {
        Ok(self.limit()? + 1)
    }

    pub(crate) fn limit(&self) -> Result<u64> {
        match self.limit.unwrap_or(Self::USUAL) {
            limit @ 1..=Self::LARGEST => Ok(limit),
            _ => Err(Error::invalid(format!(
                "`limit` must be from 1 to {}",
                Self::LARGEST
            ))),
        }
    }

    /// The name that this page comes after. It travels in hexadecimal, so a cursor is safe anywhere
    /// in a URL.
    pub(crate) fn after(&self) -> Result<String> {
        let name = hex::decode(self.cursor.as_deref().unwrap_or_default())
            .ok()
            .and_then(|bytes| String::from_utf8(bytes).ok());
        name.filter(|name| !name.contains('\0'))
            .ok_or_else(bad_cursor)
    }

    pub(crate) fn after_number(&self) -> Result<u64> {
        self.cursor
            .as_deref()
            .map_or(Ok(0), str::parse)
            .map_err(|_| bad_cursor())
    }

    pub(crate) fn numeric_cursor(&self) -> Result<PageCursor> {
        if self.newest_first {
            self.before_number().map(PageCursor::Before)
        } else {
            self.after_number().map(PageCursor::After)
        }
    }

    /// For a list that runs from the highest number down.
    pub(crate) fn before_number(&self) -> Result<u64> {
        self.cursor
            .as_deref()
            .map_or(Ok(u64::MAX), str::parse)
            .map_err(|_| bad_cursor())
    }

    /// The page within `fetched`, which is ordered by `name`.
    pub(crate) fn by_name<T>(
        &self,
        fetched: impl Into<Fetched<T>>,
        name: impl Fn(&T) -> &str,
    ) -> Page<T> {
        self.cut(fetched.into(), |item| hex::encode(name(item)))
    }

    pub(crate) fn by_number<T>(
        &self,
        fetched: impl Into<Fetched<T>>,
        number: impl Fn(&T) -> u64,
    ) -> Page<T> {
        self.cut(fetched.into(), |item| number(item).to_string())
    }

    pub(crate) fn of_map<V, T: Serialize>(
        &self,
        map: &BTreeMap<String, V>,
        view: impl Fn(&str, &V) -> T,
    ) -> Result<Page<T>> {
        let limit = self.limit()? as usize;
        let mut items = Vec::new();
        let mut bytes = 0;
        let mut last = None;
        for (name, value) in map.range((Bound::Excluded(self.after()?), Bound::Unbounded)) {
            let item = view(name, value);
            bytes += encode(&item).len() as u64;
            if last.is_some() && (items.len() == limit || bytes > Self::MOST_BYTES) {
                return Ok(Page {
                    items,
                    next: last.map(hex::encode),
                });
            }
            items.push(item);
            last = Some(name);
        }
        Ok(Page { items, next: None })
    }

    /// The store was asked for one item more than is shown, to learn whether the list goes on.
    fn cut<T>(
        &self,
        Fetched { mut items, is_cut }: Fetched<T>,
        cursor: impl Fn(&T) -> String,
    ) -> Page<T> {
        let limit = self.limit.unwrap_or(Self::USUAL) as usize;
        let has_more = is_cut || items.len() > limit;
        items.truncate(limit);
        Page {
            next: items.last().filter(|_| has_more).map(cursor),
            items,
        }
    }
}

impl<T> Page<T> {
    pub(crate) fn map<U>(self, view: impl FnMut(T) -> U) -> Page<U> {
        Page {
            items: self.items.into_iter().map(view).collect(),
            next: self.next,
        }
    }
}

pub(super) fn bad_cursor() -> Error {
    Error::invalid("that `cursor` is not from this list; pass the `next` of its last page")
}
