//! Which of a workflow's instances are wanted, and the order that they come in.

use stateward_base::Hash;
use stateward_rules::{Active, Condition, InstanceStatus};

use crate::commit::entries::field;

/// An instance is selected if it meets all that is given.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub tenant: &'a str,
    pub workflow: &'a str,
    pub active: &'a Active,
    pub state: Option<&'a str>,
    pub status: Option<InstanceStatus>,
    /// Of the key.
    pub prefix: Option<&'a str>,
    pub conditions: &'a [Condition],
}

/// An instance's place in a list. The default is before the first.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// In a list by a range, the instance's lowest value in that range. Otherwise it is empty.
    pub value: String,
    pub key: String,
}

/// An instance that is selected, or may be.
pub(super) struct Found {
    pub position: Position,
    pub instance: Vec<u8>,
}

/// How one request goes through a selection.
pub(super) struct Walk<'a> {
    pub selection: Selection<'a>,
    /// The range whose values come before the key in the order.
    pub order: Option<&'a Condition>,
    /// The names that the index by state may have for the selected state.
    pub stored_states: Vec<&'a str>,
    /// An activation's job has yet to rename states in that index, so only a record tells a state.
    pub is_renaming: bool,
}

impl<'a> Walk<'a> {
    /// `unfinished` is the generation of the first activation whose job is still to be done.
    pub fn new(
        selection: Selection<'a>,
        order: Option<&'a Condition>,
        unfinished: Option<u32>,
    ) -> Self {
        let former = unfinished.map(|since| selection.active.former_states(since));
        let former = Vec::from_iter(former.into_iter().flatten());
        // Former names come first, so that an instance which the job moves meanwhile is found.
        let renamed = former
            .iter()
            .filter(|(_, now)| Some(*now) == selection.state);
        let stored_states = renamed.map(|(old, _)| *old).chain(selection.state);
        Self {
            selection,
            order,
            stored_states: stored_states.collect(),
            is_renaming: !former.is_empty(),
        }
    }
}

impl Selection<'_> {
    pub(super) fn field(&self, condition: &Condition) -> Hash {
        field(self.workflow, &condition.index)
    }
}

impl Position {
    pub(super) fn of_key(key: impl Into<String>) -> Self {
        Self {
            value: String::new(),
            key: key.into(),
        }
    }
}
