//! Handlers that pause and resume workflows and connectors.

use super::{call::Call, repair::Why, reply::Done};
use crate::{Page, PauseView, Result};

pub async fn list(call: Call) -> Result<Page<PauseView>> {
    call.tenant().pauses(&call.page()?).await
}

pub async fn pause_workflow(mut call: Call<Why>) -> Result<PauseView> {
    let Why { reason } = call.read(Why::MOST_BYTES).await?;
    call.workflow().pause(reason.as_deref()).await
}

pub async fn resume_workflow(call: Call) -> Result<Done> {
    call.workflow().resume().await.map(|()| Done)
}

pub async fn pause_connector(mut call: Call<Why>) -> Result<PauseView> {
    let Why { reason } = call.read(Why::MOST_BYTES).await?;
    let name = call.path("name");
    call.tenant().pause_connector(name, reason.as_deref()).await
}

pub async fn resume_connector(call: Call) -> Result<Done> {
    let name = call.path("name");
    call.tenant().resume_connector(name).await.map(|()| Done)
}
