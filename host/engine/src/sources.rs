//! Live reads, within a tenant's permits and behind each source's breaker. What a source returns
//! goes to the guest or into a digest, and is never stored or logged.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::future::join_all;
use opentelemetry::{context::FutureExt, trace::SpanKind};
use stateward_connect::{
    connector::FactReader,
    egress::Egress,
    source::{ReadContext, SourceDriver},
};
use stateward_rules::{Cause, Evidence, Fact, GrantUse, Reason, Span, name::quote};
use stateward_store::Kind;
use tokio::time::Instant;

use crate::{
    catalog::Config,
    limiter::{Limiter, Ticket},
    read_limits::{ReadLimits, Reader},
    secrets::AccessTokens,
    services::Services,
};

/// How much older than the last of several reads another may be.
const MOST_SKEW: Duration = Duration::from_secs(1);

pub struct Sources {
    pub(crate) services: Arc<Services>,
    pub(crate) tokens: Arc<AccessTokens>,
    pub(crate) limiter: Arc<Limiter>,
}

impl Sources {
    pub(crate) fn new(
        services: Arc<Services>,
        tokens: Arc<AccessTokens>,
        limiter: Arc<Limiter>,
    ) -> Self {
        Self {
            services,
            tokens,
            limiter,
        }
    }

    pub(crate) fn limits<'a>(&'a self, config: &'a Config, workflow: &'a str) -> ReadLimits<'a> {
        ReadLimits {
            services: &self.services,
            limiter: &self.limiter,
            config,
            workflow,
        }
    }

    pub async fn fetch(
        &self,
        config: &Config,
        workflow: &str,
        source: &str,
        key: &str,
    ) -> Result<Fact, Reason> {
        let reader = Reader::direct();
        self.fetch_as(config, workflow, source, key, &reader).await
    }

    pub(crate) async fn fetch_as(
        &self,
        config: &Config,
        workflow: &str,
        source: &str,
        key: &str,
        reader: &Reader,
    ) -> Result<Fact, Reason> {
        let fact = self.fetch_guarded(config, workflow, source, key, reader);
        let about_source = |reason: Reason| reason.about(&Kind::Source.path(source));
        fact.await.map_err(about_source)
    }

    async fn fetch_guarded(
        &self,
        config: &Config,
        workflow: &str,
        source: &str,
        key: &str,
        reader: &Reader,
    ) -> Result<Fact, Reason> {
        let driver = config.source(source)?;
        let egress = &self.services.egress;
        let Some(breaker) = config
            .quota
            .breakers
            .of(&config.tenant, Kind::Source, source)
        else {
            let _permit = config.quota.reads.acquire(source, || usize::MAX).await;
            return self
                .read(&**driver, egress, config, workflow, source, key)
                .await
                .map_err(|why| unreadable(source, why));
        };
        let guarded = async {
            breaker.check(config.epoch, key)?;
            let _permit = config
                .quota
                .reads
                .acquire(source, || breaker.window())
                .await;
            let limits = self.limits(config, workflow);
            let mut ticket = limits.claim(source, key, reader).await?;
            let call = breaker.admit(config.epoch, key);
            let call =
                call.inspect_err(|_| self.limiter.settle(ticket.take(), GrantUse::Unused))?;
            let fact = self.read(&**driver, egress, config, workflow, source, key);
            match self.settled(ticket, fact.await) {
                Ok(fact) => {
                    call.succeeded();
                    Ok(fact)
                }
                // What is missing may be a grant to this one workflow.
                Err(reason) if reason.code == Cause::NotConfigured => {
                    Err(unreadable(source, reason))
                }
                Err(reason) => {
                    let paused = match reason.retry_after {
                        Some(wait) if reason.paused && wait > Span::ZERO => {
                            call.was_told_to_wait(&reason.detail, wait);
                            true
                        }
                        _ => call.failed(&reason.detail),
                    };
                    Err(Reason {
                        paused,
                        ..unreadable(source, reason)
                    })
                }
            }
        };
        guarded.await.inspect_err(|reason| {
            if reason.paused {
                breaker.probe_with(workflow, key);
            }
        })
    }

    /// Reads whatever the breaker says, and tells it nothing, for an admin who tries a key.
    pub async fn test(
        &self,
        egress: &Egress,
        config: &Config,
        workflow: &str,
        source: &str,
        key: &str,
    ) -> Result<Fact, Reason> {
        let driver = config.source(source)?;
        let _permit = config.quota.reads.acquire(source, || usize::MAX).await;
        let limits = self.limits(config, workflow);
        let ticket = limits.claim(source, key, &Reader::direct()).await?;
        let fact = self.read(&**driver, egress, config, workflow, source, key);
        self.settled(ticket, fact.await)
    }

    /// A read that lacked a secret or a token made no request.
    fn settled(&self, ticket: Option<Ticket>, fact: Result<Fact, Reason>) -> Result<Fact, Reason> {
        let used = match &fact {
            Err(why) if lacks_something(why) => GrantUse::Unused,
            _ => GrantUse::Sent,
        };
        self.limiter.settle(ticket, used);
        fact
    }

    async fn read(
        &self,
        driver: &dyn SourceDriver,
        egress: &Egress,
        config: &Config,
        workflow: &str,
        source: &str,
        key: &str,
    ) -> Result<Fact, Reason> {
        let secrets = self
            .tokens
            .secrets_of(config, Kind::Source, source, workflow);
        let span = self.services.tracer.span("read", SpanKind::Client);
        span.note("stateward.source", source);
        let read = driver.read(ReadContext {
            tenant: &config.tenant,
            workflow,
            key,
            limits: &config.limits,
            egress,
            secrets: &secrets,
        });
        read.with_context(span.0.clone())
            .await
            .inspect_err(|reason| span.outcome(reason.code.as_str(), true))
    }

    /// Reads again, all at once, the record behind each piece of evidence.
    pub async fn reread(
        &self,
        config: &Config,
        workflow: &str,
        evidence: &[Evidence],
    ) -> Vec<Result<Arc<Fact>, Reason>> {
        self.fetch_all(
            config,
            workflow,
            evidence
                .iter()
                .map(|piece| (&*piece.source, &*piece.key))
                .collect(),
            &Reader::direct(),
        )
        .await
    }

    /// The record of each source and key. One that is named twice is read for both.
    ///
    /// A source with limits is read last, so that it need not be read again.
    pub(crate) async fn fetch_all(
        &self,
        config: &Config,
        workflow: &str,
        wanted: Vec<(&str, &str)>,
        reader: &Reader,
    ) -> Vec<Result<Arc<Fact>, Reason>> {
        let records = Vec::from_iter(wanted.iter().copied().collect::<BTreeSet<_>>());
        let limits = self.limits(config, workflow);
        let started = Instant::now();
        let mut reads = Vec::new();
        for &(source, key) in &records {
            reads.push(async move {
                if limits.of(source).is_some() {
                    return None;
                }
                let fact = self.fetch_as(config, workflow, source, key, reader).await;
                Some((fact, Instant::now()))
            });
        }
        let mut later = Vec::new();
        for (read, &(source, key)) in join_all(reads).await.into_iter().zip(&records) {
            later.push(async move {
                match read {
                    Some((fact, at)) => (fact, Some(at)),
                    None => (
                        self.fetch_as(config, workflow, source, key, reader).await,
                        None,
                    ),
                }
            });
        }
        let reads = join_all(later).await;
        let ended = Instant::now();
        // What came quickly has grown old beside what was slow, and costs little to read again.
        let mut facts = Vec::new();
        for ((fact, at), (source, key)) in reads.into_iter().zip(&records) {
            let has_aged = |at: Instant| ended - at > (at - started).max(MOST_SKEW);
            let is_old = fact.is_ok() && at.is_some_and(has_aged);
            facts.push(async move {
                if is_old {
                    self.fetch_as(config, workflow, source, key, reader).await
                } else {
                    fact
                }
            });
        }
        let facts: Vec<_> = join_all(facts)
            .await
            .into_iter()
            .map(|fact| fact.map(Arc::new))
            .collect();
        wanted
            .iter()
            .map(|one| facts[records.partition_point(|record| record < one)].clone())
            .collect()
    }

    /// The first piece of evidence that no longer holds. One that has changed decides it, even if
    /// another cannot be read.
    pub async fn first_changed(
        &self,
        config: &Config,
        workflow: &str,
        evidence: &[Evidence],
    ) -> Result<Option<Evidence>, Reason> {
        let facts = self.reread(config, workflow, evidence).await;
        Evidence::first_changed(evidence, facts)
    }
}

fn lacks_something(why: &Reason) -> bool {
    matches!(why.code, Cause::NotConfigured | Cause::ConnectorUnavailable)
}

fn unreadable(source: &str, why: Reason) -> Reason {
    let code = if lacks_something(&why) {
        Cause::NotConfigured
    } else {
        Cause::SourceUnavailable
    };
    let detail = format!("the source {} cannot answer: {}", quote(source), why.detail);
    Reason {
        paused: why.paused,
        ..code.because(detail).after(why.retry_after)
    }
}

/// The sources as an effect's gate reads them, and its connector for the attachments.
pub struct WorkflowSources<'a> {
    pub sources: &'a Sources,
    pub config: &'a Config,
    pub workflow: &'a str,
    pub reader: Reader,
}

#[async_trait]
impl FactReader for WorkflowSources<'_> {
    async fn fetch_all(&self, wanted: Vec<(&str, &str)>) -> Vec<Result<Arc<Fact>, Reason>> {
        self.sources
            .fetch_all(self.config, self.workflow, wanted, &self.reader)
            .await
    }
}
