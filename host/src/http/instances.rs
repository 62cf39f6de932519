//! Routes for instances and their events.

use stateward_rules::Event;

use super::{
    body,
    call::Call,
    reply::{Reply, done, ok, sent},
};
use crate::{InstanceQuery, Page, Role};

const READ: &[Role] = &[Role::Read];

pub async fn send(mut call: Call) -> Reply {
    let (instance, dry_run) = (call.instance(&[Role::Send])?, call.switch("dry_run")?);
    if dry_run {
        // A proposal shows the instance's data and the facts.
        call.tenant(READ)?;
    }
    let engine = &instance.tenant.engine;
    let config = engine.catalog.recent(&engine.store, &instance.tenant.name).await?;
    let permit = config.quota.admit_event()?;
    let bytes = call.body.bytes("the event", config.limits.event_bytes).await?;
    // The rules check the data, so one pass is enough here. Only a failure takes the way that explains it.
    let quick = serde_json::from_slice(&bytes).ok().filter(|_| bytes.trim_ascii_start().starts_with(b"{"));
    let event: Event = quick.map_or_else(|| body::parse(&bytes), Ok)?;
    if dry_run {
        drop(permit);
        return ok(instance.dry_run(&event.id, &event.event_type, event.data).await?);
    }
    sent(instance.send_admitted(event, permit).await?)
}

pub async fn event(call: Call) -> Reply {
    ok(call.instance(&[Role::Send, Role::Read])?.event(call.path("id")).await?)
}

pub async fn list(call: Call) -> Reply {
    let (workflow, (page, query)) = (call.workflow(READ)?, call.paged(&["state", "status", "prefix"])?);
    let query =
        InstanceQuery { state: query.text("state"), status: query.text("status"), prefix: query.text("prefix") };
    ok(workflow.instances(&query, &page).await?)
}

pub async fn counts(call: Call) -> Reply {
    ok(Page { items: call.workflow(READ)?.counts().await?, next: None })
}

pub async fn inbox(call: Call) -> Reply {
    ok(call.instance(READ)?.inbox(&call.page()?).await?)
}

pub async fn get(call: Call) -> Reply {
    ok(call.instance(READ)?.get().await?)
}

pub async fn history(call: Call) -> Reply {
    ok(call.instance(READ)?.history(&call.paged(&["order"])?.0).await?)
}

pub async fn effects(call: Call) -> Reply {
    ok(call.instance(READ)?.effects(&call.paged(&["order"])?.0).await?)
}

pub async fn effect(call: Call) -> Reply {
    ok(call.instance(READ)?.effect(call.path("id")).await?)
}

pub async fn erase(call: Call) -> Reply {
    done(call.instance(&[Role::Admin])?.erase(call.switch("force")?).await?)
}
