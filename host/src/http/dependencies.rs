//! The routes that list what uses each source, connector and secret.

use super::{
    call::Call,
    operation::{Access, Operation, on},
    query::{Parameter, Shape},
};
use crate::{DependencyQuery, DependencyView, Page, Result, Role};

const KIND: Parameter = Parameter::new(
    "kind",
    Shape::OneOf(&["connector", "hook", "secret", "source"]),
    "Only those of this kind.",
);

pub fn operations() -> Vec<Operation> {
    let admin = Access::Roles(&[Role::Admin]);
    vec![
        on("GET T/dependencies", "list_dependencies", admin, list)
            .paged()
            .query(&[KIND])
            .about("Own, common and missing resources, and what uses each."),
        on(
            "GET /v1/dependencies",
            "list_common_dependencies",
            Access::Operator,
            list_common,
        )
        .paged()
        .query(&[KIND]),
    ]
}

async fn list(call: Call) -> Result<Page<DependencyView>> {
    call.tenant()
        .dependencies(&query(&call), &call.page()?)
        .await
}

async fn list_common(call: Call) -> Result<Page<DependencyView>> {
    call.common()
        .dependencies(&query(&call), &call.page()?)
        .await
}

fn query(call: &Call) -> DependencyQuery {
    DependencyQuery {
        kind: call.query.text(KIND),
    }
}
