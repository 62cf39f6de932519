//! Shows a link's task, and acts on it. Only a POST changes anything.

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    http::{Method, StatusCode, request::Parts},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use maud::{Markup, html};
use stateward_base::{ErrorClass, ErrorKind};
use stateward_rules::Cause;

use super::{
    decision, ending,
    form::Form,
    page::{page, private},
    parts::{Tone, callout, sentence},
    refusal::{Refusal, status_of},
    task,
    visit::{Visit, is_from_another_site},
};
use crate::{
    Error, Result, TaskView,
    http::{
        body::LazyBody,
        budget::{Account, Charge, SMALL_BODY},
        service::HttpService,
    },
};

/// The query of the page that follows an action. An ending is no error there.
const DONE: &str = "done";

/// Whatever is left of a link that was cut off gets a page too.
pub fn router() -> Router<HttpService> {
    Router::new()
        .route("/link/", get(serve))
        .route("/link/{*token}", get(serve).post(serve))
}

async fn serve(State(service): State<HttpService>, request: Request) -> Response {
    let (request, body) = request.into_parts();
    let response = match request.method {
        Method::POST => act(&service, &request, body).await,
        _ => show(&service, &request).await,
    };
    let response = response.into_response();
    let metrics = service.host.engine.metrics();
    metrics.answered(response.status().as_u16());
    response
}

async fn show(service: &HttpService, request: &Parts) -> Result<Response, Refusal> {
    let visit = Visit::admit(service, request).await?;
    let task = match request.method {
        Method::HEAD => visit.tenant.task_without_facts(visit.task_id()).await?,
        _ => current(&visit).await?,
    };
    let status = match has_ended(&task) && request.uri.query() != Some(DONE) {
        true => StatusCode::GONE,
        false => StatusCode::OK,
    };
    Ok(page(status, content(&visit, &task, None, &Form::default())))
}

async fn act(service: &HttpService, request: &Parts, body: Body) -> Result<Response, Refusal> {
    let mut body = LazyBody::new(body, &request.headers, service.client_timeout);
    if is_from_another_site(service, &request.headers) {
        return Err(Refusal::AnotherSite);
    }
    let visit = Visit::admit(service, request).await?;
    let form = match read_form(&visit, &mut body).await {
        Ok(form) => form,
        Err(error) => return refused(&visit, &Form::default(), &error).await,
    };
    visit.check_form_key(form.text("key"))?;
    let task = visit.tenant.task_without_facts(visit.task_id()).await?;
    if has_ended(&task) {
        return Ok(page(StatusCode::GONE, ending::render(&visit, &task)));
    }
    match carry_out(&visit, &task, &form).await {
        Ok(task) => Ok(match &task.retried {
            Some(retried) => page(StatusCode::OK, ending::retried(&visit, &task, retried)),
            // So that a reload posts nothing.
            None => private(Redirect::to(&format!("{}?{DONE}", visit.token))),
        }),
        // The refusal may be due to a change that has also revoked the link.
        Err(error) => refused(&Visit::admit(service, request).await?, &form, &error).await,
    }
}

async fn read_form(visit: &Visit, body: &mut LazyBody) -> Result<Form> {
    body.charge = Charge::to(Account {
        tenant: visit.claims.tenant.as_str().into(),
        is_anonymous: false,
    });
    // A form spells a byte in up to three.
    let most = 3 * visit.config.limits.payload_bytes + SMALL_BODY;
    Ok(Form::parse(&body.bytes("the form", most).await?))
}

/// Acts only on the task as the form showed it. For an approval that is its intent, so that
/// another person's approval meanwhile is no obstacle.
async fn carry_out(visit: &Visit, task: &TaskView, form: &Form) -> Result<TaskView> {
    let action = decision::action(form, task)?;
    let tenant = match task.intent.as_deref() {
        Some(intent) if intent == form.text("intent") => visit.tenant.clone(),
        Some(_) => {
            let why = "the form was not made for this task; read the task below, and decide again";
            return Err(Cause::IntentMismatch.because(why).into());
        }
        None => visit.tenant.if_match(form.text("seen")),
    };
    (tenant.act_under(&visit.config, visit.task_id(), action)).await
}

/// The task as it now stands, under what became of the form.
async fn refused(visit: &Visit, form: &Form, error: &Error) -> Result<Response, Refusal> {
    let status = status_of(error);
    if error.kind() == ErrorKind::Refused(Cause::EvidenceChanged) {
        return Ok(page(status, ending::facts_changed()));
    }
    if error.kind() == ErrorKind::Internal {
        tracing::error!(code = error.code(), "{error}");
    }
    let notice = match error.kind() {
        ErrorKind::Refused(Cause::AlreadyApproved) => callout(
            Tone::Plain,
            "You had already approved this",
            html! { "Your approval counts once." },
        ),
        ErrorKind::PreconditionFailed => callout(
            Tone::Plain,
            "The task had already changed",
            html! { "Your first tap or somebody else may have changed it. This is how it stands now." },
        ),
        kind if kind.class() == ErrorClass::HostFailure => callout(
            Tone::Warn,
            "Something did not answer",
            html! { (sentence(error.detail())) " This is how the task stands now." },
        ),
        _ => callout(Tone::Bad, "That was refused", sentence(error.detail())),
    };
    let task = current(visit).await?;
    Ok(page(status, content(visit, &task, Some(notice), form)))
}

/// With its facts, unless it has ended: a dead link reads no source.
async fn current(visit: &Visit) -> Result<TaskView> {
    let task = visit.tenant.task_without_facts(visit.task_id()).await?;
    match has_ended(&task) {
        true => Ok(task),
        false => visit.tenant.task(visit.task_id()).await,
    }
}

fn has_ended(task: &TaskView) -> bool {
    task.finished_at.is_some()
}

fn content(visit: &Visit, task: &TaskView, notice: Option<Markup>, entered: &Form) -> Markup {
    match has_ended(task) {
        true => ending::render(visit, task),
        false => task::render(visit, task, notice, entered),
    }
}
