//! A component in the real sandbox, as the world's guest. It counts the work done, never makes the
//! same call twice, and makes a call again with other randomness to see whether the answer depends
//! on it.

mod harness;
mod nondeterminism;

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
    sync::Arc,
    time::Duration,
};

pub use harness::Harness;
pub use nondeterminism::Nondeterminism;
use sha2::{Digest, Sha256};
use stateward_base::{
    Error, Result,
    guest::{FetchedFacts, GuestResult, Input, Run},
};
use stateward_rules::{
    Cause, Definition, Json, Limits, Proposal, json,
    world::{self, Call, GuestOutcome, Reply},
};

use crate::{Finding, Severity, report::Code};

/// What counts as one more call: this much fuel, or a proposal this much larger.
const FUEL_A_CALL: u64 = 10_000_000;
const BYTES_A_CALL: usize = 8 << 10;
/// What a guest is charged for running until it is stopped, which takes seconds.
const OVERRUN: u64 = 2_000;

/// One version of a workflow.
#[derive(Clone)]
pub struct SandboxedGuest {
    pub definition: Arc<Definition>,
    pub harness: Rc<Harness>,
    guest: stateward_sandbox::Guest,
    runs: Rc<RefCell<HashMap<[u8; 32], MadeCall>>>,
    most_fuel: Rc<Cell<u64>>,
}

struct MadeCall {
    run: Rc<Run>,
    work: u64,
    /// The last exploration that has paid for it.
    paid_by: u32,
}

impl SandboxedGuest {
    /// Makes the checks of an upload, and gives what they found if the host would refuse it.
    pub fn load(harness: &Rc<Harness>, wasm: Vec<u8>) -> Result<Result<Self, Vec<Finding>>> {
        let Harness {
            sandbox,
            permits,
            runtime,
            ..
        } = &**harness;
        let limits = Limits::default();
        let refused = |code, problems: &[String]| {
            Ok(Err(problems
                .iter()
                .map(|problem| Finding::new(Severity::Failure, code, "", problem))
                .collect()))
        };
        if wasm.len() as u64 > limits.component_bytes {
            let problem = format!(
                "it has {} bytes; the limit is {}",
                wasm.len(),
                limits.component_bytes
            );
            return refused(Code::Component, &[problem]);
        }
        let digest = format!("sha256:{}", hex::encode(Sha256::digest(&wasm)));
        let described = runtime.block_on(async {
            let guest = sandbox.guest(permits, &digest, async { Ok(wasm) }).await?;
            sandbox
                .describe(permits, &guest, &limits)
                .await
                .map(|text| (guest, text))
        });
        match described.map(|(guest, text)| (guest, Definition::parse(&text))) {
            Ok((guest, Ok(definition))) => Ok(Ok(Self {
                definition: Arc::new(definition),
                harness: harness.clone(),
                guest,
                runs: Rc::default(),
                most_fuel: Rc::default(),
            })),
            Ok((_, Err(problems))) => refused(Code::Definition, &problems),
            Err(error) if error.problems().is_empty() => Err(error),
            Err(error) => refused(Code::Component, error.problems()),
        }
    }

    /// The most that one call has used, of those that were not stopped.
    pub fn most_fuel(&self) -> u64 {
        self.most_fuel.get()
    }

    /// Runs the guest until it has every record that it asks for. Also says whether randomness was
    /// available to it.
    fn run_to_end(&self, call: Call<'_>, seed: [u8; 32]) -> (Reply, bool) {
        let Call {
            workflow,
            limits,
            now,
            key,
            snapshot,
            event,
            data,
            ..
        } = call;
        let mut facts = FetchedFacts::new();
        let mut identity = identity(call, &hex::encode(seed));
        let bare = |outcome| {
            (
                Reply {
                    outcome,
                    evidence: Vec::new(),
                    log: String::new(),
                },
                false,
            )
        };
        loop {
            let spent = Duration::ZERO;
            let input = Input {
                workflow,
                limits,
                now,
                seed,
                key,
                snapshot,
                event,
                data,
                facts: &facts,
                spent,
            };
            let run = match self.run(json::hash(&[&identity]), input) {
                Ok(run) => run,
                Err(error) => {
                    let reason = Cause::GuestFault.because(error.detail());
                    self.harness.sandbox_error.replace(Some(error));
                    return bare(GuestOutcome::Fault(reason));
                }
            };
            let outcome = match &run.result {
                GuestResult::Proposed(proposal) => GuestOutcome::Proposed(proposal.clone()),
                GuestResult::Refused(reason) => GuestOutcome::Refused(reason.clone()),
                GuestResult::Fault(reason) => GuestOutcome::Fault(reason.clone()),
                GuestResult::Needs { source, key } => match call.facts.fetch(source, key) {
                    Ok(fact) => {
                        identity += Json::of(&[&fact.record]).as_str();
                        facts.insert((source.clone(), key.clone()), fact);
                        continue;
                    }
                    Err(reason) => return bare(GuestOutcome::Unreadable(reason)),
                },
            };
            return (
                Reply {
                    outcome,
                    evidence: run.evidence.clone(),
                    log: run.log.clone(),
                },
                run.used_wasi,
            );
        }
    }

    fn run(&self, identity: [u8; 32], input: Input<'_>) -> Result<Rc<Run>> {
        let harness = &self.harness;
        let paid_by = harness.exploration.get();
        if let Some(made) = self.runs.borrow_mut().get_mut(&identity) {
            if std::mem::replace(&mut made.paid_by, paid_by) != paid_by {
                harness.spend(made.work);
            }
            return Ok(made.run.clone());
        }
        let limits = input.limits;
        if harness.abandoned.is_cancelled() {
            return Err(Error::stopping());
        }
        let run = Rc::new(harness.runtime.block_on(harness.sandbox.decide(
            &harness.permits,
            &self.guest,
            input,
        ))?);
        let bytes = if let GuestResult::Proposed(proposal) = &run.result {
            size(proposal)
        } else {
            0
        };
        let work = match &run.result {
            _ if run.fuel >= limits.fuel || run.took >= limits.step_time().into() => OVERRUN,
            GuestResult::Fault(reason) if reason.code == Cause::LimitExceeded => OVERRUN / 8,
            _ => {
                self.most_fuel.set(self.most_fuel.get().max(run.fuel));
                1 + run.fuel / FUEL_A_CALL + (bytes / BYTES_A_CALL) as u64
            }
        };
        harness.spend(work);
        let made = MadeCall {
            run: run.clone(),
            work,
            paid_by,
        };
        self.runs.borrow_mut().insert(identity, made);
        Ok(run)
    }
}

impl world::Guest for SandboxedGuest {
    fn decide(&self, call: Call<'_>) -> Reply {
        let harness = &self.harness;
        let derived = |salt| json::hash(&[&harness.seed.to_string(), salt, &call.event.id]);
        let seed = harness.given_seed.get().unwrap_or_else(|| derived("one"));
        let (reply, used_wasi) = self.run_to_end(call, seed);
        if used_wasi && !matches!(reply.outcome, GuestOutcome::Fault(_)) {
            let (other, _) = self.run_to_end(call, derived("other"));
            let nondeterminism =
                Nondeterminism::between(&call.event.event_type, &reply.outcome, &other.outcome);
            self.harness
                .nondeterminism
                .borrow_mut()
                .extend(nondeterminism);
        }
        reply
    }
}

/// All that the guest is given, but for facts.
fn identity(
    Call {
        limits,
        now,
        key,
        snapshot,
        event,
        data,
        ..
    }: Call<'_>,
    seed: &str,
) -> String {
    let instance = &snapshot.instance;
    let open = Vec::from_iter(snapshot.effects.values().map(|effect| {
        (
            &effect.id,
            &effect.identity,
            effect.status(),
            effect.extra(),
        )
    }));
    let position = (
        &instance.state,
        &instance.data,
        instance.data_version,
        instance.revision,
        instance.entered_at,
        instance.run,
    );
    Json::of(&(
        seed,
        (*limits != Limits::default()).then_some(limits),
        now,
        key,
        position,
        open,
        (&event.id, &event.event_type, data, event.received_at),
    ))
    .to_string()
}

fn size(proposal: &Proposal) -> usize {
    proposal
        .effects
        .iter()
        .map(|effect| &effect.payload)
        .chain(&proposal.data)
        .map(String::len)
        .sum()
}
