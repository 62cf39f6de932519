//! Handlers that pause and resume workflows and connectors.

use super::{
    call::Call,
    operation::{Access::Roles, Operation, on},
    repair::Why,
    reply::Done,
};
use crate::{Page, PauseView, Result, Role};

pub fn operations() -> Vec<Operation> {
    let operate = Roles(&[Role::Operate]);
    vec![
        on("GET T/pauses", "list_pauses", Roles(&[Role::Read]), list).paged(),
        on("POST W/pause", "pause_workflow", operate, pause_workflow)
            .about("Its events are queued, and none of its steps or effects runs."),
        on("POST W/resume", "resume_workflow", operate, resume_workflow),
        on(
            "POST T/connectors/{name}/pause",
            "pause_connector",
            operate,
            pause_connector,
        )
        .about("Its effects wait."),
        on(
            "POST T/connectors/{name}/resume",
            "resume_connector",
            operate,
            resume_connector,
        ),
    ]
}

async fn list(call: Call) -> Result<Page<PauseView>> {
    call.tenant().pauses(&call.page()?).await
}

async fn pause_workflow(mut call: Call<Why>) -> Result<PauseView> {
    let Why { reason } = call.read(Why::MOST_BYTES).await?;
    call.workflow().pause(reason.as_deref()).await
}

async fn resume_workflow(call: Call) -> Result<Done> {
    call.workflow().resume().await.map(|()| Done)
}

async fn pause_connector(mut call: Call<Why>) -> Result<PauseView> {
    let Why { reason } = call.read(Why::MOST_BYTES).await?;
    let name = call.path("name");
    call.tenant().pause_connector(name, reason.as_deref()).await
}

async fn resume_connector(call: Call) -> Result<Done> {
    let name = call.path("name");
    call.tenant().resume_connector(name).await.map(|()| Done)
}
