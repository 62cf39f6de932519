//! A component in the real sandbox, as the world's guest. It counts the work done, never makes the same call
//! twice, and makes a call again with other randomness to see whether the answer depends on it.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeSet, HashMap},
    path::PathBuf,
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use sha2::{Digest, Sha256};
use stateward_rules::{
    Cause, Definition, Json, Limits, Proposal,
    json::{self, MAX_DEPTH},
    world::{self, Call, Ending, Reply},
};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::{Finding, Severity, report::Code};
use crate::{
    Error, Result, data_dir,
    sandbox::{self, Facts, Input, Run, Sandbox, Share},
};

/// What counts as one more call: this much fuel, or a proposal this much larger.
const FUEL_A_CALL: u64 = 10_000_000;
const BYTES_A_CALL: usize = 8 << 10;
/// What a guest is charged for running until it is stopped, which takes seconds.
const OVERRUN: u64 = 2_000;

/// The sandbox, and the account of what has been done in it.
pub struct Bench {
    sandbox: Sandbox,
    share: Share,
    runtime: Handle,
    seed: u64,
    abandoned: CancellationToken,
    /// In work and not in time, so that a slow machine gives the same report.
    spent: Cell<u64>,
    wavering: RefCell<Vec<Wavering>>,
    breakdown: RefCell<Option<Error>>,
    _scratch: Option<tempfile::TempDir>,
}

/// An answer that changed with nothing but the guest's random numbers.
#[derive(Clone)]
pub struct Wavering {
    pub event_type: String,
    pub one: String,
    pub other: String,
}

impl Bench {
    pub fn new(cache: Option<PathBuf>, seed: u64, abandoned: CancellationToken) -> Result<Self> {
        // A cache that cannot be made costs time, and nothing else.
        let (artifacts, scratch) = match cache.filter(|cache| data_dir::create(cache).is_ok()) {
            Some(cache) => (cache, None),
            None => {
                let scratch = tempfile::tempdir()
                    .map_err(|error| Error::unavailable(format!("cannot make a temporary folder: {error}")))?;
                (scratch.path().to_owned(), Some(scratch))
            }
        };
        Ok(Self {
            sandbox: Sandbox::new(artifacts)?,
            share: Share::default(),
            runtime: Handle::current(),
            seed,
            abandoned,
            spent: Cell::new(0),
            wavering: RefCell::default(),
            breakdown: RefCell::default(),
            _scratch: scratch,
        })
    }

    pub fn spend(&self, work: u64) {
        self.spent.set(self.spent.get() + work);
    }

    /// The reading of the account after `work` more.
    pub fn after(&self, work: u64) -> u64 {
        self.spent.get().saturating_add(work)
    }

    pub fn has_reached(&self, reading: u64) -> bool {
        self.spent.get() >= reading || self.abandoned.is_cancelled()
    }

    /// What has wavered since this was last asked.
    pub fn wavering(&self) -> Vec<Wavering> {
        self.wavering.take()
    }

    /// A failure of the sandbox's own, for which no guest is to blame.
    pub fn breakdown(&self) -> Option<Error> {
        self.breakdown.take()
    }
}

/// One version of a workflow.
#[derive(Clone)]
pub struct Probe {
    pub definition: Arc<Definition>,
    pub bench: Rc<Bench>,
    guest: sandbox::Guest,
    runs: Rc<RefCell<HashMap<[u8; 32], Rc<Run>>>>,
    most_fuel: Rc<Cell<u64>>,
}

impl Probe {
    /// Makes the checks of an upload, and gives what they found if the host would refuse it.
    pub fn load(bench: &Rc<Bench>, wasm: Vec<u8>) -> Result<Result<Self, Vec<Finding>>> {
        let (Bench { sandbox, share, runtime, .. }, limits) = (&**bench, Limits::default());
        let refused = |code, problems: &[String]| {
            Ok(Err(problems.iter().map(|problem| Finding::new(Severity::Failure, code, "", problem)).collect()))
        };
        if wasm.len() as u64 > limits.component_bytes {
            let problem = format!("it has {} bytes; the limit is {}", wasm.len(), limits.component_bytes);
            return refused(Code::Component, &[problem]);
        }
        let digest = format!("sha256:{}", hex::encode(Sha256::digest(&wasm)));
        let described = runtime.block_on(async {
            let guest = sandbox.guest(share, &digest, async { Ok(wasm) }).await?;
            sandbox.describe(share, &guest, &limits).await.map(|text| (guest, text))
        });
        match described.map(|(guest, text)| (guest, Definition::parse(&text))) {
            Ok((guest, Ok(definition))) => {
                let (runs, most_fuel) = Default::default();
                Ok(Ok(Self { definition: Arc::new(definition), bench: bench.clone(), guest, runs, most_fuel }))
            }
            Ok((_, Err(problems))) => refused(Code::Definition, &problems),
            Err(error) if error.problems().is_empty() => Err(error),
            Err(error) => refused(Code::Component, error.problems()),
        }
    }

    /// The most that one call has used, of those that were not stopped.
    pub fn most_fuel(&self) -> u64 {
        self.most_fuel.get()
    }

    /// Runs the guest until it has every record that it asks for. Also says whether randomness was within its reach.
    fn deliberate(&self, call: Call<'_>, luck: &str) -> (Reply, bool) {
        let Call { workflow, limits, now, key, snapshot, event, data, .. } = call;
        let seed = json::hash(&[&self.bench.seed.to_string(), luck, &event.id]);
        let (mut facts, mut identity) = (Facts::new(), identity(call, luck));
        let bare = |ending| (Reply { ending, evidence: Vec::new(), log: String::new() }, false);
        loop {
            let spent = Duration::ZERO;
            let input = Input { workflow, limits, now, seed, key, snapshot, event, data, facts: &facts, spent };
            let run = match self.run(json::hash(&[&identity]), input) {
                Ok(run) => run,
                Err(error) => {
                    let reason = Cause::GuestFault.because(error.detail());
                    self.bench.breakdown.replace(Some(error));
                    return bare(Ending::Fault(reason));
                }
            };
            let ending = match &run.ending {
                sandbox::Ending::Proposed(proposal) => Ending::Proposed(proposal.clone()),
                sandbox::Ending::Refused(reason) => Ending::Refused(reason.clone()),
                sandbox::Ending::Fault(reason) => Ending::Fault(reason.clone()),
                sandbox::Ending::Needs { source, key } => match call.facts.fetch(source, key) {
                    Ok(fact) => {
                        identity += Json::of(&[&fact.record]).as_str();
                        facts.insert((source.clone(), key.clone()), fact);
                        continue;
                    }
                    Err(reason) => return bare(Ending::Unreadable(reason)),
                },
            };
            return (Reply { ending, evidence: run.evidence.clone(), log: run.log.clone() }, run.used_wasi);
        }
    }

    fn run(&self, identity: [u8; 32], input: Input<'_>) -> Result<Rc<Run>> {
        if let Some(run) = self.runs.borrow().get(&identity) {
            return Ok(run.clone());
        }
        let (bench, limits) = (&self.bench, input.limits);
        if bench.abandoned.is_cancelled() {
            return Err(Error::stopping());
        }
        let run = Rc::new(bench.runtime.block_on(bench.sandbox.decide(&bench.share, &self.guest, input))?);
        let bytes = if let sandbox::Ending::Proposed(proposal) = &run.ending { size(proposal) } else { 0 };
        bench.spend(match &run.ending {
            _ if run.fuel >= limits.fuel || run.took >= limits.step_time().into() => OVERRUN,
            sandbox::Ending::Fault(reason) if reason.code == Cause::LimitExceeded => OVERRUN / 8,
            _ => {
                self.most_fuel.set(self.most_fuel.get().max(run.fuel));
                1 + run.fuel / FUEL_A_CALL + (bytes / BYTES_A_CALL) as u64
            }
        });
        self.runs.borrow_mut().insert(identity, run.clone());
        Ok(run)
    }
}

impl world::Guest for Probe {
    fn decide(&self, call: Call<'_>) -> Reply {
        let (reply, used_wasi) = self.deliberate(call, "one");
        if used_wasi && !matches!(reply.ending, Ending::Fault(_)) {
            let (one, other) = (meaning(&reply.ending), meaning(&self.deliberate(call, "other").0.ending));
            if one != other {
                let only_in = |this: &BTreeSet<String>, that| this.difference(that).next().cloned();
                self.bench.wavering.borrow_mut().push(Wavering {
                    event_type: call.event.event_type.clone(),
                    one: only_in(&one, &other).unwrap_or_else(|| "nothing".into()),
                    other: only_in(&other, &one).unwrap_or_else(|| "nothing".into()),
                });
            }
        }
        reply
    }
}

/// All that the guest is given, but for facts.
fn identity(Call { now, key, snapshot, event, data, .. }: Call<'_>, luck: &str) -> String {
    let instance = &snapshot.instance;
    let open = Vec::from_iter(snapshot.effects.values().map(|effect| (&effect.id, &effect.identity, effect.status)));
    let position = (&instance.state, &instance.data, instance.data_version, instance.revision, instance.entered_at);
    Json::of(&(luck, now, key, position, open, (&event.id, &event.event_type, data, event.received_at))).to_string()
}

fn size(proposal: &Proposal) -> usize {
    proposal.effects.iter().map(|effect| &effect.payload).chain(&proposal.data).map(String::len).sum()
}

/// The parts of an answer, in no order and one spelling, since neither changes what the host does.
fn meaning(ending: &Ending) -> BTreeSet<String> {
    let json = |text: &str| Json::parse(text, MAX_DEPTH).map_or(text.into(), |json| json.tree().json().to_string());
    let Proposal { state, data, effects, withdraw, timers, .. } = match ending {
        Ending::Proposed(proposal) => proposal,
        Ending::Refused(_) => return ["a refusal".into()].into(),
        Ending::Fault(_) | Ending::Unreadable(_) => return ["a fault".into()].into(),
    };
    let mut parts = BTreeSet::from_iter(state.iter().map(|state| format!("the state `{state}`")));
    parts.extend(data.iter().map(|data| format!("the data {}", json(data))));
    parts.extend(effects.iter().map(|effect| {
        let options = effect.options.as_deref().map(|options| format!(" and {}", json(options))).unwrap_or_default();
        format!("the effect `{}` (`{}`) with {}{options}", effect.kind, effect.label, json(&effect.payload))
    }));
    parts.extend(withdraw.iter().map(|id| format!("the withdrawal of {id}")));
    parts.extend(timers.iter().map(|timer| format!("the timer `{}` at {}", timer.name, Json::of(&timer.at))));
    parts
}
