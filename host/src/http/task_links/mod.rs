//! The page behind a link to a task, and a tenant's settings for links.
//!
//! The page is a plain form, and no operation of the API: a link opens nothing else.

mod answer;
mod decision;
mod ending;
mod form;
mod handlers;
mod page;
mod parts;
mod refusal;
mod task;
mod visit;

pub use self::handlers::router;
use super::{
    budget::SMALL_BODY,
    call::Call,
    etags::{Deleted, WithTag},
    operation::{Access::Roles, Operation, on},
};
use crate::{LinkSettings, Result, Role};

pub fn operations() -> Vec<Operation> {
    let admin = Roles(&[Role::Admin]);
    vec![
        on("GET T/links", "get_link_settings", admin, get),
        on("PUT T/links", "put_link_settings", admin, put)
            .about("A member that is left out takes its default."),
        on("DELETE T/links", "reset_link_settings", admin, reset)
            .about("Goes back to the defaults."),
    ]
}

async fn get(call: Call) -> Result<WithTag<LinkSettings>> {
    call.tenant().link_settings().await.map(WithTag::of)
}

async fn put(mut call: Call<LinkSettings>) -> Result<WithTag<LinkSettings>> {
    let given = call.read(SMALL_BODY).await?;
    let stored = call.tenant().put_link_settings(given).await?;
    Ok(WithTag::of(stored))
}

async fn reset(call: Call) -> Result<Deleted> {
    call.tenant().reset_link_settings().await.map(|()| Deleted)
}
