//! Gets a guest's decision on one event: runs it, fetches what it reads, runs it again, and checks
//! its proposal.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use bytes::Bytes;
use futures_util::FutureExt as _;
use opentelemetry::context::FutureExt;
use stateward_base::{
    Result,
    guest::{Component, FetchedFacts, GuestResult, Input, Run},
    trace::TraceSpan,
};
use stateward_rules::{
    Cause, Changes, Conclusion, Decision, Event, Evidence, FailedCall, Json, PriorOutcomes,
    Proposal, Reason, Snapshot, Time, Waiting,
};
use stateward_store::{Kind, Loaded};

use super::{environment::Scope, reads::StepReads};
use crate::{
    failed_call,
    notifications::{Notification, outbox},
    shadows::LiveStep,
};

pub struct StepRunner<'a> {
    scope: Scope<'a>,
    event: &'a Waiting,
    data: &'a Json,
    /// The same for every run, so that each repeats the one before.
    now: Time,
    facts: FetchedFacts,
    /// The source and key to fetch before the next run.
    wanted: Option<(String, String)>,
    spent: Duration,
}

#[expect(
    clippy::large_enum_variant,
    reason = "a box would cost each step an allocation"
)]
pub enum Progress {
    Decided(Decision),
    /// The next call waits on a source.
    MustFetch,
}

impl<'a> StepRunner<'a> {
    pub fn new(scope: Scope<'a>, event: &'a Waiting, data: &'a Json) -> Self {
        Self {
            scope,
            event,
            data,
            now: scope.services().clock.now(),
            facts: FetchedFacts::new(),
            wanted: None,
            spent: Duration::ZERO,
        }
    }

    /// An error is the host's failure, not the guest's: the event is neither decided nor blamed.
    pub async fn advance(
        &mut self,
        loaded: &mut Loaded,
        changes: &mut Changes,
        span: &TraceSpan,
    ) -> Result<Progress> {
        if let Err(reason) = self.read(&loaded.snapshot, span).await {
            return Ok(Progress::Decided(Decision {
                conclusion: Conclusion::Postpone(reason),
                evidence: Vec::new(),
                log: String::new(),
            }));
        }
        let Run {
            result,
            evidence,
            log,
            ..
        } = self.run(&loaded.snapshot).await?;
        let conclusion = match result {
            GuestResult::Needs { source, key } => {
                self.wanted = Some((source, key));
                return Ok(Progress::MustFetch);
            }
            GuestResult::Refused(reason) => Conclusion::Refuse(reason),
            GuestResult::Fault(reason) => Conclusion::Fault(reason),
            GuestResult::Proposed(proposal) => {
                self.check(proposal, &evidence, loaded, changes).await?
            }
        };
        Ok(Progress::Decided(Decision {
            conclusion,
            evidence,
            log,
        }))
    }

    /// What to keep of the call, if it blocks the instance.
    pub fn failed_call(&self, decision: &Decision) -> Option<FailedCall> {
        matches!(decision.conclusion, Conclusion::Fault(_)).then(|| {
            let records = failed_call::read_records(&decision.evidence, &self.facts);
            let vault = &self.scope.services().vault;
            failed_call::seal(vault, self.scope.address, self.now, &records)
        })
    }

    /// The step for the workflow's shadow, if that wants it.
    pub fn for_shadow(self, before: &Snapshot, decision: &Decision) -> Option<LiveStep> {
        let Scope {
            config, address, ..
        } = self.scope;
        if matches!(decision.conclusion, Conclusion::Postpone(_)) {
            return None;
        }
        Some(LiveStep {
            shadow: LiveStep::wanted_by(config, address, &self.event.id)?,
            address: address.clone(),
            snapshot: before.for_rehearsal(),
            event: self.event.clone(),
            data: self.data.clone(),
            now: self.now,
            facts: self.facts,
            conclusion: decision.conclusion.clone(),
            log: decision.log.clone(),
        })
    }

    /// Fetches what the last run asked for. Before the first, it ends any wait for a source's limit.
    async fn read(&mut self, snapshot: &Snapshot, span: &TraceSpan) -> Result<(), Reason> {
        let reads = StepReads {
            sources: &self.scope.environment.sources,
            kept: &self.scope.environment.kept_facts,
            config: self.scope.config,
            address: self.scope.address,
            event: self.event,
            turn: snapshot.limit_wait().map(|wait| &wait.turn),
        };
        if let Some((source, key)) = self.wanted.take() {
            let fetch = Box::pin(reads.fetch(&source, &key, &self.facts));
            let fact = fetch.with_context(span.0.clone()).await?;
            self.facts.insert((source, key), Arc::new(fact));
        } else if let Some(turn) = reads.turn {
            self.facts = Box::pin(reads.resume(turn)).await?;
        }
        Ok(())
    }

    async fn run(&mut self, snapshot: &Snapshot) -> Result<Run> {
        let Scope {
            address,
            config,
            workflow,
            ..
        } = self.scope;
        let services = self.scope.services();
        let digest = &*workflow.record.digest;
        let load = || async move { services.store.wasm(digest).await.map(Bytes::from) }.boxed();
        let snapshot = &snapshot.for_step(&workflow.active, self.now);
        let input = Input {
            workflow: &workflow.active,
            limits: &config.limits,
            now: self.now,
            seed: services.seed(address, &self.event.id),
            key: &address.key,
            snapshot,
            event: self.event,
            data: self.data,
            facts: &self.facts,
            spent: self.spent,
        };
        if self.is_outbox() {
            // One that a later release has stored must not pass for deleted.
            config.check_readable(Kind::Notification, outbox::split_key(&address.key).0)?;
            return Ok(outbox::decide(self.notification(), &input));
        }
        let run = services
            .guests
            .decide(
                &config.quota.guests,
                Component {
                    digest,
                    load: &load,
                },
                input,
            )
            .await?;
        self.spent += run.took;
        services.metrics.guest_ran(run.took);
        config
            .quota
            .unbilled_fuel
            .fetch_add(run.fuel, Ordering::Relaxed);
        Ok(run)
    }

    fn is_outbox(&self) -> bool {
        &*self.scope.address.workflow == outbox::WORKFLOW
    }

    /// The one whose outbox this instance is.
    fn notification(&self) -> Option<&Notification> {
        let key = self.is_outbox().then_some(&self.scope.address.key)?;
        let (name, _) = outbox::split_key(key);
        self.scope.config.notifications.get(name)
    }

    async fn check(
        &self,
        proposal: Proposal,
        read: &[Evidence],
        Loaded { snapshot, seen, .. }: &mut Loaded,
        changes: &mut Changes,
    ) -> Result<Conclusion> {
        let mut checked = self
            .scope
            .unhosted_machine(snapshot, changes)
            .check(self.event, proposal, read);
        let facts = |source: &str, key: &str| self.facts.get(&(source.into(), key.into())).cloned();
        if let Ok(plan) = &mut checked {
            plan.summarize(&self.scope.address.key, &facts);
        }
        if let (Ok(plan), Some(notification)) = (&mut checked, self.notification()) {
            outbox::route(notification, plan);
        }
        Ok(match checked {
            Err(reason) => Conclusion::Fault(reason),
            Ok(plan) if snapshot.instance.counts.endings == 0 => {
                Conclusion::Apply(plan, PriorOutcomes::new())
            }
            Ok(plan) => {
                let keys = self
                    .scope
                    .workflow
                    .active
                    .prior_outcome_keys(&plan, &snapshot.instance);
                let stored = self
                    .scope
                    .services()
                    .store
                    .prior_outcomes(self.scope.address, *seen, Vec::from_iter(keys.all()))
                    .await?;
                Conclusion::Apply(plan, keys.join(&stored))
            }
        })
    }
}

/// The step for the workflow's shadow, of an event that the live definition has refused and
/// another might take.
pub fn refusal_for_shadow(
    scope: Scope<'_>,
    before: &Snapshot,
    event: &Event,
    refusal: &Reason,
) -> Option<LiveStep> {
    let shadow = LiveStep::wanted_by(scope.config, scope.address, &event.id)?;
    let by_definition = [Cause::NoEdge, Cause::NotStarted, Cause::InvalidEvent];
    if !by_definition.contains(&refusal.code) || !before.inbox.is_empty() {
        return None;
    }
    let event = event.clone().well_formed(&scope.config.limits).ok()?;
    let now = scope.services().clock.now();
    Some(LiveStep {
        shadow,
        address: scope.address.clone(),
        snapshot: before.for_rehearsal(),
        event: Waiting::sent(&event, now),
        data: event.data,
        now,
        facts: FetchedFacts::new(),
        conclusion: Conclusion::Refuse(refusal.clone()),
        log: String::new(),
    })
}
