//! Waiting for an instance to reach a state, by itself or after sending it an event.

use std::future::pending;

use schemars::JsonSchema;
use serde::Serialize;
use stateward_engine::operations::waiting::{Ended, LONGEST_WAIT, Waiter};

use crate::{Instance, InstanceView, Json, Result, Role, Sent, Span};

/// What to wait for, and for how long.
#[derive(Clone, Debug)]
pub struct Wait {
    time: Span,
    until: Vec<String>,
}

impl Wait {
    /// The longest that one wait can be.
    pub const LONGEST: Span = LONGEST_WAIT;

    /// Waits up to `time`, in real time, for any of `until`. Each of those is a state, `final`, or
    /// `settled` for no open effect and no queued event.
    pub fn new(time: Span, until: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            time,
            until: until.into_iter().map(Into::into).collect(),
        }
    }
}

/// An instance at the end of a wait.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct WaitedInstance {
    /// Where it stands now.
    #[serde(flatten)]
    pub instance: InstanceView,
    /// Whether it has met one of the conditions.
    pub reached: bool,
    /// The condition that it met first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub met: Option<String>,
    /// Why the wait ended without that: `timeout`, `final`, `blocked` or `unavailable`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<&'static str>,
}

/// An event at the end of a wait. A caller without the role `read` gets only `reached` besides what
/// became of the event.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct WaitedEvent {
    /// What became of the event. If there is `data`, `state` and `revision` are as they are now.
    #[serde(flatten)]
    pub sent: Sent,
    /// Whether the instance has met one of the conditions, at the event's step or later.
    pub reached: bool,
    /// The condition that it met first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub met: Option<String>,
    /// Why the wait ended without that: `timeout`, `final`, `blocked`, `skipped`, `erased`,
    /// `pruned`, `unauthenticated` or `unavailable`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<&'static str>,
    /// The instance's data now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Json>,
}

impl Instance {
    /// Waits until the instance meets a condition, or cannot without help, or the time is up. One
    /// that does not exist yet is waited for.
    ///
    /// A state that it passes through counts. So does one that its run has left for good.
    pub async fn wait(&self, wait: &Wait) -> Result<WaitedInstance> {
        let waiter = self.admit(wait).await?;
        self.wait_as(waiter, pending()).await
    }

    /// Like [`Self::send`], and then waits. Only the event's own step and later ones count, so a
    /// repeat gets the same `reached`.
    ///
    /// ```no_run
    /// # async fn example(order: stateward::Instance) -> stateward::Result<()> {
    /// use stateward::{Json, Span, Wait};
    ///
    /// let wait = Wait::new(Span::seconds(30), ["paid", "failed"]);
    /// let placed = order.send_and_wait("place-1", "place", Json::null(), &wait).await?;
    /// let is_paid = placed.met.as_deref() == Some("paid");
    /// # Ok(()) }
    /// ```
    pub async fn send_and_wait(
        &self,
        id: &str,
        event_type: &str,
        data: Json,
        wait: &Wait,
    ) -> Result<WaitedEvent> {
        let waiter = self.admit(wait).await?;
        let sent = self.send(id, event_type, data).await?;
        self.wait_after(waiter, id, sent, pending()).await
    }

    pub(crate) async fn admit(&self, Wait { time, until }: &Wait) -> Result<Waiter> {
        let tenant = &self.tenant;
        let config = tenant.config().await?;
        let address = &self.address;
        Waiter::admit(
            &tenant.engine,
            &config,
            &tenant.caller,
            address,
            *time,
            until,
        )
    }

    pub(crate) async fn wait_as(
        &self,
        waiter: Waiter,
        shutdown: impl Future<Output = ()>,
    ) -> Result<WaitedInstance> {
        let (result, reading) = waiter.wait(shutdown).await?;
        let mut view = reading.view(self.get()).await?;
        // The view was read a moment later, and must not contradict `reached`.
        if let Some(judged) = reading.position.as_ref().map(|it| &it.instance) {
            view.state.clone_from(&judged.state);
            view.status = judged.status().as_str();
            view.run = judged.run.0;
            view.revision = judged.revision;
            view.data.clone_from(&judged.data);
            view.data_version = judged.data_version;
        }
        Ok(WaitedInstance {
            instance: view,
            reached: result.is_ok(),
            stopped: result.as_ref().err().map(|stopped| stopped.as_str()),
            met: result.ok(),
        })
    }

    pub(crate) async fn wait_after(
        &self,
        waiter: Waiter,
        id: &str,
        mut sent: Sent,
        shutdown: impl Future<Output = ()>,
    ) -> Result<WaitedEvent> {
        let ended = waiter.wait_after(id, &mut sent, shutdown).await?;
        Ok(self.waited(sent, ended))
    }

    pub(crate) fn waited(&self, sent: Sent, Ended { result, reading }: Ended) -> WaitedEvent {
        let mut waited = WaitedEvent {
            sent,
            reached: result.is_ok(),
            met: None,
            stopped: None,
            data: None,
        };
        if !self.tenant.caller.may(Role::Read) {
            return waited;
        }
        waited.stopped = result.as_ref().err().map(|stopped| stopped.as_str());
        waited.met = result.ok();
        if let Some(position) = reading.as_ref().and_then(|it| it.position.as_ref()) {
            waited.sent.state = Some(position.instance.state.clone());
            waited.sent.revision = Some(position.instance.revision);
            waited.data = Some(position.instance.data.clone());
        }
        waited
    }
}
