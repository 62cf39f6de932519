//! A schedule as it is written, and what can be checked of it beforehand.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    placeholders::{self, Placeholders},
    timing::Timing,
};
use crate::{
    Cron, Definition, Json, Span, Time, is_host_event,
    macros::words,
    name::{self, quote, suggest},
    zone::Zone,
};

const SHORTEST_INTERVAL: Span = Span::seconds(1);

/// When to send which event, and to whom.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "an object with `cron` or `every`, `workflow`, `key` and `type`"
)]
#[schemars(rename = "ScheduleSettings")]
pub struct Settings {
    /// A cron expression, such as `0 9 1 * *`.
    pub cron: Option<String>,
    /// An interval, in place of `cron`.
    pub every: Option<Span>,
    /// The IANA time zone of `cron` and of `{date}`. The default is UTC.
    pub zone: Option<String>,
    /// The workflow that gets the events.
    pub workflow: String,
    /// The instance's key. `{date}` is the local date, and `{due}` the due time in UTC.
    pub key: String,
    /// The event's type.
    #[serde(rename = "type")]
    pub event_type: String,
    /// The event's data. Its strings take `{date}` and `{due}` too.
    #[serde(default)]
    pub data: Json,
    /// Which of the due times that downtime has missed are sent.
    #[serde(default = "Missed::latest")]
    pub missed: Missed,
    /// Whether a run is sent while the last one's instance is not final.
    #[serde(default = "Overlap::allow")]
    pub overlap: Overlap,
    /// A paused schedule sends nothing.
    #[serde(default)]
    pub paused: bool,
}

words! {
    Missed {
        Latest = "latest",
        All = "all",
        Skip = "skip",
    }
}

impl Missed {
    fn latest() -> Self {
        Self::Latest
    }
}

words! {
    Overlap {
        Allow = "allow",
        Skip = "skip",
    }
}

impl Overlap {
    fn allow() -> Self {
        Self::Allow
    }
}

impl Settings {
    /// Checks all that does not depend on the workflow.
    pub fn check(&self, now: Time) -> Result<(), String> {
        if let Timing::Cron(cron) = self.timing()? {
            cron.first_after(now)?;
        }
        name::check("workflow", &self.workflow)?;
        if is_host_event(&self.event_type) {
            return Err(format!(
                "events of type {} come from the host alone",
                quote(&self.event_type)
            ));
        }
        name::check("event", &self.event_type)?;
        placeholders::check_key(&self.key)?;
        placeholders::check_data(&self.data.tree())?;
        // A run that is asked for has milliseconds, and so the longest key.
        let longest = Placeholders::of(&self.timing()?, Time::from_millis(1));
        name::check_instance_key(&longest.fill(&self.key))
    }

    /// Checks that `definition` can take its next event.
    pub fn check_against(&self, definition: &Definition, now: Time) -> Result<(), String> {
        let event_type = quote(&self.event_type);
        if !definition.takes(&self.event_type) {
            let sendable = definition.edge_table.keys().filter(|on| !is_host_event(on));
            return Err(format!(
                "no edge of {} takes {event_type}; {}",
                quote(&self.workflow),
                suggest(&self.event_type, sendable)
            ));
        }
        let timing = self.timing()?;
        let due = timing.next_after(now).unwrap_or(now);
        let data = Placeholders::of(&timing, due).fill_data(&self.data);
        definition
            .check_event(&self.event_type, &data)
            .map_err(|error| format!("`data` breaks the schema of {event_type}: {error}"))
    }

    /// What is allowed, and probably not meant.
    pub fn warnings(&self, definition: Option<&Definition>, now: Time) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.shared_key(now).map(|key| {
            format!(
                "several due times have the key {}, and go to one instance; use `{{due}}` for \
                 an instance each",
                quote(&key)
            )
        }));
        if let Some(definition) = definition
            && definition.takes(&self.event_type)
            && !definition.creates_instances(&self.event_type)
        {
            warnings.push(format!(
                "{} starts no instance, so it is refused for a key that has none",
                quote(&self.event_type)
            ));
        }
        warnings
    }

    /// Its times, event type and workflow, in a line.
    pub fn summary(&self) -> String {
        let every = self.every.map(|every| format!("every {every}"));
        let times = self.cron.clone().or(every).unwrap_or_default();
        let zone = self.zone.as_deref().unwrap_or("UTC");
        format!(
            "{times} in {zone}: {} to {}",
            self.event_type, self.workflow
        )
    }

    /// A key with `{date}` that two of the coming due times have in common.
    fn shared_key(&self, now: Time) -> Option<String> {
        let timing = self.timing().ok().filter(|_| self.key.contains("{date}"))?;
        let key = |due| Placeholders::of(&timing, due).fill(&self.key);
        let keys = Vec::from_iter(timing.after(now).take(8).map(key));
        let pair = keys.windows(2).find(|pair| pair[0] == pair[1])?;
        Some(pair[0].clone())
    }

    pub(super) fn timing(&self) -> Result<Timing, String> {
        let zone = self.zone.as_deref();
        match (&self.cron, self.every) {
            (Some(cron), None) => Ok(Timing::Cron(Cron::new(cron, zone)?.into())),
            (None, Some(every)) if every < SHORTEST_INTERVAL => {
                Err(format!("`every` must be at least {SHORTEST_INTERVAL}"))
            }
            (None, Some(every)) => Ok(Timing::Every(every, Zone::named(zone)?)),
            (Some(_), Some(_)) => Err("it has both `cron` and `every`; give one of them".into()),
            (None, None) => {
                Err("it has no times; give `cron`, like `0 9 1 * *`, or `every`, like `15m`".into())
            }
        }
    }

    pub(super) fn has_times_of(&self, other: &Self) -> bool {
        (&self.cron, self.every, &self.zone) == (&other.cron, other.every, &other.zone)
    }
}

impl Definition {
    fn creates_instances(&self, event_type: &str) -> bool {
        let may_start = !self.has_starts() || self.starts(event_type);
        self.holds_early(event_type)
            || (may_start && self.edge(&self.initial, event_type).is_some())
    }
}
