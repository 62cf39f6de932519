//! Routes for workflows and their versions.

use axum::http::header::CONTENT_TYPE;
use serde::Deserialize;

use super::{
    body,
    call::Call,
    reply::{Reply, done, ok},
};
use crate::Role;

const VIEWERS: &[Role] = &[Role::Read, Role::Deploy];

pub async fn list(call: Call) -> Reply {
    ok(call.tenant(VIEWERS)?.workflows(&call.page()?).await?)
}

pub async fn get(call: Call) -> Reply {
    ok(call.workflow(VIEWERS)?.get().await?)
}

pub async fn versions(call: Call) -> Reply {
    ok(call.workflow(VIEWERS)?.versions(&call.page()?).await?)
}

pub async fn put(mut call: Call) -> Reply {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields, expecting = "an object with `digest`")]
    struct Stored {
        digest: String,
    }
    let workflow = call.workflow(&[Role::Deploy])?;
    call.query(&[])?;
    let config = workflow.tenant.config().await?;
    let permit = config.quota.admit_upload()?;
    let bytes = call.body.bytes("the component", config.limits.component_bytes).await?;
    // Tools often send no content type, or their default one, so the bytes have a say too.
    let declared = call
        .parts
        .headers
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
        .to_ascii_lowercase();
    let is_json =
        declared.contains("json") || (!declared.contains("wasm") && bytes.trim_ascii_start().starts_with(b"{"));
    if is_json && !bytes.starts_with(b"\0asm") {
        return ok(workflow.activate(&body::parse::<Stored>(&bytes)?.digest).await?);
    }
    ok(workflow.deploy_admitted(bytes.into(), permit).await?)
}

pub async fn delete(call: Call) -> Reply {
    done(call.workflow(&[Role::Admin])?.delete().await?)
}
