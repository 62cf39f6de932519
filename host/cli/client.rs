//! Calls the HTTP API: one request, or all the pages of a list. Answers keep their text, so no
//! digit is lost.

use std::{error::Error, time::Duration};

use clap::Args;
use reqwest::{
    Method, RequestBuilder, StatusCode,
    header::{AUTHORIZATION, CONTENT_TYPE, ETAG, RETRY_AFTER},
    redirect::Policy,
};
use serde::{Serialize, de::DeserializeOwned};
use stateward::Page;
use stateward_rules::{
    Json,
    json::{self, Tree},
    name::quote,
};

use crate::{
    failure::{Exit, Failure, Result},
    output::Output,
    route::Route,
    settings::{self, Credential, Settings},
    terminal::{self, Progress},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the slowest step that a host can be set to allow.
const TIMEOUT: Duration = Duration::from_secs(180);
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(900);
const PAGE_SIZE: usize = 1000;

pub struct Client {
    http: reqwest::Client,
    /// The host's URL, without a slash at its end.
    pub base: String,
    credential: Credential,
    pub tenant_name: String,
    pub tenant: Route,
}

/// An answer as the host wrote it, and as this program reads it.
pub struct Answer<T> {
    pub json: Json,
    pub view: T,
}

/// How much of a list is wanted.
#[derive(Args, Clone, Copy, Default, PartialEq)]
pub struct ListLimit {
    /// List only the first N
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub limit: Option<u32>,
}

impl Client {
    pub fn new(settings: &Settings) -> Result<Self> {
        let url = settings.url()?;
        let tenant = Route::v1().at("tenants").name("tenant", &settings.tenant)?;
        let credential = settings::credential(&url)?;

        let mut http = reqwest::Client::builder()
            .redirect(Policy::none())
            .connect_timeout(CONNECT_TIMEOUT);
        if settings::is_loopback(&url) {
            http = http.no_proxy();
        }
        // Plain HTTP needs no root certificates, which are slow to load and which a small image may
        // lack.
        if url.scheme() == "http" {
            http = http.tls_certs_only([]);
        } else if let Some(authorities) = settings.authorities()? {
            http = http.tls_certs_only(authorities);
        }
        let http = http
            .build()
            .map_err(|error| Failure::usage(format!("cannot set up TLS: {}", cause(&error))))?;
        let base = url.as_str().trim_end_matches('/').to_owned();
        Ok(Self {
            http,
            base,
            credential,
            tenant_name: settings.tenant.clone(),
            tenant,
        })
    }

    pub fn workflow(&self, name: &str) -> Result<Route> {
        self.tenant.at("workflows").name("workflow", name)
    }

    pub fn instance(&self, workflow: &str, key: &str) -> Result<Route> {
        self.workflow(workflow)?
            .at("instances")
            .key("instance key", key)
    }

    pub async fn get<T: DeserializeOwned>(&self, route: &Route) -> Result<Answer<T>> {
        self.call(self.request(Method::GET, route)).await
    }

    /// An answer, and its entity tag.
    pub async fn get_tagged<T: DeserializeOwned>(
        &self,
        route: &Route,
    ) -> Result<(Answer<T>, Option<String>)> {
        let exchange = self.exchange_tagged(self.request(Method::GET, route));
        Progress::new("Waiting for the host").during(exchange).await
    }

    /// A resource if it exists, and a route on which a write fails once that has changed.
    pub async fn read_to_write<T: DeserializeOwned>(
        &self,
        route: Route,
    ) -> Result<(Option<T>, Route)> {
        match self.get_tagged(&route).await {
            Ok((answer, tag)) => Ok((Some(answer.view), route.if_match(tag))),
            Err(failure) if failure.exit == Exit::NotFound => Ok((None, route.if_absent())),
            Err(failure) => Err(failure),
        }
    }

    pub async fn put<T: DeserializeOwned>(
        &self,
        route: &Route,
        body: &impl Serialize,
    ) -> Result<Answer<T>> {
        self.call(self.request(Method::PUT, route).json(body)).await
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        route: &Route,
        body: &impl Serialize,
    ) -> Result<Answer<T>> {
        self.call(self.request(Method::POST, route).json(body))
            .await
    }

    pub async fn delete(&self, route: &Route) -> Result<()> {
        self.delete_reporting::<Json>(route).await.map(drop)
    }

    /// A deletion whose answer says what it did.
    pub async fn delete_reporting<T: DeserializeOwned>(&self, route: &Route) -> Result<Answer<T>> {
        self.call(self.request(Method::DELETE, route)).await
    }

    pub async fn upload<T: DeserializeOwned>(
        &self,
        route: &Route,
        component: Vec<u8>,
    ) -> Result<Answer<T>> {
        let progress = Progress::new(&format!(
            "Uploading and compiling {} KiB",
            component.len().div_ceil(1024)
        ));
        let request = self
            .request(Method::PUT, route)
            .header(CONTENT_TYPE, "application/wasm")
            .body(component);
        progress
            .during(self.exchange(request.timeout(UPLOAD_TIMEOUT)))
            .await
    }

    /// A list with its pages joined, in the shape of one page.
    pub async fn list<T: DeserializeOwned>(
        &self,
        route: &Route,
        list_limit: ListLimit,
    ) -> Result<Answer<Vec<T>>> {
        let most = list_limit.limit.map_or(usize::MAX, |limit| limit as usize);
        let progress = Progress::new("Reading");
        let fetch = async |fetched: usize, cursor: Option<String>| {
            let route = route
                .clone()
                .query("limit", Some(PAGE_SIZE.min(most - fetched)))
                .query("cursor", cursor);
            let request = self.request(Method::GET, &route);
            self.exchange::<Page<Json>>(request).await
        };
        let pages = async {
            let mut list = fetch(0, None).await?.view;
            while list.next.is_some() && list.items.len() < most {
                progress.relabel(&format!("Reading: {} so far", list.items.len()));
                let more = fetch(list.items.len(), list.next).await?.view;
                list.items.extend(more.items);
                list.next = more.next;
            }
            Result::Ok(list)
        };
        let list = progress.during(pages).await?;
        if list.next.is_some() {
            terminal::tell(&Output::of(format!(
                "note: the list is longer than --limit {most}"
            )));
        }
        Ok(Answer {
            view: list.items.iter().map(read).collect::<Result<_>>()?,
            json: Json::of(&list),
        })
    }

    /// An instance's stream, if the host grants one. It is cut off after the usual timeout.
    pub async fn stream(&self, instance: &Route) -> Option<reqwest::Response> {
        let request = self.request(Method::GET, &instance.at("stream"));
        let response = request.send().await.ok()?;
        response.status().is_success().then_some(response)
    }

    /// Creates the tenant if it is missing and the token may.
    pub async fn ensure_tenant(&self) -> Result<()> {
        let missing = match self.get::<Json>(&self.tenant).await {
            Err(failure) if failure.exit == Exit::NotFound => failure,
            Err(failure) if failure.exit == Exit::Unavailable => return Err(failure),
            // A token that may not read its tenant may still have the role for what follows.
            _ => return Ok(()),
        };
        match self.put::<Json>(&self.tenant, &serde_json::json!({})).await {
            Ok(_) => terminal::tell(&Output::of(format!(
                "Created the tenant {}.",
                quote(&self.tenant_name)
            ))),
            Err(failure) if matches!(failure.exit, Exit::NotFound | Exit::NotAllowed) => {
                return Err(missing.hint(
                    "set STATEWARD_TENANT to the token's tenant; only the root token creates one",
                ));
            }
            Err(failure) => return Err(failure),
        }
        Ok(())
    }

    fn request(&self, method: Method, route: &Route) -> RequestBuilder {
        let mut request = self.http.request(method, format!("{}{route}", self.base));
        if let Some((name, value)) = &route.precondition {
            request = request.header(*name, value);
        }
        request
            .header(AUTHORIZATION, &self.credential.header)
            .timeout(TIMEOUT + Duration::from(route.wait))
    }

    async fn call<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Answer<T>> {
        Progress::new("Waiting for the host")
            .during(self.exchange(request))
            .await
    }

    async fn exchange<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<Answer<T>> {
        let (answer, _) = self.exchange_tagged(request).await?;
        Ok(answer)
    }

    async fn exchange_tagged<T: DeserializeOwned>(
        &self,
        request: RequestBuilder,
    ) -> Result<(Answer<T>, Option<String>)> {
        let response = request
            .send()
            .await
            .map_err(|error| self.unreachable(&error))?;
        let status = response.status();
        let tag = response.headers().get(ETAG);
        let tag = tag.and_then(|tag| tag.to_str().ok()).map(str::to_owned);
        let retry_after = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse::<u64>().ok());
        let body = response
            .text()
            .await
            .map_err(|error| self.unreachable(&error))?;
        let json = match (status, retry_after) {
            (StatusCode::NO_CONTENT, _) => Json::null(),
            // The host nests users' documents within its own, so the limit on theirs does not
            // apply.
            _ if status.is_success() => {
                serde_json::from_str(&body).map_err(|_| Failure::foreign("it is not JSON"))?
            }
            (StatusCode::UNAUTHORIZED, _) => {
                return Err(Failure::answered(status, &body)
                    .hint(format!("the token is from {}", self.credential.origin)));
            }
            (_, Some(seconds)) => {
                return Err(
                    Failure::answered(status, &body).hint(format!("try again in {seconds}s"))
                );
            }
            (_, None) => return Err(Failure::answered(status, &body)),
        };
        let view = read(&json)?;
        Ok((Answer { json, view }, tag))
    }

    fn unreachable(&self, error: &reqwest::Error) -> Failure {
        let base = &self.base;
        let cause = cause(error);
        if error.is_connect() {
            Failure::new(
                Exit::Unavailable,
                format!("cannot reach a host at {base}: {cause}"),
            )
            .hint(match cause.contains("certificate") {
                true => "if a private authority has signed it, set STATEWARD_CA_CERT to its file",
                false => "start one with `stateward serve`, or set STATEWARD_URL",
            })
        } else {
            Failure::new(
                Exit::Unavailable,
                format!("no answer from {base}, which may have taken the request: {cause}"),
            )
        }
    }
}

pub fn read<T: DeserializeOwned>(json: &Json) -> Result<T> {
    json::read(json).map_err(|error| Failure::foreign(&error))
}

/// A member that the answer's view does not hold, or the default if it is not there.
pub fn member<T: DeserializeOwned + Default>(answer: &Tree, pointer: &str) -> T {
    let found = answer.at(pointer).and_then(|it| read(&it.json()).ok());
    found.unwrap_or_default()
}

/// The innermost error, which is the one that says what happened.
fn cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use stateward::{Role, Sent, TaskView, TokenView, WorkflowView};

    use super::*;

    const NOON: &str = "2030-03-01T12:00:00Z";

    #[test]
    fn a_view_takes_the_words_and_members_of_a_later_host() {
        let task = json!({
            "id": "t-1", "type": "survey", "status": "snoozed", "reason": "new_cause",
            "actions": ["retry", "wake"], "overdue": false, "question": "?", "workflow": "invoice",
            "key": "inv-1", "created_at": NOON, "log": "", "priority": 3,
        });
        let task: TaskView = read(&Json::of(&task)).unwrap();
        assert_eq!([task.task_type, task.status], ["survey", "snoozed"]);
        assert_eq!(task.reason, Some("new_cause"));
        assert_eq!(task.actions, ["retry", "wake"]);

        let sent = json!({"outcome": "deferred", "duplicate": false, "until": NOON});
        let sent: Sent = read(&Json::of(&sent)).unwrap();
        assert_eq!((sent.outcome, sent.reason), ("deferred", None));
    }

    #[test]
    fn a_token_keeps_the_roles_that_this_release_knows() {
        let roles = ["audit", "read"];
        let token = json!({"id": "k-1", "subject": "ann", "roles": roles, "created_at": NOON});
        let token: TokenView = read(&Json::of(&token)).unwrap();
        assert_eq!(token.roles, [Role::Read]);
    }

    #[test]
    fn a_workflow_of_the_first_release_has_no_jobs() {
        let workflow = json!({
            "name": "invoice", "version": 1, "digest": "sha256:00", "activated_at": NOON,
            "warnings": [],
        });
        let workflow: WorkflowView = read(&Json::of(&workflow)).unwrap();
        assert!(workflow.jobs.is_empty());
    }
}
