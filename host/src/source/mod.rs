//! Live reads. What a source returns goes to the guest or into a digest, and is never stored or logged.

mod http;
mod thread;

use std::{
    collections::BTreeSet,
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use futures_util::future::join_all;
use opentelemetry::{context::FutureExt, trace::SpanKind};
use stateward_rules::{Cause, Evidence, Fact, Json, Reason, json, name::quote};
pub use thread::message_id;

use crate::{
    catalog::Config,
    engine::Engine,
    reach::{Reach, kind_of},
    store::Kind,
    vault::Keyring,
};

const LONGEST_VERSION: usize = 64;
/// How much older than the last of several reads another may be.
const MOST_SKEW: Duration = Duration::from_secs(1);

/// One read, on behalf of a workflow.
#[derive(Clone, Copy)]
pub struct Inquiry<'a> {
    pub engine: &'a Engine,
    pub config: &'a Config,
    /// Whose source it is: the tenant's, or the operator's.
    pub owner: &'a Config,
    pub workflow: &'a str,
    pub key: &'a str,
}

impl<'a> Inquiry<'a> {
    pub fn keyring(self) -> Keyring<'a> {
        Keyring::new(self.engine, self.config, self.workflow).of(self.owner)
    }
}

/// A kind of source.
#[async_trait]
pub trait Reader: Send + Sync {
    fn reach(&self) -> Reach {
        Reach::default()
    }

    /// An error means that nothing is known, not that there is no record.
    async fn read(&self, inquiry: Inquiry<'_>) -> Result<Fact, Reason>;
}

/// Reads a source's configuration.
pub fn parse(config: &Json) -> Result<Arc<dyn Reader>, String> {
    let (kind, http) = (kind_of(config, &["http", "thread"])?, http::HttpSource::parse(config)?);
    Ok(if kind == "thread" { Arc::new(thread::ThreadSource(Arc::new(http))) } else { Arc::new(http) })
}

/// A long version is kept as its digest.
pub fn short_version(version: &str) -> String {
    if version.len() > LONGEST_VERSION { json::digest(&[version]) } else { version.to_owned() }
}

fn unreadable(source: &str, why: Reason) -> Reason {
    let lacks_something = matches!(why.code, Cause::NotConfigured | Cause::ConnectorUnavailable);
    let code = if lacks_something { Cause::NotConfigured } else { Cause::SourceUnavailable };
    code.because(format!("the source {} cannot answer: {}", quote(source), why.detail))
}

impl Engine {
    pub async fn fetch(&self, config: &Config, workflow: &str, source: &str, key: &str) -> Result<Fact, Reason> {
        let reader = config.source(source)?;
        let Some(breaker) = config.quota.breakers.of(&config.tenant, Kind::Source, source) else {
            let _permit = config.quota.reads.acquire(source, || usize::MAX).await;
            return self.read(&**reader, config, workflow, source, key).await.map_err(|why| unreadable(source, why));
        };
        let guarded = async {
            breaker.check(self, config, key)?;
            let _permit = config.quota.reads.acquire(source, || breaker.window()).await;
            let call = breaker.admit(self, config, key)?;
            match self.read(&**reader, config, workflow, source, key).await {
                Ok(fact) => {
                    call.succeeded();
                    Ok(fact)
                }
                // What is missing may be a grant to this one workflow.
                Err(reason) if reason.code == Cause::NotConfigured => Err(unreadable(source, reason)),
                Err(reason) => Err(Reason { paused: call.failed(&reason.detail), ..unreadable(source, reason) }),
            }
        };
        guarded.await.inspect_err(|reason| {
            if reason.paused {
                breaker.probe_with(workflow, key);
            }
        })
    }

    async fn read(
        &self,
        reader: &dyn Reader,
        config: &Config,
        workflow: &str,
        source: &str,
        key: &str,
    ) -> Result<Fact, Reason> {
        let owner = config.owner(Kind::Source, source);
        let span = self.tracer.span("read", SpanKind::Client);
        span.note("stateward.source", source);
        let read = reader.read(Inquiry { engine: self, config, owner, workflow, key });
        read.with_context(span.0.clone()).await.inspect_err(|reason| span.outcome(reason.code.as_str(), true))
    }

    /// Reads again, all at once, the record behind each piece of evidence.
    pub async fn reread(
        &self,
        config: &Config,
        workflow: &str,
        evidence: &[Evidence],
    ) -> Vec<Result<Arc<Fact>, Reason>> {
        self.fetch_all(config, workflow, evidence.iter().map(|piece| (&*piece.source, &*piece.key)).collect()).await
    }

    /// The record of each source and key. One that is named twice is read for both.
    pub async fn fetch_all(
        &self,
        config: &Config,
        workflow: &str,
        wanted: Vec<(&str, &str)>,
    ) -> Vec<Result<Arc<Fact>, Reason>> {
        let records = Vec::from_iter(wanted.iter().copied().collect::<BTreeSet<_>>());
        let started = Instant::now();
        let mut reads = Vec::new();
        for (source, key) in &records {
            reads.push(async move { (self.fetch(config, workflow, source, key).await, Instant::now()) });
        }
        let reads = join_all(reads).await;
        let ended = Instant::now();
        // What came quickly has grown old beside what was slow, and costs little to read again.
        let mut facts = Vec::new();
        for ((fact, at), (source, key)) in reads.into_iter().zip(&records) {
            let is_old = fact.is_ok() && ended - at > (at - started).max(MOST_SKEW);
            facts.push(async move { if is_old { self.fetch(config, workflow, source, key).await } else { fact } });
        }
        let facts: Vec<_> = join_all(facts).await.into_iter().map(|fact| fact.map(Arc::new)).collect();
        wanted.iter().map(|one| facts[records.partition_point(|record| record < one)].clone()).collect()
    }

    /// The first piece of evidence that no longer holds. One that has changed decides it, even if another cannot be read.
    pub async fn first_changed(
        &self,
        config: &Config,
        workflow: &str,
        evidence: &[Evidence],
    ) -> Result<Option<Evidence>, Reason> {
        let facts = self.reread(config, workflow, evidence).await;
        match evidence.iter().zip(&facts).find(|(piece, fact)| fact.as_ref().is_ok_and(|fact| !piece.holds(fact))) {
            Some((changed, _)) => Ok(Some(changed.clone())),
            None => facts.into_iter().find_map(Result::err).map_or(Ok(None), Err),
        }
    }
}
