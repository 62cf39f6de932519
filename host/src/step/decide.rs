//! Gets a guest's decision on one event: runs it, fetches what it reads, runs it again, and checks its proposal.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use opentelemetry::{context::FutureExt, trace::SpanKind};
use stateward_rules::{
    Changes, Conclusion, Decision, Json, Machine, Precedents, Proposal, Reception, Snapshot, Time, Waiting, json,
};

use crate::{
    DryRun, Error, Result, Sent,
    address::Address,
    catalog::{Config, Deployed},
    engine::Engine,
    observe::trace::Span,
    sandbox::{Ending, Facts, Input, Run},
    store::{Handled, Loaded},
};

pub struct Deliberation<'a> {
    engine: &'a Engine,
    config: &'a Config,
    workflow: &'a Deployed,
    address: &'a Address,
    event: &'a Waiting,
    data: &'a Json,
    /// The same for every run, so that each repeats the one before.
    now: Time,
    facts: Facts,
    /// The source and key to fetch before the next run.
    wanted: Option<(String, String)>,
    spent: Duration,
}

pub enum Progress {
    Decided(Decision),
    /// The next call waits on a source.
    MustFetch,
}

impl<'a> Deliberation<'a> {
    pub fn new(
        engine: &'a Engine,
        config: &'a Config,
        workflow: &'a Deployed,
        address: &'a Address,
        event: &'a Waiting,
        data: &'a Json,
    ) -> Self {
        Self {
            engine,
            config,
            workflow,
            address,
            event,
            data,
            now: engine.clock.now(),
            facts: Facts::new(),
            wanted: None,
            spent: Duration::ZERO,
        }
    }

    /// An error is the host's failure, not the guest's: the event is neither decided nor blamed.
    pub async fn advance(&mut self, loaded: &mut Loaded, changes: &mut Changes, span: &Span) -> Result<Progress> {
        if let Some((source, key)) = self.wanted.take() {
            let fetch = Box::pin(self.engine.fetch(self.config, &self.address.workflow, &source, &key));
            match fetch.with_context(span.0.clone()).await {
                Ok(fact) => self.facts.insert((source, key), Arc::new(fact)),
                Err(reason) => {
                    return Ok(Progress::Decided(Decision {
                        conclusion: Conclusion::Postpone(reason),
                        evidence: Vec::new(),
                        log: String::new(),
                    }));
                }
            };
        }
        let Run { ending, evidence, log, .. } = self.run(&loaded.snapshot).await?;
        let conclusion = match ending {
            Ending::Needs { source, key } => {
                self.wanted = Some((source, key));
                return Ok(Progress::MustFetch);
            }
            Ending::Refused(reason) => Conclusion::Refuse(reason),
            Ending::Fault(reason) => Conclusion::Fault(reason),
            Ending::Proposed(proposal) => self.check(proposal, &evidence, loaded, changes).await?,
        };
        Ok(Progress::Decided(Decision { conclusion, evidence, log }))
    }

    async fn run(&mut self, snapshot: &Snapshot) -> Result<Run> {
        let (engine, quota, address, digest) =
            (self.engine, &self.config.quota, self.address, &self.workflow.record.digest);
        let guest =
            engine.sandbox.guest(&quota.sandbox, digest, async { Box::pin(engine.store.wasm(digest)).await }).await;
        let guest =
            guest.map_err(|error| Error::unavailable(format!("the workflow's component cannot be loaded: {error}")))?;
        let input = Input {
            workflow: &self.workflow.active,
            limits: &self.config.limits,
            now: self.now,
            seed: json::hash(&[&engine.salt, &address.tenant, &address.workflow, &address.key, &self.event.id]),
            key: &address.key,
            snapshot,
            event: self.event,
            data: self.data,
            facts: &self.facts,
            spent: self.spent,
        };
        let run = engine.sandbox.decide(&quota.sandbox, &guest, input).await?;
        self.spent += run.took;
        engine.metrics.guest_ran(run.took);
        quota.unbilled_fuel.fetch_add(run.fuel, Ordering::Relaxed);
        Ok(run)
    }

    async fn check(
        &self,
        proposal: Proposal,
        read: &[stateward_rules::Evidence],
        Loaded { snapshot, seen, .. }: &mut Loaded,
        changes: &mut Changes,
    ) -> Result<Conclusion> {
        let checked = Machine::new(snapshot, changes, self.engine.context(self.config, self.workflow))
            .check(self.event, proposal, read);
        Ok(match checked {
            Err(reason) => Conclusion::Fault(reason),
            Ok(plan) if snapshot.instance.counts.endings == 0 => Conclusion::Apply(plan, Precedents::new()),
            Ok(plan) => {
                let keys = self.workflow.active.precedent_keys(&plan, &snapshot.instance);
                let stored = self.engine.store.precedents(self.address, *seen, Vec::from_iter(keys.all())).await?;
                Conclusion::Apply(plan, keys.join(&stored))
            }
        })
    }
}

impl Engine {
    /// Takes an event as far as the commit, on a copy of the instance.
    pub async fn rehearse(&self, config: &Config, address: &Address, event: stateward_rules::Event) -> Result<DryRun> {
        let workflow = config.workflow(&address.workflow)?;
        let mut loaded = self.store.load(address, &[&event.id], None).await?;
        let receipt = match loaded.handled(&event.id).cloned() {
            Some(Handled::Erased) => return Ok(DryRun::new(Sent::erased(true), None)),
            Some(Handled::Receipt(receipt)) => Some(receipt),
            None => None,
        };
        let mut changes = Changes::default();
        let undecided = match Machine::new(&mut loaded.snapshot, &mut changes, self.context(config, workflow))
            .receive(event, receipt.as_ref())?
        {
            Reception::Answered(answer) => return Ok(DryRun::new(answer.into(), None)),
            Reception::Ready(undecided) => undecided,
        };
        let data = undecided.data.clone().unwrap_or_default();
        let mut deliberation = Deliberation::new(self, config, workflow, address, &undecided.event, &data);
        let span = self.tracer.span("dry run", SpanKind::Server);
        let decision = loop {
            if let Progress::Decided(decision) = deliberation.advance(&mut loaded, &mut changes, &span).await? {
                break decision;
            }
        };
        let answer = Machine::new(&mut loaded.snapshot, &mut changes, self.context(config, workflow)).decide(
            undecided,
            data,
            decision.clone(),
        )?;
        Ok(DryRun::new(answer.into(), Some(decision)))
    }
}
