//! The library's surface: handles on a host, its tenants, workflows and instances, and the views
//! that they return.
//!
//! The HTTP API is these handles behind a check of the caller's role, and its answers are these
//! views.

mod audit;
mod bulk;
mod clock;
mod common;
mod contact;
mod delivery;
mod dependency;
mod deploy;
mod doubt;
mod effect;
mod etags;
mod event;
mod export;
mod feed;
mod find;
mod group;
mod health;
mod history;
mod hook;
mod host;
mod inbox;
mod instance;
mod instance_list;
mod limit;
mod link;
mod member;
mod note;
mod notifications;
mod page;
mod pause;
mod people;
mod repair;
mod resource;
mod retry;
mod schedule;
mod schedule_run;
mod secret;
mod sending;
mod shadow;
mod sso;
mod stream;
mod subjects;
mod task;
mod task_links;
mod tenant;
mod token;
mod trial;
mod wait;
mod workflow;

pub use audit::AuditQuery;
pub use bulk::{
    BulkJobView, JobEvent, JobFailure, JobPreview, JobRequest, JobSample, JobSelection, JobStop,
    JobTermination, Jobs, ReasonCount, Settlement,
};
pub use clock::{ClockView, MovedClock, Stepped};
pub use common::Common;
#[cfg(feature = "http")]
pub(crate) use contact::GivenContact;
pub use contact::{ContactFact, ContactQuery, ContactView};
pub use delivery::{
    Deliveries, DeliveryCount, DeliveryList, DeliveryQuery, DeliveryView, Replayed,
};
pub use dependency::{ApprovalDemand, DependencyQuery, DependencyView};
pub use doubt::DeletionView;
pub use effect::{ApprovalView, EffectView, EvidenceView, TimelineItem};
#[cfg(feature = "http")]
pub(crate) use etags::Precondition;
pub use etags::Tagged;
pub use event::DryRun;
#[doc(hidden)]
pub use event::{Proposal, ProposedEffect, ProposedTimer};
pub use export::{ExportedEffect, ExportedEvent, ExportedFact, ExportedFailure, InstanceExport};
pub use feed::{Change, Feed, FeedItem};
pub use find::{EffectQuery, EffectSummary, SearchHit, SearchQuery, SearchResult};
pub use group::GroupView;
pub use health::{HealthHistory, HealthView, LastError, ResourceHealth, ResourceHistory, Tried};
pub use history::{DeclaredEffect, EventView, StepView};
pub use host::{Host, HostBuilder};
pub use inbox::WaitingEvent;
pub use instance::{
    Instance, InstanceView, RunView, StallView, StalledEvent, TerminationView, TimerView,
};
pub use instance_list::{InstanceQuery, InstanceSummary, StateCount};
pub use limit::LimitView;
pub use link::{ChildView, ParentView};
pub use member::MemberQuery;
pub use note::NoteView;
pub use notifications::*;
pub use page::{Page, PageRequest};
pub use pause::PauseView;
pub use people::*;
pub use repair::Repair;
#[cfg(feature = "http")]
pub(crate) use resource::MOST_RESOURCE_BYTES;
pub use resource::{ResourceView, Resources};
pub use retry::{Retried, RetryQuery};
pub use schedule::{ScheduleView, Schedules, SkippedRuns};
pub use schedule_run::{RequestedRuns, ScheduleRunView};
pub use secret::SecretView;
pub use sending::SendingView;
pub use shadow::{ChangeView, DecisionView, DeclaredCount, DifferenceView, ShadowView};
pub use sso::*;
use stateward_rules::{Reason, RunNumber, name};
pub use stream::{InstanceStream, StreamEvent};
pub use subjects::{
    ErasureReport, HeldBack, HeldContact, HeldDelivery, HeldInstance, Remaining, SubjectView,
};
pub use task::{DenialView, FactView, RetryView, RuleView, TaskQuery, TaskView};
pub use task_links::*;
pub use tenant::{Tenant, TenantView, UsageView};
pub use token::TokenView;
pub use trial::{ConnectorTest, ReadingView, RequestView, SampleAnswer, SourceTest, TestView};
pub use wait::{Wait, WaitedEvent, WaitedInstance};
pub use workflow::{JobView, ShadowVersion, VersionView, Workflow, WorkflowView};

use crate::{Error, Result};

/// A reason as views give it: its code, and its sentence.
fn split(reason: Option<Reason>) -> (Option<&'static str>, Option<String>) {
    reason
        .map(|reason| (reason.code.as_str(), reason.detail))
        .unzip()
}

/// For the answers of a host that knows no runs.
fn first_run() -> u64 {
    RunNumber::FIRST.0
}

/// The one of `known` that a filter names.
fn filter_word<T: Copy + ToString>(filter: &str, wanted: &str, known: &[T]) -> Result<T> {
    let unknown = || {
        Error::invalid(format!(
            "there is no {filter} {}; {}",
            name::quote(wanted),
            name::suggest(wanted, known.iter().map(T::to_string))
        ))
    };
    known
        .iter()
        .copied()
        .find(|candidate| candidate.to_string() == wanted)
        .ok_or_else(unknown)
}

/// Text that a query compares with what is stored.
fn searchable<'a>(what: &str, text: &'a Option<String>) -> Result<Option<&'a str>> {
    text.iter()
        .try_for_each(|text| name::check_key(what, text))
        .map_err(Error::invalid)?;
    Ok(text.as_deref())
}
