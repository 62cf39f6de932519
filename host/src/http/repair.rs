//! Handlers that debug and repair one instance.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    call::Call,
    etags::WithTag,
    operation::{Access::Roles, Operation, on},
};
use crate::{EffectView, InstanceExport, InstanceView, Repair, Result, Role};

/// Room for a repair's timers and reason, beside its data.
const BESIDE_DATA: u64 = 64 << 10;

#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "an object, which may have a `reason`"
)]
pub struct Why {
    pub reason: Option<String>,
}

impl Why {
    pub const MOST_BYTES: u64 = 16 << 10;
}

pub fn operations() -> Vec<Operation> {
    let admin = Roles(&[Role::Admin]);
    vec![
        on("GET I/export", "export_instance", admin, export)
            .about("All that the guest was given when it blocked the instance."),
        on("POST I/repair", "repair_instance", admin, repair)
            .about("Sets its state, data and timers."),
        on("POST I/timers/{name}/fire", "fire_timer", admin, fire_timer),
        on("POST I/terminate", "terminate_instance", admin, terminate)
            .about("Makes it final where it stands. Effects in doubt stay open."),
        on("POST I/effects/{id}/resend", "resend_effect", admin, resend)
            .about("Declares a failed effect again, and returns the new one."),
    ]
}

async fn export(call: Call) -> Result<InstanceExport> {
    call.instance().export().await
}

async fn repair(mut call: Call<Repair>) -> Result<WithTag<InstanceView>> {
    let most = call.tenant().config().await?.limits.data_bytes + BESIDE_DATA;
    let repair = call.read(most).await?;
    call.instance().repair(repair).await.map(WithTag::of)
}

async fn fire_timer(call: Call) -> Result<WithTag<InstanceView>> {
    let fired = call.instance().fire_timer(call.path("name")).await;
    fired.map(WithTag::of)
}

async fn terminate(mut call: Call<Why>) -> Result<WithTag<InstanceView>> {
    let Why { reason } = call.read(Why::MOST_BYTES).await?;
    let terminated = call.instance().terminate(reason.as_deref()).await;
    terminated.map(WithTag::of)
}

async fn resend(call: Call) -> Result<EffectView> {
    call.instance().resend(call.path("id")).await
}
