//! Handlers that find things: instances by their values, effects across instances, and the search.

use super::{
    call::Call,
    instances::MEMBER_STATUS,
    operation::{Access, Operation, on},
    query::{LIMIT, ORDER, PREFIX, Parameter, Query, Shape, WHERE},
};
use crate::{
    EffectQuery, EffectSummary, InstanceQuery, InstanceSummary, Page, Result, Role, SearchQuery,
    SearchResult,
};

const READ: Access = Access::Roles(&[Role::Read]);

pub const INSTANCE_FILTERS: [Parameter; 4] = [
    Parameter::text("state", "Only those in this state."),
    Parameter::new(
        "status",
        Shape::OneOf(&["active", "blocked", "final"]),
        "Only those with this status.",
    ),
    PREFIX,
    WHERE,
];

const EFFECT_FILTERS: [Parameter; 5] = [
    MEMBER_STATUS,
    Parameter::text("connector", "Only those on this connector."),
    Parameter::text("workflow", "Only those of this workflow."),
    Parameter::text("kind", "Only those of this kind."),
    Parameter::text("reason", "Only those that wait or ended for this reason."),
];

const TEXT: Parameter = Parameter::text(
    "q",
    "A key or its beginning, an indexed value, or the id of an effect, an event or a task.",
);
const MOST_HITS: Parameter = Parameter::text(LIMIT.name, "The most hits. The default is 20.");
const EVENTS: Parameter = Parameter::new(
    "events",
    Shape::Boolean,
    "Look through the ids of events even if there are many and something else was found.",
);

pub fn operations() -> Vec<Operation> {
    vec![
        on("GET T/effects", "find_effects", READ, effects)
            .paged()
            .query(&EFFECT_FILTERS)
            .query(&[ORDER])
            .about("The effects of all instances."),
        on("GET T/search", "search", READ, search).query(&[TEXT, MOST_HITS, EVENTS]),
    ]
}

pub async fn instances(call: Call) -> Result<Page<InstanceSummary>> {
    let [state, status, prefix, _] = INSTANCE_FILTERS.map(|filter| call.query.text(filter));
    let query = InstanceQuery {
        state,
        status,
        prefix,
        conditions: call.query.family(WHERE),
    };
    let workflow = call.workflow();
    let page = call.page()?;
    let found = workflow.instances(&query, &page).await?;
    let is_miss = found.items.is_empty() && found.next.is_none();
    let Some(meant) = second_reading(&call).filter(|_| is_miss) else {
        return Ok(found);
    };
    let conditions = meant.family(WHERE);
    let query = InstanceQuery {
        conditions,
        ..query
    };
    workflow.instances(&query, &page).await
}

async fn effects(call: Call) -> Result<Page<EffectSummary>> {
    let [status, connector, workflow, kind, reason] =
        EFFECT_FILTERS.map(|filter| call.query.text(filter));
    let query = EffectQuery {
        status,
        connector,
        workflow,
        kind,
        reason,
    };
    call.tenant().effects(&query, &call.page()?).await
}

async fn search(call: Call) -> Result<SearchResult> {
    let query = SearchQuery {
        text: call.query.text(TEXT).unwrap_or_default(),
        limit: call.page()?.limit,
        events: call.query.switch(EVENTS)?,
    };
    let tenant = call.tenant();
    let found = tenant.search(&query).await?;
    let Some(meant) = second_reading(&call).filter(|_| found.items.is_empty()) else {
        return Ok(found);
    };
    let text = meant.text(TEXT).unwrap_or_default();
    tenant.search(&SearchQuery { text, ..query }).await
}

/// What to try if the query finds nothing as it was read.
fn second_reading(call: &Call) -> Option<Query> {
    call.query.with_plus_signs(call.parts.uri.query()?)
}
