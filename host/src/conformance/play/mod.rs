//! One instance in a world of its own, with the moves that brought it there.

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use stateward_rules::{
    Action, Definition, Effect, EffectId, EffectKind, Event, Happening, Reason, Task, Time,
    json::Tree,
    name::{list, quote},
    world::{Behaviour, Handling, Line, Occurrence, Provider, Request, Run, World},
};

use super::{
    probe::{Bench, Probe, Wavering},
    scenario::{Act, Basis, Behaves, EFFECT, Move, Offers, Opening, merged},
};

/// Events and attempts that one move may set off: enough for a retry budget to run out.
const MOST_TURNS: u32 = 400;
const OPERATOR: &str = "operator";

/// Every record that has been set or removed, by source and key.
type Records = BTreeMap<(String, Option<String>), (Option<Tree>, Basis)>;

/// The version under test, and the one before it.
pub struct Stage {
    pub new: Probe,
    pub old: Option<Probe>,
}

#[derive(Clone)]
pub struct Play {
    pub world: World<Probe>,
    pub opening: Rc<Opening>,
    /// Each, and whether it was refused.
    pub moves: Vec<(Rc<Move>, bool)>,
    /// What wavered during the last move.
    pub wavering: Vec<Wavering>,
    stage: Rc<Stage>,
    first: Probe,
    records: Rc<Records>,
    /// Where the last move begins in the timeline.
    mark: usize,
}

/// A definition does not say what a connector is, so a model is known by its name or by its payload.
pub fn is_model(kind: &EffectKind) -> bool {
    let has_instructions = |schema: &stateward_rules::Json| schema.tree().at("/properties/instructions").is_some();
    kind.connector == "model" || (kind.output.is_some() && kind.schema.as_ref().is_some_and(has_instructions))
}

impl Play {
    pub fn new(stage: &Rc<Stage>, first: &Probe, opening: &Opening) -> Self {
        let mut world = World::new(first.definition.clone(), first.clone(), &opening.key, opening.start);
        world.most_turns = MOST_TURNS;
        let kinds = [&stage.new, first].into_iter().flat_map(|version| version.definition.effects.values());
        for kind in kinds.filter(|kind| is_model(kind)) {
            world.provider(&kind.connector, |provider| *provider = Provider::model());
        }
        Self {
            world,
            opening: Rc::new(opening.clone()),
            moves: Vec::new(),
            wavering: Vec::new(),
            stage: stage.clone(),
            first: first.clone(),
            records: Rc::default(),
            mark: 0,
        }
    }

    /// The same instance before its first move.
    pub fn restarted(&self) -> Self {
        Self::new(&self.stage, &self.first, &self.opening)
    }

    /// Makes a move, and gives the reason if it is refused. An error means that it cannot even be tried.
    pub fn take(&mut self, deed: &Move) -> Result<Option<Reason>, String> {
        self.mark = self.world.timeline().len();
        self.first.bench.spend(1);
        let outcome = self.make(deed);
        self.wavering = self.first.bench.wavering();
        self.moves.push((Rc::new(deed.clone()), matches!(outcome, Ok(Some(_)))));
        outcome
    }

    fn make(&mut self, deed: &Move) -> Result<Option<Reason>, String> {
        match deed {
            Move::Send { event_type, data, id } => {
                let sent = self.deeds().filter(|deed| matches!(deed, Move::Send { .. })).count();
                let id = id.clone().unwrap_or_else(|| format!("event-{}", sent + 1));
                let event = Event { id, event_type: event_type.clone(), data: self.resolve(data)?.json() };
                return Ok(self.world.send(event).err());
            }
            Move::Wait(span) => self.world.advance(*span),
            Move::WaitUntil(time) if *time < self.world.now() => {
                return Err(format!("{time} has passed: it is {}", self.world.now()));
            }
            Move::WaitUntil(time) => self.world.advance(time.since(self.world.now())),
            Move::Record { source, key, record, basis } => {
                self.set(source, key, record.as_ref().map(|record| self.resolve(record)).transpose()?, *basis);
            }
            Move::Change { source, key, patch } => {
                let Some((Some(record), basis)) = self.record(source, key.as_deref()) else {
                    let which = key.as_deref().map_or("for every key".to_owned(), quote);
                    return Err(format!("{} has no record {which} to change; give its `record`", quote(source)));
                };
                self.set(source, key, Some(merged(record, &self.resolve(patch)?)), *basis);
            }
            Move::Outage { source, down } => self.world.set_source_down(source, *down),
            Move::Version { source, pointer } => self.world.set_source_version(source, pointer),
            Move::Provider { connector, behaves, times, offers } => {
                self.world.provider(connector, |provider| configure(provider, *behaves, *times, *offers));
            }
            Move::Answer { kind, answer } => {
                let (answer, definition) = (self.resolve(answer)?.json(), self.definition().clone());
                let rules =
                    definition.effects.get(kind).ok_or_else(|| format!("there is no effect {}", quote(kind)))?;
                self.world.provider(&rules.connector, |provider| drop(provider.responses.insert(kind.clone(), answer)));
            }
            Move::Act(act) => return self.act(act),
            Move::Upgrade => self.world.upgrade(self.stage.new.definition.clone(), self.stage.new.clone())?,
        }
        Ok(None)
    }

    fn set(&mut self, source: &str, key: &Option<String>, record: Option<Tree>, basis: Basis) {
        self.world.set_fact(source, key.as_deref(), record.as_ref().map(Tree::json));
        Rc::make_mut(&mut self.records).insert((source.to_owned(), key.clone()), (record, basis));
    }

    fn act(&mut self, act: &Act) -> Result<Option<Reason>, String> {
        let is_meant = |task: &&Task| act.on.is_none() || self.kind_of(task) == act.on.as_deref();
        let meant = || self.world.tasks().rev().filter(is_meant);
        // One that it does not fit gives the refusal that the host would.
        let Some(task) = meant().find(|task| task.actions().contains(&act.action)).or_else(|| meant().next()) else {
            let on = act.on.as_ref().map(|kind| format!(" on {}", quote(kind))).unwrap_or_default();
            let open = list(self.world.open_tasks().map(|task| &task.question));
            return Err(format!("there is no task{on} to {}; unfinished tasks: {open}", act.action));
        };
        let action = match act.action {
            "approve" => Action::Approve { intent: task.intent.clone().unwrap_or_default(), changed: None },
            "deny" => Action::Deny,
            "assign" => Action::Assign { owner: act.owner.clone().unwrap_or_default() },
            "accept" => Action::Accept { at: act.at },
            "decline" => Action::Decline,
            "complete" => Action::Complete { answer: self.resolve(act.answer.as_ref().unwrap_or(&Tree::Null))?.json() },
            "resolve" => Action::Resolve { applied: act.applied == Some(true) },
            "retry" => Action::Retry,
            _ => Action::Skip,
        };
        let entitled = task.approvers.iter().flatten().next().or(task.owner.as_ref());
        let (id, by) = (task.id.clone(), act.by.as_ref().or(entitled).map_or(OPERATOR, String::as_str).to_owned());
        Ok(self.world.act(&id, &by, action).err())
    }

    /// `value`, with an effect's id in place of each reference to one.
    pub fn resolve(&self, value: &Tree) -> Result<Tree, String> {
        Ok(match value {
            Tree::Object(members) if let (1, Some(Tree::String(kind))) = (members.len(), members.get(EFFECT)) => {
                let none = || format!("`{EFFECT}` names {}, and no such effect has been declared", quote(kind));
                Tree::String(self.latest(kind).ok_or_else(none)?.id.to_string())
            }
            Tree::Object(members) => {
                let member = |(name, value): (&String, &Tree)| Ok((name.clone(), self.resolve(value)?));
                Tree::Object(members.iter().map(member).collect::<Result<_, String>>()?)
            }
            Tree::Array(items) => Tree::Array(items.iter().map(|item| self.resolve(item)).collect::<Result<_, _>>()?),
            plain => plain.clone(),
        })
    }

    pub fn definition(&self) -> &Arc<Definition> {
        self.world.definition()
    }

    pub fn bench(&self) -> Rc<Bench> {
        self.first.bench.clone()
    }

    pub fn has_upgraded(&self) -> bool {
        self.deeds().any(|deed| *deed == Move::Upgrade)
    }

    pub fn deeds(&self) -> impl DoubleEndedIterator<Item = &Move> {
        self.moves.iter().map(|(deed, _)| &**deed)
    }

    /// What a read would find, if anybody has said.
    pub fn record(&self, source: &str, key: Option<&str>) -> Option<&(Option<Tree>, Basis)> {
        let under = |key: Option<&str>| self.records.get(&(source.to_owned(), key.map(str::to_owned)));
        under(key).or_else(|| under(None))
    }

    /// What the last move set off.
    pub fn news(&self) -> impl Iterator<Item = &Occurrence> + Clone {
        self.world.timeline()[self.mark..].iter().map(|line| &line.what)
    }

    pub fn new_runs(&self) -> impl Iterator<Item = &Run> {
        self.news().filter_map(|what| if let Occurrence::Ran(run) = what { Some(&**run) } else { None })
    }

    /// The effects that the last move declared, each with the step that did.
    pub fn new_effects(&self) -> impl Iterator<Item = (&Effect, &Run)> {
        let steps = self.news().filter_map(|what| match what {
            Occurrence::Journal(Happening::Step(step)) => Some(&step.effects),
            _ => None,
        });
        steps.flatten().filter_map(|(id, _)| Some((self.world.effect(id)?, self.declaration(id)?.1)))
    }

    /// The step that declared an effect, and its place in the timeline.
    pub fn declaration(&self, effect: &EffectId) -> Option<(usize, &Run)> {
        let timeline = self.world.timeline();
        let declares = |line: &Arc<Line>| match &line.what {
            Occurrence::Journal(Happening::Step(step)) => step.effects.iter().any(|(id, _)| id == effect),
            _ => false,
        };
        let until_then = timeline[..timeline.iter().rposition(declares)?].iter().enumerate();
        until_then
            .rev()
            .find_map(|(at, line)| if let Occurrence::Ran(run) = &line.what { Some((at, &**run)) } else { None })
    }

    pub fn applied(&self) -> impl Iterator<Item = &Request> {
        self.world.requests().filter(|request| request.handling == Handling::Applied)
    }

    pub fn latest(&self, kind: &str) -> Option<&Effect> {
        self.world.effects().rfind(|effect| effect.identity.kind == kind)
    }

    pub fn kind_of(&self, task: &Task) -> Option<&str> {
        Some(&self.world.effect(task.effect.as_ref()?)?.identity.kind)
    }

    /// The move that lets time pass until then.
    pub fn wait_until(&self, time: Time) -> Move {
        Move::Wait(time.since(self.world.now()).min(stateward_rules::Span::MAX))
    }
}

fn configure(provider: &mut Provider, behaves: Option<Behaves>, times: Option<u16>, offers: Option<Offers>) {
    if let Some(offers) = offers {
        let like = match offers {
            Offers::Idempotency => Provider::with_key(),
            Offers::Lookup => Provider::with_lookup(),
            Offers::Nothing => Provider::bare(),
            Offers::Model => Provider::model(),
        };
        (provider.profile, provider.is_model) = (like.profile, like.is_model);
    }
    let Some(behaves) = behaves else { return };
    let behaviour = match behaves {
        Behaves::Apply | Behaves::Pause => Behaviour::Apply(None),
        Behaves::Reject => Behaviour::Reject(None),
        Behaves::Down => Behaviour::Down,
        Behaves::LoseAnswer => Behaviour::LoseAnswer(None),
        Behaves::LoseRequest => Behaviour::LoseRequest,
    };
    provider.paused = behaves == Behaves::Pause;
    match times {
        Some(times) => provider.next.extend(std::iter::repeat_n(behaviour, times.into())),
        None => (provider.behaviour, provider.next) = (behaviour, Default::default()),
    }
}
