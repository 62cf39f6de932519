//! Carries the messages between parents and children. Each side changes in a commit of its own, and
//! a message leaves the agenda with the last of them, so a crash only makes it run again.

use stateward_base::{Address, Error, ErrorKind, Result};
use stateward_rules::{EffectId, Json, LinkMessage, LinkMessageKind, Message, Report, json};
use stateward_store::Store;

use crate::instances::{Instances, Needs};

pub struct Links<'a>(pub &'a Instances);

impl Links<'_> {
    /// Does what `subject`, from the agenda of the instance at `address`, stands for.
    pub async fn carry(&self, address: &Address, subject: &str) -> Result<()> {
        let message = LinkMessage::parse(subject)
            .ok_or_else(|| Error::internal("the agenda holds an unknown message for a link"))?;
        let id = message.effect.clone();
        let mut needs = Needs::Nothing;
        let mut report = None;
        match message.kind {
            LinkMessageKind::Report => self.report(address, &id).await?,
            LinkMessageKind::ParentErased => {}
            LinkMessageKind::Cancel => {
                report = self.cancel(address, &id).await?;
                needs = Needs::Effect(id.clone());
            }
            LinkMessageKind::ChildErased => {
                report = Some(Report::Erased);
                needs = Needs::Effect(id.clone());
            }
        }
        self.0
            .transition(address, needs, move |mut context| {
                let machine = &mut context.machine;
                match (message.kind, report.clone()) {
                    (_, Some(report)) => machine.take_report(&id, report, context.ended),
                    (LinkMessageKind::Report, None) => machine.reported(&id),
                    (LinkMessageKind::ParentErased, None) => machine.parent_erased(&id),
                    (_, None) => machine.child_cancelled(&id, context.ended),
                }
                machine.link_message_done(&message);
            })
            .await
    }

    /// Gives a child's report to its parent, if that still exists.
    async fn report(&self, child: &Address, id: &EffectId) -> Result<()> {
        let Some((_, parent)) = self
            .store()
            .parents(&child.tenant, &[id])
            .await?
            .pop_first()
        else {
            return Ok(());
        };
        let record = self.store().instance_record(child).await?;
        let Some(report) = record.and_then(|record| record.parents.report(id)) else {
            return Ok(());
        };
        let id = id.clone();
        let needs = Needs::Effect(id.clone());
        let taken = self
            .0
            .transition(&parent.address, needs, move |mut context| {
                context
                    .machine
                    .take_report(&id, report.clone(), context.ended)
            });
        unless_gone(taken.await)
    }

    /// Cancels the child of a parent's effect. The result is its report, if that came first.
    async fn cancel(&self, parent: &Address, id: &EffectId) -> Result<Option<Report>> {
        let Some((_, effect, _)) = self.store().effect(&parent.tenant, id).await? else {
            return Ok(None);
        };
        let cancellation = effect.cancellation(&parent.workflow, &parent.key);
        let Some((child, cancellation)) = effect.child.zip(cancellation) else {
            return Ok(None);
        };
        let child = Address::new(parent.tenant.clone(), child.workflow, child.key);
        let told = self
            .0
            .transition(&child, Needs::Nothing, move |mut context| {
                context.machine.take_cancellation(&cancellation)
            });
        unless_gone(told.await)
    }

    /// An erasure cannot tell a child whose start was under way. This does, once the attempt has
    /// found its parent gone.
    pub async fn abandon_start(
        &self,
        parent: &Address,
        id: EffectId,
        payload: &Json,
    ) -> Result<()> {
        let Ok(Message { workflow, key, .. }) = json::read(payload) else {
            return Ok(());
        };
        if !self
            .store()
            .parents(&parent.tenant, &[&id])
            .await?
            .is_empty()
        {
            return Ok(());
        }
        let child = Address::new(parent.tenant.clone(), workflow, key);
        let told = self
            .0
            .transition(&child, Needs::Nothing, move |mut context| {
                context.machine.parent_erased(&id)
            });
        unless_gone(told.await)
    }

    fn store(&self) -> &Store {
        &self.0.environment.services.store
    }
}

/// There is nothing to tell an instance that has been erased.
fn unless_gone<T: Default>(told: Result<T>) -> Result<T> {
    match told {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(T::default()),
        told => told,
    }
}
