//! A child is started once and cancelled at most once, and its parent's effect tells the truth
//! about it.

use serde_json::{Value, json};
use stateward_base::Hash;
use stateward_rules::{
    CANCELLED, Cause, Effect, EffectId, EventOutcome, JournalRecord, Origin, Status, Step, Waiting,
};

use super::model::{Judge, Link};
use crate::{family, rows::Written};

impl Judge<'_> {
    /// Follows the rows that one commit wrote for the members of families.
    pub(super) fn family_commit(&mut self, written: &[&Written]) {
        let of = |table| written.iter().filter(move |row| row.table == table);
        for row in of("waiting") {
            if let Origin::Parent { effect } = row.read::<Waiting>().origin {
                self.link(&effect).is_told = true;
            }
        }
        for row in of("journal") {
            if let JournalRecord::Step(step) = row.read()
                && step.outcome == EventOutcome::Applied
            {
                self.family_step(row.instance, &step);
            }
        }
        for row in of("effects") {
            self.parents_effect(row.instance, &row.read());
        }
    }

    fn link(&mut self, effect: &EffectId) -> &mut Link {
        self.model.links.entry(effect.clone()).or_default()
    }

    fn was_erased(&self, instance: Option<Hash>) -> bool {
        instance.is_some_and(|instance| self.ledgers.people.erasures.contains(&instance))
    }

    fn family_step(&mut self, instance: Hash, step: &Step) {
        let commit = self.model.commits;
        let links = self.model.links.values_mut();
        // Its key is used again, so the children before it were erased.
        for link in links.filter(|link| link.child == Some(instance) && step.from == "new") {
            link.is_running = false;
        }
        if step.event_id.starts_with("eff_") {
            let link = self.link(&EffectId(step.event_id.clone()));
            let earlier = link.child.replace(instance);
            link.is_running = true;
            assert!(earlier.is_none(), "child started twice: {}", step.event_id);
        } else if step.event_type == CANCELLED {
            self.cancellation(instance, step);
        }
        let links = self.model.links.values_mut();
        let running = links.filter(|link| link.child == Some(instance) && link.is_running);
        for link in running.filter(|_| family::is_final(&step.to)) {
            link.is_running = false;
            link.result = Some((commit, json!({"state": step.to, "data": step.event_id})));
        }
    }

    fn cancellation(&mut self, instance: Hash, step: &Step) {
        let data: Value = serde_json::from_str(&step.log).unwrap();
        let id = EffectId(data["effect"].as_str().unwrap().to_owned());
        let link = self.link(&id);
        let before = link.clone();
        link.is_told = true;
        link.has_heard = true;
        assert!(!before.has_heard, "child cancelled twice: {id}");
        assert!(
            before.child == Some(instance) && before.is_running,
            "false cancellation: {id} did not start this child"
        );
        let is_orphan = data["key"] == "";
        let is_cycle = data["reason"].to_string().contains("waits for it");
        let is_true = if is_orphan {
            self.was_erased(before.parent)
        } else {
            before.unwanted_in.is_some() || is_cycle
        };
        assert!(is_true, "false cancellation: {id} is still wanted");
        self.chaos.count(if is_orphan {
            "parent_erased"
        } else {
            "child_cancelled"
        });
    }

    fn parents_effect(&mut self, instance: Hash, effect: &Effect) {
        let commit = self.model.commits;
        let id = &effect.id;
        let status = effect.status();
        let link = self.link(id);
        link.parent = Some(instance);
        if effect.unwanted.is_some() || !status.is_open() {
            link.unwanted_in.get_or_insert(commit);
        }
        let is_news = link.status.replace(status) != Some(status);
        let link = link.clone();
        if !is_news {
            return;
        }
        let code = effect.reason.as_ref().map(|reason| reason.code);
        let is_erased = self.was_erased(link.child);
        match status {
            Status::Succeeded => {
                let response = effect.response.as_ref().map(|json| json.as_str());
                let response = response.map(|text| serde_json::from_str::<Value>(text).unwrap());
                let result = link.result.map(|(_, result)| result);
                assert!(
                    result.is_some() && result == response,
                    "false status: {id} has {response:?}, and its child ended as {result:?}"
                );
                self.chaos.count("child_finished");
            }
            Status::Failed if code == Some(Cause::Erased) => {
                assert!(
                    is_erased || link.child.is_none(),
                    "false reason: the child of {id} was not erased"
                );
                self.chaos.count("child_erased");
            }
            Status::Failed if code == Some(Cause::Cycle) => {
                assert!(link.child.is_some(), "false reason: {id} started no child");
                assert!(
                    link.is_told || !link.is_running || is_erased,
                    "cancellation lost: the child of {id} was not told"
                );
            }
            Status::Failed if effect.has_started_child() => {
                assert!(link.child.is_none(), "false status: {id} was not refused");
                self.chaos.count("child_refused_late");
            }
            Status::Cancelled | Status::Stale if effect.has_started_child() && !is_erased => {
                let finished_in = link.result.map(|(commit, _)| commit);
                assert!(
                    finished_in.is_none() || finished_in >= link.unwanted_in,
                    "silent ending: {id} is {status}, and its child had finished"
                );
                assert!(
                    link.is_told || !link.is_running,
                    "cancellation lost: the child of {id} was not told"
                );
            }
            _ => {}
        }
    }
}
