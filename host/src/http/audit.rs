//! Handlers for a tenant's audit trail and the operator's.

use super::{
    call::Call,
    query::{ORDER, Parameter, Query, Shape},
};
use crate::{AuditEntry, AuditQuery, Error, Page, Result, Time};

const ACTOR: Parameter = Parameter::text("actor", "Only what this subject or effect did.");
const ACTION: Parameter = Parameter::text("action", "Only this action, such as `put`.");
const RESOURCE: Parameter = Parameter::text(
    "resource",
    "Only what concerns this one, such as `secrets/pay`.",
);
const PREFIX: Parameter = Parameter::text(
    "prefix",
    "Only resources that begin with this, such as `secrets/`.",
);
const SINCE: Parameter = Parameter::text("since", "Only from this time on, in RFC 3339.");
const UNTIL: Parameter = Parameter::text("until", "Only before this time, in RFC 3339.");
const USES: Parameter = Parameter::new(
    "uses",
    Shape::Boolean,
    "With `false`, it leaves out the uses of secrets.",
);
pub const FILTERS: &[Parameter] = &[ACTOR, ACTION, RESOURCE, PREFIX, SINCE, UNTIL, USES, ORDER];

pub async fn list(call: Call) -> Result<Page<AuditEntry>> {
    let query = filters(&call.query)?;
    call.tenant().audit_trail(&query, &call.page()?).await
}

pub async fn list_common(call: Call) -> Result<Page<AuditEntry>> {
    let query = filters(&call.query)?;
    call.common().audit_trail(&query, &call.page()?).await
}

fn filters(query: &Query) -> Result<AuditQuery> {
    let time = |parameter: Parameter| {
        let time = query.text(parameter).map(|text| text.parse::<Time>());
        let invalid = |why| Error::invalid(format!("`{}`: {why}", parameter.name));
        time.transpose().map_err(invalid)
    };
    Ok(AuditQuery {
        actor: query.text(ACTOR),
        action: query.text(ACTION),
        resource: query.text(RESOURCE),
        prefix: query.text(PREFIX),
        since: time(SINCE)?,
        until: time(UNTIL)?,
        without_uses: query.boolean(USES)? == Some(false),
    })
}
