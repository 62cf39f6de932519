//! Takes a scenario's steps, and stops at the first that does not go as written.

use std::{collections::BTreeMap, rc::Rc};

use stateward_rules::{
    name::quote,
    world::{Handling, Order, try_other_orders},
};

use super::{Scenario, Step};
use crate::{
    Finding, Severity,
    guest::SandboxedGuest,
    moves::{Behaves, Move},
    play::{Play, Versions},
    report::{Code, ScenarioResult, ScenarioStatus},
};

/// Events and attempts that one step may set off.
const MOST_TURNS: u32 = 20_000;

pub enum ScenarioOutcome {
    /// With what exploration may learn from it.
    Passed(Option<Scenario>),
    Failed(Box<Finding>),
    /// It upgrades, and there is no old version.
    Skipped,
}

impl ScenarioOutcome {
    pub fn result(&self, file: &str, scenario: &Scenario) -> ScenarioResult {
        ScenarioResult {
            name: scenario.name.clone(),
            file: file.to_owned(),
            line: scenario.line,
            result: match self {
                Self::Passed(_) => ScenarioStatus::Passed,
                Self::Failed(_) => ScenarioStatus::Failed,
                Self::Skipped => ScenarioStatus::Skipped,
            },
        }
    }
}

pub fn run(file: &str, scenario: &Scenario, versions: &Rc<Versions>) -> ScenarioOutcome {
    let first = if scenario.upgrades() {
        versions.old.as_ref()
    } else {
        Some(&versions.new)
    };
    let Some(first) = first else {
        return ScenarioOutcome::Skipped;
    };
    let run_in = |order| run_in(order, file, scenario, versions, first);
    let passed = run_in(Order::default()).and_then(|(play, has_blocked)| {
        if scenario.varies_order {
            try_other_orders(play.world.races(), |order| {
                run_in(order).map(|(play, _)| play.world.races().to_vec())
            })?;
        }
        // One that blocks on purpose uses what the guest cannot take, and a given instance may be
        // one that the workflow never makes.
        let is_given = |input: &Move| matches!(input, Move::Instance(_) | Move::Decide { .. });
        let is_sound = !has_blocked && !scenario.moves().any(is_given);
        Ok(is_sound.then(|| lesson(scenario, &play)))
    });
    passed.map_or_else(ScenarioOutcome::Failed, ScenarioOutcome::Passed)
}

/// Also says whether the instance was blocked on the way.
fn run_in(
    order: Order,
    file: &str,
    scenario: &Scenario,
    versions: &Rc<Versions>,
    first: &SandboxedGuest,
) -> Result<(Play, bool), Box<Finding>> {
    let mut play = Play::new(versions, first, &scenario.opening);
    let mut has_blocked = false;
    play.world.most_turns = MOST_TURNS;
    play.world.order = order;
    for step in &scenario.steps {
        if let Err((line, mut problem)) = run_step(&mut play, step) {
            if play.world.order != Order::default() {
                problem = format!(
                    "when endings arrive in the order below, {problem}; if the scenario is about \
                     one order, give it `order = \"declared\"`"
                );
            }
            let last = play.new_runs().last().filter(|run| run.fault.is_some());
            return Err(Box::new(Finding {
                timeline: Some(play.world.timeline_text()),
                log: last
                    .map(|run| run.reply.log.trim().to_owned())
                    .filter(|it| !it.is_empty()),
                ..Finding::new(Severity::Failure, Code::Scenario, &scenario.name, problem)
                    .at(file, line)
            }));
        }
        has_blocked |= play.world.instance().is_blocked();
    }
    Ok((play, has_blocked))
}

/// The scenario with each answer that was only ever an error's body moved to the steps that reject,
/// so that exploration does not give it to a success.
fn lesson(scenario: &Scenario, play: &Play) -> Scenario {
    let mut lesson = scenario.clone();
    let mut bodies = BTreeMap::new();
    for step in &mut lesson.steps {
        let Some(Move::Answer { kind, answer }) = &step.input else {
            continue;
        };
        let body = Some(answer.json());
        let uses = play.world.requests();
        let uses =
            Vec::from_iter(uses.filter(|it| it.identity.kind == *kind && it.response == body));
        if !uses.is_empty() && uses.iter().all(|it| it.handling == Handling::Rejected) {
            bodies.insert(&uses[0].connector, answer.clone());
            step.input = None;
        }
    }
    for input in lesson
        .steps
        .iter_mut()
        .filter_map(|step| step.input.as_mut())
    {
        if let Move::Provider {
            connector,
            behaves: Some(Behaves::Reject),
            answer: answer @ None,
            ..
        } = input
        {
            *answer = bodies.get(connector).cloned();
        }
    }
    lesson
}

fn run_step(play: &mut Play, step: &Step) -> Result<(), (usize, String)> {
    let was_blocked = play.world.instance().is_blocked();
    let here = |problem| (step.line, problem);
    let refusal = step
        .input
        .as_ref()
        .map(|input| play.apply(input))
        .transpose()
        .map_err(here)?
        .flatten();
    if play.world.hit_turn_limit() {
        return Err(here(format!(
            "the step set off more than {MOST_TURNS} events and attempts; wait less at a time"
        )));
    }
    if let Some(stall) = play
        .world
        .instance()
        .stall
        .as_ref()
        .filter(|_| play.world.instance().is_blocked())
        && !was_blocked
        && !step
            .expect
            .iter()
            .any(|expectation| expectation.is_of_blocking())
    {
        return Err(here(format!(
            "the instance is blocked: {}",
            stall.reason.detail
        )));
    }
    match (refusal, &step.refused) {
        (Some(reason), None) => {
            return Err(here(format!("the step was refused: {}", reason.detail)));
        }
        (None, Some(_)) => return Err(here("the step was to be refused, and was not".into())),
        (Some(reason), Some(part))
            if !reason.detail.contains(part) && reason.code.as_str() != part =>
        {
            return Err(here(format!(
                "the step was refused, but not for {}: {}",
                quote(part),
                reason.detail
            )));
        }
        _ => {}
    }
    step.expect.iter().try_for_each(|expectation| {
        expectation
            .check(play)
            .map_err(|problem| (expectation.line, problem))
    })
}
