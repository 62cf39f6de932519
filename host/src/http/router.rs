//! Mounts every operation, and the console, on one axum router.

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    routing::{MethodFilter, on},
};
use stateward_base::ErrorKind;

use super::{
    console,
    operation::{Access, Operation},
    routes,
    service::HttpService,
    task_links,
};
use crate::Error;

impl HttpService {
    /// Every route, for axum 0.8, to be nested under any prefix that begins with a fixed segment.
    pub fn router(self) -> Router {
        // An embedder's routes face its customers, and its fleet's totals are not theirs to see.
        let metrics = if self.authenticate.is_some() {
            Access::Operator
        } else {
            Access::Public
        };
        let operations = routes::all(metrics)
            .into_iter()
            .flat_map(|(_, operations)| operations)
            .map(Arc::new);
        let route = |router: Router<Self>, operation: Arc<Operation>| {
            let path = operation.path.clone();
            let method = operation.method.clone();
            let method = MethodFilter::try_from(method).expect("operations have the usual methods");
            router.route(
                &path,
                on(method, move |State(service), request: Request| {
                    operation.serve(service, request)
                }),
            )
        };
        operations
            .fold(console::router().merge(task_links::router()), route)
            .fallback(async || {
                Error::new(
                    ErrorKind::NotFound,
                    "there is no such route; the API is under /v1",
                )
            })
            .method_not_allowed_fallback(async || {
                Error::new(
                    ErrorKind::MethodNotAllowed,
                    "this route does not take that method; see the Allow header",
                )
            })
            .with_state(self)
    }
}
