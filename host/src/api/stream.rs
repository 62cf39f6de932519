//! An instance's changes as they happen.

use std::{
    pin::Pin,
    task::{Context, Poll},
};

use futures_util::{
    Stream, StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use schemars::JsonSchema;
use serde::Serialize;
use stateward_engine::operations::following::{Follower, Gap, Update};

use crate::{Change, Instance, Json, Result, Time};

/// The changes of one instance. An error is its last item: `not_found` once the instance is erased,
/// and `unavailable` if it should be opened again.
pub struct InstanceStream(BoxStream<'static, Result<StreamEvent>>);

/// One item of an [`InstanceStream`].
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum StreamEvent {
    /// A step, an effect's ending or a change to a task.
    #[non_exhaustive]
    Change {
        /// What to resume after.
        #[serde(skip)]
        id: String,
        /// Rises within the instance. A step has the same one in its history.
        number: u64,
        /// When, in workflow time.
        at: Time,
        /// What it was.
        #[serde(flatten)]
        change: Change,
    },
    /// Where the instance stands after the changes so far. One may sum up several commits.
    #[non_exhaustive]
    Instance {
        /// What to resume after.
        #[serde(skip)]
        id: String,
        /// Its state.
        state: String,
        /// `active`, `blocked` or `final`.
        status: &'static str,
        /// The number of its run.
        run: u64,
        /// Its revision.
        revision: u64,
        /// Its data.
        data: Json,
        /// Whether it has no open effect and no queued event.
        settled: bool,
        /// When it last changed.
        updated_at: Time,
    },
    /// Changes are missing. The stream goes on with the oldest that the instance has.
    #[non_exhaustive]
    Reset {
        /// `pruned` if they are no longer kept. `replaced` if the instance was erased and made
        /// again, or restored from a backup.
        reason: &'static str,
    },
}

impl StreamEvent {
    /// What to pass to [`Instance::stream`] to get the events after this one.
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::Change { id, .. } | Self::Instance { id, .. } => Some(id),
            Self::Reset { .. } => None,
        }
    }

    pub(crate) fn of(update: Update) -> Self {
        match update {
            Update::Gap(Gap::Pruned) => Self::Reset { reason: "pruned" },
            Update::Gap(Gap::Replaced) => Self::Reset { reason: "replaced" },
            Update::Entry(id, entry) => Self::Change {
                id: id.to_string(),
                number: entry.number,
                at: entry.at,
                change: super::feed::change(entry.record),
            },
            Update::Position(id, position) => Self::Instance {
                id: id.to_string(),
                state: position.instance.state.clone(),
                status: position.instance.status().as_str(),
                run: position.instance.run.0,
                revision: position.instance.revision,
                data: position.instance.data.clone(),
                settled: position.is_settled,
                updated_at: position.instance.updated_at,
            },
        }
    }
}

impl Instance {
    /// Its changes after the event with the id `after`, which may come from another host. `"0"`
    /// stands for the start of its history. With `None`, it begins with where the instance stands.
    ///
    /// ```no_run
    /// # async fn example(order: stateward::Instance) -> stateward::Result<()> {
    /// use futures_util::TryStreamExt;
    ///
    /// let mut changes = order.stream(None).await?;
    /// while let Some(event) = changes.try_next().await? {
    ///     if let stateward::StreamEvent::Instance { state, .. } = event {
    ///         println!("{state}");
    ///     }
    /// }
    /// # Ok(()) }
    /// ```
    pub async fn stream(&self, after: Option<&str>) -> Result<InstanceStream> {
        let batches = stream::try_unfold(self.follow(after).await?, next_batch);
        let events = batches.map_ok(|updates| stream::iter(updates).map(StreamEvent::of).map(Ok));
        Ok(InstanceStream(events.try_flatten().boxed()))
    }

    pub(crate) async fn follow(&self, after: Option<&str>) -> Result<Follower> {
        let after = after.map(str::parse).transpose()?;
        let tenant = &self.tenant;
        let config = tenant.config().await?;
        Follower::start(
            &tenant.engine,
            &config,
            &tenant.caller,
            &self.address,
            after,
        )
        .await
    }
}

async fn next_batch(mut follower: Follower) -> Result<Option<(Vec<Update>, Follower)>> {
    Ok(Some((follower.next().await?, follower)))
}

impl Stream for InstanceStream {
    type Item = Result<StreamEvent>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_next_unpin(context)
    }
}
