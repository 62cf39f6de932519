//! The trait for an embedder's connector, and its adapter onto the host's connector drivers.

use std::sync::Arc;

use async_trait::async_trait;
use stateward_connect::{
    connector::{
        AttemptContext, ConnectorDriver, DEFAULT_CONCURRENCY, Prepared, SendOptions,
        checked_concurrency,
    },
    settings::checked_timeout,
};
use stateward_rules::{
    self as rules, Cause, CheckResult, ConnectorTerms, Json, Limits, RateLimits, Span, name::clip,
};

use super::{
    approval::ApprovalRule,
    isolation::{check_answer, run_isolated},
    limit::Limit,
};

const LONGEST_DETAIL: usize = 512;

/// A way to the outside that the embedding program offers to every tenant, by
/// [`HostBuilder::connector`](crate::HostBuilder::connector).
///
/// The host calls it once an effect has passed the gate and the attempt is recorded. It reports
/// what it knows, and the host decides what follows.
///
/// ```
/// use std::{collections::HashMap, sync::Mutex};
/// use stateward::{Connector, EffectRequest, Host, Json, Outcome, Span, Terms};
///
/// #[derive(Default)]
/// struct Ledger(Mutex<HashMap<String, u64>>);
///
/// impl Connector for Ledger {
///     fn terms(&self) -> Terms {
///         Terms::default().idempotent_for(Span::MAX).approval(Span::hours(4))
///     }
///
///     async fn send(&self, effect: EffectRequest) -> Outcome {
///         let Ok(amount) = serde_json::from_str(effect.payload.as_str()) else {
///             return Outcome::Failed("the payload must be an amount".into());
///         };
///         self.0.lock().unwrap().entry(effect.id).or_insert(amount);
///         Outcome::Applied(Json::null())
///     }
/// }
///
/// let builder = Host::builder("stateward-data").connector("ledger", Ledger::default());
/// ```
pub trait Connector: Send + Sync + 'static {
    /// Makes one attempt. At the timeout the future is dropped; that and a panic are
    /// [`Outcome::Unknown`].
    ///
    /// It returns no `Result`, so that `?` cannot pass off a lost answer as a failure.
    fn send(&self, effect: EffectRequest) -> impl Future<Output = Outcome> + Send;

    /// What the host may count on, and what it must demand. Asked once.
    fn terms(&self) -> Terms {
        Terms::default()
    }

    /// Finds out whether an effect in doubt was applied. Called only with [`Terms::lookup_after`].
    fn look_up(&self, _effect: EffectRequest) -> impl Future<Output = Lookup> + Send {
        async { Lookup::Unavailable("the connector does not implement its lookup".into()) }
    }
}

/// The effect that a [`Connector`] is to send or look up. It is the same on every attempt.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct EffectRequest {
    /// Unique for ever: the idempotency key.
    pub id: String,
    /// Whose effect it is. The host vouches for it, and the connector must act only for this
    /// tenant.
    pub tenant: String,
    /// The tenant's name for the workflow that declared it.
    pub workflow: String,
    /// The key of the instance that declared it.
    pub key: String,
    /// Any JSON that the workflow chose.
    pub payload: Json,
}

/// How an attempt went. Each text is stored and shown to the tenant.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Outcome {
    /// It was applied. The workflow gets this answer, unless it is null or over the tenant's
    /// limits.
    Applied(Json),
    /// This attempt was certainly not applied, and another may be.
    Retry {
        /// Why not.
        detail: String,
        /// The least time to wait, up to an hour.
        after: Option<Span>,
    },
    /// This attempt was certainly not applied, and another would not be.
    Failed(String),
    /// It may have been applied. Say this whenever unsure.
    Unknown(String),
    /// This attempt was certainly not applied, and no other would be until the credentials or the
    /// account are mended. The effect waits, and uses up none of its attempts.
    Unauthorized(String),
}

/// Whether an effect in doubt was applied.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Lookup {
    /// It was, with this answer or null.
    Found(Json),
    /// It was not, and no earlier attempt can still arrive. The host may send it again.
    Absent,
    /// That cannot be told now. The host asks again later.
    Unavailable(String),
    /// The provider has it on record as turned down, for this reason. The effect fails.
    Rejected(String),
    /// The provider has it on record, and only a person can tell whether it was applied.
    Unclear(String),
}

/// What a [`Connector`] declares. By default it promises nothing, so a person settles each unknown
/// outcome.
#[derive(Clone, Debug)]
#[must_use]
pub struct Terms {
    terms: ConnectorTerms,
    max_concurrent: Option<usize>,
    limits: Vec<Limit>,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            terms: ConnectorTerms {
                timeout: Span::seconds(10),
                ..ConnectorTerms::default()
            },
            max_concurrent: None,
            limits: Vec::new(),
        }
    }
}

impl Terms {
    /// When an attempt or a lookup is dropped: from 100 ms to 5 minutes, and by default 10 seconds.
    pub fn timeout(mut self, timeout: Span) -> Self {
        self.terms.timeout = timeout;
        self
    }

    /// Promises that for this long an id is applied only once, so that an effect in doubt can be
    /// sent again.
    pub fn idempotent_for(mut self, honoured_for: Span) -> Self {
        self.terms.honoured_for = Some(honoured_for);
        self
    }

    /// Promises that [`Connector::look_up`] sees an attempt at most `settle` after its timeout.
    pub fn lookup_after(mut self, settle: Span) -> Self {
        self.terms.settle = Some(settle);
        self
    }

    /// Promises that sending twice does no harm, so that an unknown outcome is just a retry.
    pub fn repeatable(mut self) -> Self {
        self.terms.repeatable = true;
        self
    }

    /// Demands an approval of each effect, whatever the workflow declares, by anyone who may act on
    /// the tenant's tasks.
    pub fn approval(self, valid_for: Span) -> Self {
        self.approval_rule(ApprovalRule::needs(1).valid_for(valid_for))
    }

    /// Like [`Self::approval`], by one of these subjects or a member of a `group:NAME`.
    pub fn approval_by(
        self,
        approvers: impl IntoIterator<Item = impl Into<String>>,
        valid_for: Span,
    ) -> Self {
        self.approval_rule(ApprovalRule::needs(1).by(approvers).valid_for(valid_for))
    }

    /// Adds a rule on who must approve an effect, whatever the workflow declares. Every rule that
    /// applies must be met, so several make tiers.
    pub fn approval_rule(mut self, rule: ApprovalRule) -> Self {
        self.terms.approval.0.push(rule.0);
        self
    }

    /// The attempts that one tenant may have in flight, over all hosts: from 1 to 1,024. Without
    /// it, each host allows a tenant 64.
    pub fn max_concurrent(self, max_concurrent: usize) -> Self {
        Self {
            max_concurrent: Some(max_concurrent),
            ..self
        }
    }

    /// Adds a limit on rate or money. It counts the effects of all tenants together, unless it is
    /// [by](Limit::by) `{tenant}`.
    pub fn limit(mut self, limit: Limit) -> Self {
        self.limits.push(limit);
        self
    }
}

pub struct Adapter<C> {
    connector: Arc<C>,
    terms: Terms,
}

impl<C: Connector> Adapter<C> {
    pub fn new(connector: C) -> Result<Self, String> {
        let mut terms = connector.terms();
        checked_timeout(terms.terms.timeout, Span::minutes(5))?;
        terms.terms.approval.check()?;
        terms.max_concurrent.map(checked_concurrency).transpose()?;
        let limits = Json::of(&terms.limits);
        terms.terms.limits = RateLimits::of_connector(Some(&limits), terms.max_concurrent)?;
        // An attempt that was made before ids were honoured must not be resent on the strength of
        // its id.
        terms.terms.fingerprint = if terms.terms.honoured_for.is_some() {
            "embedded, keyed"
        } else {
            "embedded"
        }
        .into();
        Ok(Self {
            connector: Arc::new(connector),
            terms,
        })
    }
}

#[async_trait]
impl<C: Connector> ConnectorDriver for Adapter<C> {
    fn terms(&self) -> &ConnectorTerms {
        &self.terms.terms
    }

    fn max_concurrent(&self) -> usize {
        self.terms.max_concurrent.unwrap_or(DEFAULT_CONCURRENCY)
    }

    async fn prepare<'a>(
        &'a self,
        context: AttemptContext<'a>,
    ) -> Result<Prepared<'a>, CheckResult> {
        let connector = self.connector.clone();
        let request = request(context);
        let send = move |SendOptions { timeout, .. }| async move {
            let sent = run_isolated(timeout, async move { connector.send(request).await }).await;
            outcome(sent.unwrap_or_else(Outcome::Unknown), context.limits)
        };
        Ok(Prepared::new(send))
    }

    async fn look_up(&self, context: AttemptContext<'_>) -> rules::Lookup {
        let connector = self.connector.clone();
        let request = request(context);
        let asked = run_isolated(self.terms.terms.timeout.into(), async move {
            connector.look_up(request).await
        })
        .await;
        match asked.unwrap_or_else(Lookup::Unavailable) {
            Lookup::Found(answer) => {
                rules::Lookup::Found(response(&answer, context.limits).unwrap_or_default())
            }
            Lookup::Absent => rules::Lookup::Absent,
            Lookup::Rejected(why) => rules::Lookup::Rejected {
                detail: clip(&why, LONGEST_DETAIL),
                response: None,
            },
            Lookup::Unclear(why) => rules::Lookup::Unclear(clip(&why, LONGEST_DETAIL)),
            Lookup::Unavailable(why) => rules::Lookup::Unavailable(
                Cause::ConnectorUnavailable.because(format!("the lookup failed: {why}")),
            ),
        }
    }
}

fn request(
    AttemptContext {
        address,
        id,
        payload,
        ..
    }: AttemptContext<'_>,
) -> EffectRequest {
    EffectRequest {
        id: id.to_string(),
        tenant: address.tenant.to_string(),
        workflow: address.workflow.to_string(),
        key: address.key.to_string(),
        payload: payload.clone(),
    }
}

fn outcome(reported: Outcome, limits: &Limits) -> rules::Outcome {
    let short = |detail: String| clip(&detail, LONGEST_DETAIL);
    match reported {
        Outcome::Applied(answer) => {
            let (response, detail) = match response(&answer, limits) {
                Ok(response) => (response, "applied".into()),
                Err(why) => (None, format!("applied, but {why}")),
            };
            rules::Outcome::Applied {
                detail,
                response,
                evidence: Vec::new(),
            }
        }
        Outcome::Retry { detail, after } => rules::Outcome::Retry {
            detail: short(detail),
            after,
        },
        Outcome::Failed(detail) => rules::Outcome::Failed {
            detail: short(detail),
            response: None,
        },
        Outcome::Unknown(detail) => rules::Outcome::Unknown {
            detail: short(detail),
            after: None,
        },
        Outcome::Unauthorized(detail) => rules::Outcome::Unauthorized {
            detail: short(detail),
        },
    }
}

fn response(answer: &Json, limits: &Limits) -> Result<Option<Json>, String> {
    (!answer.is_null())
        .then(|| check_answer(answer, limits))
        .transpose()
}
