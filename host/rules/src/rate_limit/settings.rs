//! The `limits` of a connector or a source, checked.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{
    amount::Amount,
    by::{By, Part},
};
use crate::{
    Json, Span, Time,
    json::{self, Tree},
    macros::words,
    name::quote,
};

const MOST_LIMITS: usize = 16;
const SHORTEST: Span = Span::from_millis(10);
const LONGEST: Span = Span::days(366);
/// A limit over a longer time is a budget, which lookups must neither use up nor wait for.
const LONGEST_FOR_LOOKUPS: Span = Span::minutes(1);

words! {
    /// What becomes of an effect that a limit has no room for.
    Over {
        Wait = "wait",
        Approval = "approval",
        Fail = "fail",
    }
}

/// What a limit adds up.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    Requests,
    /// Only of a charge: it counts in the short windows of `Requests`.
    Lookups,
    InFlight,
    /// The numbers at this pointer.
    Sum(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `max` and `per`")]
struct Settings {
    max: Json,
    per: Span,
    by: Option<String>,
    sum: Option<String>,
    over: Option<Over>,
    lost: Option<Lost>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `sum` and `until`")]
struct Lost {
    sum: Json,
    until: Time,
}

/// No window of `per` holds more than `max`.
#[derive(Clone, Debug)]
pub struct RateLimit {
    pub max: Amount,
    pub per: Span,
    pub measure: Measure,
    pub over: Over,
    /// Its `by`, as it was written.
    pub template: Option<String>,
    /// What was spent in history that a restore has lost, and until when.
    pub lost: Option<(Amount, Time)>,
    /// Stays the same when only `max` changes, or its place in the list.
    pub key: String,
    /// How the ids of its accounts begin.
    pub scope: String,
    pub(super) by: By,
}

/// All that limits one connector or source.
#[derive(Clone, Debug, Default)]
pub struct RateLimits {
    list: Vec<Arc<RateLimit>>,
    max_concurrent: Option<usize>,
}

impl RateLimits {
    /// A connector's `limits`, and its `max_concurrent` if it has set one.
    pub fn of_connector(
        limits: Option<&Json>,
        max_concurrent: Option<usize>,
    ) -> Result<Self, String> {
        Ok(Self {
            list: parse_list(limits, |_| Ok(()))?,
            max_concurrent,
        })
    }

    pub fn of_source(limits: Option<&Json>) -> Result<Self, String> {
        let check = |limit: &RateLimit| {
            let mistake = if limit.sum().is_some() {
                "a source's limit counts reads, so it has no `sum`"
            } else if limit.over != Over::Wait {
                "a read can only wait for its turn, so leave `over` out"
            } else if limit.by_pointers().next().is_some() {
                "a read has no payload; in `by`, use `{key}` for the record's key"
            } else {
                return Ok(());
            };
            Err(mistake.to_owned())
        };
        Ok(Self {
            list: parse_list(limits, check)?,
            max_concurrent: None,
        })
    }

    /// Fails if a limit counts what the connector replaces at `injected`, since the provider would
    /// then get something else than was counted. Some providers match names in any case.
    pub fn check_injection(&self, injected: &str) -> Result<(), String> {
        let closed = |pointer: &str| pointer.to_lowercase() + "/";
        let is_replaced = |counted: &&str| {
            closed(counted).starts_with(&closed(injected))
                || closed(injected).starts_with(&closed(counted))
        };
        let limits = self.list.iter();
        let mut counted =
            limits.flat_map(|limit| limit.sum().into_iter().chain(limit.by_pointers()));
        match counted.find(is_replaced) {
            None => Ok(()),
            Some(counted) => Err(format!(
                "`inject` sets {}, so the provider would not get the {} that a limit counts; \
                 point the limit at the member that the value comes from",
                quote(injected),
                quote(counted)
            )),
        }
    }

    /// Those that were written in `limits`.
    pub fn listed(&self) -> &[Arc<RateLimit>] {
        &self.list
    }

    /// Those that a ledger must hold requests to. A host that shares its database with no other
    /// keeps to `max_concurrent` by itself. What all tenants use has it for each of them.
    pub fn in_force(&self, has_other_hosts: bool, is_common: bool) -> Vec<Arc<RateLimit>> {
        let in_flight = |most: usize| {
            let by = By(is_common.then_some(Part::Tenant).into_iter().collect());
            let max = Amount::whole(most as u64);
            Arc::new(RateLimit {
                template: is_common.then(|| "{tenant}".to_owned()),
                ..RateLimit::new(max, Span::ZERO, Measure::InFlight, Over::Wait, by)
            })
        };
        let shared = self.max_concurrent.filter(|_| has_other_hosts);
        let listed = self.list.iter().cloned();
        listed.chain(shared.map(in_flight)).collect()
    }
}

fn parse_list(
    limits: Option<&Json>,
    check: impl Fn(&RateLimit) -> Result<(), String>,
) -> Result<Vec<Arc<RateLimit>>, String> {
    let items = match limits.map(Json::tree) {
        None | Some(Tree::Null) => Vec::new(),
        Some(Tree::Array(items)) if items.len() <= MOST_LIMITS => items,
        Some(_) => {
            return Err(format!(
                r#"`limits` must be a list of up to {MOST_LIMITS}, like [{{"max": 25, "per": "1s"}}]"#
            ));
        }
    };
    let mut list = Vec::<Arc<RateLimit>>::new();
    for (position, item) in items.iter().enumerate() {
        let located = |problem: String| format!("in `limits[{position}]`: {problem}");
        let limit = RateLimit::parse(&item.json()).map_err(located)?;
        check(&limit).map_err(located)?;
        if let Some(twin) = list.iter().position(|earlier| earlier.key == limit.key) {
            return Err(located(format!(
                "it differs from `limits[{twin}]` in `max` at most; keep the stricter one"
            )));
        }
        list.push(limit.into());
    }
    Ok(list)
}

impl RateLimit {
    fn new(max: Amount, per: Span, measure: Measure, over: Over, by: By) -> Self {
        let scope = by.scope();
        let identity = Json::of(&(&measure, per.millis(), over, &scope));
        Self {
            max,
            per,
            measure,
            over,
            template: None,
            lost: None,
            key: json::digest(&[identity.as_str()])[..12].to_owned(),
            scope,
            by,
        }
    }

    fn parse(json: &Json) -> Result<Self, String> {
        let settings: Settings = json::read(json)?;
        let number = |name: &str, value: &Json| {
            let wrong = |is| format!("`{name}` must be a number from 0, and is {is}");
            Amount::of(&value.tree()).map_err(wrong)
        };
        let max = number("max", &settings.max)?;
        let per = settings.per;
        let over = settings.over.unwrap_or(Over::Wait);
        let by = settings.by.as_deref().map(By::parse).transpose()?;
        if !(SHORTEST..=LONGEST).contains(&per) {
            return Err(format!("`per` must be from {SHORTEST} to {LONGEST}"));
        }
        if max == Amount::ZERO && over == Over::Wait {
            return Err("with a `max` of 0, a wait would never end; raise it".into());
        }
        let measure = match settings.sum {
            Some(pointer) if pointer.is_empty() => {
                return Err("`sum` must point to a member of the payload, like `/cents`".into());
            }
            Some(pointer) => json::check_pointer(&pointer).map(|()| Measure::Sum(pointer))?,
            None if !max.is_whole() => {
                return Err("without `sum`, `max` counts requests and must be whole".into());
            }
            None if settings.lost.is_some() => {
                return Err("`lost` is only for a limit with `sum`".into());
            }
            None => Measure::Requests,
        };
        let lost = |lost: Lost| number("lost.sum", &lost.sum).map(|sum| (sum, lost.until));
        Ok(Self {
            template: settings.by,
            lost: settings.lost.map(lost).transpose()?,
            ..Self::new(max, per, measure, over, by.unwrap_or_default())
        })
    }

    pub fn sum(&self) -> Option<&str> {
        match &self.measure {
            Measure::Sum(pointer) => Some(pointer),
            _ => None,
        }
    }

    /// Where in a payload its `by` looks.
    pub fn by_pointers(&self) -> impl Iterator<Item = &str> {
        self.by.pointers()
    }

    /// Whether it has an account for each value of a `by`.
    pub fn is_keyed(&self) -> bool {
        !self.by.0.is_empty()
    }

    pub fn counts_lookups(&self) -> bool {
        let is_rate = !self.is_keyed() && Measure::Lookups.counts_in(&self.measure, self.per);
        is_rate || self.measure == Measure::InFlight
    }
}

impl Measure {
    /// Whether a charge of this measure counts in a window of `measure` and `per`.
    pub(super) fn counts_in(&self, measure: &Self, per: Span) -> bool {
        match self {
            Self::Lookups => *measure == Self::Requests && per <= LONGEST_FOR_LOOKUPS,
            _ => self == measure,
        }
    }
}

/// As in "the limit of 500 in `/cents` per 1d".
impl fmt::Display for RateLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { max, per, .. } = self;
        match &self.measure {
            Measure::InFlight => return write!(f, "the `max_concurrent` of {max}"),
            Measure::Sum(at) => write!(f, "the limit of {max} in {} per {per}", quote(at))?,
            _ => write!(f, "the limit of {max} per {per}")?,
        }
        match &self.template {
            Some(by) => write!(f, " by {}", quote(by)),
            None => Ok(()),
        }
    }
}
