//! What a new version would do to a workflow's instances, and whether that is reason to refuse it.

use std::{
    collections::{BTreeMap, HashSet},
    ops::Range,
    sync::Arc,
};

use stateward_base::{Error, Hash, Result};
use stateward_rules::{
    Changes, Definition, InstanceStatus, Machine, NameKind, Obstacle, Snapshot, Span, Succession,
};
use stateward_store::{InstanceScan, StateCount};

use super::options::DeployOptions;
use crate::{
    catalog::{Config, Deployed},
    services::Services,
};

/// Data can break a schema in as many ways as there are instances. Past this many, they are counted
/// together.
const MOST_FINDINGS: usize = 100;
/// How many positions of the journal one statement reads.
const STRETCH: u64 = 10_000;

pub struct Review {
    inspector: Arc<Inspector>,
    pub scan: InstanceScan,
    /// The old and the new `keep_for`, if it is shortened and that is not confirmed.
    shortened: Option<(Span, Span)>,
    /// Changes before this position of the journal have been seen. `None` if the counts by state
    /// tell all.
    pub seen_until: Option<u64>,
    /// The instances with an obstacle other than their state.
    stranded: HashSet<Hash>,
    /// How many of those the counts by state have as well.
    in_gone_states: u64,
    findings: BTreeMap<Obstacle, u64>,
}

struct Inspector {
    services: Arc<Services>,
    config: Arc<Config>,
    active: Arc<Deployed>,
    succession: Succession,
    is_rollback: bool,
    is_forced: bool,
}

impl Review {
    /// Looks at every live instance, if the new version gives cause to. It holds no lock meanwhile.
    pub async fn of(
        services: &Arc<Services>,
        workflow: &Arc<str>,
        config: &Arc<Config>,
        digest: &str,
        new: &Arc<Definition>,
        options: DeployOptions,
    ) -> Result<Self> {
        let services = services.clone();
        let active = config.workflow(workflow)?.clone();
        let old = &active.active.definition;
        let succession = Succession::new(old.clone(), new.clone());
        let shortened = Some((old.keep_for, new.keep_for))
            .filter(|(old, new)| new < old && !options.shorten_retention);
        let scan = InstanceScan {
            tenant: config.tenant.clone(),
            workflow: workflow.clone(),
            with_effects: succession.loses_any(NameKind::Effect),
            with_waiting: succession.loses_any(NameKind::Effect)
                || succession.loses_any(NameKind::Event),
        };
        let is_rollback = services
            .store
            .was_active(&config.tenant, workflow, digest)
            .await?;
        let is_forced = is_rollback && options.force;
        let mut review = Self {
            inspector: Inspector {
                services,
                config: config.clone(),
                active,
                succession,
                is_rollback,
                is_forced,
            }
            .into(),
            scan,
            shortened,
            seen_until: None,
            stranded: HashSet::new(),
            in_gone_states: 0,
            findings: BTreeMap::new(),
        };
        if review.succession().must_inspect_instances() {
            review.inspect_all().await?;
        }
        Ok(review)
    }

    pub fn succession(&self) -> &Succession {
        &self.inspector.succession
    }

    /// Whether the version that it was made against is still the active one.
    pub fn applies_to(&self, active: &Deployed) -> bool {
        let reviewed = &self.inspector.active.record;
        (reviewed.generation, &reviewed.digest) == (active.record.generation, &active.record.digest)
    }

    async fn inspect_all(&mut self) -> Result<()> {
        let inspector = self.inspector.clone();
        let store = &inspector.services.store;
        let active = &inspector.active.active;
        let mut lock = store.lock_tenant(&self.scan.tenant).await?;
        self.seen_until = Some(lock.journal_end().await?);
        lock.release().await?;

        // Former names come first: an unfinished job moves instances from those to later ones, and
        // none back.
        let unfinished = store
            .unfinished_activation(&self.scan.tenant, &self.scan.workflow)
            .await?;
        let former = unfinished
            .into_iter()
            .flat_map(|since| active.former_states(since))
            .map(|(old, _)| old);
        let states =
            Vec::from_iter(former.chain(active.definition.states.keys().map(String::as_str)));
        for state in states {
            for status in [InstanceStatus::Blocked, InstanceStatus::Active] {
                let mut after = String::new();
                loop {
                    let page = store.scan_page(&self.scan, status, state, &after).await?;
                    let (mut keys, instances): (Vec<_>, Vec<_>) = page.into_iter().unzip();
                    let Some(last) = keys.pop() else { break };
                    self.inspect(store.scan_load(&self.scan, &instances).await?)
                        .await?;
                    after = last;
                }
            }
        }
        Ok(())
    }

    /// Looks again at the instances that changed at these positions of the journal.
    pub async fn inspect_changes(&mut self, positions: Range<u64>) -> Result<()> {
        let services = self.inspector.services.clone();
        for start in positions.clone().step_by(STRETCH as usize) {
            for page in services
                .store
                .scan_changes(&self.scan, start..positions.end.min(start + STRETCH))
                .await?
            {
                self.inspect(services.store.scan_load(&self.scan, &page).await?)
                    .await?;
            }
        }
        self.seen_until = Some(positions.end);
        Ok(())
    }

    pub async fn inspect(&mut self, instances: Vec<(Hash, Snapshot)>) -> Result<()> {
        let inspector = self.inspector.clone();
        let inspect = move || {
            Vec::from_iter(
                instances
                    .into_iter()
                    .map(|(hash, it)| (hash, inspector.obstacles(it))),
            )
        };
        for (instance, mut obstacles) in self.inspector.services.system.blocking(inspect).await? {
            let gone_state = obstacles
                .extract_if(.., |it| matches!(it, Obstacle::Gone(NameKind::State, _)))
                .count();
            if obstacles.is_empty() || !self.stranded.insert(instance) {
                continue;
            }
            self.in_gone_states += gone_state as u64;
            let is_unlisted = |it: &mut Obstacle| {
                matches!(it, Obstacle::InvalidData(_))
                    && self.findings.len() >= MOST_FINDINGS
                    && !self.findings.contains_key(it)
            };
            if obstacles.extract_if(.., is_unlisted).count() > 0 {
                obstacles.push(Obstacle::InvalidData("in other places".into()));
            }
            obstacles
                .into_iter()
                .for_each(|obstacle| *self.findings.entry(obstacle).or_default() += 1);
        }
        Ok(())
    }

    /// Refuses with every finding, if there is any. `counts` has each state and status that
    /// instances are in.
    pub fn refuse_if_harmful(&self, counts: &[StateCount]) -> Result<()> {
        let mut findings = self.findings.clone();
        let mut stranded = self.stranded.len() as u64 - self.in_gone_states;
        let mut finished = 0;
        for StateCount {
            state,
            status,
            count,
        } in counts
        {
            if *status == InstanceStatus::Final {
                finished += count;
            } else if self
                .succession()
                .gone()
                .any(|gone| gone == (NameKind::State, state.as_str()))
            {
                *findings
                    .entry(Obstacle::Gone(NameKind::State, state.clone()))
                    .or_default() += count;
                stranded += count;
            }
        }
        let may_be_forced =
            self.inspector.is_rollback && findings.keys().all(Obstacle::may_be_forced);
        let mut problems = Vec::from_iter(findings.iter().map(|(obstacle, count)| {
            format!(
                "{count} {obstacle}{}",
                if may_be_forced {
                    ", or roll back with `force`"
                } else {
                    ""
                }
            )
        }));
        let shortened = self.shortened.filter(|_| finished > 0);
        problems.extend(shortened.map(|(old, new)| {
            format!(
                "{finished} final, which would be removed sooner: `keep_for` goes from {old} to \
                 {new}; keep the old value, or confirm with `shorten_retention`"
            )
        }));
        let removed = shortened.map(|_| finished);
        if !findings.is_empty() {
            Err(Error::would_strand(
                stranded.max(self.stranded.len() as u64),
                removed,
                problems,
            ))
        } else {
            removed.map_or(Ok(()), |removed| {
                Err(Error::would_remove(removed, problems))
            })
        }
    }
}

impl Inspector {
    fn obstacles(&self, mut snapshot: Snapshot) -> Vec<Obstacle> {
        // It may not have been touched since an earlier activation.
        Machine::new(
            &mut snapshot,
            &mut Changes::default(),
            self.config.rules_context(&self.active, &self.services),
        );
        let obstacles = self.succession.obstacles(&snapshot).into_iter();
        obstacles
            .filter(|obstacle| !(self.is_forced && obstacle.may_be_forced()))
            .collect()
    }
}
