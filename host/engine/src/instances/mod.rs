//! Everything that changes an instance passes through its mailbox. While commands wait there, one
//! worker takes them in order, runs the rules and the guest, and answers once the commit is
//! durable.

mod command;
mod dry_run;
mod environment;
mod fetch;
mod mailboxes;
mod reads;
mod round;
mod snapshots;
mod step;
mod worker;

use std::sync::Arc;

pub use command::{Guard, Needs, TransitionContext};
pub use environment::Environment;
use opentelemetry::trace::SpanKind;
use stateward_base::{Address, Error, ErrorClass, Result, trace::traceparent};
use stateward_rules::{Decision, Event, Provenance, is_built_in, name::quote};
use stateward_store::Handled;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use self::{
    command::{Closure, Delivery, PendingCommands},
    environment::Scope,
    mailboxes::Mailboxes,
    worker::Worker,
};
use crate::{catalog::Config, sent::Sent};

pub struct Instances {
    pub environment: Arc<Environment>,
    mailboxes: Arc<Mailboxes>,
}

/// What only some senders ask of a delivery.
#[derive(Default)]
pub struct Conditions {
    /// With the workflow of a parent, the event links the instance to the effect whose id it has.
    pub parent: Option<String>,
    /// The event fails as a conflict once its tenant has left this epoch.
    pub epoch: Option<i64>,
    /// It is not asked about a duplicate.
    pub guard: Option<Guard>,
}

impl Instances {
    pub fn new(environment: Environment) -> Self {
        Self {
            environment: Arc::new(environment),
            mailboxes: Arc::default(),
        }
    }

    /// Hands an event to an instance. `permit` is held until the event has been dealt with.
    pub async fn deliver(
        &self,
        address: &Address,
        event: Event,
        provenance: Provenance,
        permit: Option<OwnedSemaphorePermit>,
    ) -> Result<Sent> {
        self.deliver_with(Conditions::default(), address, event, provenance, permit)
            .await
    }

    /// The same, on conditions.
    pub async fn deliver_with(
        &self,
        conditions: Conditions,
        address: &Address,
        event: Event,
        provenance: Provenance,
        permit: Option<OwnedSemaphorePermit>,
    ) -> Result<Sent> {
        if is_built_in(&address.workflow) {
            return Err(Error::invalid(format!(
                "the workflow {} is the host's own, and takes no events from others",
                quote(&address.workflow)
            )));
        }
        self.enqueue(conditions, address, event, provenance, permit)
            .await
    }

    /// Hands an event to the host's own workflow, if the tenant is still at `epoch`.
    pub async fn deliver_own(
        &self,
        address: &Address,
        event: Event,
        epoch: Option<i64>,
    ) -> Result<Sent> {
        let conditions = Conditions {
            epoch,
            ..Conditions::default()
        };
        self.enqueue(conditions, address, event, Provenance::default(), None)
            .await
    }

    async fn enqueue(
        &self,
        Conditions {
            parent,
            epoch,
            guard,
        }: Conditions,
        address: &Address,
        event: Event,
        provenance: Provenance,
        permit: Option<OwnedSemaphorePermit>,
    ) -> Result<Sent> {
        let span = self
            .environment
            .services
            .tracer
            .span("event", SpanKind::Server);
        let (reply, answer) = oneshot::channel();
        span.about(address);
        let delivery = Delivery::Event {
            event,
            trace: traceparent(&span.0),
            provenance,
            parent,
            epoch,
            guard,
            reply,
            _permit: permit,
        };
        self.post(address, |pending| pending.deliveries.push_back(delivery));
        let sent = answer.await.map_err(lost)?;
        match &sent {
            Ok(sent) => span.outcome(
                if sent.duplicate {
                    "duplicate"
                } else {
                    sent.outcome
                },
                false,
            ),
            Err(error) => span.outcome(
                error.code(),
                error.kind().class() == ErrorClass::HostFailure,
            ),
        }
        sent
    }

    /// What became of an event id, once every event delivered before this call has been dealt with.
    pub async fn handled(&self, address: &Address, event_id: &str) -> Result<Option<Handled>> {
        let (reply, reached) = oneshot::channel();
        self.post(address, |pending| {
            pending.deliveries.push_back(Delivery::Marker(reply))
        });
        reached.await.map_err(lost)??;
        Ok(self
            .environment
            .services
            .store
            .load(address, &[event_id], None)
            .await?
            .handled(event_id)
            .cloned())
    }

    /// Runs `change` on an existing instance, and returns its result once its changes have
    /// committed. After a conflict it runs again, on the instance as it then is.
    pub async fn transition<T: Send + Sync + 'static>(
        &self,
        address: &Address,
        needs: Needs,
        change: impl FnMut(TransitionContext<'_>) -> T + Send + Sync + 'static,
    ) -> Result<T> {
        let (reply, result) = oneshot::channel();
        let transition = Box::new(Closure {
            needs,
            change,
            result: None,
            reply,
        });
        self.post(address, |pending| match transition.needs {
            Needs::Attempt { urgent: true } => pending.urgent.push(Delivery::Attempt(transition)),
            Needs::Attempt { urgent: false } => {
                pending.deliveries.push_back(Delivery::Attempt(transition))
            }
            _ => pending.transitions.push_back(transition),
        });
        result.await.map_err(lost)?
    }

    /// Takes an event as far as the commit, on a copy of the instance. The decision is there if the
    /// guest ran.
    pub async fn dry_run(
        &self,
        config: &Config,
        address: &Address,
        event: Event,
    ) -> Result<(Sent, Option<Decision>)> {
        let workflow = config.workflow(&address.workflow)?;
        dry_run::dry_run(
            Scope {
                environment: &self.environment,
                address,
                config,
                workflow,
            },
            event,
        )
        .await
    }

    /// Drops the cached snapshot of an instance that was erased.
    pub fn forget(&self, address: &Address) {
        self.mailboxes.snapshots.take(address);
    }

    pub fn forget_all(&self) {
        self.mailboxes.snapshots.clear();
    }

    fn post(&self, address: &Address, add: impl FnOnce(&mut PendingCommands)) {
        if self.mailboxes.post(address, add) {
            let worker = Worker::new(
                self.environment.clone(),
                self.mailboxes.clone(),
                address.clone(),
            );
            self.environment
                .services
                .spawner
                .spawn(Box::pin(worker.run()));
        }
    }
}

fn lost(_: oneshot::error::RecvError) -> Error {
    Error::unavailable("the instance's worker stopped before it answered; send the request again")
}
