//! What can be wrong with a request that a provider has just applied: it is a repeat, or was
//! overtaken while it waited.

use stateward_rules::{
    Effect, Json, Status, is_host_event,
    json::Tree,
    name::{clip, quote},
    world::{GuestOutcome, Occurrence, Request, Run, asks_a_model},
};

use super::Observation;
use crate::{
    Severity::{Failure, Warning},
    moves::{Behaves, Move},
    play::Play,
    report::Code,
};

/// A request, and the steps around it.
pub struct Sent<'a> {
    play: &'a Play,
    request: &'a Request,
    declared: (usize, &'a Run),
    /// The steps that were applied while it waited.
    meanwhile: Vec<&'a Run>,
}

impl<'a> Sent<'a> {
    /// Asking a model does nothing to anybody.
    pub fn of(play: &'a Play, request: &'a Request) -> Option<Self> {
        play.definition()
            .effects
            .get(&request.identity.kind)
            .filter(|kind| !asks_a_model(kind))?;
        let declared = play.declaration(&request.effect)?;
        let since = play.world.timeline()[declared.0 + 1..]
            .iter()
            .map(|line| &line.what);
        let meanwhile = since
            .take_while(
                |what| !matches!(what, Occurrence::Request(made) if std::ptr::eq(made, request)),
            )
            .filter_map(Occurrence::run)
            .filter(|run| run.is_applied() && run.before.run == declared.1.before.run);
        Some(Self {
            play,
            request,
            declared,
            meanwhile: meanwhile.collect(),
        })
    }

    pub fn observations(self) -> impl Iterator<Item = Observation> {
        [self.repeated(), self.outliving(), self.outdated()]
            .into_iter()
            .flatten()
    }

    fn kind(&self) -> &str {
        &self.request.identity.kind
    }

    fn is_same(&self, other: &Request) -> bool {
        let run_of = |request: &Request| self.play.world.effect(&request.effect).map(|it| it.run);
        other.identity.kind == self.kind()
            && other.payload == self.request.payload
            && run_of(other) == run_of(self.request)
    }

    /// The same request was applied before in this run, as another effect.
    fn repeated(&self) -> Option<Observation> {
        let earlier = self
            .play
            .applied()
            .take_while(|other| other.effect != self.request.effect);
        let earlier = earlier.filter(|other| self.is_same(other)).last()?;
        let kind = quote(self.kind());
        let run = self.declared.1;
        // A person who wrongly says that it was not applied is no fault of the guest's.
        let is_denied = |it: &Effect| !it.status().is_open() && it.status() != Status::Succeeded;
        if self
            .play
            .world
            .effect(&earlier.effect)
            .is_some_and(is_denied)
        {
            return None;
        }
        if !earlier.answered && self.is_sent_less_without_loss() {
            let detail = format!(
                "after a lost answer, {} declares {kind} anew, and the provider applies the same \
                 request twice; keep its label, and the host settles the doubt",
                quote(&run.event.event_type)
            );
            return Some(Observation::new(
                Failure,
                Code::LostAnswer,
                self.kind(),
                detail,
            ));
        }
        let first = self.play.declaration(&earlier.effect)?.1;
        let is_repeat = first.event.event_type == run.event.event_type && first.data == run.data;
        let mut events = self
            .play
            .world
            .runs()
            .filter(|run| !is_host_event(&run.event.event_type));
        let follows = events.any(|run| std::ptr::eq(run, first))
            && events.next().is_some_and(|next| std::ptr::eq(next, run));
        (is_repeat && follows).then(|| {
            let detail = format!(
                "when {} comes twice under different ids, the provider applies the same {kind} \
                 twice; label it by what it does, not by the event",
                quote(&run.event.event_type)
            );
            Observation::new(Warning, Code::Duplicate, self.kind(), detail)
        })
    }

    /// Plays the same moves with no answer lost. A weekly reminder repeats itself there too.
    fn is_sent_less_without_loss(&self) -> bool {
        let mut control = self.play.restarted();
        for mut input in self.play.inputs().cloned() {
            if let Move::Provider {
                behaves: behaves @ Some(Behaves::LoseAnswer),
                ..
            } = &mut input
            {
                *behaves = Some(Behaves::Apply);
            }
            control.apply(&input).ok();
        }
        // An answer that comes sooner can change all that follows, so only a request that is new
        // here counts.
        let count = |play: &Play| {
            play.applied()
                .filter(|request| request.identity.kind == self.kind())
                .count()
        };
        let twins = |play: &Play| {
            play.applied()
                .filter(|request| self.is_same(request))
                .count()
        };
        twins(&control) == 1 && count(&control) < count(self.play)
    }

    /// A sender's event ended the instance while it was queued.
    fn outliving(&self) -> Option<Observation> {
        let last = self
            .meanwhile
            .last()
            .filter(|run| !is_host_event(&run.event.event_type))?;
        let state = &last.answer.as_ref().ok()?.state;
        self.play.definition().is_final(state).then(|| {
            let detail = format!(
                "{} was queued when {} ended the instance in {}, and was sent all the same; leave \
                 that state out of its `valid_in`, or withdraw it",
                quote(self.kind()),
                quote(&last.event.event_type),
                quote(state)
            );
            Observation::new(Warning, Code::Cancellation, self.kind(), detail)
        })
    }

    /// It carries a value that a sender's event replaced in the data while it was queued.
    fn outdated(&self) -> Option<Observation> {
        let payload = self.request.payload.tree();
        let then = data_after(self.declared.1);
        let change = self
            .meanwhile
            .iter()
            .rfind(|run| !is_host_event(&run.event.event_type))?;
        let now = data_after(self.meanwhile.last()?);
        let (pointer, old) = leaves(&then, String::new())
            .into_iter()
            .find(|(pointer, old)| {
                let new = now.at(pointer).filter(|new| **new != Tree::Null);
                holds(&payload, old)
                    && !holds(&now, old)
                    && new.is_some_and(|new| !holds(&payload, new))
            })?;
        let detail = format!(
            "{} was sent with {}, although {} had replaced that at {} in the data; name it in \
             `revised_by`, and let a new revision cancel the effect",
            quote(self.kind()),
            clip(old.json().as_str(), 100),
            quote(&change.event.event_type),
            quote(&pointer)
        );
        Some(Observation::new(Warning, Code::NewRevision, self.kind(), detail).variant("outdated"))
    }
}

fn data_after(run: &Run) -> Tree {
    let proposed = if let GuestOutcome::Proposed(proposal) = &run.reply.outcome {
        proposal.data.as_deref()
    } else {
        None
    };
    let proposed = proposed.and_then(|data| Json::parse(data, usize::MAX).ok());
    proposed.as_ref().unwrap_or(&run.before.data).tree()
}

/// The strings and numbers in `value`, each with its pointer.
fn leaves(value: &Tree, pointer: String) -> Vec<(String, &Tree)> {
    let inside = |name: &str| format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"));
    match value {
        Tree::Object(members) => members
            .iter()
            .flat_map(|(name, member)| leaves(member, inside(name)))
            .collect(),
        Tree::Array(items) => items
            .iter()
            .zip(0..)
            .flat_map(|(item, at)| leaves(item, inside(&at.to_string())))
            .collect(),
        Tree::String(_) | Tree::Number(_) => vec![(pointer, value)],
        Tree::Null | Tree::Bool(_) => Vec::new(),
    }
}

fn holds(whole: &Tree, part: &Tree) -> bool {
    match whole {
        Tree::Object(members) => members.values().any(|member| holds(member, part)),
        Tree::Array(items) => items.iter().any(|item| holds(item, part)),
        leaf => leaf == part,
    }
}
