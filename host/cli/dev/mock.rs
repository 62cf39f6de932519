//! A provider on loopback that stands in for every source and connector which is not configured.
//!
//! The host reaches it over HTTP like any other, so a save can name new ones, and `apply` can
//! replace them.

use std::{net::Ipv4Addr, sync::Arc};

use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, Query, State},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use serde::Deserialize;
use serde_json::{Value, json};
use stateward::{Resources, Tenant, Workflow};
use stateward_rules::{Definition, EffectKind, Json, json, name::quote, world::asks_a_model};
use tokio::net::TcpListener;

use super::{activity::ActivityLog, facts::Facts};
use crate::{
    apply::limits_here,
    failure::{Failure, Result},
    input, terminal,
};

pub struct MockProvider {
    /// Its URL, whose path no other program knows.
    base: String,
    tenant: Tenant,
    facts: Arc<Facts>,
    activity: Arc<ActivityLog>,
}

#[derive(Deserialize)]
struct Read {
    source: String,
    key: String,
}

#[derive(Deserialize)]
struct Attempt {
    workflow: String,
    key: String,
    effect: String,
    model: bool,
}

impl MockProvider {
    /// It answers for as long as the future is polled.
    pub async fn start(
        tenant: Tenant,
        facts: Arc<Facts>,
        activity: Arc<ActivityLog>,
    ) -> Result<(Arc<Self>, impl Future<Output = ()>)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .await
            .map_err(Failure::refused)?;
        let path = format!("/{}", hex::encode(rand::random::<[u8; 16]>()));
        let base = format!(
            "http://{}{path}",
            listener.local_addr().map_err(Failure::refused)?
        );
        let mock = Arc::new(Self {
            base,
            tenant,
            facts,
            activity,
        });
        let routes = Router::new()
            .route(&format!("{path}/record"), get(record))
            .route(&format!("{path}/effect"), post(effect))
            .layer(DefaultBodyLimit::disable())
            .with_state(mock.clone());
        Ok((mock, async move { _ = axum::serve(listener, routes).await }))
    }

    /// Configures what the workflow's active version names, with the limits of `stateward.toml`.
    pub async fn configure_for(&self, workflow: &Workflow) -> Result<()> {
        let definition = definition(workflow).await?;
        let limits = limits_here("sources");
        for source in &definition.sources {
            let name: String = form_urlencoded::byte_serialize(source.as_bytes()).collect();
            let url = format!("{}/record?source={name}&key={{key}}", self.base);
            let config = json!({
                "kind": "http",
                "url": url,
                "classify": any_body_is("record"),
                "paging": "none",
            });
            self.put(self.tenant.sources(), source, config, limits.get(source))
                .await?;
        }
        let limits = limits_here("connectors");
        let kinds = definition.effects.values();
        for EffectKind { connector, .. } in kinds.clone() {
            let is_model = kinds
                .clone()
                .any(|kind| kind.connector == *connector && asks_a_model(kind));
            let url = format!(
                "{}/effect?workflow={{workflow}}&key={{key}}&effect={{effect}}&model={is_model}",
                self.base
            );
            let config = if is_model {
                json!({
                    "kind": "model",
                    "api": "openai",
                    "url": url,
                    "model": "stand-in",
                    "structured_output": false,
                })
            } else {
                json!({
                    "kind": "http",
                    "url": url,
                    "idempotency": {},
                    "classify": any_body_is("applied"),
                })
            };
            self.put(
                self.tenant.connectors(),
                connector,
                config,
                limits.get(connector),
            )
            .await?;
        }
        Ok(())
    }

    /// Leaves alone what is the host's own, and what the user has configured.
    async fn put(
        &self,
        resources: Resources,
        name: &str,
        config: Value,
        limits: Option<&Json>,
    ) -> Result<()> {
        let is_the_users = resources
            .get(name)
            .await
            .is_ok_and(|present| !present.config.as_str().contains(&self.base));
        if !name.contains(':') && !is_the_users {
            let mut config = Json::of(&config).tree();
            if let Some(limits) = limits {
                config
                    .set("/limits", limits.tree())
                    .map_err(Failure::refused)?;
            }
            resources.put(name, &config.json()).await?;
        }
        Ok(())
    }

    async fn capture(&self, attempt: Attempt) -> Result<Response> {
        let workflow = self.tenant.workflow(&attempt.workflow);
        let effect = workflow
            .instance(&attempt.key)
            .effect(&attempt.effect)
            .await?;
        self.activity.captured(&attempt.key, &effect).await?;

        let has_output = definition(&workflow)
            .await?
            .effects
            .get(&effect.kind)
            .is_some_and(|kind| kind.output.is_some());
        let facts = self.facts.current();
        if let Some(body) = facts.declines.get(&effect.kind) {
            return Ok((StatusCode::BAD_REQUEST, found(body)).into_response());
        }
        Ok(match facts.answers.get(&effect.kind) {
            Some(answer) if attempt.model => {
                let words = json::read::<String>(answer).ok().filter(|_| !has_output);
                let message = json!({"content": words.unwrap_or_else(|| answer.to_string())});
                found(&Json::of(
                    &json!({"choices": [{"finish_reason": "stop", "message": message}]}),
                ))
            }
            Some(answer) => found(answer),
            None if attempt.model || has_output => {
                let kind = quote(&effect.kind);
                let file = input::title(self.facts.path());
                terminal::warn(&[format!(
                    "{kind} fails for want of an answer; give one under `answers` in {file}"
                )]);
                StatusCode::BAD_REQUEST.into_response()
            }
            None => StatusCode::NO_CONTENT.into_response(),
        })
    }
}

/// What the facts file gives is meant as written, even where it looks like an error.
fn any_body_is(class: &str) -> Value {
    json!({"body": [{"contains": "", "class": class}]})
}

async fn definition(workflow: &Workflow) -> Result<Definition> {
    let document = workflow.get().await?.definition.unwrap_or_default();
    Definition::parse(document.as_str()).map_err(|problems| Failure::refused(problems.join("; ")))
}

async fn record(
    State(mock): State<Arc<MockProvider>>,
    Query(Read { source, key }): Query<Read>,
) -> Response {
    let facts = mock.facts.current();
    let record = facts
        .records
        .get(&source)
        .and_then(|records| records.get(&key));
    record.map_or_else(|| StatusCode::NOT_FOUND.into_response(), found)
}

async fn effect(
    State(mock): State<Arc<MockProvider>>,
    Query(attempt): Query<Attempt>,
    _body: Bytes,
) -> Response {
    let captured = mock.capture(attempt).await;
    captured
        .unwrap_or_else(|failure| (StatusCode::SERVICE_UNAVAILABLE, failure.detail).into_response())
}

fn found(json: &Json) -> Response {
    ([(CONTENT_TYPE, "application/json")], json.to_string()).into_response()
}
