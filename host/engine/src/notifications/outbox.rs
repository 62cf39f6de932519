//! The workflow that is built into the host. It has an instance for each recipient of each
//! notification, which takes notices as events and declares messages as effects.
//!
//! A few notices in a period become a message each, and the rest become a digest. It is also what
//! bounds the messages, and their tasks, that pile up behind a connector in trouble.

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
    time::Duration,
};

use serde::{Deserialize, Serialize};
use stateward_base::{
    Address,
    guest::{GuestResult, Input, Run},
};
use stateward_rules::{
    Active, Definition, Effect, Event, EventType, Json, Plan, Proposal, ProposedEffect,
    ProposedTimer, Span, Status, json,
};

use super::{
    notice::{Label, Notice, Occasion},
    settings::{DigestSettings, Notification},
};

pub const WORKFLOW: &str = "host:notifications";
/// The connector of its kinds is replaced by `route`.
pub const DEFINITION: &str = include_str!("outbox.json");

const NOTICE: &str = "notice";
const REVIEW: &str = "review";
const PERIOD: &str = "period";
const MESSAGE: &str = "message";
const DIGEST: &str = "digest";
const QUIET: &str = "quiet";

/// Each step stores all that is gathered, so a digest goes early once it has this many.
const MOST_GATHERED: usize = 1000;
/// How often a storm doubles the time between digests.
const MOST_DOUBLINGS: u32 = 4;
const LONGEST_PERIOD: Span = Span::hours(6);

pub(crate) static ACTIVE: LazyLock<Arc<Active>> = LazyLock::new(|| {
    let definition = Definition::parse(DEFINITION).expect("the built-in definition is valid");
    Arc::new(Active {
        definition: Arc::new(definition),
        version: 1,
        generation: 1,
        renames: BTreeMap::new(),
    })
});

/// How the keys of a notification's instances begin. No name has a colon.
pub fn key_prefix(notification: &str) -> String {
    format!("{notification}:")
}

/// The notification and the recipient that an instance is for.
pub fn split_key(key: &str) -> (&str, &str) {
    key.split_once(':').unwrap_or((key, ""))
}

pub(crate) fn address(tenant: &Arc<str>, notification: &str, recipient: &str) -> Address {
    Address::new(
        tenant.clone(),
        WORKFLOW,
        key_prefix(notification) + recipient,
    )
}

#[derive(Serialize, Deserialize)]
struct Arrival {
    notice: Notice,
    /// How many more are on their way with it.
    more: usize,
}

pub(crate) fn notice_event(id: String, notice: Notice, more: usize) -> Event {
    Event {
        id,
        event_type: NOTICE.into(),
        data: Json::of(&Arrival { notice, more }),
    }
}

/// Has an instance withdraw what is no longer wanted, after the tenant's change to `epoch`.
pub(crate) fn review_event(epoch: i64) -> Event {
    Event {
        id: format!("{REVIEW} {epoch}"),
        event_type: REVIEW.into(),
        data: Json::null(),
    }
}

/// An effect's payload. The message is put together from it for each attempt.
#[derive(Serialize, Deserialize)]
pub(crate) struct Payload {
    pub notices: Vec<Notice>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Data {
    /// By which the erasure of a person finds the instance.
    to: String,
    notification: Option<u32>,
    gathered: Vec<Notice>,
    /// The single messages of this period.
    singles: u32,
    /// The digests since the last period in which nothing was gathered.
    digests: u32,
    /// The next digest is due, and waits for the one before it to end.
    is_late: bool,
    /// How many effects had been declared when one last succeeded.
    declared_at_success: u64,
}

/// One step. `notification` is `None` once it has been deleted.
pub(crate) fn decide(notification: Option<&Notification>, input: &Input<'_>) -> Run {
    let stored: Data = json::read(&input.snapshot.instance.data).unwrap_or_default();
    let id = notification.map(|it| it.id);
    let mut outbox = Outbox {
        input,
        pace: notification
            .map(|it| it.settings.digest.clone())
            .unwrap_or_default(),
        open: input.snapshot.open_effects(),
        has_period: input.snapshot.instance.timers.contains_key(PERIOD),
        data: stored,
        proposal: Proposal::default(),
    };
    if id.is_none() || outbox.data.notification != id {
        outbox.start_again(id);
    }
    match EventType::parse(&input.event.event_type) {
        EventType::External(NOTICE) if id.is_some() => {
            if let Ok(arrival) = json::read(input.data) {
                outbox.take(arrival);
            }
        }
        EventType::Timer(_) => outbox.end_period(),
        EventType::Effect { status, .. } => outbox.hear_ending(status),
        _ => {}
    }
    Run {
        result: GuestResult::Proposed(outbox.finish()),
        evidence: Vec::new(),
        log: String::new(),
        fuel: 0,
        took: Duration::ZERO,
        used_wasi: false,
    }
}

/// Gives the effects of a step their notification's connector.
pub(crate) fn route(notification: &Notification, plan: &mut Plan) {
    for effect in &mut plan.effects {
        (effect.rules.connector).clone_from(&notification.settings.connector);
    }
}

struct Outbox<'a> {
    input: &'a Input<'a>,
    pace: DigestSettings,
    open: Vec<&'a Effect>,
    has_period: bool,
    data: Data,
    proposal: Proposal,
}

impl Outbox<'_> {
    fn start_again(&mut self, notification: Option<u32>) {
        // Withdrawing one that is in flight would make a task of its success.
        let unsent = self.open.drain(..).filter(|it| !it.status().is_in_doubt());
        self.proposal.withdraw = unsent.map(|effect| effect.id.0.clone()).collect();
        self.data = Data {
            to: split_key(self.input.key).1.to_owned(),
            notification,
            declared_at_success: self.input.snapshot.instance.counts.effects,
            ..Data::default()
        };
        self.set_period(None);
    }

    fn take(&mut self, Arrival { notice, more }: Arrival) {
        if !self.has_period {
            self.set_period(Some(self.period()));
        }
        let is_about_task = |effect: &Effect| {
            Label::read(&effect.identity.label).task == Some(notice.task.0.as_str())
        };
        if notice.occasion == Occasion::Reminder && self.unsent().any(is_about_task) {
            return;
        }
        let outstanding = self.unsent().count() + self.doubts();
        let room =
            (self.pace.after as usize).saturating_sub(outstanding.max(self.data.singles as usize));
        if self.data.gathered.is_empty() && more < room {
            self.data.singles += 1;
            return self.declare(MESSAGE, self.input.event.id.clone(), vec![notice]);
        }
        let gathered = &mut self.data.gathered;
        let is_repeat = |it: &Notice| it.task == notice.task && it.occasion == notice.occasion;
        if !gathered.iter().any(is_repeat) {
            gathered.push(notice);
        }
        // Many that come at once after a quiet time need not wait for the period's end.
        if gathered.len() >= MOST_GATHERED || (more == 0 && room > 0 && !self.has_unsent_digest()) {
            self.declare_digest();
        }
    }

    fn end_period(&mut self) {
        self.has_period = false;
        if self.data.gathered.is_empty() {
            self.data.singles = 0;
            self.data.digests = 0;
            return;
        }
        match self.has_unsent_digest() {
            true => self.data.is_late = true,
            false => self.declare_digest(),
        }
        self.set_period(Some(self.period()));
    }

    fn hear_ending(&mut self, status: &str) {
        if status == Status::Succeeded.as_str() {
            self.data.declared_at_success = self.input.snapshot.instance.counts.effects;
        }
        if self.data.is_late && !self.has_unsent_digest() {
            self.declare_digest();
        }
    }

    fn finish(mut self) -> Proposal {
        let Input {
            snapshot, event, ..
        } = self.input;
        // An ending that is still queued needs its edge.
        let is_last = snapshot.inbox.iter().all(|it| it.id == event.id);
        let has_effects = !snapshot.effects.is_empty() || !self.proposal.effects.is_empty();
        if is_last && !self.has_period && !has_effects {
            self.proposal.state = Some(QUIET.into());
        }
        self.proposal.data = Some(Json::of(&self.data).to_string());
        self.proposal
    }

    fn unsent(&self) -> impl Iterator<Item = &Effect> {
        let open = self.open.iter().copied();
        open.filter(|effect| effect.status() != Status::NeedsHuman)
    }

    fn has_unsent_digest(&self) -> bool {
        self.unsent().any(|effect| effect.identity.kind == DIGEST)
    }

    /// The messages that have become a task for a person since one last got through.
    fn doubts(&self) -> usize {
        let is_doubt = |effect: &&&Effect| {
            effect.status() == Status::NeedsHuman && effect.number > self.data.declared_at_success
        };
        self.open.iter().filter(is_doubt).count()
    }

    /// It doubles with each digest of a storm and with each doubt, so both come ever more slowly.
    fn period(&self) -> Span {
        let doublings = self.data.digests.min(MOST_DOUBLINGS) + self.doubts() as u32;
        let every = self.pace.every;
        every.doubled(doublings, every.max(LONGEST_PERIOD))
    }

    fn set_period(&mut self, length: Option<Span>) {
        self.has_period = length.is_some();
        self.proposal.timers = vec![ProposedTimer {
            name: PERIOD.into(),
            at: length.map(|length| (self.input.now + length).millis()),
            options: None,
        }];
    }

    fn declare_digest(&mut self) {
        let notices = std::mem::take(&mut self.data.gathered);
        self.data.singles = self.pace.after;
        self.data.digests += 1;
        self.data.is_late = false;
        let label = Label::of_digest(notices.len(), self.input.snapshot.instance.counts.effects);
        self.declare(DIGEST, label, notices);
    }

    fn declare(&mut self, kind: &str, label: String, notices: Vec<Notice>) {
        self.proposal.effects.push(ProposedEffect {
            kind: kind.into(),
            label,
            payload: Json::of(&Payload { notices }).to_string(),
            options: None,
        });
    }
}
