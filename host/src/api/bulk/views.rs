//! A job and its dry run, as the API gives them.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use stateward_base::word::{self, Word};
use stateward_engine::operations::{
    bulk::{Ending, Job, JobSelection, Preview, Selected},
    subjects::HeldBack,
};
use stateward_rules::Time;
use stateward_store::bulk::StoredFailure;

use crate::{ErasureReport, SubjectView};

/// A job that a person or a program has started.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct BulkJobView {
    /// Its id.
    pub id: String,
    /// `send`, `erase`, `retry`, `settle`, `resend`, `terminate` or `erase_subject`.
    pub action: String,
    /// What it does, and to what, in words.
    pub description: String,
    /// Its selection. The values in `where` are null, since they may name a person.
    pub select: Option<JobSelection>,
    /// `running`, `done` or `stopped`.
    #[serde(deserialize_with = "word::one")]
    pub status: Word,
    /// How many instances, tasks or effects it has selected.
    pub total: u64,
    /// How many it has acted on.
    pub done: u64,
    /// How many refused its action.
    pub failed: u64,
    /// How many no longer matched when their turn came.
    pub skipped: u64,
    /// How many failed for each reason, the most frequent first.
    pub reasons: Vec<ReasonCount>,
    /// The first 100 failures, except those whose instances are gone. A list leaves them out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failures: Option<Vec<JobFailure>>,
    /// Why a running job cannot go on just now.
    pub waiting: Option<String>,
    /// Why it was stopped.
    pub stopped: Option<JobStop>,
    /// For `erase_subject`, what it has erased and what was held back.
    pub erased: Option<ErasureReport>,
    /// The subject who started it.
    pub by: String,
    /// When it was started.
    pub created_at: Time,
    /// When it ended.
    pub finished_at: Option<Time>,
}

/// How many of a job's items failed for one reason.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ReasonCount {
    /// The code of the error that the single action would have got, such as `no_edge`.
    pub reason: String,
    /// How many.
    pub count: u64,
}

/// One thing that a job could not do.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct JobFailure {
    /// The instance's workflow.
    pub workflow: String,
    /// Its key. An erasure of a person gives none, since the key may name them.
    pub key: Option<String>,
    /// The id of the task or the effect.
    pub target: Option<String>,
    /// The error's code.
    pub reason: String,
    /// The same, as a sentence.
    pub detail: String,
}

/// Why a job ended early.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct JobStop {
    /// `stopped`, `revoked`, `restored` or `invalid`.
    pub reason: String,
    /// The same, as a sentence.
    pub detail: String,
}

/// What a job would act on.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct JobPreview {
    /// Always true.
    pub dry_run: bool,
    /// How many instances, tasks or effects it would select.
    pub total: u64,
    /// The first 20 of them.
    pub sample: Vec<JobSample>,
    /// For `erase_subject`, all that is held about the person.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<SubjectView>,
}

/// One thing that a job would act on.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct JobSample {
    /// The instance's workflow.
    pub workflow: String,
    /// Its key.
    pub key: String,
    /// Its state.
    pub state: String,
    /// `active`, `blocked` or `final`.
    pub status: String,
    /// The id of the task or the effect.
    pub target: Option<String>,
}

impl BulkJobView {
    pub(super) fn of(job: Job) -> Self {
        let Job {
            record, progress, ..
        } = job;
        let (status, stopped) = match job.ending {
            None => ("running", None),
            Some(Ending::Done) => ("done", None),
            Some(Ending::Stopped { reason, detail }) => {
                ("stopped", Some(JobStop { reason, detail }))
            }
        };
        let counted = |(reason, count)| ReasonCount { reason, count };
        let mut reasons = Vec::from_iter(progress.reasons.into_iter().map(counted));
        reasons.sort_by_key(|reason| Reverse(reason.count));
        Self {
            id: job.id,
            action: record.action,
            description: record.description,
            select: record.select,
            status,
            total: progress.total,
            done: progress.done,
            failed: progress.failed,
            skipped: progress.skipped,
            reasons,
            failures: None,
            waiting: progress.waiting.filter(|_| job.finished_at.is_none()),
            stopped,
            erased: progress.report,
            by: record.by,
            created_at: record.start.at,
            finished_at: job.finished_at,
        }
    }
}

impl JobFailure {
    pub(super) fn of(stored: StoredFailure) -> Self {
        Self {
            workflow: stored.address.workflow.to_string(),
            key: Some(stored.address.key.to_string()),
            target: Some(stored.target).filter(|id| !id.is_empty()),
            reason: stored.reason,
            detail: stored.detail,
        }
    }

    pub(super) fn held_back(held: &HeldBack) -> Self {
        Self {
            workflow: held.workflow.clone(),
            key: None,
            target: Some(held.effect.clone()),
            reason: "in_doubt".into(),
            detail: "the effect may have been applied; settle it first, or erase with `force`"
                .into(),
        }
    }
}

impl JobPreview {
    pub(super) const SAMPLE: usize = 20;

    pub(super) fn of(preview: Preview) -> Self {
        let (total, sample, subject) = match preview {
            Preview::Selection { total, sample } => {
                (total, sample.into_iter().map(JobSample::of).collect(), None)
            }
            Preview::Subject(subject) => {
                let instances = subject.instances.iter().take(Self::SAMPLE);
                let sample = instances.map(|instance| JobSample {
                    workflow: instance.workflow.clone(),
                    key: instance.key.clone(),
                    state: instance.state.clone(),
                    status: instance.status.clone(),
                    target: None,
                });
                (subject.total, sample.collect(), Some(*subject))
            }
        };
        Self {
            dry_run: true,
            total,
            sample,
            subject,
        }
    }
}

impl JobSample {
    fn of(selected: Selected) -> Self {
        Self {
            workflow: selected.address.workflow.to_string(),
            key: selected.address.key.to_string(),
            state: selected.state,
            status: selected.status.to_string(),
            target: Some(selected.item.target).filter(|id| !id.is_empty()),
        }
    }
}
