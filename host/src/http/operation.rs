//! One method on one path. The router, the check of the caller's role and the OpenAPI document all
//! come from this, and its schemas from its handler's signature, so they cannot disagree.

use std::{marker::PhantomData, sync::Arc};

use axum::{
    extract::{FromRequestParts, RawPathParams, Request},
    http::Method,
    response::{IntoResponse, Response},
};
use futures_util::future::BoxFuture;
use opentelemetry::context::FutureExt;
use schemars::SchemaGenerator;
use serde_json::Value;
use stateward_base::{ErrorKind, trace};
use stateward_rules::Json;

use super::{
    body::{LazyBody, RequestBody, malformed},
    budget::{Account, Charge},
    call::Call,
    etags,
    query::{CURSOR, LIMIT, Parameter, Query},
    reply::Reply,
    service::HttpService,
};
use crate::{Caller, Error, Result, Role, api::Precondition};

/// Who may make a request, besides the operator.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Anyone, with no token.
    Public,
    /// Whoever has a token.
    Known,
    Operator,
    /// A member of the path's tenant who has one of these.
    Roles(&'static [Role]),
}

pub struct Operation {
    pub method: Method,
    pub path: String,
    pub id: String,
    pub about: &'static str,
    pub access: Access,
    pub query: Vec<Parameter>,
    pub header: Option<Parameter>,
    /// Whether it takes `If-Match` and `If-None-Match`.
    pub is_conditional: bool,
    pub describe_body: fn(&mut SchemaGenerator) -> Option<Value>,
    pub describe_answers: fn(&mut SchemaGenerator) -> Value,
    handler: Box<dyn Fn(Call) -> BoxFuture<'static, Result<Response>> + Send + Sync>,
}

/// `route` is a method and a path, in which `T`, `W` and `I` stand for those of a tenant, workflow
/// and instance.
pub fn on<B: RequestBody, R: Reply, F>(
    route: &str,
    id: &str,
    access: Access,
    handler: impl Fn(Call<B>) -> F + Send + Sync + 'static,
) -> Operation
where
    F: Future<Output = Result<R>> + Send + 'static,
{
    let (method, path) = parse(route);
    let handler = move |call: Call| -> BoxFuture<'static, _> {
        let answer = handler(call.taking());
        Box::pin(async move { answer.await.map(R::respond) })
    };
    Operation {
        is_conditional: R::IS_CONDITIONAL && method != Method::GET,
        method,
        path,
        id: id.to_owned(),
        about: "",
        access,
        query: Vec::new(),
        header: None,
        describe_body: B::describe,
        describe_answers: R::describe,
        handler: Box::new(handler),
    }
}

fn parse(route: &str) -> (Method, String) {
    let (method, path) = route
        .split_once(' ')
        .expect("a route is a method and a path");
    let path = path
        .replace('I', "W/instances/{key}")
        .replace('W', "T/workflows/{workflow}");
    (
        method.parse().expect("a route begins with its method"),
        path.replace('T', "/v1/tenants/{tenant}"),
    )
}

impl Operation {
    pub fn about(self, about: &'static str) -> Self {
        Self { about, ..self }
    }

    pub fn query(mut self, parameters: &[Parameter]) -> Self {
        self.query.extend(parameters);
        self
    }

    pub fn header(self, header: Parameter) -> Self {
        let header = Some(header);
        Self { header, ..self }
    }

    pub fn paged(self) -> Self {
        self.query(&[LIMIT, CURSOR])
    }

    pub async fn serve(self: Arc<Self>, service: HttpService, request: Request) -> Response {
        let parent = request
            .headers()
            .get(trace::HEADER)
            .and_then(|value| trace::resumed(value.to_str().ok()?));
        let answer = async { (self.handler)(self.admit(&service, request).await?).await };
        let answer = match parent {
            Some(parent) => answer.with_context(parent).await,
            None => answer.await,
        };
        let response = answer.unwrap_or_else(Error::into_response);
        service
            .host
            .engine
            .metrics()
            .answered(response.status().as_u16());
        response
    }

    async fn admit(&self, service: &HttpService, request: Request) -> Result<Call> {
        let (mut parts, body) = request.into_parts();
        let host = service.host.clone();
        let body = LazyBody::new(body, &parts.headers, service.client_timeout);
        let caller = if self.access == Access::Public {
            Caller::member("", "", [])
        } else {
            host.engine.clock().follow(host.engine.store()).await?;
            service.identify(&parts).await?
        };
        let path = RawPathParams::from_request_parts(&mut parts, &()).await;
        let path = path.map_err(|_| malformed("the path is not percent-encoded UTF-8".into()))?;
        let mut call = Call {
            host,
            caller: caller.into(),
            parts,
            query: Query::default(),
            body,
            precondition: Precondition::default(),
            service: service.clone(),
            path,
            takes: PhantomData,
        };
        // Probes and providers add parameters of their own.
        if self.access != Access::Public {
            self.authorize(&call)?;
            call.query = Query::parse(call.parts.uri.query().unwrap_or_default(), &self.query)?;
            call.precondition = self.precondition(&call)?;
        }
        let account = Account {
            tenant: call.path("tenant").into(),
            is_anonymous: self.access == Access::Public,
        };
        call.body.charge = Charge::to(account);
        Ok(call)
    }

    /// A write that cannot check one refuses it, since its sender counts on it.
    fn precondition(&self, call: &Call) -> Result<Precondition> {
        if self.method == Method::GET {
            return Ok(Precondition::default());
        }
        let precondition = etags::precondition(&call.parts.headers);
        if self.is_conditional || precondition.is_none() {
            return Ok(precondition);
        }
        Err(malformed(
            "this route takes neither `If-Match` nor `If-None-Match`; leave the header out".into(),
        ))
    }

    fn authorize(&self, call: &Call) -> Result<()> {
        let Some(own) = call.caller.tenant() else {
            return Ok(());
        };
        // To a tenant's token, any other tenant is one that does not exist.
        if self.path.contains("{tenant}") && call.path("tenant") != own {
            return Err(Error::not_found("tenant", call.path("tenant")));
        }
        match self.access {
            Access::Public | Access::Known => Ok(()),
            Access::Operator => Err(Error::new(
                ErrorKind::Forbidden,
                "this takes the root token",
            )),
            Access::Roles(roles) => require(&call.caller, roles),
        }
    }
}

pub fn require(caller: &Caller, roles: &[Role]) -> Result<()> {
    if roles.iter().any(|role| caller.may(*role)) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Forbidden,
        format!("this takes a token with the role {}", either(roles)),
    ))
}

pub fn either(roles: &[Role]) -> String {
    Vec::from_iter(
        roles
            .iter()
            .map(|role| Json::of(role).as_str().replace('"', "`")),
    )
    .join(" or ")
}
