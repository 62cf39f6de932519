//! Handlers for a tenant's health.

use super::{
    call::Call,
    operation::{Access::Roles, Operation, on},
    reply::OpenMetrics,
};
use crate::{HealthHistory, HealthView, Result, Role, Tried};

pub fn operations() -> Vec<Operation> {
    let read = Roles(&[Role::Read]);
    vec![
        on("GET T/health", "get_health", read, health)
            .about("What is failing or paused, how much waits for it, since when and why."),
        on("GET T/health/history", "get_health_history", read, history)
            .about("The last six hours, for charts."),
        on("GET T/health/metrics", "get_health_metrics", read, metrics)
            .about("The same figures as `get_health`, for Prometheus."),
        on(
            "POST T/health/{kind}/{name}/try",
            "try_now",
            Roles(&[Role::Operate]),
            try_now,
        )
        .about("`kind` is `connectors`, `sources`, `hooks`, `schedules` or `workflows`."),
    ]
}

async fn health(call: Call) -> Result<HealthView> {
    call.tenant().health().await
}

async fn history(call: Call) -> Result<HealthHistory> {
    call.tenant().health_history().await
}

async fn metrics(call: Call) -> Result<OpenMetrics> {
    call.tenant().health_metrics().await.map(OpenMetrics)
}

async fn try_now(call: Call) -> Result<Tried> {
    let resource = format!("{}/{}", call.path("kind"), call.path("name"));
    call.tenant().try_now(&resource).await
}
