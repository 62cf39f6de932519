//! One version following another: what the new one no longer has, and which instances still need
//! that.

use std::{collections::BTreeSet, fmt, sync::Arc};

use super::{activation::Activation, indexes::IndexChange};
use crate::{Definition, EventType, NameKind, Renamed, Snapshot, Time, is_host_event, name::quote};

/// How many places in one instance's data are reported.
const MOST_DATA_PROBLEMS: usize = 8;

/// Why a live instance cannot go on under a new version.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Obstacle {
    /// It needs this name, which the new version neither has, renames nor lists in `dropped`.
    Gone(NameKind, String),
    NewerData {
        stored: u32,
        known: u32,
    },
    /// Its data breaks the new schema in this way.
    InvalidData(String),
}

impl Obstacle {
    /// Whether the instance can still take steps, so that a rollback may be forced past this.
    pub fn may_be_forced(&self) -> bool {
        !matches!(
            self,
            Self::Gone(NameKind::State, _) | Self::NewerData { .. }
        )
    }
}

/// Reads on from "instances", and ends with the fix.
impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gone(kind, name) => {
                let key = quote(&kind.key(name));
                let name = quote(name);
                let fix = format!("map {key} with `renamed`, or list it in `dropped`");
                match kind {
                    NameKind::State => {
                        write!(
                            f,
                            "in the state {name}, which is gone; map it to another with `renamed`"
                        )
                    }
                    NameKind::Timer => {
                        write!(f, "with the timer {name} set, whose edge is gone; {fix}")
                    }
                    NameKind::Effect => write!(
                        f,
                        "with an open effect of the kind {name}, which is gone; {fix}"
                    ),
                    NameKind::Event => write!(
                        f,
                        "with a waiting event of the type {name}, which is gone; {fix}"
                    ),
                }
            }
            Self::NewerData { stored, known } => {
                write!(
                    f,
                    "with `data_version` {stored}, above this version's {known}"
                )
            }
            Self::InvalidData(problem) => write!(
                f,
                "with data that breaks the new `data_schema` ({problem}); raise `data_version` \
                 and migrate the data, or widen the schema"
            ),
        }
    }
}

/// A new version, as the successor of the active one.
#[derive(Clone, Debug)]
pub struct Succession {
    old: Arc<Definition>,
    new: Arc<Definition>,
    gone: BTreeSet<(NameKind, String)>,
    /// The host's event types, by their old names, that some state takes no more.
    lost_edges: BTreeSet<String>,
    /// Whether data that the new version takes for its own may have been written to another schema.
    checks_data: bool,
}

impl Succession {
    pub fn new(old: Arc<Definition>, new: Arc<Definition>) -> Self {
        let states = old
            .states
            .keys()
            .map(|state| (NameKind::State, state.as_str()));
        let kinds = old
            .effects
            .keys()
            .map(|kind| (NameKind::Effect, kind.as_str()));
        let timers = old
            .edge_table
            .keys()
            .filter_map(|on| Some((NameKind::Timer, EventType::parse(on).timer()?)));
        let events = old
            .edge_table
            .keys()
            .filter(|on| !is_host_event(on))
            .map(|on| (NameKind::Event, on.as_str()));
        let gone = (states.chain(kinds).chain(timers).chain(events))
            .filter(|(kind, name)| {
                !new.has(*kind, kind.rename(name, &new.renamed)) && !new.drops(*kind, name)
            })
            .map(|(kind, name)| (kind, name.to_owned()))
            .collect();
        let lost_edges = (old.edge_table.iter())
            .filter(|(on, states)| {
                is_host_event(on) && states.keys().any(|state| loses_edge(&old, &new, state, on))
            })
            .map(|(on, _)| on.clone())
            .collect();
        let checks_data = new.compiled_data_schema.is_some()
            && new.data_version <= old.data_version
            && (new.data_version, &new.data_schema) != (old.data_version, &old.data_schema);
        Self {
            old,
            new,
            gone,
            lost_edges,
            checks_data,
        }
    }

    /// What the new version neither has, renames nor lists in `dropped`.
    pub fn gone(&self) -> impl Iterator<Item = (NameKind, &str)> {
        self.gone.iter().map(|(kind, name)| (*kind, name.as_str()))
    }

    pub fn loses_any(&self, wanted: NameKind) -> bool {
        self.gone().any(|(kind, _)| kind == wanted)
    }

    /// Whether an instance could meet any obstacle besides its state being gone.
    pub fn must_inspect_instances(&self) -> bool {
        let mut timers = self
            .lost_edges
            .iter()
            .filter_map(|on| EventType::parse(on).timer());
        self.checks_data
            || self.new.data_version < self.old.data_version
            || self.gone().any(|(kind, _)| kind != NameKind::State)
            || timers.any(|timer| !self.new.drops(NameKind::Timer, timer))
    }

    /// Every obstacle for an instance that has caught up with the old version.
    pub fn obstacles(&self, snapshot: &Snapshot) -> BTreeSet<Obstacle> {
        let instance = &snapshot.instance;
        if instance.finished_at.is_some() {
            return BTreeSet::new();
        }
        let timers = instance
            .timers
            .keys()
            .map(|timer| (NameKind::Timer, timer.as_str()));
        let kinds = snapshot
            .effects
            .values()
            .map(|effect| (NameKind::Effect, effect.identity.kind.as_str()));
        let waiting = snapshot
            .inbox
            .iter()
            .chain(&snapshot.held)
            .map(|event| EventType::parse(&event.event_type).subject())
            .filter(|(kind, _)| *kind != NameKind::Timer);
        let needed = timers
            .chain(kinds)
            .chain(waiting)
            .chain([(NameKind::State, instance.state.as_str())]);
        let mut obstacles: BTreeSet<_> = needed
            .filter(|(kind, name)| self.is_gone_in(&instance.state, *kind, name))
            .map(|(kind, name)| Obstacle::Gone(kind, name.to_owned()))
            .collect();

        let known = self.new.data_version;
        if instance.data_version > known {
            obstacles.insert(Obstacle::NewerData {
                stored: instance.data_version,
                known,
            });
        }
        // Data is null until a step writes it, whatever the schema says.
        let is_checked =
            self.checks_data && instance.data_version == known && !instance.data.is_null();
        if let Some(schema) = self
            .new
            .compiled_data_schema
            .as_ref()
            .filter(|_| is_checked)
        {
            obstacles.extend(
                schema
                    .problems(&instance.data, MOST_DATA_PROBLEMS)
                    .into_iter()
                    .map(Obstacle::InvalidData),
            );
        }
        obstacles
    }

    /// A timer is also gone for an instance whose own state takes it no more.
    fn is_gone_in(&self, state: &str, kind: NameKind, name: &str) -> bool {
        self.gone.contains(&(kind, name.to_owned()))
            || (kind == NameKind::Timer
                && !self.new.drops(kind, name)
                && loses_edge(&self.old, &self.new, state, &kind.key(name)))
    }

    /// What the activation adds to [`Active::renames`](crate::Active::renames).
    pub fn record(&self, now: Time) -> Renamed {
        let renamed = &self.new.renamed;
        let lost_edges = self
            .lost_edges
            .iter()
            .map(|on| EventType::parse(on).renamed(renamed).to_string());
        let mut record = Activation::record(renamed, lost_edges, now);
        record.extend(IndexChange::record(&self.old, &self.new));
        record
    }
}

fn loses_edge(old: &Definition, new: &Definition, state: &str, on: &str) -> bool {
    let renamed = EventType::parse(on).renamed(&new.renamed).to_string();
    let is_lost = |state| new.edge(state, &renamed).is_none();
    old.edge(state, on).is_some() && new.successor(state).is_some_and(is_lost)
}
