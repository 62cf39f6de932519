//! Fanning out over many effects, and joining them.
//!
//! ```
//! # use stateward_sdk::prelude::*;
//! # #[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
//! # enum State { Inviting, Done }
//! # #[derive(Serialize, JsonSchema)]
//! # struct Invite { to: String }
//! # impl Effect for Invite { const KIND: &str = "invite"; const CONNECTOR: &str = "mail"; }
//! fn invite(step: &mut Step<State>, guests: Vec<String>, mail: Emit<Invite>) {
//!     let invitations = step.group("invitations");
//!     for to in guests {
//!         mail.declare(to.clone(), Invite { to }).group(&invitations);
//!     }
//! }
//!
//! fn joined(_: &mut Step<State>, joined: group::Joined) -> Result<State> {
//!     println!("{} were not invited", joined.failed + joined.stale + joined.cancelled);
//!     Ok(State::Done)
//! }
//! ```

use std::rc::Rc;

use serde::Deserialize;

use crate::{
    context::Context,
    error::{Result, Subject},
    json,
    signature::{Signature, Trigger},
};

/// A group of effects, from [`Step::group`](crate::Step::group). It closes with this step, unless
/// [`more`](Self::more) is called.
pub struct Group {
    pub(crate) name: String,
    context: Rc<Context>,
}

impl Group {
    pub(crate) fn new(name: String, context: Rc<Context>) -> Self {
        context.options.borrow_mut().groups.insert(name.clone());
        Self { name, context }
    }

    /// Keeps the group open. The host sends [`More`] when there is room for further members.
    pub fn more(&self) {
        let mut options = self.context.options.borrow_mut();
        options.more.insert(self.name.clone());
    }
}

/// Every member of a closed group has ended. An edge on this also takes the members' endings.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Joined {
    /// The group's name.
    pub group: String,
    /// How many members succeeded.
    pub succeeded: u64,
    /// How many failed.
    pub failed: u64,
    /// How many became stale.
    pub stale: u64,
    /// How many were cancelled.
    pub cancelled: u64,
}

impl Trigger for Joined {
    const ON: &'static [&'static str] = &["host", "joined"];

    fn describe(signature: &mut Signature) {
        signature.requires = Some("groups");
    }

    fn decode(data: &str) -> Result<Self> {
        Ok(json::decode(data, Subject::HostEvent)?)
    }
}

/// A group that was kept open has room. It closes with this step, unless that asks for more again.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct More {
    /// The group's name.
    pub group: String,
    /// How many members it has had so far.
    pub declared: u64,
}

impl Trigger for More {
    const ON: &'static [&'static str] = &["host", "more"];

    fn describe(signature: &mut Signature) {
        signature.requires = Some("groups");
    }

    fn decode(data: &str) -> Result<Self> {
        Ok(json::decode(data, Subject::HostEvent)?)
    }
}
