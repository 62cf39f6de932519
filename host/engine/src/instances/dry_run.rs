//! Runs a step on a copy of the instance, with live facts, and commits nothing.

use opentelemetry::trace::SpanKind;
use stateward_base::Result;
use stateward_rules::{Changes, Decision, Event, EventOutcome, Reception};
use stateward_store::Handled;

use super::{
    environment::Scope,
    step::{Progress, StepRunner},
};
use crate::sent::Sent;

pub async fn dry_run(scope: Scope<'_>, event: Event) -> Result<(Sent, Option<Decision>)> {
    let services = scope.services();
    let mut loaded = services
        .store
        .load(scope.address, &[&event.id], None)
        .await?;
    let receipt = match loaded.handled(&event.id).cloned() {
        Some(Handled::Erased) => return Ok((Sent::erased(true), None)),
        Some(Handled::Recorded(receipt)) => Some(receipt),
        None => None,
    };
    let mut changes = Changes::default();
    let reception = scope
        .unhosted_machine(&mut loaded.snapshot, &mut changes)
        .receive(event, receipt.as_ref())?;
    let undecided = match reception {
        Reception::Answered(answer) => return Ok((Sent::answered(answer), None)),
        Reception::Ready(undecided) => undecided,
    };
    let data = undecided.data.clone().unwrap_or_default();
    let mut step = StepRunner::new(scope, &undecided.event, &data);
    let span = services.tracer.span("dry run", SpanKind::Server);
    let decision = loop {
        if let Progress::Decided(decision) = step.advance(&mut loaded, &mut changes, &span).await? {
            break decision;
        }
    };
    let mut machine = scope.unhosted_machine(&mut loaded.snapshot, &mut changes);
    let mut answer = machine.decide(undecided, data, decision.clone())?;
    if let Some(paused) = scope.config.pauses.of_workflow(&scope.address.workflow) {
        answer.outcome = EventOutcome::Queued;
        answer.reason = Some(paused);
    }
    Ok((Sent::answered(answer), Some(decision)))
}
