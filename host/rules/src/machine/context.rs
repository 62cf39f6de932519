//! What the driver tells the machine about its surroundings.

use crate::{Active, Directory, Limits, Pauses, Span, Time};

/// What surrounds an input.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub workflow: &'a Active,
    pub limits: &'a Limits,
    /// Workflow time: timers, backoff, expiry and windows.
    pub now: Time,
    /// Real time: deadlines, `settle` and `honoured_for`.
    pub real_now: Time,
    /// Fresh random bits, for ids and jitter.
    pub entropy: u64,
    /// Whether the token with this id has been revoked.
    pub is_revoked: &'a (dyn Fn(&str) -> bool + Sync),
    pub directory: &'a Directory,
}

/// What a real host adds to a [`Context`].
#[derive(Clone, Copy)]
pub struct Hosting<'a> {
    /// Sets this instance apart from every other, on any host. It goes into its effects' ids.
    pub scope: [&'a str; 4],
    /// The last restore of the host's database.
    pub restore: Option<Restore>,
    pub workflow: &'a str,
    pub pauses: &'a Pauses,
}

/// The history that a database has lost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Restore {
    /// Counts the restores of this database, from 1.
    pub number: u32,
    /// The last moment that it knows of, in real time.
    pub since: Time,
    /// The same in workflow time. A manual clock may have been moved anywhere, so there it is the
    /// end of time.
    pub workflow_since: Time,
    /// When an operator released sending, in real time. `None` while it is held.
    pub released_at: Option<Time>,
}

impl Restore {
    /// How long after the backup a timer that is set for `at` fires.
    pub(crate) fn delay_of(self, at: Time) -> Span {
        at.since(self.workflow_since).min(Span::MAX)
    }
}
