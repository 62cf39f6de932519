//! Everything that changes an instance passes through its mailbox. While there is mail, one worker takes it
//! in order, runs the rules and the guest, and answers once the commit is durable.

mod command;
mod decide;
mod round;
mod snapshots;
mod worker;

use std::{
    collections::HashMap,
    sync::Arc,
    task::{Context, Poll},
};

pub use command::{Needs, Turn};
use opentelemetry::trace::SpanKind;
use parking_lot::Mutex;
use stateward_rules::{Event, Provenance};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use self::{
    command::{Closure, Delivery, Mail},
    snapshots::Snapshots,
    worker::Worker,
};
use crate::{Error, Result, Sent, address::Address, engine::Engine, observe::trace::traceparent, store::Handled};

/// Mailboxes are bounded by their senders: events by the tenant's quota, the rest by their lanes.
#[derive(Default)]
pub struct Mailboxes {
    /// An instance is here for as long as it has a worker.
    open: Mutex<HashMap<Address, Mail>>,
    pub snapshots: Snapshots,
}

impl Engine {
    /// Hands an event to an instance. `permit` is held until the event has been dealt with.
    pub async fn deliver(
        self: &Arc<Self>,
        address: &Address,
        event: Event,
        provenance: Provenance,
        permit: Option<OwnedSemaphorePermit>,
    ) -> Result<Sent> {
        let (span, (reply, answer)) = (self.tracer.span("event", SpanKind::Server), oneshot::channel());
        span.about(address);
        let delivery = Delivery::Event { event, trace: traceparent(&span.0), provenance, reply, _permit: permit };
        self.post(address, |mail| mail.deliveries.push_back(delivery));
        let sent = answer.await.map_err(lost)?;
        match &sent {
            Ok(sent) => span.outcome(if sent.duplicate { "duplicate" } else { sent.outcome }, false),
            Err(error) => span.outcome(error.code(), error.status() >= 500),
        }
        sent
    }

    /// What became of an event id, once every event delivered before this call has been dealt with.
    pub async fn handled(self: &Arc<Self>, address: &Address, event_id: &str) -> Result<Option<Handled>> {
        let (reply, reached) = oneshot::channel();
        self.post(address, |mail| mail.deliveries.push_back(Delivery::Marker(reply)));
        reached.await.map_err(lost)??;
        Ok(self.store.load(address, &[event_id], None).await?.handled(event_id).cloned())
    }

    /// Runs `change` on an existing instance, and returns its result once its changes have committed.
    /// After a conflict it runs again, on the instance as it then is.
    pub async fn transition<T: Send + Sync + 'static>(
        self: &Arc<Self>,
        address: &Address,
        needs: Needs,
        change: impl FnMut(Turn<'_>) -> T + Send + Sync + 'static,
    ) -> Result<T> {
        let (reply, result) = oneshot::channel();
        let transition = Box::new(Closure { needs, change, result: None, reply });
        self.post(address, |mail| match transition.needs {
            Needs::Attempt { urgent: true } => mail.urgent.push(Delivery::Attempt(transition)),
            Needs::Attempt { urgent: false } => mail.deliveries.push_back(Delivery::Attempt(transition)),
            _ => mail.transitions.push_back(transition),
        });
        result.await.map_err(lost)?
    }

    fn post(self: &Arc<Self>, address: &Address, add: impl FnOnce(&mut Mail)) {
        let mut open = self.mailboxes.open.lock();
        if let Some(mail) = open.get_mut(address) {
            return add(mail);
        }
        add(open.entry(address.clone()).or_default());
        drop(open);
        self.tasks.spawn(Box::pin(Worker::new(self.clone(), address.clone()).run()));
    }
}

fn lost(_: oneshot::error::RecvError) -> Error {
    Error::unavailable("the instance's worker stopped before it answered; send the request again")
}

/// Goes to the back of this thread's queue. Under load, instances then pass each stage one after the other, while
/// its code is in the processor's caches. Tokio's `yield_now` would also wait for a poll of the sockets.
async fn next_stage() {
    let mut has_waited = false;
    let wait = |task: &mut Context<'_>| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        task.waker().wake_by_ref();
        Poll::Pending
    };
    std::future::poll_fn(wait).await;
}
