//! What a caller waits for: some states, the end of the run, or that nothing is open any more.

use std::collections::BTreeSet;

use crate::{
    Active, Definition,
    name::{quote, suggest},
    state_since,
};

const FINAL: &str = "final";
const SETTLED: &str = "settled";
/// Spells either word where a state has its name. No state's name has a colon.
const HOST: &str = "host:";

/// The conditions of one wait, any of which ends it.
#[derive(Clone, Debug, PartialEq)]
pub struct Until {
    /// Each with the caller's spelling.
    conditions: Vec<(Condition, String)>,
    /// The activation whose names the states have.
    generation: u32,
}

#[derive(Clone, Debug, PartialEq)]
enum Condition {
    State(String),
    Final,
    Settled,
}

impl Until {
    /// An error names the workflow's states only if `may_name_states`.
    pub fn parse(names: &[String], active: &Active, may_name_states: bool) -> Result<Self, String> {
        let states = &active.definition.states;
        let mut conditions = Vec::new();
        for name in names {
            let condition = match name.strip_prefix(HOST).unwrap_or(name) {
                _ if states.contains_key(name) => Condition::State(name.clone()),
                FINAL => Condition::Final,
                SETTLED => Condition::Settled,
                _ if !may_name_states => {
                    let name = quote(name);
                    return Err(format!(
                        "`until` has {name}, which is no state of the workflow"
                    ));
                }
                _ => {
                    let known = states.keys().map(String::as_str).chain([FINAL, SETTLED]);
                    return Err(format!(
                        "`until` has {}, which is no state of the workflow; {}",
                        quote(name),
                        suggest(name, known)
                    ));
                }
            };
            if conditions.iter().all(|(known, _)| *known != condition) {
                conditions.push((condition, name.clone()));
            }
        }
        if conditions.is_empty() {
            return Err(
                "`until` must say what to wait for: a list of states, `final` or `settled`".into(),
            );
        }
        Ok(Self {
            conditions,
            generation: active.generation,
        })
    }

    /// Follows its states through the renames of the activations since it was made.
    pub fn catch_up(&mut self, active: &Active) {
        if active.generation <= self.generation {
            return;
        }
        for (condition, _) in &mut self.conditions {
            if let Condition::State(state) = condition {
                *state = state_since(&active.renames, self.generation, state).to_owned();
            }
        }
        self.generation = active.generation;
    }

    /// The condition that an instance meets by being in `state`, as the caller spelt it.
    pub fn met_in(&self, state: &str) -> Option<&str> {
        self.spelling(|it| matches!(it, Condition::State(wanted) if wanted == state))
    }

    pub fn met_when_final(&self) -> Option<&str> {
        self.spelling(|it| *it == Condition::Final)
    }

    pub fn met_when_settled(&self) -> Option<&str> {
        self.spelling(|it| *it == Condition::Settled)
    }

    /// Its states that a run in `current` may have passed, and to which no edge leads back.
    pub fn states_behind(&self, definition: &Definition, current: &str) -> Vec<&str> {
        let ahead = definition.states_ahead(current);
        let states = self.conditions.iter().filter_map(|(it, _)| match it {
            Condition::State(state) => Some(state.as_str()),
            Condition::Final | Condition::Settled => None,
        });
        states
            .filter(|state| !ahead.contains(state) && !definition.is_final(state))
            .collect()
    }

    fn spelling(&self, is_met: impl Fn(&Condition) -> bool) -> Option<&str> {
        let found = self.conditions.iter().find(|(it, _)| is_met(it));
        found.map(|(_, spelling)| spelling.as_str())
    }
}

impl Definition {
    /// `state`, and those that edges lead to from it within one run.
    fn states_ahead<'a>(&'a self, state: &'a str) -> BTreeSet<&'a str> {
        let mut ahead = BTreeSet::from([state]);
        let mut followed = BTreeSet::new();
        let mut pending = vec![state];
        while let Some(state) = pending.pop() {
            let leaving = self.edge_table.values().filter_map(|from| from.get(state));
            for &edge in leaving.filter(|_| !self.is_final(state)) {
                if followed.insert(edge) {
                    let targets = self.edges[edge].to.iter().map(String::as_str);
                    pending.extend(targets.filter(|target| ahead.insert(target)));
                }
            }
        }
        ahead
    }
}

impl Active {
    /// What a state that some step has recorded is called now.
    pub fn recorded_state<'a>(&'a self, state: &'a str) -> &'a str {
        if self.definition.states.contains_key(state) {
            return state;
        }
        let renames = self.former_states(0).filter(|(old, _)| *old == state);
        renames.last().map_or(state, |(_, now)| now)
    }
}
