//! Handlers for workflows and their versions.

use axum::http::header::CONTENT_TYPE;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    body::{self, RequestBody},
    call::Call,
    etags::{Deleted, Listed, WithTag, listed},
    query::{DRY_RUN, Parameter, Query, Shape},
};
use crate::{DeployOptions, Error, Page, Result, ShadowView, VersionView, WorkflowView};

const SHORTEN_RETENTION: Parameter = Parameter::new(
    "shorten_retention",
    Shape::Boolean,
    "Even if a shorter `keep_for` removes final instances sooner.",
);
const FORCE: Parameter = Parameter::new(
    "force",
    Shape::Boolean,
    "Roll back even if instances have timers, open effects, waiting events or data that the \
     version does not know.",
);
const SHADOW: Parameter = Parameter::new(
    "shadow",
    Shape::Boolean,
    "Have it decide live events beside the active version, and commit nothing.",
);
const SHARE: Parameter = Parameter::text(
    "share",
    "The part of the events that a shadow decides, such as 0.1. The default is all.",
);
pub const ACTIVATION_QUERY: &[Parameter] = &[DRY_RUN, SHORTEN_RETENTION, FORCE];
pub const SHADOW_QUERY: &[Parameter] = &[SHADOW, SHARE];

/// A component's bytes, or a [`Stored`] one.
pub struct Component;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `digest`")]
struct Stored {
    digest: String,
}

impl RequestBody for Component {
    fn describe(schemas: &mut SchemaGenerator) -> Option<Value> {
        let mut content = Stored::describe(schemas)?;
        content["application/wasm"] = json!({});
        Some(content)
    }
}

pub async fn list(call: Call) -> Result<Page<Listed<WorkflowView>>> {
    call.tenant().workflows(&call.page()?).await.map(listed)
}

pub async fn get(call: Call) -> Result<WithTag<WorkflowView>> {
    call.workflow().get().await.map(WithTag::of)
}

pub async fn versions(call: Call) -> Result<Page<VersionView>> {
    call.workflow().versions(&call.page()?).await
}

pub async fn put(mut call: Call<Component>) -> Result<WithTag<WorkflowView>> {
    let options = options(&call.query)?;
    let workflow = call.workflow();
    let config = workflow.tenant.config().await?;
    let permit = config.quota.admit_upload()?;
    let bytes = call
        .body
        .bytes("the component", config.limits.component_bytes)
        .await?;
    // Tools often send no content type, or their default one, so the bytes have a say too.
    let declared = call
        .parts
        .headers
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
        .to_ascii_lowercase();
    let is_json = declared.contains("json")
        || (!declared.contains("wasm") && bytes.trim_ascii_start().starts_with(b"{"));
    let view = if is_json && !bytes.starts_with(b"\0asm") {
        let digest = body::parse::<Stored>(&bytes)?.digest;
        workflow.activate_with(&digest, options).await?
    } else {
        (workflow.deploy_admitted(bytes.into(), options, permit)).await?
    };
    Ok(WithTag::unless(view.dry_run, view))
}

pub async fn delete(call: Call) -> Result<Deleted> {
    call.workflow().delete().await.map(|()| Deleted)
}

pub async fn shadow(call: Call) -> Result<WithTag<ShadowView>> {
    call.workflow().shadow().await.map(WithTag::of)
}

pub async fn promote(call: Call) -> Result<WithTag<WorkflowView>> {
    let view = call.workflow().promote(options(&call.query)?).await?;
    Ok(WithTag::unless(view.dry_run, view))
}

pub async fn end_shadow(call: Call) -> Result<Deleted> {
    call.workflow().end_shadow().await.map(|()| Deleted)
}

fn options(query: &Query) -> Result<DeployOptions> {
    let share = query.text(SHARE).map(|share| share.parse()).transpose();
    let share = share.map_err(|_| Error::invalid("`share` must be a number, such as 0.1"))?;
    let mut options = DeployOptions::default();
    options.dry_run = query.switch(DRY_RUN)?;
    options.shorten_retention = query.switch(SHORTEN_RETENTION)?;
    options.force = query.switch(FORCE)?;
    options.shadow = query.switch(SHADOW)?.then(|| share.unwrap_or(1.0));
    if share.is_some() && options.shadow.is_none() {
        return Err(Error::invalid(
            "`share` is only for a shadow; add `shadow=true`, or the version would take every event",
        ));
    }
    Ok(options)
}
