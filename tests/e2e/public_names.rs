//! Every name of the library that a release has documented. This file stops compiling when one of
//! them is renamed or removed, so add to it and take nothing out.

#![expect(dead_code, reason = "the compiler is the check")]

use stateward::{
    conformance::{Check, Finding, Report, Severity},
    *,
};

type TenantPage = Page<TenantView>;

macro_rules! fields {
    ($($type:ident: $($field:ident),+;)+) => {
        $(const _: fn($type) = |value| { $(let _ = value.$field;)+ };)+
    };
}

macro_rules! variants {
    ($($type:ident: $($variant:ident),+;)+) => {
        $(const _: fn($type) -> bool = |value| matches!(value, $($type::$variant { .. })|+);)+
    };
}

macro_rules! members {
    ($($type:ident: $($member:ident),+;)+) => {
        $(const _: fn() = || { $(let _ = $type::$member;)+ };)+
    };
}

fields! {
    Finding: severity, code, subject, detail, file, line, steps, timeline, log;
    ApprovalView: by, at, expires_at;
    AuditEntry: at, actor, action, resource, detail;
    AuditQuery: resource;
    DenialView: by, reason;
    RuleView: needs, approvers, given;
    RetryView: outcome, detail;
    EffectView: approvals;
    TaskQuery: text, waits_for;
    TaskView:
        summary, kind, connector, needs, approvals, rules, denial, note, eligible, cannot_approve,
        effect_status, effect_detail, replaced_by, retried;
    GivenPerson: email, groups, roles;
    PersonView: subject, email, groups, roles;
    PersonChange: person, warnings, revoked_tokens, reopened_tasks, stale_effects, reviewing;
    PersonQuery: group, text;
    NotificationView: name, on, connector, to, channel, remind, escalate, digest, warnings, unreached;
    MessageView: id, to, event, task, tasks, connector, status, reason, detail, attempts, at;
    LinkSettings: valid_for, require_sign_in;
    SsoSettings:
        issuer, client_id, client_secret, scopes, subject_claim, groups_claim, roles, session_lifetime;
    SsoView: settings, redirect_url, warnings;
    ChildView: workflow, key, effect, status;
    EffectView: child;
    InstanceView: parents, children;
    ParentView: workflow, key, effect, run, waiting;
    ContactFact: kind, value, origin, at;
    ContactQuery: prefix;
    ContactView: key, facts;
    DeclaredEffect: id, kind, label;
    DeployOptions: dry_run, shorten_retention, force;
    DryRun: would, duplicate, state, revision, reason, detail, proposal, evidence, log;
    EffectRequest: id, tenant, workflow, key, payload;
    EffectView:
        id, kind, label, revision, connector, status, reason, explanation, attempts, declared_at,
        due_at, evidence, approval, task, timeline, response, payload, run;
    EventView: id, event_type, data;
    EvidenceView: source, key, fields, digest, version;
    FactView: source, key, fields, value, changed, error;
    Feed: items, next;
    FeedItem: tenant, workflow, key, number, at, change;
    GroupView: name, status, declared, open, succeeded, failed, stale, cancelled;
    EffectView: group;
    InstanceView: groups;
    Limits: open_members;
    MemberQuery: status;
    InstanceQuery: state, status, prefix;
    InstanceSummary: key, state, status, revision, updated_at;
    InstanceView:
        key, state, status, revision, version, data, data_version, created_at, entered_at,
        updated_at, timers, queued, held, stall, run, started_at, earlier_runs;
    JobView: kind, done, total;
    Limits:
        component_bytes, memory_bytes, fuel, step_millis, log_bytes, event_bytes, data_bytes,
        payload_bytes, answer_bytes, json_depth, reads_per_step, effects_per_step, queued_events,
        open_effects, timers, history_entries, concurrent_events, events_per_second, storage_bytes,
        concurrent_reads, concurrent_effects, waiters, resources;
    LimitView: resource, max, per, by, sum, over, spent, values, waiting, restored_at;
    NoteView: name, version, value, by, at;
    TenantPage: items, next;
    PageRequest: limit, cursor, newest_first;
    ReadRequest: tenant, workflow, key;
    Record: value, version;
    ResourceView: name, config, warnings;
    Retried: retried, left;
    RetryQuery: workflow, key, reason;
    RunView: run, state, revision, version, started_at, finished_at;
    RequestedRuns: runs, already_ran;
    ScheduleRunView: due, event, workflow, key, outcome, at, reason, detail;
    ScheduleView:
        name, cron, every, zone, workflow, key, event_type, data, missed, overlap, paused, next,
        pending, waiting, refused, skipped, warnings;
    SkippedRuns: from, to, count, reason;
    SecretView: name, workflows, origins, updated_at;
    SendingView: held, cause, known_until, released_at;
    Sent: outcome, duplicate, state, revision, reason, detail;
    StallView: reason, detail, since, retry_at, task;
    StateCount: state, status, count;
    StepView:
        number, at, event, outcome, from, to, revision, version, reason, detail, evidence, effects,
        log, run;
    StoredTable: name, rows;
    TaskQuery: status, task_type, overdue, owner, workflow, key;
    TaskView:
        id, task_type, status, overdue, owner, question, workflow, key, resource, intent, reason,
        effect, event, requested_at, accept_by, at, answer, approvers, actions, created_at,
        finished_at, resolution, log, payload, answer_schema, facts;
    TenantView: name, limits;
    TimelineItem: at, what, attempt, detail;
    TimerView: name, at, cron, zone;
    TokenView: id, token, subject, roles, expires_at, created_at;
    UsageView:
        steps, fuel, effects, attempts, input_tokens, output_tokens, instances, storage_bytes;
    VersionView: version, digest, bytes, uploaded_at, active;
    WaitedEvent: sent, reached, met, stopped, data;
    WaitedInstance: instance, reached, met, stopped;
    WaitingEvent: id, event_type, received_at, held;
    WorkflowView: name, version, digest, activated_at, warnings, jobs, dry_run, definition;
    AuditQuery: actor, action, prefix, since, until, without_uses;
    ChangeView: path, live, shadow;
    DecisionView: outcome, state, effects, detail, log;
    DeclaredCount: live, shadow;
    DeletionView: new_tasks, warnings;
    DependencyView: resource, kind, name, owner, approval, if_lost, secrets, used_by;
    DeployOptions: shadow;
    DifferenceView: at, key, event, event_type, differs_in, live, shadow, changes;
    EffectQuery: status, connector, workflow, kind, reason;
    EffectSummary: workflow, key, effect;
    EffectView: can_resend, resent_as;
    FeedItem: pseudonym;
    InstanceExport: workflow, key, state, data, now, seed, event, facts, failure, log, limits;
    InstanceQuery: conditions;
    InstanceSummary: indexed;
    InstanceView: terminated;
    PauseView: resource, by, at, reason;
    Repair: state, data, timers, reason;
    ResourceView: new_tasks;
    SearchHit: hit_type, exact, workflow, key, index, id, state, status;
    SearchQuery: text, limit, events;
    SearchResult: items, more, indexing, skipped_events;
    SecretView: replaced_at;
    ShadowVersion: version, digest, share, since;
    ShadowView: version, digest, share, since, steps, differing, skipped, differing_in, effects, differences;
    StallView: event, log;
    Stepped: stops, finished, detail;
    StepView: by;
    SubjectView: total, instances, contacts, total_deliveries, deliveries, indexing;
    ErasureReport: instances, contacts, deliveries, redacted, held, held_back, remaining;
    TerminationView: by, at, reason;
    VersionView: shadow;
    WaitingEvent: data;
    WorkflowView: paused, shadow;
}

variants! {
    Severity: Failure, Warning, Note;
    Change: Step, Ending, Task, Erasure;
    Lookup: Found, Absent, Unavailable, Rejected, Unclear;
    Outcome: Applied, Retry, Failed, Unknown, Unauthorized;
    Role: Admin, Deploy, Send, Operate, Read;
    StreamEvent: Change, Instance, Reset;
    TaskAction: Assign, Accept, Decline, Complete, Approve, Recheck, Deny, DenyBecause, Resolve, Retry, Skip;
}

members! {
    Check: seed, effort, strict, run;
    Report: junit, passed, findings;
    Caller: subject, tenant, may;
    Common: rate_limits;
    Tenant: rate_limits;
    Tenant:
        put_person, check_person, remove_person, person, people, notifications, link_settings,
        put_link_settings, reset_link_settings, sso, put_sso, delete_sso;
    Notifications: put, check, get, list, delete, messages;
    ApprovalRule: needs, valid_for, exclude_sender;
    Terms: approval_rule;
    Common: acting_as, sources, connectors, put_secret, secret, secrets, delete_secret, audit_trail;
    Deliveries: list, get, replay, discard, replay_all;
    Error: code, status, detail, problems, stranded, removed, is_retryable;
    Host:
        common, feed, sending, release_sending, tenant, tenants, authenticate, now, advance_clock,
        set_clock, ready, metrics, shutdown, http;
    HostBuilder: manual_clock, workers, start;
    HttpService: client_timeout, router, end_waits;
    Instance: effects, effect, send, dry_run, event, history, get, inbox, erase;
    Instance: members;
    Instance: wait, send_and_wait, stream;
    Json: null, as_str, is_null;
    Limit: count, sum, by, or_approval, or_fail, lost;
    Limits: CEILING;
    PageRequest: new;
    Record: new;
    Resources: put, check, get, list, delete;
    Schedules: put, check, get, list, pause, resume, delete, run, backfill, runs;
    Tenant: schedules;
    Span: ZERO, MAX, from_millis, seconds, minutes, hours, days, millis;
    Tenant:
        act, contacts, contact, put_contact, erase_contact, notes, note, note_versions, put_note,
        delete_note, sources, connectors, hooks, deliveries, retry_tasks, put_secret, secret, secrets,
        delete_secret, tasks, task, acting_as, put, get, erase, usage, audit_trail, create_token,
        token, tokens, revoke_token, workflow, workflows, test_connector, test_source;
    Terms: timeout, idempotent_for, lookup_after, repeatable, approval, max_concurrent, limit;
    Time: MAX, from_millis, millis, since, before;
    StreamEvent: id;
    Wait: LONGEST;
    Workflow: instances, counts, activate, activate_with, instance, get, versions, delete;
    Common: if_match, if_absent, dependencies;
    Host: step_clock, step_clock_to, step_clock_to_next;
    Instance: open_effects, pseudonym, blocked_step, export, fire_timer, repair, resend, terminate;
    Jobs: start, dry_run, get, list, stop;
    Resources: check_delete;
    Tenant:
        if_match, if_absent, dependencies, health, health_history, health_metrics, try_now, effects,
        search, jobs, pauses, pause_connector, resume_connector, subject_pseudonym, contact_pseudonym;
    Workflow: pause, resume, shadow, promote, end_shadow;
    WorkflowView: etag;
}

/// Functions with generic parameters can be named only by calling them.
async fn generic_functions(source: impl Source, connector: impl Connector) -> Result<()> {
    let _ = (
        source.timeout(),
        source.limits(),
        connector.terms().approval_by(["ann"], Span::ZERO),
    );
    let _: Result<Option<Record>, SourceError> = source.read(ReadRequest::default()).await;
    let _: Outcome = connector.send(EffectRequest::default()).await;
    let _: Lookup = connector.look_up(EffectRequest::default()).await;
    let _ = Record::new(Json::of(&1)).with_version(1);
    let _ = [Error::unauthenticated("why"), Error::unavailable("why")];
    let _ = [
        Caller::operator("root"),
        Caller::member("acme", "ann", [Role::Read]),
    ];
    let _ = Check::new([])
        .scenarios("name", "text")
        .schedule("name", Json::null())
        .against([])
        .limits("connector", Json::null())
        .cache("folder")
        .on_progress(|_| ());

    let builder = Host::builder("folder")
        .database_url("url")
        .artifact_dir("folder")
        .root_token("token");
    let builder = builder
        .vault_key("key")
        .old_vault_key("key")
        .allow_egress("range");
    let host = builder
        .source("name", source)
        .connector("name", connector)
        .start()
        .await?;
    let workflow = host.tenant("acme").workflow("counter");
    workflow.deploy([]).await?;
    let _ = Wait::new(Span::ZERO, ["paid"]);
    let _: InstanceStream = workflow.instance("visits").stream(None).await?;
    workflow.deploy_with([], DeployOptions::default()).await?;
    let service = host
        .http()
        .authenticate_with(async |_| Ok(Caller::operator("root")));
    let listener: tokio::net::TcpListener = std::future::pending().await;
    service.serve(listener, async {}).await;

    let _: Vec<StoredTable> = backup("folder", "file").await?;
    let _: Vec<StoredTable> = copy_to_postgres("folder", "url").await?;
    hold_sending("folder", None).await
}
