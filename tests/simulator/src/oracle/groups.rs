//! A group joins once, after all its members have ended, and its events give the true counts.

use serde_json::{Value, json};
use stateward_base::Hash;
use stateward_rules::{Cause, JOINED, MORE, Status, Step, Task};

use super::model::{Group, Judge};
use crate::{
    ledgers::Meaning,
    workflow::{GROUPS, Phase},
};

impl Judge<'_> {
    /// The guest has decided a group's event.
    pub(super) fn group_event(&mut self, hash: Hash, meaning: &Meaning) {
        let id = &meaning.event.id;
        let data: Value = serde_json::from_str(meaning.data.as_str()).unwrap();
        let name = data["group"].as_str().unwrap();
        let group = self.model.instances[&hash].groups.get(name);
        let group = group.unwrap_or_else(|| panic!("joined twice: {id} is of no waiting group"));
        let count = |status| {
            let members = group.members.iter();
            members
                .filter(|member| self.model.effects[*member].ending == status)
                .count()
        };
        let truth = if group.has_more {
            self.chaos.count("more");
            (
                MORE,
                json!({"group": name, "declared": group.members.len()}),
            )
        } else {
            self.chaos.count("joined");
            assert_eq!(count(None), 0, "joined early: {id}");
            let counts = json!({
                "group": name,
                "succeeded": count(Some(Status::Succeeded)),
                "failed": count(Some(Status::Failed)),
                "stale": count(Some(Status::Stale)),
                "cancelled": count(Some(Status::Cancelled)),
            });
            (JOINED, counts)
        };
        let told = (meaning.event.event_type.as_str(), data.clone());
        assert_eq!(told, truth, "false counts: {id}");
        self.pass_group_event(hash, name);
    }

    /// A person has skipped an event, which may have been a group's.
    pub(super) fn skipped_group_event(&mut self, hash: Hash, step: &Step) {
        if [JOINED, MORE].contains(&step.event_type.as_str()) {
            let name = named_in(&step.reason.as_ref().unwrap().detail).unwrap();
            self.pass_group_event(hash, name);
        }
    }

    fn pass_group_event(&mut self, hash: Hash, name: &str) {
        let groups = &mut self.model.instances.get_mut(&hash).unwrap().groups;
        if std::mem::take(&mut groups.get_mut(name).unwrap().has_more) {
            return;
        }
        for member in groups.remove(name).unwrap().members {
            self.model.effects.get_mut(&member).unwrap().is_reported = true;
        }
    }

    /// Follows what a step has done to its instance's groups.
    pub(super) fn change_groups(&mut self, hash: Hash, step: &Step, meaning: &Meaning) {
        let instance = self.model.instances.get_mut(&hash).unwrap();
        if let Some((name, has_more)) = meaning.group {
            let group: &mut Group = instance.groups.entry(name).or_default();
            group.has_more = has_more;
            let members = step.effects.iter().map(|(id, _)| id.clone());
            group.members.extend(members);
        }
        if instance.phase == Phase::Done {
            instance
                .retired_groups
                .extend(std::mem::take(&mut instance.groups));
        }
    }

    /// The one task of a group that no edge takes speaks for all its members.
    pub(super) fn group_task(&mut self, hash: Hash, task: &Task) {
        let name = named_in(&task.question);
        if task.cause != Some(Cause::UnhandledEnding) || task.effect.is_some() || name.is_none() {
            return;
        }
        self.chaos.count("unhandled_join");
        let retired = self.model.instances[&hash].retired_groups.iter();
        let groups = retired.filter(|(retired, _)| Some(*retired) == name);
        for member in groups.flat_map(|(_, group)| &group.members) {
            self.model.effects.get_mut(member).unwrap().is_reported = true;
        }
    }

    pub(super) fn check_all_joined(&self) {
        for instance in self.model.instances.values() {
            let waiting = Vec::from_iter(instance.groups.keys());
            assert!(waiting.is_empty(), "never joined: {waiting:?}");
        }
    }
}

fn named_in(sentence: &str) -> Option<&'static str> {
    GROUPS
        .into_iter()
        .find(|name| sentence.contains(&format!("group `{name}`")))
}
