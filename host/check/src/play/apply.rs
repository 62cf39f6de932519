//! Makes a move in a play's world.

use std::rc::Rc;

use stateward_rules::{
    Action, ActionKind, Cause, Event, Json, Origin, Reason, Report, Task,
    json::{self, Tree},
    name::{list, quote},
    world::{Behaviour, Provider, Run},
};

use super::Play;
use crate::moves::{
    Act, Basis, Behaves, ChildEnding, ChildFailure, EFFECT, JSON, Move, Offers, merged,
};

impl Play {
    /// Makes a move, and gives the reason if it is refused. An error means that it cannot even be
    /// tried.
    pub fn apply(&mut self, input: &Move) -> Result<Option<Reason>, String> {
        self.last_move_start = self.world.timeline().len();
        self.first.harness.spend(1);
        let outcome = self.make(input);
        self.nondeterminism = self.first.harness.nondeterminism();
        self.moves
            .push((Rc::new(input.clone()), matches!(outcome, Ok(Some(_)))));
        outcome
    }

    fn make(&mut self, input: &Move) -> Result<Option<Reason>, String> {
        match input {
            Move::Send {
                event_type,
                data,
                id,
                by,
            } => {
                let sent = self
                    .inputs()
                    .filter(|input| matches!(input, Move::Send { .. }))
                    .count();
                let id = id.clone().unwrap_or_else(|| format!("event-{}", sent + 1));
                let event = Event {
                    id,
                    event_type: event_type.clone(),
                    data: self.resolve(data)?.json(),
                };
                return Ok(self.world.send_as(by.as_deref(), event).err());
            }
            Move::Wait(span) => self.world.advance(*span),
            Move::WaitUntil(time) if *time < self.world.now() => {
                return Err(format!("{time} has passed: it is {}", self.world.now()));
            }
            Move::WaitUntil(time) => self.world.advance(time.since(self.world.now())),
            Move::Record {
                source,
                key,
                record,
                basis,
            } => {
                self.set(
                    source,
                    key,
                    record
                        .as_ref()
                        .map(|record| self.resolve(record))
                        .transpose()?,
                    *basis,
                );
            }
            Move::Change { source, key, patch } => {
                let Some((Some(record), basis)) = self.record(source, key.as_deref()) else {
                    let which = key.as_deref().map_or("for every key".to_owned(), quote);
                    return Err(format!(
                        "{} has no record {which} to change; give its `record`",
                        quote(source)
                    ));
                };
                self.set(
                    source,
                    key,
                    Some(merged(record, &self.resolve(patch)?)),
                    *basis,
                );
            }
            Move::Outage { source, down } => self.world.set_source_down(source, *down),
            Move::Version { source, pointer } => self.world.set_source_version(source, pointer),
            Move::Provider {
                connector,
                behaves,
                times,
                offers,
                answer,
            } => {
                let answer = answer.as_ref().map(|it| self.resolve(it)).transpose()?;
                let answer = answer.as_ref().map(Tree::json);
                self.world.provider(connector, |provider| {
                    configure(provider, *behaves, *times, *offers, answer)
                });
            }
            Move::Hold { kind, times } => self.world.hold(kind, times.map_or(u32::MAX, u32::from)),
            Move::Release(kind) => self.release(kind)?,
            Move::Instance(instance) => {
                let instance = json::read(&self.resolve(instance)?.json())?;
                self.world.begin_from(instance)?;
            }
            Move::Decide {
                event_type,
                event,
                seed,
            } => {
                let event = json::read(&self.resolve(&Tree::Object(event.clone()))?.json())?;
                let harness = self.harness();
                harness.with_seed(*seed, || self.world.decide_given(event_type, event))?;
            }
            Move::Limits { connector, limits } => {
                let limits = stateward_rules::RateLimits::of_connector(Some(&limits.json()), None)?;
                self.world.set_limits(connector, &limits);
            }
            Move::Answer { kind, answer } => {
                let answer = self.resolve(answer)?.json();
                let definition = self.definition().clone();
                let rules = definition
                    .effects
                    .get(kind)
                    .ok_or_else(|| format!("there is no effect {}", quote(kind)))?;
                self.world.provider(&rules.connector, |provider| {
                    drop(provider.responses.insert(kind.clone(), answer))
                });
            }
            Move::Act(act) => return self.act(act),
            Move::Person { subject, groups } => match groups {
                Some(groups) => self.world.set_person(subject, groups)?,
                None => self.world.remove_person(subject)?,
            },
            Move::Child { kind, label, ends } => {
                let report = self.report(ends)?;
                self.world.end_child(kind, label.as_deref(), report)?;
            }
            Move::Cancel(reason) => self.world.cancel_by_parent(reason),
            // What the host would refuse is reported apart. This shows what would follow from it.
            Move::Upgrade => self.world.force_upgrade(
                self.versions.new.definition.clone(),
                self.versions.new.clone(),
            )?,
        }
        Ok(None)
    }

    fn release(&mut self, kind: &str) -> Result<(), String> {
        let held = self.world.held().filter(|(held, _)| *held == kind);
        let Some(first) = held.map(|(_, line)| line).min() else {
            return Err(format!("no {} is held in flight", quote(kind)));
        };
        let meanwhile = &self.world.timeline()[first..];
        let mut events = meanwhile.iter().filter_map(|line| line.what.run());
        let is_own = |run: &Run| {
            matches!(
                run.event.origin,
                Origin::Ending { .. } | Origin::Group { .. }
            )
        };
        self.was_overtaken |= meanwhile[0].at != self.world.now() || !events.all(is_own);
        self.world.release(kind);
        Ok(())
    }

    fn report(&self, ending: &ChildEnding) -> Result<Report, String> {
        Ok(match ending {
            ChildEnding::Final { state, data, .. } => {
                Report::finished(state, &self.resolve(data)?.json())
            }
            ChildEnding::Fails(ChildFailure::Refused) => {
                Report::Refused(Cause::Rejected.because("the child refused its event"))
            }
            ChildEnding::Fails(ChildFailure::Erased) => Report::Erased,
        })
    }

    fn set(&mut self, source: &str, key: &Option<String>, record: Option<Tree>, basis: Basis) {
        self.world
            .set_fact(source, key.as_deref(), record.as_ref().map(Tree::json));
        Rc::make_mut(&mut self.records).insert((source.to_owned(), key.clone()), (record, basis));
    }

    fn act(&mut self, act: &Act) -> Result<Option<Reason>, String> {
        let is_meant =
            |task: &Task| act.on.is_none() || self.world.kind_of(task) == act.on.as_deref();
        let ready = self.world.tasks_ready_for(act.action, is_meant).pop();
        // One that it does not fit gives the refusal that the host would.
        let Some(task) = ready.or_else(|| self.world.tasks().rfind(|task| is_meant(task))) else {
            let on = act
                .on
                .as_ref()
                .map(|kind| format!(" on {}", quote(kind)))
                .unwrap_or_default();
            let open = list(self.world.open_tasks().map(|task| &task.question));
            return Err(format!(
                "there is no task{on} to {}; unfinished tasks: {open}",
                act.action
            ));
        };
        let action = match act.action {
            ActionKind::Approve => Action::Approve {
                intent: task.intent.clone().unwrap_or_default(),
                changed: None,
            },
            ActionKind::Deny => Action::Deny {
                reason: act.reason.clone(),
            },
            ActionKind::Assign => Action::Assign {
                owner: act.owner.clone().unwrap_or_default(),
            },
            ActionKind::Accept => Action::Accept { at: act.at },
            ActionKind::Decline => Action::Decline,
            ActionKind::Complete => Action::Complete {
                answer: self
                    .resolve(act.answer.as_ref().unwrap_or(&Tree::Null))?
                    .json(),
            },
            ActionKind::Resolve => Action::Resolve {
                applied: act.applied == Some(true),
            },
            ActionKind::Retry => Action::Retry,
            ActionKind::Skip => Action::Skip,
        };
        let id = task.id.clone();
        let by = match &act.by {
            Some(by) => by.clone(),
            None if act.action == ActionKind::Approve => {
                return Ok(self.world.approve_fully(&id).err());
            }
            None => self.world.somebody_for(&id, act.action),
        };
        Ok(self.world.act(&id, &by, action).err())
    }

    /// `value`, with an effect's id in place of each reference to one.
    pub fn resolve(&self, value: &Tree) -> Result<Tree, String> {
        Ok(match value {
            Tree::Object(members) if let (1, Some(exact)) = (members.len(), members.get(JSON)) => {
                exact.clone()
            }
            Tree::Object(members)
                if let (1, Some(Tree::String(kind))) = (members.len(), members.get(EFFECT)) =>
            {
                let none = || {
                    format!(
                        "`{EFFECT}` names {}, and no such effect has been declared",
                        quote(kind)
                    )
                };
                Tree::String(self.latest(kind).ok_or_else(none)?.id.to_string())
            }
            Tree::Object(members) => {
                let member =
                    |(name, value): (&String, &Tree)| Ok((name.clone(), self.resolve(value)?));
                Tree::Object(members.iter().map(member).collect::<Result<_, String>>()?)
            }
            Tree::Array(items) => Tree::Array(
                items
                    .iter()
                    .map(|item| self.resolve(item))
                    .collect::<Result<_, _>>()?,
            ),
            plain => plain.clone(),
        })
    }
}

fn configure(
    provider: &mut Provider,
    behaves: Option<Behaves>,
    times: Option<u16>,
    offers: Option<Offers>,
    answer: Option<Json>,
) {
    if let Some(offers) = offers {
        let like = match offers {
            Offers::Idempotency => Provider::with_key(),
            Offers::Lookup => Provider::with_lookup(),
            Offers::Nothing => Provider::bare(),
            Offers::Model => Provider::model(),
        };
        provider.terms = like.terms;
        provider.is_model = like.is_model;
    }
    let Some(behaves) = behaves else { return };
    let behaviour = match behaves {
        Behaves::Apply | Behaves::Pause => Behaviour::Apply(answer),
        Behaves::Reject => Behaviour::Reject(answer),
        Behaves::Down => Behaviour::Down,
        Behaves::LoseAnswer => Behaviour::LoseAnswer(answer),
        Behaves::LoseRequest => Behaviour::LoseRequest,
    };
    provider.paused = behaves == Behaves::Pause;
    match times {
        Some(times) => provider
            .next
            .extend(std::iter::repeat_n(behaviour, times.into())),
        None => {
            provider.behaviour = behaviour;
            provider.next.clear();
        }
    }
}
