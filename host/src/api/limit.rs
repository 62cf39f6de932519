//! Looking at limits on rate and money: what each has spent, and how much waits for it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::word::{self, Word};
use stateward_engine::operations::limits::{self, LimitUse};
use stateward_rules::{Json, Measure, Span, Time};

use crate::{Page, PageRequest, Result, Tenant};

/// One limit of a connector or a source, and how much of it is in use.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LimitView {
    /// Whose it is, such as `connectors/pay`.
    pub resource: String,
    /// The most that a window may hold.
    #[schemars(with = "f64")]
    pub max: Json,
    /// The window's length. `None` for a `max_concurrent` that several hosts share.
    pub per: Option<Span>,
    /// The template whose values it counts apart.
    pub by: Option<String>,
    /// The JSON pointer of the amounts that it adds up. `None` if it counts requests.
    pub sum: Option<String>,
    /// `wait`, `approval` or `fail`.
    #[serde(deserialize_with = "word::one")]
    pub over: Word,
    /// What the window holds now. With `by`, that is the most that any one value has spent.
    #[schemars(with = "f64")]
    pub spent: Json,
    /// With `by`, how many values have spent anything.
    pub values: Option<u64>,
    /// How many effects and steps wait for it.
    pub waiting: u64,
    /// When sending was released after a restore, while that makes it count as used up.
    pub restored_at: Option<Time>,
}

impl Tenant {
    /// The limits of its own connectors and sources. A page has those of up to `limit` resources.
    pub async fn rate_limits(&self, page: &PageRequest) -> Result<Page<LimitView>> {
        let config = self.config().await?;
        let resources = limits::limited_resources(&self.engine, &config).into_iter();
        let by_path = BTreeMap::from_iter(resources.map(|it| (it.0.path(&it.1), it)));
        let Page { items, next } = page.of_map(&by_path, |path, _| path.to_owned())?;
        let mut views = Vec::new();
        for path in items {
            let (kind, name) = &by_path[&path];
            let uses = limits::uses(&self.engine, &config, *kind, name).await?;
            views.extend(uses.into_iter().map(|used| view(&path, used)));
        }
        Ok(Page { items: views, next })
    }
}

fn view(resource: &str, used: LimitUse) -> LimitView {
    let limit = used.limit;
    LimitView {
        resource: resource.to_owned(),
        max: limit.max.json(),
        per: (limit.measure != Measure::InFlight).then_some(limit.per),
        by: limit.template.clone(),
        sum: limit.sum().map(str::to_owned),
        over: limit.over.as_str(),
        spent: used.spent.json(),
        values: limit.is_keyed().then_some(used.values),
        waiting: used.waiting,
        restored_at: used.restored_at,
    }
}
