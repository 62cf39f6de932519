//! The route that providers deliver webhooks to. It takes a signature instead of a token.

use axum::extract::{OriginalUri, Request, State};

use super::{
    HttpService,
    body::Unread,
    call::Path,
    reply::{Reply, sent},
};
use crate::{Error, hook::Delivery};

pub async fn deliver(
    State(service): State<HttpService>,
    OriginalUri(uri): OriginalUri,
    path: Path,
    request: Request,
) -> Reply {
    let ((parts, body), engine, name) = (request.into_parts(), &service.host.engine, path.get("name"));
    let mut body = Unread::new(body, &parts.headers, service.client_timeout);
    // Strangers learn nothing of which tenants exist.
    let missing = || Error::not_found("hook", name);
    let config = engine
        .config(path.get("tenant"))
        .await
        .map_err(|error| if error.code() == "not_found" { missing() } else { error })?;
    let hook = config.hooks.get(name).ok_or_else(missing)?;
    // Until it is verified it may be anyone's, so it must not use up the room for the tenant's own events.
    let unverified = config.quota.admit_unverified()?;
    let body = body.bytes("the delivery", config.limits.event_bytes).await?;
    let delivery = Delivery {
        engine,
        config: &config,
        name,
        hook,
        headers: &parts.headers,
        path: uri.path(),
        query: uri.query(),
        body: &body,
    };
    delivery.verify()?;
    drop(unverified);
    sent(delivery.accept(config.quota.admit_event()?).await?)
}
