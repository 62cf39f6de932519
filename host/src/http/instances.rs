//! Handlers for instances and their events.

use schemars::JsonSchema;
use serde::Serialize;
use stateward_rules::Event;

use super::{
    body,
    call::Call,
    etags::{Deleted, WithTag},
    operation::require,
    query::{DRY_RUN, FORCE, Parameter, Shape},
    reply::EventReply,
    waiting::{self, MaybeWaited},
};
use crate::{
    EffectView, InstanceView, MemberQuery, Page, Result, Role, Sent, StateCount, StepView, Tagged,
    WaitedEvent, WaitedInstance, WaitingEvent,
};

pub const OPEN: Parameter =
    Parameter::new("open", Shape::Boolean, "Only those that have not ended.");

pub const MEMBER_STATUS: Parameter = Parameter::new(
    "status",
    Shape::OneOf(&[
        "awaiting_approval",
        "pending",
        "attempting",
        "unknown",
        "needs_human",
        "succeeded",
        "failed",
        "stale",
        "cancelled",
    ]),
    "Only those with this status.",
);

/// A page of an instance's steps.
#[derive(Serialize, JsonSchema)]
pub struct History {
    #[serde(flatten)]
    page: Page<StepView>,
    /// The step that blocks the instance now, with the guest's log.
    #[serde(skip_serializing_if = "Option::is_none")]
    blocked: Option<StepView>,
}

pub async fn send(mut call: Call<Event>) -> Result<MaybeWaited<EventReply, WaitedEvent>> {
    let instance = call.instance();
    let wait = waiting::asked(&call.query)?;
    let dry_run = call.query.switch(DRY_RUN)?;
    if dry_run {
        // A proposal shows the instance's data and the facts.
        require(&call.caller, &[Role::Read])?;
    }
    let engine = &instance.tenant.engine;
    let config = engine.catalog.recent(&instance.tenant.name).await?;
    let permit = config.quota.admit_event()?;
    let bytes = call
        .body
        .bytes("the event", config.limits.event_bytes)
        .await?;
    // The rules check the data, so one pass is enough here. Only a failure takes the way that
    // explains it.
    let quick = serde_json::from_slice(&bytes)
        .ok()
        .filter(|_| bytes.trim_ascii_start().starts_with(b"{"));
    let event: Event = quick.map_or_else(|| body::parse(&bytes), Ok)?;
    if let Some(wait) = wait {
        drop((bytes, config));
        let waited = Box::pin(waiting::send(call, wait, event, permit)).await?;
        return Ok(MaybeWaited::Waited(waited.into()));
    }
    let _charge = std::mem::take(&mut call.body.charge);
    // Its headers lie in the connection's buffer, which is used again only if nothing else holds
    // it.
    drop((call, bytes, config));
    if dry_run {
        drop(permit);
        // Boxed, or every request would carry room for it.
        return Box::pin(instance.dry_run(&event.id, &event.event_type, event.data))
            .await
            .map(|dry_run| MaybeWaited::AtOnce(EventReply::DryRun(dry_run)));
    }
    instance
        .deliver(event, permit)
        .await
        .map(|sent| MaybeWaited::AtOnce(EventReply::Sent(sent)))
}

pub async fn event(call: Call) -> Result<Sent> {
    call.instance().event(call.path("id")).await
}

pub async fn counts(call: Call) -> Result<Page<StateCount>> {
    // No name has a tab, and it sorts before all that one may have.
    let named = call
        .workflow()
        .counts()
        .await?
        .into_iter()
        .map(|count| (format!("{}\t{}", count.state, count.status), count));
    call.page()?
        .of_map(&named.collect(), |_, count| count.clone())
}

pub async fn get(call: Call) -> Result<WithTag<MaybeWaited<InstanceView, WaitedInstance>>> {
    let Some(wait) = waiting::asked(&call.query)? else {
        let view = call.instance().get().await?;
        let tag = view.etag();
        return Ok(WithTag::new(MaybeWaited::AtOnce(view), tag));
    };
    let waited = Box::pin(waiting::get(call, wait)).await?;
    let tag = waited.instance.etag();
    Ok(WithTag::new(MaybeWaited::Waited(waited.into()), tag))
}

pub async fn inbox(call: Call) -> Result<Page<WaitingEvent>> {
    call.instance().inbox(&call.page()?).await
}

pub async fn history(call: Call) -> Result<History> {
    let instance = call.instance();
    Ok(History {
        page: instance.history(&call.page()?).await?,
        blocked: instance.blocked_step().await?,
    })
}

pub async fn effects(call: Call) -> Result<Page<EffectView>> {
    let instance = call.instance();
    match call.query.switch(OPEN)? {
        true => instance.open_effects(&call.page()?).await,
        false => instance.effects(&call.page()?).await,
    }
}

pub async fn effect(call: Call) -> Result<EffectView> {
    call.instance().effect(call.path("id")).await
}

pub async fn members(call: Call) -> Result<Page<EffectView>> {
    let query = MemberQuery {
        status: call.query.text(MEMBER_STATUS),
    };
    call.instance()
        .members(call.path("name"), &query, &call.page()?)
        .await
}

pub async fn erase(call: Call) -> Result<Deleted> {
    call.instance()
        .erase(call.query.switch(FORCE)?)
        .await
        .map(|()| Deleted)
}
