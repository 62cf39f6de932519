//! Groups: what a step does to them, how their members are counted, and the events that they get.

mod events;
mod members;
mod step;

use super::Machine;
use crate::{Group, Origin, Waiting};

impl Machine<'_> {
    fn group_mut(&mut self, number: u64) -> Option<&mut Group> {
        let mut groups = self.snapshot.instance.groups.iter_mut();
        groups.find(|group| group.number == number)
    }

    /// The group whose `host:more` or `host:joined` this is.
    fn group_of(&mut self, event: &Waiting) -> Option<&mut Group> {
        match event.origin {
            Origin::Group { number, .. } => self.group_mut(number),
            _ => None,
        }
    }

    /// Takes back a group's event, if one is waiting.
    fn withdraw_group_event(&mut self, group: u64) {
        if self
            .group_mut(group)
            .is_some_and(|group| std::mem::take(&mut group.has_event))
        {
            self.purge(
                |event| matches!(event.origin, Origin::Group { number, .. } if number == group),
            );
        }
    }
}
