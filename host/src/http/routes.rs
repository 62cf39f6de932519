//! Every operation of the API, and who may use it.

use std::sync::LazyLock;

use super::{
    audit, bulk,
    call::Call,
    clock, config, dependencies, find, health, hooks, instances, memory, notifications, openapi,
    operation::{
        Access::{self, Known, Operator, Public, Roles},
        Operation, on,
    },
    operator, pauses, people,
    query::{DRY_RUN, FORCE, ORDER, PREFIX},
    repair, schedules, secrets, sso, stream, subjects, task_links, tasks, waiting, workflows,
};
use crate::{Json, Result, Role};

const ADMIN: Access = Roles(&[Role::Admin]);
const DEPLOY: Access = Roles(&[Role::Deploy]);
const SEND: Access = Roles(&[Role::Send]);
const OPERATE: Access = Roles(&[Role::Operate]);
const READ: Access = Roles(&[Role::Read]);

/// The operations, in named groups. `metrics` says who may read those.
pub fn all(metrics: Access) -> [(&'static str, Vec<Operation>); 21] {
    [
        ("Host", host(metrics)),
        ("Tenants", tenants()),
        ("Workflows", workflows()),
        ("Instances", instances()),
        ("Deliveries", deliveries()),
        ("Health", health::operations()),
        ("Search", find::operations()),
        ("Jobs", bulk::operations()),
        ("Erasure", subjects::operations()),
        ("Pauses", pauses::operations()),
        ("Repairs", repair::operations()),
        ("Schedules", schedules()),
        ("Tasks", tasks()),
        ("People", people::operations()),
        ("Notifications", notifications::operations()),
        ("Links", task_links::operations()),
        ("Single sign-on", sso::operations()),
        ("Notes and contacts", memory()),
        ("Configuration", configuration()),
        ("Dependencies", dependencies::operations()),
        ("Common resources", common()),
    ]
}

async fn openapi_document(_: Call) -> Result<Json> {
    static DOCUMENT: LazyLock<Json> = LazyLock::new(|| Json::of(&openapi::document(all(Public))));
    Ok(DOCUMENT.clone())
}

fn host(metrics: Access) -> Vec<Operation> {
    vec![
        on("GET /healthz", "check_health", Public, operator::health),
        on(
            "GET /readyz",
            "check_readiness",
            Public,
            operator::readiness,
        ),
        on("GET /metrics", "get_metrics", metrics, operator::metrics),
        on(
            "GET /openapi.json",
            "get_openapi_document",
            Public,
            openapi_document,
        ),
        on("GET /v1/whoami", "get_caller", Known, operator::whoami),
        on("GET /v1/clock", "get_clock", Known, clock::clock),
        on(
            "POST /v1/clock",
            "move_clock",
            Operator,
            clock::move_clock,
        )
        .about("Only a manual clock, and only forward. With `step` or `next`, it waits for what comes due."),
        on("GET /v1/sending", "get_sending", Known, operator::sending),
        on(
            "POST /v1/sending/release",
            "release_sending",
            Operator,
            operator::release_sending,
        )
        .about("Ends the hold that follows a restore."),
        on("GET /v1/feed", "read_feed", Operator, operator::feed)
            .paged()
            .about("Every tenant's steps, endings and tasks."),
    ]
}

fn tenants() -> Vec<Operation> {
    vec![
        on(
            "GET /v1/tenants",
            "list_tenants",
            Operator,
            operator::tenants,
        )
        .paged(),
        on("GET T", "get_tenant", READ, operator::tenant),
        on("PUT T", "put_tenant", Operator, operator::put_tenant),
        on("DELETE T", "erase_tenant", Operator, operator::erase_tenant).query(&[FORCE]),
        on("GET T/usage", "get_usage", READ, operator::usage),
        on("GET T/audit", "list_audit_trail", ADMIN, audit::list)
            .paged()
            .query(audit::FILTERS),
        on("GET T/tokens", "list_tokens", ADMIN, config::tokens).paged(),
        on("POST T/tokens", "create_token", ADMIN, config::create_token),
        on("GET T/tokens/{id}", "get_token", ADMIN, config::token),
        on(
            "DELETE T/tokens/{id}",
            "revoke_token",
            ADMIN,
            config::revoke_token,
        ),
    ]
}

fn workflows() -> Vec<Operation> {
    let viewers = Roles(&[Role::Read, Role::Deploy]);
    vec![
        on(
            "GET T/workflows",
            "list_workflows",
            viewers,
            workflows::list,
        )
        .paged(),
        on("GET W", "get_workflow", viewers, workflows::get),
        on("PUT W", "put_workflow", DEPLOY, workflows::put)
            .query(workflows::ACTIVATION_QUERY)
            .query(workflows::SHADOW_QUERY)
            .about("Uploads a component, or activates a stored one."),
        on("DELETE W", "delete_workflow", ADMIN, workflows::delete)
            .about("Refused while it has instances."),
        on(
            "GET W/versions",
            "list_versions",
            viewers,
            workflows::versions,
        )
        .paged(),
        on("GET W/shadow", "get_shadow", viewers, workflows::shadow)
            .about("How its decisions compare with those of the active version."),
        on(
            "POST W/shadow/promote",
            "promote_shadow",
            DEPLOY,
            workflows::promote,
        )
        .query(workflows::ACTIVATION_QUERY),
        on(
            "DELETE W/shadow",
            "end_shadow",
            DEPLOY,
            workflows::end_shadow,
        ),
        on("GET W/counts", "count_instances", READ, instances::counts).paged(),
    ]
}

fn instances() -> Vec<Operation> {
    vec![
        on("GET W/instances", "list_instances", READ, find::instances)
            .paged()
            .query(&find::INSTANCE_FILTERS),
        on("GET I", "get_instance", READ, instances::get).query(&waiting::PARAMETERS),
        on("GET I/stream", "stream_instance", READ, stream::open)
            .header(stream::LAST_EVENT_ID)
            .about("Its steps, endings, tasks and position, as they change."),
        on("DELETE I", "erase_instance", ADMIN, instances::erase).query(&[FORCE]),
        on("POST I/events", "send_event", SEND, instances::send)
            .query(&[DRY_RUN])
            .query(&waiting::PARAMETERS)
            .about(
                "An id is handled once per instance. A dry run also takes `read`, and its \
                 `outcome` is `dry_run`.",
            ),
        on(
            "GET I/events/{id}",
            "get_event",
            Roles(&[Role::Send, Role::Read]),
            instances::event,
        ),
        on("GET I/inbox", "list_inbox", READ, instances::inbox).paged(),
        on("GET I/history", "list_steps", READ, instances::history)
            .paged()
            .query(&[ORDER]),
        on("GET I/effects", "list_effects", READ, instances::effects)
            .paged()
            .query(&[instances::OPEN, ORDER]),
        on("GET I/effects/{id}", "get_effect", READ, instances::effect),
        on(
            "GET I/groups/{name}/members",
            "list_members",
            READ,
            instances::members,
        )
        .paged()
        .query(&[instances::MEMBER_STATUS, ORDER]),
    ]
}

fn deliveries() -> Vec<Operation> {
    vec![
        on(
            "POST /v1/hooks/{tenant}/{name}",
            "deliver_to_hook",
            Public,
            hooks::deliver,
        )
        .about(
            "It takes the hook's signature in place of a token. A verified delivery is stored \
             first, and gets 2xx even if it is refused.",
        ),
        on(
            "GET T/hooks/{name}/deliveries",
            "list_deliveries",
            READ,
            hooks::list,
        )
        .paged()
        .query(&[hooks::STATUS])
        .about("Those of the last 30 days, newest first, and the hook's counts."),
        on(
            "GET T/hooks/{name}/deliveries/{id}",
            "get_delivery",
            READ,
            hooks::get,
        )
        .about("With its body, while it is queued or kept."),
        on(
            "POST T/hooks/{name}/deliveries/{id}/replay",
            "replay_delivery",
            OPERATE,
            hooks::replay,
        ),
        on(
            "POST T/hooks/{name}/deliveries/{id}/discard",
            "discard_delivery",
            OPERATE,
            hooks::discard,
        ),
        on(
            "POST T/hooks/{name}/deliveries/replay",
            "replay_deliveries",
            OPERATE,
            hooks::replay_all,
        )
        .about("All that are kept, except those with the reason `duplicate`."),
    ]
}

fn schedules() -> Vec<Operation> {
    vec![
        on("GET T/schedules", "list_schedules", READ, schedules::list).paged(),
        on(
            "GET T/schedules/{name}",
            "get_schedule",
            READ,
            schedules::get,
        ),
        on(
            "PUT T/schedules/{name}",
            "put_schedule",
            ADMIN,
            schedules::put,
        )
        .query(&[DRY_RUN]),
        on(
            "DELETE T/schedules/{name}",
            "delete_schedule",
            ADMIN,
            schedules::delete,
        ),
        on(
            "POST T/schedules/{name}/pause",
            "pause_schedule",
            OPERATE,
            schedules::pause,
        ),
        on(
            "POST T/schedules/{name}/resume",
            "resume_schedule",
            OPERATE,
            schedules::resume,
        ),
        on(
            "POST T/schedules/{name}/run",
            "run_schedule",
            OPERATE,
            schedules::run,
        )
        .about("Sends its event now, or backfills the due times of a period that have not run."),
        on(
            "GET T/schedules/{name}/runs",
            "list_schedule_runs",
            READ,
            schedules::runs,
        )
        .paged()
        .about("The last 2,000, newest first."),
    ]
}

fn tasks() -> Vec<Operation> {
    vec![
        on("GET T/tasks", "list_tasks", READ, tasks::list)
            .paged()
            .query(&tasks::FILTERS)
            .query(&[ORDER]),
        on("GET T/tasks/{id}", "get_task", READ, tasks::get)
            .about("With its payload, and the facts as they are now."),
        on(
            "POST T/tasks/{id}/{action}",
            "act_on_task",
            OPERATE,
            tasks::act,
        ),
        on("POST T/tasks/retry", "retry_tasks", OPERATE, tasks::retry),
    ]
}

fn memory() -> Vec<Operation> {
    vec![
        on("GET T/notes", "list_notes", READ, memory::notes).paged(),
        on("GET T/notes/{name}", "get_note", READ, memory::note),
        on("PUT T/notes/{name}", "put_note", ADMIN, memory::put_note).query(&[DRY_RUN]),
        on(
            "DELETE T/notes/{name}",
            "delete_note",
            ADMIN,
            memory::delete_note,
        ),
        on(
            "GET T/notes/{name}/versions",
            "list_note_versions",
            READ,
            memory::note_versions,
        )
        .paged(),
        on("GET T/contacts", "list_contacts", READ, memory::contacts)
            .paged()
            .query(&[PREFIX]),
        on("GET T/contacts/{key}", "get_contact", READ, memory::contact),
        on(
            "PUT T/contacts/{key}",
            "put_contact",
            OPERATE,
            memory::put_contact,
        ),
        on(
            "DELETE T/contacts/{key}",
            "erase_contact",
            OPERATE,
            memory::erase_contact,
        ),
    ]
}

fn configuration() -> Vec<Operation> {
    let resources = [
        config::resources("T/sources", "source", ADMIN, |call| call.tenant().sources()),
        config::resources("T/connectors", "connector", ADMIN, |call| {
            call.tenant().connectors()
        }),
        config::resources("T/hooks", "hook", ADMIN, |call| call.tenant().hooks()),
        [
            on("GET T/secrets", "list_secrets", ADMIN, secrets::list).paged(),
            on("GET T/secrets/{name}", "get_secret", ADMIN, secrets::get),
            on("PUT T/secrets/{name}", "put_secret", ADMIN, secrets::put),
            on(
                "DELETE T/secrets/{name}",
                "delete_secret",
                ADMIN,
                secrets::delete,
            ),
        ],
    ];
    let tests = [
        on(
            "POST T/sources/{name}/test",
            "test_source",
            ADMIN,
            config::test_source,
        )
        .about("Shows the request, and how its answer or a given one is read."),
        on(
            "POST T/connectors/{name}/test",
            "test_connector",
            ADMIN,
            config::test_connector,
        )
        .about("Shows the request, and how a given answer is read. Nothing is sent."),
    ];
    let limits = on("GET T/limits", "list_limits", ADMIN, config::limits).paged();
    let operations = resources.into_iter().flatten().chain(tests);
    operations.chain([limits]).collect()
}

fn common() -> Vec<Operation> {
    let resources = [
        config::resources("/v1/sources", "common_source", Operator, |call| {
            call.common().sources()
        }),
        config::resources("/v1/connectors", "common_connector", Operator, |call| {
            call.common().connectors()
        }),
        [
            on(
                "GET /v1/secrets",
                "list_common_secrets",
                Operator,
                secrets::list_common,
            )
            .paged(),
            on(
                "GET /v1/secrets/{name}",
                "get_common_secret",
                Operator,
                secrets::get_common,
            ),
            on(
                "PUT /v1/secrets/{name}",
                "put_common_secret",
                Operator,
                secrets::put_common,
            ),
            on(
                "DELETE /v1/secrets/{name}",
                "delete_common_secret",
                Operator,
                secrets::delete_common,
            ),
        ],
    ];
    let trail = on(
        "GET /v1/audit",
        "list_common_audit_trail",
        Operator,
        audit::list_common,
    );
    let limits = on(
        "GET /v1/limits",
        "list_common_limits",
        Operator,
        config::common_limits,
    );
    resources
        .into_iter()
        .flatten()
        .chain([limits.paged()])
        .chain([trail.paged().query(audit::FILTERS)])
        .collect()
}
