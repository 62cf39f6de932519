//! A request that has been let in. `B` is the body that its handler takes, which is read only when
//! asked for.

use std::{marker::PhantomData, sync::Arc, time::Duration};

use axum::{extract::RawPathParams, http::request::Parts};
use serde::de::DeserializeOwned;

use super::{
    body::{LazyBody, NoBody},
    query::Query,
    service::HttpService,
};
use crate::{
    Caller, Common, Error, Host, Instance, PageRequest, Result, Role, Tenant, Workflow,
    api::Precondition,
};

/// How often a wait or a stream looks whether its session has ended.
const CHECK_SESSION: Duration = Duration::from_secs(2);

pub struct Call<B = NoBody> {
    pub host: Host,
    pub caller: Arc<Caller>,
    pub parts: Parts,
    pub query: Query,
    pub body: LazyBody,
    pub(super) precondition: Precondition,
    pub(super) service: HttpService,
    pub(super) path: RawPathParams,
    pub(super) takes: PhantomData<fn() -> B>,
}

impl<B> Call<B> {
    pub(super) fn taking<T>(self) -> Call<T> {
        let Self {
            host,
            caller,
            parts,
            query,
            body,
            precondition,
            service,
            path,
            ..
        } = self;
        Call {
            host,
            caller,
            parts,
            query,
            body,
            precondition,
            service,
            path,
            takes: PhantomData,
        }
    }

    /// A named part of the path, decoded. The last of that name is ours, whatever prefix we are
    /// mounted under.
    pub fn path(&self, name: &str) -> &str {
        self.path
            .iter()
            .filter(|(parameter, _)| *parameter == name)
            .last()
            .map_or("", |(_, value)| value)
    }

    pub fn common(&self) -> Common {
        let common = self.host.common().acting_as(Caller::clone(&self.caller));
        common.requiring(self.precondition.clone())
    }

    pub fn tenant(&self) -> Tenant {
        Tenant::new(
            self.host.engine.clone(),
            self.path("tenant"),
            self.caller.clone(),
        )
        .requiring(self.precondition.clone())
    }

    pub fn workflow(&self) -> Workflow {
        self.tenant().workflow(self.path("workflow"))
    }

    pub fn instance(&self) -> Instance {
        self.workflow().instance(self.path("key"))
    }

    /// Whether a session, or an embedder's caller, still has those of `roles` that it had when the
    /// request began. The engine checks the host's own tokens.
    pub async fn authenticate_again(&self, roles: &[Role]) -> Result<()> {
        if self.service.authenticate.is_none() && self.caller.session_expires_at().is_none() {
            return Ok(());
        }
        let now = self.service.identify(&self.parts).await?;
        let has_lost = |role: &Role| self.caller.may(*role) && !now.may(*role);
        if now.tenant() != self.caller.tenant() || roles.iter().any(has_lost) {
            return Err(Error::unauthenticated(
                "the caller's access has been withdrawn",
            ));
        }
        Ok(())
    }

    /// Why a wait or a stream must end early, once it must: the host is stopping, or the caller's
    /// session has ended or lost one of `roles`.
    pub async fn interruption(&self, roles: &[Role]) -> Error {
        let withdrawal = async {
            while self.caller.session_expires_at().is_some() {
                tokio::time::sleep(CHECK_SESSION).await;
                match self.authenticate_again(roles).await {
                    Err(error) if !error.is_retryable() => return error,
                    _ => {}
                }
            }
            std::future::pending().await
        };
        let withdrawn = self.service.waits_ended.run_until_cancelled(withdrawal);
        withdrawn.await.unwrap_or_else(Error::stopping)
    }

    pub fn page(&self) -> Result<PageRequest> {
        self.query.page()
    }
}

impl<B: DeserializeOwned> Call<B> {
    /// The body, of at most this many bytes.
    pub async fn read(&mut self, most: u64) -> Result<B> {
        self.body.json(most).await
    }
}
