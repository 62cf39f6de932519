//! Handlers for a tenant's people.

use axum::response::Response;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;
use serde_json::Value;
use stateward_rules::json::{self, Tree};

use super::{
    call::Call,
    etags::{Deleted, Listed, WithTag, listed},
    operation::{Access::Roles, Operation, on},
    query::{DRY_RUN, Parameter, Shape},
    reply::{Reply, described},
};
use crate::{
    Error, GivenPerson, Json, Page, PersonChange, PersonQuery, PersonView, Result, Role, Tagged,
    api::MOST_RESOURCE_BYTES,
};

const GROUP: Parameter = Parameter::text("group", "Only the members of this group.");
const TEXT: Parameter = Parameter::text(
    "q",
    "Only those with this text in their subject or mail address.",
);
const REPORT: Parameter = Parameter::new(
    "report",
    Shape::Boolean,
    "Answer with what the removal did, in place of 204.",
);

pub fn operations() -> Vec<Operation> {
    let operate = Roles(&[Role::Operate]);
    let admin = Roles(&[Role::Admin]);
    vec![
        on("GET T/people", "list_people", operate, list)
            .query(&[GROUP, TEXT])
            .paged(),
        on("GET T/people/{subject}", "get_person", operate, get),
        on("PUT T/people/{subject}", "put_person", admin, put)
            .about("Losing a group or `operate` revokes approvals and reopens tasks.")
            .query(&[DRY_RUN]),
        on("DELETE T/people/{subject}", "delete_person", admin, delete)
            .about("Revokes their tokens and unused approvals, and reopens their tasks.")
            .query(&[REPORT]),
    ]
}

/// A person. It may repeat their `subject`, so that the answer to a `GET` can be sent back.
#[derive(Deserialize, JsonSchema)]
#[serde(transparent)]
struct PersonBody(#[schemars(with = "GivenPerson")] Json);

impl PersonBody {
    fn of(self, subject: &str) -> Result<GivenPerson> {
        let mut body = self.0.tree();
        if let Tree::Object(members) = &mut body {
            members.retain(|name, value| name != "subject" || value.scalar() != Some(subject));
        }
        json::read(&body.json()).map_err(Error::invalid)
    }
}

/// With a report, if one was asked for.
struct Removed(Option<PersonChange>);

impl Reply for Removed {
    const IS_CONDITIONAL: bool = true;

    fn respond(self) -> Response {
        self.0.map_or_else(|| Deleted.respond(), Reply::respond)
    }

    fn describe(schemas: &mut SchemaGenerator) -> Value {
        let mut responses = Deleted::describe(schemas);
        let report = schemas.subschema_for::<PersonChange>();
        responses["200"] = described("Done, with `report=true`.", report);
        responses
    }
}

async fn list(call: Call) -> Result<Page<Listed<PersonView>>> {
    let sent = call.parts.uri.query().unwrap_or_default();
    let with_plus_signs = call.query.with_plus_signs(sent);
    let query = PersonQuery {
        group: call.query.text(GROUP),
        text: with_plus_signs.as_ref().unwrap_or(&call.query).text(TEXT),
    };
    let people = call.tenant().people(&query, &call.page()?).await?;
    Ok(listed(people))
}

async fn get(call: Call) -> Result<WithTag<PersonView>> {
    let person = call.tenant().person(call.path("subject")).await?;
    Ok(WithTag::of(person))
}

async fn put(mut call: Call<PersonBody>) -> Result<WithTag<PersonChange>> {
    let body = call.read(MOST_RESOURCE_BYTES).await?;
    let subject = call.path("subject");
    let given = body.of(subject)?;
    let is_dry_run = call.query.switch(DRY_RUN)?;
    let change = match is_dry_run {
        true => call.tenant().check_person(subject, &given).await?,
        false => call.tenant().put_person(subject, &given).await?,
    };
    let tag = (!is_dry_run).then(|| change.person.etag());
    Ok(WithTag::new(change, tag))
}

async fn delete(call: Call) -> Result<Removed> {
    let wants_report = call.query.switch(REPORT)?;
    let change = call.tenant().remove_person(call.path("subject")).await?;
    Ok(Removed(wants_report.then_some(change)))
}
