//! Works out the condition of each of a tenant's resources. It reads only the database, so every
//! host gives the same answer, and a resource that nothing waits for costs no statement of its own.

use std::collections::{BTreeMap, BTreeSet};

use stateward_base::Result;
use stateward_rules::{Cause, Due, Effect, Intervention, Span, Time, is_built_in};
use stateward_store::{
    Kind, LaneKey,
    overview::{Failure, LastCalls, Troubled, Waiting},
};

use super::inputs;
use crate::{
    catalog::Config,
    observe::condition::{Condition, ResourceKind, State},
    services::Services,
};

/// A few failures among calls that are answered are trouble only once they have lasted this long.
const PASSING: Span = Span::minutes(1);
/// How long a provider may leave every attempt unanswered while more effects are due.
const SILENCE: Span = Span::seconds(5);

/// Ordered by kind and name. No count goes on past `most`.
pub async fn survey(services: &Services, config: &Config, most: u64) -> Result<Vec<Condition>> {
    let survey = Survey::begin(services, config, most).await?;
    let mut conditions = survey.providers(ResourceKind::Connector).await?;
    conditions.extend(survey.providers(ResourceKind::Source).await?);
    conditions.extend(inputs::hooks(services, config, &survey.calls, most).await?);
    conditions.extend(inputs::schedules(services, config).await?);
    conditions.extend(survey.workflows().await?);
    Ok(conditions)
}

struct Survey<'a> {
    services: &'a Services,
    config: &'a Config,
    now: Time,
    most: u64,
    /// The paths of the resources that something waits for.
    troubled: BTreeSet<String>,
    /// The lanes with items that are due, and those with attempts in flight.
    due: BTreeSet<String>,
    in_flight: BTreeSet<String>,
    needing_human: BTreeSet<String>,
    calls: BTreeMap<String, LastCalls>,
}

impl<'a> Survey<'a> {
    async fn begin(services: &'a Services, config: &'a Config, most: u64) -> Result<Self> {
        let store = &services.store;
        let tenant = &*config.tenant;
        let mut survey = Self {
            services,
            config,
            now: services.clock.now(),
            most,
            troubled: BTreeSet::from_iter(store.troubled_resources(tenant).await?),
            due: BTreeSet::new(),
            in_flight: BTreeSet::new(),
            needing_human: BTreeSet::from_iter(store.connectors_needing_human(tenant).await?),
            calls: store.last_calls(tenant).await?,
        };
        for (key, due) in store.lanes(Some(tenant)).await? {
            match due {
                Due::Real(_) => survey.in_flight.insert(key.lane.to_string()),
                Due::At(at) if at <= survey.now => survey.due.insert(key.lane.to_string()),
                Due::At(_) => continue,
            };
        }
        Ok(survey)
    }

    /// The connectors, or the sources.
    async fn providers(&self, kind: ResourceKind) -> Result<Vec<Condition>> {
        let names = self.provider_names(kind);
        // A breaker's task outlives the work that failed, and a call that is answered ends it.
        let paths = names.iter().map(|name| kind.path(name));
        let unanswered = Vec::from_iter(paths.filter(|path| !self.is_answering(path, None)));
        let store = &self.services.store;
        let mut tasks = store.incidents_of(&self.config.tenant, &unanswered).await?;
        let mut conditions = Vec::new();
        for name in names {
            let mut condition = self.provider(kind, name).await?;
            if let Some(task) = tasks.remove(&condition.path()) {
                let error = condition.error.take().or(Failure::of_task(&task));
                fail(&mut condition, Some(task.created_at), error);
            }
            if kind == ResourceKind::Connector {
                pause(&mut condition, self.config.paused_connector(name));
            }
            conditions.push(condition);
        }
        Ok(conditions)
    }

    /// With those that work waits for, though they are built in or not configured.
    fn provider_names(&self, kind: ResourceKind) -> BTreeSet<&str> {
        let stored = match kind {
            ResourceKind::Connector => Kind::Connector,
            _ => Kind::Source,
        };
        let own = self.config.records.get(&stored).into_iter().flatten();
        let known = own.map(|(name, _)| name);
        let known = known.chain(self.config.offered_names(stored));
        let mut names = BTreeSet::from_iter(known.map(String::as_str));
        names.retain(|name| !is_built_in(name));
        names.extend(self.troubled.iter().filter_map(|path| kind.name_in(path)));
        if kind == ResourceKind::Connector {
            let paused = self.config.pauses.connectors.keys();
            names.extend(self.needing_human.iter().chain(paused).map(String::as_str));
        }
        names
    }

    async fn provider(&self, kind: ResourceKind, name: &str) -> Result<Condition> {
        let mut condition = Condition::ok(kind, name);
        let path = condition.path();
        let troubled = self.troubled(&path).await?;
        let Waiting { since, error, .. } = &troubled.all;
        condition.since = *since;
        condition.error.clone_from(error);
        if troubled.failed > 0 && !self.is_passing(&path, &troubled) {
            condition.state = State::Failing;
        }
        match kind {
            ResourceKind::Connector => self.add_effects(&mut condition, &troubled).await?,
            _ => condition.waiting = troubled.all.count,
        }
        Ok(condition)
    }

    async fn add_effects(&self, condition: &mut Condition, troubled: &Troubled) -> Result<()> {
        let store = &self.services.store;
        let name = condition.name.clone();
        let due = self.due(&name).await?;
        let (in_flight, last) = match self.in_flight.contains(&name) {
            true => store.in_flight(&self.lane(&name), self.most).await?,
            false => (0, None),
        };
        let tenant = &self.config.tenant;
        let in_doubt = match self.needing_human.contains(&name) {
            true => store.needing_human(tenant, &name, self.most).await?,
            false => Waiting::default(),
        };
        condition.needs_human = in_doubt.count;
        condition.waiting = (troubled.resting + due.count + in_flight).max(troubled.all.count);
        condition.waiting += in_doubt.count;

        let has_own_error = condition.error.is_some();
        if let Some(silence) = last.and_then(|last| self.silence(&last, due.count > 0)) {
            let since = Some(silence.at);
            let error = condition.error.take().or(Some(silence));
            fail(condition, since, error);
        }
        // Doubt that is left from an earlier outage says nothing of when this one began.
        if in_doubt.count > 0 && !has_own_error && condition.state == State::Ok {
            condition.since = in_doubt.since;
            condition.error = in_doubt.error;
            if !self.is_answering(&condition.path(), condition.error.as_ref()) {
                condition.state = State::Failing;
            }
        }
        condition.since = condition.since.or(due.since);
        Ok(())
    }

    /// A provider that hangs has failed no attempt yet. `last` is the one that began last.
    fn silence(&self, last: &Effect, has_queue: bool) -> Option<Failure> {
        let driver = self.config.connector(&last.rules.connector).ok()?;
        let terms = driver.terms();
        let mut patience = Span::from_millis(terms.timeout.millis() / 2);
        // A model is often slower than that.
        if has_queue && !terms.metered {
            patience = patience.min(SILENCE);
        }
        let waited = self
            .services
            .clock
            .real_now()
            .since(last.doubt.as_ref()?.since);
        let detail = format!(
            "the latest attempt has had no answer for more than {patience}, and times out after {}",
            terms.timeout
        );
        let began = last.timeline.last()?.at;
        (waited > patience).then(|| Failure::new(began, &Cause::NoAnswer.because(detail)))
    }

    async fn workflows(&self) -> Result<Vec<Condition>> {
        let mut blocked = self.services.store.blocked(&self.config.tenant).await?;
        let deployed = self.config.records.get(&Kind::Workflow);
        let mut conditions = Vec::new();
        for (name, _) in deployed.into_iter().flatten() {
            let mut condition = Condition::ok(ResourceKind::Workflow, name);
            let troubled = self.troubled(&condition.path()).await?;
            let due = self.due(&LaneKey::wakeups_of(name)).await?;
            condition.waiting = (troubled.resting + due.count).max(troubled.all.count);
            if let Some(blocked) = blocked.remove(name) {
                condition.waiting += blocked.count;
                fail(&mut condition, blocked.since, blocked.error);
            }
            condition.since = condition.since.or(troubled.all.since).or(due.since);
            pause(&mut condition, self.config.paused_workflow(name));
            conditions.push(condition);
        }
        Ok(conditions)
    }

    async fn troubled(&self, path: &str) -> Result<Troubled> {
        if !self.troubled.contains(path) {
            return Ok(Troubled::default());
        }
        let store = &self.services.store;
        let tenant = &self.config.tenant;
        store.troubled(tenant, path, self.now, self.most).await
    }

    async fn due(&self, lane: &str) -> Result<Waiting> {
        if !self.due.contains(lane) {
            return Ok(Waiting::default());
        }
        let store = &self.services.store;
        store.count_due(&self.lane(lane), self.now, self.most).await
    }

    fn lane(&self, lane: &str) -> LaneKey {
        LaneKey {
            tenant: self.config.tenant.clone(),
            lane: lane.into(),
        }
    }

    /// Whether a call has been answered since the last that failed. A host that crashed has noted
    /// no failure, so `error` counts too, unless it has a manual clock's time.
    fn is_answering(&self, path: &str, error: Option<&Failure>) -> bool {
        let calls = self.calls.get(path).copied().unwrap_or_default();
        let error = error.filter(|_| !self.services.clock.is_manual());
        calls.answered_at > calls.failed_at && error.is_none_or(|it| calls.answered_at >= it.at)
    }

    /// A busy provider always has an effect or two that is about to be tried again.
    fn is_passing(&self, path: &str, troubled: &Troubled) -> bool {
        let Waiting { since, error, .. } = &troubled.all;
        let lacks_something = |error: &Failure| error.reason == Cause::NotConfigured.as_str();
        self.is_answering(path, error.as_ref())
            && troubled.failed < Troubled::MANY
            && since.is_some_and(|since| self.now.since(since) < PASSING)
            && !error.as_ref().is_some_and(lacks_something)
    }
}

fn fail(condition: &mut Condition, since: Option<Time>, error: Option<Failure>) {
    condition.state = State::Failing;
    condition.since = condition.since.into_iter().chain(since).min();
    condition.error = error;
}

fn pause(condition: &mut Condition, pause: Option<&Intervention>) {
    if let Some(pause) = pause {
        condition.state = State::Paused;
        condition.since = Some(pause.at);
    }
}
