//! Carries the `openidconnect` crate's requests through the host's egress rules.

use std::{
    io,
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures_util::future::BoxFuture;
use openidconnect::{AsyncHttpClient, HttpRequest, HttpResponse};
use stateward_engine::{Engine, catalog::Config, operations::sessions::is_protected};
use stateward_rules::Limits;

use crate::{
    Error, Result,
    http::waiting_room::{Seat, WaitingRoom},
};

const TIMEOUT: Duration = Duration::from_secs(10);

/// Anyone can begin a sign-in, and each holds a connection to a provider. One that hangs leaves
/// room for other tenants'.
static UNDER_WAY: LazyLock<Arc<WaitingRoom>> = LazyLock::new(|| WaitingRoom::among(128).into());

pub struct Channel {
    engine: Arc<Engine>,
    limits: Limits,
    _seat: Seat,
}

impl Channel {
    pub fn open(engine: &Arc<Engine>, config: &Config) -> Result<Self> {
        let seat = UNDER_WAY.seat(&config.tenant).map_err(|_| {
            Error::overloaded("too many sign-ins are waiting for the provider; try again shortly")
        })?;
        Ok(Self {
            engine: engine.clone(),
            limits: config.limits.clone(),
            _seat: seat,
        })
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, String> {
        let request = reqwest::Request::try_from(request);
        let request = request.map_err(|_| "it names an endpoint that is no URL")?;
        if !is_protected(request.url()) {
            return Err("it names an endpoint that is not https://".into());
        }
        let egress = self.engine.egress();
        let answer = egress.send(request, TIMEOUT, &self.limits, Default::default());
        let answer = answer.await.map_err(|lost| lost.into_detail())?;
        if let Some(unread) = answer.unread() {
            return Err(unread.to_string());
        }
        let mut response = HttpResponse::new(answer.raw_text().into_owned().into_bytes());
        *response.status_mut() = answer.status;
        *response.headers_mut() = answer.headers;
        Ok(response)
    }
}

impl<'c> AsyncHttpClient<'c> for Channel {
    type Error = io::Error;
    type Future = BoxFuture<'c, Result<HttpResponse, io::Error>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move { self.send(request).await.map_err(io::Error::other) })
    }
}
