//! Places in an instance's journal, and how a stream's client is given one.

use std::{fmt, str::FromStr};

use stateward_base::{Error, Result, short_hash};
use stateward_rules::name::quote;
use stateward_store::EntryKey;

/// The place after an entry. The default is the start of any journal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cursor {
    pub number: u64,
    /// Differs for the entry with this number in an instance that was erased and made again.
    check: u32,
}

impl Cursor {
    pub fn after(entry: EntryKey, salt: &str) -> Self {
        Self {
            number: entry.number,
            check: digest(salt, entry.position, entry.at.millis()),
        }
    }
}

/// Salted, since a position in the journal would tell how busy the other tenants are.
pub(super) fn digest(salt: &str, one: u64, other: u64) -> u32 {
    let hash = short_hash(&["watch", salt, &one.to_string(), &other.to_string()]);
    u128::from_be_bytes(hash) as u32
}

/// How far a stream has come. It means the same on every host.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StreamId {
    pub cursor: Cursor,
    /// The digest of the instance's position, if that has been told too.
    pub position: Option<u32>,
}

impl fmt::Display for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:08x}", self.cursor.number, self.cursor.check)?;
        self.position
            .map_or(Ok(()), |position| write!(f, "-{position:08x}"))
    }
}

impl FromStr for StreamId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).ok_or_else(|| {
            Error::invalid(format!(
                "{} is not the id of a stream's event; pass the last one that you got, or `0` for \
                 the whole history",
                quote(text)
            ))
        })
    }
}

impl StreamId {
    fn parse(text: &str) -> Option<Self> {
        if text == "0" {
            return Some(Self::default());
        }
        let hex = |part: &str| u32::from_str_radix(part, 16).ok();
        let mut parts = text.splitn(3, '-');
        let cursor = Cursor {
            number: parts.next()?.parse().ok()?,
            check: hex(parts.next()?)?,
        };
        let position = parts.next().and_then(hex);
        let id = Self { cursor, position };
        (id.to_string() == text && (cursor.number > 0 || cursor.check == 0)).then_some(id)
    }
}
