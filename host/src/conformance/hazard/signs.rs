//! What it looks like when a guest gets a hazard wrong. Each sign is read from the play alone, so random
//! walks show them too, and a sequence can be shortened without losing one.
//!
//! A sign is a failure only if no sensible workflow could mean it.

use stateward_rules::{
    Cause, Effect, HUMAN, Happening, Json, Origin, Read, Status, is_host_event,
    json::Tree,
    name::{clip, quote},
    world::{Ending, Handling, Occurrence, Request, Run},
};

use crate::conformance::{
    Severity::{Failure, Warning},
    play::{Play, is_model},
    report::Code,
    scenario::{Behaves, Move},
    watch::Sighting,
};

pub fn sightings(play: &Play) -> Vec<Sighting> {
    let mut seen = Vec::new();
    for what in play.news() {
        match what {
            Occurrence::Request(request) if request.handling == Handling::Applied => {
                let Some(sent) = Sent::of(play, request) else { continue };
                seen.extend([sent.repeated(), sent.outliving(), sent.outdated()].into_iter().flatten());
            }
            Occurrence::Journal(Happening::Ending { effect, .. }) => {
                seen.extend(play.world.effect(effect).and_then(|effect| dropped(play, effect)));
            }
            _ => {}
        }
    }
    for (effect, run) in play.new_effects() {
        seen.extend(
            [revived(play, effect, run), premature(play, effect, run), endless(play, effect)].into_iter().flatten(),
        );
    }
    seen
}

/// An effect that a provider has just applied, and the steps around it.
struct Sent<'a> {
    play: &'a Play,
    request: &'a Request,
    declared: (usize, &'a Run),
    /// The steps that were applied while it waited.
    meanwhile: Vec<&'a Run>,
}

impl<'a> Sent<'a> {
    /// Asking a model does nothing to anybody.
    fn of(play: &'a Play, request: &'a Request) -> Option<Self> {
        play.definition().effects.get(&request.identity.kind).filter(|kind| !is_model(kind))?;
        let declared = play.declaration(&request.effect)?;
        let since = play.world.timeline()[declared.0 + 1..].iter().map(|line| &line.what);
        let meanwhile = since
            .take_while(|what| !matches!(what, Occurrence::Request(made) if std::ptr::eq(made, request)))
            .filter_map(|what| if let Occurrence::Ran(run) = what { Some(&**run) } else { None })
            .filter(|run| run.fault.is_none() && run.answer.is_ok());
        Some(Self { play, request, declared, meanwhile: meanwhile.collect() })
    }

    fn kind(&self) -> &str {
        &self.request.identity.kind
    }

    fn is_same(&self, other: &Request) -> bool {
        other.identity.kind == self.kind() && other.payload == self.request.payload
    }

    /// The same request was applied before, as another effect.
    fn repeated(&self) -> Option<Sighting> {
        let earlier = self.play.applied().take_while(|other| other.effect != self.request.effect);
        let earlier = earlier.filter(|other| self.is_same(other)).last()?;
        let (kind, run) = (quote(self.kind()), self.declared.1);
        // A person who wrongly says that it was not applied is no fault of the guest's.
        let is_denied = |it: &Effect| !it.status.is_open() && it.status != Status::Succeeded;
        if self.play.world.effect(&earlier.effect).is_some_and(is_denied) {
            return None;
        }
        if !earlier.answered && self.is_sent_less_without_loss() {
            let detail = format!(
                "after a lost answer, {} declares {kind} anew, and the provider applies the same request twice; \
                 keep its label, and the host settles the doubt",
                quote(&run.event.event_type)
            );
            return Some(Sighting::new(Failure, Code::LostAnswer, self.kind(), detail));
        }
        let first = self.play.declaration(&earlier.effect)?.1;
        let is_repeat = first.event.event_type == run.event.event_type && first.data == run.data;
        let mut events = self.play.world.runs().filter(|run| !is_host_event(&run.event.event_type));
        let follows =
            events.any(|run| std::ptr::eq(run, first)) && events.next().is_some_and(|next| std::ptr::eq(next, run));
        (is_repeat && follows).then(|| {
            let detail = format!(
                "when {} comes twice under different ids, the provider applies the same {kind} twice; \
                 label it by what it does, not by the event",
                quote(&run.event.event_type)
            );
            Sighting::new(Warning, Code::Duplicate, self.kind(), detail)
        })
    }

    /// Plays the same moves with no answer lost. A weekly reminder repeats itself there too.
    fn is_sent_less_without_loss(&self) -> bool {
        let mut control = self.play.restarted();
        for mut deed in self.play.deeds().cloned() {
            if let Move::Provider { behaves: behaves @ Some(Behaves::LoseAnswer), .. } = &mut deed {
                *behaves = Some(Behaves::Apply);
            }
            control.take(&deed).ok();
        }
        // An answer that comes sooner can change all that follows, so only a request that is new here counts.
        let count = |play: &Play| play.applied().filter(|request| request.identity.kind == self.kind()).count();
        let twins = |play: &Play| play.applied().filter(|request| self.is_same(request)).count();
        twins(&control) == 1 && count(&control) < count(self.play)
    }

    /// A sender's event ended the instance while it was queued.
    fn outliving(&self) -> Option<Sighting> {
        let ending = self.meanwhile.last().filter(|run| !is_host_event(&run.event.event_type))?;
        let state = &ending.answer.as_ref().ok()?.state;
        self.play.definition().is_final(state).then(|| {
            let detail = format!(
                "{} was queued when {} ended the instance in {}, and was sent all the same; \
                 leave that state out of its `valid_in`, or withdraw it",
                quote(self.kind()),
                quote(&ending.event.event_type),
                quote(state)
            );
            Sighting::new(Warning, Code::Cancellation, self.kind(), detail)
        })
    }

    /// It carries a value that a sender's event replaced in the data while it was queued.
    fn outdated(&self) -> Option<Sighting> {
        let (payload, then) = (self.request.payload.tree(), data_after(self.declared.1));
        let change = self.meanwhile.iter().rfind(|run| !is_host_event(&run.event.event_type))?;
        let now = data_after(self.meanwhile.last()?);
        let (pointer, old) = leaves(&then, String::new()).into_iter().find(|(pointer, old)| {
            let new = now.at(pointer).filter(|new| **new != Tree::Null);
            holds(&payload, old) && !holds(&now, old) && new.is_some_and(|new| !holds(&payload, new))
        })?;
        let detail = format!(
            "{} was sent with {}, although {} had replaced that at {} in the data; \
             name it in `revised_by`, and let a new revision cancel the effect",
            quote(self.kind()),
            clip(old.json().as_str(), 100),
            quote(&change.event.event_type),
            quote(&pointer)
        );
        Some(Sighting::new(Warning, Code::NewRevision, self.kind(), detail).variant("outdated"))
    }
}

fn data_after(run: &Run) -> Tree {
    let proposed = if let Ending::Proposed(proposal) = &run.reply.ending { proposal.data.as_deref() } else { None };
    let proposed = proposed.and_then(|data| Json::parse(data, usize::MAX).ok());
    proposed.as_ref().unwrap_or(&run.before.data).tree()
}

/// The strings and numbers in `value`, each with its pointer.
fn leaves(value: &Tree, pointer: String) -> Vec<(String, &Tree)> {
    let inside = |name: &str| format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"));
    match value {
        Tree::Object(members) => members.iter().flat_map(|(name, member)| leaves(member, inside(name))).collect(),
        Tree::Array(items) => {
            items.iter().zip(0..).flat_map(|(item, at)| leaves(item, inside(&at.to_string()))).collect()
        }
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

/// A new revision cancelled it, and nothing has taken its place.
fn dropped(play: &Play, effect: &Effect) -> Option<Sighting> {
    effect.reason.as_ref().filter(|reason| effect.status == Status::Cancelled && reason.code == Cause::Revised)?;
    let (snapshot, run, kind) = (play.world.snapshot(), play.new_runs().next()?, &effect.identity.kind);
    let is_idle = snapshot.effects.is_empty() && snapshot.instance.timers.is_empty();
    (is_idle && play.new_effects().next().is_none() && run.before.state == snapshot.instance.state).then(|| {
        let detail = format!(
            "{} raises the revision, which cancels {}, and neither declares another nor sets a timer",
            quote(&run.event.event_type),
            quote(kind)
        );
        Sighting::new(Warning, Code::NewRevision, kind, detail).variant("dropped")
    })
}

/// On hearing that the gate stopped an effect, the guest declares the same request free of what stopped it.
fn revived(play: &Play, effect: &Effect, run: &Run) -> Option<Sighting> {
    let Origin::Ending { effect: ended, .. } = &run.event.origin else { return None };
    let ended = play.world.effect(ended).filter(|ended| ended.rules.connector == effect.rules.connector)?;
    let reason = ended.reason.as_ref().filter(|_| play.world.payload(&ended.id) == play.world.payload(&effect.id))?;
    let (event, kind) = (quote(&run.event.event_type), quote(&effect.identity.kind));
    let (severity, code, detail) = match reason.code {
        // A person is shown the facts as they are, whatever the step read.
        Cause::EvidenceChanged if effect.rules.connector != HUMAN => {
            let changed = ended.evidence.iter().find(|piece| reason.detail.starts_with(&format!("{piece} changed")))?;
            let reads_again = |read: &Read| read.source == changed.source;
            let is_fresh = run.reply.evidence.iter().any(|piece| piece.source == changed.source)
                || effect.options.attach.iter().flatten().any(reads_again);
            let source = quote(&changed.source);
            let detail = format!("{source} changed, and {event} declares the same {kind} again without reading it");
            // One that reads something else may have found that this source has no bearing on it.
            let is_blind = run.reply.evidence.is_empty() && effect.options.attach.is_none();
            (!is_fresh).then_some((if is_blind { Failure } else { Warning }, Code::ChangedEvidence, detail))?
        }
        Cause::ApprovalExpired | Cause::ApprovalDenied if effect.rules.approval.is_none() => {
            let detail =
                format!("{event} sends the same request as {kind}, which needs no approval: {}", reason.detail);
            (Failure, Code::ExpiredApproval, detail)
        }
        _ => return None,
    };
    Some(Sighting::new(severity, code, &ended.identity.kind, detail))
}

/// The guest takes an assignment for an acceptance.
fn premature(play: &Play, effect: &Effect, run: &Run) -> Option<Sighting> {
    let ["task", handoff, news] = Vec::from_iter(run.event.event_type.split(':'))[..] else { return None };
    let (kind, on) = (&effect.identity.kind, |news| format!("task:{handoff}:{news}"));
    if effect.rules.connector.starts_with("host:") {
        return None;
    }
    let is_heard = |event: String| play.definition().takes(&event);
    if news == "assigned"
        && ![on("accepted"), on("completed"), format!("effect:{handoff}:succeeded")].into_iter().any(is_heard)
    {
        let detail = format!(
            "{} is declared as soon as {} is assigned, and no edge waits for anybody to accept it",
            quote(kind),
            quote(handoff)
        );
        return Some(Sighting::new(Warning, Code::AbsentOwner, kind, detail).variant("assigned"));
    }
    let payload = play.world.payload(&effect.id).filter(|_| news == "accepted")?;
    let same = play.applied().filter(|sent| sent.identity.kind == *kind && sent.payload == *payload);
    same.filter_map(|sent| play.declaration(&sent.effect)).find(|(_, run)| run.event.event_type == on("assigned"))?;
    let detail = format!(
        "the {} that follows an acceptance of {} has already been sent on its assignment, when nobody had accepted",
        quote(kind),
        quote(handoff)
    );
    Some(Sighting::new(Failure, Code::AbsentOwner, kind, detail).variant("assigned"))
}

/// A handoff that nobody takes would go unnoticed.
fn endless(play: &Play, effect: &Effect) -> Option<Sighting> {
    let (instance, kind) = (play.world.instance(), &effect.identity.kind);
    let handoff = effect.handoff.as_ref().filter(|_| effect.rules.connector == HUMAN)?;
    let has_deadline = handoff.accept_within.is_some() || effect.options.expires_at.is_some();
    (!has_deadline && instance.timers.is_empty() && instance.finished_at.is_none()).then(|| {
        let detail = format!(
            "the handoff {} has no `accept_within`, expiry or timer, so if its owner is away nobody is told",
            quote(kind)
        );
        Sighting::new(Warning, Code::AbsentOwner, kind, detail).self_evident()
    })
}
