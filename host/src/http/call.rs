//! An authenticated request. A route can reach a tenant only by saying which role that takes.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    extract::{FromRequest, FromRequestParts, RawPathParams, Request},
    http::{HeaderMap, Method, header::AUTHORIZATION, request::Parts},
};
use stateward_rules::{
    Json,
    name::{quote, suggest},
};

use super::{
    HttpService,
    body::{Unread, malformed},
};
use crate::{Caller, Common, Error, Host, Instance, PageRequest, Result, Role, Tenant, Workflow};

pub struct Call {
    host: Host,
    pub caller: Arc<Caller>,
    pub parts: Parts,
    pub body: Unread,
    path: Path,
}

impl FromRequest<HttpService> for Call {
    type Rejection = Error;

    async fn from_request(request: Request, service: &HttpService) -> Result<Self> {
        let (mut parts, body) = request.into_parts();
        let body = Unread::new(body, &parts.headers, service.client_timeout);
        service.host.engine.clock.follow(&service.host.engine.store).await?;
        let caller = service.identify(&parts).await?.into();
        let path = Path::from_request_parts(&mut parts, service).await?;
        Ok(Self { host: service.host.clone(), caller, parts, body, path })
    }
}

/// The named parts of a request's path, decoded.
pub struct Path(RawPathParams);

impl FromRequestParts<HttpService> for Path {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &HttpService) -> Result<Self> {
        RawPathParams::from_request_parts(parts, &())
            .await
            .map(Self)
            .map_err(|_| malformed("the path is not percent-encoded UTF-8".into()))
    }
}

impl Path {
    /// The last of that name is ours, whatever prefix an embedder mounts us under.
    pub fn get(&self, name: &str) -> &str {
        self.0.iter().filter(|(parameter, _)| *parameter == name).last().map_or("", |(_, value)| value)
    }
}

impl HttpService {
    async fn identify(&self, request: &Parts) -> Result<Caller> {
        let Some(authenticate) = &self.authenticate else {
            return self.host.authenticate(bearer(&request.headers)?).await;
        };
        if is_another_sites_form(request) {
            let detail = "a POST from a page of another origin needs `Content-Type: application/json`";
            return Err(Error::new(403, "forbidden", detail));
        }
        let caller = authenticate(request.clone()).await?;
        // An approval that is kept for `root` must not go to a user who chose that name.
        if caller.tenant.is_some() && caller.subject == "root" {
            return Err(Error::new(403, "forbidden", "the subject `root` is kept for the host's operator"));
        }
        Ok(caller)
    }
}

/// A browser sends this with the embedder's cookies and asks nobody. Any other write takes a CORS preflight.
fn is_another_sites_form(request: &Parts) -> bool {
    let header = |name| request.headers.get(name).map(|value| value.to_str().unwrap_or_default().to_ascii_lowercase());
    let is_foreign = match (header("sec-fetch-site"), header("origin")) {
        (Some(site), _) => site != "same-origin",
        (None, Some(origin)) => {
            origin.split_once("://").is_none_or(|(_, host)| Some(host) != header("host").as_deref())
        }
        (None, None) => false,
    };
    let is_json = header("content-type").is_some_and(|given| given.starts_with("application/json"));
    request.method == Method::POST && is_foreign && !is_json
}

fn bearer(headers: &HeaderMap) -> Result<&str> {
    let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.trim().split_once(' '));
    let token = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    token.ok_or_else(|| Error::new(401, "unauthenticated", "send a token in the header `Authorization: Bearer TOKEN`"))
}

impl Call {
    pub fn path(&self, name: &str) -> &str {
        self.path.get(name)
    }

    /// The host, for what any caller may see.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// The host, for the operator alone.
    pub fn host_as_operator(&self) -> Result<&Host> {
        if self.caller.tenant.is_none() {
            Ok(&self.host)
        } else {
            Err(Error::new(403, "forbidden", "this takes the root token"))
        }
    }

    /// What every tenant is offered, for the operator alone.
    pub fn common(&self) -> Result<Common> {
        Ok(self.host_as_operator()?.common().acting_as(Caller::clone(&self.caller)))
    }

    /// The tenant in the path, for the operator alone.
    pub fn tenant_as_operator(&self) -> Result<Tenant> {
        let tenant = self.visible_tenant()?;
        self.host_as_operator().map(|_| tenant)
    }

    /// The tenant in the path, for a caller who has one of `roles` in it.
    pub fn tenant(&self, roles: &[Role]) -> Result<Tenant> {
        let tenant = self.visible_tenant()?;
        if roles.iter().any(|role| self.caller.may(*role)) {
            return Ok(tenant);
        }
        let roles: Vec<_> = roles.iter().map(|role| Json::of(role).as_str().replace('"', "`")).collect();
        Err(Error::new(403, "forbidden", format!("this takes a token with the role {}", roles.join(" or "))))
    }

    pub fn workflow(&self, roles: &[Role]) -> Result<Workflow> {
        Ok(self.tenant(roles)?.workflow(self.path("workflow")))
    }

    pub fn instance(&self, roles: &[Role]) -> Result<Instance> {
        Ok(self.workflow(roles)?.instance(self.path("key")))
    }

    /// To a tenant's token, any other tenant is one that does not exist.
    fn visible_tenant(&self) -> Result<Tenant> {
        let name = self.path("tenant");
        if self.caller.tenant.as_ref().is_some_and(|own| own != name) {
            return Err(Error::not_found("tenant", name));
        }
        Ok(Tenant::new(self.host.engine.clone(), name, self.caller.clone()))
    }

    /// The query, which may hold only `known` parameters: a misspelt `dry_run` must not commit.
    pub fn query(&self, known: &[&str]) -> Result<Query> {
        let pairs = form_urlencoded::parse(self.parts.uri.query().unwrap_or_default().as_bytes()).into_owned();
        let mut query = BTreeMap::new();
        for (name, value) in pairs {
            if !known.contains(&name.as_str()) {
                return Err(malformed(format!("unknown query parameter {}; {}", quote(&name), suggest(&name, known))));
            } else if query.insert(name.clone(), value).is_some() {
                return Err(malformed(format!("the query parameter {} is given twice", quote(&name))));
            }
        }
        Ok(Query(query))
    }

    /// The query of a list: `limit`, `cursor` and `filters`, which may have `order` among them.
    pub fn paged(&self, filters: &[&str]) -> Result<(PageRequest, Query)> {
        let query = self.query(&[filters, &["limit", "cursor"]].concat())?;
        let limit = query
            .text("limit")
            .map(|limit| limit.parse().map_err(|_| malformed("`limit` must be a whole number".into())))
            .transpose()?;
        let newest_first = match query.text("order").as_deref() {
            None | Some("oldest") => false,
            Some("newest") => true,
            Some(_) => return Err(malformed("`order` must be `oldest` or `newest`".into())),
        };
        Ok((PageRequest { limit, cursor: query.text("cursor"), newest_first }, query))
    }

    pub fn page(&self) -> Result<PageRequest> {
        self.paged(&[]).map(|(page, _)| page)
    }

    /// The only parameter of the query, a switch that is off unless it is there.
    pub fn switch(&self, name: &str) -> Result<bool> {
        let query = self.query(&[name])?;
        Ok(query.boolean(name)?.unwrap_or(query.0.contains_key(name)))
    }
}

pub struct Query(BTreeMap<String, String>);

impl Query {
    /// An empty value, as a form sends for a field left blank, is no value.
    pub fn text(&self, name: &str) -> Option<String> {
        self.0.get(name).filter(|value| !value.is_empty()).cloned()
    }

    pub fn boolean(&self, name: &str) -> Result<Option<bool>> {
        match self.text(name).map(|value| value.to_ascii_lowercase()).as_deref() {
            None => Ok(None),
            Some("true" | "1") => Ok(Some(true)),
            Some("false" | "0") => Ok(Some(false)),
            Some(_) => Err(malformed(format!("`{name}` must be `true` or `false`"))),
        }
    }
}
