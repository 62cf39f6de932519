//! Runs a shadow on one live step, and compares the two.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use bytes::Bytes;
use futures_util::FutureExt;
use stateward_base::guest::{Component, FetchedFacts, GuestResult, Input, Run};
use stateward_rules::{
    Changes, Conclusion, Context, Machine, Plan, PriorOutcomes, Snapshot, Waiting,
    shadow::{Difference, Rehearsal},
};
use stateward_store::IdBloomFilter;

use super::live_step::LiveStep;
use crate::{
    catalog::{Config, Deployed, Shadow},
    services::Services,
    sources::Sources,
};

pub struct Trial<'a> {
    sources: &'a Sources,
    services: &'a Services,
    config: &'a Config,
    live: &'a Deployed,
    shadow: &'a Shadow,
    step: &'a LiveStep,
    facts: FetchedFacts,
    /// The processor time that the guest has taken.
    pub spent: Duration,
}

impl<'a> Trial<'a> {
    /// `None` if the step's shadow has ended.
    pub fn new(sources: &'a Sources, config: &'a Config, step: &'a LiveStep) -> Option<Self> {
        let workflow = &*step.address.workflow;
        let shadow = config.shadows.get(workflow);
        Some(Self {
            sources,
            services: &sources.services,
            config,
            live: config.workflows.get(workflow)?,
            shadow: shadow.filter(|shadow| shadow.record.id == step.shadow)?,
            step,
            facts: step.facts.clone(),
            spent: Duration::ZERO,
        })
    }

    /// The comparison, which has no aspects if the two agree. `None` if the shadow could not be
    /// run, through no fault of its own.
    pub async fn run(&mut self) -> Option<Difference> {
        let step = self.step;
        let shadow = self.rehearse_shadow().await?;
        let mut snapshot = step.snapshot.clone();
        let mut changes = Changes::default();
        let live = Machine::new(&mut snapshot, &mut changes, self.context())
            .rehearse(
                step.event.clone(),
                step.conclusion.clone(),
                step.log.clone(),
            )
            .renamed(&self.shadow.active.definition.renamed);
        let (aspects, changes) = live.compare(&shadow);
        Some(Difference {
            at: step.now,
            subject: Some((step.address.key.to_string(), step.event.id.clone())),
            event_type: step.event.event_type.clone(),
            aspects,
            live: live.side,
            shadow: shadow.side,
            changes,
        })
    }

    fn context(&self) -> Context<'a> {
        Context {
            now: self.step.now,
            ..self.config.rules_context(self.live, self.services)
        }
    }

    async fn rehearse_shadow(&mut self) -> Option<Rehearsal> {
        let mut snapshot = self.step.snapshot.clone();
        let mut changes = Changes::default();
        let context = Context {
            workflow: &self.shadow.active,
            ..self.context()
        };
        let mut machine = Machine::new(&mut snapshot, &mut changes, context);
        let event = match machine.admit_rehearsal(&self.step.event, &self.step.data) {
            Ok(event) => event,
            Err(undecided) => return Some(*undecided),
        };
        loop {
            let run = self.call(machine.snapshot(), &event).await?;
            let conclusion = match run.result {
                GuestResult::Needs { source, key } => {
                    self.fetch(source, key).await?;
                    continue;
                }
                GuestResult::Refused(reason) => Conclusion::Refuse(reason),
                GuestResult::Fault(reason) => Conclusion::Fault(reason),
                GuestResult::Proposed(proposal) => {
                    match machine.check(&event, proposal, &run.evidence) {
                        Ok(plan) => {
                            let prior = self.prior_outcomes(&plan, machine.snapshot()).await?;
                            Conclusion::Apply(plan, prior)
                        }
                        Err(reason) => Conclusion::Fault(reason),
                    }
                }
            };
            return Some(machine.rehearse(event, conclusion, run.log));
        }
    }

    async fn call(&mut self, snapshot: &Snapshot, event: &Waiting) -> Option<Run> {
        let Self {
            services,
            config,
            shadow,
            step,
            ..
        } = *self;
        let digest = &*shadow.record.digest;
        let load = || async move { services.store.wasm(digest).await.map(Bytes::from) }.boxed();
        let component = Component {
            digest,
            load: &load,
        };
        let input = Input {
            workflow: &shadow.active,
            limits: &config.limits,
            now: step.now,
            seed: services.seed(&step.address, &event.id),
            key: &step.address.key,
            snapshot: &snapshot.for_step(&shadow.active, step.now),
            event,
            data: &step.data,
            facts: &self.facts,
            spent: self.spent,
        };
        let permits = &config.quota.shadows;
        let run = services
            .guests
            .decide(permits, component, input)
            .await
            .ok()?;
        self.spent += run.took;
        (config.quota.unbilled_fuel).fetch_add(run.fuel, Ordering::Relaxed);
        Some(run)
    }

    /// Reads a record that the live version did not, unless that would spend of a limit.
    async fn fetch(&mut self, source: String, key: String) -> Option<()> {
        let workflow = &self.step.address.workflow;
        if self
            .sources
            .limits(self.config, workflow)
            .of(&source)
            .is_some()
        {
            return None;
        }
        let fact = self.sources.fetch(self.config, workflow, &source, &key);
        let fact = fact.await.ok()?;
        self.facts.insert((source, key), Arc::new(fact));
        Some(())
    }

    /// What the live step declared may have succeeded since, so for that its own view counts.
    async fn prior_outcomes(&self, plan: &Plan, snapshot: &Snapshot) -> Option<PriorOutcomes> {
        if snapshot.instance.counts.endings == 0 {
            return Some(PriorOutcomes::new());
        }
        let keys = self
            .shadow
            .active
            .prior_outcome_keys(plan, &snapshot.instance);
        let (seen, mut known) = match &self.step.conclusion {
            Conclusion::Apply(plan, known) => (plan.identities(), known.clone()),
            _ => Default::default(),
        };
        let unseen = Vec::from_iter(keys.all().filter(|key| !seen.contains(key)));
        let store = &self.services.store;
        let stored = store.prior_outcomes(&self.step.address, IdBloomFilter::default(), unseen);
        known.extend(stored.await.ok()?);
        Some(keys.join(&known))
    }
}
