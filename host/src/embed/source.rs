//! The trait for an embedder's source, and its adapter onto the host's source drivers.

use std::sync::Arc;

use async_trait::async_trait;
use stateward_connect::{
    settings::checked_timeout,
    source::{ReadContext, SourceDriver, short_version},
};
use stateward_rules::{Cause, Fact, Json, RateLimits, Reason, Span};

use super::{
    isolation::{check_answer, run_isolated},
    limit::Limit,
};

/// Live facts from the embedding program, offered to every tenant by
/// [`HostBuilder::source`](crate::HostBuilder::source).
///
/// It is read when a workflow asks, and again before each attempt at an effect that rests on the
/// answer. So it must answer with what is true now, from no cache and no replica that lags.
///
/// ```
/// use std::collections::HashMap;
/// use stateward::{Host, Json, ReadRequest, Record, Source, SourceError};
///
/// /// Units in stock, by tenant and article.
/// struct Stock(HashMap<(String, String), u32>);
///
/// impl Source for Stock {
///     async fn read(&self, request: ReadRequest) -> Result<Option<Record>, SourceError> {
///         let units = self.0.get(&(request.tenant, request.key));
///         Ok(units.map(|units| Record::new(Json::of(&serde_json::json!({"units": units})))))
///     }
/// }
///
/// let builder = Host::builder("stateward-data").source("stock", Stock(HashMap::new()));
/// ```
pub trait Source: Send + Sync + 'static {
    /// The record under a key, or `None` if there is none.
    ///
    /// An error, a panic, a timeout or a record over the tenant's limits means that nothing is
    /// known: what needs the record waits.
    fn read(
        &self,
        request: ReadRequest,
    ) -> impl Future<Output = Result<Option<Record>, SourceError>> + Send;

    /// When a read is dropped: from 100 ms to a minute, and by default 5 seconds. Asked once.
    fn timeout(&self) -> Span {
        Span::seconds(5)
    }

    /// Limits on how often it is read, by all tenants together. Asked once.
    fn limits(&self) -> Vec<Limit> {
        Vec::new()
    }
}

/// Why a source cannot answer. Its text is stored and shown to the tenant.
pub type SourceError = Box<dyn std::error::Error + Send + Sync>;

/// What a [`Source`] is asked for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadRequest {
    /// Who asks. The host vouches for it, and the source must answer only with what this tenant may
    /// see.
    pub tenant: String,
    /// The tenant's name for the workflow that asks.
    pub workflow: String,
    /// The record's key: any text that the workflow chose.
    pub key: String,
}

/// What a [`Source`] holds under a key.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// The whole record. The host picks out the fields that were asked for.
    pub value: Json,
    /// See [`Self::with_version`].
    pub version: Option<String>,
}

impl Record {
    /// A record that counts as changed when a field that was read has.
    pub fn new(value: Json) -> Self {
        Self {
            value,
            version: None,
        }
    }

    /// Makes it count as changed whenever `version` has, so that a change that was undone is
    /// noticed too.
    #[must_use]
    pub fn with_version(self, version: impl ToString) -> Self {
        Self {
            version: Some(version.to_string()),
            ..self
        }
    }
}

pub struct Adapter<S> {
    source: Arc<S>,
    timeout: Span,
    limits: RateLimits,
}

impl<S: Source> Adapter<S> {
    pub fn new(source: S) -> Result<Self, String> {
        Ok(Self {
            timeout: checked_timeout(source.timeout(), Span::minutes(1))?,
            limits: RateLimits::of_source(Some(&Json::of(&source.limits())))?,
            source: Arc::new(source),
        })
    }
}

#[async_trait]
impl<S: Source> SourceDriver for Adapter<S> {
    fn limits(&self) -> Option<&RateLimits> {
        Some(&self.limits)
    }

    fn timeout(&self) -> Span {
        self.timeout
    }

    async fn read(
        &self,
        ReadContext {
            tenant,
            limits,
            workflow,
            key,
            ..
        }: ReadContext<'_>,
    ) -> Result<Fact, Reason> {
        let unavailable = |detail: String| Cause::SourceUnavailable.because(detail);
        let request = ReadRequest {
            tenant: tenant.into(),
            workflow: workflow.into(),
            key: key.into(),
        };
        let source = self.source.clone();
        let read = async move {
            source
                .read(request)
                .await
                .map_err(|error| error.to_string())
        };
        let Some(record) = run_isolated(self.timeout.into(), read)
            .await
            .flatten()
            .map_err(unavailable)?
        else {
            return Ok(Fact::default());
        };
        Ok(Fact {
            record: Some(
                check_answer(&record.value, limits)
                    .map_err(unavailable)?
                    .tree(),
            ),
            version: record.version.as_deref().map(short_version),
        })
    }
}
