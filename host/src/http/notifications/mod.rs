//! Notifications about tasks.

use schemars::JsonSchema;
use serde::Deserialize;
use stateward_engine::notifications::Settings;

use super::{
    call::Call,
    etags::{Deleted, Listed, WithTag, listed},
    operation::{Access, Operation, on},
    query::DRY_RUN,
};
use crate::{Json, MessageView, NotificationView, Page, Result, Role, api::MOST_RESOURCE_BYTES};

const READ: Access = Access::Roles(&[Role::Read]);
const ADMIN: Access = Access::Roles(&[Role::Admin]);

pub fn operations() -> Vec<Operation> {
    vec![
        on("GET T/notifications", "list_notifications", READ, list).paged(),
        on("GET T/notifications/{name}", "get_notification", READ, get),
        on("PUT T/notifications/{name}", "put_notification", ADMIN, put).query(&[DRY_RUN]),
        on(
            "DELETE T/notifications/{name}",
            "delete_notification",
            ADMIN,
            delete,
        ),
        on(
            "GET T/notifications/{name}/messages",
            "list_notification_messages",
            READ,
            messages,
        )
        .paged()
        .about("What it has sent, is sending or could not send, newest first."),
    ]
}

/// Which tasks to tell of, whom, and through what.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
struct GivenNotification(#[schemars(with = "Settings")] Json);

async fn list(call: Call) -> Result<Page<Listed<NotificationView>>> {
    let notifications = call.tenant().notifications();
    notifications.list(&call.page()?).await.map(listed)
}

async fn get(call: Call) -> Result<WithTag<NotificationView>> {
    let notifications = call.tenant().notifications();
    notifications.get(call.path("name")).await.map(WithTag::of)
}

async fn put(mut call: Call<GivenNotification>) -> Result<WithTag<NotificationView>> {
    let GivenNotification(settings) = call.read(MOST_RESOURCE_BYTES).await?;
    let notifications = call.tenant().notifications();
    let is_dry_run = call.query.switch(DRY_RUN)?;
    let view = match is_dry_run {
        true => notifications.check(call.path("name"), &settings).await?,
        false => notifications.put(call.path("name"), &settings).await?,
    };
    Ok(WithTag::unless(is_dry_run, view))
}

async fn delete(call: Call) -> Result<Deleted> {
    let notifications = call.tenant().notifications();
    notifications.delete(call.path("name")).await?;
    Ok(Deleted)
}

async fn messages(call: Call) -> Result<Page<MessageView>> {
    let notifications = call.tenant().notifications();
    notifications
        .messages(call.path("name"), &call.page()?)
        .await
}
