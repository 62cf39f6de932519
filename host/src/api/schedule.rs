//! Schedules: events that are sent by the calendar.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::word::{self, Word};
use stateward_engine::operations::schedules;
use stateward_rules::{
    Json, Span, Time,
    json::{self, Tree},
    schedule::{Progress, Schedule, Settings, Skipped},
};

use super::{
    etags::{Tagged, tag_of},
    resource::MOST_RESOURCE_BYTES,
};
use crate::{Error, Page, PageRequest, Result, Tenant};

/// How many of the coming due times a view has.
const NEXT: usize = 5;
/// The members of a view that are no settings. They are ignored, so that one can be put back.
const SHOWN_ONLY: [&str; 7] = [
    "etag", "next", "pending", "waiting", "refused", "skipped", "warnings",
];

/// A handle on a tenant's schedules.
#[derive(Clone)]
pub struct Schedules {
    pub(super) tenant: Tenant,
}

/// A schedule: its settings, and where it stands.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ScheduleView {
    /// Its name.
    pub name: String,
    /// Its cron expression, unless it has `every`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cron: Option<String>,
    /// Its interval, unless it has `cron`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub every: Option<Span>,
    /// Its time zone. Without one it is UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// The workflow that gets its events.
    pub workflow: String,
    /// The instance's key, with its placeholders.
    pub key: String,
    /// The events' type.
    #[serde(rename = "type")]
    pub event_type: String,
    /// The events' data, with its placeholders.
    pub data: Json,
    /// `latest`, `all` or `skip`.
    #[serde(deserialize_with = "word::one")]
    pub missed: Word,
    /// `allow` or `skip`.
    #[serde(deserialize_with = "word::one")]
    pub overlap: Word,
    /// Whether it is paused.
    pub paused: bool,
    /// The coming five due times. It has none while it is paused.
    pub next: Vec<Time>,
    /// How many runs are queued.
    pub pending: u64,
    /// Why the first of those has not been taken yet, if it has been tried.
    pub waiting: Option<String>,
    /// How many runs were refused, and wait for a person.
    pub refused: u64,
    /// The last 100 series of due times that were passed over, newest first.
    pub skipped: Vec<SkippedRuns>,
    /// After a put, what is probably not meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// It covers the settings, so a run does not change it.
impl Tagged for ScheduleView {
    fn etag(&self) -> String {
        let times = (&self.cron, self.every, &self.zone);
        let event = (&self.workflow, &self.key, &self.event_type, &self.data);
        tag_of(&(
            &self.name,
            times,
            event,
            self.missed,
            self.overlap,
            self.paused,
        ))
    }
}

/// Due times in a row that were passed over.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SkippedRuns {
    /// The first.
    pub from: Time,
    /// The last.
    pub to: Time,
    /// How many they are.
    pub count: u64,
    /// `missed`, `overlap`, `paused`, `edited` or `refused`.
    #[serde(deserialize_with = "word::one")]
    pub reason: Word,
}

impl Tenant {
    /// The events that the tenant has sent by the calendar.
    pub fn schedules(&self) -> Schedules {
        Schedules {
            tenant: self.clone(),
        }
    }
}

impl Schedules {
    /// Makes or replaces one. Once it returns, no event of the earlier settings is taken.
    pub async fn put(&self, name: &str, settings: &Json) -> Result<ScheduleView> {
        let settings = self.read(name, settings).await?;
        let Tenant {
            engine,
            caller,
            name: tenant,
            ..
        } = &self.tenant;
        let check = self.precondition(name);
        let warnings = schedules::put_if(engine, caller, tenant, name, &settings, check).await?;
        Ok(ScheduleView {
            warnings,
            ..self.view_after_write(name, settings).await?
        })
    }

    /// Checks settings as [`Self::put`] does, and shows them as a new schedule. It stores nothing.
    pub async fn check(&self, name: &str, settings: &Json) -> Result<ScheduleView> {
        let settings = self.read(name, settings).await?;
        let engine = &self.tenant.engine;
        let warnings = schedules::check(engine, &*self.tenant.config().await?, name, &settings)?;
        let stored = engine.store().schedule(&self.tenant.name, name).await?;
        self.precondition(name)(stored.map(|stored| stored.schedule).as_ref())?;
        Ok(ScheduleView {
            warnings,
            ..self.view_as_new(name, settings)?
        })
    }

    /// One, by its name.
    pub async fn get(&self, name: &str) -> Result<ScheduleView> {
        Ok(self.view(self.find(name).await?))
    }

    /// All of them, by name.
    pub async fn list(&self, page: &PageRequest) -> Result<Page<ScheduleView>> {
        let Tenant { engine, name, .. } = self.checked().await?;
        let found = engine
            .store()
            .schedules(name, &page.after()?, page.to_fetch()?)
            .await?;
        let page = page.by_name(found, |stored| &stored.schedule.name);
        Ok(page.map(|stored| self.view(stored.schedule)))
    }

    /// Stops its events. What is queued, and what comes due until it is resumed, is passed over.
    pub async fn pause(&self, name: &str) -> Result<ScheduleView> {
        self.set_paused(name, true).await
    }

    /// Has it go on from its next due time.
    pub async fn resume(&self, name: &str) -> Result<ScheduleView> {
        self.set_paused(name, false).await
    }

    /// Removes one. Once it returns, none of its events is taken.
    pub async fn delete(&self, name: &str) -> Result<()> {
        let Tenant {
            engine,
            caller,
            name: tenant,
            ..
        } = self.checked().await?;
        schedules::delete_if(engine, caller, tenant, name, self.precondition(name)).await
    }

    async fn set_paused(&self, name: &str, paused: bool) -> Result<ScheduleView> {
        let Tenant {
            engine,
            caller,
            name: tenant,
            ..
        } = self.checked().await?;
        let check = self.precondition(name);
        let settings =
            schedules::set_paused_if(engine, caller, tenant, name, paused, check).await?;
        self.view_after_write(name, settings).await
    }

    fn precondition(&self, name: &str) -> impl Fn(Option<&Schedule>) -> Result<()> {
        move |current| {
            let tag = current.map(|schedule| self.view(schedule.clone()).etag());
            self.tenant.precondition.check("schedule", name, tag)
        }
    }

    /// It has the settings that were `written`, even if another edit has followed: that one's tag
    /// would let the next write undo it.
    async fn view_after_write(&self, name: &str, written: Settings) -> Result<ScheduleView> {
        let Tenant {
            engine,
            name: tenant,
            ..
        } = &self.tenant;
        match engine.store().schedule(tenant, name).await? {
            Some(stored) if *stored.schedule.settings() == written => {
                Ok(self.view(stored.schedule))
            }
            _ => self.view_as_new(name, written),
        }
    }

    fn view_as_new(&self, name: &str, settings: Settings) -> Result<ScheduleView> {
        let now = self.tenant.engine.clock().now();
        let schedule = Schedule::new(name, settings, Progress::default(), now);
        Ok(self.view(schedule.map_err(Error::invalid)?))
    }

    /// The tenant, if it exists.
    pub(super) async fn checked(&self) -> Result<&Tenant> {
        self.tenant.config().await.map(|_| &self.tenant)
    }

    pub(super) async fn find(&self, name: &str) -> Result<Schedule> {
        let tenant = self.checked().await?;
        schedules::find(&tenant.engine, &tenant.name, name).await
    }

    async fn read(&self, name: &str, given: &Json) -> Result<Settings> {
        let depth = self.tenant.config().await?.limits.depth();
        if given.as_str().len() as u64 > MOST_RESOURCE_BYTES {
            return Err(Error::too_large("the schedule", MOST_RESOURCE_BYTES));
        }
        let refusal = |problem| schedules::refusal(name, problem);
        let given = Json::parse(given.as_str(), depth).map_err(refusal)?;
        let Tree::Object(mut members) = given.tree() else {
            return Err(refusal("its settings must be an object".into()));
        };
        members.retain(|member, value| {
            let is_own_name = member == "name" && value.scalar() == Some(name);
            !is_own_name && !SHOWN_ONLY.contains(&member.as_str())
        });
        json::read(&Tree::Object(members).json()).map_err(refusal)
    }

    fn view(&self, mut schedule: Schedule) -> ScheduleView {
        let moment = self.tenant.engine.clock().moment();
        // What a pause passes over is stored only when it ends.
        if schedule.settings().paused {
            schedule.catch_up(moment);
        }
        let next = Vec::from_iter(schedule.coming(moment.now).take(NEXT));
        let settings = schedule.settings().clone();
        let progress = schedule.progress;
        let skipped = |skipped: Skipped| SkippedRuns {
            from: skipped.from,
            to: skipped.to,
            count: skipped.count,
            reason: skipped.reason.as_str(),
        };
        ScheduleView {
            name: schedule.name,
            cron: settings.cron,
            every: settings.every,
            zone: settings.zone,
            workflow: settings.workflow,
            key: settings.key,
            event_type: settings.event_type,
            data: settings.data,
            missed: settings.missed.as_str(),
            overlap: settings.overlap.as_str(),
            paused: settings.paused,
            next,
            pending: progress.queue.len() as u64,
            waiting: progress.obstacle.map(|(why, _)| why),
            refused: progress.refused.len() as u64,
            skipped: progress.skipped.into_iter().rev().map(skipped).collect(),
            warnings: Vec::new(),
        }
    }
}
